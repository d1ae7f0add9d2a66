import type { Host } from "../state.js";

export interface BenchClient {
  sessionId: string;
  state: number;
  view?: Host;
  raw(bytes: Uint8Array): void;
}

/** How far what a client holds may be from the truth. */
export interface Accuracy {
  position: number;
  heading: number;
  /** Patches after a join or a jump in which entities may be missing. */
  fillPatches: number;
  /** Patches by which a value may lag. */
  lagPatches: number;
  sendsEverything?: boolean;
}

export interface Decoding {
  handshake: Uint8Array;
  wire: "compact" | "schema";
  accuracy: Accuracy;
}

/** One way of getting a simulation to its clients. */
export interface System {
  /** The game's own writes, which are not timed. */
  write(): void;
  /** `isDecoded` clients must be sent their full state. */
  join(client: BenchClient, index: number, isDecoded: boolean): void;
  patch(clients: BenchClient[]): void;
  /** Undefined if the benchmark has no decoder for the system. Then `verify` must be given. */
  decoding?: Decoding;
  verify?(): void;
}
