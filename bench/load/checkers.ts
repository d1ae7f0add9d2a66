/** Real SDK clients. They decode every patch, and at the end are checked against a second run of the simulation. */
import assert from "node:assert/strict";
import * as sdk from "@colyseus/sdk";
import { registerInterest } from "colyseus-interest/client";
import type { Host } from "../classes.js";
import { ANGLE_BITS, FORGET_RADIUS, RADIUS, STEP } from "../scenarios.js";
import { Simulation } from "../simulation.js";
import { type Entity, keyOf } from "../state.js";
import { mean } from "../statistics.js";
import { type BotJob, END, type Ending, HOST, INPUT, ROOM, type Sample, SCENARIO, SDK_CLIENTS } from "./plan.js";
import { report, takeJob } from "./processes.js";

/** Float32 rounding at these coordinates. */
const ROUNDING = 3e-4;

const { system, port, inputs } = takeJob<BotJob>();
const isRounded = system === "interest";
const positionError = ROUNDING + (isRounded ? STEP / 2 : 0);
const headingError = ROUNDING + (isRounded ? Math.PI / 2 ** ANGLE_BITS : 0);

function check(simulation: Simulation, own: number, held: Map<string, Entity>): void {
  const { x, y, heading, hp } = simulation;
  for (let i = 0; i < simulation.count; i++) {
    const entity = held.get(keyOf(i));
    const distance = simulation.distance(own, i);
    if (!entity) {
      assert.ok(distance > RADIUS - ROUNDING, `client ${own} lacks entity ${i}`);
      continue;
    }
    assert.ok(distance <= FORGET_RADIUS + ROUNDING, `client ${own} holds far entity ${i}`);
    const turn = entity.heading - heading[i];
    const isCurrent =
      Math.max(Math.abs(entity.x - x[i]), Math.abs(entity.y - y[i])) <= positionError &&
      Math.abs(Math.atan2(Math.sin(turn), Math.cos(turn))) <= headingError &&
      entity.hp === hp[i];
    assert.ok(isCurrent, `client ${own} has wrong values for entity ${i}`);
  }
}

if (isRounded) registerInterest(sdk);
const client = new sdk.Client(`ws://${HOST}:${port}`);
const rooms: Host[] = await Promise.all(
  Array.from({ length: SDK_CLIENTS }, (_, index) => client.join(ROOM, { index })),
);
const ends = rooms.map((room) => new Promise<Ending>((resolve) => room.onMessage(END, resolve)));
if (inputs > 0) {
  setInterval(() => {
    for (const room of rooms) room.send(INPUT, { x: 1, y: -1 });
  }, 1000 / inputs);
}
report("joined");

const [{ gameSteps, sentAt }] = await Promise.all(ends);
const delayMs = Date.now() - sentAt;
const simulation = new Simulation(SCENARIO);
while (simulation.tick < gameSteps) simulation.step();
for (const [index, room] of rooms.entries()) check(simulation, index, room.state.entities);
report({ seen: mean(rooms.map((room) => room.state.entities.size)), delayMs } satisfies Sample);
