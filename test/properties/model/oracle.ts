/** What a client should hold, worked out by brute force from the server's state. */
import { isWalledOff } from "../combined/oracle.js";
import { ANGLE_BITS, STEP } from "./game.js";

export const RADIUS = 20;
export const FORGET_RADIUS = 24;
export const CONE = { angle: 2.5, heading: "heading", exceptWithin: 4 };
export const WALLS = { cellSize: 5, blocked: (column, row) => (column * 7 + row * 3) % 11 === 0 };

export const POSITION_TOLERANCE = { error: STEP / 2, period: 0 };
const HEADING_TOLERANCE = { error: Math.PI / 2 ** ANGLE_BITS, period: 2 * Math.PI };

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
    if (rules?.lineOfSight && isWalledOff(WALLS, { x: from[0], y: from[1] }, { x: position[0], y: position[1] }, size))
      return false;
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
