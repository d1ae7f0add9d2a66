import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { define, make, schema, sdk } from "../../support/schemas.js";
import { bytesOf, Item, onBothWires, seen, sum, Unit } from "../../support/skirmish.js";

const Vault = define("Vault", { units: { type: { map: Unit }, view: true } });
const fieldOfView = { angle: 1, heading: "heading" };
const onceKnown = (arrange) => (scene) => {
  scene.room.patch();
  arrange(scene);
};

const aimAtOther = ({ me, other }) => Object.assign(me.unit, { target: other });

onBothWires("explain", (open, wire) => {
  /** The reason, whether the entity is known, the room's options, and what happens to a unit at x = 30. */
  const cases = [
    ["inRange", true, {}],
    ["followed", true, {}, ({ me, other }) => me.viewer.follow(other)],
    ["pinned", true, {}, ({ me, other }) => me.viewer.pin(other)],
    ["seeAll", true, {}, ({ me }) => Object.assign(me.viewer, { seeAll: true })],
    ["lingering", true, { fieldOfView }, onceKnown(({ other }) => Object.assign(other, { x: -30 }))],
    ["hysteresis", true, {}, onceKnown(({ other }) => Object.assign(other, { x: 52 }))],
    ["group", true, { radius: 9 }, ({ room, me }) => me.viewer.join(room.interest.group("g").follow({ x: 25, y: 0 }))],
    ["required", true, { radius: 9, units: { requires: (unit) => unit.target } }, aimAtOther],
    ["waiting", false, { bytesPerTick: 100 }, ({ room }) => room.crowd(30, 1, 5)],
    ["expanding", false, { teleport: {} }],
    ["notConnected", false, {}, ({ me }) => me.drop()],
    ["notAnEntity", false, {}, onceKnown(({ room }) => room.state.units.delete("other"))],
    ["noPosition", false, {}, ({ other }) => Object.assign(other, { x: Infinity })],
    ["noFocus", false, {}, ({ me }) => me.viewer.follow()],
    ["otherLayer", false, { units: { layer: "floor" } }, ({ other }) => Object.assign(other, { floor: 1 })],
    ["outOfRange", false, { radius: 29 }],
    ["notVisible", false, { visible: () => false }],
    ["outsideFieldOfView", false, { fieldOfView }, ({ other }) => Object.assign(other, { x: -30 })],
    ["noLineOfSight", false, { lineOfSight: { cellSize: 1, blocked: () => true } }],
  ];
  for (const [reason, known, options, arrange] of cases) {
    it(`answers ${reason}`, () => {
      const room = open(options);
      const me = room.player("me");
      const other = room.spawn("other", 30);
      arrange?.({ room, me, other });
      assert.equal(room.logsOfPatch().length, reason === "noPosition" ? 1 : 0);
      const explanation = me.viewer.explain(other);
      assert.deepEqual([explanation.reason, explanation.known], [reason, known]);
      assert.deepEqual([me.viewer.sees(other), !!seen(me, "other")], [known, known]);
    });
  }

  it("answers notInView for a collection that the client has not been granted", () => {
    const state = make(Vault, { units: new schema.MapSchema() });
    const room = new TestRoom({ sdk, state, wire, radius: 50, collections: { units: {} } });
    const viewer = room.interest.viewer(room.join("me").client).follow({ x: 0, y: 0 });
    const unit = make(Unit, { x: 0, y: 0 });
    state.units.set("other", unit);
    room.patch();
    assert.equal(viewer.explain(unit).reason, "notInView");
  });

  it("answers notAnEntity for anything else", () => {
    const room = open();
    const { viewer, unit } = room.player("me");
    for (const value of [room.state, unit.bag, make(Unit), {}, undefined]) {
      assert.deepEqual([viewer.explain(value).reason, viewer.sees(value)], ["notAnEntity", false]);
    }
  });

  it("gives the distance, the tier and the patches since the last send", () => {
    const room = open({ tiers: [{ within: 10, every: 1 }, { every: 2 }], units: { size: 5 } });
    const { viewer } = room.player("me");
    const [near, far] = [room.spawn("near", 30, 40), room.spawn("far", 300, 400)];
    room.patch(4);
    assert.deepEqual(viewer.explain(near), { known: true, reason: "inRange", distance: 45, tier: 1, lastSent: 3 });
    const { distance, tier, lastSent } = viewer.explain(far);
    assert.deepEqual([distance, tier, lastSent], [495, undefined, undefined]);
  });

  for (const values of [{ hp: 1 }, { name: "Ada" }]) {
    it(`counts a change of ${Object.keys(values)} as a send`, () => {
      const room = open();
      const { viewer } = room.player("me");
      const other = room.spawn("other", 30);
      room.patch(4);
      Object.assign(other, values);
      room.patch();
      assert.equal(viewer.explain(other).lastSent, 0);
    });
  }
});

onBothWires("stats", (open, wire) => {
  let room = null;
  let me = null;
  let units = null;
  beforeEach(() => {
    room = open();
    units = room.crowd(5, 1, 40);
    me = room.player("me");
  });

  it("counts each client's entities and bytes", () => {
    const joinBytes = bytesOf(me);
    const far = room.player("far", 1000);
    units[0].x = 500;
    room.state.units.delete("u1");
    room.crowd(3, 1, 40, "new");
    room.patch();
    const bytes = bytesOf(me);
    const expected = { wire, known: 7, entered: 3, left: 2, deferred: 0, overBudget: 0, heldBack: 0 };
    assert.deepEqual(room.statsOf(me), { ...expected, bytes, totalBytes: joinBytes + bytes });
    assert.deepEqual([room.statsOf(far).known, room.statsOf(far).bytes], [1, 0]);
    room.patch();
    assert.deepEqual(room.statsOf(me), { ...expected, entered: 0, left: 0, bytes: 0, totalBytes: joinBytes + bytes });
  });

  it("counts patches and entities, and lists only connected clients", () => {
    room.player("gone").leave();
    room.patch(3);
    const { patches, entities, clients } = room.interest.stats();
    assert.deepEqual([patches, entities, Object.keys(clients)], [3, 7, ["me"]]);
  });

  it("splits the last patch's time into phases", () => {
    room.patch();
    const { total, ...phases } = room.interest.stats().phases;
    assert.deepEqual(Object.keys(phases), ["collect", "index", "interest", "encode", "send"]);
    assert.ok(total > 0 && Object.values(phases).every((time) => time >= 0));
    assert.ok(Math.abs(sum(Object.values(phases)) - total) < 1e-6);
  });

  it("attributes bytes to the classes and fields that changed", () => {
    units[0].bag.set("item", make(Item, { count: 0 }));
    room.patch();
    room.interest.stats({ fields: true });
    const edit = (step) => {
      Object.assign(units[0], { hp: step, name: "!".repeat(99) + (step % 10) });
      units[0].bag.get("item").count++;
      room.state.news = `${step}`;
    };
    const sent = sum(room.play(20, edit, () => bytesOf(me)));
    const { fields } = room.interest.stats({ fields: true });
    const names = Object.entries(fields).flatMap(([name, bytes]) => Object.keys(bytes).map((key) => `${name}.${key}`));
    assert.deepEqual(names.sort(), ["Field.news", "Item.count", "Unit.hp", "Unit.name"]);
    assert.ok(fields.Unit.name >= 1750 && fields.Unit.name < 2200, `${fields.Unit.name}`);
    const attributed = sum(Object.values(fields).flatMap(Object.values));
    assert.ok(attributed <= sent && attributed > 0.85 * sent, `${attributed} of ${sent}`);
  });

  it("counts a field once for each client that gets it", () => {
    const measure = (name) => {
      room.interest.stats({ fields: false });
      room.interest.stats({ fields: true });
      room.play(1, () => Object.assign(units[0], { name }));
      return room.interest.stats({ fields: true }).fields.Unit.name;
    };
    const once = measure("one");
    room.player("second");
    room.player("far", 1000);
    assert.equal(measure("two"), 2 * once);
  });

  it("does not count what the budget turned away", () => {
    room = open({ bytesPerTick: 200 });
    me = room.player("me");
    room.interest.stats({ fields: true });
    for (const unit of room.crowd(10, 1, 40)) unit.name = "!".repeat(100);
    room.patch(20);
    const { name } = room.interest.stats({ fields: true }).fields.Unit;
    assert.ok(name >= 875 && name < 1100, `${name}`);
  });

  it("gives bytes by field only on request", () => {
    assert.equal(room.interest.stats().fields, undefined);
    assert.deepEqual(room.interest.stats({ fields: true }).fields, {});
  });
});
