/**
 * JavaScript has no instruction to prefetch, but a load does the same if its result is used. The CPU waits for many
 * loads at once if they are close together in the code, while each of them alone costs as much as a thousand instructions.
 */
const sink = new Int32Array(1);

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
