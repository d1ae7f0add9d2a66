import type { Viewpoint } from "../viewers/focus.js";

/** Numbered circles by place, for one patch. A search finds all that it must, and some others. */
export class Earshots {
  /** By layer, by the size of the cells, and by cell. A circle is in each cell that its bounding square touches. */
  private readonly layers = new Map<unknown, Map<number, Map<number, number[]>>>();

  get isEmpty(): boolean {
    return this.layers.size === 0;
  }

  /** No cell is smaller than `minSize`. Without a layer, a circle is on all. */
  constructor(private readonly minSize: number) {}

  add(number: number, x: number, y: number, layer: unknown, radius: number): void {
    const size = 2 ** Math.ceil(Math.log2(Math.max(2 * radius, this.minSize)));
    const grids = this.layers.get(layer) ?? new Map<number, Map<number, number[]>>();
    const cells = grids.get(size) ?? new Map<number, number[]>();
    this.layers.set(layer, grids.set(size, cells));
    const add = (key: number): unknown => cells.get(key)?.push(number) ?? cells.set(key, [number]);
    if (!visitCells(x, y, radius, size, 9, add)) add(EVERYWHERE);
  }

  /** Adds to `found` the circles that may come within `reach` of the viewpoint. */
  search({ x, y, layer }: Viewpoint, reach: number, found: Set<number>): void {
    const take = (numbers: readonly number[] | undefined): void => {
      for (let i = 0; numbers && i < numbers.length; i++) found.add(numbers[i]);
    };
    for (const own of layer === undefined ? [layer] : [layer, undefined]) {
      for (const [size, cells] of this.layers.get(own) ?? []) {
        take(cells.get(EVERYWHERE));
        if (!visitCells(x, y, reach, size, cells.size, (key) => take(cells.get(key)))) cells.forEach(take);
      }
    }
  }
}

const EVERYWHERE = -1;
/** Beyond this, adding 1 to a cell's number might not change it. */
const MAX_CELL = 2 ** 52;

/** Returns false, having done nothing, if the square touches more than `limit` cells. Distant cells may share a key. */
function visitCells(
  x: number,
  y: number,
  half: number,
  size: number,
  limit: number,
  visit: (key: number) => unknown,
): boolean {
  const [left, right] = [Math.floor((x - half) / size), Math.floor((x + half) / size)];
  const [top, bottom] = [Math.floor((y - half) / size), Math.floor((y + half) / size)];
  if (!((right - left + 1) * (bottom - top + 1) <= limit && Math.abs(left) + Math.abs(top) < MAX_CELL)) return false;
  for (let column = left; column <= right; column++)
    for (let row = top; row <= bottom; row++) visit(((column & 0x7fff) << 15) | (row & 0x7fff));
  return true;
}
