import { type EntityTable, Hot, News, Row } from "../capture/entity-table.js";
import type { Branch } from "../capture/nodes.js";

import { DeltaKey } from "../schedule/delta-keys.js";
import { grown, IntList } from "../tables/arrays.js";
import type { Pieces } from "./pieces.js";

export interface DeltaWriter {
  /** Returns a piece, which is empty if no lane differs. With `sizes`, adds each lane's bits to it. */
  encode(slot: number, key: number, sizes?: Int32Array): number;
}

/** All that a patch has of an entity for a client in step, as one integer: 0 for nothing, or else its delta's piece. */
export enum Bulletin {
  /** In place of a piece: the entity needs a closer look. */
  Unusual = 1,
  /** Added to a short piece if the entity has public records too. */
  RecordsShift = 30,
  Records = 1 << RecordsShift,
  /** A longer delta is unusual. */
  MaxBits = 1024,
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
  /** By slot. At four bytes each, they stay in the CPU's cache while all clients read them. */
  bulletins: Int32Array = new Int32Array(0);
  private readonly published = new IntList();
  /** By slot: its first variant, or 0. */
  private heads: Int32Array = new Int32Array(0);
  private variants: Int32Array = new Int32Array(64);
  private variantEnd: number = Variant.Stride;
  private readonly used = new IntList();

  constructor(
    private readonly table: EntityTable,

    private readonly pieces: Pieces,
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

  /** Fills `bulletins`. One pass in the order of the changes misses the cache far less than encoding on demand does. */
  publish(branches: readonly Branch[]): void {
    const { published, pieces } = this;
    const { changed, forced, rows, hot, entities } = this.table;
    this.bulletins = grown(this.bulletins, entities.length);
    const { bulletins } = this;
    if (published.length << 4 > bulletins.length) bulletins.fill(0);
    else for (let i = 0; i < published.length; i++) bulletins[published.items[i]] = 0;
    published.reserve(changed.length + branches.length);
    const slots = published.items;
    let count = 0;
    for (let i = 0, { items, length } = changed; i < length; i++) {
      const slot = items[i];
      if (rows[(Math.imul(slot, Row.Stride) + Row.Watchers) | 0] === 0) continue;
      const piece = this.encodeInStep(slot);
      bulletins[slot] = piece > 0 || (piece < 0 && pieces.bits(piece) <= Bulletin.MaxBits) ? piece : Bulletin.Unusual;
      slots[count++] = slot;
    }
    for (const slot of forced.keys()) if (bulletins[slot] !== 0) bulletins[slot] = Bulletin.Unusual;
    for (let i = 0; i < branches.length; i++) {
      const { entity } = branches[i];
      const news = entity?.isAlive ? hot[entity.slot * Hot.Stride + Hot.News] : 0;
      if (!entity || news === 0) continue;
      const { slot } = entity;
      const isUsual = news === News.Public && bulletins[slot] > Bulletin.Unusual;
      bulletins[slot] = isUsual ? bulletins[slot] | Bulletin.Records : Bulletin.Unusual;
      slots[count++] = slot;
    }
    published.length = count;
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
