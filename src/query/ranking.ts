import { grown } from "../tables/arrays.js";

/** Up to this many, inserting each in turn is quickest. */
const FEW = 12;
/** With more in one ring, inserting would take quadratic time. */
const MAX_RING = 64;

/** Collects what a query finds, and orders it by distance. */
export class Ranking {
  length = 0;
  hits: Int32Array = new Int32Array(256);
  distances: Float64Array = new Float64Array(256);
  private spareHits: Int32Array = new Int32Array(256);
  private spareDistances: Float64Array = new Float64Array(256);
  private rings: Int32Array = new Int32Array(256);
  private starts: Int32Array = new Int32Array(256);

  reserve(more: number): void {
    if (this.length + more <= this.hits.length) return;
    this.hits = grown(this.hits, this.length + more);
    const { length } = this.hits;
    this.distances = grown(this.distances, length);
    this.spareHits = new Int32Array(length);
    this.spareDistances = new Float64Array(this.distances.length);
    this.rings = new Int32Array(length);
    this.starts = new Int32Array(length);
  }

  sort(): void {
    if (this.length > FEW && !this.dealIntoRings()) this.sortByComparing();
    const { hits, distances, length } = this;
    for (let i = 1; i < length; i++) {
      const distance = distances[i];
      if (distances[i - 1] <= distance) continue;
      const hit = hits[i];
      let at = i;
      for (; at > 0 && distances[at - 1] > distance; at--) {
        distances[at] = distances[at - 1];
        hits[at] = hits[at - 1];
      }
      distances[at] = distance;
      hits[at] = hit;
    }
  }

  /** Rings of equal area hold about one hit each, which leaves little to insert. Returns false for a tight cluster. */
  private dealIntoRings(): boolean {
    const { hits, distances, spareHits, spareDistances, rings, starts, length } = this;
    let farthest = 0;
    for (let i = 0; i < length; i++) if (distances[i] > farthest) farthest = distances[i];
    const scale = (length - 1) / (farthest * farthest);
    if (!(scale > 0 && scale < Infinity)) return false;
    for (let i = 0; i < length; i++) {
      rings[i] = distances[i] > 0 ? distances[i] * distances[i] * scale : 0;
      starts[i] = 0;
    }
    for (let i = 0; i < length; i++) starts[rings[i]]++;
    for (let ring = 0, start = 0; ring < length; ring++) {
      const count = starts[ring];
      if (count > MAX_RING) return false;
      starts[ring] = start;
      start += count;
    }
    for (let i = 0; i < length; i++) {
      const at = starts[rings[i]]++;
      spareHits[at] = hits[i];
      spareDistances[at] = distances[i];
    }
    this.hits = spareHits;
    this.distances = spareDistances;
    this.spareHits = hits;
    this.spareDistances = distances;
    return true;
  }

  private sortByComparing(): void {
    const { hits, distances, length } = this;
    const order = Array.from({ length }, (_, i) => i).sort((a, b) => distances[a] - distances[b] || a - b);
    hits.set(order.map((i) => hits[i]));
    distances.set(order.map((i) => distances[i]));
  }
}
