/**
 * This folder owns the Index phase: the spatial hash. It takes the slots that the capture has moved or placed. It
 * gives the entities in an area, and the places at which something came, went or jumped.
 */

import { Place } from "../model/entity-table.js";
import type { CollectionSettings } from "../model/layout/routes.js";
import type { World } from "../model/world.js";
import { grown, type IntList } from "../tables/arrays.js";
import { prefetchAll } from "../tables/prefetch.js";
import { CellSearch } from "./cell-search.js";
import { Bucket, CellRecord, Grid } from "./cells.js";

/** For a room whose radius is endless. */
const DEFAULT_CELL_SIZE = 100;
const LEVEL_FACTOR = 4;
const MAX_LEVEL = 12;
/** A search reads four records at a time. */
const MIN_ORDER = 2;
/** Past this many disturbances in a patch, and one for every so many entities, scanning is the quicker way. */
const MIN_DISTURBANCES = 64;
const ENTITIES_PER_DISTURBANCE = 16;
/** As a share of the cell size. A longer step is a disturbance, and does not count as travel. */
const SHORT_STEP = 1 / 48;
/** A layer that nobody has looked at for this long catches up with its moves when somebody does: 1.3x on instances. */
const IDLE_UPDATES = 16;
/** With one move for this many entities, reading all records in order is quicker than missing the cache for some. */
const ENTITIES_PER_MOVE = 24;
const MIN_PREFETCHED_MOVES = 500;
const NO_GRIDS: readonly Grid[] = [];

/** What the index reads of the entity table. */
interface Places {
  readonly places: Float64Array;
  readonly layers: readonly unknown[];
  readonly entities: readonly unknown[];
  /** Read only where a collection has a radius of its own, or a limit. */
  readonly layouts: readonly { settings: CollectionSettings }[];
}

/** Files each entity with its position, so that a search reads contiguous memory and no object. */
export class SpatialIndex extends CellSearch {
  /** Hears of the slots that each update files. */
  follower: { noteMoves(slots: IntList): void } | undefined = undefined;
  cellSize: number;
  /** The grids of the entities that are on every layer. */
  unlayered: readonly Grid[] = NO_GRIDS;
  private readonly layers = new Map<unknown, readonly Grid[]>();
  /** By slot: its grid, and its bucket and record. */
  private readonly grids: (Grid | undefined)[] = [];
  /** A room that starts with an endless radius is divided by its layers alone, of which many may be empty of viewers. */
  private readonly isEndless: boolean;
  readonly hasOwnRadii: boolean;
  private readonly hasLimits: boolean;
  /** 0 unless every collection has a finite radius of its own. */
  private readonly leastOwnRadius: number;
  updates = 0;
  /** For a client that last looked before this update, `travel` and the disturbances do not tell what has changed. */
  continuousSince = 0;
  /** Adds up each update's longest short step, so no undisturbed entity has come further than it has grown. */
  travel = 0;
  /** Squared: the longest short step in this update, and the limit for one. */
  private readonly steps = new Float64Array(2);
  private filings: Int32Array = new Int32Array(0);
  /** By slot: the coordinates in its record. Reading them there would miss the cache, and writing does not wait. */
  private filed: Float64Array = new Float64Array(0);

  constructor(
    private readonly table: Places,
    private readonly placement: Pick<World["placement"], "moved" | "placed">,
    radius: number,
    private readonly collections: readonly CollectionSettings[],
  ) {
    super();
    this.isEndless = radius === Infinity;
    this.hasOwnRadii = collections.some((collection) => collection.radius !== undefined);
    this.hasLimits = collections.some(({ limit }) => limit < Infinity);
    this.leastOwnRadius = Math.min(...collections.map(({ radius: own = 0 }) => (own < Infinity ? own : 0)));
    this.cellSize = Number.isFinite(radius) ? radius : DEFAULT_CELL_SIZE;
  }

  /**
   * How many times further than the room's radius every collection is seen. A short step is longer by as much, which
   * keeps the fringe in use. That gains 1.5x on `own-radius`.
   */
  get stretch(): number {
    return Math.max(1, this.leastOwnRadius / this.cellSize);
  }

  gridsOf(layer: unknown): readonly Grid[] {
    const grids = this.filedUnder(layer);
    for (let i = 0; this.isEndless && i < grids.length; i++) this.use(grids[i]);
    return grids;
  }

  /** Those of the layer, and the unlayered ones. */
  gridsSeenFrom(layer: unknown): readonly Grid[] {
    const layered = this.gridsOf(layer);
    const { unlayered } = this;
    return layered.length === 0 ? unlayered : unlayered.length === 0 ? layered : unlayered.concat(layered);
  }

  private filedUnder(layer: unknown): readonly Grid[] {
    return (layer !== undefined && this.layers.get(layer)) || NO_GRIDS;
  }

  layeredGrids(): readonly Grid[] {
    return this.layers.size === 0 ? NO_GRIDS : [...this.layers.keys()].flatMap((layer) => this.gridsOf(layer));
  }

  /** Call before `update`. Files everything again once the room's radius is far from the size of a cell. */
  fit(radius: number): void {
    if (!Number.isFinite(radius) || (radius < 2 * this.cellSize && 2 * radius > this.cellSize)) return;
    this.cellSize = radius;
    this.grids.forEach((grid, slot) => {
      if (!grid) return;
      this.withdraw(slot, grid);
      this.placement.placed.push(slot);
    });
  }

  /** Takes in what the last capture moved. */
  update(): void {
    const { moved, placed } = this.placement;
    const { places, layers, layouts, entities } = this.table;
    this.filings = grown(this.filings, 2 * entities.length);
    this.filed = grown(this.filed, 3 * entities.length);
    while (this.grids.length < entities.length) this.grids.push(undefined);
    this.follower?.noteMoves(placed);
    this.follower?.noteMoves(moved);
    this.updates++;

    this.steps[0] = 0;
    this.steps[1] = (this.cellSize * this.stretch * SHORT_STEP) ** 2;
    for (let i = 0; i < placed.length; i++) {
      const slot = placed.items[i];
      const former = this.grids[slot];
      const size = places[slot * Place.Stride + Place.Size];
      const radius = this.hasOwnRadii ? layouts[slot].settings.radius : undefined;
      const level = this.levelFor(size, radius);
      const hasLimit = this.hasLimits && layouts[slot].settings.limit < Infinity;
      const limited = hasLimit ? this.collections.indexOf(layouts[slot].settings) : -1;
      const hasPlace = !Number.isNaN(places[slot * Place.Stride]);
      const isSameKind = former?.level === level && former.radius === radius && former.limited === limited;
      if (former && !(hasPlace && isSameKind && former.layer === layers[slot])) this.withdraw(slot, former);
      if (!hasPlace) continue;
      const grid = this.grids[slot] ?? this.gridFor(layers[slot], level, radius, limited);
      if (size > grid.largestSize) grid.largestSize = size;
      const isResized =
        !this.grids[slot] || this.store.sizes[2 * this.filings[2 * slot + 1] + CellRecord.Size] !== size;
      if (isResized && this.grids[slot]) this.disturb(slot, grid);
      if (this.grids[slot]) this.move(slot, grid);
      else this.file(slot, grid);
      this.store.sizes[2 * this.filings[2 * slot + 1] + CellRecord.Size] = size;
      if (isResized) this.disturb(slot, grid);
    }
    if (
      moved.length * ENTITIES_PER_MOVE > Math.max(entities.length, MIN_PREFETCHED_MOVES * ENTITIES_PER_MOVE) &&
      !this.isEndless
    ) {
      prefetchAll(places, entities.length * Place.Stride);
      prefetchAll(this.store.coordinates, this.store.end);
    }
    const idleBefore = this.isEndless ? this.updates - IDLE_UPDATES : 0;
    let hasSkipped = false;
    for (let i = 0; i < moved.length; i++) {
      const grid = this.grids[moved.items[i]];
      if (!grid) continue;
      if (grid.usedAt >= idleBefore || grid.layer === undefined) this.move(moved.items[i], grid);
      else hasSkipped = grid.isStale = true;
    }
    // Nothing is known of the steps that were skipped.
    if (hasSkipped) this.continuousSince = this.updates;
    placed.length = 0;
    moved.length = 0;
    this.travel += Math.sqrt(this.steps[0]);
  }

  /** Call once every client has looked. */
  forgetDisturbances(): void {
    if (this.disturbances.count === 0) return;
    this.disturbances.clear();
    this.continuousSince = this.updates;
  }

  /** Undefined for an entity without a place. */
  gridOf(slot: number): Grid | undefined {
    return this.grids[slot];
  }

  private cellSizeFor(radius: number | undefined): number {
    return radius !== undefined && radius < Infinity ? radius : this.cellSize;
  }

  private levelFor(size: number, radius: number | undefined): number {
    let level = 0;
    for (let limit = this.cellSizeFor(radius) / 2; size > limit && level < MAX_LEVEL; limit *= LEVEL_FACTOR) level++;
    return level;
  }

  private gridFor(layer: unknown, level: number, radius: number | undefined, limited: number): Grid {
    const grids = layer === undefined ? this.unlayered : this.filedUnder(layer);
    for (const grid of grids)
      if (grid.level === level && grid.radius === radius && grid.limited === limited) return grid;
    const grid = new Grid(this.cellSizeFor(radius) * LEVEL_FACTOR ** level, level, layer, radius, limited);
    this.setGrids(layer, [...grids, grid]);
    return grid;
  }

  private setGrids(layer: unknown, grids: readonly Grid[]): void {
    this.continuousSince = this.updates;
    if (layer === undefined) this.unlayered = grids;
    else if (grids.length > 0) this.layers.set(layer, grids);
    else this.layers.delete(layer);
  }

  private move(slot: number, grid: Grid): void {
    const { places } = this.table;
    const { coordinates } = this.store;
    const { filed, steps } = this;
    const { cellsPerUnit } = grid;
    const x = places[slot << 2];
    const y = places[(slot << 2) | Place.Y];
    const z = places[(slot << 2) | Place.Z];
    const own = Math.imul(slot, 3);
    const formerX = filed[own];
    const formerY = filed[(own + 1) | 0];
    const formerZ = filed[(own + 2) | 0];
    const step = (x - formerX) * (x - formerX) + (y - formerY) * (y - formerY) + (z - formerZ) * (z - formerZ);
    const staysInCell =
      step * cellsPerUnit * cellsPerUnit < 3 &&
      isSameCell(x, formerX, cellsPerUnit) &&
      isSameCell(y, formerY, cellsPerUnit) &&
      (z === formerZ || isSameCell(z, formerZ, cellsPerUnit));
    const isShort = step <= steps[1];
    if (isShort && step > steps[0]) steps[0] = step;
    if (!staysInCell || (!isShort && this.continuousSince !== this.updates)) {
      this.refile(slot, grid, isShort);
      return;
    }
    const at = this.filings[(slot << 1) | 1];
    coordinates[at] = filed[own] = x;
    coordinates[at | CellRecord.Y] = filed[(own + 1) | 0] = y;
    coordinates[at | CellRecord.Z] = filed[(own + 2) | 0] = z;
  }

  private refile(slot: number, grid: Grid, isShort: boolean): void {
    if (!isShort) this.disturb(slot, grid);
    this.unfile(slot, grid);
    this.file(slot, grid);
    if (!isShort) this.disturb(slot, grid);
  }

  private use(grid: Grid): void {
    grid.usedAt = this.updates;
    if (!grid.isStale) return;
    grid.isStale = false;
    for (const slot of this.slotsIn(grid.buckets)) {
      if (!Number.isNaN(this.table.places[slot * Place.Stride])) this.move(slot, grid);
    }
  }

  private slotsIn(buckets: Int32Array): number[] {
    const slots: number[] = [];
    for (let bucket = 0; bucket < buckets.length; bucket += Bucket.Stride) {
      const end = buckets[bucket + Bucket.End];
      for (let at = buckets[bucket]; at < end; at += CellRecord.Stride)
        slots.push(this.store.slots[2 * at + CellRecord.Slot]);
    }
    return slots;
  }

  /** Notes the place at which the entity is filed. */
  private disturb(slot: number, grid: Grid): void {
    const { disturbances, store, filings } = this;
    const limit = MIN_DISTURBANCES + this.grids.length / ENTITIES_PER_DISTURBANCE;
    if (disturbances.count > limit) this.continuousSince = this.updates;
    if (this.continuousSince === this.updates) return;
    const at = filings[2 * slot + 1];
    disturbances.add(
      grid.buckets,
      filings[2 * slot],
      slot,
      store.coordinates,
      at,
      store.sizes[2 * at + CellRecord.Size],
    );
  }

  private file(slot: number, grid: Grid): void {
    if (grid.count > 4 * grid.mask) this.widen(grid);
    const { store, filings } = this;
    const { places } = this.table;
    const place = slot * Place.Stride;
    const bucket = grid.bucketAt(places[place], places[place + Place.Y], places[place + Place.Z]);
    const { buckets } = grid;
    const length = buckets[bucket + Bucket.End] - buckets[bucket];
    if (length === 0 || length === CellRecord.Stride << buckets[bucket + Bucket.Order])
      this.enlarge(buckets, bucket, length);
    const at = buckets[bucket + Bucket.End];
    buckets[bucket + Bucket.End] += CellRecord.Stride;
    for (let axis = 0; axis < 3; axis++) {
      store.coordinates[at + axis] = this.filed[3 * slot + axis] = places[place + axis];
      grid.cover(axis, places[place + axis]);
    }
    store.sizes[2 * at + CellRecord.Size] = places[place + Place.Size];
    store.slots[2 * at + CellRecord.Slot] = slot;
    filings[2 * slot] = bucket;
    filings[2 * slot + 1] = at;
    this.grids[slot] = grid;
    grid.count++;
  }

  private enlarge(buckets: Int32Array, bucket: number, length: number): void {
    const { store, filings } = this;
    const former = buckets[bucket];
    const order = length === 0 ? MIN_ORDER : buckets[bucket + Bucket.Order] + 1;
    const start = store.take(order);
    const { slots } = store;
    slots.copyWithin(2 * start, 2 * former, 2 * (former + length));
    for (let at = start; at < start + length; at += CellRecord.Stride)
      filings[2 * slots[2 * at + CellRecord.Slot] + 1] = at;
    if (length > 0) store.give(former, order - 1);
    buckets[bucket] = start;
    buckets[bucket + Bucket.End] = start + length;
    buckets[bucket + Bucket.Order] = order;
  }

  private unfile(slot: number, grid: Grid): void {
    const { store, filings } = this;
    const { slots } = store;
    const { buckets } = grid;
    const bucket = filings[2 * slot];
    const at = filings[2 * slot + 1];
    const last = buckets[bucket + Bucket.End] - CellRecord.Stride;
    for (let i = 0; i < 2 * CellRecord.Stride; i++) slots[2 * at + i] = slots[2 * last + i];
    filings[2 * slots[2 * at + CellRecord.Slot] + 1] = at;
    buckets[bucket + Bucket.End] = last;
    if (last === buckets[bucket]) store.give(last, buckets[bucket + Bucket.Order]);
    this.grids[slot] = undefined;
    grid.count--;
  }

  private withdraw(slot: number, grid: Grid): void {
    this.disturb(slot, grid);
    this.unfile(slot, grid);
    if (grid.count > 0) return;
    const grids = grid.layer === undefined ? this.unlayered : this.filedUnder(grid.layer);
    const others = grids.filter((other) => other !== grid);
    this.setGrids(grid.layer, others);
  }

  private widen(grid: Grid): void {
    const { store } = this;
    const { places } = this.table;
    const buckets = grid.widen();
    this.continuousSince = this.updates;
    const slots = this.slotsIn(buckets);
    for (let bucket = 0; bucket < buckets.length; bucket += Bucket.Stride) {
      const end = buckets[bucket + Bucket.End];
      if (end > buckets[bucket]) store.give(buckets[bucket], buckets[bucket + Bucket.Order]);
    }
    for (const slot of slots) {
      // One that has lost its place in this capture has yet to be withdrawn.
      if (Number.isNaN(places[slot * Place.Stride])) this.grids[slot] = undefined;
      else this.file(slot, grid);
    }
  }
}

/** Only for coordinates that are close together: the cells' numbers are cut to 32 bits. */
function isSameCell(a: number, b: number, cellsPerUnit: number): boolean {
  return (Math.floor(a * cellsPerUnit) ^ Math.floor(b * cellsPerUnit)) === 0;
}
