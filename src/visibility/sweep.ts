import { grown } from "../tables/arrays.js";
import { Bucket, Filed, type Grid } from "./cells.js";
import type { Viewpoint } from "./focus.js";
import type { Area } from "./reach.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/** The columns before a bucket's records in `Sweep.pending`. */
enum Head {
  /** The complement of the bucket's start. It is negative, so no record can be taken for it. */
  Owner,
  End,
  Stride,
}

/**
 * An army's circles overlap many times. Where only distance decides, this strikes a known entity off its bucket
 * once one of them has found it, so that the others do not measure it again.
 */
export class Sweep {
  /** For each bucket that the client at hand has touched: a head, and the offsets of its unsettled records. */
  private pending: Int32Array = new Int32Array(256);
  /** By the first record of a bucket: its head, if that head names the bucket. */
  private heads: Int32Array = new Int32Array(0);
  private length = 0;

  constructor(
    private readonly index: SpatialIndex,
    private readonly sighting: Sighting,
  ) {}

  begin(): void {
    this.length = 0;
  }

  /** Settles the known entities in the circle, and leaves the others in `index.found`. Returns their number. */
  confirm(grid: Grid, viewpoint: Viewpoint, { radius }: Area): number {
    const { index } = this;
    const touchedCount = index.touch(grid, viewpoint, radius);
    const { touched } = index;
    const { buckets } = grid;
    const { coordinates, sizes, slots } = index.store;
    const { marks, verdicts } = this.sighting;
    const base = this.sighting.base | 0;
    const knownCount = this.sighting.knownCount >>> 0;
    const { x, y, z } = viewpoint;
    if (coordinates.length >> 2 > this.heads.length) this.heads = grown(this.heads, coordinates.length >> 2);
    const { heads } = this;
    let count = 0;
    for (let i = 0; i < touchedCount; i++) {
      const bucket = touched[i];
      if (buckets[bucket] === buckets[bucket + Bucket.End]) continue;
      let head = heads[buckets[bucket] >> 2];
      if (head >= this.length || this.pending[head] !== ~buckets[bucket]) head = this.open(buckets, bucket);
      const { pending } = this;
      let end = pending[head + Head.End];
      for (let next = head + Head.Stride; next < end; next++) {
        const at = pending[next];
        const dx = coordinates[at] - x;
        const dy = coordinates[(at + Filed.Y) | 0] - y;
        const dz = coordinates[(at + Filed.Z) | 0] - z;
        const reach = radius + sizes[((at << 1) + Filed.Size) | 0];
        if (dx * dx + dy * dy + dz * dz > reach * reach) continue;
        const row = (marks[slots[((at << 1) + Filed.Slot) | 0]] - base) | 0;
        if (row >>> 0 < knownCount) {
          verdicts[row] = Verdict.InRange;
          pending[next--] = pending[--end];
          pending[head + Head.End] = end;
        } else {
          if (count === index.found.length) index.found = grown(index.found, count + 1);
          index.found[count++] = at;
        }
      }
    }
    return count;
  }

  private open(buckets: Int32Array, bucket: number): number {
    const start = buckets[bucket];
    const end = buckets[bucket + Bucket.End];
    const head = this.length;
    this.length += Head.Stride + ((end - start) >> 2);
    this.pending = grown(this.pending, this.length);
    const { pending } = this;
    pending[head] = ~start;
    pending[head + Head.End] = this.length;
    for (let at = start, next = head + Head.Stride; at < end; at += Filed.Stride) pending[next++] = at;
    this.heads[start >> 2] = head;
    return head;
  }
}
