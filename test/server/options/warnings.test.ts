import assert from "node:assert/strict";
import { make } from "../../support/schemas.js";
import { Item, onBothWires, Unit } from "../../support/skirmish.js";

const ANGLE = { units: { precision: { heading: { angleBits: 8 } } } };

function assertWarnsOnce(room, pattern) {
  const logs = room.logsOfPatch(10);
  assert.equal(logs.length, 1, logs.join("\n"));
  assert.match(logs[0], pattern);
}

onBothWires("a mistake that would pass in silence is warned of once, with its fix", (open) => {
  const flat = { paths: ["x", "y"], "a function": ({ x, y }) => [x, y] };
  for (const [title, position] of Object.entries(flat)) {
    it(`a followed point with a z, where ${title} give two coordinates`, () => {
      const room = open({ units: { position }, props: { position } });
      const { viewer } = room.player("me");
      viewer.follow({ x: 0, y: 0, z: 0 });
      room.patch();
      viewer.follow({ x: 0, y: 0, z: 70 });
      assertWarnsOnce(room, /has a z.*two coordinates.*y: point\.z/);
    });
  }

  it("an event's point with a z", () => {
    const room = open();
    room.interest.emit("bang", {}, { at: { x: 0, y: 0, z: 70 }, radius: 5 });
    assertWarnsOnce(room, /has a z/);
  });

  it("but not a z where one collection has three coordinates", () => {
    const room = open({ props: { position: ["x", "y", "size"] } });
    room.player("me").viewer.follow({ x: 0, y: 0, z: 7 });
    room.patch();
  });

  const strangers = {
    "of another class": () => make(Item),
    "that was never stored": () => make(Unit, { x: 0, y: 0 }),
    "outside the filtered collections": ({ state }) => state.assign({ leader: make(Unit, { x: 0, y: 0 }) }).leader,
  };
  for (const [title, newTarget] of Object.entries(strangers)) {
    it(`a followed instance ${title}`, () => {
      const room = open();
      room.player("me").viewer.follow(newTarget(room));
      assertWarnsOnce(room, /follows a (Item|Unit) that is in no filtered collection.*Store the instance/);
    });
  }

  it("but not a followed entity that was deleted, before or after the call", () => {
    const room = open();
    const [me, killer] = [room.player("me"), room.spawn("killer", 1)];
    me.viewer.follow(me.unit);
    room.state.leader = killer;
    room.patch();
    room.state.units.clear();
    room.patch();
    me.viewer.follow(me.unit, killer);
    room.patch();
  });

  it("degrees in a field with angleBits, from the start", () => {
    const room = open(ANGLE);
    room.crowd(100, 1, 10);
    room.spawn("last", 0, 0, { heading: -90 });
    assertWarnsOnce(room, /"heading".*"units" is -90.*degrees.*Store radians/);
  });

  it("degrees that come later", () => {
    const room = open(ANGLE);
    const { unit } = room.player("me");
    room.patch(3);
    unit.heading = 270;
    assertWarnsOnce(room, /is 270.*degrees/);
  });

  it("but not radians that add up", () => {
    const room = open(ANGLE);
    const { unit } = room.player("me");
    room.play(100, () => unit.assign({ heading: unit.heading + 0.5 }));
  });

  it("nor those that have added up before a large room's turn comes to them", () => {
    const room = open(ANGLE);
    room.crowd(1700, 1, 10);
    const last = room.spawn("last", 0, 0);
    room.play(250, () => last.assign({ heading: last.heading + 0.5 }));
  });

  it("degrees in an entity that comes late", () => {
    const room = open(ANGLE);
    room.patch(300);
    room.spawn("late", 0, 0, { heading: 270 });
    assert.match(room.logsOfPatch(20).join(), /is 270.*degrees/);
  });
});
