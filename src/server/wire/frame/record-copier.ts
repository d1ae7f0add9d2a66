import type { BitWriter } from "../../../protocol/bits.js";
import { grown } from "../../tables/arrays.js";
import type { Encodings } from "../parts.js";
import { Encoded } from "../records.js";
import { Key, Moment, Step, type Timeline } from "./timeline.js";

/**
 * Copies records into a frame, each after the selection of its branch. Those in a row go in one tight loop.
 * That gains about 1.6x on `anim`.
 */
export class RecordCopier {
  private pieces: Int32Array = new Int32Array(64);
  /** By row: its selection as a piece, plus 1. Only short pieces are kept, since they outlast the arena. */
  private selections: Int32Array = new Int32Array(0);

  constructor(
    private readonly out: BitWriter,
    private readonly wire: Encodings,
  ) {}

  /** Copies the records from this position on that come before `time`. Returns the position that it stopped at. */
  copy({ keys, moments }: Timeline, from: number, to: number, time: number): number {
    if (2 * (to - from) > this.pieces.length) this.pieces = grown(this.pieces, 2 * (to - from));
    const { pieces, selections } = this;
    const { items } = this.wire.records.table;
    let count = 0;
    let position = from;
    for (; position < to; position = (position + 1) | 0) {
      const at = (keys[position] & (Key.Indexes - 1)) << 2;
      if (moments[at] !== Step.Record || moments[at | Moment.Time] >= time) break;
      const number = moments[at | Moment.Number];
      const kept = number >>> 0 < selections.length ? selections[number] : 0;
      pieces[count] = kept > 0 ? (kept - 1) | 0 : this.encodeSelection(number);
      pieces[count | 1] = items[(moments[at | Moment.Subject] + Encoded.Piece) | 0];
      count = (count + 2) | 0;
    }
    this.wire.pieces.copyAll(pieces, count, this.out);
    return position;
  }

  /** `number` is an entity's row, or the complement of a handle. */
  private encodeSelection(number: number): number {
    const { pieces } = this.wire;
    const start = pieces.begin();
    this.wire.encoder.selectBranch(pieces.out, number);
    const piece = pieces.end(start);
    if (number < 0 || piece < 0) return piece;
    this.selections = grown(this.selections, number + 1);
    this.selections[number] = piece + 1;
    return piece;
  }
}
