import type { ZoneMap } from "../shared/map.js";
import type { Place } from "../shared/protocol.js";
import { PATCH_MS } from "../shared/rules.js";

/** Moves for one step, sliding along walls. Returns whether the way was clear. */
export function advance(body: Place, angle: number, speed: number, map: ZoneMap): boolean {
  const stride = (speed * PATCH_MS) / 1000;
  const x = body.x + Math.cos(angle) * stride;
  const y = body.y + Math.sin(angle) * stride;
  const isClearAcross = map.isFree(x, body.y);
  if (isClearAcross) body.x = x;
  const isClearDown = map.isFree(body.x, y);
  if (isClearDown) body.y = y;
  return isClearAcross && isClearDown;
}

export function angleTo(from: Place, to: Place): number {
  return Math.atan2(to.y - from.y, to.x - from.x);
}

export function randomBelow(limit: number): number {
  return Math.floor(Math.random() * limit);
}
