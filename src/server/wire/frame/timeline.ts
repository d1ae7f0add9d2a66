import type { Content, Edit } from "../../model/edits.js";
import { childOf, type Node, type ReplicaItem, Trait } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { canHide } from "../../replica/selection.js";
import { grown } from "../../tables/arrays.js";
import { Encoded } from "../records.js";

/** Saying where an entity's numbers fire costs more bits than the numbers do, so only a quiet frame says it. */
export const MAX_ORDERED_UPDATES = 4;

export enum Step {
  Record,
  Edit,
  /** Additions to one map and deletions from it. */
  Memberships,
}

/** A time and an index share the 53 bits of a double. */
export enum Key {
  Indexes = 1 << 26,
  MaxTime = (1 << 27) - 1,
}

export const END_OF_PATCH: number = Key.MaxTime;
/** Up to this many moments, putting each in its place is quicker than a call of the native sort. */
const MAX_INSERTED = 64;

/** When the game made a personal edit, judged by nothing that its client may not see. 0 if the view caused it. */
export function timeOfEdit(world: World, { holder, changes, rewrite }: Edit): number {
  const written = canHide(holder) ? 0 : world.tracker.writes.timeOf(holder.tree);
  if (written > 0) return written;
  let first = 0;
  for (let i = 0; i < changes.length; i++) first = earlier(world, holder, changes[i].next, first);
  if (rewrite) for (const content of rewrite.after) first = earlier(world, holder, content, first);
  return first;
}

function earlier({ tracker, tick, journals }: World, holder: Node, content: Content, first: number): number {
  const edge = (content as ReplicaItem | undefined)?.edge;
  if (edge?.tick !== tick) return first;
  // Whether storing an entity again counts as a write to it depends on what refers to it, which may be hidden.
  const root = edge.link && childOf(content);
  const isOld = !!root && (root.bornAt <= journals.released || root.has(Trait.NeedsOwnId));
  const time = (holder.contents && edge.tree && !isOld && tracker.writes.timeOf(edge.tree)) || END_OF_PATCH;
  return first === 0 || time < first ? time : first;
}

/** The columns of `Timeline.moments`. */
export enum Moment {
  Step,
  Time,
  /** A row, the complement of a handle, or the end of a range of memberships. */
  Number,
  /** The offset of a record, the index of an edit, or the start of that range. */
  Subject,
  Stride,
}

/** Puts the parts of one frame in the order in which the game made them, which is the order of stock's callbacks. */
export class Timeline {
  length = 0;
  moments: Int32Array = new Int32Array(MAX_INSERTED * Moment.Stride);
  keys: Float64Array = new Float64Array(MAX_INSERTED);

  add(step: Step, time: number, number: number, subject: number): void {
    const index = this.length++;
    if (index === this.keys.length) this.grow();
    const { moments } = this;
    const at = index << 2;
    moments[at] = step;
    moments[at | Moment.Time] = time;
    moments[at | Moment.Number] = number;
    moments[at | Moment.Subject] = subject;
    this.keys[index] = time * Key.Indexes + index;
  }

  /** `table` is that of `Records`.  */
  addRun(table: Int32Array, run: number, number: number): void {
    const count = table[run];
    for (let i = 1; i <= count; i = (i + 1) | 0) {
      const record = table[(run + i) | 0];
      this.add(Step.Record, table[record + Encoded.Time], number, record);
    }
  }

  /** Moves the moments from this index on to the end of the patch. */
  putLast(first: number): void {
    for (let index = first; index < this.length; index++) {
      this.moments[(index << 2) | Moment.Time] = END_OF_PATCH;
      this.keys[index] = END_OF_PATCH * Key.Indexes + index;
    }
  }

  sort(): void {
    const { keys, length } = this;
    if (length > MAX_INSERTED) {
      let ordered = 1;
      while (ordered < length && keys[ordered - 1] < keys[ordered]) ordered++;
      if (ordered < length) keys.subarray(0, length).sort();
      return;
    }
    for (let i = 1; i < length; i = (i + 1) | 0) {
      const key = keys[i];
      let place = i;
      for (; place > 0; place = (place - 1) | 0) {
        const other = keys[(place - 1) | 0];
        if (other < key) break;
        keys[place] = other;
      }
      keys[place] = key;
    }
  }

  /** The offset in `moments` of the one that has this position, once they are sorted. */
  at(position: number): number {
    return (this.keys[position] & (Key.Indexes - 1)) << 2;
  }

  private grow(): void {
    this.keys = grown(this.keys, 2 * this.keys.length);
    this.moments = grown(this.moments, this.keys.length * Moment.Stride);
  }
}
