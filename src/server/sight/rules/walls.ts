import type { Walls } from "../../viewers/settings.js";

/** A longer line counts as blocked, so that an endless radius cannot stall a patch. */
const MAX_SIGHT_CELLS = 4096;

/** Walks the tiles between two points. The tiles at both ends never block, so walls themselves can be seen. */
export function isLineClear(walls: Walls, fromX: number, fromY: number, toX: number, toY: number): boolean {
  const { cellSize, blocked } = walls;
  const x = fromX / cellSize;
  const y = fromY / cellSize;
  const endX = toX / cellSize;
  const endY = toY / cellSize;
  const firstColumn = Math.floor(x);
  const firstRow = Math.floor(y);
  const length = Math.abs(Math.floor(endX) - firstColumn) + Math.abs(Math.floor(endY) - firstRow);
  if (length > MAX_SIGHT_CELLS) return false;

  // Which border comes next is as good as random, so the walk uses 30-bit integers and has no branch on it.
  const scale = 1 << (Math.clz32(length + 1) - 2);
  const goesRight = +(endX >= x);
  const goesDown = +(endY >= y);
  const width = Math.abs(endX - x) * scale;
  const height = Math.abs(endY - y) * scale;
  const perRow = width | 0;
  const perColumn = height | 0;
  const columnStep = (2 * goesRight - 1) | 0;
  const rowStep = (2 * goesDown - 1) | 0;
  // Negative while the next border is a column's.
  let lead = Math.floor(Math.abs(firstColumn + goesRight - x) * height - Math.abs(firstRow + goesDown - y) * width) | 0;
  let column = firstColumn;
  let row = firstRow;
  for (let left = length | 0; left > 1; left = (left - 1) | 0) {
    const isColumn = lead >> 31;
    column += columnStep & isColumn;
    row += rowStep & ~isColumn;
    lead = (lead + (perColumn & isColumn) - (perRow & ~isColumn)) | 0;
    if (blocked(column, row)) return false;
  }
  return true;
}
