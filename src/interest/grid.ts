import { hashOf } from "../wire/protocol.js";
import { grown, IntList } from "../world/arrays.js";
import type { Entities } from "../world/entities.js";
import { PLACE, SIZE } from "../world/layout.js";
import { FILED, FILED_SLOT, FORMER, MOVE, MOVE_BUCKETS, NONE } from "./grid-layout.js";

const MIN_BUCKETS = 1024;

export function hashLayer(layer: unknown): number {
  if (layer === undefined) return 0;
  return typeof layer === "object" || typeof layer === "function" ? 1 : hashOf(String(layer)) | 0;
}

/**
 * A spatial hash over an unbounded world. It files each entity under an anchor: the place where the entity was
 * when it last strayed more than `slack`. Most steps therefore cost one comparison. Cells that share a bucket
 * only add candidates, because a distance check always follows.
 */
export class Grid {
  readonly cellSize: number;
  readonly slack: number;
  /** Laid out like `Entities.places`. */
  anchors: Float64Array = new Float64Array(0);
  /** The last bucket holds entities too large for a cell, and everyone watches it. */
  buckets: (number[] | undefined)[] = new Array(MIN_BUCKETS + 1).fill(undefined);
  /** Changes whenever lists of buckets that were made earlier no longer hold. */
  generation = 0;
  hasDepth = false;
  /** No entity in an ordinary bucket is larger. */
  largestSize = 0;

  /** The changes of anchor since the last patch. An anchor that does not exist starts with NaN. */
  moves: Float64Array = new Float64Array(0);
  readonly links = new IntList();
  /** By bucket, the first link to a move that ended there or jumped away from there. */
  readonly firstLinks = new Int32Array(MOVE_BUCKETS).fill(NONE);

  private moveCount = 0;
  private readonly linkedBuckets = new IntList();
  /** The bucket plus one, so that zero means none. */
  private filedIn: Int32Array = new Int32Array(0);
  private filedAt: Int32Array = new Int32Array(0);
  private readonly anchorLayers: unknown[] = [];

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
    return this.buckets.length - 1;
  }

  cell(coordinate: number): number {
    return Math.floor(coordinate / this.cellSize);
  }

  bucket(column: number, row: number, level: number, layerHash: number): number {
    const hash = Math.imul(column, 0x9e3779b1) + Math.imul(row, 0x85ebca77) + Math.imul(level, 0xc2b2ae3d) + layerHash;
    return (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 8) & (this.buckets.length - 2);
  }

  /** Takes in the entities that moved in the last collect. */
  update(): void {
    const { places, moved, layers, nodes } = this.entities;
    if (nodes.length > this.filedIn.length) this.grow(nodes.length);
    const { anchors, hasLayers } = this;
    const { items, length } = moved;
    const limit = this.slack * this.slack;
    for (let i = 0; i < length; i++) {
      const slot = items[i];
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
    const { items, length } = this.linkedBuckets;
    for (let i = 0; i < length; i++) this.firstLinks[items[i]] = NONE;
    this.linkedBuckets.length = 0;
    this.links.length = 0;
    this.moveCount = 0;
  }

  private reanchor(slot: number): void {
    const { places, layers } = this.entities;
    const { anchors } = this;
    const at = slot * PLACE;
    const move = this.moveCount++ * MOVE;
    this.moves = grown(this.moves, move + MOVE);
    let stride = 0;
    for (let i = 0; i < PLACE; i++) {
      stride += (places[at + i] - anchors[at + i]) ** 2;
      this.moves[move + FORMER + i] = anchors[at + i];
      this.moves[move + i] = places[at + i];
      anchors[at + i] = places[at + i];
    }
    // After a short move, whoever had the entity well within range also watches its new bucket.
    const formerBucket = this.filedIn[slot] - 1;
    if (formerBucket >= 0 && !(stride <= 4 * this.slack * this.slack)) this.link(formerBucket, move, slot);
    this.unfile(slot);
    if (Number.isNaN(places[at])) return;

    if (this.hasLayers) this.anchorLayers[slot] = layers[slot];
    const widens = places[at + SIZE] > 0 && this.largestSize === 0;
    const deepens = places[at + 2] !== 0 && !this.hasDepth;
    if (widens) this.largestSize = this.cellSize / 2;
    if (deepens) this.hasDepth = true;
    if (widens || deepens) this.generation++;
    this.link(this.file(slot), move, slot);
  }

  private link(bucket: number, move: number, slot: number): void {
    const { links, firstLinks } = this;
    const head = bucket & (MOVE_BUCKETS - 1);
    const link = links.length;
    links.push(move);
    links.push(slot);
    links.push(firstLinks[head]);
    firstLinks[head] = link;
    this.linkedBuckets.push(head);
  }

  private file(slot: number): number {
    const { anchors } = this;
    const at = slot * PLACE;
    const layerHash = this.hasLayers ? hashLayer(this.anchorLayers[slot]) : 0;
    const bucket =
      anchors[at + SIZE] > this.largestSize
        ? this.giantBucket
        : this.bucket(this.cell(anchors[at]), this.cell(anchors[at + 1]), this.cell(anchors[at + 2]), layerHash);
    const filed = this.buckets[bucket] ?? newDoubles();
    this.buckets[bucket] = filed;
    this.filedIn[slot] = bucket + 1;
    this.filedAt[slot] = filed.length;
    filed.push(anchors[at], anchors[at + 1], anchors[at + 2], anchors[at + SIZE], slot);
    return bucket;
  }

  private unfile(slot: number): void {
    if (this.filedIn[slot] === 0) return;
    const filed = this.buckets[this.filedIn[slot] - 1] as number[];
    const at = this.filedAt[slot];
    this.filedAt[filed[filed.length - FILED + FILED_SLOT]] = at;
    for (let i = 0; i < FILED; i++) filed[at + i] = filed[filed.length - FILED + i];
    for (let i = 0; i < FILED; i++) filed.pop();
    this.filedIn[slot] = 0;
  }

  private grow(slots: number): void {
    const filled = this.anchors.length;
    this.filedIn = grown(this.filedIn, slots);
    const capacity = this.filedIn.length;
    this.filedAt = grown(this.filedAt, capacity);
    this.anchors = grown(this.anchors, capacity * PLACE).fill(Number.NaN, filled);

    let count = this.buckets.length - 1;
    if (count * 2 >= capacity) return;
    while (count * 2 < capacity) count *= 2;
    this.buckets = new Array(count + 1).fill(undefined);
    for (let slot = 0; slot < capacity; slot++) if (this.filedIn[slot] !== 0) this.file(slot);
    this.generation++;
  }
}

/** An empty array that V8 stores as doubles from the start, so that all buckets have one representation. */
function newDoubles(): number[] {
  const doubles = [0.5];
  doubles.pop();
  return doubles;
}
