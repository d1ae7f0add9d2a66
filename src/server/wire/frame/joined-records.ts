import type { BitWriter } from "../../../protocol/bits.js";
import type { Pieces } from "../pieces.js";
import { Encoded, type Records } from "../records.js";

/** The global state's records, joined, so that a client copies all that lie between two of its own in one go. */
export class JoinedRecords {
  readonly times: number[] = [];
  /** Where each record starts, and where the last one ends. */
  private readonly offsets: number[] = [];
  private readonly parts: number[] = [];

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
    to.append(pieces.out.words, offsets[first], offsets[end] - offsets[first]);
    if (to.tally) for (let i = first; i < end; i++) pieces.count(this.parts[i], to);
  }
}
