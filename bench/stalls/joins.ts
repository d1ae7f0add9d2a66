/** Moments at which a room could stand still because of who joins it. */

import assert from "node:assert/strict";

import type { Viewer } from "colyseus-interest";
import { type Host, make, schema } from "../classes.js";

import { seeded } from "../random.js";
import { BUDGET } from "../scenarios.js";
import { Server } from "../server.js";
import { Simulation } from "../simulation.js";
import { keyOf, World } from "../state.js";
import { median, retainedBytes } from "../statistics.js";

import { scenarioOf } from "../traits.js";

const HUGE = 100_000;
const LATER_JOINS = 21;

function spectate(viewer: Viewer): void {
  viewer.seeAll = true;
}

function emptyWorld(): World {
  return new World(new Simulation({ entities: 0, movers: 0, clients: 0, side: 0 }));
}

/** At open-world's density. */
function fill(state: Host, Entity: Host, count: number): void {
  const random = seeded(11);
  const side = scenarioOf("large").side * Math.sqrt(count / HUGE);
  for (let i = 0; i < count; i++) {
    const values = { x: random.next() * side, y: random.next() * side, heading: 0, hp: 100, name: `unit ${i}` };
    state.entities.set(keyOf(i), make(Entity, values));
  }
}

/** 2,000 clients join between two patches, each with a new entity, so close together that no expansion spreads it. */
export function joinStorm(): Record<"worstPatchMs" | "joinsMs", number> {
  const clients = 2000;
  const simulation = new Simulation({ entities: clients, movers: clients, clients, side: 4 });
  const world = new World(simulation);
  const { entities } = world.state;
  entities.clear();
  const server = new Server(world.state);
  let joinsMs = 0;
  for (let i = 0; i < clients; i++) {
    entities.set(keyOf(i), world.entities[i]);
    joinsMs += server.join();
  }
  const times = Array.from({ length: 12 }, () => {
    world.plan();
    world.write();
    return server.patch();
  });
  for (const client of [0, clients - 1]) assert.equal(server.knownBy(client), clients, "a client lacks entities");
  return { worstPatchMs: Math.max(...times), joinsMs };
}

/** The worse of two rooms: one whose state is full when it is set, and one that fills it and patches once for nobody. */
export function firstJoin(): Record<"firstMs" | "laterMs" | "extraMs", number> {
  const { state, Entity } = emptyWorld();
  const joinsInto = (count: number, isFilledFirst: boolean): number[] => {
    const root = make(state.constructor, { entities: new schema.MapSchema() });
    if (isFilledFirst) fill(root, Entity, count);
    const server = new Server(root);
    if (!isFilledFirst) {
      fill(root, Entity, count);
      server.patch();
    }
    retainedBytes();
    return Array.from({ length: 1 + LATER_JOINS }, () => server.join());
  };
  // A small room first, so that compiling the code does not pass for a cost of the large ones.
  joinsInto(1000, true);
  const rooms = [joinsInto(HUGE, true), joinsInto(HUGE, false)];
  const firstMs = Math.max(...rooms.map(([first]) => first));
  const laterMs = median(rooms.flatMap((joins) => joins.slice(1)));
  return { firstMs, laterMs, extraMs: firstMs - laterMs };
}

/** What one spectator on a budget adds to a patch of the dormant scenario's 100,000 entities. */
export function spectator(): Record<"withoutMs" | "withMs" | "extraMs", number> {
  const world = new World(new Simulation(scenarioOf("dormant")));
  const server = new Server(world.state, { bytesPerTick: BUDGET });
  const typicalPatch = (): number => {
    const times: number[] = [];
    for (const end = performance.now() + 3000; times.length < 100 && (times.length < 4 || performance.now() < end); ) {
      world.plan();
      world.write();
      times.push(server.patch());
    }
    return median(times.slice(times.length >> 1));
  };
  server.join();
  const withoutMs = typicalPatch();
  server.join(spectate);
  const withMs = typicalPatch();
  assert.ok(server.knownBy(1) > server.knownBy(0), "the spectator sees no more than a player");
  return { withoutMs, withMs, extraMs: withMs - withoutMs };
}

/** Joins into two rooms of 100,000 entities, which differ only in whether one field is `patchOnly`. */
export function patchOnlyJoins(): Record<"plainMs" | "patchOnlyMs" | "ratio", number> {
  const { t } = schema;
  const servers = [t.uint8(), t.uint8().patchOnly()].map((hit, i) => {
    const fields = { x: t.float32(), y: t.float32(), heading: t.float32(), hp: t.uint8(), name: t.string(), hit };
    const Entity = schema.schema(fields, `Entity${i}`);
    const state = new (schema.schema({ entities: t.map(Entity) }, `State${i}`))();
    fill(state, Entity, HUGE);
    return new Server(state);
  });
  const rounds = Array.from({ length: 2 * LATER_JOINS }, (_, round) =>
    servers.map((server) => {
      server.patch();
      server.state.entities.get(keyOf(round)).hit = 1;
      return server.join();
    }),
  );
  const [plainMs, patchOnlyMs] = servers.map((_, i) => median(rounds.slice(LATER_JOINS).map((round) => round[i])));
  return { plainMs, patchOnlyMs, ratio: patchOnlyMs / plainMs };
}

/** A spectator's full state is over the limit for a frame. Then the entities that made it so are deleted. */
export function oversizedFrame(): Record<"retainedMb", number> {
  const { state, Entity } = emptyWorld();
  const server = new Server(state);
  fill(state, Entity, 100);
  server.join();
  server.patch();
  const before = retainedBytes();
  // ASCII takes seven bits a character.
  const keys = Array.from({ length: 80 }, (_, i) => `giant${i}`);
  for (const key of keys) state.entities.set(key, make(Entity, { x: 1e4, y: 0, name: key.padEnd(1 << 20, "~") }));
  server.join(spectate);
  server.patch();
  assert.equal(Object.keys(server.interest.stats().clients).length, 1, "the frame was not over the limit");
  server.clients.pop();
  for (const key of keys) state.entities.delete(key);
  // Ten seconds of patches, because a buffer may well shrink by degrees.
  for (let i = 0; i < 200; i++) server.patch();
  const retainedMb = (retainedBytes() - before) / 1e6;
  assert.ok(server.knownBy(0) > 0, "the other client lost its entities");
  return { retainedMb };
}
