/** Small changes to large things, whose cost should follow the change. */
import assert from "node:assert/strict";
import * as sdk from "@colyseus/sdk";
import { TestRoom } from "colyseus-interest/testing";
import { type Host, SCHEMA_KIT as kit, make } from "../classes.js";
import { RADIUS } from "../scenarios.js";
import { median, timeOf } from "../statistics.js";

const REPEATS = 16;
const POINT = { x: "float32", y: "float32" };

type Times = Record<"serverMs" | "clientMs", number>;

/** A room whose clients all stand at the origin, and decode only when the server's patch is over. */
class Trial {
  readonly states: Host[] = [];
  private readonly room: TestRoom;
  private readonly deliveries: (() => void)[] = [];
  private readonly samples: Times[] = [];

  constructor(state: Host, clients: number, wire: "compact" | "schema" = "compact") {
    const room = new TestRoom({ sdk, state, wire, radius: RADIUS, collections: { entities: {} } });
    this.room = room;
    for (let i = 0; i < clients; i++) {
      const client = room.join(`c${i}`, { onJoin: (c) => room.interest.viewer(c.client).follow({ x: 0, y: 0 }) });
      client.link = (deliver): void => void this.deliveries.push(deliver);
      this.states.push(client.state);
    }
    for (let i = 0; i < 10; i++) this.patch();
  }

  patch(): Times {
    const serverMs = timeOf(() => this.room.patch());
    const clientMs = timeOf(() => {
      for (const deliver of this.deliveries.splice(0)) deliver();
    });
    return { serverMs, clientMs };
  }

  timePatch(): void {
    this.samples.push(this.patch());
  }

  /** The first half is the warm-up. */
  result(): Times {
    const warm = this.samples.slice(this.samples.length >> 1);
    return { serverMs: median(warm.map((t) => t.serverMs)), clientMs: median(warm.map((t) => t.clientMs)) };
  }
}

/** One write to an unfiltered array of 262,144 numbers. */
export function bigArray(wire: "compact" | "schema"): Times {
  const length = 262_144;
  const Entity = kit.define(() => POINT);
  const State = kit.define(() => ({ entities: { map: Entity }, numbers: ["number"] }));
  const state = make(State, { entities: kit.map(), numbers: kit.array() });
  for (let i = 0; i < length; i++) state.numbers.push(i % 100);
  const trial = new Trial(state, 1, wire);
  for (let i = 1; i <= REPEATS; i++) {
    const index = (i * 40_503) % length;
    state.numbers[index] = 100 + i;
    trial.timePatch();
    assert.equal(trial.states[0].numbers[index], 100 + i, "the client missed the write");
  }
  return trial.result();
}
