import { scenarioOf } from "../traits.js";
/** What the load tool's processes agree on. */

export const SCENARIO = scenarioOf("open-world");
export const SYSTEMS = ["interest", "stateview"] as const;
export const TRANSPORTS = ["ws", "gateway"] as const;
export const HOST = "127.0.0.1";
export const ROOM = "world";
/** Each client follows a moving entity of its own. */
export const MAX_CLIENTS = SCENARIO.movers;
/** The first clients are real SDK clients, and the rest are bare sockets. */
export const SDK_CLIENTS = 4;
/** The room's last message. It carries an `Ending`. */
export const END = "end";
/** The message that every client sends, with a direction. */
export const INPUT = "move";

export type SystemName = (typeof SYSTEMS)[number];
export type TransportName = (typeof TRANSPORTS)[number];

export interface Setup {
  system: SystemName;
  transport: TransportName;
  /** Gateway processes. Missing for the transport's default. */
  processes?: number;
  /** From each client in a second. */
  inputs: number;
  seconds: number;
}

export interface Step extends Setup {
  clients: number;
}

export interface Ending {
  gameSteps: number;
  sentAt: number;
}

/** What the checked clients found at the end. */
export interface Sample {
  /** Entities that each held. */
  seen: number;
  /** How long the last message took to reach the last of them. */
  delayMs: number;
}

export interface BotJob extends Step {
  port: number;
  /** The zones of a world, which the bots are dealt out to. */
  addresses?: { port: number; roomId: string }[];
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
  /** Clients that were gone at the end, or had a backlog at any tick. */
  clientsBehind: number;
  /** Those that reached the room's handler, from all clients. */
  inputsPerSecond: number;
  /** CPU time for each patch: of the room's process, of the same before any client joined, and of all gateways. */
  roomCpuMs: number;
  emptyCpuMs: number;
  gatewayCpuMs: number;
}

/** Joining and warming up take a few seconds, so a step that needs this long is stuck. */
export function deadlineMs({ seconds }: Step): number {
  return (seconds + 90) * 1000;
}
