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
  TrailMask = 0x7f,
  /** The replica keeps a journal of changes that the client has yet to get. */
  Lags = 0x80,
  /** It entered between two patches, with a version that was not sealed yet. */
  IsProvisional = 0x100,
  /** Its tier plus 1, or 0 until it first changes. */
  TierShift = 9,
  TierMask = 0x1f,
  /** Patches for which a due update has waited for the budget. */
  OverdueShift = 14,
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

let spare: Int32Array = new Int32Array(0);

/** The entities that a client knows, in 16 bytes each. The client keeps the same order, so deltas need no ids. */
export class KnownList {
  pairs: Int32Array = new Int32Array(16 * Pair.Stride);
  length = 0;
  /** The last patch in which an entity entered or left. */
  changedIn = 0;
  isSorted = false;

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
    this.pairs[index * Pair.Stride + Pair.State] &= ~State.TrailMask;
  }

  push(slot: number, version: number, state: number, tick: number): void {
    const at = this.length++ * Pair.Stride;
    if (at + Pair.Stride > this.pairs.length)
      this.pairs = grown(this.pairs, Math.ceil(this.length * 1.25) * Pair.Stride);
    const { pairs } = this;
    pairs[at] = slot;
    pairs[at + Pair.Version] = version;
    pairs[at + Pair.State] = state;
    pairs[at + Pair.SentAt] = tick;
  }

  /** Drops `leaving`, and moves `first` up to the row `front`. Both hold ascending indexes, and all keep their order. */
  rearrange(leaving: IntList, front: number, first: Int32Array, firstCount: number): void {
    const { pairs } = this;
    let start = 0;
    while (start < firstCount && first[start] === front + start) start++;
    if (start < firstCount) this.bringForward(front, first, start, firstCount);
    let from = 0;
    let passed = 0;
    for (let gone = 0; gone <= leaving.length; gone++) {
      let index = this.length;
      if (gone < leaving.length) {
        while (passed < firstCount && first[passed] < leaving.items[gone]) passed++;
        index = leaving.items[gone] + firstCount - passed;
      }
      if (gone > 0) moveRows(pairs, from, index, from - gone);
      from = index + 1;
    }
    this.length -= leaving.length;
  }

  sort(keyOf: (slot: number) => string): void {
    const { pairs, length } = this;
    const before = pairs.slice(0, length * Pair.Stride);
    const keys = Array.from({ length }, (_, row) => keyOf(this.slot(row)));
    const rows = keys.map((_, row) => row).sort((a, b) => (keys[a] < keys[b] ? -1 : +(keys[a] > keys[b])));
    for (let at = 0; at < before.length; at++) pairs[at] = before[(rows[at >> 2] << 2) | (at & 3)];
  }

  /** The first `start` of `first` are in their places already. */
  private bringForward(front: number, first: Int32Array, start: number, count: number): void {
    const { pairs } = this;
    if (pairs.length > spare.length) spare = grown(spare, pairs.length);
    const held = spare;
    for (let i = start; i < count; i++) {
      const from = first[i] << 2;
      const to = (front + i) << 2;
      held[to] = pairs[from];
      held[to | 1] = pairs[from | 1];
      held[to | 2] = pairs[from | 2];
      held[to | 3] = pairs[from | 3];
    }
    for (let i = count - 1; i >= start; i--) {
      const from = i === start ? front + start : first[i - 1] + 1;
      if (from < first[i]) moveRows(pairs, from, first[i], from + count - i);
    }
    for (let at = (front + start) << 2, end = (front + count) << 2; at < end; at++) pairs[at] = held[at];
  }
}

function moveRows(pairs: Int32Array, from: number, end: number, to: number): void {
  pairs.copyWithin(to * Pair.Stride, from * Pair.Stride, end * Pair.Stride);
}
