import { failure, show } from "../model/report.js";

/** The options that a running room can change. */
export const CHANGEABLE = [
  "radius",
  "forgetRadius",
  "box",
  "teleport",
  "tiers",
  "bytesPerTick",
  "scanEvery",
  "linger",
  "visible",
  "fieldOfView",
  "lineOfSight",
] as const;

/** The options as they are after a call of `configure`, still to be checked. */
export function withChanges(options: { radius?: number; forgetRadius?: number }, changes: unknown): object {
  if (typeof changes !== "object" || changes === null || Array.isArray(changes)) {
    throw failure(`configure() got ${show(changes)}. Pass an object such as { radius: 80 }.`);
  }
  const refused = Object.keys(changes).find((name) => !(CHANGEABLE as readonly string[]).includes(name));
  if (refused !== undefined) {
    throw failure(`configure() cannot change "${refused}". It takes ${CHANGEABLE.join(", ")}.`);
  }
  const { radius = 0, forgetRadius } = options;
  const next = { ...options, ...changes };
  if (!forgetRadius || "forgetRadius" in changes || typeof next.radius !== "number" || next.radius === radius)
    return next;
  // Their ratio holds for every reach, so it must not grow as the radius shrinks.
  return { ...next, forgetRadius: radius < Infinity ? next.radius * (forgetRadius / radius) : undefined };
}
