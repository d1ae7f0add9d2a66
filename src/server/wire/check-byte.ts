import type { BitWriter } from "../../protocol/bits.js";

/** Fills in the empty byte at the bit `at`, so that all bytes from the bit `from` on XOR to `check`. */
export function fillCheck(out: BitWriter, from: number, at: number, check: number): void {
  out.write(0, 0);
  const { words } = out;
  let sum = words[from >>> 5] & (-1 << from);
  for (let word = (from >>> 5) + 1, end = (out.length + 31) >>> 5; word < end; word++) sum ^= words[word];
  sum ^= sum >>> 16;
  words[at >>> 5] |= ((sum ^ (sum >>> 8) ^ check) & 0xff) << at;
}
