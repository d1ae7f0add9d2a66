import { BitWriter } from "../../../protocol/bits.js";
import type { Pieces } from "../pieces.js";
import { Encoded, type Records } from "../records.js";

/** Up to here, shifting the bits is quicker than a native copy, which gains up to 1.25x on `roster`. */
const MAX_SHIFTED_BITS = 1024;

/** The global state's records, joined, so that a client copies all that lie between two of its own in one go. */
export class JoinedRecords {
  readonly times: number[] = [];
  /** Where each record starts, and where the last one ends. */
  private readonly offsets: number[] = [];
  private readonly parts: number[] = [];
  /** By n: all the records, after n empty bits. Whatever a frame's length, one of them lines up with its words. */
  private readonly shifted: Int32Array[] = [];

  constructor(
    private readonly pieces: Pieces,
    { table: { items } }: Records,
    run: number,
  ) {
    const { out } = pieces;
    for (let i = 1; i <= items[run]; i++) {
      const record = items[run + i];
      const piece = items[record + Encoded.Piece];
      this.parts.push(piece);
      this.times.push(items[record + Encoded.Time]);
      this.offsets.push(out.length);
      // The arena may move while it grows.
      out.reserve(pieces.bits(piece) + 64);
      pieces.copy(piece, out);
    }
    this.offsets.push(out.length);
  }

  /** The end of the records from `first` on that are no later than `time`. */
  endAt(first: number, time: number): number {
    const { times } = this;
    if (times[times.length - 1] <= time) return times.length;
    let low = first;
    for (let high = times.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (times[middle] <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  copy(first: number, end: number, to: BitWriter): void {
    const { offsets, pieces } = this;
    if (to.tally) for (let i = first; i < end; i++) pieces.count(this.parts[i], to);
    const bits = offsets[end] - offsets[first];
    const head = bits > MAX_SHIFTED_BITS ? -to.length & 31 : bits;
    to.append(pieces.out.words, offsets[first], head);
    if (head === bits) return;
    const from = offsets[first] + head - offsets[0];
    const word = (from + 31) >>> 5;
    to.reserve(bits);
    to.words.set(this.shiftedBy(-from & 31).subarray(word, word + ((bits - head + 31) >>> 5)), to.length >>> 5);
    to.length += bits - head;
  }

  private shiftedBy(shift: number): Int32Array {
    if (this.shifted[shift]) return this.shifted[shift];
    const { offsets } = this;
    const out = new BitWriter();
    out.length = shift;
    out.append(this.pieces.out.words, offsets[0], offsets[offsets.length - 1] - offsets[0]);
    this.shifted[shift] = out.words;
    return out.words;
  }
}
