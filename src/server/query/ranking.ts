import { grown } from "../tables/arrays.js";

/** With more in one ring, inserting would take quadratic time. */
const MAX_RING = 64;

/** Collects what a search finds, and orders it by distance and then by id. */
export class Ranking {
  length = 0;
  ids: Int32Array = new Int32Array(0);
  distances: Float64Array = new Float64Array(0);
  private sorted: Int32Array = new Int32Array(0);
  private rings: Int32Array = new Int32Array(0);
  private starts: Int32Array = new Int32Array(0);

  reserve(length: number): void {
    if (length <= this.ids.length) return;
    this.ids = grown(this.ids, length);
    this.distances = grown(this.distances, length);
    [this.sorted, this.rings, this.starts] = [this.ids.slice(), this.ids.slice(), this.ids.slice()];
  }

  /** Returns positions in `ids`. Rings of equal area hold about one hit each, which leaves little to compare. */
  sort(): Int32Array {
    const { ids, distances, sorted, rings, starts, length } = this;
    let farthest = 0;
    for (let i = 0; i < length; i++) if (distances[i] > farthest) farthest = distances[i];
    const scale = (length - 1) / (farthest * farthest);
    for (let i = 0; i < length; i++) {
      rings[i] = distances[i] > 0 ? distances[i] * distances[i] * scale : 0;
      starts[i] = 0;
      sorted[i] = -1;
    }
    for (let i = 0; i < length; i++) starts[rings[i]]++;
    for (let ring = 0, start = 0; ring < length; ring++) {
      const count = starts[ring];
      if (count > MAX_RING) return this.sortByComparing();
      starts[ring] = start;
      start += count;
    }
    for (let i = 0; i < length; i++) {
      let at = starts[rings[i]]++;
      for (; at > 0 && sorted[at - 1] >= 0; at--) {
        const before = sorted[at - 1];
        if ((distances[before] - distances[i] || ids[before] - ids[i]) <= 0) break;
        sorted[at] = before;
      }
      sorted[at] = i;
    }
    return sorted;
  }

  private sortByComparing(): Int32Array {
    const { ids, distances, length } = this;
    return Int32Array.from({ length }, (_, i) => i).sort((a, b) => distances[a] - distances[b] || ids[a] - ids[b]);
  }
}
