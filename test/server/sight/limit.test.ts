import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { comingsAndGoings, keysOf, onBothWires } from "../../support/skirmish.js";

onBothWires("limit", (open) => {
  it("keeps the nearest, with followed, pinned and required ones on top", () => {
    const room = open({ units: { limit: 2, requires: (unit) => unit.target } });
    const units = room.crowd(9, 1, 40);
    const me = room.player("me", 0, 0, { target: units[0] });
    me.viewer.pin(units[1]);
    units[2].target = units[8];
    room.spawn("loot", 30, 0, {}, "props");
    room.patch();
    assert.deepEqual(keysOf(me), ["me", "u0", "u1", "u2", "u3", "u8"]);
    assert.equal(me.state.props.size, 1);
    assert.equal(me.viewer.explain(units[4]).reason, "overLimit");
  });

  it("weighs by priority, also an entity far beyond those in view", () => {
    const room = open({ units: { limit: 2, priority: (unit) => 1 + unit.hp } });
    const units = room.crowd(9, 1, 40);
    const me = room.player("me");
    room.patch(2);
    units[8].hp = 20;
    room.patch();
    assert.deepEqual(keysOf(me), ["me", "u0", "u8"]);
  });

  it("lets no entity take another's place by a hair", () => {
    const room = open({ units: { limit: 1 } });
    room.spawn("a", 10);
    const b = room.spawn("b", 10.2);
    const log = comingsAndGoings(room.player("me"));
    room.play(6, (step) => Object.assign(b, { x: step % 2 ? 9.5 : 10.5 }));
    assert.deepEqual(log, []);
    room.play(1, () => Object.assign(b, { x: 7 }));
    assert.deepEqual(log, ["-a", "+b"]);
  });

  it("stays with the oldest of those in one spot, and fills a place that a deletion frees", () => {
    const room = open({ units: { limit: 2 } });
    room.crowd(6, 0, 0);
    const me = room.player("me");
    room.patch(2);
    assert.deepEqual(keysOf(me), ["me", "u0", "u1"]);
    room.state.units.delete("u0");
    room.patch();
    assert.deepEqual(keysOf(me), ["me", "u1", "u2"]);
  });

  it("agrees with brute force in a crowd that moves, thins out and gathers", () => {
    const random = seeded(5);
    const room = open({ units: { limit: 20 } });
    const units = room.crowd(1200, 1, 20);
    const me = room.player("me");
    let known = new Set(keysOf(me));
    for (let step = 0; step < 40; step++) {
      const stretch = step < 15 ? 1 : step < 22 ? 1.9 : step < 29 ? 0.5 : 1;
      for (const unit of [me.unit, ...units])
        for (const axis of "xy") unit[axis] = unit[axis] * stretch + random.between(-0.3, 0.3);
      room.patch();
      const scores = units.map((unit, i) => {
        const key = `u${i}`;
        const distance = Math.hypot(unit.x - me.unit.x, unit.y - me.unit.y);
        return { key, score: distance / (known.has(key) ? 1.25 : 1), distance };
      });
      const nearest = scores
        .filter(({ key, distance }) => distance <= (known.has(key) ? 55 : 50))
        .sort((a, b) => a.score - b.score);
      known = new Set(nearest.slice(0, 20).map(({ key }) => key));
      assert.deepEqual(keysOf(me), ["me", ...known].sort(), `step ${step}`);
    }
  });

  it("is refused unless it is a whole number", () => {
    for (const limit of [-1, 1.5, "3"]) assert.throws(() => open({ units: { limit } }), /limit is/);
  });
});
