import assert from "node:assert/strict";
import { comingsAndGoings, keysOf, onBothWires, Skirmish, seen } from "../../support/skirmish.js";

const propsOf = (client) => [...(client.state.props?.keys() ?? [])].sort();

/** Puts a prop at each x, keyed by it. */
function line(room, ...xs) {
  return xs.map((x) => room.spawn(`${x}`, x, 0, {}, "props"));
}

onBothWires("a collection's radius", (open) => {
  it("takes the place of the room's, with hysteresis in proportion", () => {
    const room = open({ props: { radius: 200 } });
    const me = room.player("me");
    const [tower] = line(room, 200, 201);
    room.spawn("unit", 51);
    room.patch();
    assert.deepEqual([keysOf(me), propsOf(me)], [["me"], ["200"]]);
    tower.x = 220;
    room.patch();
    assert.deepEqual([propsOf(me), me.viewer.explain(tower).reason], [["200"], "hysteresis"]);
    tower.x = 221;
    room.patch();
    assert.deepEqual([propsOf(me), me.viewer.explain(tower).reason], [[], "outOfRange"]);
  });

  const scalings = {
    "the viewer's radius": [{}, ({ viewer }) => Object.assign(viewer, { radius: 100 })],
    "a box": [{}, ({ viewer }) => Object.assign(viewer, { box: { width: 200, height: 2 } })],
    "a target's sight": [{ sight: 100 }, () => {}],
    "a point's radius": [{}, ({ viewer }) => viewer.follow({ x: 0, y: 0, radius: 100 })],
  };
  for (const [name, [units, arrange]] of Object.entries(scalings)) {
    it(`scales with ${name}`, () => {
      const room = open({ units, props: { radius: 10 } });
      const me = room.player("me");
      line(room, 20, 21);
      arrange(me);
      room.patch();
      assert.deepEqual(propsOf(me), ["20"]);
    });
  }

  it("holds in a room whose radius is endless, and may be endless itself", () => {
    for (const [radius, own, expected] of [
      [Infinity, 10, ["10"]],
      [10, Infinity, ["10", "1000000", "11"]],
    ]) {
      const room = open({ radius, teleport: {}, props: { radius: own } });
      const me = room.player("me");
      line(room, 10, 11, 1e6);
      room.patch(8);
      assert.deepEqual(propsOf(me), expected);
    }
  });

  it("expands with the room's", () => {
    const room = open({ teleport: { ticks: 4 }, props: { radius: 400 } });
    line(room, 100, 200, 300, 400);
    const me = room.player("me");
    assert.deepEqual([propsOf(me).length, ...room.watch(3, () => propsOf(me).length)], [1, 2, 3, 4]);
  });
});

onBothWires("a collection's tiers", (open) => {
  for (const [tiers, unitUpdates] of [
    [undefined, 12],
    [[{ every: 2 }], 6],
  ]) {
    it(`take the place of ${JSON.stringify(tiers) ?? "none"}`, () => {
      const room = open({ tiers, props: { tiers: [{ within: 5, every: 1 }, { every: 4 }] } });
      const me = room.player("me");
      const all = [room.spawn("unit", 30), ...line(room, 3, 30)];
      room.patch();
      const held = [seen(me, "unit"), me.state.props.get("3"), me.state.props.get("30")];
      const isCurrent = room.play(
        12,
        () => all.map((entity) => entity.hp++),
        (step) => held.map(({ hp }) => hp === step),
      );
      const updates = held.map((_, i) => isCurrent.filter((row) => row[i]).length);
      assert.deepEqual(updates, [unitUpdates, 12, 3]);
      assert.deepEqual(
        all.map((entity) => me.viewer.explain(entity).tier),
        [0, 0, 1],
      );
    });
  }
});

onBothWires("sight", (open) => {
  for (const sight of ["hp", (unit) => unit.hp]) {
    it(`gives each target its own range, from a ${typeof sight}, and does not wait for a scan`, () => {
      const room = open({ units: { sight }, scanEvery: { learn: 50, forget: 50 } });
      const me = room.player("me", 0, 0, { hp: 10 });
      const scout = room.spawn("scout", 1000, 0, { hp: 100 });
      line(room, 10, 11, 1100, 1101);
      me.viewer.follow(me.unit, scout);
      room.patch();
      assert.deepEqual(propsOf(me), ["10", "1100"]);
      Object.assign(scout, { hp: 50 });
      room.patch();
      assert.deepEqual(propsOf(me), ["10"]);
    });
  }

  it("leaves other targets the viewer's radius, and reads a point's in each patch", () => {
    const room = open({ units: { sight: 0 } });
    const me = room.player("me", -500);
    const [ward] = line(room, 0, 50, 51, 1005, 1020);
    const flare = { x: 1000, y: 0, radius: 5 };
    me.viewer.follow(me.unit, ward, flare);
    room.patch();
    assert.deepEqual(propsOf(me), ["0", "1005", "50"]);
    flare.radius = 20;
    room.patch();
    assert.deepEqual(propsOf(me), ["0", "1005", "1020", "50"]);
  });

  for (const [fault, sight] of Object.entries({ throws: (unit) => unit.no.such, "is NaN": () => Number.NaN })) {
    it(`is the viewer's radius if it ${fault}, with one warning`, () => {
      const room = open({ units: { sight } });
      const me = room.spectator("me");
      me.viewer.follow(room.spawn("unit", 0));
      line(room, 50, 51);
      const logs = room.logsOfPatch(3);
      assert.deepEqual([propsOf(me), logs.length], [["50"], 1]);
      assert.match(logs[0], /a sight in "units"/);
    });
  }
});

onBothWires("a box", (open) => {
  it("takes the circle's place, to each entity's edge, until it is unset", () => {
    const room = open({ units: { size: (unit) => unit.size, sight: 50 } });
    const me = room.player("me");
    room.spawn("corner", -80, 20);
    room.spawn("above", 0, 21);
    room.spawn("beside", 81, 0);
    room.spawn("touches", 83, 24, { size: 5 });
    room.spawn("misses", 84, 24, { size: 5 });
    me.viewer.box = { width: 160, height: 40 };
    room.patch();
    assert.deepEqual(keysOf(me), ["corner", "me", "touches"]);
    me.viewer.box = undefined;
    room.patch();
    assert.deepEqual(keysOf(me), ["above", "me"]);
  });

  it("does not flicker at its border", () => {
    const room = open();
    const me = room.player("me");
    const other = room.spawn("other", 0, 19);
    me.viewer.box = { width: 160, height: 40 };
    const log = comingsAndGoings(me);
    for (const y of [21, 20, 22, 19, 21.9]) room.play(1, () => Object.assign(other, { y }));
    assert.deepEqual([log, me.viewer.explain(other).reason], [["+other"], "hysteresis"]);
    room.play(1, () => Object.assign(other, { y: 22.1 }));
    assert.deepEqual(log, ["+other", "-other"]);
  });

  it("expands after a jump, and keeps its shape", () => {
    const room = open({ teleport: { ticks: 4 } });
    const me = room.player("me", -5000);
    me.viewer.box = { width: 800, height: 80 };
    for (const step of [1, 2, 3, 4]) room.spawn(`in${step}`, 99 * step, 9.9 * step);
    room.spawn("out", 0, 41);
    room.patch(4);
    me.unit.x = 0;
    assert.deepEqual(
      room.watch(5, () => keysOf(me).length - 1),
      [1, 2, 3, 4, 4],
    );
  });

  it("has no limit along the third coordinate", () => {
    const room = open({ units: { position: ["x", "y", "size"] } });
    const me = room.player("me");
    room.spawn("bird", 5, 5, { size: 9000 });
    me.viewer.box = { width: 10, height: 10 };
    room.patch();
    assert.deepEqual(keysOf(me), ["bird", "me"]);
  });
});

onBothWires("hysteresis", (open) => {
  it("does not bring into view on a reconnection what was only kept", () => {
    const room = open({ units: { everywhere: { fields: ["hp"] } } });
    const me = room.player("me");
    const other = room.spawn("other", 53);
    room.patch();
    me.reconnect();
    room.patch();
    assert.deepEqual([me.viewer.explain(other).reason, seen(me, "other").x], ["everywhere", undefined]);
  });
});

onBothWires("linger", (open) => {
  const rules = {
    cone: { fieldOfView: { angle: 1, heading: "heading" } },
    walls: { lineOfSight: { cellSize: 1, blocked: (column) => column === -5 } },
  };
  for (const [name, rule] of Object.entries(rules)) {
    for (const linger of [0, 3, undefined, 500]) {
      it(`of ${linger} keeps what the ${name} hid for ${linger ?? 20} patches`, () => {
        const room = open({ ...rule, linger });
        const me = room.player("me");
        const other = room.spawn("other", 30);
        room.patch();
        other.x = -30;
        assert.equal(room.watch((linger ?? 20) + 2, () => !!seen(me, "other")).indexOf(false), linger ?? 20);
      });
    }
  }
});

onBothWires("the third argument of visible", (open) => {
  it("is the entity or the point that is looking", () => {
    const radar = { x: 2000, y: 0 };
    const room = open({ visible: (_, entity, target) => entity.hp === 0 || target === radar || target.name === "dog" });
    const me = room.player("me");
    me.viewer.follow(me.unit, room.spawn("dog", 1000, 0, { name: "dog" }), radar);
    for (const x of [1, 1001, 2001]) room.spawn(`spy${x}`, x, 0, { hp: 1 });
    room.patch();
    assert.deepEqual(keysOf(me), ["dog", "me", "spy1001", "spy2001"]);
  });
});

describe("bad input that shapes a view", () => {
  const options = [
    [{ props: { radius: 0 } }, /collections\["props"\]\.radius is 0/],
    [{ props: { tiers: [{ every: 0 }] } }, /collections\["props"\]\.tiers\[0\]\.every is 0/],
    [{ props: { sight: -1 } }, /\.sight is -1\. Use a number from 0 up, a field path or a function/],
    [{ props: { sight: "name" } }, /\.sight names "name", which is not a numeric field/],
    [{ props: { requires: "target" } }, /\.requires is 'target'\. Use a function/],
    [{ linger: 501 }, /linger is 501\. Use a whole number from 0 to 500/],
  ];
  for (const [bad, error] of options) it(`throws ${error}`, () => assert.throws(() => new Skirmish(bad), error));

  it("is refused by a viewer, which stays as it was", () => {
    const room = new Skirmish();
    const { viewer } = room.player("me");
    viewer.box = { width: 4, height: 3 };
    for (const box of [null, 5, { width: 5 }, { width: 5, height: -1 }, { width: Infinity, height: 1 }]) {
      assert.throws(() => Object.assign(viewer, { box }), /viewer\.box is .*\{ width, height \}/);
    }
    assert.throws(() => Object.assign(viewer.box, { width: 9 }), TypeError);
    assert.deepEqual(viewer.box, { width: 4, height: 3 });
    assert.throws(() => viewer.follow({ x: 0, y: 0, radius: -1 }), /a point whose radius is -1/);
    assert.throws(() => viewer.join("red"), /viewer\.join\(\) got 'red'\. Pass what interest\.group/);
    assert.throws(() => viewer.leave(undefined), /viewer\.leave\(\) got undefined/);
    assert.throws(() => room.interest.group(), /group\(\) got undefined/);
    assert.throws(() => room.interest.group("red").pin(5), /group\.pin\(\) got 5/);
  });
});
