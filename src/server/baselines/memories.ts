import { Place } from "../model/entity-table.js";
import { type Location, loadLocation, storeLocation } from "../model/location.js";
import { grown } from "../tables/arrays.js";

/** The columns of `Memories.rows`. */
export enum Memory {
  /** -1 in a row that is free. */
  Slot,
  Handle,
  /** These two are as in the known list. */
  Version,
  SentAt,
  /** The capture from which it waits for a journal, or -1 if the replica has a backlog. */
  Baseline,
  /** The ones that left view just before and just after it, or -1. A free row has the next free one. */
  Older,
  Newer,
  Stride = 8,
}

const GOLDEN_RATIO = 0x9e3779b1 | 0;

/** The entities that one client remembers. There may be thousands, so it keeps no object for one and visits few. */
export class Memories {
  count = 0;
  /** No row past this one has been used. */
  end = 0;
  oldest = -1;
  private newest = -1;
  private firstFree = -1;
  private cells: Int32Array = new Int32Array(0);
  /** Where it last saw each, in `Place` columns. */
  private places: Float64Array = new Float64Array(0);
  /** The first two coordinates of each place again, which are quick to go through. NaN in a row that is free. */
  spots: Float32Array = new Float32Array(0);
  /** None that it has had was larger. */
  largestSize = 0;
  private readonly layers: unknown[] = [];
  /** A hash table of pairs: a slot plus 1, and its row. At most half full. */
  private index: Int32Array = new Int32Array(16);

  get(row: number, column: Memory): number {
    return this.cells[(row << 3) | column];
  }

  /** -1 if it has none. */
  rowOf(slot: number): number {
    const at = this.find(slot);
    return this.index[at] === 0 ? -1 : this.index[at | 1];
  }

  placeOf(row: number, location: Location): Location {
    loadLocation(this.places, row * Place.Stride, location);
    location.layer = this.layers.length > 0 ? this.layers[row] : undefined;
    return location;
  }

  /** Returns its row. */
  add(slot: number, handle: number, version: number, sentAt: number, baseline: number, place: Location): number {
    const row = this.firstFree >= 0 ? this.firstFree : this.end++;
    if (row === this.firstFree) this.firstFree = this.get(row, Memory.Newer);
    else if (row << 3 === this.cells.length) this.grow();
    const { cells, layers } = this;
    const at = row << 3;
    cells[at] = slot;
    cells[at | Memory.Handle] = handle;
    cells[at | Memory.Version] = version;
    cells[at | Memory.SentAt] = sentAt;
    cells[at | Memory.Baseline] = baseline;
    // The chain is read after a failed patch too, so it must end at every step.
    const { newest } = this;
    this.link(row, -1);
    this.link(newest, row);
    storeLocation(this.places, row * Place.Stride, place);
    this.spots[2 * row] = place.x;
    this.spots[2 * row + 1] = place.y;
    if (place.size > this.largestSize) this.largestSize = place.size;
    while (place.layer !== undefined && layers.length < row) layers.push(undefined);
    if (place.layer !== undefined || row < layers.length) layers[row] = place.layer;
    if (4 * ++this.count > this.index.length) this.rehash();
    else this.enter(slot, row);
    return row;
  }

  setVersion(row: number, version: number): void {
    this.cells[(row << 3) | Memory.Version] = version;
  }

  remove(row: number): void {
    const { index, cells } = this;
    const wrap = index.length - 2;
    // The later entries of its run move up, so that no search ends at the gap.
    let gap = this.find(cells[row << 3]);
    for (let at = (gap + 2) & wrap; index[at] !== 0; at = (at + 2) & wrap) {
      if (((at - this.homeOf(index[at] - 1)) & wrap) < ((at - gap) & wrap)) continue;
      index[gap] = index[at];
      index[gap | 1] = index[at | 1];
      gap = at;
    }
    index[gap] = 0;
    this.link(this.get(row, Memory.Older), this.get(row, Memory.Newer));
    cells[row << 3] = -1;
    this.spots[2 * row] = Number.NaN;
    cells[(row << 3) | Memory.Newer] = this.firstFree;
    if (row < this.layers.length) this.layers[row] = undefined;
    this.firstFree = row;
    this.count--;
  }

  private link(older: number, newer: number): void {
    if (older < 0) this.oldest = newer;
    else this.cells[(older << 3) | Memory.Newer] = newer;
    if (newer < 0) this.newest = older;
    else this.cells[(newer << 3) | Memory.Older] = older;
  }

  private homeOf(slot: number): number {
    const wrap = this.index.length - 2;
    return (Math.imul(slot, GOLDEN_RATIO) >>> Math.clz32(wrap)) & wrap;
  }

  private find(slot: number): number {
    const { index } = this;
    let at = this.homeOf(slot);
    while (index[at] !== 0 && index[at] !== slot + 1) at = (at + 2) & (index.length - 2);
    return at;
  }

  private enter(slot: number, row: number): void {
    const at = this.find(slot);
    this.index[at] = slot + 1;
    this.index[at | 1] = row;
  }

  private rehash(): void {
    this.index = new Int32Array(2 * this.index.length);
    for (let row = 0; row < this.end; row++)
      if (this.get(row, Memory.Slot) >= 0) this.enter(this.get(row, Memory.Slot), row);
  }

  private grow(): void {
    this.cells = grown(this.cells, (2 * this.end + 8) * Memory.Stride);
    const rows = this.cells.length / Memory.Stride;
    this.places = grown(this.places, rows * Place.Stride);
    this.spots = grown(this.spots, 2 * rows);
  }
}
