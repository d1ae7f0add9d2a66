/** A client walks twice along a row of map chunks that it remembers. */
import assert from "node:assert/strict";
import * as sdk from "@colyseus/sdk";
import { TestRoom } from "colyseus-interest/testing";
import { SCHEMA_KIT as kit, make } from "./classes.js";
import { seeded } from "./random.js";
import { RADIUS } from "./scenarios.js";

const CHUNKS = 100;
const TILES = 16 * 16;
const STEPS_PER_CHUNK = 10;

export function secondLap(): Record<"firstBytes" | "secondBytes" | "share", number> {
  const Chunk = kit.define(() => ({ x: "float32", y: "float32", tiles: ["uint8"] }));
  const State = kit.define(() => ({ chunks: { map: Chunk } }));
  const state = make(State, { chunks: kit.map() });
  const random = seeded(1);
  for (let i = 0; i < CHUNKS; i++) {
    const chunk = make(Chunk, { x: (i + 2) * RADIUS, y: 0, tiles: kit.array() });
    for (let tile = 0; tile < TILES; tile++) chunk.tiles.push(random.int(16));
    state.chunks.set(String(i), chunk);
  }
  const room = new TestRoom({ sdk, state, radius: RADIUS, collections: { chunks: { remember: true } } });
  const eye = { x: 0, y: 0 };
  const client = room.join("walker", { onJoin: (c) => room.interest.viewer(c.client).follow(eye) });
  const lap = (): number => {
    let bytes = 0;
    for (let step = 0; step <= (CHUNKS + 3) * STEPS_PER_CHUNK; step++) {
      eye.x = (step * RADIUS) / STEPS_PER_CHUNK;
      room.patch();
      for (const frame of client.frames) bytes += frame.length;
    }
    return bytes;
  };
  const firstBytes = lap();
  const secondBytes = lap();
  assert.deepEqual(client.state.toJSON(), state.toJSON());
  return { firstBytes, secondBytes, share: secondBytes / firstBytes };
}
