import { grown, type IntList } from "./arrays.js";

const MAX_INSERTION = 32;
const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);

/** A key that orders as the number does. Anything below zero counts as zero. */
export function keyOfFloat(value: number): number {
  float[0] = Math.max(value, 0) || 0;
  return floatBits[0];
}

/** A stable sort by unsigned 32-bit keys. It calls no comparator, which would cost several times as much. */
export class Sorter {
  /** Pairs of a position and a key, which are 64-bit integers to the native sort. */
  private pairs: Int32Array = new Int32Array(128);
  private copy: Int32Array = new Int32Array(0);

  setKey(position: number, key: number): void {
    if (2 * position + 2 > this.pairs.length) this.pairs = grown(this.pairs, 4 * position + 4);
    this.pairs[2 * position] = position;
    this.pairs[2 * position + 1] = key;
  }

  /** Call `setKey` for each position first. */
  sort({ items, length }: IntList): void {
    const { pairs } = this;
    if (length <= MAX_INSERTION) {
      for (let i = 1; i < length; i++) {
        const item = items[i];
        const key = pairs[2 * i + 1];
        let at = i;
        for (; at > 0 && pairs[2 * at - 1] >>> 0 > key >>> 0; at--) {
          items[at] = items[at - 1];
          pairs[2 * at + 1] = pairs[2 * at - 1];
        }
        items[at] = item;
        pairs[2 * at + 1] = key;
      }
      return;
    }
    new BigUint64Array(pairs.buffer, 0, length).sort();
    this.copy = grown(this.copy, length);
    for (let i = 0; i < length; i++) this.copy[i] = items[pairs[2 * i]];
    for (let i = 0; i < length; i++) items[i] = this.copy[i];
  }
}
