import { BitWriter } from "../protocol/bits.js";
import { grown, IntList } from "../tables/arrays.js";

/** What goes into the frame of the client at hand. One object serves all clients in turn. */
export class Plan {
  /** The rows whose changes are due, ascending. Until the plan is itemized, those that are in step are left out. */
  due: Int32Array = new Int32Array(0);
  dueCount = 0;
  /** For each of those, its delta as a piece, and the `DeltaKey` of that. */
  deltas: Int32Array = new Int32Array(0);
  keys: Int32Array = new Int32Array(0);
  /** Under a budget or with packets: an upper bound on its bits. */
  costs: Int32Array = new Int32Array(0);
  /** How many rows rest (see `Pace`), or have an update that the budget turned away. */
  delayedCount = 0;
  /** Whether each update is listed, so that it can be priced, turned away or sent another way. */
  isItemized = false;
  /** The start and the end of each run of rows that have a delta, and those deltas. An itemized plan gets both last. */
  readonly runs = new IntList();
  readonly bits = new BitWriter();
  /** How many rows the runs have that `due` lacks. */
  steadyCount = 0;
  /** The rows of the due entities that have records, and of those whose records must wait. */
  readonly recorded = new IntList();
  readonly postponed = new IntList();
  /** The rows that enter. */
  readonly entering = new IntList();
  /** For a row that enters: the row that the client knows its instance by, if it has moved. */
  readonly transfers = new Map<number, number>();

  /** Entries and updates that the budget turned away. */
  deferred = 0;
  /** What the budget has left. */
  spareBits = Infinity;

  begin(knownCount: number): void {
    if (knownCount > this.due.length) {
      this.due = grown(this.due, knownCount);
      this.deltas = new Int32Array(this.due.length);
      this.keys = new Int32Array(this.due.length);
      this.costs = new Int32Array(this.due.length);
    }
    this.entering.length = 0;
    if (this.transfers.size > 0) this.transfers.clear();
    this.deferred = 0;
    this.spareBits = Infinity;
  }

  clearUpdates(isItemized: boolean): void {
    this.isItemized = isItemized;
    this.dueCount = 0;
    this.steadyCount = 0;
    this.delayedCount = 0;
    this.runs.length = 0;
    this.bits.length = 0;
    this.recorded.length = 0;
    this.postponed.length = 0;
  }

  addRun(start: number, end: number): void {
    const { runs } = this;
    if (runs.length > 0 && runs.items[runs.length - 1] === start) {
      runs.items[runs.length - 1] = end;
    } else {
      runs.push(start);
      runs.push(end);
    }
  }

  /** Call before reading `runs`. */
  findRuns(): void {
    if (!this.isItemized) return;
    const { due, deltas, dueCount, runs } = this;
    runs.reserve(2 * dueCount);
    const { items } = runs;
    let length = 0;
    for (let i = 0, end = -1; i < dueCount; i++) {
      if (deltas[i] === 0) continue;
      if (due[i] !== end) {
        items[length] = due[i];
        length += 2;
      }
      end = due[i] + 1;
      items[length - 1] = end;
    }
    runs.length = length;
  }
}
