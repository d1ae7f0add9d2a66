import { Place } from "../capture/entity-table.js";
import type { Placement } from "../capture/placement.js";
import type { CollectionSettings } from "../layout/routes.js";
import { lowestBit } from "../protocol/bits.js";
import { grown } from "../tables/arrays.js";
import { prefetchAll } from "../tables/prefetch.js";
import { Bucket, CellStore, Filed, Grid } from "./cells.js";
import { Disturbance, Disturbances } from "./disturbances.js";
import type { Viewpoint } from "./focus.js";
import type { Area } from "./reach.js";

/** For a room whose radius is endless. */
const DEFAULT_CELL_SIZE = 100;
const LEVEL_FACTOR = 4;
const MAX_LEVEL = 12;
const MASK_BITS = 32;
/** `sift` reads four records at a time. */
const MIN_ORDER = 2;
/** Past this many disturbances in a patch, and one for every so many entities, scanning is the quicker way. */
const MIN_DISTURBANCES = 64;
const ENTITIES_PER_DISTURBANCE = 16;
/** As a share of the cell size. A longer step is a disturbance, and does not count as travel. */
const SHORT_STEP = 1 / 48;
/** A layer that nobody has looked at for this long catches up with its moves when somebody does. */
const IDLE_UPDATES = 16;
/** With one move for this many entities, reading all records in order is quicker than missing the cache for some. */
const ENTITIES_PER_MOVE = 24;
const NO_GRIDS: readonly Grid[] = [];

/** The current search. */
enum Query {
  X,
  Y,
  Z,
  /** Squared: it finds what is further than `Inner` and no further than `Outer`. */
  Inner,
  Outer,
  /** How far it reaches along each axis. */
  ReachX,
  ReachY,
  ReachZ,
  Length,
}

/** What the index reads of the entity table. */
interface Places {
  readonly places: Float64Array;
  readonly layers: readonly unknown[];
  readonly entities: readonly unknown[];
  /** Read only where a collection has a radius of its own. */
  readonly layouts: readonly { settings: CollectionSettings }[];
}

/** Files each entity with its position, so that a search reads contiguous memory and no object. */
export class SpatialIndex {
  readonly store = new CellStore();
  cellSize: number;
  /** What `search` found, as offsets in `store.coordinates`. */
  found: Int32Array = new Int32Array(256);
  /** The buckets that it read, as offsets in `Grid.buckets`. */
  touched: Int32Array = new Int32Array(64);
  /** The grids of the entities that are on every layer. */
  unlayered: readonly Grid[] = NO_GRIDS;
  private readonly layers = new Map<unknown, readonly Grid[]>();
  /** By slot: its grid, and its bucket and record. */
  private readonly grids: (Grid | undefined)[] = [];
  /** A room that starts with an endless radius is divided by its layers alone, of which many may be empty of viewers. */
  private readonly isEndless: boolean;
  private readonly hasOwnRadii: boolean;
  /** 0 unless every collection has a finite radius of its own. */
  private readonly leastOwnRadius: number;
  private readonly query = new Float64Array(Query.Length);
  readonly disturbances = new Disturbances();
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
    private readonly placement: Pick<Placement, "moved" | "placed">,
    radius: number,
    collections: readonly CollectionSettings[],
  ) {
    this.isEndless = radius === Infinity;
    this.hasOwnRadii = collections.some((collection) => collection.radius !== undefined);
    this.leastOwnRadius = Math.min(...collections.map(({ radius: own = 0 }) => (own < Infinity ? own : 0)));
    this.cellSize = Number.isFinite(radius) ? radius : DEFAULT_CELL_SIZE;
  }

  /** How many times further than the room's radius every collection is seen. A short step is longer by as much. */
  get stretch(): number {
    return Math.max(1, this.leastOwnRadius / this.cellSize);
  }

  gridsOf(layer: unknown): readonly Grid[] {
    const grids = this.filedUnder(layer);
    for (let i = 0; this.isEndless && i < grids.length; i++) this.use(grids[i]);
    return grids;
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
    this.updates++;
    this.steps[0] = 0;
    this.steps[1] = (this.cellSize * this.stretch * SHORT_STEP) ** 2;
    for (let i = 0; i < placed.length; i++) {
      const slot = placed.items[i];
      const former = this.grids[slot];
      const size = places[slot * Place.Stride + Place.Size];
      const radius = this.hasOwnRadii ? layouts[slot].settings.radius : undefined;
      const level = this.levelFor(size, radius);
      const hasPlace = !Number.isNaN(places[slot * Place.Stride]);
      if (former && !(hasPlace && former.level === level && former.layer === layers[slot] && former.radius === radius))
        this.withdraw(slot, former);
      if (!hasPlace) continue;
      const grid = this.grids[slot] ?? this.gridFor(layers[slot], level, radius);
      if (size > grid.largestSize) grid.largestSize = size;
      const isResized = !this.grids[slot] || this.store.sizes[2 * this.filings[2 * slot + 1] + Filed.Size] !== size;
      if (isResized && this.grids[slot]) this.disturb(slot, grid);
      if (this.grids[slot]) this.move(slot, grid);
      else this.file(slot, grid);
      this.store.sizes[2 * this.filings[2 * slot + 1] + Filed.Size] = size;
      if (isResized) this.disturb(slot, grid);
    }
    if (moved.length * ENTITIES_PER_MOVE > entities.length && !this.isEndless) {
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

  /** Lists in `found` the disturbances within the area, as offsets in their records. Returns their number. */
  searchDisturbances(grid: Grid, x: number, y: number, z: number, area: Area): number {
    const { records } = this.disturbances;
    const { buckets } = grid;
    this.aimAt(grid, x, y, z, area);
    const touchedCount = this.listBuckets(grid);
    const { touched } = this;
    let count = 0;
    for (let i = 0; i < touchedCount; i++) {
      for (let at = buckets[touched[i] + Bucket.Disturbance]; at !== 0; at = records[at + Disturbance.Next] | 0) {
        const dx = records[at] - x;
        const dy = records[at + Disturbance.Y] - y;
        if (!area.contains(dx, dy, records[at + Disturbance.Z] - z, records[at + Disturbance.Size])) continue;
        if (count === this.found.length) this.found = grown(this.found, count + 1);
        this.found[count++] = at;
      }
    }
    return count;
  }

  /** Lists the entities whose edge is within `radius`, some perhaps twice. Returns their number. */
  search(grid: Grid, x: number, y: number, z: number, radius: number): number {
    this.aim(x, y, z, radius + grid.largestSize);
    return this.narrow(grid, this.siftAll(grid), radius);
  }

  /** Lists in `touched` the buckets that a search would read. Returns their number. */
  touch(grid: Grid, { x, y, z }: Viewpoint, radius: number): number {
    this.aim(x, y, z, radius + grid.largestSize);
    return this.listBuckets(grid);
  }

  /** The same as `searchAround`, but it may take each entity for the largest. */
  searchRoughly(grid: Grid, viewpoint: Viewpoint, area: Area): number {
    if (area.isBox) return this.searchAround(grid, viewpoint, area);
    this.aimAt(grid, viewpoint.x, viewpoint.y, viewpoint.z, area);
    return this.siftAll(grid);
  }

  /** It may leave out the entities whose centre is nearer than `hollow`. */
  searchAround(grid: Grid, { x, y, z }: Viewpoint, area: Area, hollow = 0): number {
    this.aimAt(grid, x, y, z, area);
    if (hollow > 0) this.query[Query.Inner] = hollow * hollow;
    if (!area.isBox) return this.narrow(grid, this.siftAll(grid), area.radius);
    const touchedCount = this.listBuckets(grid);
    let count = 0;
    for (let i = 0; i < touchedCount; i++) count = this.siftBox(grid, this.touched[i], count);
    if (grid.largestSize === 0) return count;
    const { found } = this;
    const { coordinates, sizes } = this.store;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      if (area.contains(coordinates[at] - x, coordinates[at + Filed.Y] - y, 0, sizes[2 * at + Filed.Size]))
        found[kept++] = at;
    }
    return kept;
  }

  private aim(x: number, y: number, z: number, reach: number): void {
    const { query } = this;
    query[Query.X] = x;
    query[Query.Y] = y;
    query[Query.Z] = z;
    query[Query.Inner] = -1;
    query[Query.Outer] = reach * reach;
    query[Query.ReachX] = reach;
    query[Query.ReachY] = reach;
    query[Query.ReachZ] = reach;
  }

  private aimAt({ largestSize }: Grid, x: number, y: number, z: number, area: Area): void {
    this.aim(x, y, z, area.isBox ? Infinity : area.radius + largestSize);
    if (!area.isBox) return;
    this.query[Query.ReachX] = area.halfWidth + largestSize;
    this.query[Query.ReachY] = area.halfHeight + largestSize;
  }

  private siftAll(grid: Grid): number {
    const touchedCount = this.listBuckets(grid);
    let count = 0;
    for (let i = 0; i < touchedCount; i++) count = this.sift(grid, this.touched[i], count);
    return count;
  }

  /** Those that are empty and undisturbed are left out. */
  private listBuckets(grid: Grid): number {
    const { query } = this;
    const { bounds, cellsPerUnit, mask, buckets } = grid;
    const firstColumn = Math.max(Math.floor((query[Query.X] - query[Query.ReachX]) * cellsPerUnit), bounds[0]);
    const firstRow = Math.max(Math.floor((query[Query.Y] - query[Query.ReachY]) * cellsPerUnit), bounds[2]);
    const firstLevel = Math.max(Math.floor((query[Query.Z] - query[Query.ReachZ]) * cellsPerUnit), bounds[4]);
    const width =
      Math.min(Math.floor((query[Query.X] + query[Query.ReachX]) * cellsPerUnit), bounds[1]) - firstColumn + 1;
    const height =
      Math.min(Math.floor((query[Query.Y] + query[Query.ReachY]) * cellsPerUnit), bounds[3]) - firstRow + 1;
    const depth =
      Math.min(Math.floor((query[Query.Z] + query[Query.ReachZ]) * cellsPerUnit), bounds[5]) - firstLevel + 1;
    if (!(width > 0 && height > 0 && depth > 0)) return 0;

    // With more cells than buckets, all buckets are read as one row.
    const isWhole = width * height * depth > mask;
    const columns = isWhole ? mask + 1 : width | 0;
    const rows = isWhole ? 1 : height | 0;
    const levels = isWhole ? 1 : depth | 0;
    if (columns * rows * levels > this.touched.length) this.touched = new Int32Array(mask + 1);
    const { touched } = this;
    let count = 0;
    for (let level = 0; level < levels; level++) {
      for (let row = 0; row < rows; row++) {
        const first =
          (firstColumn | 0) + Math.imul(firstRow + row, grid.rowStep) + Math.imul(firstLevel + level, grid.levelStep);
        for (let column = 0; column < columns; column++) {
          const bucket = ((first + column) & mask) << 2;
          const isUsed = (buckets[bucket] ^ buckets[bucket | Bucket.End]) | buckets[bucket | Bucket.Disturbance];
          if (isUsed !== 0) touched[count++] = bucket;
        }
      }
    }
    return count;
  }

  /**
   * Collects hits in a mask, so that neither a branch nor the address of a store depends on a distance. V8 checks
   * each array again in every round of a loop, so this one has one array and takes four records at a time. Those past
   * the bucket's end are within its block, and are masked off.
   */
  private sift(grid: Grid, bucket: number, from: number): number {
    const start = grid.buckets[bucket];
    const end = grid.buckets[bucket + Bucket.End];
    if (from + ((end - start) >> 2) >= this.found.length) this.found = grown(this.found, from + end - start + 1);
    const { found, query } = this;
    const { coordinates } = this.store;
    const x = query[Query.X];
    const y = query[Query.Y];
    const z = query[Query.Z];
    const inner = query[Query.Inner];
    const outer = query[Query.Outer];
    let count = from | 0;
    for (let first = start; first < end; first = (first + MASK_BITS * Filed.Stride) | 0) {
      const records = Math.min(end - first, MASK_BITS * Filed.Stride) >> 2;
      let hits = 0;
      for (let at = (first + (((records - 1) & ~3) << 2)) | 0; at >= first; at = (at - 4 * Filed.Stride) | 0) {
        const a = squaredAt(coordinates, at, x, y, z);
        const b = squaredAt(coordinates, (at + Filed.Stride) | 0, x, y, z);
        const c = squaredAt(coordinates, (at + 2 * Filed.Stride) | 0, x, y, z);
        const d = squaredAt(coordinates, (at + 3 * Filed.Stride) | 0, x, y, z);
        hits = (hits << 4) | +(a <= outer) | (+(b <= outer) << 1) | (+(c <= outer) << 2) | (+(d <= outer) << 3);
        if (inner > 0) hits &= ~(+(a < inner) | (+(b < inner) << 1) | (+(c < inner) << 2) | (+(d < inner) << 3));
      }
      hits &= -1 >>> (MASK_BITS - records);
      for (; hits !== 0; hits &= (hits - 1) | 0) {
        found[count] = (first + (lowestBit(hits) << 2)) | 0;
        count = (count + 1) | 0;
      }
    }
    return count;
  }

  private siftBox(grid: Grid, bucket: number, from: number): number {
    const start = grid.buckets[bucket];
    const end = grid.buckets[bucket + Bucket.End];
    if (from + ((end - start) >> 2) >= this.found.length) this.found = grown(this.found, from + end - start + 1);
    const { found, query } = this;
    const { coordinates } = this.store;
    const x = query[Query.X];
    const y = query[Query.Y];
    const reachX = query[Query.ReachX];
    const reachY = query[Query.ReachY];
    let count = from | 0;
    for (let at = start; at < end; at = (at + Filed.Stride) | 0) {
      const isInside =
        +(Math.abs(coordinates[at] - x) <= reachX) & +(Math.abs(coordinates[(at + Filed.Y) | 0] - y) <= reachY);
      found[count] = at;
      count = (count + isInside) | 0;
    }
    return count;
  }

  /** `sift` takes each entity for the largest. This drops those that are too small to reach. */
  private narrow(grid: Grid, count: number, radius: number): number {
    if (grid.largestSize === 0) return count;
    const { found, query } = this;
    const { coordinates, sizes } = this.store;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const dx = coordinates[at] - query[Query.X];
      const dy = coordinates[at + Filed.Y] - query[Query.Y];
      const dz = coordinates[at + Filed.Z] - query[Query.Z];
      const reach = radius + sizes[2 * at + Filed.Size];
      if (dx * dx + dy * dy + dz * dz <= reach * reach) found[kept++] = at;
    }
    return kept;
  }

  private cellSizeFor(radius: number | undefined): number {
    return radius !== undefined && radius < Infinity ? radius : this.cellSize;
  }

  private levelFor(size: number, radius: number | undefined): number {
    let level = 0;
    for (let limit = this.cellSizeFor(radius) / 2; size > limit && level < MAX_LEVEL; limit *= LEVEL_FACTOR) level++;
    return level;
  }

  private gridFor(layer: unknown, level: number, radius: number | undefined): Grid {
    const grids = layer === undefined ? this.unlayered : this.filedUnder(layer);
    for (const grid of grids) if (grid.level === level && grid.radius === radius) return grid;
    const grid = new Grid(this.cellSizeFor(radius) * LEVEL_FACTOR ** level, level, layer, radius);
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
    coordinates[at | Filed.Y] = filed[(own + 1) | 0] = y;
    coordinates[at | Filed.Z] = filed[(own + 2) | 0] = z;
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
      for (let at = buckets[bucket]; at < end; at += Filed.Stride) slots.push(this.store.slots[2 * at + Filed.Slot]);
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
    disturbances.add(grid.buckets, filings[2 * slot], slot, store.coordinates, at, store.sizes[2 * at + Filed.Size]);
  }

  private file(slot: number, grid: Grid): void {
    if (grid.count > 4 * grid.mask) this.widen(grid);
    const { store, filings } = this;
    const { places } = this.table;
    const place = slot * Place.Stride;
    const bucket = grid.bucketAt(places[place], places[place + Place.Y], places[place + Place.Z]);
    const { buckets } = grid;
    const length = buckets[bucket + Bucket.End] - buckets[bucket];
    if (length === 0 || length === Filed.Stride << buckets[bucket + Bucket.Order])
      this.enlarge(buckets, bucket, length);
    const at = buckets[bucket + Bucket.End];
    buckets[bucket + Bucket.End] += Filed.Stride;
    for (let axis = 0; axis < 3; axis++) {
      store.coordinates[at + axis] = this.filed[3 * slot + axis] = places[place + axis];
      grid.cover(axis, places[place + axis]);
    }
    store.sizes[2 * at + Filed.Size] = places[place + Place.Size];
    store.slots[2 * at + Filed.Slot] = slot;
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
    for (let at = start; at < start + length; at += Filed.Stride) filings[2 * slots[2 * at + Filed.Slot] + 1] = at;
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
    const last = buckets[bucket + Bucket.End] - Filed.Stride;
    for (let i = 0; i < 2 * Filed.Stride; i++) slots[2 * at + i] = slots[2 * last + i];
    filings[2 * slots[2 * at + Filed.Slot] + 1] = at;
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

function squaredAt(coordinates: Float64Array, at: number, x: number, y: number, z: number): number {
  const dx = coordinates[at] - x;
  const dy = coordinates[at | Filed.Y] - y;
  const dz = coordinates[at | Filed.Z] - z;
  return dx * dx + dy * dy + dz * dz;
}

/** Only for coordinates that are close together: the cells' numbers are cut to 32 bits. */
function isSameCell(a: number, b: number, cellsPerUnit: number): boolean {
  return (Math.floor(a * cellsPerUnit) ^ Math.floor(b * cellsPerUnit)) === 0;
}
