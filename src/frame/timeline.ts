import type { Content, Edit } from "../capture/edits.js";
import type { World } from "../capture/world.js";
import type { HeldItem } from "../replica/client-replica.js";
import { canHide } from "../replica/selection.js";
import { IntList } from "../tables/arrays.js";
import { Sorter } from "../tables/sort.js";

/** Saying where an entity's numbers fire costs more bits than the numbers do, so only a quiet frame says it. */
export const MAX_ORDERED_UPDATES = 4;

export enum Step {
  Record,
  Edit,
  Leave,
  Enter,
}

const END_OF_PATCH = 0x7fffffff;

/** When the game made a personal edit, judged by nothing that its client may not see. 0 if the view caused it. */
export function timeOfEdit({ tracker: { writes }, tick }: World, { holder, changes, rewrite }: Edit): number {
  const written = canHide(holder) ? 0 : writes.timeOf(holder.tree);
  if (written > 0) return written;
  let first = 0;
  const note = (content: Content): void => {
    const edge = (content as HeldItem | undefined)?.edge;
    if (edge?.tick !== tick) return;
    const time = (holder.contents && edge.tree && writes.timeOf(edge.tree)) || END_OF_PATCH;
    if (first === 0 || time < first) first = time;
  };
  for (const { next } of changes) note(next);
  for (const content of rewrite?.after ?? []) note(content);
  return first;
}

/** Puts the parts of one frame in the order in which the game made them, which is the order of stock's callbacks. */
export class Timeline {
  /** Indexes into the lists below, by time once `sort` has run. */
  readonly order = new IntList();
  readonly steps: Step[] = [];
  readonly times: number[] = [];
  /** A row, or a branch's number. */
  readonly numbers: number[] = [];
  readonly subjects: unknown[] = [];
  private readonly sorter = new Sorter();

  clear(): void {
    this.order.length = 0;
  }

  add(step: Step, time: number, number: number, subject: unknown): void {
    const index = this.order.length;
    this.order.push(index);
    this.steps[index] = step;
    this.times[index] = time;
    this.numbers[index] = number;
    this.subjects[index] = subject;
    this.sorter.setKey(index, time);
  }

  sort(): void {
    this.sorter.sort(this.order);
  }
}
