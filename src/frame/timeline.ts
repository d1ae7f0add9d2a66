import type { Content, Edit } from "../capture/edits.js";
import type { HeldItem, Node } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { canHide } from "../replica/selection.js";
import { grown, IntList } from "../tables/arrays.js";
import { Sorter } from "../tables/sort.js";

/** Saying where an entity's numbers fire costs more bits than the numbers do, so only a quiet frame says it. */
export const MAX_ORDERED_UPDATES = 4;

export enum Step {
  Record,
  Edit,
  Leave,
  Enter,
}

export const END_OF_PATCH = 0x7fffffff;

/** When the game made a personal edit, judged by nothing that its client may not see. 0 if the view caused it. */
export function timeOfEdit(world: World, { holder, changes, rewrite }: Edit): number {
  const written = canHide(holder) ? 0 : world.tracker.writes.timeOf(holder.tree);
  if (written > 0) return written;
  let first = 0;
  for (let i = 0; i < changes.length; i++) first = earlier(world, holder, changes[i].next, first);
  if (rewrite) for (const content of rewrite.after) first = earlier(world, holder, content, first);
  return first;
}

function earlier({ tracker, tick }: World, holder: Node, content: Content, first: number): number {
  const edge = (content as HeldItem | undefined)?.edge;
  if (edge?.tick !== tick) return first;
  const time = (holder.contents && edge.tree && tracker.writes.timeOf(edge.tree)) || END_OF_PATCH;
  return first === 0 || time < first ? time : first;
}

/** The columns of `Timeline.moments`. */
export enum Moment {
  Step,
  Time,
  /** A row, or the complement of a handle. */
  Number,
  /** The offset of a record, or the index of an edit. */
  Subject,
  Stride,
}

/** Puts the parts of one frame in the order in which the game made them, which is the order of stock's callbacks. */
export class Timeline {
  /** Offsets into `moments`, by time once `sort` has run. */
  readonly order = new IntList();
  moments: Int32Array = new Int32Array(64 * Moment.Stride);
  private readonly sorter = new Sorter();

  clear(): void {
    this.order.length = 0;
  }

  add(step: Step, time: number, number: number, subject: number): void {
    const index = this.order.length;
    const at = index * Moment.Stride;
    if (at === this.moments.length) this.moments = grown(this.moments, 2 * at);
    const { moments } = this;
    moments[at + Moment.Step] = step;
    moments[at + Moment.Time] = time;
    moments[at + Moment.Number] = number;
    moments[at + Moment.Subject] = subject;
    this.order.push(at);
    this.sorter.setKey(index, time);
  }

  sort(): void {
    this.sorter.sort(this.order);
  }
}
