// What the page and the room say to each other, besides the state.
import type { SeatReservation } from "@colyseus/sdk";

export const ROOM_NAME = "world";
export const ZONES = ["meadow", "cavern"] as const;
export const SWITCHES = ["tiers", "budget", "cone", "walls"] as const;
export const COLLECTIONS = ["players", "monsters", "loot", "towers"] as const;

export type Zone = (typeof ZONES)[number];
export type Switches = Record<(typeof SWITCHES)[number], boolean>;
export type Collection = (typeof COLLECTIONS)[number];

export interface Place {
  x: number;
  y: number;
}

export interface Seat extends SeatReservation {
  zone: Zone;
}

export interface Swing {
  player: string;
}

export interface Death {
  player: string;
  killer: string;
}

export interface Hit extends Place {
  damage: number;
  victim: "player" | "monster";
}

/** Rates are in bytes of state per second. Neither side of the comparison counts messages or socket framing. */
export interface Report {
  bytesPerSecond: number;
  /** Absent until the first measurement. */
  broadcastBytesPerSecond: number | undefined;
  entities: number;
  awake: number;
  deferred: number;
  pid: number;
}
