/**
 * This folder owns the rows that say which entities a client has, and at which version. It takes verbs from See, Plan
 * and Commit. It gives read-only rows, and the key of the delta that each needs.
 */

import { type EntityTable, Hot, Row } from "../model/entity-table.js";
import { grown, type ReadonlyList } from "../tables/arrays.js";
import { DeltaKey } from "./delta-keys.js";
import type { Watchers } from "./watchers.js";

/** The columns of `KnownList.pairs`. */
export enum Pair {
  Slot,
  /** The version of the entity's lanes that the client has. */
  Version,
  State,
  /** The last patch that sent anything of it. */
  SentAt,
  Stride,
}

/** The bits of `Pair.State`. */
export enum State {
  /** Which earlier versions the client has: see `DeltaKey`. */
  NextKeyMask = 0x7f,
  /** The client has yet to get records: of a journal that its replica keeps, or of strings that changed after `SentAt`. */
  Lags = 0x80,
  /** Its tier plus 1, or 0 until it first changes. The sixteenth reads as none, which has the same hysteresis. */
  Tier = 0xf00,
  TierShift = 8,
  /** Its update waits for no tier. */
  IsOverdue = 0x1000,
  /** A bit for each of eight patches in which it rests: see `Pace`. */
  Rest = 0x1fe000,
  RestShift = 13,
  Presence = 0x600000,
  PresenceShift = 21,
  /** The patches for which it has been lingering. */
  LingerShift = 23,
  MaxLinger = 0x1fe,
  /** In place of that number: it has had its last values, and a wall hid it then. */
  WalledOff = 0x1ff,
}

/** The patches for which a lingering entity's values go on, if a wall hides it. */
export const WALL_GRACE = 2;

/** How a client has an entity. */
export enum Presence {
  InView,
  /** Only the cone or a wall hides it, and it is still current. */
  Lingering,
  /** Out of view, with the fields that `everywhere` lists. Between frames, these two are on the shelf and have no row. */
  Far,
  /** Out of view, as it was last seen: by `remember`, or for the rest of `linger` behind a wall. */
  Remembered,
  /** It has no row. */
  Absent,
}

/** From a `Pair.State`. -1 for an entity that has none yet. */
export function tierIn(state: number): number {
  return ((state & State.Tier) >> State.TierShift) - 1;
}

export function presenceIn(state: number): Presence {
  return (state & State.Presence) >> State.PresenceShift;
}

/** Subtracted from a version to say that the client's values are of no use as a baseline. */
export const LONG_AGO = 0x100000;

/** A native copy costs as much to call as this many rows take in a loop. */
const MAX_LOOPED_ROWS = 12;

let spare: Int32Array = new Int32Array(0);

/**
 * The entities that a client knows, in a row of 16 bytes each. The client keeps the same order, so deltas need no ids.
 * Loops read `pairs`, and only the methods here write it.
 */
export class KnownList {
  /** The patch after the last one that left the client with everything. */
  currentAt = -1;
  private cells: Int32Array = new Int32Array(16 * Pair.Stride);
  private count = 0;
  /** A client that gets everything has each entity as of the last patch, so its rows in step are not kept up. */
  private impliesVersions = false;

  constructor(
    private readonly table: EntityTable,
    private readonly watchers: Watchers,
  ) {}

  /** Before reading versions here, call `materialize`. */
  get pairs(): Readonly<Int32Array> {
    return this.cells;
  }

  get length(): number {
    return this.count;
  }

  slot(row: number): number {
    return this.cells[row << 2];
  }

  indexOf(slot: number): number {
    const { cells, count } = this;
    for (let row = 0; row < count; row++) if (cells[row << 2] === slot) return row;
    return -1;
  }

  get(row: number, column: Pair): number {
    return this.cells[(row << 2) | column];
  }

  lags(row: number): boolean {
    return (this.get(row, Pair.State) & State.Lags) !== 0;
  }

  /** For a living entity. If not, nothing needs to visit its branch. */
  mayLackJournal(row: number): boolean {
    return this.table.hot[this.slot(row) * Hot.Stride + Hot.JournaledIn] >= this.get(row, Pair.SentAt);
  }

  presence(row: number): Presence {
    return presenceIn(this.get(row, Pair.State));
  }

  lingeredFor(row: number): number {
    const patches = this.get(row, Pair.State) >>> State.LingerShift;
    return patches === State.WalledOff ? WALL_GRACE : patches;
  }

  isInView(row: number): boolean {
    return this.presence(row) <= Presence.Lingering;
  }

  /** Between patches: the last one that sent anything of the row's entity. */
  lastSentAt(row: number): number {
    const implied = this.isImplied(row) ? this.table.rows[this.slot(row) * Row.Stride + Row.ChangedIn] : -1;
    return Math.max(this.get(row, Pair.SentAt), implied);
  }

  /** Writes out what the client had before this patch, for one that may not get all of it. The patch must be sealed. */
  materialize(tick: number): void {
    for (let row = 0; this.impliesVersions && row < this.count; row++) this.materializeRow(row, tick);
    this.impliesVersions = false;
  }

  materializeRow(row: number, tick: number): void {
    if (!this.isImplied(row)) return;
    const { hot, rows, forced } = this.table;
    const slot = this.slot(row);
    const hasChanged = rows[slot * Row.Stride + Row.ChangedIn] === tick;
    const gap = !hasChanged ? 0 : forced.size > 0 && forced.has(slot) ? LONG_AGO : 1;
    const sentAt = rows[slot * Row.Stride + (hasChanged ? Row.FormerlyChangedIn : Row.ChangedIn)];
    this.cells[(row << 2) | Pair.Version] = hot[slot * Hot.Stride] - gap;
    if (sentAt > this.get(row, Pair.SentAt)) this.noteSent(row, sentAt);
  }

  /** The client has been given this patch's delta for every row in step. */
  noteStep(): void {
    this.impliesVersions = true;
  }

  /** The client has been given all that it lacked of the entity. */
  noteUpdate(row: number, version: number, nextKey: number): void {
    this.cells[(row << 2) | Pair.Version] = version;
    this.setState(row, State.NextKeyMask | State.Lags | State.IsOverdue, nextKey);
  }

  /** What a lagging row lacks goes by its last patch, so that moves on only after `noteUpdate`. */
  noteSent(row: number, tick: number): void {
    const at = (row << 2) | Pair.SentAt;
    if (!this.lags(row) || tick < this.cells[at]) this.cells[at] = tick;
  }

  /** For a client whose values came another way, so that it predicts nothing from them. */
  setVersion(row: number, version: number): void {
    this.cells[(row << 2) | Pair.Version] = version;
    this.setState(row, State.NextKeyMask, 0);
  }

  /** Gives up the baselines that are more than `maxGap` versions old. */
  forgetBefore(maxGap: number): void {
    for (let row = 0; row < this.count && !this.impliesVersions; row++) {
      const version = this.get(row, Pair.Version);
      if (((this.table.hot[this.slot(row) * Hot.Stride] - version) | 0) > maxGap)
        this.setVersion(row, version - LONG_AGO);
    }
  }

  setLagging(row: number, lags: boolean): void {
    this.setState(row, State.Lags, lags ? State.Lags : 0);
  }

  setOverdue(row: number, isOverdue: boolean): void {
    this.setState(row, State.IsOverdue, isOverdue ? State.IsOverdue : 0);
  }

  setTier(row: number, tier: number): void {
    this.setState(row, State.Tier, ((tier + 1) << State.TierShift) & State.Tier);
  }

  /** `patches` has a bit for each of eight in which the row is not looked at. */
  setRest(row: number, patches: number): void {
    this.setState(row, State.Rest, patches << State.RestShift);
  }

  setPresence(row: number, presence: Presence, lingeredFor = 0): void {
    this.setState(
      row,
      -1 << State.PresenceShift,
      (presence << State.PresenceShift) | (lingeredFor << State.LingerShift),
    );
  }

  add(slot: number, version: number, state: number, sentAt: number): void {
    const at = this.count << 2;
    if (at === this.cells.length) this.relocate(new Int32Array(((1.5 * this.count + 10) & ~3) * Pair.Stride));
    // The rows are read after a failed patch too, so one counts only once it has room.
    this.count++;
    const { cells } = this;
    cells[at] = slot;
    cells[at | Pair.Version] = version;
    cells[at | Pair.State] = state;
    cells[at | Pair.SentAt] = sentAt;
    this.watchers.count(slot, 1);
  }

  /** `front` has the runs of rows that move there, if any do. */
  remove(leaving: ReadonlyList, front: ReadonlyList | undefined): void {
    for (let i = 0; i < leaving.length; i++) this.watchers.count(this.slot(leaving.items[i]), -1);
    if (front) this.regroup(front, leaving);
    else if (leaving.length > 0) this.drop(leaving);
  }

  clear(): void {
    for (; this.count > 0; this.count--) this.watchers.count(this.slot(this.count - 1), -1);
  }

  /** The storage must have room for a whole number of fours, since loops read four rows at a time. */
  relocate(storage: Int32Array): void {
    const { cells } = this;
    storage.set(cells.length > storage.length ? cells.subarray(0, storage.length) : cells);
    this.cells = storage;
  }

  private setState(row: number, mask: number, bits: number): void {
    const at = (row << 2) | Pair.State;
    this.cells[at] = (this.cells[at] & ~mask) | bits;
  }

  private isImplied(row: number): boolean {
    return this.impliesVersions && (this.get(row, Pair.State) & State.NextKeyMask) === DeltaKey.InStep;
  }

  /** `leaving` holds ascending rows. The others keep their order. */
  private drop({ items, length }: ReadonlyList): void {
    for (let gone = 0; gone < length; gone++) {
      const end = gone + 1 < length ? items[gone + 1] : this.length;
      copyRows(this.cells, items[gone] + 1, end, this.cells, items[gone] - gone);
    }
    this.count -= length;
  }

  /** Drops `leaving`, and moves the runs of rows to the front. Both those and the others keep their order. */
  private regroup(runs: ReadonlyList, leaving: ReadonlyList): void {
    const { cells: pairs, length } = this;
    const { items } = runs;
    if (pairs.length > spare.length) spare = grown(spare, pairs.length);
    let front = 0;
    let passed = 0;
    for (let i = 0, row = 0, gone = 0; i <= runs.length; i += 2) {
      const start = i < runs.length ? items[i] : length;
      for (; row < start; row++) {
        const end = gone < leaving.length && leaving.items[gone] < start ? leaving.items[gone++] : start;
        passed = copyRows(pairs, row, end, spare, passed);
        row = end;
      }
      if (i === runs.length) break;
      row = items[i + 1];
      front = front === start ? row : copyRows(pairs, start, row, pairs, front);
    }
    this.count = copyRows(spare, 0, passed, pairs, front);
  }
}

/** Within one array, rows may only move towards the front. Returns the row after the copy. */
function copyRows(source: Int32Array, from: number, end: number, target: Int32Array, to: number): number {
  if (end - from > MAX_LOOPED_ROWS) {
    if (source === target) target.copyWithin(to << 2, from << 2, end << 2);
    else target.set(source.subarray(from << 2, end << 2), to << 2);
    return to + end - from;
  }
  let into = to << 2;
  for (let at = from << 2, last = end << 2; at < last; at = (at + Pair.Stride) | 0, into = (into + Pair.Stride) | 0) {
    target[into] = source[at];
    target[into | 1] = source[at | 1];
    target[into | 2] = source[at | 2];
    target[into | 3] = source[at | 3];
  }
  return into >> 2;
}
