import { grown } from "../tables/arrays.js";

/** A record's columns, as float64s. The last one holds a float32 and an int32. */
export enum CellRecord {
  X,
  Y,
  Z,
  Stride = 4,
  /** In 32-bit units. */
  Size = 6,
  Slot = 7,
}

/** The columns of `Grid.buckets`. */
export enum Bucket {
  /** Both as offsets in `CellStore.coordinates`. */
  Start,
  End,
  /** Its block holds 2^order records. */
  Order,
  /** Its latest one in this patch, or 0. */
  Disturbance,
  Stride,
}

const MIN_BUCKETS = 16;

/** One block of memory for the records of all cells, in runs whose lengths are powers of two. */
export class CellStore {
  coordinates: Float64Array;
  sizes: Float32Array;
  slots: Int32Array;
  end = 0;
  /** By order. */
  private readonly free: (number[] | undefined)[] = [];

  constructor(length = 256) {
    this.coordinates = new Float64Array(length);
    this.sizes = new Float32Array(this.coordinates.buffer);
    this.slots = new Int32Array(this.coordinates.buffer);
  }

  take(order: number): number {
    const reused = this.free[order]?.pop();
    if (reused !== undefined) return reused;
    const start = this.end;
    this.end += CellRecord.Stride << order;
    if (this.end > this.coordinates.length) {
      const slots = grown(this.slots, 2 * Math.max(this.end, 2 * this.coordinates.length));
      this.slots = slots;
      this.sizes = new Float32Array(slots.buffer);
      this.coordinates = new Float64Array(slots.buffer);
    }
    return start;
  }

  give(start: number, order: number): void {
    if (!this.free[order]?.push(start)) this.free[order] = [start];
  }
}

/**
 * Cells of one size over an unbounded world, hashed into buckets. Cells that share a bucket only add candidates,
 * because a distance check always follows.
 */
export class Grid {
  buckets: Int32Array = new Int32Array(MIN_BUCKETS * Bucket.Stride);
  count = 0;
  /** The last update of the index after which it was asked for, and whether it has missed moves since. */
  usedAt = 0;
  isStale = false;
  /** No entity in it is larger. */
  largestSize = 0;
  /** The lowest and the highest cell that has been used, along each axis. */
  readonly bounds = Float64Array.of(Infinity, -Infinity, Infinity, -Infinity, Infinity, -Infinity);
  readonly cellsPerUnit: number;
  mask = MIN_BUCKETS - 1;
  /** What a step to the next row, and to the next level, adds to a bucket's number. */
  rowStep = 5;
  levelStep = 7;

  constructor(
    cellSize: number,
    /** Entities that are large for their cells have a coarser grid. */
    readonly level: number,
    readonly layer: unknown,
    /** Collections with a radius of their own have grids of their own. */
    readonly radius: number | undefined,
    /** So have those with a limit: this is its index, or else -1. */
    readonly limited: number,
  ) {
    this.cellsPerUnit = 1 / cellSize;
  }

  bucketAt(x: number, y: number, z: number): number {
    const { cellsPerUnit } = this;
    const rows = Math.imul(Math.floor(y * cellsPerUnit), this.rowStep);
    const levels = Math.imul(Math.floor(z * cellsPerUnit), this.levelStep);
    return (((Math.floor(x * cellsPerUnit) | 0) + rows + levels) & this.mask) * Bucket.Stride;
  }

  /** Call for each entity that is filed. */
  cover(axis: number, coordinate: number): void {
    const cell = Math.floor(coordinate * this.cellsPerUnit);
    if (cell < this.bounds[2 * axis]) this.bounds[2 * axis] = cell;
    if (cell > this.bounds[2 * axis + 1]) this.bounds[2 * axis + 1] = cell;
  }

  /** Starts again with four times the buckets, and returns the old ones. */
  widen(): Int32Array {
    const { buckets } = this;
    this.buckets = new Int32Array(buckets.length * 4);
    this.mask = this.mask * 4 + 3;
    // Irrational shares of the table keep neighbouring cells apart.
    this.rowStep = Math.floor(this.mask * 0.618034) | 1;
    this.levelStep = Math.floor(this.mask * 0.414214) | 1;
    this.count = 0;
    return buckets;
  }
}
