import { DeltaKey } from "../baselines/delta-keys.js";
import type { Watchers } from "../baselines/watchers.js";
import { type EntityTable, Hot, News, Row } from "../model/entity-table.js";
import type { Plan } from "../schedule/plan.js";
import type { IntList } from "../tables/arrays.js";
import { MAX_WANTED, prefetchWanted, prefetchWantedOf, wanted } from "../tables/prefetch.js";
import type { Pieces, SlotCache } from "./pieces.js";

export interface DeltaWriter {
  /** Returns a piece, which is empty if no lane differs. */
  encode(slot: number, key: number): number;
}

/** All that a patch has of an entity for a client in step, as one integer: 0 for nothing, or else its delta's piece. */
export enum InStepDelta {
  /** In place of a piece: the entity needs a closer look. */
  Unusual = 1,
  /** Flipped in a piece if the entity has `News` too. */
  RecordsShift = 30,
  Records = 1 << RecordsShift,
  /** An empty piece with that flag: its records hold its lanes. */
  InRecords = Records,
  /** A longer delta is unusual. */
  MaxBits = 1024,
}

const MIN_VARIANTS = 64;
const GOLDEN_RATIO = 0x9e3779b1 | 0;
/** By the predictor, for one delta. */
const VERSIONS_READ = 5;
const BATCH = Math.floor(MAX_WANTED / VERSIONS_READ);
/** The positions in a batch whose deltas are not encoded yet. */
const missing = new Int32Array(BATCH);

function idOf(slot: number, key: number): number {
  return (((slot << 7) | key) + 1) | 0;
}

/** Neighbouring slots with one key get neighbouring places, so that few lines of the cache hold them all. */
function homeOf(variants: Int32Array, slot: number, key: number): number {
  const wrap = (variants.length - 2) | 0;
  return ((slot << 1) + (Math.imul(key, GOLDEN_RATIO) >>> Math.clz32(wrap))) & wrap;
}

/** Where a variant is in the table, or else where it belongs. */
function placeOf(variants: Int32Array, id: number): number {
  const wrap = (variants.length - 2) | 0;
  let at = homeOf(variants, (id - 1) >> 7, (id - 1) & 0x7f);
  while (variants[at] !== id && variants[at] !== 0)
    at = (at + ((Math.imul(id, GOLDEN_RATIO) >>> Math.clz32(wrap)) | 2)) & wrap;
  return at;
}

/** Encodes an entity's delta at most once per patch and baseline, and only when some client needs it. */
export class Deltas {
  private readonly published: SlotCache;
  private readonly inStep: SlotCache;
  /** A hash table of the deltas that are not in step: a slot and a key in one number, and a piece. At most a quarter full. */
  private variants: Int32Array = new Int32Array(2 * MIN_VARIANTS);
  private variantCount = 0;

  constructor(
    private readonly table: EntityTable,
    private readonly pieces: Pieces,
    private readonly writer: DeltaWriter,
  ) {
    this.published = pieces.bySlot();
    this.inStep = pieces.bySlot();
  }

  /** By slot. At four bytes each, they stay in the CPU's cache while all clients read them. */
  get inStepDeltas(): Int32Array {
    return this.published.values;
  }

  /** Call whenever the pieces are cleared. */
  clear(): void {
    if (this.variantCount === 0) return;
    const size = this.variants.length >> 1;
    if (size > MIN_VARIANTS && 64 * this.variantCount < size) this.variants = new Int32Array(size);
    else this.variants.fill(0);
    this.variantCount = 0;
  }

  /** Fills `inStepDeltas`. One pass in the order of the changes misses the cache far less than encoding on demand does. */
  publish(announced: IntList, watchers: Watchers, inlinesLanes: boolean): void {
    const { published, pieces, inStepDeltas } = this;
    const { changed, forced, hot } = this.table;
    // Only a delta that is listed in a plan can be counted.
    const maxBits = pieces.isCounted ? 0 : InStepDelta.MaxBits;
    for (let i = 0, { items, length } = changed; i < length; i++) {
      const slot = items[i];
      if (!watchers.isInView(slot)) continue;
      if (inlinesLanes && maxBits > 0 && (hot[slot * Hot.Stride + Hot.News] & ~News.Personal) !== 0) {
        published.set(slot, InStepDelta.InRecords);
        continue;
      }
      const piece = this.encodeInStep(slot);
      published.set(slot, piece > 0 || (piece < 0 && pieces.bits(piece) <= maxBits) ? piece : InStepDelta.Unusual);
    }
    for (const slot of forced.keys()) if (inStepDeltas[slot] !== 0) inStepDeltas[slot] = InStepDelta.Unusual;
    for (let i = 0; i < announced.length; i++) {
      const slot = announced.items[i];
      const news = hot[slot * Hot.Stride + Hot.News];
      if (news === 0) continue;
      const piece = inStepDeltas[slot];
      if (piece >>> 0 <= InStepDelta.Unusual) published.set(slot, InStepDelta.Unusual);
      else inStepDeltas[slot] = piece > 0 ? piece | InStepDelta.Records : piece & ~InStepDelta.Records;
    }
  }

  /** Fills in the deltas for the keys at these positions of the plan. */
  findAll(pairs: Readonly<Int32Array>, { due, keys, deltas }: Plan, from: number, to: number): void {
    const inStep = this.inStep.values;
    for (let first = from; first < to; first += BATCH) {
      const { variants } = this;
      let count = 0;
      // With no branch, the CPU waits for several at once. Whatever it does not find at once counts as missing.
      for (let i = first, end = Math.min(to, first + BATCH); i < end; i++) {
        const slot = pairs[due[i] << 2];
        const key = keys[i];
        const at = homeOf(variants, slot, key);
        const variant = variants[at | 1] & (0 - +(variants[at] === idOf(slot, key)));
        const piece = variant | (inStep[slot] & (0 - +(key === DeltaKey.InStep)));
        deltas[i] = piece & ~(key >> 31);
        wanted[count] = slot;
        missing[count] = i;
        count = (count + (+(piece === 0) & ~(key >> 31))) | 0;
      }
      if (count > 1 && this.table.outgrowsCache) this.prefetchRings(keys, count);
      for (let j = 0; j < count; j++) deltas[missing[j]] = this.find(pairs[due[missing[j]] << 2], keys[missing[j]]);
    }
  }

  /** The piece for a client whose baseline has this key. */
  find(slot: number, key: number): number {
    if (key === DeltaKey.InStep) return this.inStep.values[slot] || this.encodeInStep(slot);
    const { variants } = this;
    const id = idOf(slot, key);
    const at = placeOf(variants, id);
    return variants[at] === id ? variants[at | 1] : this.addVariant(at, id, this.writer.encode(slot, key));
  }

  /** Loads into the cache what encoding reads, for the slots in `wanted`. */
  private prefetchRings(keys: Int32Array, count: number): void {
    const { history, rows, hot, layouts, depth } = this.table;
    prefetchWanted(rows, Row.Stride, count);
    prefetchWantedOf(layouts, count);
    const wrap = (depth - 1) | 0;
    for (let j = count - 1; j >= 0; j--) {
      const slot = wanted[j];
      const start = rows[Math.imul(slot, Row.Stride)];
      const version = hot[slot << 2];
      const gap = keys[missing[j]] & DeltaKey.GapMask;
      const { length } = layouts[slot].lanes;
      const at = Math.imul(j, VERSIONS_READ);
      wanted[at] = start + Math.imul(version & wrap, length);
      wanted[at + 1] = start + Math.imul((version - gap) & wrap, length);
      wanted[at + 2] = start + Math.imul((version - (gap << 1)) & wrap, length);
      wanted[at + 3] = start + Math.imul((version - Math.imul(gap, 3)) & wrap, length);
      wanted[at + 4] = start + Math.imul((version - (gap << 2)) & wrap, length);
    }
    prefetchWanted(history, 1, VERSIONS_READ * count);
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
    return this.inStep.set(slot, this.writer.encode(slot, DeltaKey.InStep));
  }
}
