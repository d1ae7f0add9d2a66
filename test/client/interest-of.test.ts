import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { build, joinAt, stateWith } from "../support/arena.js";
import { LINE, schema, sdk } from "../support/schemas.js";
import { keysOf, Skirmish, seen, Unit } from "../support/skirmish.js";

const PATCH_MS = 50;
const FRAME_MS = 10;
const TURN = 2 * Math.PI;

function assertClose(actual, expected, tolerance = 1e-6) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

describe("interestOf", () => {
  let room = null;
  let me = null;
  let interest = null;
  let now = null;
  const start = (options) => {
    room = new Skirmish(options);
    me = room.player("me");
    interest = interestOf(me.room);
  };
  beforeEach(() => {
    now = 1000;
    performance.now = () => now;
    start();
  });
  afterEach(() => delete performance.now);

  /** Plays patches in real time, and returns what `draw` gave in each frame between them. */
  const render = (patches, move, draw = () => {}) => {
    const frames = () =>
      Array.from({ length: PATCH_MS / FRAME_MS }, () => {
        const drawn = draw();
        now += FRAME_MS;
        return drawn;
      });
    return room.play(patches, move, frames).flat();
  };
  const rest = () => {};
  const stepsOf = (values) => values.slice(1).map((value, index) => value - values[index]);
  const sampler = (key, field) => () => interest.sample(seen(me, key), field);

  it("returns one object for a room", () => {
    assert.equal(interestOf(me.room), interest);
  });

  it("refuses what is not a joined room on the compact wire", () => {
    const stock = new Skirmish({ wire: "schema" }).player("me").room;
    for (const value of [undefined, {}, new sdk.Room("unjoined"), stock]) {
      assert.throws(() => interestOf(value), /needs a joined room .* wire: "compact"/);
    }
  });

  if (LINE !== "0.16") {
    it("takes an entity that was deleted during a disconnection to be out of view", () => {
      room.spawn("other", 1);
      room.patch();
      const other = seen(me, "other");
      assert.equal(interest.inView(other), true);
      me.drop();
      room.state.units.delete("other");
      room.patch();
      me.reconnect("automatic");
      assert.deepEqual([interest.removalReason(other), interest.inView(other)], ["deleted", false]);
    });
  }

  describe("rotations", () => {
    const FIELDS = ["heading", "size", "x", "y"];
    /** The fields for a turn about the first axis. */
    const turned = (degrees, sign = 1) => ({
      heading: sign * Math.sin((degrees * Math.PI) / 360),
      y: sign * Math.cos((degrees * Math.PI) / 360),
    });

    it("sampleRotation stays a unit quaternion and takes the short way, whatever the sign", () => {
      const unit = room.spawn("top", 0, 1);
      render(1, rest);
      const draw = () => interest.sampleRotation(seen(me, "top"), FIELDS);
      assert.deepEqual(draw(), { x: 0, y: 0, z: 0, w: 1 });
      const drawn = render(8, (step) => unit.assign(turned(20 * step, step % 2 ? -1 : 1)), draw);
      for (const { x, y, z, w } of drawn) assertClose(Math.hypot(x, y, z, w), 1);
      const degrees = drawn.map(({ x, w }) => (Math.atan(x / w) * 360) / Math.PI);
      for (const step of stepsOf(degrees)) assertClose(step, 4);
      now += 1000;
      assertClose(draw().x, turned(160).heading);
    });

    it("sampleRotation needs four fields, and gives no rotation for empty ones", () => {
      assert.throws(() => interest.sampleRotation(seen(me, "me"), ["x"]), /four field names/);
      assert.deepEqual(interest.sampleRotation(seen(me, "me"), FIELDS), { x: 0, y: 0, z: 0, w: 1 });
    });

    it("sample takes the short way round a turn of 360", () => {
      start({ units: { precision: { heading: { angleBits: 12, turn: 360 } } } });
      const unit = room.spawn("top", 0, 0, { heading: 350 });
      room.patch();
      const drawn = render(2, () => unit.assign({ heading: 10 }), sampler("top", "heading"));
      for (const degrees of drawn) assert.ok(Math.cos((degrees * Math.PI) / 180) > 0.98, `it passed ${degrees}`);
    });
  });

  describe("removalReason", () => {
    const reasonsAfter = (action) => {
      const reasons = {};
      const { units } = sdk.getStateCallbacks(me.room)(me.state);
      units.onRemove((unit, key) => Object.assign(reasons, { [key]: interest.removalReason(unit) }));
      action();
      room.patch();
      return reasons;
    };

    it("tells what left the view from what was deleted, within one patch", () => {
      start({ visible: (_, unit) => unit.hp === 0 });
      const units = room.crowd(5, 1, 40);
      room.patch();
      const reasons = reasonsAfter(() => {
        units[0].x = 500;
        units[1].hp = 1;
        room.state.units.delete("u2");
        room.spawn("u3", 2);
      });
      assert.deepEqual(reasons, { u0: "left", u1: "left", u2: "deleted", u3: "deleted" });
    });

    it("says deleted for an entity that once left and came back", () => {
      const unit = room.spawn("other", 1);
      room.play(3, (step) => Object.assign(unit, { x: step === 2 ? 500 : 1 }));
      assert.deepEqual(
        reasonsAfter(() => room.state.units.delete("other")),
        { other: "deleted" },
      );
    });

    it("does not call an entity deleted that moved away while the client was reconnecting", () => {
      const unit = room.spawn("other", 1);
      room.patch();
      me.drop();
      room.play(1, () => Object.assign(unit, { x: 500 }));
      assert.deepEqual(
        reasonsAfter(() => me.reconnect()),
        { other: "left" },
      );
    });

    const reasonsAfterAbsence = (action) => {
      room.patch();
      me.drop();
      action();
      room.patch(3);
      return reasonsAfter(() => me.reconnect());
    };

    it("says deleted for what ended in view during a disconnection, the client's own entity included", () => {
      room.crowd(3, 1, 40);
      room.spawn("pinned", 900);
      me.viewer.pin(room.state.units.get("pinned"));
      const reasons = reasonsAfterAbsence(() => {
        for (const key of ["u0", "me", "pinned"]) room.state.units.delete(key);
        room.spawn("u1", 2);
      });
      assert.deepEqual(reasons, { u0: "deleted", u1: "deleted", u2: "left", me: "deleted", pinned: "deleted" });
    });

    it("goes by where an entity was deleted, not by what a pool then did with its instance", () => {
      const [near, fled] = room.crowd(2, 1, 40);
      const reasons = reasonsAfterAbsence(() => {
        fled.x = 500;
        room.patch();
        for (const key of ["u0", "u1"]) room.state.units.delete(key);
        [near.x, fled.x] = [500, 0];
      });
      assert.deepEqual(reasons, { u0: "deleted", u1: "left" });
    });

    it("says deleted for what ended in view during a disconnection, in a room with remember", () => {
      start({ props: { remember: true } });
      const [, fled] = room.crowd(2, 1, 40);
      const reasons = reasonsAfterAbsence(() => {
        fled.x = 500;
        room.patch();
        for (const key of ["u0", "u1"]) room.state.units.delete(key);
      });
      assert.deepEqual(reasons, { u0: "deleted", u1: "left" });
    });

    it("says deleted only for what ended in view while the client's socket was backed up", () => {
      start({ visible: (_, unit) => unit.hp === 0 });
      const [, , fled, cloaked] = room.crowd(4, 1, 40);
      room.patch();
      me.bufferedAmount = 1e6;
      room.state.units.delete("u0");
      fled.x = 500;
      cloaked.hp = 1;
      room.patch();
      for (const key of ["u1", "u2", "u3"]) room.state.units.delete(key);
      room.patch();
      assert.deepEqual(
        reasonsAfter(() => (me.bufferedAmount = 0)),
        { u0: "deleted", u1: "deleted", u2: "left", u3: "left" },
      );
    });

    for (const [how, patches, expected] of [
      ["that goes on", 1, { u1: "left", u2: "left" }],
      ["too late for that", 1300, { u0: "left", u1: "left", u2: "left" }],
    ]) {
      it(`sends the same bytes whether or not remembered and hidden entities were deleted before a reconnection ${how}`, () => {
        const play = (deletes) => {
          start({ units: { remember: true }, visible: (_, unit) => unit.hp === 0 });
          const [remembered, fled, cloaked] = room.crowd(3, 1, 4);
          remembered.x = -45;
          room.patch();
          me.unit.x = 30;
          const reasons = reasonsAfterAbsence(() => {
            fled.x = 500;
            cloaked.hp = 1;
            room.patch();
            for (const key of deletes ? ["u0", "u1", "u2"] : []) room.state.units.delete(key);
            room.patch(patches);
          });
          assert.deepEqual(reasons, expected);
          assert.equal(me.state.units.has("u0"), !expected.u0);
          // The frames at hand are the last patch's, so a full state is asked for again.
          if (expected.u0) me.reconnect("manual");
          assert.ok(me.frames.length > 0);
          return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
        };
        assert.deepEqual(play(true), play(false));
      });
    }

    for (const cure of ["a resync", "a reconnection"]) {
      it(`says deleted after lost frames and ${cure}, late in a busy session`, () => {
        const units = room.crowd(2, 1, 40);
        room.play(30, (step) => room.crowd(50, 1, 40, `${step % 2}-`));
        const { link } = me;
        me.link = () => {};
        room.play(1, () => [
          room.state.units.delete("u0"),
          room.state.units.delete("1-7"),
          units[1].assign({ x: 500 }),
        ]);
        me.link = link;
        const reasons = reasonsAfter(() =>
          cure === "a resync" ? room.play(3, (step) => me.unit.assign({ hp: step })) : me.reconnect(),
        );
        assert.deepEqual(reasons, { u0: "deleted", "1-7": "deleted", u1: "left" });
      });
    }

    it("says deleted in arrays and sets too", () => {
      const state = stateWith({ row: [Unit], heap: { set: Unit } });
      const other = new TestRoom({ sdk, state, radius: 50, teleport: false, collections: { row: {}, heap: {} } });
      const units = [0, 1, 2, 3].map((x) => build(Unit, { x, y: 0 }));
      state.row.push(units[0], units[1]);
      for (const unit of units.slice(2)) state.heap.add(unit);
      const client = joinAt(other, "me");
      other.patch();
      const held = [...client.state.row.values(), ...client.state.heap.values()];
      client.drop();
      state.row.shift();
      state.heap.delete(units[3]);
      units[1].x = units[2].x = 500;
      other.patch();
      client.reconnect();
      assert.deepEqual(held.map(interestOf(client.room).removalReason), ["deleted", "left", "left", "deleted"]);
    });
  });

  describe("radius", () => {
    it("grows after a join and after a teleport", () => {
      start({ teleport: { ticks: 5, minRadius: 10 } });
      const radius = () => interest.radius;
      assert.deepEqual([radius(), ...room.play(5, rest, radius)], [10, 20, 30, 40, 50, 50]);
      me.unit.x = 1000;
      assert.deepEqual(room.play(6, rest, radius), [10, 20, 30, 40, 50, 50]);
    });

    it("follows the viewer's own radius, and is endless with seeAll", () => {
      const settings = [{ radius: 12.5 }, { seeAll: true }, { seeAll: false }];
      const radii = room.play(
        3,
        (step) => Object.assign(me.viewer, settings[step - 1]),
        () => interest.radius,
      );
      assert.deepEqual(radii, [12.5, Infinity, 12.5]);
    });
  });

  describe("onSettled", () => {
    const countsWhenSettled = () => {
      const counts = [];
      interest.onSettled(() => counts.push(keysOf(me).length));
      return counts;
    };

    it("fires once for each join, teleport and expand(), with everything there", () => {
      start({ teleport: {} });
      room.crowd(20, 1, 49);
      room.spawn("remote", 1049);
      const counts = countsWhenSettled();
      room.patch(20);
      me.unit.x = 1000;
      room.patch(20);
      me.viewer.expand();
      room.patch(20);
      assert.deepEqual(counts, [21, 2, 2]);
    });

    it("fires once, soon, if it is registered after the view has settled", async () => {
      const counts = countsWhenSettled();
      interest.onSettled(() => counts.push("removed"))();
      assert.deepEqual([interest.settled, counts], [true, []]);
      await sleep();
      room.patch(3);
      assert.deepEqual(counts, [1]);
    });

    it("fires only once if another expansion comes before that", async () => {
      start({ teleport: {} });
      room.patch(10);
      const counts = countsWhenSettled();
      me.viewer.expand();
      room.patch(10);
      const later = countsWhenSettled();
      me.viewer.expand();
      room.patch();
      await sleep();
      assert.deepEqual([counts, later], [[1], []]);
    });

    it("has a flag that is false during each expansion, and stays true for a new radius", () => {
      start({ teleport: { ticks: 3 } });
      const settled = () => interest.settled;
      assert.deepEqual([settled(), ...room.watch(3, settled)], [false, false, true, true]);
      me.unit.x = 1000;
      assert.deepEqual(room.watch(4, settled), [false, false, true, true]);
      me.viewer.radius = 20;
      assert.deepEqual(room.watch(2, settled), [true, true]);
    });

    it("has a flag that is false while the budget holds back an expansion at one radius", () => {
      start({ bytesPerTick: 100 });
      room.patch(3);
      room.crowd(100, 1, 49);
      me.viewer.expand();
      const flags = room.watch(100, () => [interest.settled, keysOf(me).length === 101]);
      assert.deepEqual([flags[0][0], flags[99][0]], [false, true]);
      for (const [settled, hasAll] of flags) assert.equal(settled, hasAll);
    });

    it("waits for what the budget holds back", () => {
      start({ teleport: {}, bytesPerTick: 100 });
      room.crowd(100, 1, 49);
      const counts = countsWhenSettled();
      room.patch(10);
      assert.deepEqual([interest.radius, counts], [50, []]);
      room.patch(100);
      assert.deepEqual(counts, [101]);
    });

    it("fires once when a second teleport interrupts the first", () => {
      start({ teleport: {} });
      const counts = countsWhenSettled();
      room.play(20, (step) => Object.assign(me.unit, { x: Math.min(step, 10) * 100 }));
      assert.deepEqual(counts, [1]);
    });

    it("skips a removed callback, and goes on after one that throws", () => {
      start({ teleport: {} });
      interest.onSettled(() => assert.fail("removed"))();
      interest.onSettled(() => assert.fail("a broken loading screen"));
      const counts = countsWhenSettled();
      const logs = room.logsOfPatch(10);
      assert.match(logs[0], /a broken loading screen/);
      assert.equal(logs.length, 1);
      assert.deepEqual(counts, [1]);
    });
  });

  describe("sample and velocity", () => {
    const tiers = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];
    /** Two units a second. */
    const walk = (unit) => () => Object.assign(unit, { y: unit.y + 0.1 });

    for (const [distance, every] of [
      [5, 1],
      [20, 2],
      [40, 4],
    ]) {
      it(`glide evenly, a little behind, with an update in every ${every} patches`, () => {
        start({ tiers });
        const unit = room.spawn("other", distance);
        render(30, walk(unit));
        const drawn = render(24, walk(unit), sampler("other", "y"));
        for (const step of stepsOf(drawn)) assertClose(step, 0.02, 0.002);
        assert.ok(drawn.at(-1) < unit.y && drawn.at(-1) > unit.y - 0.15 * every);
        const { x, y } = interest.velocity(seen(me, "other"));
        assertClose(x, 0);
        assertClose(y, 2, 0.05);
      });
    }

    it("never jump or go backwards while an entity crosses the tiers", () => {
      start({ tiers });
      const unit = room.spawn("other", -48);
      room.patch();
      const steps = stepsOf(render(192, () => Object.assign(unit, { x: unit.x + 0.5 }), sampler("other", "x")));
      assert.ok(Math.min(...steps) >= 0 && Math.max(...steps) <= 0.3, `${Math.min(...steps)} to ${Math.max(...steps)}`);
      assert.ok(steps.filter((step) => step === 0).length < 0.05 * steps.length);
    });

    it("start at the entry's value, and come to rest on the last one", () => {
      const unit = room.spawn("other", 5, 7);
      assert.deepEqual(render(1, rest, sampler("other", "y")), Array(5).fill(7));
      render(10, walk(unit));
      assert.equal(Math.max(...render(4, rest, sampler("other", "y"))), unit.y);
      assert.deepEqual(interest.velocity(seen(me, "other")), { x: 0, y: 0 });
    });

    it("set off at the usual pace after a long rest", () => {
      const unit = room.spawn("other", 5);
      render(10, walk(unit));
      render(100, rest);
      for (const step of stepsOf(render(3, walk(unit), sampler("other", "y")))) assertClose(step, 0.02, 0.005);
    });

    it("glide any numeric field", () => {
      const unit = room.spawn("other", 5);
      render(2, rest, sampler("other", "hp"));
      const drawn = render(1, () => Object.assign(unit, { hp: 100 }), sampler("other", "hp"));
      assert.ok(stepsOf(drawn).every((step) => step > 0) && drawn.at(-1) < 100, `${drawn}`);
    });

    it("glide a private number of an entity that stands still", () => {
      const unit = room.spawn("other", 5, 0, { gold: 0 });
      me.client.view = new schema.StateView();
      me.client.view.add(unit);
      render(2, rest, sampler("other", "gold"));
      const drawn = render(1, () => Object.assign(unit, { gold: 100 }), sampler("other", "gold"));
      assert.ok(stepsOf(drawn).every((step) => step > 0) && drawn.at(-1) < 100, `${drawn}`);
    });

    for (const [from, step] of [
      [2.5, 0.25],
      [0.5, -0.25],
    ]) {
      it(`turn by the shortest arc, from ${from} by steps of ${step}`, () => {
        start({ units: { precision: { heading: { angleBits: 12 } } } });
        const unit = room.spawn("other", 5, 0, { heading: from });
        render(1, rest);
        const turn = () => {
          unit.heading = Math.atan2(Math.sin(unit.heading + step), Math.cos(unit.heading + step));
        };
        for (const change of stepsOf(render(60, turn, sampler("other", "heading")))) {
          assertClose(change - TURN * Math.round(change / TURN), step / 5, 0.02);
        }
      });
    }

    it("snap on a teleport, of the client's own entity or of one that it watches", () => {
      start({ teleport: { distance: 20 } });
      const other = room.spawn("other", -15);
      render(10, walk(other));
      assert.deepEqual(
        render(1, () => Object.assign(other, { x: 15 }), sampler("other", "x")),
        Array(5).fill(15),
      );
      assert.deepEqual(interest.velocity(seen(me, "other")), { x: 0, y: 0 });
      assert.deepEqual(
        render(1, () => Object.assign(me.unit, { x: 900 }), sampler("me", "x")),
        Array(5).fill(900),
      );
    });

    it("snap on a jump across the map in a room without expansion", () => {
      render(2, rest);
      assert.deepEqual(
        render(1, () => Object.assign(me.unit, { x: 900 }), sampler("me", "x")),
        Array(5).fill(900),
      );
    });

    it("do not glide from where an entity was before it left", () => {
      const unit = room.spawn("other", 40);
      render(2, rest, sampler("other", "x"));
      render(1, () => Object.assign(unit, { x: 500 }));
      assert.equal(render(1, () => Object.assign(unit, { x: 30 }), sampler("other", "x"))[0], 30);
    });

    it("give the velocity in the order of the position option", () => {
      start({ units: { position: ["y", "size", "x"] } });
      render(20, (step) => Object.assign(me.unit, { y: step, size: -2 * step, x: 0.5 * step }));
      assert.deepEqual(interest.velocity(seen(me, "me")), { x: 20, y: -40, z: 10 });
    });

    it("give a removed entity's last value, and no velocity", () => {
      const unit = room.spawn("other", 5);
      render(5, walk(unit));
      const removed = seen(me, "other");
      render(1, () => room.state.units.delete("other"));
      assert.deepEqual([interest.sample(removed, "y"), interest.velocity(removed)], [unit.y, { x: 0, y: 0 }]);
    });
  });
});
