import type { BitWriter } from "../protocol/bits.js";
import { grown } from "../tables/arrays.js";
import type { Format } from "./format.js";
import { Encoded, type Records } from "./records.js";

/** Copies records into a frame, each after the selection of its branch. Those in a row go in one tight loop. */
export class RecordCopier {
  private waiting: Int32Array = new Int32Array(64);
  private count = 0;
  /** By row: its selection as a piece, plus 1. Only short pieces are kept, since they outlast the arena. */
  private selections: Int32Array = new Int32Array(0);

  constructor(
    private readonly out: BitWriter,
    private readonly records: Records,
    private readonly format: Format,
  ) {}

  /** `number` is an entity's row, or the complement of a handle. */
  add(number: number, record: number): void {
    const { count, selections } = this;
    if (count === this.waiting.length) this.waiting = grown(this.waiting, 2 * count);
    const { waiting } = this;
    const kept = number >= 0 && number < selections.length ? selections[number] : 0;
    waiting[count] = kept > 0 ? kept - 1 : this.encodeSelection(number);
    waiting[count + 1] = this.records.table.items[record + Encoded.Piece];
    this.count = count + 2;
  }

  /** Call before anything else is written. */
  flush(): void {
    if (this.count > 0) this.records.pieces.copyAll(this.waiting, this.count, this.out);
    this.count = 0;
  }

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
