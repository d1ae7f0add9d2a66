import { lowestBit } from "../../protocol/bits.js";
import { grown } from "../tables/arrays.js";
import type { Viewpoint } from "../viewers/focus.js";
import type { Area } from "../viewers/reach.js";
import { Bucket, CellRecord, CellStore, type Grid } from "./cells.js";
import { Crowd } from "./crowd.js";
import { Disturbance, Disturbances } from "./disturbances.js";

const MASK_BITS = 32;
/** The records from which a bucket is worth sorting for short searches. That gains 1.3x on crowd-2000+limit-100. */
const MIN_CROWD = 256;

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

/** The searches of the spatial index, which read its cells and change none. */
export class CellSearch {
  readonly store = new CellStore();
  /** By the start of their records. */
  private readonly crowds = new Map<number, Crowd>();
  private readonly query = new Float64Array(Query.Length);
  readonly disturbances = new Disturbances();
  /** What `search` found, as offsets in `store.coordinates`. */
  found: Int32Array = new Int32Array(256);
  /** The buckets that it read, as offsets in `Grid.buckets`. */
  touched: Int32Array = new Int32Array(64);

  /** Lists in `found` the disturbances within the area, as offsets in their records. Returns their number. */
  searchDisturbances(grid: Grid, viewpoint: Viewpoint, area: Area): number {
    const { x, y, z } = viewpoint;
    const { records } = this.disturbances;
    const { buckets } = grid;
    const touchedCount = this.touch(grid, viewpoint, area);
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

  /**
   * Lists the entities whose edge is within `radius`, some perhaps twice. Returns their number. For one of many short
   * searches, pass the number of the index's update.
   */
  search(grid: Grid, x: number, y: number, z: number, radius: number, update = -1): number {
    this.aim(x, y, z, radius + grid.largestSize);
    const count = update < 0 ? this.siftAll(grid) : this.siftCrowds(grid, update);
    if (grid.largestSize === 0) return count;
    const { found } = this;
    const { coordinates, sizes } = this.store;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const reach = radius + sizes[2 * found[i] + CellRecord.Size];
      if (squaredAt(coordinates, found[i], x, y, z) <= reach * reach) found[kept++] = found[i];
    }
    return kept;
  }

  /** The same for an area, with some that are outside it. It may leave out those whose centre is nearer than `hollow`. */
  searchRoughly(grid: Grid, { x, y, z }: Viewpoint, area: Area, hollow = 0): number {
    this.aimAt(grid, x, y, z, area);
    if (hollow > 0) this.query[Query.Inner] = hollow * hollow;
    return this.siftAll(grid);
  }

  /** Lists in `touched` the buckets that a search of the area would read. Returns their number. */
  touch(grid: Grid, { x, y, z }: Viewpoint, area: Area): number {
    this.aimAt(grid, x, y, z, area);
    return this.listBuckets(grid);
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

  private siftCrowds(grid: Grid, update: number): number {
    const { query, crowds } = this;
    const touchedCount = this.listBuckets(grid);
    let count = 0;
    for (let i = 0; i < touchedCount; i++) {
      const start = grid.buckets[this.touched[i]];
      const end = grid.buckets[this.touched[i] + Bucket.End];
      if (end - start < MIN_CROWD * CellRecord.Stride) {
        count = this.sift(grid, this.touched[i], count);
        continue;
      }
      const crowd = crowds.get(start) ?? (crowds.set(start, new Crowd()).get(start) as Crowd);
      if (crowd.sortedAt !== update) crowd.sort(this.store.coordinates, start, end);
      crowd.sortedAt = update;
      this.found = grown(this.found, count + ((end - start) >> 2) + 1);
      count = crowd.search(query[Query.X], query[Query.Y], query[Query.Z], query[Query.ReachX], this.found, count);
    }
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
    for (let first = start; first < end; first = (first + MASK_BITS * CellRecord.Stride) | 0) {
      const records = Math.min(end - first, MASK_BITS * CellRecord.Stride) >> 2;
      let hits = 0;
      for (let at = (first + (((records - 1) & ~3) << 2)) | 0; at >= first; at = (at - 4 * CellRecord.Stride) | 0) {
        const a = squaredAt(coordinates, at, x, y, z);
        const b = squaredAt(coordinates, (at + CellRecord.Stride) | 0, x, y, z);
        const c = squaredAt(coordinates, (at + 2 * CellRecord.Stride) | 0, x, y, z);
        const d = squaredAt(coordinates, (at + 3 * CellRecord.Stride) | 0, x, y, z);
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
}

function squaredAt(coordinates: Float64Array, at: number, x: number, y: number, z: number): number {
  const dx = coordinates[at] - x;
  const dy = coordinates[at | CellRecord.Y] - y;
  const dz = coordinates[at | CellRecord.Z] - z;
  return dx * dx + dy * dy + dz * dz;
}
