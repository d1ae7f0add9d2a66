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

/** Subtracted from a version to say that the client's values are of no use as a baseline. */
export const LONG_AGO = 0x100000;

let spare: Int32Array = new Int32Array(0);

/** The entities that a client knows, in 16 bytes each. The client keeps the same order, so deltas need no ids. */
export class KnownList {
  pairs: Int32Array = new Int32Array(16 * Pair.Stride);
  length = 0;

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

  /** Drops `leaving`, and moves `first` to the front. Both hold ascending indexes, and all keep their order. */
  rearrange(leaving: IntList, first: Int32Array, firstCount: number): void {
    const { pairs, length } = this;
    if (leaving.length === 0 && firstCount === 0) return;
    spare = grown(spare, pairs.length);
    const others = spare;
    let start = 0;
    if (firstCount === 0) start = leaving.items[0];
    else while (start < firstCount && first[start] === start) start++;
    let front = start * Pair.Stride;
    let back = 0;
    for (let index = start, next = start, gone = 0; index < length; index++) {
      const at = index * Pair.Stride;
      if (gone < leaving.length && leaving.items[gone] === index) {
        gone++;
      } else if (firstCount === 0 || (next < firstCount && first[next] === index)) {
        next++;
        pairs[front++] = pairs[at];
        pairs[front++] = pairs[at + 1];
        pairs[front++] = pairs[at + 2];
        pairs[front++] = pairs[at + 3];
      } else {
        others[back++] = pairs[at];
        others[back++] = pairs[at + 1];
        others[back++] = pairs[at + 2];
        others[back++] = pairs[at + 3];
      }
    }
    for (let i = 0; i < back; i++) pairs[front + i] = others[i];
    this.length -= leaving.length;
  }
}
