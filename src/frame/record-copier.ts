import type { BitWriter } from "../protocol/bits.js";
import { grown } from "../tables/arrays.js";
import type { Format } from "./format.js";
import { Encoded, type Records } from "./records.js";
import { Key, Moment, type Timeline } from "./timeline.js";

const BATCH = 128;
/** A selection and a record in turns. */
const batch = new Int32Array(2 * BATCH);

/** Copies records into a frame, each after the selection of its branch. Those in a row go in one tight loop. */
export class RecordCopier {
  /** By row: its selection as a piece, plus 1. Only short pieces are kept, since they outlast the arena. */
  private selections: Int32Array = new Int32Array(0);

  constructor(
    private readonly out: BitWriter,
    private readonly records: Records,
    private readonly format: Format,
  ) {}

  /** Copies some of the records from this position on that come before `time`. Returns the position after those. */
  copy({ keys, moments }: Timeline, from: number, to: number, time: number): number {
    const { selections } = this;
    const { items } = this.records.table;
    const limit = time * Key.Offsets;
    const end = Math.min(to | 0, (from + BATCH) | 0);
    let count = 0;
    let position = from | 0;
    for (; position < end; position = (position + 1) | 0) {
      const key = keys[position];
      const at = key & (Key.Offsets - 1);
      if ((at & 1) !== 0 || key >= limit) break;
      const number = moments[at | Moment.Number];
      const kept = number >>> 0 < selections.length ? selections[number] : 0;
      batch[count | 1] = items[(moments[at | Moment.Subject] + Encoded.Piece) | 0];
      batch[count] = kept > 0 ? (kept - 1) | 0 : this.encodeSelection(number);
      count = (count + 2) | 0;
    }
    this.records.pieces.copyAll(batch, count, this.out);
    return position;
  }

  /** `number` is an entity's row, or the complement of a handle. */
  private encodeSelection(number: number): number {
    const { pieces } = this.records;
    const start = pieces.begin();
    this.format.selectBranch(pieces.out, number >= 0, number >= 0 ? number : ~number);
    const piece = pieces.end(start);
    if (number < 0 || piece < 0) return piece;
    this.selections = grown(this.selections, number + 1);
    this.selections[number] = piece + 1;
    return piece;
  }
}
