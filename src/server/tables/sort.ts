import { grown, type IntList } from "./arrays.js";

const MAX_INSERTION = 32;
const MAX_DIGIT_BITS = 11;
const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);
/** By digit: where its next pair goes. */
const starts = new Int32Array(1 << MAX_DIGIT_BITS);

/** A key that orders as the number does. Anything below zero counts as zero. */
export function keyOfFloat(value: number): number {
  float[0] = Math.max(value, 0) || 0;
  return floatBits[0];
}

/** A stable sort by unsigned 32-bit keys. It calls no comparator, which would cost several times as much. */
export class Sorter {
  /** Pairs of an item and its key. */
  private pairs: Int32Array = new Int32Array(128);
  private spare: Int32Array = new Int32Array(0);

  setKey(position: number, key: number): void {
    if (2 * position + 2 > this.pairs.length) this.pairs = grown(this.pairs, 4 * position + 4);
    this.pairs[2 * position + 1] = key;
  }

  /** Call `setKey` for each position first. */
  sort({ items, length }: IntList): void {
    const { pairs } = this;
    if (length > MAX_INSERTION) {
      this.sortByDigits(items, length);
      return;
    }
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
  }

  private sortByDigits(items: Int32Array, length: number): void {
    this.spare = grown(this.spare, 2 * length);
    let { pairs: from, spare: to } = this;
    let varying = 0;
    let isSorted = true;
    for (let i = 0; i < length; i++) {
      from[i << 1] = items[i];
      varying |= from[(i << 1) | 1] ^ from[1];
      if (i > 0 && from[(i << 1) - 1] >>> 0 > from[(i << 1) | 1] >>> 0) isSorted = false;
    }
    if (isSorted) return;
    const bits = Math.min(MAX_DIGIT_BITS, 33 - Math.clz32(length));
    for (let shift = 0; shift < 32 - Math.clz32(varying); shift += bits) {
      distribute(from, to, length << 1, shift, (1 << bits) - 1);
      [from, to] = [to, from];
    }
    for (let i = 0; i < length; i++) items[i] = from[i << 1];
  }
}

function distribute(from: Int32Array, to: Int32Array, end: number, shift: number, mask: number): void {
  starts.fill(0, 0, mask + 1);
  for (let at = 1; at < end; at = (at + 2) | 0) starts[(from[at] >>> shift) & mask] += 2;
  for (let digit = 0, start = 0; digit <= mask; digit++) {
    const size = starts[digit];
    starts[digit] = start;
    start = (start + size) | 0;
  }
  for (let at = 0; at < end; at = (at + 2) | 0) {
    const key = from[at | 1];
    const into = starts[(key >>> shift) & mask];
    starts[(key >>> shift) & mask] = into + 2;
    to[into] = from[at];
    to[into | 1] = key;
  }
}
