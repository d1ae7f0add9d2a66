/**
 * The loops that pass most rows of a known list whose client had everything after the last patch. V8 repeats each
 * array's checks in every round of a loop, and a call makes it spill its registers, so each does little and calls nothing.
 */
import type { BitWriter } from "../protocol/bits.js";
import { DeltaKey } from "../schedule/delta-keys.js";
import type { IntList } from "../tables/arrays.js";
import { Pair, State } from "../visibility/known-list.js";
import { Bulletin } from "./deltas.js";
import { Piece } from "./pieces.js";

enum Batch {
  /** As many as a mask has bits. */
  Rows = 32,
}

/** Returns the first row from `from` on that has anything to send, or else `to`. */
export function skipUnchanged(pairs: Int32Array, bulletins: Int32Array, from: number, to: number): number {
  const end = to << 2;
  let at = from << 2;
  for (; at < ((end - 3 * Pair.Stride) | 0); at = (at + 4 * Pair.Stride) | 0) {
    const first = bulletins[pairs[at]] | bulletins[pairs[(at + Pair.Stride) | 0]];
    const second = bulletins[pairs[(at + 2 * Pair.Stride) | 0]] | bulletins[pairs[(at + 3 * Pair.Stride) | 0]];
    if ((first | second) !== 0) break;
  }
  while (at < end && bulletins[pairs[at]] === 0) at = (at + Pair.Stride) | 0;
  return at >> 2;
}

/** Copies the deltas of rows that are in step, and lists those that have records. Returns the row it stopped at. */
export function copyShort(
  pairs: Int32Array,
  bulletins: Int32Array,
  from: number,
  to: number,
  bits: BitWriter,
  recorded: IntList,
): number {
  bits.reserve(Batch.Rows * Piece.MaxShort);
  const { words } = bits;
  const end = Math.min(to, from + Batch.Rows) << 2;
  let length = bits.length | 0;
  let pending = words[length >> 5] & ~(-1 << length);
  let at = from << 2;
  let hasRecords = 0;
  for (; at < end; at = (at + Pair.Stride) | 0) {
    const bulletin = bulletins[pairs[at]];
    if (bulletin <= Bulletin.Unusual || (pairs[at | Pair.State] & State.TrailMask) !== DeltaKey.InStep) break;
    hasRecords = (hasRecords << 1) | (bulletin >> Bulletin.RecordsShift);
    const code = (bulletin & ~Bulletin.Records) >> Piece.LengthBits;
    const next = (length + (bulletin & Piece.LengthMask)) | 0;
    pending |= code << length;
    words[length >> 5] = pending;
    // Whether a word is full is as good as random, so there is no branch on it.
    pending = (pending & ~(((next ^ length) << 26) >> 31)) | ((code >> 1) >> ~length);
    length = next;
  }
  words[length >> 5] = pending;
  bits.length = length;
  for (; hasRecords !== 0; hasRecords ^= 1 << (31 - Math.clz32(hasRecords))) {
    recorded.push((at >> 2) - 32 + Math.clz32(hasRecords));
  }
  return at >> 2;
}

/** The same for long pieces, which all are on the stock wire. */
export function copyLong(
  pairs: Int32Array,
  bulletins: Int32Array,
  from: number,
  to: number,
  bits: BitWriter,
  arena: Int32Array,
): number {
  bits.reserve(Batch.Rows * Bulletin.MaxBits + 64);
  const { words } = bits;
  const end = Math.min(to, from + Batch.Rows) << 2;
  let length = bits.length | 0;
  let at = from << 2;
  for (; at < end; at = (at + Pair.Stride) | 0) {
    const bulletin = bulletins[pairs[at]];
    if (bulletin >= 0 || (pairs[at | Pair.State] & State.TrailMask) !== DeltaKey.InStep) break;
    let source = (1 - bulletin) | 0;
    const next = (length + arena[(source - 1) | 0]) | 0;
    let into = length >> 5;
    let pending = words[into] & ~(-1 << length);
    for (; into <= next >> 5; into = (into + 2) | 0, source = (source + 2) | 0) {
      const first = arena[source];
      const second = arena[(source + 1) | 0];
      words[into] = pending | (first << length);
      words[(into + 1) | 0] = ((first >>> 1) >>> ~length) | (second << length);
      pending = (second >>> 1) >>> ~length;
    }
    length = next;
  }
  bits.length = length;
  return at >> 2;
}
