import type { Entities } from "../world/entities.js";
import { PLACE, SIZE } from "../world/layout.js";
import { copyEyes, Eye, type Focus } from "./focus.js";
import { type Grid, hashLayer } from "./grid.js";
import { FILED, FILED_SLOT, FORMER, LINK, MOVE_BUCKETS, NONE } from "./grid-layout.js";
import type { KnownList } from "./known.js";
import type { Marks } from "./marks.js";

/** Past this many cells, a pass over all entities is quicker. */
const MAX_CELLS = 1024;
/** Beyond this, cell numbers stop being exact. */
const MAX_COORDINATE_CELLS = 2 ** 50;
/** Keeps rounding in the triangle inequality on the safe side. */
const MARGIN = 1.0001;

/**
 * The entities near the edge of one client's view, so that a patch checks these few and no cells.
 * Eyes and entities stay within `slack` of their anchors, so a distance between anchors is right to twice that.
 */
export class Nearby {
  /** Every unknown entity that could be in range. */
  readonly unknown: number[] = [];
  /** Every known entity that could be out of range, if distance alone decides. It may list others, and some twice. */
  readonly border: number[] = [];
  /** The same object as `anchors[0]`, without two cache misses. */
  private readonly firstAnchor = new Eye();
  private readonly anchors: Eye[] = [];
  private readonly buckets: number[] = [];
  private coversWorld = false;
  private seesAll = false;
  private hasOneAnchor = false;
  /** An entity within reach of an anchor on another layer may then be in a bucket that is not listed. */
  private mixesLayers = false;
  /** Between anchors: the distance beyond which nothing is in range, and the one within which nothing is out of it. */
  private outer = -0.5;
  private inner = -0.5;
  private generation = -1;
  private lengthLimit = 0;

  constructor(
    private readonly grid: Grid,
    private readonly entities: Entities,
    private readonly known: KnownList,
    private readonly marks: Marks,
  ) {}

  /** `forgetRadius` is undefined when rules decide, which check all known entities anyway. */
  update(focus: Focus, radius: number, forgetRadius: number | undefined, seesAll: boolean): void {
    const { slack, generation } = this.grid;
    const outer = (radius + 2 * slack) * MARGIN;
    const inner = forgetRadius === undefined ? -1 : Math.max(0, Math.min(forgetRadius - 2 * slack, radius) / MARGIN);
    const isCurrent =
      outer === this.outer &&
      inner === this.inner &&
      seesAll === this.seesAll &&
      generation === this.generation &&
      this.unknown.length + this.border.length <= this.lengthLimit &&
      (seesAll || this.isAnchoredNear(focus));
    if (isCurrent && this.takeMoves()) return;
    this.outer = outer;
    this.inner = inner;
    this.seesAll = seesAll;
    this.rebuild(focus.eyes);
  }

  /** Call in place of `update` in a patch that skips this client, which then misses that patch's moves. */
  invalidate(): void {
    this.generation = -1;
  }

  /** Drops the marked slots, which have entered. */
  removeMarked(): void {
    const { unknown, marks } = this;
    let kept = 0;
    for (const slot of unknown) if (!marks.has(slot)) unknown[kept++] = slot;
    while (unknown.length > kept) unknown.pop();
  }

  noteEntry(slot: number): void {
    if (this.inner >= 0) this.border.push(slot);
  }

  private isAnchoredNear({ eyes, firstEye, eyeCount }: Focus): boolean {
    if (eyeCount === 1) return this.hasOneAnchor && this.isNear(firstEye, this.firstAnchor);
    return eyes.length === this.anchors.length && eyes.every((eye, i) => this.isNear(eye, this.anchors[i]));
  }

  private isNear({ x, y, z, layer }: Eye, anchor: Eye): boolean {
    const { slack } = this.grid;
    return layer === anchor.layer && anchor.distanceSquared(x, y, z) <= slack * slack;
  }

  /** Returns false if so many came that a rebuild is quicker. */
  private takeMoves(): boolean {
    const { buckets, coversWorld, unknown } = this;
    const { firstLinks, links, moves } = this.grid;
    const { items } = links;
    const limit = unknown.length + 32;
    if (coversWorld || !this.hasOneAnchor) {
      for (let link = 0; link < links.length && coversWorld; link += LINK)
        this.takeMove(items[link], items[link + 1], limit);
      for (let i = 0; i < buckets.length && !coversWorld; i++) {
        for (let link = firstLinks[buckets[i] & (MOVE_BUCKETS - 1)]; link !== NONE; link = items[link + 2]) {
          this.takeMove(items[link], items[link + 1], limit);
        }
      }
      return unknown.length <= limit;
    }

    const { x, y, z } = this.firstAnchor;
    const { outer } = this;
    const inner = this.inner * this.inner;
    for (let i = 0; i < buckets.length; i++) {
      for (let link = firstLinks[buckets[i] & (MOVE_BUCKETS - 1)]; link !== NONE; link = items[link + 2]) {
        const at = items[link];
        const now = squared(moves[at] - x, moves[at + 1] - y, moves[at + 2] - z);
        const before = squared(moves[at + FORMER] - x, moves[at + FORMER + 1] - y, moves[at + FORMER + 2] - z);
        const reach = outer + moves[at + SIZE];
        const comes = now <= reach * reach && !(before <= outer * outer);
        if (comes || (before < inner && !(now < inner))) this.takeMove(at, items[link + 1], limit);
      }
    }
    return unknown.length <= limit;
  }

  private takeMove(move: number, slot: number, limit: number): void {
    const { moves } = this.grid;
    const { unknown } = this;
    if (this.isInner(moves, move + FORMER) && !this.isInner(moves, move)) this.border.push(slot);
    if (unknown.length > limit || !this.reaches(moves, move)) return;
    if (!this.mixesLayers && this.reaches(moves, move + FORMER)) return;
    if (!unknown.includes(slot) && this.known.indexOf(slot) < 0) unknown.push(slot);
  }

  private isInner(places: Float64Array, at: number): boolean {
    const { inner, anchors } = this;
    return inner > 0 && anchors[0].distanceSquared(places[at], places[at + 1], places[at + 2]) < inner * inner;
  }

  private reaches(places: Float64Array, at: number): boolean {
    if (this.seesAll) return !Number.isNaN(places[at]);
    const reach = this.outer + places[at + SIZE];
    const { anchors } = this;
    for (let i = 0; i < anchors.length; i++) {
      if (anchors[i].distanceSquared(places[at], places[at + 1], places[at + 2]) <= reach * reach) return true;
    }
    return false;
  }

  private rebuild(eyes: readonly Eye[]): void {
    const { grid, known, marks, unknown, border } = this;
    const slotCount = this.entities.nodes.length;
    this.anchors[0] = this.firstAnchor;
    copyEyes(eyes, this.anchors);
    this.hasOneAnchor = eyes.length === 1;
    this.generation = grid.generation;
    this.coversWorld = this.seesAll || !this.findBuckets();
    this.mixesLayers = eyes.length > 1 && !this.coversWorld && eyes.some(({ layer }) => layer !== eyes[0].layer);
    marks.clear(slotCount);
    for (let index = 0; index < known.length; index++) marks.add(known.slot(index));

    empty(unknown);
    empty(border);
    if (this.coversWorld) {
      for (let slot = 0; slot < slotCount; slot++) {
        if (!marks.has(slot) && this.reaches(grid.anchors, slot * PLACE)) unknown.push(slot);
        else if (this.isInner(grid.anchors, slot * PLACE)) marks.delete(slot);
      }
    } else {
      for (const anchor of this.anchors) this.gather(anchor);
    }
    // The known entities that are well within range have lost their marks.
    for (let index = 0; index < known.length && this.inner >= 0; index++) {
      if (marks.has(known.slot(index))) border.push(known.slot(index));
    }
    this.lengthLimit = Math.ceil((unknown.length + border.length) * 1.5) + 32;
  }

  private gather({ x, y, z }: Eye): void {
    const { marks, unknown, outer } = this;
    const inner = this.inner > 0 ? this.inner * this.inner : 0;
    for (const bucket of this.buckets) {
      const filed = this.grid.buckets[bucket];
      if (filed === undefined) continue;
      for (let at = 0; at < filed.length; at += FILED) {
        const distance = squared(filed[at] - x, filed[at + 1] - y, filed[at + 2] - z);
        const reach = outer + filed[at + SIZE];
        if (distance > reach * reach) continue;
        const slot = filed[at + FILED_SLOT] | 0;
        if (!marks.has(slot)) {
          marks.add(slot);
          unknown.push(slot);
        } else if (distance < inner) {
          marks.delete(slot);
        }
      }
    }
  }

  /** Lists each bucket once. Returns false if the cells are too many to list. */
  private findBuckets(): boolean {
    const { grid, buckets } = this;
    const reach = this.outer + grid.largestSize;
    const span = (2 * reach) / grid.cellSize + 1;
    if (span * span * (grid.hasDepth ? span : 1) > MAX_CELLS) return false;
    const add = (bucket: number): void => {
      if (!buckets.includes(bucket)) buckets.push(bucket);
    };
    empty(buckets);
    add(grid.giantBucket);
    for (const { x, y, z, layer } of this.anchors) {
      if (Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) / grid.cellSize > MAX_COORDINATE_CELLS) return false;
      const layerHash = hashLayer(layer);
      const lastLevel = grid.hasDepth ? grid.cell(z + reach) : 0;
      for (let level = grid.hasDepth ? grid.cell(z - reach) : 0; level <= lastLevel; level++) {
        for (let row = grid.cell(y - reach), lastRow = grid.cell(y + reach); row <= lastRow; row++) {
          for (let column = grid.cell(x - reach), last = grid.cell(x + reach); column <= last; column++) {
            add(grid.bucket(column, row, level, 0));
            if (layerHash !== 0) add(grid.bucket(column, row, level, layerHash));
          }
        }
      }
    }
    return true;
  }
}

function squared(dx: number, dy: number, dz: number): number {
  return dx * dx + dy * dy + dz * dz;
}

/** Setting the length to zero would give up the array's storage. */
function empty(list: number[]): void {
  while (list.length > 0) list.pop();
}
