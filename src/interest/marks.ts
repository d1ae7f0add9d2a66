import { grown } from "../world/arrays.js";

/** A set of slots that is cheap to empty. */
export class Marks {
  /** One byte each, so that they stay in the cache. */
  private stamps: Uint8Array = new Uint8Array(0);
  private stamp = 0;

  clear(slots: number): void {
    this.stamps = grown(this.stamps, slots);
    if (++this.stamp <= 0xff) return;
    this.stamps.fill(0);
    this.stamp = 1;
  }

  add(slot: number): void {
    this.stamps[slot] = this.stamp;
  }

  delete(slot: number): void {
    this.stamps[slot] = 0;
  }

  has(slot: number): boolean {
    return this.stamps[slot] === this.stamp;
  }
}
