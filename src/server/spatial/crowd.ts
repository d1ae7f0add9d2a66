import { grown } from "../tables/arrays.js";
import { CellRecord } from "./cells.js";

enum Fine {
  /** The squares along each side. */
  Side = 16,
  Count = Side * Side,
}

/** A copy of a crowded bucket's records, sorted into small squares for the short searches of `limit`. */
export class Crowd {
  /** The update of the index that it is from. */
  sortedAt = -1;
  /** For x and then y: where the first square starts, and the squares in one unit. */
  private readonly axes = new Float64Array(4);
  private readonly starts = new Int32Array(Fine.Count + 2);
  /** As in the store, with the record's offset there in the last column. */
  private copies: Float64Array = new Float64Array(0);

  sort(coordinates: Float64Array, start: number, end: number): void {
    const { axes, starts } = this;
    this.copies = grown(this.copies, end - start);
    for (let axis = 0; axis < 2; axis++) {
      let least = Infinity;
      let most = -Infinity;
      for (let at = start + axis; at < end; at += CellRecord.Stride) {
        least = Math.min(least, coordinates[at]);
        most = Math.max(most, coordinates[at]);
      }
      axes[2 * axis] = least;
      axes[2 * axis + 1] = Fine.Side / Math.max(most - least, Number.EPSILON);
    }
    const squareOf = (at: number): number =>
      this.indexOf(0, coordinates[at]) + Fine.Side * this.indexOf(1, coordinates[at | CellRecord.Y]);
    starts.fill(0);
    for (let at = start; at < end; at += CellRecord.Stride) starts[squareOf(at) + 2] += CellRecord.Stride;
    for (let i = 2; i < starts.length; i++) starts[i] += starts[i - 1];
    for (let at = start; at < end; at += CellRecord.Stride) {
      const square = squareOf(at);
      const to = starts[square + 1];
      starts[square + 1] += CellRecord.Stride;
      for (let axis = 0; axis < 3; axis++) this.copies[to + axis] = coordinates[at + axis];
      this.copies[to + 3] = at;
    }
  }

  /** Lists in `found`, from `count` on, the records within reach. It must have room for all and one more. */
  search(x: number, y: number, z: number, reach: number, found: Int32Array, from: number): number {
    const { starts, copies } = this;
    const left = this.indexOf(0, x - reach);
    const right = this.indexOf(0, x + reach) + 1;
    const limit = reach * reach;
    let count = from | 0;
    for (let row = this.indexOf(1, y - reach), last = this.indexOf(1, y + reach); row <= last; row++) {
      const end = starts[row * Fine.Side + right];
      for (let at = starts[row * Fine.Side + left]; at < end; at = (at + CellRecord.Stride) | 0) {
        const dx = copies[at] - x;
        const dy = copies[at | CellRecord.Y] - y;
        const dz = copies[at | CellRecord.Z] - z;
        found[count] = copies[at | 3];
        count = (count + +(dx * dx + dy * dy + dz * dz <= limit)) | 0;
      }
    }
    return count;
  }

  private indexOf(axis: number, coordinate: number): number {
    const index = (coordinate - this.axes[2 * axis]) * this.axes[2 * axis + 1];
    return index > 0 ? (index < Fine.Side ? index | 0 : Fine.Side - 1) : 0;
  }
}
