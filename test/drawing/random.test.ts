import assert from "node:assert/strict";
import { seeded } from "../../bench/random.js";
import { LINE, schema } from "../support/schemas.js";
import { runs, seeds } from "../support/seeds.js";
import { Stage, TIERS } from "./stage.js";

const FIELDS = ["x", "y", "hp", "gold"];

describe("drawing in random games", () => {
  afterEach(() => delete performance.now);

  it("stays near where each entity has been, and ends on the state", () => {
    for (const seed of seeds(runs(3))) {
      const random = seeded(seed);
      const maybe = (options) => (random.chance(0.5) ? options : {});
      const stage = new Stage({
        radius: 30,
        units: random.pick([{}, { remember: true }, { everywhere: { fields: ["x", "y"], every: 5 } }]),
        ...maybe({ tiers: TIERS }),
        ...maybe({ bytesPerTick: 80 }),
        ...(LINE === "0.18" && { ...maybe({ datagrams: {} }), ...maybe({ timed: true }) }),
      });
      const { room, me, interest } = stage;
      me.client.view = new schema.StateView();
      me.room.onMessage("end", () => {});
      const { link } = me;
      me.link = (deliver, channel) => (channel === "datagram" && random.chance(0.1)) || link(deliver, channel);
      const speeds = new Map();
      const everSeen = new Set();
      const act = () => {
        const key = `u${random.int(8)}`;
        const unit = room.state.units.get(key) ?? room.spawn(key, random.between(-40, 40), 0, { gold: 0 });
        random.pick([
          () => speeds.set(unit, random.pick([0, 0.3, -0.3])),
          () => speeds.set(unit, random.pick([0, 0.3, -0.3])),
          () => [me.client.view.add(unit), unit.assign({ gold: random.int(40), hp: random.int(40) })],
          () => room.interest.snap(unit.assign({ x: random.between(-40, 40) })),
          () => [room.interest.emit("end", 0, { at: unit }), room.state.units.delete(key), speeds.delete(unit)],
          () => Object.assign(stage, { latency: random.pick([0, 30, 120, 400]) }),
          () => Object.assign(me, { bufferedAmount: random.chance(0.2) ? 1e6 : 0 }),
          () => random.chance(0.2) && me.reconnect(),
          () => random.chance(0.3) && Object.assign(interest, { delay: random.pick([undefined, undefined, 0, 300]) }),
        ])();
        for (const [mover, speed] of speeds) mover.x = Math.max(-40, Math.min(40, mover.x + speed));
      };
      const draw = () => {
        for (const unit of me.state.units.values()) everSeen.add(unit);
        for (const unit of everSeen) {
          const values = FIELDS.map((field) => interest.sample(unit, field) ?? 0);
          assert.ok(
            values.every((value) => Math.abs(value) < 50),
            `Seed ${seed}: ${values}`,
          );
          assert.ok(Number.isFinite(interest.velocity(unit).x), `Seed ${seed}`);
        }
      };
      stage.play(150, act, draw);
      me.bufferedAmount = 0;
      stage.play(150, undefined, draw);
      const present = new Set(me.state.units.values());
      for (const unit of everSeen) {
        assert.equal(interest.isDrawn(unit), present.has(unit), `Seed ${seed}`);
        if (!present.has(unit)) continue;
        const drawn = [...FIELDS.map((field) => interest.sample(unit, field)), interest.velocity(unit).x];
        assert.deepEqual(drawn, [...FIELDS.map((field) => unit[field]), 0], `Seed ${seed}`);
      }
    }
  });
});
