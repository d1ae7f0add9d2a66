/** The client's time for one patch, against the stock decoder's on StateView's frames. */

import * as sdk from "@colyseus/sdk";
import { interestOf } from "colyseus-interest/client";
import type { Host } from "./classes.js";
import { newRoom } from "./client.js";
import { Connection } from "./connection.js";
import { TURN_MS, WARM_UP_MS } from "./contender.js";
import { Recording } from "./recording.js";

import { median, medianRatio, quantile } from "./statistics.js";
import { SYSTEMS } from "./systems/index.js";
import type { Decoding } from "./systems/system.js";
import { scenarioOf, simulationsOf, withoutVariants } from "./traits.js";

const PATCHES = 120;
/** The first half lets the JIT settle, as it has in a client that has played for a few minutes. */
const DURATION_MS = 3000;
const MIN_TURNS = 24;

export interface DecodeJob {
  scenario: string;
  trace: string | undefined;
}

/** Microseconds are the median for one client's patch, callbacks included. Ratios are to the stock decoder. */
export type DecodeResult = Record<"micros" | "stockMicros" | "ratio" | "ratioWithInterestOf", number>;

interface Tape {
  decoding: Decoding;
  /** Later rooms share its classes, as new ones would leave the decoder with many shapes to tell apart. */
  first: Host;
  patches: Uint8Array[][];
  /** Its frames start with input timing, which the room reads before the serializer. */
  isTimed: boolean;
}

function record(system: string, { scenario, trace }: DecodeJob): Tape {
  const { game, start } = SYSTEMS[system].setUp(simulationsOf(scenario, trace)());
  const server = start();
  const recording = new Recording();
  const client = new Connection("decoded", 0, recording);
  server.patch([]);
  server.join(client, 0, true);
  recording.endPatch();
  while (recording.patches <= PATCHES) {
    game.plan();
    game.write();
    server.patch([client]);
    recording.endPatch();
  }
  // The tape must not keep the server's state alive, which would slow the collector down.
  const decoding = server.decoding as Decoding;
  const handshake = decoding.handshake();
  return {
    decoding: { ...decoding, handshake: () => handshake },
    isTimed: !!scenarioOf(scenario).isTimed,
    first: newRoom(decoding, () => {}),
    patches: Array.from({ length: recording.patches }, (_, patch) =>
      Array.from(recording.framesOf(patch), ({ bytes }) => Uint8Array.from(bytes)),
    ),
  };
}

/** The client keeps a sprite for each entity. */
function addSprites(room: Host): void {
  const $: Host = sdk.getStateCallbacks(room);
  $(room.state).entities.onAdd((entity: Host) => {
    const place = entity.pos ?? entity;
    const sprite = { x: 0, y: 0 };
    $(place).onChange(() => {
      sprite.x = place.x;
      sprite.y = place.y;
    });
  });
}

/** Returns a function that decodes the tape anew, and gives the median time of its patches. */
function player({ decoding, first, patches, isTimed }: Tape, usesInterestOf: boolean): () => number {
  return () => {
    const room = newRoom(decoding, () => {}, first);
    const interest = usesInterestOf ? interestOf(room) : undefined;
    addSprites(room);
    const times = patches.map((frames, patch) => {
      const start = performance.now();
      for (const frame of frames) {
        if (isTimed) room.onMessageCallback({ data: frame });
        else room.serializer[patch === 0 ? "setState" : "patch"](frame, { offset: 1 });
      }
      const micros = (performance.now() - start) * 1000;
      // Drawing is not decoding, but a decoder may track only what has been drawn.
      if (interest)
        for (const entity of room.state.entities.values()) interest.sample(entity, entity.pos ? "pos.x" : "x");
      return micros;
    });
    return quantile(times, 0.5);
  };
}

/** Warms one decoder up. The function that it returns takes a turn, and gives the milliseconds for a patch. */
export function decodingTurns(system: string, job: DecodeJob): () => number {
  const tape = record(system, job);
  const play = player(tape, tape.decoding.wire === "compact");
  const playFor = (ms: number): number => {
    const end = performance.now() + ms;
    const micros = [play()];
    while (performance.now() < end) micros.push(play());
    return median(micros) / 1000;
  };
  playFor(WARM_UP_MS);
  return () => playFor(TURN_MS);
}

/** The decoders take turns in one process, because a machine's speed can swing by more than they differ. */
export function measureDecoding(job: DecodeJob): DecodeResult {
  const ours = record("interest", job);
  const players = [
    player(ours, false),
    player(ours, true),
    player(record("stateview", { ...job, scenario: withoutVariants(job.scenario) }), false),
  ];
  const turns: number[][] = [];
  const end = performance.now() + DURATION_MS;
  while (performance.now() < end || turns.length < MIN_TURNS) turns.push(players.map((play) => play()));
  const [plain, withInterestOf, stock] = players.map((_, i) => turns.slice(turns.length >> 1).map((turn) => turn[i]));
  return {
    micros: quantile(plain, 0.5),
    stockMicros: quantile(stock, 0.5),
    ratio: medianRatio(plain, stock),
    ratioWithInterestOf: medianRatio(withInterestOf, stock),
  };
}
