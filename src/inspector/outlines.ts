/** Turns a viewpoint into the shapes that the page draws, with the reach that the scan itself uses. */
import type { Pipeline } from "../server/room/pipeline.js";
import type { Viewpoint } from "../server/viewers/focus.js";
import { type Area, Reach } from "../server/viewers/reach.js";
import type { Tier } from "../server/viewers/settings.js";
import type { Outline } from "./protocol.js";

export interface Sketch {
  /** Indexes of the collections whose own radius and tiers to leave out. */
  hidden: readonly number[];
  usesDepth: boolean;
  seesAll: boolean;
  /** Undefined where no cone may be drawn. */
  heading: number | undefined;
}

export function outlinesOf({ settings }: Pipeline, viewpoint: Viewpoint, sketch: Sketch): Outline[] {
  const { x } = viewpoint;
  const y = sketch.usesDepth ? viewpoint.z : viewpoint.y;
  const reach = new Reach(settings);
  const outlines: Outline[] = [];

  const addCircle = (role: Outline["role"], label: string, radius: number, tier?: number): void => {
    if (radius < Infinity) outlines.push({ kind: "circle", role, label, x, y, radius, tier });
  };
  const addArea = (role: Outline["role"], name: string, { isBox, radius, halfWidth, halfHeight }: Area): void => {
    // A box has no limit along the third coordinate, so from that side only its width shows.
    const height = sketch.usesDepth ? 0 : 2 * halfHeight;
    if (isBox) outlines.push({ kind: "box", role, label: `${name}box`, x, y, width: 2 * halfWidth, height });
    else addCircle(role, `${name}radius`, radius);
  };
  const addReach = (name: string, ownRadius: number | undefined): void => {
    if (sketch.seesAll) return;
    const { learn, forget } = reach.set(viewpoint, ownRadius);
    addArea("view", name, learn);
    const isWider = forget.isBox ? forget.halfWidth > learn.halfWidth : forget.radius > learn.radius;
    if (isWider) addArea("forget", `${name}forget `, forget);
  };
  const addTiers = (name: string, tiers: readonly Tier[]): void => {
    for (const [i, { within, every }] of tiers.entries())
      addCircle("tier", `${name}tier ${i}: every ${every}`, within, i);
  };

  addReach("", undefined);
  addTiers("", settings.tiers);
  for (const [index, { path, radius, tiers = [] }] of settings.collections.entries()) {
    if (sketch.hidden.includes(index)) continue;
    if (radius !== undefined) addReach(`${path}: `, radius);
    addTiers(`${path}: `, tiers);
  }
  const { cone } = settings;
  const { heading } = sketch;
  if (cone && heading !== undefined && !sketch.usesDepth && !sketch.seesAll) {
    const radius = viewpoint.learnRadius;
    if (radius < Infinity)
      outlines.push({ kind: "cone", role: "view", label: "", x, y, radius, heading, angle: cone.angle });
    if (cone.exceptWithin > 0) addCircle("view", "no cone", cone.exceptWithin);
  }
  return outlines;
}
