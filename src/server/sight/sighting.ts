import type { KnownList } from "../baselines/known-list.js";
import type { EntityTable } from "../model/entity-table.js";
import type { Journal } from "../model/nodes.js";
import { type Frozen, grown, IntList } from "../tables/arrays.js";
import { scatterNumbers } from "../tables/scatter.js";
import { Verdict } from "./rules/verdicts.js";

const MAX_MARK = 1 << 29;

/**
 * What the client at hand sees in this patch. It has a row for each entity in the known list, at the same index,
 * and further rows for those that may enter. One object serves all clients in turn.
 */
export class Sighting {
  /** By slot: `base` plus its row. Anything lower is left over from another client. */
  marks: Int32Array = new Int32Array(0);
  base = 1;
  knownCount = 0;
  /** The rows from `knownCount` up to this one are what the client knew before it reconnected. */
  survivorsEnd = 0;
  count = 0;
  /** By row. `slots` is filled only past `knownCount`. */
  slots: Int32Array = new Int32Array(0);
  verdicts: Uint8Array = new Uint8Array(0);
  verdictWords: Int32Array = new Int32Array(0);
  /** From the nearest viewpoint to the entity's edge, for the rows that `Distances` has measured. */
  distances: Float64Array = new Float64Array(0);
  /** Whether that is all of the known list's. */
  hasDistances = false;
  /** Rows of the known list, ascending. */
  readonly leaving = new IntList();
  /** Rows that enter whatever the budget, and those that may wait for it. */
  readonly urgent = new IntList();
  readonly candidates = new IntList();
  /** Pairs of a known row and the patches for which it has lingered, where that number changes. */
  readonly lingering = new IntList();
  /** The known rows that stay, and that are out of view before this frame or after it. */
  readonly retained = new IntList();
  /** Ascending: the known rows that leave, or that are out of view after this frame. */
  departing = this.leaving;
  /** The handles of the last known rows, which have come off the shelf, and the journals that were kept for them. */
  readonly recalled = new IntList();
  readonly backlogs: Journal[] = [];
  /** The rows that the client drops, if they leave, without learning whether their entities still exist. */
  readonly evicted = new Set<number>();
  /** The list that the first rows are those of. */
  known!: KnownList;
  /** Set until the known rows have their marks. Many frames never ask for one. */
  private isUnmarked = false;

  constructor(private readonly table: EntityTable) {}

  /** Call after each capture. */
  reserve(): void {
    const slots = this.table.entities.length;
    if (slots > this.marks.length) {
      this.marks = grown(this.marks, slots);
      this.slots = new Int32Array(this.marks.length);
      this.verdictWords = new Int32Array((this.marks.length >> 2) + 8);
      this.verdicts = new Uint8Array(this.verdictWords.buffer);
      this.distances = new Float64Array(this.marks.length);
    }
  }

  begin(known: KnownList, verdict: Verdict): void {
    const { length } = known;
    this.base += this.count;
    if (this.base > MAX_MARK) {
      this.marks.fill(0);
      this.base = 1;
    }
    this.known = known;
    this.isUnmarked = true;
    fillBytes(this.verdictWords, Math.imul(verdict, 0x01010101), length);
    this.hasDistances = false;

    this.knownCount = length;
    this.count = length;
    this.leaving.length = 0;
    this.urgent.length = 0;
    this.candidates.length = 0;
    this.lingering.length = 0;
    this.retained.length = 0;
    this.departing.length = 0;
    this.recalled.length = 0;
    if (this.backlogs.length > 0) this.backlogs.length = 0;
    if (this.evicted.size > 0) this.evicted.clear();
  }

  /** Call before reading `marks` for a known entity, and before the known list changes if any will be read later. */
  markKnown(): void {
    if (this.isUnmarked) scatterNumbers(this.marks, this.known.pairs, this.knownCount, this.base);
    this.isUnmarked = false;
  }

  /** Negative if it has none. */
  rowOf(slot: number): number {
    this.markKnown();
    return this.marks[slot] - this.base;
  }

  slotAt(row: number): number {
    return row < this.knownCount ? this.known.slot(row) : this.slots[row];
  }

  /** Whether the row is one that the client lacks, and may get. */
  mayEnter(row: number): boolean {
    return row >= this.knownCount && this.verdicts[row] <= Verdict.Accompanying;
  }

  /** Makes a further row the last known one, for an entity that has just been added to the list. */
  promote(row: number): void {
    const { slots, verdicts, marks, base } = this;
    const first = this.knownCount++;
    const slot = slots[row];
    const verdict = verdicts[row];
    slots[row] = slots[first];
    verdicts[row] = verdicts[first];
    marks[slots[row]] = base + row;
    verdicts[first] = verdict;
    marks[slot] = base + first;
    this.survivorsEnd = this.knownCount;
  }

  /** Call before any row is promoted. Takes out the further rows that a limit has refused, and lists what leaves anew. */
  dropRefused(): void {
    const { slots, verdicts, marks, base, leaving, count } = this;
    leaving.length = 0;
    for (let row = 0; row < this.knownCount; row++) if (verdicts[row] > Verdict.Lingering) leaving.push(row);
    this.count = this.survivorsEnd;
    for (let row = this.count; row < count; row++) {
      if (verdicts[row] === Verdict.OverLimit) marks[slots[row]] = base - 1;
      else this.add(slots[row], verdicts[row]);
    }
  }

  add(slot: number, verdict: Verdict): number {
    const row = this.count++;
    this.marks[slot] = this.base + row;
    this.slots[row] = slot;
    this.verdicts[row] = verdict;

    return row;
  }
}

/** A sighting as the later phases get it. */
export type Sighted = Frozen<Omit<Sighting, "begin" | "add" | "promote" | "dropRefused" | "reserve">>;

/** Fills up to 31 bytes too many. For a known list's length, that is quicker than a call of the native `fill`. */
function fillBytes(words: Int32Array, word: number, length: number): void {
  for (let at = 0; at << 2 < length; at = (at + 8) | 0) {
    words[at] = words[at | 1] = words[at | 2] = words[at | 3] = word;
    words[at | 4] = words[at | 5] = words[at | 6] = words[at | 7] = word;
  }
}
