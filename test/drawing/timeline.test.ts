import assert from "node:assert/strict";
import { assertClose } from "../support/arena.js";
import { LINE, make, schema } from "../support/schemas.js";
import { bytesOf, seen } from "../support/skirmish.js";
import { assertAll, isWalking, Stage, stepsOf, TIERS, walk } from "./stage.js";

describe("the timeline", () => {
  afterEach(() => delete performance.now);

  function walking(options = {}, x = 5) {
    const stage = new Stage({ radius: 1000, ...options });
    const unit = stage.spawn("other", x);
    const watch = (patches) => stage.watch(unit, "y", patches, walk(unit));
    watch(60);
    return { stage, unit, watch, interest: stage.interest };
  }

  it("is drawn at the `now` that is passed, whatever the clock says", () => {
    const { stage, unit, interest } = walking();
    const drawn = [-30, -20, -10, 0].map((ago) => interest.sample(unit.seen, "y", stage.now + ago));
    assertAll(stepsOf(drawn), isWalking);
    assert.equal(drawn[3], interest.sample(unit.seen, "y"));
  });

  it("outlasts a `now` from another clock", () => {
    const { unit, watch, interest } = walking();
    assert.equal(interest.sample(unit.seen, "y", Date.now()), unit.y);
    assertAll(stepsOf(watch(10)), isWalking);
  });

  for (const [title, options, x] of [
    ["near", {}, 5],
    ["on a slow tier", { tiers: [{ every: 4 }] }, 5],
  ]) {
    it(`is as far behind as a delay that is set, ${title}`, () => {
      const { unit, watch, interest } = walking(options, x);
      for (const delay of [300, 220, 100, 900]) {
        interest.delay = delay;
        const drawn = watch(40);
        assert.equal(interest.delay, delay);
        assertAll(stepsOf(drawn.slice(100)), isWalking);
        assertClose(drawn.at(-1), unit.y + 0.24 - 0.006 * delay, 0.001);
      }
    });
  }

  it("adapts again without a jump", () => {
    const { watch, interest } = walking();
    interest.delay = 200;
    const fixed = watch(5);
    interest.delay = undefined;
    assertAll(stepsOf([...fixed, ...watch(120)]), isWalking);
    assertClose(interest.delay, 50, 1);
  });

  it("refuses a delay that is no time", () => {
    const { interest } = walking();
    for (const delay of [-1, Number.NaN, Infinity, "100", null])
      assert.throws(() => Object.assign(interest, { delay }), /delay was set to .* Pass milliseconds/);
  });

  it("follows a link that gets slower and then quicker, and never jumps or goes back", () => {
    const { stage, unit, watch } = walking();
    const drawn = watch(1);
    for (const latency of [200, 0]) {
      stage.latency = latency;
      drawn.push(...watch(240));
      assertClose(drawn.at(-1), unit.y + 0.24 - 0.006 * (50 + latency), 0.06);
    }
    assertAll(stepsOf(drawn), (step) => step >= 0 && step < 0.08);
  });

  it("keeps the velocity when patches arrive at once after a stall, and soon catches up", () => {
    const { stage, unit, watch, interest } = walking();
    stage.latency = 300;
    watch(1);
    stage.latency = 0;
    watch(5);
    const speeds = stage.play(50, walk(unit), () => interest.velocity(unit.seen).y);
    assertAll(speeds, (speed) => Math.abs(speed - 6) < 0.001);
    assertClose(watch(1).at(-1), unit.y - 0.06, 0.01);
  });

  for (const [title, latency] of [
    ["gets its frames", 0],
    ["sleeps", 20_000],
  ]) {
    it(`is right at once after a hidden tab that ${title}`, () => {
      const { stage, unit, watch } = walking();
      stage.latency = latency;
      stage.play(1, walk(unit));
      stage.latency = 0;
      stage.play(400, walk(unit));
      const drawn = watch(20);
      assertAll(stepsOf(drawn), isWalking);
      assertClose(drawn.at(-1), unit.y - 0.06, 0.01);
    });
  }

  for (const skew of [-3_600_000, 3_600_000, 5000, -5000]) {
    it(`goes on when the server's clock is set by ${skew} ms`, () => {
      const { stage, unit, watch } = walking();
      stage.now += 4_000_000;
      watch(20);
      stage.skew = skew;
      const drawn = watch(40);
      assertAll(stepsOf(drawn), (step) => step >= 0 && step < 1);
      assertAll(stepsOf(drawn.slice(100)), isWalking);
      assertClose(drawn.at(-1), unit.y - 0.06, 0.05);
    });
  }

  for (const skew of [0, 77_777]) {
    it(`shows nothing of a quick reconnection to a clock that is ${skew} ms ahead`, () => {
      const { stage, unit, watch } = walking();
      const before = watch(2);
      const during = stage.watch(unit, "y", 1, () => {
        walk(unit)();
        stage.now += skew;
        stage.skew = skew;
        stage.me.reconnect();
      });
      assertAll(stepsOf([...before, ...during, ...watch(20)]), isWalking);
    });
  }

  it("snaps after a long disconnection, and walks on", () => {
    const { stage, unit, watch, interest } = walking();
    stage.me.drop();
    const stood = stage.watch(unit, "y", 100, (patch) => unit.assign({ y: unit.y + (patch < 50 ? 0.3 : -0.1) })).at(-1);
    stage.me.reconnect();
    const { y } = unit;
    const drawn = watch(20);
    assertAll(drawn, (value) => value === stood || value >= y);
    assertAll(stepsOf(drawn.slice(20)), isWalking);
    assertClose(interest.velocity(unit.seen).y, 6, 0.001);
  });

  it("goes on through a replaced state", () => {
    const { stage, unit, watch } = walking();
    const before = watch(1);
    const { room } = stage;
    room.state = make(room.state.constructor, { units: new schema.MapSchema(), props: new schema.MapSchema() });
    room.spawn("me", 0);
    assertAll(stepsOf([...before, ...stage.watch(unit, "y", 20, walk(room.spawn("other", 5, unit.y)))]), isWalking);
  });

  it("walks on after the client was held back", () => {
    const { stage, watch } = walking();
    stage.me.client.ref.bufferedAmount = 1e6;
    const held = watch(6);
    stage.me.client.ref.bufferedAmount = 0;
    const drawn = [...held, ...watch(60)];
    assertAll(stepsOf(drawn), (step) => step >= 0 && step < 0.1);
    assertAll(stepsOf(drawn.slice(-50)), isWalking);
  });

  it("costs a steady frame at most a byte", () => {
    const { stage, unit } = walking({ units: { precision: { y: 0.1 } } });
    stage.play(1, walk(unit));
    assert.ok(bytesOf(stage.me) <= 5, `${bytesOf(stage.me)} bytes`);
  });

  if (LINE === "0.18") {
    it("keeps the time of packets through pauses of any length", () => {
      const { stage, unit, watch } = walking({ datagrams: {} });
      for (const pause of [3, 10, 62, 63, 64, 65, 127, 200]) {
        stage.watch(unit, "y", pause);
        const drawn = watch(10);
        assertAll(stepsOf(drawn), isWalking);
        assertClose(drawn.at(-1), unit.y - 0.06, 0.01);
      }
    });
  }
});

describe("what is drawn of an entity", () => {
  afterEach(() => delete performance.now);

  for (const timed of LINE === "0.18" ? [false, true] : [false]) {
    it(`takes one patch for each step of one's own, beside a slow tier${timed ? ", with inputs" : ""}`, () => {
      const stage = new Stage({ tiers: TIERS, timed });
      const far = stage.spawn("far", 40, -20);
      const own = Object.defineProperty(stage.me.unit, "seen", { value: seen(stage.me, "me") });
      stage.watch(own, "x", 60, walk(far));
      for (const rest of [7, 7, 7, 7, 20]) {
        const steps = stepsOf(stage.watch(own, "x", rest, (patch) => [walk(far)(), patch === 1 && walk(own, "x")()]));
        assertAll(
          steps.filter((step) => step > 1e-9),
          isWalking,
        );
        assert.equal(stage.interest.sample(own.seen, "x"), own.x);
      }
    });
  }

  it("sets off evenly on a slow tier, and stops without overshooting", () => {
    const stage = new Stage({ tiers: TIERS });
    const unit = stage.spawn("far", 40);
    for (const rest of [30, 31, 32, 33]) {
      stage.watch(unit, "y", rest);
      const drawn = [...stage.watch(unit, "y", 16, walk(unit)), ...stage.watch(unit, "y", 12)];
      const steps = stepsOf(drawn);
      const moving = steps.slice(steps.findIndex(Boolean), steps.findLastIndex(Boolean));
      assertAll(moving, (step) => step > 0.01 && step < 0.063);
      assert.equal(drawn.at(-1), unit.y);
    }
  });

  it("never stands while messages move it in three patches of four", () => {
    const stage = new Stage();
    const unit = stage.spawn("other", 5);
    const drawn = stage.watch(unit, "y", 60, (patch) => patch % 4 && walk(unit)());
    assertAll(stepsOf(drawn.slice(50)), (step) => step > 0.025 && step < 0.065);
  });

  it("stays even while it crosses the tiers", () => {
    const stage = new Stage({ tiers: TIERS });
    const unit = stage.spawn("other", -48);
    assertAll(stepsOf(stage.watch(unit, "x", 320, walk(unit, "x")).slice(50)), isWalking);
  });

  it("finds its rate when the room's tiers are changed", () => {
    const stage = new Stage();
    const unit = stage.spawn("other", 5, -40);
    stage.watch(unit, "y", 20, walk(unit));
    stage.room.interest.configure({ tiers: [{ every: 6 }] });
    assertAll(stepsOf(stage.watch(unit, "y", 200, walk(unit)).slice(-500)), isWalking);
  });

  it("glides at the rate of everywhere while it is out of view", () => {
    const stage = new Stage({ units: { everywhere: { fields: ["x", "y"], every: 10 } } });
    const unit = stage.spawn("other", 500);
    assertAll(stepsOf(stage.watch(unit, "y", 80, walk(unit)).slice(150)), isWalking);
    assert.equal(stage.interest.sample(unit.seen, "hp"), undefined);
  });

  it("keeps its direction when it turns by 160 degrees in each update", () => {
    const stage = new Stage({ units: { precision: { heading: { angleBits: 12, turn: 360 } } } });
    const wheel = stage.spawn("wheel", 5);
    const drawn = stage.watch(wheel, "heading", 30, () => wheel.assign({ heading: (wheel.heading + 160) % 360 }));
    assertAll(stepsOf(drawn), (step) => Math.abs(((step + 720) % 360) - 32) < 0.1);
  });

  it("has a private number at its own times, which leaves a slow tier's movement even", () => {
    const stage = new Stage({ tiers: TIERS });
    const unit = stage.spawn("far", 40, -10, { gold: 0 });
    stage.me.client.view = new schema.StateView();
    stage.me.client.view.add(unit);
    const move = () => [walk(unit)(), unit.assign({ gold: unit.gold + 5 })];
    const drawn = stage.play(60, move, () => ["y", "gold"].map((field) => stage.interest.sample(unit.seen, field)));
    assertAll(stepsOf(drawn.slice(100).map(([y]) => y)), isWalking);
    assertAll(stepsOf(drawn.slice(100).map(([, gold]) => gold)), (step) => Math.abs(step - 1) < 0.001);
  });

  const reappearances = {
    remembered: [
      { units: { remember: true }, visible: (_, unit) => unit.hp === 0 },
      (stage, unit) => {
        unit.hp = 1;
        stage.me.unit.x = -100;
        stage.watch(unit, "x", 3);
        unit.hp = stage.me.unit.x = 0;
      },
    ],
    "after snap()": [{}, ({ room }, unit) => room.interest.snap(unit)],
    "after snap() on a slow tier": [{ tiers: [{ every: 3 }] }, ({ room }, unit) => room.interest.snap(unit)],
    "after snap() with datagrams": [{ datagrams: {} }, ({ room }, unit) => room.interest.snap(unit)],
    "after snap() while the client is held back": [
      {},
      (stage, unit) => {
        stage.me.bufferedAmount = 1e6;
        stage.room.interest.snap(unit.assign({ x: 9 }));
        stage.watch(unit, "x", 2);
        stage.me.bufferedAmount = 0;
      },
    ],
    "after snap() out of view": [
      { radius: 2, units: { everywhere: { fields: ["x", "y"], every: 3 } } },
      ({ room }, unit) => room.interest.snap(unit),
    ],
    "pooled under the same key": [
      {},
      ({ room }, unit) => {
        room.state.units.delete("other");
        room.state.units.set("other", unit);
      },
    ],
    "pooled under another key": [
      {},
      ({ room }, unit) => {
        room.state.units.delete("other");
        room.state.units.set("next", unit);
      },
    ],
  };
  for (const [title, [options, vanish]] of Object.entries(reappearances)) {
    it(`snaps when it reappears a short way off, ${title}`, () => {
      const stage = new Stage(options);
      const unit = stage.spawn("other", 5);
      stage.watch(unit, "x", 10, walk(unit));
      vanish(stage, unit);
      unit.x = 9;
      const drawn = stage.play(8, undefined, () => {
        assertAll([Math.abs(stage.interest.velocity(unit.seen).x)], (speed) => speed === 0);
        return stage.interest.sample(unit.seen, "x");
      });
      assertAll(drawn, (x) => x === 5 || x === 9);
      assert.deepEqual([drawn.at(-1), stage.interest.isDrawn(unit.seen)], [9, true]);
    });
  }

  it("snaps, and does not slide, while it runs on ahead of a slow tier's next update", () => {
    for (let wait = 0; wait < 8; wait++) {
      const stage = new Stage({ tiers: [{ every: 6 }] });
      stage.interest.delay = 100;
      const unit = stage.spawn("other", 5);
      stage.watch(unit, "x", 30 + wait, walk(unit));
      stage.room.interest.snap(unit.assign({ x: 9 }));
      const drawn = stage.watch(unit, "x", 8);
      assertAll(drawn, (x) => x === 5 || x === 9);
      assert.deepEqual([drawn[0], drawn.at(-1)], [5, 9]);
    }
  });

  it("walks on when the game puts it back in every patch", () => {
    const stage = new Stage();
    const unit = stage.spawn("other", 5);
    const { units } = stage.room.state;
    for (const empty of [() => units.delete("other"), () => units.clear()]) {
      const move = () => [walk(unit)(), empty(), units.set("other", unit), units.set("me", stage.me.unit)];
      assertAll(stepsOf(stage.watch(unit, "y", 10, move).slice(5)), isWalking);
    }
  });

  it("refuses a snap of what is no entity, and tells only those who have it of one", () => {
    const stage = new Stage({ units: { remember: true }, props: { everywhere: { fields: ["name"] } } });
    const units = [stage.spawn("far", 500), stage.spawn("former", 5), stage.room.spawn("listed", 500, 0, {}, "props")];
    assert.throws(() => stage.room.interest.snap({ x: 0, y: 0 }), /snap\(\) got .* Pass an entity/);
    stage.play(2, () => stage.me.unit.assign({ x: -100 }));
    stage.play(1, () => units.map((unit) => stage.room.interest.snap(unit.assign({ y: 1 }))));
    assert.equal(bytesOf(stage.me), 0);
  });

  it("walks on when it moves to another collection", () => {
    const stage = new Stage();
    const unit = stage.spawn("other", 5);
    const drawn = stage.watch(unit, "y", 20, (patch) => {
      walk(unit)();
      if (patch !== 10) return;
      stage.room.state.units.delete("other");
      stage.room.state.props.set("other", unit);
    });
    assertAll(stepsOf(drawn), isWalking);
  });

  it("is there from its entry until its removal, and so flies to where it hit", () => {
    const stage = new Stage();
    stage.interest.delay = 200;
    stage.play(10);
    const bullet = stage.spawn("bullet", 5);
    const move = (patch) => (patch <= 3 ? walk(bullet)() : patch === 4 && stage.room.state.units.delete("bullet"));
    const { isDrawn, sample } = stage.interest;
    const drawn = stage.play(10, move, () => (isDrawn(bullet.seen) ? +sample(bullet.seen, "y").toFixed(2) : null));
    const flight = Array.from({ length: 20 }, (_, frame) => +Math.min(0.9, 0.06 * frame).toFixed(2));
    assert.deepEqual(drawn, [...Array(15).fill(null), ...flight, ...Array(15).fill(null)]);
    assert.deepEqual([isDrawn(seen(stage.me, "me")), isDrawn({}), isDrawn(undefined)], [true, false, false]);
  });

  it("ends when a reconnection finds it gone", () => {
    const stage = new Stage();
    const unit = stage.spawn("other", 5);
    stage.me.drop();
    stage.play(5, () => stage.room.state.units.delete("other"));
    assert.equal(stage.interest.isDrawn(unit.seen), true);
    stage.me.reconnect();
    stage.play(3);
    assert.equal(stage.interest.isDrawn(unit.seen), false);
  });
});
