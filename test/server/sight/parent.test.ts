import assert from "node:assert/strict";
import { joinAt, onBothWires as onBareWires, stateWith, XY } from "../../support/arena.js";
import { define, make, sdk } from "../../support/schemas.js";
import { bytesOf, keysOf, onBothWires, seen } from "../../support/skirmish.js";

const parent = (unit) => unit.target;
const propsOf = (client) => [...client.state.props.keys()].sort();

onBothWires("the option parent", (open) => {
  it("gives an entity its parent's place, through a chain, for as long as it has one", () => {
    const room = open({ props: { parent } });
    const [here, there] = [room.player("here"), room.player("there", 1000)];
    const horse = room.spawn("horse", 1000);
    const rider = room.spawn("rider", 0, 1, { target: horse }, "props");
    room.spawn("hat", 0, 2, { target: rider }, "props");
    const after = (change) => room.play(1, change, () => [propsOf(here), propsOf(there)])[0];
    const both = ["hat", "rider"];
    assert.deepEqual(
      after(() => {}),
      [[], both],
    );
    assert.deepEqual(
      after(() => rider.assign({ x: 3 })),
      [[], both],
    );
    assert.deepEqual(
      after(() => horse.assign({ x: 5 })),
      [both, []],
    );
    assert.deepEqual(
      after(() => horse.assign({ x: 995 })),
      [[], both],
    );
    assert.deepEqual(
      after(() => Object.assign(rider, { target: undefined })),
      [both, []],
    );
    assert.deepEqual(
      after(() => rider.assign({ target: horse })),
      [[], both],
    );
    assert.deepEqual(
      after(() => room.state.units.delete("horse")),
      [both, []],
    );
  });

  it("gives it the parent's layer", () => {
    const room = open({ units: { layer: "floor" }, props: { parent } });
    const clients = [0, 1].map((floor) => room.player(`on${floor}`, 0, 0, { floor }));
    const horse = room.spawn("horse", 5, 0, { floor: 1 });
    room.spawn("rider", 0, 0, { target: horse }, "props");
    const held = room.play(
      2,
      (step) => horse.assign({ floor: step % 2 }),
      () => clients.map(propsOf),
    );
    assert.deepEqual(held, [
      [[], ["rider"]],
      [["rider"], []],
    ]);
  });

  it("requires the parent, beside what requires names", () => {
    const room = open({ units: { radius: 5 }, props: { parent, requires: () => room.state.units.get("owner") } });
    const me = room.player("me");
    room.spawn("owner", 500);
    room.spawn("rider", 0, 0, { target: room.spawn("horse", 30) }, "props");
    room.patch();
    assert.deepEqual(keysOf(me), ["horse", "me", "owner"]);
  });

  it("lets a client look, hear and search from where its mount is", () => {
    const room = open({ units: { parent } });
    const ship = room.spawn("ship", 1000, 0, {}, "props");
    const me = room.player("me", 0, 0, { target: ship });
    const gull = room.spawn("gull", 1010);
    room.spawn("crab", 1);
    room.patch();
    assert.deepEqual(keysOf(me), ["gull", "me"]);
    assert.deepEqual(room.interest.near(gull, 20, "units"), [me.unit]);
    ship.x = 2000;
    assert.deepEqual(room.interest.near({ x: 2000, y: 0 }, 5, "units"), [me.unit]);
    const cabin = room.spawn("cabin", 0, 0, { target: room.spawn("raft", 3000, 0, {}, "props") });
    assert.deepEqual(room.interest.near({ x: 3000, y: 0 }, 5, "units"), [cabin]);
  });

  const tiers = [{ within: 15, every: 1 }, { within: 30, every: 3 }, { every: 4 }];
  for (const [title, options, own] of [
    ["tiers", { tiers }, {}],
    ["tiers of its own, and a size", { tiers }, { tiers: [{ every: 5 }], size: 12 }],
    ["a budget", { bytesPerTick: 120 }, { priority: 0.2 }],
    ["both", { tiers, bytesPerTick: 100 }, {}],
  ]) {
    it(`updates both in the same patches, with ${title}`, () => {
      const room = open({ ...options, props: { parent, ...own } });
      const me = room.player("me");
      const horses = room.crowd(24, 1, 45);
      const riders = horses.map((horse, i) => room.spawn(`u${i}`, 0, 0, { target: horse }, "props"));
      room.patch(70);
      const move = (step) => {
        for (const unit of [...horses, ...riders])
          unit.assign({ hp: step, heading: Math.sin(step), name: `${step % 7}` });
        if (step % 9 === 0) room.interest.emit("neigh", 0, { at: riders[20] });
      };
      me.room.onMessage("neigh", () => {});
      const behind = room.play(60, move, (step) => {
        const valuesIn = (units) => horses.map((_, i) => [units.get(`u${i}`).hp, units.get(`u${i}`).name]);
        assert.deepEqual(valuesIn(me.state.props), valuesIn(me.state.units));
        assert.ok(
          step % 9 === 0 || bytesOf(me) <= (options.bytesPerTick ?? Infinity) || room.statsOf(me).overBudget > 0,
        );
        return step - seen(me, "u23").hp;
      });
      assert.ok(Math.max(...behind) > 1 && Math.max(...behind) < 50, `${behind}`);
    });
  }

  it("updates a followed rider's mount in every patch", () => {
    const room = open({ tiers: [{ every: 5 }], units: { parent } });
    const horse = room.spawn("horse", 0);
    const me = room.player("me", 0, 0, { target: horse });
    const drawn = room.play(
      6,
      (x) => horse.assign({ x }),
      () => seen(me, "horse").x,
    );
    assert.deepEqual(drawn, [1, 2, 3, 4, 5, 6]);
  });

  for (const [title, parentOf, cause] of [
    ["a circle", parent, /form a circle/],
    ["what is no entity", (unit) => unit.target && "horse", /parent is 'horse'\. Return an entity/],
  ]) {
    it(`reports ${title} once, and hides that entity`, () => {
      const room = open({ props: { parent: parentOf } });
      const me = room.player("me");
      const [a, b] = ["a", "b", "free"].map((key) => room.spawn(key, 1, 0, {}, "props"));
      [a.target, b.target] = [b, a];
      const logs = room.logsOfPatch(3);
      assert.deepEqual([logs.length, propsOf(me)], [1, ["free"]]);
      assert.match(logs[0], cause);
    });
  }

  it("must be a function", () => {
    assert.throws(() => open({ props: { parent: "target" } }), /parent/);
  });
});

onBareWires("a child", (open) => {
  const Hat = define("Hat", { name: "string" });
  const Head = define("Head", { ...XY, name: "string" });
  const store = (collection, item) => (collection.set ? collection.set(item.name, item) : collection.push(item));
  for (const hats of [{ map: Hat }, [Hat]]) {
    for (const heads of [{ map: Head }, [Head]]) {
      const kinds = [hats, heads].map((type) => (Array.isArray(type) ? "array" : "map"));
      it(`needs no position, and is added to its ${kinds[0]} after its parent is to its ${kinds[1]}`, () => {
        const state = stateWith({ hats, units: heads });
        const [hat, head] = [make(Hat, { name: "hat" }), make(Head, { name: "head", x: 1, y: 0 })];
        const room = open(state, { collections: { hats: { parent: () => head }, units: {} } });
        const me = joinAt(room, "me");
        const log = [];
        const callbacks = sdk.getStateCallbacks(me.room)(me.state);
        for (const field of ["hats", "units"]) callbacks[field].onAdd(({ name }) => log.push(name));
        store(state.hats, hat);
        store(state.units, head);
        for (const x of [1, 500, 1]) {
          head.x = x;
          room.patch();
        }
        assert.deepEqual(log, ["head", "hat", "head", "hat"]);
      });
    }
  }
});
