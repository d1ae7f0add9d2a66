import { type EntityTable, Hot, Row } from "../capture/entity-table.js";

import { DeltaKey } from "../schedule/delta-keys.js";
import { grown, IntList } from "../tables/arrays.js";

export interface DeltaWriter {
  /** Returns a piece, which is empty if no lane differs. With `sizes`, adds each lane's bits to it. */
  encode(slot: number, key: number, sizes?: Int32Array): number;
}

/** The columns of `Deltas.variants`. */
enum Variant {
  Key,
  Piece,
  Next,
  Stride,
}

/** Encodes an entity's delta at most once per patch and baseline, and only when some client needs it. */
export class Deltas {
  /** By slot: its first variant, or 0. */
  private heads: Int32Array = new Int32Array(0);
  private variants: Int32Array = new Int32Array(64);
  private variantEnd: number = Variant.Stride;
  private readonly used = new IntList();

  constructor(
    private readonly table: EntityTable,

    readonly writer: DeltaWriter,
  ) {}

  /** Call whenever the pieces are cleared. */
  clear(): void {
    const { hot, entities } = this.table;
    const { heads } = this;
    const { items, length } = this.used;
    for (let i = 0; i < length; i++) {
      heads[items[i]] = 0;
      hot[items[i] * Hot.Stride + Hot.Delta] = 0;
    }
    this.used.length = 0;
    this.variantEnd = Variant.Stride;
    this.heads = grown(heads, entities.length);
  }

  /** One pass in the order of the changes misses the cache far less than encoding on demand does. */
  encodeWatched(): void {
    const { changed, rows } = this.table;
    for (let i = 0; i < changed.length; i++) {
      const slot = changed.items[i];
      if (rows[slot * Row.Stride + Row.Watchers] > 0) this.encodeInStep(slot);
    }
  }

  /** The piece for a client whose baseline has this key. */
  find(slot: number, key: number): number {
    if (key === DeltaKey.InStep) return this.table.hot[slot * Hot.Stride + Hot.Delta] || this.encodeInStep(slot);
    const { variants } = this;
    const head = this.heads[slot];
    for (let at = head; at !== 0; at = variants[at + Variant.Next]) {
      if (variants[at] === key) return variants[at + Variant.Piece];
    }
    const at = this.variantEnd;
    const piece = this.writer.encode(slot, key);
    this.variantEnd += Variant.Stride;
    this.variants = grown(variants, this.variantEnd);
    this.variants[at] = key;
    this.variants[at + Variant.Piece] = piece;
    this.variants[at + Variant.Next] = head;
    this.heads[slot] = at;
    if (head === 0) this.used.push(slot);
    return piece;
  }

  private encodeInStep(slot: number): number {
    const piece = this.writer.encode(slot, DeltaKey.InStep);
    this.table.hot[slot * Hot.Stride + Hot.Delta] = piece;
    // A short piece stays true for as long as its version.
    if (piece < 0) this.used.push(slot);
    return piece;
  }
}
