import * as sdk from "@colyseus/sdk";
import { registerInterest } from "colyseus-interest/client";
import { SCENARIOS } from "./scenarios.js";
import { Simulation } from "./simulation.js";
import { type Entity, type Host, keyOf } from "./state.js";
import { quantile } from "./statistics.js";
import { SYSTEMS } from "./systems/index.js";
import type { Decoding } from "./systems/system.js";
import { readTrace } from "./trace.js";

const PATCHES = 200;
/** The first half lets the JIT settle, as it has in a client that has played for a few minutes. */
const DURATION_MS = 3000;

/** A client that keeps a sprite for each entity. With `like`, it shares that one's classes. */
export function newClient({ handshake, wire }: Decoding, like?: Host): Host {
  const client: Host = wire === "compact" ? new (registerInterest(sdk))() : new sdk.SchemaSerializer();
  if (like) {
    client.state = new like.state.constructor();
    client.decoder = new like.decoder.constructor(client.state, like.decoder.context);
  } else {
    client.handshake(handshake, { offset: 0 });
  }
  const $: Host = sdk.getStateCallbacks({ serializer: client } as Host);
  $(client.state).entities.onAdd((entity: Entity) => {
    const sprite = { x: 0, y: 0 };
    $(entity).onChange(() => {
      sprite.x = entity.x;
      sprite.y = entity.y;
    });
  });
  return client;
}

export function decodePatch(client: Host, patch: number, frames: readonly Uint8Array[]): void {
  for (const frame of frames) client[patch === 0 ? "setState" : "patch"](frame, { offset: 1 });
}

export interface DecodeJob {
  scenario: string;
  trace: string | undefined;
}

export interface DecodeResult extends DecodeJob {
  /** The median for one client's patch, callbacks included. */
  micros: number;
  stockMicros: number;
}

/** Returns a function that decodes one client's patches anew, and gives their median time. */
function record(system: string, { scenario, trace }: DecodeJob): () => number {
  const settings = SCENARIOS[scenario];
  const simulation = new Simulation(settings, settings.usesTrace ? readTrace(trace as string) : []);
  const server = SYSTEMS[system](simulation)();
  const patches: Uint8Array[][] = [[]];
  const client = {
    sessionId: keyOf(0),
    state: 1,
    raw: (frame: Uint8Array) => patches.at(-1)?.push(Uint8Array.from(frame)),
  };
  server.patch([]);
  server.join(client, 0, true);
  while (patches.length <= PATCHES) {
    patches.push([]);
    simulation.step();
    server.write();
    server.patch([client]);
  }
  const decoding = server.decoding as Decoding;
  const first = newClient(decoding);
  return () => {
    const decoder = newClient(decoding, first);
    const times = patches.map((frames, patch) => {
      const start = performance.now();
      decodePatch(decoder, patch, frames);
      return (performance.now() - start) * 1000;
    });
    return quantile(times, 0.5);
  };
}

/** The two decoders take turns in one process, because a machine's speed can swing by more than they differ. */
export function measureDecoding(job: DecodeJob): DecodeResult {
  const replays = ["interest", "stateview"].map((system) => record(system, job));
  const rounds: number[][] = [];
  const end = performance.now() + DURATION_MS;
  while (performance.now() < end) rounds.push(replays.map((replay) => replay()));
  const warm = rounds.slice(rounds.length >> 1);
  const [micros, stockMicros] = [0, 1].map((side) =>
    quantile(
      warm.map((round) => round[side]),
      0.5,
    ),
  );
  return { ...job, micros, stockMicros };
}
