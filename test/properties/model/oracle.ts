/** What a client should hold, worked out by brute force from the server's state. */
import { ANGLE_BITS, STEP } from "./game.js";

export const RADIUS = 20;
export const FORGET_RADIUS = 24;
export const CONE = { angle: 2.5, heading: "heading", exceptWithin: 4 };
export const WALLS = { cellSize: 5, blocked: (column, row) => (column * 7 + row * 3) % 11 === 0 };

export const POSITION_TOLERANCE = { error: STEP / 2, period: 0 };
const HEADING_TOLERANCE = { error: Math.PI / 2 ** ANGLE_BITS, period: 2 * Math.PI };

function cell(value) {
  return Math.floor(value / WALLS.cellSize);
}

/** The shares of the way at which a line enters and leaves one column or row. */
function span(from, to, index) {
  const [a, b] = [index, index + 1].map((edge) => (edge * WALLS.cellSize - from) / (to - from));
  return a > b ? [b, a] : [a, b];
}

function crossesWall([x0, y0], [x1, y1]) {
  for (let column = cell(Math.min(x0, x1)); column <= cell(Math.max(x0, x1)); column++) {
    for (let row = cell(Math.min(y0, y1)); row <= cell(Math.max(y0, y1)); row++) {
      const isEnd = (column === cell(x0) && row === cell(y0)) || (column === cell(x1) && row === cell(y1));
      if (isEnd || !WALLS.blocked(column, row)) continue;
      const [across, down] = [span(x0, x1, column), span(y0, y1, row)];
      if (Math.max(across[0], down[0]) < Math.min(across[1], down[1])) return true;
    }
  }
  return false;
}

/** Whether the rules let the player see the entity within this radius. `lenient` leaves out those that linger. */
export function isSeen(game, rules, player, entity, radius, lenient = false) {
  if (player.targets.includes(entity) || player.pins.has(entity) || player.seeAll) return true;
  if (rules?.visible && entity.stealthy) return false;
  const position = game.positionOf(entity);
  const size = rules?.size ? entity.size : 0;
  return player.targets.some((eye) => {
    if (!eye.isPoint && !game.homes.has(eye)) return false;
    const from = eye.isPoint ? [eye.x, eye.y, 0] : game.positionOf(eye);
    const dx = position[0] - from[0];
    const dy = position[1] - from[1];
    const distance = Math.hypot(dx, dy, position[2] - from[2]) - size;
    if (distance > radius || (rules?.layer && entity.floor !== (eye.isPoint ? eye.layer : eye.floor))) return false;
    if (lenient) return true;
    if (rules?.lineOfSight && crossesWall(from, position)) return false;
    if (!rules?.fieldOfView || eye.isPoint || distance <= CONE.exceptWithin || Math.hypot(dx, dy) <= size) return true;
    const turn = Math.atan2(dy, dx) - eye.heading;
    return (
      Math.abs(Math.atan2(Math.sin(turn), Math.cos(turn))) <= CONE.angle / 2 + Math.asin(size / Math.hypot(dx, dy))
    );
  });
}

export function toleranceOf(game, name) {
  if (!game.plan.hasPrecision) return undefined;
  if (name === "heading") return HEADING_TOLERANCE;
  return name === "x" || name === "y" || (name === "z" && game.plan.hasDepth) ? POSITION_TOLERANCE : undefined;
}

export function isClose(actual, expected, { error, period }) {
  const difference = actual - expected;
  return Math.abs(period ? difference - period * Math.round(difference / period) : difference) <= error + 1e-4;
}
