import { Hot } from "../capture/entity-table.js";
import { BitWriter } from "../protocol/bits.js";
import { DeltaKey } from "../schedule/delta-keys.js";
import { type KnownList, Pair, State } from "../visibility/known-list.js";
import { Piece } from "./pieces.js";

const STEADY_MASK = State.TrailMask | State.Lags | (State.CountMask << State.OverdueShift);

/**
 * The first rows of a known list, as far as each is in step and has a short delta. Regrouping puts the movers there,
 * and nothing is to be decided about them, so one pass finds, copies and commits them.
 */
export class Lead {
  readonly bits = new BitWriter();

  /** Takes none past `end`, and none at all unless there are over `min`. Returns their number. */
  take({ pairs }: KnownList, hot: Int32Array, end: number, min: number, tick: number): number {
    this.bits.length = 0;
    this.bits.reserve(32 * end);
    const count = this.copy(pairs, hot, end, tick);
    if (count > min) return count;
    for (let row = 0; row < count; row++) pairs[row * Pair.Stride + Pair.Version]--;
    return 0;
  }

  private copy(pairs: Int32Array, hot: Int32Array, rows: number, tick: number): number {
    const { words } = this.bits;
    const end = rows << 2;
    const sentAt = tick | 0;
    let length = 0;
    let pending = 0;
    let at = 0;
    for (; at < end; at = (at + Pair.Stride) | 0) {
      const entity = pairs[at] << 2;
      const version = hot[entity];
      const piece = hot[entity | Hot.Delta];
      const differs =
        ((version - pairs[at | Pair.Version]) ^ 1) | ((pairs[at | Pair.State] & STEADY_MASK) ^ DeltaKey.InStep);
      if ((differs | hot[entity | Hot.News]) !== 0 || piece <= 0) break;
      pairs[at | Pair.Version] = version;
      pairs[at | Pair.SentAt] = sentAt;
      const code = piece >> Piece.LengthBits;
      const next = (length + (piece & Piece.LengthMask)) | 0;
      pending |= code << length;
      if ((next ^ length) >= 32) {
        words[length >> 5] = pending;
        pending = (code >> 1) >> ~length;
      }
      length = next;
    }
    words[length >> 5] = pending;
    this.bits.length = length;
    return at >> 2;
  }
}
