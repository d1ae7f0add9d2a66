/** Creates and deletes a million entities while 10,000 clients come and go, and watches memory. */
import * as sdk from "@colyseus/sdk";
import { InterestSerializer } from "colyseus-interest";
import { registerInterest } from "colyseus-interest/client";
import { type Host, schema } from "./classes.js";
import { seeded } from "./random.js";
import { Simulation } from "./simulation.js";
import { World } from "./state.js";
import { retainedBytes } from "./statistics.js";
import { OPTIONS } from "./systems/interest.js";
import type { BenchClient } from "./systems/system.js";

const PATCHES = 10_000;
const BIRTHS_PER_PATCH = 100;
const LIVE = 500;
const SIDE = 300;
const VISITORS = 20;
const CHECKPOINTS = 10;

/**
 * Each part adds one thing to "host", the stock change tracker alone: "server" our serializer, "client" also our
 * decoder, and "stock-client" the unmodified SDK decoder on the stock wire. Differences give each one's share.
 */
export const SOAK_PARTS = ["host", "server", "client", "stock-client"] as const;

export interface SoakResult {
  part: (typeof SOAK_PARTS)[number];
  /** Retained bytes after each tenth of the run. */
  memory: number[];
}

export function soak({ part }: Pick<SoakResult, "part">): SoakResult {
  const { state, Entity } = new World(new Simulation({ entities: 0, movers: 0, clients: 0, side: SIDE }));
  const random = seeded(3);
  const tracker = part === "host" ? new schema.Encoder(state) : undefined;
  const interest = new InterestSerializer({ ...OPTIONS, wire: part === "stock-client" ? "schema" : "compact" });
  const clients: BenchClient[] = [];
  const join = (client: BenchClient): Uint8Array => {
    interest.viewer(client).follow({ x: random.next() * SIDE, y: random.next() * SIDE });
    clients.push(client);
    return interest.getFullState(client);
  };
  if (!tracker) interest.reset(state);
  if (part.endsWith("client")) {
    const decoder: Host = part === "client" ? new (registerInterest(sdk))() : new sdk.SchemaSerializer();
    const resident = {
      sessionId: "resident",
      state: 1,
      raw: (frame: Uint8Array) => decoder.patch(frame, { offset: 1 }),
    };
    decoder.handshake(interest.handshake(), { offset: 0 });
    decoder.setState(join(resident), { offset: 1 });
    interest.viewer(resident).seeAll = true;
  }
  const residents = clients.length;

  const memory: number[] = [];
  for (let patch = 1, born = 0; patch <= PATCHES; patch++) {
    for (let i = 0; i < BIRTHS_PER_PATCH; i++, born++) {
      const values = { x: random.next() * SIDE, y: random.next() * SIDE, heading: 0, hp: 100, name: `unit ${born}` };
      state.entities.set(`e${born}`, Object.assign(new Entity(), values));
      if (born >= LIVE) state.entities.delete(`e${born - LIVE}`);
    }
    if (tracker) {
      tracker.discardChanges();
    } else {
      join({ sessionId: `visitor ${patch}`, state: 1, raw() {} });
      if (clients.length > residents + VISITORS) clients.splice(residents, 1);
      interest.applyPatches(clients, state);
    }
    if (patch % (PATCHES / CHECKPOINTS) === 0) memory.push(retainedBytes());
  }
  return { part, memory };
}
