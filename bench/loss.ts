/** Datagrams against reliable frames, on a simulated link with a round trip of 100 ms. */

import assert from "node:assert/strict";
import * as sdk from "@colyseus/sdk";
import { interestOf } from "colyseus-interest/client";
import { type TestClient, TestRoom } from "colyseus-interest/testing";
import { seeded } from "./random.js";
import { PATCH_MS, STEP } from "./scenarios.js";
import { Simulation } from "./simulation.js";
import { type Entity, indexOf, keyOf, World } from "./state.js";
import { mean, quantile } from "./statistics.js";
import { OPTIONS } from "./systems/interest.js";
import { readTrace } from "./trace.js";
import { scenarioOf } from "./traits.js";

/** Every client is decoded here, because acknowledgements come from real decoders. */
const CLIENTS = 100;
const ONE_WAY_PATCHES = 1;
/** A reliable stream resends once later segments reveal the gap: a patch and a round trip after the loss. */
const RESEND_PATCHES = 3;
const WARM_UP = 40;
const HISTORY = 60;

export interface LossJob {
  loss: number;
  datagrams: boolean;
  patches: number;
  trace: string;
}

export interface LossResult extends LossJob {
  clients: number;
  medianMs: number;
  bytes: number;
  acks: number;
  meanAgeMs: number;
  p99AgeMs: number;
}

export function measureLoss(job: LossJob): LossResult {
  const simulation = new Simulation(scenarioOf("traces"), readTrace(job.trace));
  const world = new World(simulation);
  const room = new TestRoom({ ...OPTIONS, sdk, state: world.state, datagrams: job.datagrams && {} });
  const random = seeded(5);
  const inFlight = new Map<number, (() => void)[]>();
  let now = 0;
  let acks = 0;

  const connect = (client: TestClient): void => {
    const lastArrival = { reliable: 0, toServer: 0 };
    client.link = (deliver, channel) => {
      let at = now + ONE_WAY_PATCHES;
      if (channel === "datagram" && random.chance(job.loss)) return;
      if (channel !== "datagram") {
        while (random.chance(job.loss)) at += RESEND_PATCHES;
        at = Math.max(at, lastArrival[channel]);
        lastArrival[channel] = at;
      }
      if (channel === "toServer" && now > WARM_UP) acks++;
      if (!inFlight.has(at)) inFlight.set(at, []);
      inFlight.get(at)?.push(deliver);
    };
    if (job.datagrams) interestOf(client.room);
  };
  const clients = Array.from({ length: CLIENTS }, (_, index) => room.join(keyOf(index), { onJoin: connect }));

  const past: { x: Float64Array; y: Float64Array }[] = [];
  const times: number[] = [];
  const ages: number[] = [];
  let bytes = 0;
  for (now = 1; now <= WARM_UP + job.patches; now++) {
    for (const deliver of inFlight.get(now) ?? []) deliver();
    inFlight.delete(now);
    simulation.step();
    world.write();
    past.unshift({ x: simulation.x.slice(), y: simulation.y.slice() });
    past.length = Math.min(past.length, HISTORY);
    room.patch();
    if (now <= WARM_UP) continue;
    const { total, send } = room.interest.stats().phases;
    times.push(total - send);
    for (const client of clients) {
      for (const frame of client.frames) bytes += frame.length;
      client.state.entities.forEach((entity: Entity, key: string) => {
        const i = indexOf(key);
        if (i >= simulation.scenario.movers) return;
        const age = past.findIndex(
          ({ x, y }) => Math.max(Math.abs(x[i] - entity.x), Math.abs(y[i] - entity.y)) < STEP * 0.55,
        );
        assert.ok(age >= 0, `a client holds a position that entity ${i} never had`);
        ages.push(age * PATCH_MS);
      });
    }
  }
  const perClientPatch = CLIENTS * job.patches;
  return {
    ...job,
    clients: CLIENTS,
    medianMs: quantile(times, 0.5),
    bytes: bytes / perClientPatch,
    acks: acks / perClientPatch,
    meanAgeMs: mean(ages),
    p99AgeMs: quantile(ages, 0.99),
  };
}
