import { CellRecord } from "../../spatial/cells.js";
import type { Tiles } from "../../viewers/settings.js";

/** A longer line counts as blocked, so that an endless radius cannot stall a patch. */
const MAX_SIGHT_CELLS = 4096;
/** Keeps the edge of an entity that touches a wall out of that wall's tile. */
const EDGE = 0.999;

/** Both ends of the line at hand, in tiles. An argument would be boxed wherever V8 does not inline the walk. */
const ends = new Float64Array(4);

/** Whether the tiles let a point see the entity with this record. */
export function isClear(
  tiles: Tiles,
  from: { readonly x: number; readonly y: number },
  coordinates: Float64Array,
  record: number,
  size: number,
): boolean {
  const { cellSize, blocked } = tiles;
  ends[0] = from.x / cellSize;
  ends[1] = from.y / cellSize;
  ends[2] = coordinates[record] / cellSize;
  ends[3] = coordinates[record | CellRecord.Y] / cellSize;
  return size > 0 ? showsAnyOf(blocked, size / cellSize) : walk(blocked);
}

/** Tries its centre and both its edges. It stands on the tiles whose middles are within its size along both axes. */
function showsAnyOf(blocked: Tiles["blocked"], size: number): boolean {
  if (walk(blocked)) return true;
  const x = ends[2];
  const y = ends[3];
  const blocks = (column: number, row: number): boolean =>
    blocked(column, row) && !(Math.abs(column + 0.5 - x) < size && Math.abs(row + 0.5 - y) < size);
  if (walk(blocks)) return true;
  const dx = x - ends[0];
  const dy = y - ends[1];
  const share = (EDGE * size) / Math.sqrt(dx * dx + dy * dy);
  for (let side = -1; side <= 1; side += 2) {
    ends[2] = x - side * share * dy;
    ends[3] = y + side * share * dx;
    if (!blocks(Math.floor(ends[2]), Math.floor(ends[3])) && walk(blocks)) return true;
  }
  return false;
}

/** The tiles at both ends never block, so walls themselves can be seen. */
function walk(blocked: Tiles["blocked"]): boolean {
  // Always from the left end, so that a line through a corner meets the same tiles both ways.
  const first = (+(ends[2] < ends[0]) | (+(ends[2] === ends[0]) & +(ends[3] < ends[1]))) << 1;
  const x = ends[first];
  const y = ends[first | 1];
  const endX = ends[first ^ 2];
  const endY = ends[first ^ 3];
  const firstColumn = Math.floor(x);
  const firstRow = Math.floor(y);
  const length = Math.floor(endX) - firstColumn + Math.abs(Math.floor(endY) - firstRow);
  if (!(length <= MAX_SIGHT_CELLS)) return false;

  // Which border comes next is as good as random, so the walk uses 30-bit integers and has no branch on it.
  const scale = 1 << (Math.clz32(length + 1) - 2);
  const goesDown = +(endY >= y);
  const width = (endX - x) * scale;
  const height = Math.abs(endY - y) * scale;
  const perRow = width | 0;
  const perBoth = (perRow + (height | 0)) | 0;
  const rowStep = (2 * goesDown - 1) | 0;
  // Negative while the next border is a column's.
  let lead = Math.floor((firstColumn + 1 - x) * height - Math.abs(firstRow + goesDown - y) * width) | 0;
  let column = firstColumn;
  let row = firstRow;
  for (let left = length | 0; left > 1; left = (left - 1) | 0) {
    const isColumn = lead >> 31;
    column -= isColumn;
    row += rowStep & ~isColumn;
    lead = (lead - perRow + (perBoth & isColumn)) | 0;
    if (blocked(column, row)) return false;
  }
  return true;
}
