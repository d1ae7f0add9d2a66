import { type EntityTable, Hot, News, Row } from "../capture/entity-table.js";

import { DeltaKey } from "../schedule/delta-keys.js";
import { grown, IntList } from "../tables/arrays.js";
import { consume } from "../tables/prefetch.js";
import { Pair } from "../visibility/known-list.js";
import type { Pieces } from "./pieces.js";

export interface DeltaWriter {
  /** Returns a piece, which is empty if no lane differs. With `sizes`, adds each lane's bits to it. */
  encode(slot: number, key: number, sizes?: Int32Array): number;
}

/** All that a patch has of an entity for a client in step, as one integer: 0 for nothing, or else its delta's piece. */
export enum Bulletin {
  /** In place of a piece: the entity needs a closer look. */
  Unusual = 1,
  /** Flipped in a piece if the entity has public records too. */
  RecordsShift = 30,
  Records = 1 << RecordsShift,
  /** A longer delta is unusual. */
  MaxBits = 1024,
}

const MIN_VARIANTS = 64;

/** Where a variant is in the table, or else where it belongs. */
function placeOf(variants: Int32Array, id: number): number {
  const wrap = (variants.length - 2) | 0;
  let at = (Math.imul(id, 0x9e3779b1) >>> Math.clz32(wrap)) & wrap;
  while (variants[at] !== id && variants[at] !== 0) at = (at + 2) & wrap;
  return at;
}

/** Encodes an entity's delta at most once per patch and baseline, and only when some client needs it. */
export class Deltas {
  /** By slot. At four bytes each, they stay in the CPU's cache while all clients read them. */
  bulletins: Int32Array = new Int32Array(0);
  private readonly published = new IntList();
  /** A hash table of the deltas that are not in step: a slot and a key in one number, and a piece. At most a quarter full. */
  private variants: Int32Array = new Int32Array(2 * MIN_VARIANTS);
  private variantCount = 0;
  private readonly used = new IntList();

  constructor(
    private readonly table: EntityTable,

    private readonly pieces: Pieces,
    readonly writer: DeltaWriter,
  ) {}

  /** Call whenever the pieces are cleared. */
  clear(): void {
    const { hot } = this.table;
    const { items, length } = this.used;
    for (let i = 0; i < length; i++) hot[items[i] * Hot.Stride + Hot.Delta] = 0;
    this.used.length = 0;
    if (this.variantCount === 0) return;
    const size = this.variants.length >> 1;
    if (size > MIN_VARIANTS && 64 * this.variantCount < size) this.variants = new Int32Array(size);
    else this.variants.fill(0);
    this.variantCount = 0;
  }

  /** Fills `bulletins`. One pass in the order of the changes misses the cache far less than encoding on demand does. */
  publish(announced: IntList): void {
    const { published, pieces } = this;
    const { changed, forced, rows, hot, entities } = this.table;
    this.bulletins = grown(this.bulletins, entities.length);
    const { bulletins } = this;
    if (published.length << 4 > bulletins.length) bulletins.fill(0);
    else for (let i = 0; i < published.length; i++) bulletins[published.items[i]] = 0;
    published.reserve(changed.length + announced.length);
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
    for (let i = 0; i < announced.length; i++) {
      const slot = announced.items[i];
      const news = hot[slot * Hot.Stride + Hot.News];
      if (news === 0) continue;
      const piece = bulletins[slot];
      if (news !== News.Public || piece >>> 0 <= Bulletin.Unusual) bulletins[slot] = Bulletin.Unusual;
      else bulletins[slot] = piece > 0 ? piece | Bulletin.Records : piece & ~Bulletin.Records;
      slots[count++] = slot;
    }
    published.length = count;
  }

  /** The piece for a client whose baseline has this key. */
  find(slot: number, key: number): number {
    if (key === DeltaKey.InStep) return this.table.hot[slot * Hot.Stride + Hot.Delta] || this.encodeInStep(slot);
    const { variants } = this;
    const id = (((slot << 7) | key) + 1) | 0;
    const at = placeOf(variants, id);
    return variants[at] === id ? variants[at | 1] : this.addVariant(at, id, this.writer.encode(slot, key));
  }

  private addVariant(at: number, id: number, piece: number): number {
    const { variants } = this;
    variants[at] = id;
    variants[at | 1] = piece;
    if (8 * ++this.variantCount <= variants.length) return piece;
    this.variants = new Int32Array(2 * variants.length);
    for (let from = 0; from < variants.length; from += 2) {
      if (variants[from] === 0) continue;
      const to = placeOf(this.variants, variants[from]);
      this.variants[to] = variants[from];
      this.variants[to | 1] = variants[from | 1];
    }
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

/** Loads into the cache what encoding reads, for the rows at these positions of `due`. */
export function prefetchRings(table: EntityTable, pairs: Int32Array, due: Int32Array, from: number, to: number): void {
  const { history, rows, hot, layouts } = table;
  const wrap = table.depth - 1;
  let sum = 0;
  for (let i = from; i < to; i++) sum ^= rows[Math.imul(pairs[due[i] << 2], Row.Stride)] ^ hot[pairs[due[i] << 2] << 2];
  for (let i = from; i < to; i++) {
    const slot = pairs[due[i] << 2];
    const start = rows[Math.imul(slot, Row.Stride)];
    const version = hot[slot << 2];
    const gap = (version - pairs[(due[i] << 2) | Pair.Version]) | 0;
    const { length } = layouts[slot].lanes;
    if (length === 0) continue;
    for (let age = 0; age < 5; age += 2) {
      sum ^= history[(start + Math.imul((version - Math.imul(age, gap)) & wrap, length)) | 0];
    }
  }
  consume(sum);
}
