import type { Host } from "../classes.js";
import type { World } from "../state.js";

export interface BenchClient {
  sessionId: string;
  state: number;
  view?: Host;
  raw(bytes: Uint8Array): void;
  rawUnreliable?(bytes: Uint8Array): void;
}

/** How far what a client holds may be from the truth. */
export interface Accuracy {
  position: number;
  heading: number;
  /** Patches after a join or a jump in which entities may be missing. */
  fillPatches: number;
  /** Patches by which a value may lag. */
  lagPatches: number;
  /** Patches by which an entity may enter late. */
  entryPatches?: number;
  sendsEverything?: boolean;
  remembers?: boolean;
  holdsIds?: boolean;
}

export interface Decoding {
  handshake(): Uint8Array;
  wire: "compact" | "schema";
  /** For a room in which some clients have the stock wire instead. */
  isStock?(index: number): boolean;
  accuracy: Accuracy;
}

/** One way of getting a simulation to its clients. */
export interface System {
  /** A system may leave out the full state of a client that joins before the measuring and is not decoded. */
  join(client: BenchClient, index: number, needsFullState: boolean): void;
  leave?(client: BenchClient): void;
  patch(clients: BenchClient[]): void;
  /** Takes a client's acknowledgement. Only a system that has this gets a channel for datagrams. */
  receive?(client: BenchClient, message: Uint8Array): void;
  bytesPerTick?: number;
  /** Whether the last patch left anything for a later one. */
  isBehind?(): boolean;
  /** Buffers that are far larger than needed, to spare the system time. They do not count as its memory. */
  reservedBytes?: number;
  /** The last patch's milliseconds. */
  phases?(): Record<string, number>;
  /** Undefined if the benchmark has no decoder for the system. Then `verify` must be given. */
  decoding?: Decoding;
  verify?(): void;
}

/** The game's state comes first, so that memory can be measured between it and the system. */
export interface Setup {
  game: Pick<World, "plan" | "write">;
  start(): System;
}
