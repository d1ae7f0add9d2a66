import { IntList } from "../world/arrays.js";
import type { Entities } from "../world/entities.js";
import { PLACE, SIZE } from "../world/layout.js";
import { copyEyes, type Eye } from "./focus.js";
import { type Grid, hashLayer, NONE } from "./grid.js";
import type { KnownList } from "./known.js";
import type { Marks } from "./marks.js";

/** Past this many cells, a pass over all entities is quicker. */
const MAX_CELLS = 4096;
/** Beyond this, cell numbers stop being exact. */
const MAX_COORDINATE_CELLS = 2 ** 50;
/** Keeps rounding in the triangle inequality on the safe side. */
const MARGIN = 1.0001;

/**
 * The unknown entities that could come into one client's range, so that a patch checks these few and no cells.
 * While eyes and entities stay within `slack` of their anchors, whatever is in range has its anchor within the
 * radius plus twice the slack. Every such entity is known or listed here.
 */
export class Nearby {
  readonly slots = new IntList();
  private readonly anchors: Eye[] = [];
  private readonly buckets = new IntList();
  private coversWorld = false;
  private seesAll = false;
  private reach = -1;
  private generation = -1;
  private lengthLimit = 0;

  constructor(
    private readonly grid: Grid,
    private readonly entities: Entities,
    private readonly known: KnownList,
    private readonly marks: Marks,
  ) {}

  update(eyes: readonly Eye[], radius: number, seesAll: boolean): void {
    const reach = (radius + 2 * this.grid.slack) * MARGIN;
    const isCurrent =
      reach === this.reach &&
      seesAll === this.seesAll &&
      this.generation === this.grid.generation &&
      this.slots.length <= this.lengthLimit &&
      (seesAll || this.isAnchoredNear(eyes));
    if (isCurrent && this.takeArrivals()) return;
    this.reach = reach;
    this.seesAll = seesAll;
    this.rebuild(eyes);
  }

  /** Call in place of `update` in a patch that skips this client, which then misses that patch's arrivals. */
  invalidate(): void {
    this.generation = -1;
  }

  /** Drops the slots that are marked. */
  removeMarked(): void {
    const { items, length } = this.slots;
    let kept = 0;
    for (let i = 0; i < length; i++) if (!this.marks.has(items[i])) items[kept++] = items[i];
    this.slots.length = kept;
  }

  private isAnchoredNear(eyes: readonly Eye[]): boolean {
    if (eyes.length !== this.anchors.length) return false;
    const { slack } = this.grid;
    for (let i = 0; i < eyes.length; i++) {
      const { x, y, z, layer } = eyes[i];
      if (layer !== this.anchors[i].layer || !(this.anchors[i].distanceSquared(x, y, z) <= slack * slack)) return false;
    }
    return true;
  }

  private reaches(places: Float64Array, at: number): boolean {
    if (this.seesAll) return !Number.isNaN(places[at]);
    const reach = this.reach + places[at + SIZE];
    const { anchors } = this;
    for (let i = 0; i < anchors.length; i++) {
      if (anchors[i].distanceSquared(places[at], places[at + 1], places[at + 2]) <= reach * reach) return true;
    }
    return false;
  }

  /** Returns false if so many came that a rebuild is quicker. */
  private takeArrivals(): boolean {
    const { grid, buckets } = this;
    const limit = this.slots.length + 32;
    if (this.coversWorld) {
      for (let arrival = 0; arrival < grid.arrivals.length; arrival++) if (!this.take(arrival, limit)) return false;
      return true;
    }
    const next = grid.nextArrival.items;
    for (let i = 0; i < buckets.length; i++) {
      for (let arrival = grid.firstArrival(buckets.items[i]); arrival !== NONE; arrival = next[arrival]) {
        if (!this.take(arrival, limit)) return false;
      }
    }
    return true;
  }

  private take(arrival: number, limit: number): boolean {
    const { grid, slots } = this;
    const slot = grid.arrivals.items[arrival];
    if (!this.reaches(grid.anchors, slot * PLACE) || this.reaches(grid.formerAnchors, arrival * PLACE)) return true;
    for (let i = 0; i < slots.length; i++) if (slots.items[i] === slot) return true;
    if (this.known.indexOf(slot) < 0) slots.push(slot);
    return slots.length <= limit;
  }

  private rebuild(eyes: readonly Eye[]): void {
    const { grid, known, marks, slots, buckets } = this;
    const slotCount = this.entities.nodes.length;
    copyEyes(eyes, this.anchors);
    this.generation = grid.generation;
    this.coversWorld = this.seesAll || !this.findBuckets();
    marks.clear(slotCount);
    for (let index = 0; index < known.length; index++) marks.add(known.slot(index));

    const { anchors, heads, next } = grid;
    slots.length = 0;
    if (this.coversWorld) {
      for (let slot = 0; slot < slotCount; slot++) {
        if (!marks.has(slot) && this.reaches(anchors, slot * PLACE)) slots.push(slot);
      }
    } else {
      for (let i = 0; i < buckets.length; i++) {
        for (let slot = heads[buckets.items[i]]; slot !== NONE; slot = next[slot]) {
          if (!this.reaches(anchors, slot * PLACE) || marks.has(slot)) continue;
          marks.add(slot);
          slots.push(slot);
        }
      }
    }
    this.lengthLimit = slots.length * 1.5 + 32;
  }

  /** Returns false if the cells are too many to list. */
  private findBuckets(): boolean {
    const { grid, buckets } = this;
    const reach = this.reach + grid.largestSize;
    const span = (2 * reach) / grid.cellSize + 1;
    if (span ** (grid.hasDepth ? 3 : 2) > MAX_CELLS) return false;
    buckets.length = 0;
    buckets.push(grid.giantBucket);
    for (const { x, y, z, layer } of this.anchors) {
      if (Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) / grid.cellSize > MAX_COORDINATE_CELLS) return false;
      const layerHash = hashLayer(layer);
      const lastLevel = grid.hasDepth ? grid.cell(z + reach) : 0;
      for (let level = grid.hasDepth ? grid.cell(z - reach) : 0; level <= lastLevel; level++) {
        for (let row = grid.cell(y - reach), lastRow = grid.cell(y + reach); row <= lastRow; row++) {
          for (let column = grid.cell(x - reach), last = grid.cell(x + reach); column <= last; column++) {
            buckets.push(grid.bucket(column, row, level, 0));
            if (layerHash !== 0) buckets.push(grid.bucket(column, row, level, layerHash));
          }
        }
      }
    }
    return true;
  }
}
