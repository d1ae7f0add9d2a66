/**
 * The loops that pass most rows of a known list whose client had everything after the last patch. V8 repeats each
 * array's checks in every round of a loop, and a call makes it spill its registers, so each does little and calls nothing.
 */

import { DeltaKey } from "../baselines/delta-keys.js";
import { Pair, State } from "../baselines/known-list.js";
import type { Plan } from "../schedule/plan.js";
import { InStepDelta } from "../wire/deltas.js";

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

/** Lists the deltas of rows that are in step, and the rows that have records too. Returns the row it stopped at. */
export function listSteady(
  pairs: Readonly<Int32Array>,
  inStepDeltas: Int32Array,
  from: number,
  to: number,
  plan: Plan,
): number {
  const { steadyDeltas, recorded } = plan;
  const { items } = steadyDeltas;
  const end = Math.min(to | 0, (from + Batch.Rows) | 0) << 2;
  let count = steadyDeltas.length | 0;
  let at = from << 2;
  let hasRecords = 0;
  for (; at < end; at = (at + Pair.Stride) | 0) {
    const delta = inStepDeltas[pairs[at]];
    if ((pairs[at | Pair.State] & State.NextKeyMask) !== DeltaKey.InStep || delta >>> 1 === 0) break;
    const flipped = (delta ^ (delta >> 1)) & InStepDelta.Records;
    hasRecords = (hasRecords << 1) | (flipped >> InStepDelta.RecordsShift);
    items[count] = delta ^ flipped;
    count = (count + 1) | 0;
  }
  steadyDeltas.length = count;
  for (; hasRecords !== 0; hasRecords ^= 1 << (31 - Math.clz32(hasRecords))) {
    recorded.push((at >> 2) - 32 + Math.clz32(hasRecords));
  }
  return at >> 2;
}
