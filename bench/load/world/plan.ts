/** What the processes of a world's load test agree on. */
import { SCENARIO, type Step } from "../plan.js";

/** Each zone is an open world. The band gives one of these four as many ghosts as a zone with eight neighbours has. */
export const GRID = { columns: 2, rows: 2, size: SCENARIO.side, band: 140 };
export const ZONES = GRID.columns * GRID.rows;
/** SDK clients that circle the corner where the zones meet. */
export const CROSSERS = 8;

export interface ZoneJob extends Step {
  redisPort: number;
  zone: number;
}

export interface Address {
  port: number;
  roomId: string;
}

export interface ZoneFigures {
  ghosts: number;
  patchesPerSecond: number;
  p99Ms: number;
  /** For each patch. */
  cpuMs: number;
  publishedBytes: number;
}

export interface Crossings {
  /** From the last frame of one zone to the first of the next. */
  gapsMs: number[];
}

export interface PatchFigures {
  ghosts: number;
  loneMs: number;
  zoneMs: number;
  ratio: number;
}
