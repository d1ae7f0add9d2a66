/** What the load tool's processes agree on. */
import { SCENARIOS } from "../scenarios.js";

export const SCENARIO = SCENARIOS["open-world"];
export const SYSTEMS = ["interest", "stateview"] as const;
export const HOST = "127.0.0.1";
export const ROOM = "world";
/** Each client follows a moving entity of its own. */
export const MAX_CLIENTS = SCENARIO.movers;
/** The first clients are real SDK clients, and the rest are bare sockets. */
export const SDK_CLIENTS = 4;
/** The room's last message. It carries the number of game steps taken. */
export const END = "end";

export type SystemName = (typeof SYSTEMS)[number];

export interface Step {
  system: SystemName;
  clients: number;
  seconds: number;
}

export interface BotJob extends Step {
  port: number;
}

export interface Timing {
  ticks: number;
  patchesPerSecond: number;
  medianMs: number;
  p99Ms: number;
  /** Shares of the ticks' time. The rest is the serializer's, with the grid where there is one. */
  gameShare: number;
  socketShare: number;
  /** The share of all time, between ticks too, in which the server's thread was working. */
  busyShare: number;
  /** Clients that were gone at the end, or whose socket had refused bytes at any tick. */
  clientsBehind: number;
}

/** Joining and warming up take a few seconds, so a step that needs this long is stuck. */
export function deadlineMs({ seconds }: Step): number {
  return (seconds + 90) * 1000;
}
