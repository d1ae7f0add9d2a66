import { hashText } from "../wire/protocol.js";
import { grown, IntList } from "../world/arrays.js";
import type { Entities } from "../world/entities.js";
import { PLACE, SIZE } from "../world/layout.js";

export const NONE = -1;
const MIN_BUCKETS = 1024;
const ARRIVAL_BUCKETS = 8192;

export function hashLayer(layer: unknown): number {
  if (layer === undefined) return 0;
  return typeof layer === "object" || typeof layer === "function" ? 1 : hashText(String(layer)) | 0;
}

/**
 * A spatial hash over an unbounded world. It files each entity under an anchor: the place where the entity was
 * when it last strayed more than `slack`. Most moves therefore cost one comparison. Cells that share a bucket
 * only add candidates, because a distance check always follows.
 */
export class Grid {
  readonly cellSize: number;
  readonly slack: number;
  /** Laid out like `Entities.places`. */
  anchors: Float64Array = new Float64Array(0);
  /** The first slot in each bucket. The last bucket holds entities too large for a cell, and everyone watches it. */
  heads: Int32Array = new Int32Array(MIN_BUCKETS + 1).fill(NONE);
  next: Int32Array = new Int32Array(0);
  /** Changes whenever lists of buckets that were made earlier no longer hold. */
  generation = 0;
  hasDepth = false;
  /** No entity in an ordinary bucket is larger. */
  largestSize = 0;

  /** Entities that got a new anchor since the last patch, chained by bucket, each with its former anchor. */
  readonly arrivals = new IntList();
  readonly nextArrival = new IntList();
  readonly arrivalHeads = new Int32Array(ARRIVAL_BUCKETS).fill(NONE);
  formerAnchors: Float64Array = new Float64Array(0);

  private previous: Int32Array = new Int32Array(0);
  /** The bucket plus one, so that zero means none. */
  private filedIn: Int32Array = new Int32Array(0);
  private readonly anchorLayers: unknown[] = [];
  private readonly usedArrivalHeads = new IntList();

  constructor(
    private readonly entities: Entities,
    radius: number,
    private readonly hasLayers: boolean,
  ) {
    const scale = Number.isFinite(radius) ? radius : 100;
    this.cellSize = 0.8 * scale;
    this.slack = 0.1 * scale;
  }

  get giantBucket(): number {
    return this.heads.length - 1;
  }

  cell(coordinate: number): number {
    return Math.floor(coordinate / this.cellSize);
  }

  bucket(column: number, row: number, level: number, layerHash: number): number {
    const hash = Math.imul(column, 0x9e3779b1) + Math.imul(row, 0x85ebca77) + Math.imul(level, 0xc2b2ae3d) + layerHash;
    return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 8) & (this.heads.length - 2);
  }

  firstArrival(bucket: number): number {
    return this.arrivalHeads[bucket & (ARRIVAL_BUCKETS - 1)];
  }

  /** Takes in the entities that moved in the last collect. */
  update(): void {
    const { places, moved, layers, nodes } = this.entities;
    if (nodes.length > this.filedIn.length) this.grow(nodes.length);
    const { anchors, hasLayers } = this;
    const limit = this.slack * this.slack;
    for (let i = 0; i < moved.length; i++) {
      const slot = moved.items[i];
      const at = slot * PLACE;
      const dx = places[at] - anchors[at];
      const dy = places[at + 1] - anchors[at + 1];
      const dz = places[at + 2] - anchors[at + 2];
      if (hasLayers && layers[slot] !== this.anchorLayers[slot]) anchors[at] = Number.NaN;
      else if (dx * dx + dy * dy + dz * dz <= limit && places[at + SIZE] <= anchors[at + SIZE]) continue;
      this.reanchor(slot);
    }
    moved.length = 0;
  }

  endPatch(): void {
    const used = this.usedArrivalHeads;
    for (let i = 0; i < used.length; i++) this.arrivalHeads[used.items[i]] = NONE;
    used.length = 0;
    this.arrivals.length = 0;
    this.nextArrival.length = 0;
  }

  private reanchor(slot: number): void {
    const { places, layers } = this.entities;
    const { anchors } = this;
    const at = slot * PLACE;
    this.unfile(slot);
    if (Number.isNaN(places[at])) {
      anchors[at] = Number.NaN;
      return;
    }
    const arrival = this.arrivals.length;
    this.formerAnchors = grown(this.formerAnchors, (arrival + 1) * PLACE);
    for (let i = 0; i < PLACE; i++) {
      this.formerAnchors[arrival * PLACE + i] = anchors[at + i];
      anchors[at + i] = places[at + i];
    }
    if (this.hasLayers) this.anchorLayers[slot] = layers[slot];
    const widens = places[at + SIZE] > 0 && this.largestSize === 0;
    const deepens = places[at + 2] !== 0 && !this.hasDepth;
    if (widens) this.largestSize = this.cellSize / 2;
    if (deepens) this.hasDepth = true;
    if (widens || deepens) this.generation++;

    const head = this.file(slot) & (ARRIVAL_BUCKETS - 1);
    this.arrivals.push(slot);
    this.nextArrival.push(this.arrivalHeads[head]);
    this.arrivalHeads[head] = arrival;
    this.usedArrivalHeads.push(head);
  }

  private file(slot: number): number {
    const { anchors, heads } = this;
    const at = slot * PLACE;
    const layerHash = this.hasLayers ? hashLayer(this.anchorLayers[slot]) : 0;
    const bucket =
      anchors[at + SIZE] > this.largestSize
        ? this.giantBucket
        : this.bucket(this.cell(anchors[at]), this.cell(anchors[at + 1]), this.cell(anchors[at + 2]), layerHash);
    this.next[slot] = heads[bucket];
    this.previous[slot] = NONE;
    if (heads[bucket] !== NONE) this.previous[heads[bucket]] = slot;
    heads[bucket] = slot;
    this.filedIn[slot] = bucket + 1;
    return bucket;
  }

  private unfile(slot: number): void {
    if (this.filedIn[slot] === 0) return;
    const next = this.next[slot];
    const previous = this.previous[slot];
    if (next !== NONE) this.previous[next] = previous;
    if (previous !== NONE) this.next[previous] = next;
    else this.heads[this.filedIn[slot] - 1] = next;
    this.filedIn[slot] = 0;
  }

  private grow(slots: number): void {
    const filled = this.anchors.length;
    this.filedIn = grown(this.filedIn, slots);
    const capacity = this.filedIn.length;
    this.next = grown(this.next, capacity);
    this.previous = grown(this.previous, capacity);
    this.anchors = grown(this.anchors, capacity * PLACE).fill(Number.NaN, filled);

    let buckets = this.heads.length - 1;
    if (buckets * 2 >= capacity) return;
    while (buckets * 2 < capacity) buckets *= 2;
    this.heads = new Int32Array(buckets + 1).fill(NONE);
    for (let slot = 0; slot < capacity; slot++) if (this.filedIn[slot] !== 0) this.file(slot);
    this.generation++;
  }
}
