import { BitWriter } from "../../protocol/bits.js";
import type { Planned } from "../schedule/plan.js";
import { grown, IntList } from "../tables/arrays.js";
import { Meter } from "./meter.js";

/**
 * A piece is some encoded bits, as one integer. 0 is empty. A short one is its bits above its length.
 * A long one is minus the offset of its length in the arena, where its bits follow.
 */
export enum Piece {
  LengthBits = 5,
  LengthMask = 31,
  MaxShort = 25,
}

/** An arena that has grown past this is given up once it is empty. */
const MAX_IDLE_WORDS = 1 << 19;

/** A number for each slot, or 0. Reading it visits no object, and clearing it only the slots that were set. */
export class SlotCache {
  values: Int32Array = new Int32Array(0);
  private readonly used = new IntList();

  set(slot: number, value: number): number {
    this.values[slot] = value;
    this.used.push(slot);
    return value;
  }

  clear(slotCount: number): void {
    const { values, used } = this;
    if (used.length << 4 > values.length) values.fill(0);
    else for (let i = 0; i < used.length; i++) values[used.items[i]] = 0;
    used.length = 0;
    this.values = grown(values, slotCount);
  }
}

/** Holds what is encoded once and copied into many frames. */
export class Pieces {
  readonly out = new BitWriter();
  /** While bytes are counted, each piece is long, so that its place can name its bits by field. */
  isCounted = false;
  private readonly meters = new Map<number, Meter>();
  private readonly caches: (Map<unknown, unknown> | SlotCache)[] = [this.meters];

  constructor() {
    this.clear(0, false);
  }

  /** These two make a cache that is emptied with the pieces. */
  map<Key, Value = number>(): Map<Key, Value> {
    const cache = new Map<Key, Value>();
    this.caches.push(cache);
    return cache;
  }

  bySlot(): SlotCache {
    const cache = new SlotCache();
    this.caches.push(cache);
    return cache;
  }

  clear(slotCount: number, isCounted: boolean): void {
    this.isCounted = isCounted;
    for (const cache of this.caches) if (cache instanceof SlotCache || cache.size > 0) cache.clear(slotCount);
    const { out } = this;
    if (out.words.length > MAX_IDLE_WORDS && out.length >>> 5 < out.words.length >> 2) out.words = new Int32Array(256);
    out.length = 32;
  }

  /** Write to `out`, then pass the result to `end`. */
  begin(): number {
    const start = (this.out.length + 31) >>> 5;
    this.out.length = (start + 1) * 32;
    this.out.write(0, 0);
    if (this.isCounted) this.out.tally = new Meter();
    return start;
  }

  end(start: number): number {
    const { out } = this;
    const bits = out.length - (start + 1) * 32;
    if (out.tally && bits > 0) this.meters.set(-start, out.tally as Meter);
    out.tally = undefined;
    if (bits > (this.isCounted ? 0 : Piece.MaxShort)) {
      out.words[start] = bits;
      // Copying reads whole pairs of words.
      out.reserve(96);
      return -start;
    }
    out.length = start * 32;
    return bits === 0 ? 0 : (out.words[start + 1] << Piece.LengthBits) | bits;
  }

  bits(piece: number): number {
    return piece >= 0 ? piece & Piece.LengthMask : this.out.words[-piece];
  }

  /** Puts the pieces' lengths in `lengths`, and returns their sum. */
  measureAll(pieces: Int32Array, count: number, lengths: Int32Array): number {
    const arena = this.out.words;
    let total = 0;
    for (let i = 0; i < count; i++) {
      const piece = pieces[i];
      // Short and long ones alternate at random, so there is no branch.
      const isLong = piece >> 31;
      const bits = (arena[(0 - piece) & isLong] & isLong) | (piece & Piece.LengthMask & ~isLong);
      lengths[i] = bits;
      total += bits;
    }
    return total;
  }

  /** Call for a piece whose bits reach `to` by other means than this class's. */
  count(piece: number, { tally }: BitWriter): void {
    if (tally) this.meters.get(piece)?.addTo(tally);
  }

  copy(piece: number, to: BitWriter): void {
    this.count(piece, to);
    if (piece >= 0) to.write(piece >> Piece.LengthBits, piece & Piece.LengthMask);
    else to.appendWords(this.out.words, 1 - piece, this.out.words[-piece]);
  }

  copyDeltas({ isItemized, deltas, dueCount, steadyDeltas }: Planned, to: BitWriter): void {
    if (isItemized || this.isCounted) this.copyAll(deltas, dueCount, to);
    else to.appendWords(steadyDeltas.words, 0, steadyDeltas.length);
  }

  /** The loop that copies deltas. Keeping the writer's state in locals halves the time that it takes. */
  copyAll(pieces: Int32Array, count: number, to: BitWriter): void {
    const arena = this.out.words;
    if (to.tally) for (let i = 0; i < count; i++) this.count(pieces[i], to);
    to.reserve(32 * count + 64);
    let { words } = to;
    let at = to.length >>> 5;
    let used = to.length & 31;
    let pending = words[at] & ~(-1 << used);
    for (let i = 0; i < count; i++) {
      const piece = pieces[i];
      if (piece >= 0) {
        const code = piece >> Piece.LengthBits;
        const end = (used + (piece & Piece.LengthMask)) | 0;
        pending |= code << used;
        words[at] = pending;
        pending = (pending & ((end >> 5) - 1)) | ((code >> 1) >> ~used);
        at = (at + (end >> 5)) | 0;
        used = end & 31;
        continue;
      }
      const bits = arena[-piece];
      if (at + (bits >> 5) + count - i + 4 > words.length) {
        to.length = at * 32;
        to.reserve(bits + 32 * (count - i) + 128);
        words = to.words;
      }
      let into = at;
      for (let from = 1 - piece, end = from + ((bits + 31) >> 5); from < end; from++) {
        words[into++] = pending | (arena[from] << used);
        pending = (arena[from] >>> 1) >>> ~used;
      }
      words[into] = pending;
      at += (used + bits) >> 5;
      used = (used + bits) & 31;
      // What was written to the arena after a piece may share its last word.
      pending = words[at] & ~(-1 << used);
    }
    words[at] = pending;
    to.length = at * 32 + used;
  }
}
