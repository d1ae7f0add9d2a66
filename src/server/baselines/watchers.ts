import { grown } from "../tables/arrays.js";

/** Counts the clients that have each entity. Only `KnownList` and `Shelf` change it. */
export class Watchers {
  private counts: Int32Array = new Int32Array(0);

  isKnown(slot: number): boolean {
    return slot < this.counts.length && this.counts[slot] > 0;
  }

  count(slot: number, change: 1 | -1): void {
    if (slot >= this.counts.length) this.counts = grown(this.counts, slot + 1);
    this.counts[slot] += change;
  }
}
