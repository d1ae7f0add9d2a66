/**
 * The loops that pass most rows of a known list whose client had everything after the last patch. V8 repeats each
 * array's checks in every round of a loop, and a call makes it spill its registers, so each does little and calls nothing.
 */

import { DeltaKey } from "../baselines/delta-keys.js";
import { Pair, State } from "../baselines/known-list.js";
import type { Plan } from "../schedule/plan.js";
import { InStepDelta } from "../wire/deltas.js";
import { Piece } from "../wire/pieces.js";

enum Batch {
  /** As many as a mask has bits. */
  Rows = 32,
}

/** Returns the first row from `from` on that has anything to send, or else `to`. */
export function skipUnchanged(pairs: Readonly<Int32Array>, inStepDeltas: Int32Array, from: number, to: number): number {
  const end = to << 2;
  let at = from << 2;
  for (; at < ((end - 3 * Pair.Stride) | 0); at = (at + 4 * Pair.Stride) | 0) {
    const first = inStepDeltas[pairs[at]] | inStepDeltas[pairs[(at + Pair.Stride) | 0]];
    const second = inStepDeltas[pairs[(at + 2 * Pair.Stride) | 0]] | inStepDeltas[pairs[(at + 3 * Pair.Stride) | 0]];
    if ((first | second) !== 0) break;
  }
  while (at < end && inStepDeltas[pairs[at]] === 0) at = (at + Pair.Stride) | 0;
  return at >> 2;
}

/**
 * Joins the deltas of rows that are in step, and lists those that have records. Returns the row it stopped at.
 * Listing them, to price and to copy them later, takes 1.3x as long on `budget`.
 */
export function joinSteady(
  pairs: Readonly<Int32Array>,
  inStepDeltas: Int32Array,
  from: number,
  to: number,
  arena: Int32Array,
  { steadyDeltas: bits, recorded }: Plan,
): number {
  bits.reserve(Batch.Rows * InStepDelta.MaxBits + 96);
  const { words } = bits;
  const end = Math.min(to | 0, (from + Batch.Rows) | 0) << 2;
  let length = bits.length | 0;
  let at = from << 2;
  let hasRecords = 0;
  // Each round leaves zeros after the last bit, for the next to write over.
  words[length >> 5] &= ~(-1 << length);
  for (; at < end; at = (at + Pair.Stride) | 0) {
    const delta = inStepDeltas[pairs[at]];
    if ((pairs[at | Pair.State] & State.NextKeyMask) !== DeltaKey.InStep) break;
    let into = length >> 5;
    if (delta > InStepDelta.Unusual) {
      hasRecords = (hasRecords << 1) | (delta >> InStepDelta.RecordsShift);
      const code = (delta & ~InStepDelta.Records) >> Piece.LengthBits;
      words[into] |= code << length;
      words[(into + 1) | 0] = (code >> 1) >> ~length;
      length = (length + (delta & Piece.LengthMask)) | 0;
    } else if (delta < 0) {
      hasRecords = (hasRecords << 1) | (~delta >> InStepDelta.RecordsShift);
      let source = ((~delta & ~InStepDelta.Records) + 2) | 0;
      const next = (length + arena[(source - 1) | 0]) | 0;
      do {
        const first = arena[source];
        const second = arena[(source + 1) | 0];
        words[into] |= first << length;
        words[(into + 1) | 0] = ((first >>> 1) >>> ~length) | (second << length);
        words[(into + 2) | 0] = (second >>> 1) >>> ~length;
        into = (into + 2) | 0;
        source = (source + 2) | 0;
      } while ((into << 5) + (length & 31) < next);
      length = next;
      words[length >> 5] &= ~(-1 << length);
    } else {
      break;
    }
  }
  bits.length = length;
  for (; hasRecords !== 0; hasRecords ^= 1 << (31 - Math.clz32(hasRecords))) {
    recorded.push((at >> 2) - 32 + Math.clz32(hasRecords));
  }
  return at >> 2;
}
