/**
 * The two loops that pass most rows of a known list. V8 repeats each array's checks in every round of a loop and runs
 * out of registers early, so they stand alone and do little.
 */
import { Hot, News } from "../capture/entity-table.js";
import { DeltaKey } from "../schedule/delta-keys.js";
import type { Plan } from "../schedule/plan.js";
import { Pair, State } from "../visibility/known-list.js";
import { Piece, type Pieces } from "./pieces.js";

const STEADY_MASK = State.TrailMask | State.Lags | (State.CountMask << State.OverdueShift);

/** Returns the first row from `from` on that has anything to send, or else `to`. */
export function skipUnchanged(pairs: Int32Array, hot: Int32Array, from: number, to: number): number {
  const end = to << 2;
  let at = from << 2;
  for (; at < ((end - 3 * Pair.Stride) | 0); at = (at + 4 * Pair.Stride) | 0) {
    const first = changeAt(pairs, hot, at) | changeAt(pairs, hot, (at + Pair.Stride) | 0);
    const second = changeAt(pairs, hot, (at + 2 * Pair.Stride) | 0) | changeAt(pairs, hot, (at + 3 * Pair.Stride) | 0);
    if ((first | second) !== 0) break;
  }
  while (at < end && changeAt(pairs, hot, at) === 0) at = (at + Pair.Stride) | 0;
  return at >> 2;
}

function changeAt(pairs: Int32Array, hot: Int32Array, at: number): number {
  const entity = pairs[at] << 2;
  return (hot[entity] ^ pairs[at | Pair.Version]) | hot[entity | Hot.News] | (pairs[at | Pair.State] & State.Lags);
}

/** Adds to the plan's bits the deltas of the rows that are in step. Returns the first that is not, or else `to`. */
export function copySteady(
  pairs: Int32Array,
  hot: Int32Array,
  from: number,
  to: number,
  plan: Plan,
  pieces: Pieces,
): number {
  const { bits } = plan;
  bits.reserve((to - from) << 5);
  let { words } = bits;
  const end = to << 2;
  let length = bits.length | 0;
  let pending = words[length >> 5] & ~(-1 << length);
  let at = from << 2;
  for (; at < end; at = (at + Pair.Stride) | 0) {
    const entity = pairs[at] << 2;
    const gap = (hot[entity] - pairs[at | Pair.Version]) | 0;
    const piece = hot[entity | Hot.Delta];
    if (((gap ^ 1) | ((pairs[at | Pair.State] & STEADY_MASK) ^ DeltaKey.InStep)) !== 0 || piece === 0) break;
    const news = hot[entity | Hot.News];
    if (news !== 0) {
      if (news !== News.Public) break;
      plan.recorded.push(at >> 2);
    }
    if (piece < 0) {
      words[length >> 5] = pending;
      bits.length = length;
      bits.reserve(pieces.bits(piece) + ((end - at) << 3));
      pieces.copy(piece, bits);
      words = bits.words;
      length = bits.length | 0;
      pending = words[length >> 5] & ~(-1 << length);
      continue;
    }
    const code = piece >> Piece.LengthBits;
    const next = (length + (piece & Piece.LengthMask)) | 0;
    pending |= code << length;
    words[length >> 5] = pending;
    // Whether a word is full is as good as random, so there is no branch on it.
    pending = (pending & ((((next ^ length) >> 5) & 1) - 1)) | ((code >> 1) >> ~length);
    length = next;
  }
  words[length >> 5] = pending;
  bits.length = length;
  return at >> 2;
}
