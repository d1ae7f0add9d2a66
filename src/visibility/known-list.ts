import { grown, type IntList } from "../tables/arrays.js";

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
  /** The replica keeps a journal of changes that the client has yet to get. */
  Lags = 0x80,
  /** It entered between two patches, with a version that was not sealed yet. */
  IsProvisional = 0x100,
  /** Its tier plus 1, or 0 until it first changes. */
  TierShift = 9,
  TierMask = 0x1f,
  /** The budget has turned its update away, which then waits for no tier. */
  IsOverdue = 0x4000,
  /** A bit for each of eight patches in which it rests: see `Pace`. */
  Rest = 0x7f8000,
  RestShift = 15,
  /** Patches for which only a cone or a wall has hidden it. */
  HiddenShift = 23,
  CountMask = 0x1ff,
}

/** From a `Pair.State`. -1 for an entity that has none yet. */
export function tierIn(state: number): number {
  return ((state >> State.TierShift) & State.TierMask) - 1;
}

/** Subtracted from a version to say that the client's values are of no use as a baseline. */
export const LONG_AGO = 0x100000;

/** A native copy costs as much to call as this many rows take in a loop. */
const MAX_LOOPED_ROWS = 12;

let spare: Int32Array = new Int32Array(0);

/** The entities that a client knows, in 16 bytes each. The client keeps the same order, so deltas need no ids. */
export class KnownList {
  pairs: Int32Array = new Int32Array(16 * Pair.Stride);
  length = 0;
  /** The patch after the last one that left the client with everything. */
  currentAt = -1;
  /** While set, `Version` and `SentAt` of the rows in step are not kept up. The entity table has them: see `spellOut`. */
  impliesVersions = false;

  slot(index: number): number {
    return this.pairs[index * Pair.Stride];
  }

  indexOf(slot: number): number {
    const { pairs, length } = this;
    for (let index = 0; index < length; index++) if (pairs[index * Pair.Stride] === slot) return index;
    return -1;
  }

  get(index: number, column: Pair): number {
    return this.pairs[index * Pair.Stride + column];
  }

  /** For a client whose values came another way, so that it predicts nothing from them. */
  setVersion(index: number, version: number): void {
    this.pairs[index * Pair.Stride + Pair.Version] = version;
    this.pairs[index * Pair.Stride + Pair.State] &= ~State.NextKeyMask;
  }

  /** Makes room for this many more. */
  reserve(count: number): void {
    const needed = this.length + count;
    if (needed * Pair.Stride <= this.pairs.length) return;
    // Loops read four rows at a time.
    const pairs = new Int32Array(((Math.max(needed, 1.5 * this.length) + 8) & ~3) * Pair.Stride);
    pairs.set(this.pairs);
    this.pairs = pairs;
  }

  push(slot: number, version: number, state: number, tick: number): void {
    const at = this.length++ * Pair.Stride;
    const { pairs } = this;
    pairs[at] = slot;
    pairs[at + Pair.Version] = version;
    pairs[at + Pair.State] = state;
    pairs[at + Pair.SentAt] = tick;
  }

  /** `leaving` holds ascending rows. The others keep their order. */
  drop({ items, length }: IntList): void {
    for (let gone = 0; gone < length; gone++) {
      const end = gone + 1 < length ? items[gone + 1] : this.length;
      copyRows(this.pairs, items[gone] + 1, end, this.pairs, items[gone] - gone);
    }
    this.length -= length;
  }

  /** Drops `leaving`, and moves the runs of rows to the front. Both those and the others keep their order. */
  regroup(runs: IntList, leaving: IntList): void {
    const { pairs, length } = this;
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
    this.length = copyRows(spare, 0, passed, pairs, front);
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
