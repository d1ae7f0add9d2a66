import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { define, make, schema, sdk } from "../../support/schemas.js";
import { bytesOf, comingsAndGoings, keysOf, onBothWires, seen, Unit } from "../../support/skirmish.js";

const units = { requires: (unit) => unit.target };
const Guarded = define("Guarded", { units: { type: { map: Unit }, view: true } });

onBothWires("requires", (open, wire) => {
  it("keeps a chain in view for as long as its head, and resolves the references", () => {
    const room = open({ units });
    const me = room.player("me");
    const tank = room.spawn("tank", 500, 0, { target: room.spawn("driver", 900) });
    const bullet = room.spawn("bullet", 10, 0, { target: tank });
    room.patch();
    assert.deepEqual(keysOf(me), ["bullet", "driver", "me", "tank"]);
    assert.equal(seen(me, "bullet").target.target, seen(me, "driver"));
    room.play(1, () => Object.assign(tank, { hp: 7 }));
    assert.equal(seen(me, "tank").hp, 7);
    room.play(1, () => Object.assign(bullet, { x: 100 }));
    assert.deepEqual(keysOf(me), ["me"]);
  });

  it("lets go of entities that only require each other", () => {
    const room = open({ units });
    const me = room.player("me");
    const a = room.spawn("a", 10);
    a.target = room.spawn("b", 500, 0, { target: a });
    const log = comingsAndGoings(me);
    room.patch(3);
    room.play(1, () => Object.assign(a, { x: 500 }));
    assert.deepEqual(log.sort(), ["+a", "+b", "-a", "-b"]);
  });

  it("outranks layers, visible and walls, and holds while the other lingers", () => {
    const room = open({
      units: { ...units, layer: "floor" },
      visible: (_, unit) => unit.hp === 0,
      lineOfSight: { cellSize: 1, blocked: (column) => column === -2 },
      linger: 2,
    });
    const me = room.player("me");
    const bullet = room.spawn("bullet", 10, 0, { target: room.spawn("tank", -20, 0, { hp: 1, floor: 3 }) });
    room.patch();
    bullet.x = -10;
    assert.deepEqual(
      room.watch(3, () => keysOf(me).join()),
      ["bullet,me,tank", "bullet,me,tank", "me"],
    );
  });

  it("yields to @view", () => {
    const state = make(Guarded, { units: new schema.MapSchema() });
    const room = new TestRoom({ sdk, state, wire, radius: 50, teleport: false, collections: { units } });
    const driver = make(Unit, { x: 900, y: 0 });
    const tank = make(Unit, { x: 500, y: 0, target: driver });
    const bullet = make(Unit, { x: 0, y: 0, target: tank });
    for (const [key, unit] of Object.entries({ driver, tank, bullet })) state.units.set(key, unit);
    const me = room.join("me");
    const viewer = room.interest.viewer(me.client).follow({ x: 0, y: 0 });
    me.client.view = new schema.StateView();
    for (const unit of [bullet, driver]) me.client.view.add(unit);
    room.patch();
    assert.deepEqual([keysOf(me), viewer.explain(tank).reason], [["bullet"], "notInView"]);
    me.client.view.add(tank);
    room.patch();
    assert.deepEqual(keysOf(me), ["bullet", "driver", "tank"]);
  });

  it("takes several entities, skips what is deleted, and asks once per patch about what is in view", () => {
    const asked = [];
    let answer = [];
    const room = open({ props: { requires: (prop) => asked.push(prop.x) && answer } });
    const [me] = [room.player("me"), room.player("you")];
    for (const x of [5, 5000]) room.spawn(`${x}`, x, 0, {}, "props");
    const [a, b] = [room.spawn("a", 500), room.spawn("b", 600)];
    for (answer of [[a, undefined, b], new Set([a, b]), room.state.units]) {
      room.patch();
      assert.deepEqual(keysOf(me), ["a", "b", "me", "you"]);
    }
    answer = [a, b];
    room.state.units.delete("a");
    room.patch();
    assert.deepEqual([keysOf(me), asked], [["b", "me", "you"], Array(4).fill(5)]);
  });

  it("enters no later on a short budget, which it keeps", () => {
    const room = open({ units, bytesPerTick: 220 });
    const me = room.player("me");
    const tanks = room.crowd(10, 45, 400, "tank");
    const bullets = room.crowd(30, 1, 40, "bullet");
    bullets.forEach((bullet, i) => {
      bullet.target = tanks[i % 10];
    });
    const counts = room.watch(40, () => {
      const held = keysOf(me).filter((key) => key.startsWith("bullet"));
      for (const key of held) assert.equal(seen(me, key).target, seen(me, `tank${key.slice(6) % 10}`) ?? "missing");
      assert.ok(bytesOf(me) <= 220);
      return held.length;
    });
    assert.ok(counts[0] < 10);
    assert.equal(counts.at(-1), 30);
  });

  it("lets what is everywhere come alone, if what requires it goes while the budget makes it wait", () => {
    const room = open({ units: { everywhere: { fields: ["hp"] } }, props: units, bytesPerTick: 60 });
    const me = room.player("me");
    room.patch(20);
    for (let i = 0; i < 9; i++) room.state.props.set(`crate${i}`, make(Unit, { x: 1, y: 0 }));
    room.state.props.set("bullet", make(Unit, { x: 40, y: 0, target: room.spawn("sniper", 900) }));
    room.patch();
    assert.deepEqual(keysOf(me), ["me"]);
    room.state.props.delete("bullet");
    room.patch(20);
    assert.deepEqual(keysOf(me), ["me", "sniper"]);
  });

  it("brings what is everywhere back into view no later, on a short budget", () => {
    const room = open({ units: { everywhere: { fields: ["hp"] } }, props: units, bytesPerTick: 60 });
    const me = room.player("me");
    const tanks = room.crowd(8, 500, 600, "tank");
    room.patch(30);
    for (const tank of tanks) tank.x = tank.y = 5;
    room.spawn("bullet", 1, 0, { target: tanks[7] }, "props");
    const states = room.watch(30, () => `${me.state.props.has("bullet")} ${seen(me, "tank7").x}`);
    assert.deepEqual([states.includes("true undefined"), states.at(-1)], [false, "true 5"]);
  });

  it("follows a known entity's new answer without waiting for a scan", () => {
    const room = open({ units, scanEvery: { learn: 100, forget: 100 } });
    const me = room.player("me");
    room.patch(2);
    room.play(1, () => Object.assign(me.unit, { target: room.spawn("far", 500) }));
    assert.deepEqual(keysOf(me), ["far", "me"]);
  });

  for (const [fault, requires] of Object.entries({ throws: (unit) => unit.no.such, "returns a key": () => "far" })) {
    it(`warns once and goes on if it ${fault}`, () => {
      const room = open({ props: { requires } });
      const me = room.player("me");
      room.spawn("far", 500);
      room.spawn("bullet", 5, 0, {}, "props");
      const logs = room.logsOfPatch(3);
      assert.deepEqual([logs.length, keysOf(me), me.state.props.size], [1, ["me"], 1]);
      assert.match(logs[0], /the requires function of "props" failed/);
    });
  }
});
