/** Decodes the frames that sampled clients got, and checks them against a second run of the simulation. */
import assert from "node:assert/strict";
import { decodePatch, newClient } from "./decode.js";
import { FORGET_RADIUS, RADIUS, TIERS } from "./scenarios.js";
import type { Simulation } from "./simulation.js";
import type { Entity, Host } from "./state.js";
import { mean } from "./statistics.js";
import type { Accuracy, Decoding } from "./systems/system.js";

const NEAREST = 10;
/** Float32 rounding at these coordinates. */
const ROUNDING = 3e-4;

/** By client index, then by patch. Patch 0 holds the full state. */
export type Recording = Map<number, Uint8Array[][]>;

export interface Findings {
  seen: number;
  /** Mean distance between shown and true positions of movers, by tier. */
  tierErrors: number[];
  longestWait: number;
  /** After a jump: the mean patches until the nearest ten are known. 1 is the jump's own patch. */
  nearestPatches: number | undefined;
}

class Observer {
  readonly decoder: Host;
  jumpedAt = 0;
  /** The patch of a teleport whose nearest entities have yet to arrive. */
  teleportedAt: number | undefined = undefined;

  constructor(
    readonly index: number,
    decoding: Decoding,
  ) {
    this.decoder = newClient(decoding);
  }

  held(): Map<number, Entity> {
    return new Map(
      Array.from(this.decoder.state.entities?.values() ?? [], (entity: Entity) => [
        Number(entity.name.slice("unit ".length)),
        entity,
      ]),
    );
  }
}

/** The simulation's recent positions, newest first. */
type Past = { x: Float64Array; y: Float64Array; heading: Float64Array; hp: Uint8Array }[];

function lagOf(past: Past, index: number, entity: Entity, accuracy: Accuracy): number {
  return past.findIndex(({ x, y, heading, hp }) => {
    const turn = entity.heading - heading[index];
    return (
      Math.max(Math.abs(entity.x - x[index]), Math.abs(entity.y - y[index])) <= accuracy.position + ROUNDING &&
      Math.abs(Math.atan2(Math.sin(turn), Math.cos(turn))) <= accuracy.heading + ROUNDING &&
      entity.hp === hp[index]
    );
  });
}

export function verify(simulation: Simulation, recording: Recording, decoding: Decoding, warmUp: number): Findings {
  const { accuracy } = decoding;
  const observers = [...recording.keys()].map((index) => new Observer(index, decoding));
  const past: Past = [];
  const seen: number[] = [];
  const nearestPatches: number[] = [];
  const errors: number[][] = TIERS.map(() => []);
  let longestWait = 0;

  for (let patch = 0; patch < (recording.get(0) as unknown[]).length; patch++) {
    const before = { x: simulation.x.slice(), y: simulation.y.slice() };
    if (patch > 0) simulation.step();
    const { x, y, heading, hp } = simulation;
    past.unshift({ x: x.slice(), y: y.slice(), heading: heading.slice(), hp: hp.slice() });
    past.length = Math.min(past.length, accuracy.lagPatches + 1);

    for (const { index, decoder } of observers) decodePatch(decoder, patch, recording.get(index)?.[patch] ?? []);
    if (patch === 0) continue;

    for (const observer of observers) {
      const own = observer.index;
      const held = observer.held();
      if (Math.hypot(x[own] - before.x[own], y[own] - before.y[own]) > RADIUS) observer.jumpedAt = patch;
      if (simulation.teleported.includes(own)) observer.teleportedAt = patch;
      const inRange: number[] = [];
      for (let i = 0; i < simulation.count; i++) if (simulation.distance(own, i) <= RADIUS) inRange.push(i);
      if (patch - observer.jumpedAt >= accuracy.fillPatches) {
        for (const i of inRange) assert.ok(held.has(i), `patch ${patch}: client ${own} lacks entity ${i}`);
      }
      for (const [i, entity] of held) {
        const distance = simulation.distance(own, i);
        const lag = lagOf(past, i, entity, accuracy);
        assert.ok(
          accuracy.sendsEverything || distance <= FORGET_RADIUS,
          `patch ${patch}: client ${own} holds far entity ${i}`,
        );
        assert.ok(lag >= 0, `patch ${patch}: client ${own} has wrong values for entity ${i}`);
        if (patch <= warmUp || i >= simulation.scenario.movers || accuracy.lagPatches === 0) continue;
        longestWait = Math.max(longestWait, lag);
        errors[TIERS.findIndex(({ within = Infinity }) => distance <= within)].push(
          Math.hypot(entity.x - x[i], entity.y - y[i]),
        );
      }
      if (patch > warmUp) seen.push(held.size);
      if (observer.teleportedAt === undefined) continue;
      inRange.sort((a, b) => simulation.distance(own, a) - simulation.distance(own, b));
      if (!inRange.slice(0, NEAREST + 1).every((i) => held.has(i))) continue;
      nearestPatches.push(patch - observer.teleportedAt + 1);
      observer.teleportedAt = undefined;
    }
  }
  return {
    seen: mean(seen),
    tierErrors: errors.filter((list) => list.length > 0).map(mean),
    longestWait,
    nearestPatches: nearestPatches.length > 0 ? mean(nearestPatches) : undefined,
  };
}
