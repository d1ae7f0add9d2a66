/**
 * JavaScript has no instruction to prefetch, but a load does the same if its result is used. The CPU waits for many
 * loads at once if they are close together in the code, while each of them alone costs as much as a thousand instructions.
 */
const sink = new Int32Array(1);

export const MAX_WANTED = 256;
/** Callers list here what `prefetchWanted` is to load. Its loop takes four at a time, and so reads past the last. */
export const wanted = new Int32Array(MAX_WANTED + 3);

/** Keeps the compiler from dropping the loads that led to this value. */
export function consume(value: number): void {
  sink[0] = value;
}

/** Reads one word of each cache line. */
export function prefetchAll(words: Int32Array | Float64Array, length: number): void {
  const ints = new Int32Array(words.buffer, 0, (length * words.BYTES_PER_ELEMENT) >> 2);
  let sum = 0;
  for (let at = 48, end = ints.length | 0; at < end; at = (at + 64) | 0) {
    sum ^= ints[(at - 48) | 0] ^ ints[(at - 32) | 0] ^ ints[(at - 16) | 0] ^ ints[at];
  }
  consume(sum);
}

/** Loads the rows of a table that the first `count` of `wanted` name. */
export function prefetchWanted(table: Int32Array, stride: number, count: number): void {
  wanted[count] = wanted[count + 1] = wanted[count + 2] = 0;
  let sum = 0;
  for (let i = 0; i < count; i = (i + 4) | 0) {
    sum ^= table[Math.imul(wanted[i], stride)] ^ table[Math.imul(wanted[i | 1], stride)];
    sum ^= table[Math.imul(wanted[i | 2], stride)] ^ table[Math.imul(wanted[i | 3], stride)];
  }
  consume(sum);
}

/** The same for a column of objects. It loads the references, and not what they refer to. */
export function prefetchWantedOf(column: readonly unknown[], count: number): void {
  let sum = 0;
  for (let i = 0; i < count; i++) sum ^= +(column[wanted[i]] === null);
  consume(sum);
}
