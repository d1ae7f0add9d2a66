import { IntList } from "../tables/arrays.js";
import { Sorter } from "../tables/sort.js";

export enum Step {
  Record,
  Edit,
  Leave,
  Enter,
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
