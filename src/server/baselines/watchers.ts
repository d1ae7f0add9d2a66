import { grown } from "../tables/arrays.js";

/** Counts the clients that have each entity. Only `KnownList` and `Shelf` change it. */
export class Watchers {
  /** For each slot: the clients that have it in their lists, and those that have it on their shelves. */
  private counts: Int32Array = new Int32Array(0);

  isInView(slot: number): boolean {
    return 2 * slot < this.counts.length && this.counts[2 * slot] > 0;
  }

  isKnown(slot: number): boolean {
    return 2 * slot < this.counts.length && this.counts[2 * slot] + this.counts[2 * slot + 1] > 0;
  }

  count(slot: number, change: 1 | -1, isShelved = false): void {
    if (2 * slot >= this.counts.length) this.counts = grown(this.counts, 2 * slot + 2);
    this.counts[2 * slot + +isShelved] += change;
  }
}
