import { Hot } from "../capture/entity-table.js";
import { BitWriter } from "../protocol/bits.js";
import { DeltaKey } from "../schedule/delta-keys.js";
import { type KnownList, Pair, State } from "../visibility/known-list.js";
import { Piece, type Pieces } from "./pieces.js";

const STEADY_MASK = State.TrailMask | State.Lags | (State.CountMask << State.OverdueShift);

/**
 * The first rows of a known list, as far as each is in step and has a delta. Regrouping puts the movers there,
 * and nothing is to be decided about them, so one pass finds, copies and commits them.
 */
export class Lead {
  readonly bits = new BitWriter();
  /** The long piece that `copy` stopped after, or 0. */
  private long = 0;
  /** The last list that was taken, if it was a sorted one: its rows before and after, in this patch. */
  private last: { tick: number; count: number; before: Buffer; after: Int32Array } | undefined = undefined;

  constructor(private readonly pieces: Pieces) {}

  /** Takes none past `end`, and none at all unless there are over `min`. Returns their number. */
  take({ pairs, isSorted }: KnownList, hot: Int32Array, end: number, min: number, tick: number): number {
    const { last } = this;
    const bytes = isSorted ? new Uint8Array(pairs.buffer, 0, 4 * Pair.Stride * end) : undefined;
    if (bytes && last?.tick === tick && last.before.equals(bytes)) {
      pairs.set(last.after);
      return last.count;
    }
    const before = bytes && Buffer.from(bytes);
    const count = this.takeRows(pairs, hot, end, min, tick);
    this.last = before && { tick, count, before, after: pairs.slice(0, count * Pair.Stride) };
    return count;
  }

  private takeRows(pairs: Int32Array, hot: Int32Array, end: number, min: number, tick: number): number {
    this.bits.length = 0;
    let count = 0;
    do {
      this.bits.reserve(32 * (end - count));
      count = this.copy(pairs, hot, count, end, tick);
      if (this.long !== 0) this.pieces.copy(this.long, this.bits);
    } while (this.long !== 0);
    if (count > min) return count;
    for (let row = 0; row < count; row++) pairs[row * Pair.Stride + Pair.Version]--;
    return 0;
  }

  private copy(pairs: Int32Array, hot: Int32Array, from: number, rows: number, tick: number): number {
    const { words } = this.bits;
    const end = rows << 2;
    const sentAt = tick | 0;
    let length = this.bits.length | 0;
    let pending = words[length >> 5] & ~(-1 << length);
    let at = from << 2;
    this.long = 0;
    for (; at < end; at = (at + Pair.Stride) | 0) {
      const entity = pairs[at] << 2;
      const version = hot[entity];
      const piece = hot[entity | Hot.Delta];
      const differs =
        ((version - pairs[at | Pair.Version]) ^ 1) | ((pairs[at | Pair.State] & STEADY_MASK) ^ DeltaKey.InStep);
      if ((differs | hot[entity | Hot.News]) !== 0 || piece === 0) break;
      pairs[at | Pair.Version] = version;
      pairs[at | Pair.SentAt] = sentAt;
      if (piece < 0) {
        this.long = piece;
        at += Pair.Stride;
        break;
      }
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
