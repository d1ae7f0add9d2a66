import type { Walls } from "./settings.js";

/** A longer line counts as blocked, so that an endless radius cannot stall a patch. */
export const MAX_SIGHT_CELLS = 4096;

/** Walks the tiles between two points. The tiles at both ends never block, so walls themselves can be seen. */
export function isLineClear(walls: Walls, fromX: number, fromY: number, toX: number, toY: number): boolean {
  const x = fromX / walls.cellSize;
  const y = fromY / walls.cellSize;
  const dx = toX / walls.cellSize - x;
  const dy = toY / walls.cellSize - y;
  let column = Math.floor(x);
  let row = Math.floor(y);
  let columnsLeft = Math.abs(Math.floor(toX / walls.cellSize) - column);
  let rowsLeft = Math.abs(Math.floor(toY / walls.cellSize) - row);
  if (columnsLeft + rowsLeft > MAX_SIGHT_CELLS) return false;

  // The fractions of the line at which it next crosses a column's and a row's border.
  let nextColumnAt = (dx > 0 ? column + 1 - x : x - column) / Math.abs(dx);
  let nextRowAt = (dy > 0 ? row + 1 - y : y - row) / Math.abs(dy);
  while (columnsLeft + rowsLeft > 1) {
    if (rowsLeft === 0 || (columnsLeft > 0 && nextColumnAt < nextRowAt)) {
      column += Math.sign(dx);
      nextColumnAt += 1 / Math.abs(dx);
      columnsLeft--;
    } else {
      row += Math.sign(dy);
      nextRowAt += 1 / Math.abs(dy);
      rowsLeft--;
    }
    if (walls.blocked(column, row)) return false;
  }
  return true;
}
