import { grown } from "../tables/arrays.js";
import { Bucket } from "./cells.js";

/** The columns of `Disturbances.records`. */
export enum Disturbance {
  X,
  Y,
  Z,
  Size,
  Slot,
  /** The one before it in the same bucket, or 0. */
  Next,
  Bucket,
  Stride,
}

/** The places at which an entity came, went or jumped in this patch, chained by bucket. They keep the fringe in use: 1.2x on teleports. */
export class Disturbances {
  records: Float64Array = new Float64Array(16 * Disturbance.Stride);
  /** For each, the table that its bucket is in. */
  private readonly tables: Int32Array[] = [];

  get count(): number {
    return this.tables.length;
  }

  /** `place` has the entity's coordinates from `at` on. */
  add(buckets: Int32Array, bucket: number, slot: number, place: Float64Array, at: number, size: number): void {
    const record = this.tables.push(buckets) * Disturbance.Stride;
    this.records = grown(this.records, record + Disturbance.Stride);
    const { records } = this;
    for (let axis = 0; axis < 3; axis++) records[record + axis] = place[at + axis];
    records[record + Disturbance.Size] = size;
    records[record + Disturbance.Slot] = slot;
    records[record + Disturbance.Next] = buckets[bucket + Bucket.Disturbance];
    records[record + Disturbance.Bucket] = bucket;
    buckets[bucket + Bucket.Disturbance] = record;
  }

  clear(): void {
    const { tables, records } = this;
    for (let i = 0; i < tables.length; i++) {
      tables[i][records[(i + 1) * Disturbance.Stride + Disturbance.Bucket] + Bucket.Disturbance] = 0;
    }
    tables.length = 0;
  }
}
