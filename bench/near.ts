/** `near` against what a game would do without it: build a flatbush index in each patch, and ask that. */

import assert from "node:assert/strict";
import { InterestSerializer } from "colyseus-interest";
import Flatbush from "flatbush";
import { Simulation } from "./simulation.js";
import { type Entity, World } from "./state.js";
import { median, medianRatio, timeOf } from "./statistics.js";
import { OPTIONS } from "./systems/interest.js";
import { scenarioOf } from "./traits.js";

const QUERIES = 5000;
const WARM_UP_PATCHES = 5;
const PATCHES = 15;

type Query = (at: Entity) => Entity[];

function flatbushQuery(entities: readonly Entity[], radius: number): Query {
  const index = new Flatbush(entities.length);
  for (const { x, y } of entities) index.add(x, y, x, y);
  index.finish();
  return (at) => {
    const near: Entity[] = [];
    for (const i of index.neighbors(at.x, at.y, Infinity, radius)) if (entities[i] !== at) near.push(entities[i]);
    return near;
  };
}

/** In open-world, each mover asks for its neighbours, nearest first, after all have moved. */
export function nearAgainstFlatbush(radius: number): Record<"nearMs" | "flatbushMs" | "ratio" | "found", number> {
  const world = new World(new Simulation(scenarioOf("open-world")));
  const { entities, state } = world;
  const interest = new InterestSerializer(OPTIONS);
  interest.reset(state);
  const near: Query = (at) => interest.near(at, radius);
  const askAll = (query: Query): number => {
    let found = 0;
    for (let i = 0; i < QUERIES; i++) found += query(entities[i]).length;
    return found;
  };
  const ours: number[] = [];
  const theirs: number[] = [];
  let totals: number[] = [];
  for (let patch = -WARM_UP_PATCHES; patch < PATCHES; patch++) {
    interest.applyPatches([], state);
    world.plan();
    world.write();
    totals = [];
    const nearMs = timeOf(() => totals.push(askAll(near)));
    const flatbushMs = timeOf(() => totals.push(askAll(flatbushQuery(entities, radius))));
    assert.equal(totals[0], totals[1], "near and flatbush found different numbers of entities");
    if (patch < 0) continue;
    ours.push(nearMs);
    theirs.push(flatbushMs);
  }
  return {
    nearMs: median(ours),
    flatbushMs: median(theirs),
    ratio: medianRatio(theirs, ours),
    found: totals[0] / QUERIES,
  };
}
