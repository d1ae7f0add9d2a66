import { CellRecord } from "../../spatial/cells.js";
import type { Tiles } from "../../viewers/settings.js";

/** A longer line counts as blocked, so that an endless radius cannot stall a patch. */
const MAX_SIGHT_CELLS = 4096;
/** Keeps the edge of an entity that touches a wall out of that wall's tile. */
const EDGE = 0.999;

/** Both ends of the line at hand, in tiles. An argument would be boxed wherever V8 does not inline the walk. */
const ends = new Float64Array(4);
/** The entity at hand in tiles: its place, and its size. It stands on those whose middles are within that along both axes. */
const body = new Float64Array(3);
/** The column and the row at which the last walk was blocked. */
const blocker = new Float64Array(2);

/** A place, and a tile that has hidden it or NaN. */
export enum Shade {
  X,
  Y,
  Column,
  Row,
}

interface Eye {
  readonly x: number;
  readonly y: number;
}

/** Whether the tiles let a point see the entity with this record. */
export function isClear(tiles: Tiles, from: Eye, coordinates: Float64Array, record: number, size: number): boolean {
  const { cellSize, blocked } = tiles;
  ends[0] = from.x / cellSize;
  ends[1] = from.y / cellSize;
  ends[2] = coordinates[record] / cellSize;
  ends[3] = coordinates[record + CellRecord.Y] / cellSize;
  body[0] = ends[2];
  body[1] = ends[3];
  body[2] = size / cellSize;
  return walk(blocked) || (size > 0 && showsAnEdge(blocked));
}

/** True only if a tile hides the place. The one that last did mostly still does, which gains 1.15x on walls. */
export function staysShaded(tiles: Tiles, from: Eye, shades: Float64Array, at: number): boolean {
  const { cellSize } = tiles;
  const dx = shades[at + Shade.X] - from.x;
  const dy = shades[at + Shade.Y] - from.y;
  const toTileX = (shades[at + Shade.Column] + 0.5) * cellSize - from.x;
  const toTileY = (shades[at + Shade.Row] + 0.5) * cellSize - from.y;
  const width = (Math.abs(dx) + Math.abs(dy)) * cellSize;
  const along = toTileX * dx + toTileY * dy;
  const crosses = Math.abs(toTileX * dy - toTileY * dx) < (EDGE * width) / 2;
  const isBetween = along > 0.75 * width && dx * dx + dy * dy - along > 0.75 * width;
  try {
    if (crosses && isBetween && tiles.blocked(shades[at + Shade.Column], shades[at + Shade.Row])) return true;
    blocker[0] = Number.NaN;
    if (Number.isNaN(dx) || isClear(tiles, from, shades, at + Shade.X, 0)) return false;
  } catch {
    // The filter is asked next, and reports it.
    return false;
  }
  shades[at + Shade.Column] = blocker[0];
  shades[at + Shade.Row] = blocker[1];
  return true;
}

function showsAnEdge(blocked: Tiles["blocked"]): boolean {
  const dx = body[0] - ends[0];
  const dy = body[1] - ends[1];
  const share = (EDGE * body[2]) / Math.sqrt(dx * dx + dy * dy);
  for (let side = -1; side <= 1; side += 2) {
    ends[2] = body[0] - side * share * dy;
    ends[3] = body[1] + side * share * dx;
    const column = Math.floor(ends[2]);
    const row = Math.floor(ends[3]);
    if ((!blocked(column, row) || isUnderBody(column, row)) && walk(blocked)) return true;
  }
  return false;
}

function isUnderBody(column: number, row: number): boolean {
  return Math.abs(column + 0.5 - body[0]) < body[2] && Math.abs(row + 0.5 - body[1]) < body[2];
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
    if (!blocked(column, row) || isUnderBody(column, row)) continue;
    blocker[0] = column;
    blocker[1] = row;
    return false;
  }
  return true;
}
