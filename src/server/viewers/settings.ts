import type { HostObject } from "../colyseus/schema/instances.js";
import type { Tier } from "../model/layout/routes.js";
import type { Box } from "./box.js";
import type { Viewer } from "./viewer.js";

export type { Tier };

export interface Tiles {
  cellSize: number;
  blocked(column: number, row: number): boolean;
}

export interface RayTest {
  test(target: HostObject, entity: HostObject): unknown;
  every: number;
}

export interface Cone {
  angle: number;
  heading(entity: HostObject): unknown;
  exceptWithin: number;
}

/** The options that decide who sees what, checked and with defaults filled in. */
export interface InterestSettings {
  radius: number;
  /** The radius before any `configure`. Collections' radii keep their ratio to it, so a lower one reveals nothing. */
  firstRadius: number;
  /** The forget radius divided by the radius. */
  forgetFactor: number;
  forgetRadius: number;
  box: Box | undefined;
  teleport: { distance: number; ticks: number; minRadius: number | undefined; isDefault: boolean } | undefined;
  /** Empty when every entity updates on every patch. The last tier reaches to infinity. */
  tiers: readonly Tier[];
  /** Whether any collection has tiers of its own. */
  hasCollectionTiers: boolean;
  bytesPerTick: number;
  /** Set once any viewer has been given a budget of its own. */
  hasViewerBudgets?: boolean;
  learnEvery: number;
  forgetEvery: number;
  visible: ((viewer: Viewer, entity: HostObject, target: HostObject) => boolean) | undefined;
  linger: number;
  cone: Cone | undefined;
  walls: Tiles | RayTest | undefined;
  /** Counts the calls of `configure`. */
  revision: number;
}
