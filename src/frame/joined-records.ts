import type { BitWriter } from "../protocol/bits.js";
import type { Pieces } from "./pieces.js";
import { Encoded, type Records } from "./records.js";

/** The global state's records, joined, so that a client copies all that lie between two of its own in one go. */
export class JoinedRecords {
  readonly records: number[] = [];
  readonly times: number[] = [];
  /** Where each record starts, and where the last one ends. */
  private readonly offsets: number[] = [];
  private readonly pieces: Pieces;

  constructor({ table: { items }, pieces }: Records, run: number) {
    this.pieces = pieces;
    const { out } = pieces;
    for (let i = 1; i <= items[run]; i++) {
      const record = items[run + i];
      const piece = items[record + Encoded.Piece];
      this.records.push(record);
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
    to.append(this.pieces.out.words, this.offsets[first], this.offsets[end] - this.offsets[first]);
  }
}
