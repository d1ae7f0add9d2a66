import type { BitWriter } from "../protocol/bits.js";
import type { Pieces } from "./pieces.js";
import type { EncodedRecord } from "./records.js";

/** The global state's records, joined, so that a client copies all that lie between two of its own in one go. */
export class JoinedRecords {
  /** Where each record starts, and where the last one ends. */
  private readonly offsets: number[] = [];

  constructor(
    private readonly pieces: Pieces,
    readonly records: readonly EncodedRecord[],
  ) {
    const { out } = pieces;
    for (const { piece } of records) {
      this.offsets.push(out.length);
      // The arena may move while it grows.
      out.reserve(pieces.bits(piece) + 64);
      pieces.copy(piece, out);
    }
    this.offsets.push(out.length);
  }

  get bits(): number {
    return this.offsets[this.records.length] - this.offsets[0];
  }

  /** The end of the records from `first` on that are no later than `time`. */
  endAt(first: number, time: number): number {
    const { records } = this;
    let low = first;
    for (let high = records.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (records[middle].time <= time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  copy(first: number, end: number, to: BitWriter): void {
    to.append(this.pieces.out.words, this.offsets[first], this.offsets[end] - this.offsets[first]);
  }
}
