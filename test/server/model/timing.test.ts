import assert from "node:assert/strict";
import { make } from "../../support/schemas.js";
import { inbox, keysOf, onBothWires, seen, Unit } from "../../support/skirmish.js";

onBothWires("the order of calls within and across patches", (open) => {
  let room = null;
  let me = null;
  const start = (options, values) => {
    room = open(options);
    me = room.player("me", 0, 0, values);
    room.patch();
  };
  beforeEach(() => start());

  it("a join between the two halves of a pickup leaves it a pickup", () => {
    const loot = room.spawn("loot", 1, 0, { name: "sword" }, "props");
    room.patch();
    me.unit.target = loot;
    const late = room.player("late");
    room.state.props.delete("loot");
    room.patch();
    for (const client of [me, late]) assert.equal(seen(client, "me").target.name, "sword");
  });

  it("a join between a kill and its event loses no hearer", () => {
    const victim = room.player("victim", 1);
    room.patch();
    const inboxes = [me, victim].map((client) => inbox(client, "kill"));
    room.state.units.delete("victim");
    room.spectator("late");
    room.interest.emit("kill", "between", { between: [me.unit, victim.unit] });
    room.interest.emit("kill", "at", { at: victim.unit });
    room.patch();
    for (const heard of inboxes) assert.deepEqual(heard, ["between", "at"]);
  });

  it("a sound at an entity that died earlier stays on its layer", () => {
    start({ units: { layer: "floor" }, props: { layer: "floor" } }, { floor: 1 });
    const heard = inbox(me, "boom");
    const barrels = [1, 2].map((floor) => room.spawn(`barrel${floor}`, 1, 0, { floor }, "props"));
    room.patch();
    room.state.props.clear();
    room.patch();
    for (const barrel of barrels) room.interest.emit("boom", barrel.floor, { at: barrel, radius: 10 });
    room.patch();
    assert.deepEqual(heard, [1]);
  });

  it("a sound at an entity that never saw a patch is where the position option says", () => {
    const position = ["x", "size"];
    start({ units: { position }, props: { position } }, { size: 300 });
    const heard = inbox(me, "boom");
    room.interest.emit("boom", 1, { at: room.spawn("rocket", 1, 0, { size: 300 }, "props"), radius: 10 });
    room.state.props.delete("rocket");
    room.patch();
    assert.deepEqual(heard, [1]);
  });

  it("a pin may come before its entity", () => {
    const boss = make(Unit, { x: 900, y: 0 });
    me.viewer.pin(boss);
    room.patch();
    room.state.units.set("boss", boss);
    room.patch();
    assert.deepEqual(keysOf(me), ["boss", "me"]);
  });

  it("a respawn takes the view back from a corpse under the same key", () => {
    room.spawn("me", 0, 0, {}, "props");
    room.state.units.delete("me");
    room.patch(2);
    room.spawn("me", 500);
    room.patch();
    assert.deepEqual([keysOf(me), me.state.props.size], [["me"], 0]);
  });

  it("a new radius does not wait for a scan", () => {
    start({ scanEvery: { learn: 20, forget: 20 } });
    room.spawn("other", 30);
    room.patch(22);
    const views = [5, 50].map((radius) => {
      me.viewer.radius = radius;
      room.patch();
      return keysOf(me);
    });
    assert.deepEqual(views, [["me"], ["me", "other"]]);
  });
});
