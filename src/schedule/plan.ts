import type { BitWriter } from "../protocol/bits.js";
import { grown, IntList } from "../tables/arrays.js";

/** What goes into the frame of the client at hand. One object serves all clients in turn. */
export class Plan {
  /** How many rows at the front of the known list are dealt with already, and their deltas: see `Lead`. */
  leadCount = 0;
  leadBits: BitWriter | undefined = undefined;
  /** The other rows whose changes are due, ascending. */
  due: Int32Array = new Int32Array(0);
  dueCount = 0;
  /** For each of those, its delta as a piece, and the `DeltaKey` of that. */
  deltas: Int32Array = new Int32Array(0);
  keys: Int32Array = new Int32Array(0);
  /** The positions in `due` that need a closer look, ascending. The others are in step, and have a delta and no more. */
  readonly irregular = new IntList();
  /** Once `findUpdated` has run: the due rows that have a delta. */
  updated: Int32Array = this.due;
  updatedCount = 0;
  private withoutEmpty: Int32Array = new Int32Array(0);
  /** The rows of the due entities that have records, and of those whose records must wait. */
  readonly recorded = new IntList();
  readonly postponed = new IntList();
  /** The rows that enter. */
  readonly entering = new IntList();
  /** For a row that enters: the row that the client knows its instance by, if it has moved. */
  readonly transfers = new Map<number, number>();
  /** Whether both ends sort the known list when the frame ends. */
  sortsByKey = false;
  /** Entries and updates that the budget turned away. */
  deferred = 0;
  /** What the budget has left. */
  spareBits = Infinity;

  begin(knownCount: number): void {
    if (knownCount > this.due.length) {
      this.due = grown(this.due, knownCount);
      this.deltas = new Int32Array(this.due.length);
      this.keys = new Int32Array(this.due.length);
    }
    this.leadCount = 0;
    this.dueCount = 0;
    this.irregular.length = 0;
    this.recorded.length = 0;
    this.postponed.length = 0;
    this.entering.length = 0;
    if (this.transfers.size > 0) this.transfers.clear();
    this.deferred = 0;
    this.spareBits = Infinity;
  }

  /** For a step that changes the plan in ways of its own. */
  markAllIrregular(): void {
    const { irregular, dueCount } = this;
    irregular.reserve(dueCount);
    const { items } = irregular;
    for (let i = 0; i < dueCount; i++) items[i] = i;
    irregular.length = dueCount;
  }

  findUpdated(): void {
    const { due, deltas, dueCount } = this;
    const { items, length } = this.irregular;
    let first = 0;
    while (first < length && deltas[items[first]] !== 0) first++;
    this.updated = due;
    this.updatedCount = dueCount;
    if (first === length) return;
    if (dueCount > this.withoutEmpty.length) this.withoutEmpty = new Int32Array(due.length);
    const { withoutEmpty } = this;
    let count = 0;
    for (let i = 0; i < dueCount; i++) if (deltas[i] !== 0) withoutEmpty[count++] = due[i];
    this.updated = withoutEmpty;
    this.updatedCount = count;
  }
}
