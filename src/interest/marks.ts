import { grown } from "../world/arrays.js";

/** A set of slots that is emptied in constant time. */
export class Marks {
  private stamps: Int32Array = new Int32Array(0);
  private stamp = 0;

  clear(slots: number): void {
    this.stamps = grown(this.stamps, slots);
    if (++this.stamp < 0x3fffffff) return;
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
