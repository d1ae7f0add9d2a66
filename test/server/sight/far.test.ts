import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import {
  build,
  bytesOf,
  FAR,
  holdsText,
  joinAt,
  keysOf,
  onBothWires,
  put,
  quietly,
  stateWith,
  viewerOf,
  watch,
  XY,
} from "../../support/arena.js";
import { addFields, define, LINE, make, schema } from "../../support/schemas.js";

const Unit = define("Unit", {
  ...XY,
  name: "string",
  score: "number",
  plan: "string",
  floor: "number",
  tiles: ["uint8"],
});
addFields(Unit, { owner: Unit });
const State = define("State", { units: { map: Unit }, others: { map: Unit } });
const SCOREBOARD = { everywhere: { fields: ["name", "score"] } };
/** The 0.16 SDK cannot reconnect by itself. */
const RECONNECTION = LINE === "0.16" ? "manual" : "automatic";

function scene(open, units, options = {}) {
  const state = build(State);
  const unit = put(state.units, "a", Unit, { name: "Ada", score: 1, plan: "go north", floor: 0 });
  const room = open(state, { collections: { units, others: {} }, ...options });
  const client = joinAt(room, "c");
  const viewer = viewerOf(room, client);
  const look = (x, patches = 1) => {
    viewer.follow({ x, y: 0, layer: 0 });
    room.patch(patches);
  };
  look(0);
  return { state, unit, room, client, viewer, look, copy: client.state.units.get("a") };
}

onBothWires("everywhere", (open, wire) => {
  quietly("keeps only the listed fields out of view, on the same instance", () => {
    const { unit, room, client, look, copy, viewer } = scene(open, SCOREBOARD);
    const events = watch(client);
    look(FAR);
    Object.assign(unit, { score: 2, plan: "go south", x: 3 });
    room.patch();
    assert.deepEqual(
      [copy.name, copy.score, copy.x, copy.plan, copy.tiles],
      ["Ada", 2, undefined, undefined, undefined],
    );
    assert.ok(!holdsText(client, "go south"));
    assert.deepEqual([viewer.sees(unit), viewer.explain(unit).reason], [false, "everywhere"]);
    look(0);
    assert.deepEqual([copy.x, copy.plan, viewer.sees(unit)], [3, "go south", true]);
    assert.equal(client.state.units.get("a"), copy);
    assert.deepEqual(events(), []);
  });

  quietly("reaches other layers and entities without a position, and removes the deleted", () => {
    const { state, room, client } = scene(open, { ...SCOREBOARD, layer: "floor" });
    put(state.units, "b", Unit, { name: "Bo", floor: 1 });
    state.units.delete("a");
    room.patch();
    assert.deepEqual(client.state.toJSON().units, { b: { name: "Bo" } });
  });

  quietly("updates once in `every` patches", () => {
    const { unit, room, look, copy } = scene(open, { everywhere: { fields: ["score", "name"], every: 4 } });
    look(FAR);
    const seen = new Set([`${copy.score}${copy.name}`]);
    for (let score = 2; score < 14; score++) {
      Object.assign(unit, { score, name: `n${score}` });
      room.patch();
      seen.add(`${copy.score}${copy.name}`);
    }
    assert.equal(seen.size, 4);
    room.patch(4);
    assert.deepEqual([copy.score, copy.name], [13, "n13"]);
  });

  quietly("is hidden by `visible`", () => {
    const { unit, room, client, look } = scene(open, SCOREBOARD, { visible: (_, { score }) => score < 5 });
    look(FAR);
    for (const [score, keys] of [
      [5, []],
      [4, ["a"]],
    ]) {
      unit.score = score;
      room.patch();
      assert.deepEqual(keysOf(client.state.units), keys);
    }
  });

  quietly("is hidden by @view", () => {
    const state = stateWith({ units: { type: { map: Unit }, view: true } });
    const [granted] = ["a", "b"].map((name) => put(state.units, name, Unit, { name, x: FAR }));
    const room = open(state, { collections: { units: SCOREBOARD } });
    const client = joinAt(room, "c", 0, { onJoin: (client) => (client.view = new schema.StateView()) });
    client.client.view.add(granted);
    room.patch();
    assert.deepEqual(client.state.toJSON().units, { a: { name: "a" } });
  });

  quietly("keeps to a budget, and starves nobody", () => {
    const { state, room, client } = scene(open, SCOREBOARD, { bytesPerTick: 120 });
    const units = Array.from({ length: 50 }, (_, i) => put(state.units, `u${i}`, Unit, { x: FAR, score: 0 }));
    for (let patch = 1; patch <= 100; patch++) {
      for (const unit of units) unit.score = patch;
      room.patch();
      assert.ok(bytesOf(client) <= 120);
    }
    assert.ok(units.every((_, i) => client.state.units.get(`u${i}`).score > 70));
  });

  quietly("loses the other fields over a reconnection, and follows a replaced state", () => {
    const { unit, room, client } = scene(open, SCOREBOARD);
    client.drop();
    unit.x = FAR;
    room.patch();
    client.reconnect(RECONNECTION);
    assert.deepEqual(client.state.toJSON().units, { a: { name: "Ada", score: 1 } });
    const next = build(State);
    put(next.units, "a", Unit, { name: "New", x: FAR, plan: "hide" });
    room.state = next;
    room.patch();
    assert.deepEqual(client.state.toJSON().units, { a: { name: "New" } });
  });

  quietly("does not make a client a witness of events", () => {
    const { unit, room, client, look } = scene(open, SCOREBOARD);
    const heard = [];
    client.room.onMessage("shout", (n) => heard.push(n));
    for (const x of [FAR, 0]) {
      look(x);
      room.interest.emit("shout", x, { at: unit });
      room.patch();
    }
    assert.deepEqual(heard, [0]);
  });

  for (const [name, units] of Object.entries({ everywhere: SCOREBOARD, remember: { remember: true } })) {
    quietly(`lets an entity of ${name} move to another key or collection, in view and out of it`, () => {
      for (const [before, after] of [
        [0, 0],
        [0, FAR],
        [FAR, 0],
        [FAR, FAR],
      ]) {
        const { state, unit, room, client, look } = scene(open, units);
        unit.tiles.push(1, 2);
        look(0);
        look(before);
        state.units.delete("a");
        state.units.set("b", unit);
        look(after, 2);
        if (after === FAR && units.everywhere) assert.equal(client.state.units.get("b").plan, undefined);
        look(0, 2);
        assert.deepEqual(client.state.toJSON().units, state.toJSON().units);
        look(before);
        state.units.delete("b");
        state.others.set("b", unit);
        look(after);
        look(0, 2);
        assert.deepEqual(client.state.toJSON(), state.toJSON());
        room.patch();
      }
    });

    quietly(`does not count an entity of ${name} as in view for queries and hooks`, () => {
      const calls = [];
      const hooks = ["onEnter", "onLeave", "onWake", "onSleep"].map((hook) => [hook, () => calls.push(hook)]);
      const { unit, room, viewer, look } = scene(open, units, Object.fromEntries(hooks));
      assert.deepEqual(calls.splice(0), ["onWake", "onEnter"]);
      look(FAR, 3);
      assert.deepEqual(
        [calls.splice(0), [...viewer.known()], room.interest.viewersOf(unit)],
        [["onLeave", "onSleep"], [], []],
      );
      look(0);
      assert.deepEqual(
        [calls, [...viewer.known()].length, room.interest.viewersOf(unit).length],
        [["onWake", "onEnter"], 1, 1],
      );
    });

    quietly(`lets an entity of ${name} require nothing out of view, and return when it is required`, () => {
      const requires = ({ owner }) => owner;
      const { state, unit, client, look, copy } = scene(open, units, {
        collections: { units: { ...units, requires }, others: { requires } },
      });
      unit.owner = put(state.others, "o", Unit, { x: 2 * FAR });
      look(0);
      assert.deepEqual(keysOf(client.state.others), ["o"]);
      look(FAR, 2);
      assert.deepEqual(keysOf(client.state.others), []);
      unit.plan = "fire";
      put(state.others, "shot", Unit, { x: FAR, owner: unit });
      look(FAR);
      assert.deepEqual([keysOf(client.state.others), copy.plan], [["o", "shot"], "fire"]);
    });

    quietly(`brings a required entity of ${name} at once, although it has changed its key`, () => {
      for (const patchesSince of units.remember ? [0, 3] : [0]) {
        const requires = ({ owner }) => owner;
        const { state, unit, client, look, copy } = scene(open, units, {
          collections: { units, others: { requires } },
        });
        unit.tiles.push(1);
        look(0);
        look(FAR, 2);
        state.units.delete("a");
        state.units.set("b", unit);
        for (let patch = 0; patch <= patchesSince; patch++) {
          unit.assign({ score: 5 + patch, plan: `plan ${patch}` }).tiles.push(patch);
          if (patch === patchesSince) put(state.others, "shot", Unit, { x: FAR, owner: unit });
          look(FAR);
        }
        assert.deepEqual(client.state.toJSON(), state.toJSON());
        assert.equal(client.state.others.get("shot").owner, copy);
        if (wire === "compact") assert.ok(interestOf(client.room).inView(copy));
      }
    });

    quietly(`brings an entity of ${name} back by a group's eyes, and not by hysteresis or slow steps`, () => {
      const { unit, room, viewer, look } = scene(open, units);
      const eye = { x: 0, y: 0 };
      viewer.follow(eye);
      for (const [step, count, isSeen] of [
        [0.1, 130, false],
        [-0.1, 25, false],
        [-0.1, 10, true],
      ]) {
        for (let i = 0; i < count; i++) {
          eye.x += step;
          room.patch();
        }
        assert.equal(viewer.sees(unit), isSeen);
      }
      look(FAR);
      const group = room.interest.group("scouts");
      group.follow({ x: 0, y: 0 });
      viewer.join(group);
      room.patch();
      assert.equal(viewer.sees(unit), true);
    });

    if (wire === "schema") continue;

    quietly(`tells the client when an entity of ${name} leaves view and returns`, () => {
      const { state, client, look, copy } = scene(open, units);
      const interest = interestOf(client.room);
      const changes = [];
      const stop = interest.onViewChange((entity, inView) => changes.push([entity === copy, inView, entity.name]));
      assert.equal(interest.inView(copy), true);
      look(FAR, 3);
      assert.equal(interest.inView(copy), false);
      look(0);
      stop();
      look(FAR);
      look(0);
      assert.deepEqual(changes, [
        [true, false, "Ada"],
        [true, true, "Ada"],
      ]);
      state.units.delete("a");
      look(0);
      assert.equal(interest.inView(copy), false);
    });
  }

  it("refuses bad options by name", () => {
    const refuses = (units, message) => assert.throws(() => open(build(State), { collections: { units } }), message);
    refuses({ everywhere: true }, /everywhere is true/);
    refuses({ everywhere: { fields: "name" } }, /everywhere\.fields/);
    refuses({ everywhere: { fields: ["nmae"] } }, /"nmae", which is not a field of Unit/);
    refuses({ everywhere: { fields: [], every: 0 } }, /everywhere\.every/);
    refuses({ remember: 1 }, /remember is 1/);
    refuses({ ...SCOREBOARD, remember: true }, /Remove one of the two/);
  });
});

onBothWires("remember", (open, wire) => {
  const remembering = (options) => scene(open, { remember: true }, options);

  quietly("freezes what leaves view, and sends only the differences on return", () => {
    const { unit, room, client, viewer, look, copy } = remembering();
    for (let i = 0; i < 1000; i++) unit.tiles.push(i % 200);
    look(0);
    look(FAR);
    unit.tiles[500] = 255;
    unit.score = 2;
    room.patch();
    assert.deepEqual([bytesOf(client), copy.score, copy.tiles[500]], [0, 1, 100]);
    assert.deepEqual([viewer.sees(unit), viewer.explain(unit).reason], [false, "remembered"]);
    look(0);
    assert.deepEqual([client.state.units.get("a") === copy, copy.score, copy.tiles[500]], [true, 2, 255]);
    assert.ok(bytesOf(client) < 30);
  });

  for (const [what, change] of Object.entries({
    deleted: ({ state }) => state.units.delete("a"),
    moved: ({ unit }) => (unit.x = 2 * FAR),
  })) {
    quietly(`removes one that was ${what} when its place comes into view`, () => {
      const played = remembering();
      const { client, look } = played;
      look(FAR);
      change(played);
      look(10.5, 3);
      assert.deepEqual(keysOf(client.state.units), ["a"]);
      look(10);
      assert.deepEqual(keysOf(client.state.units), []);
    });
  }

  quietly("keeps what a wall hides", () => {
    let isWalled = false;
    const { state, client, look } = remembering({ lineOfSight: { cellSize: 1, blocked: (x) => isWalled && x === 3 } });
    isWalled = true;
    look(6, 30);
    state.units.delete("a");
    look(6, 30);
    assert.deepEqual(keysOf(client.state.units), ["a"]);
    look(2);
    assert.deepEqual(keysOf(client.state.units), []);
  });

  quietly("gives the key to a new entity that comes into view", () => {
    const { state, client, look } = remembering();
    look(FAR);
    put(state.units, "a", Unit, { name: "Heir", x: FAR });
    look(FAR);
    assert.deepEqual(client.state.toJSON().units, state.toJSON().units);
  });

  quietly("keeps a reference for as long as the client knows its target", () => {
    const { state, unit, client, viewer, look, copy } = remembering();
    unit.owner = put(state.others, "o", Unit);
    viewer.pin(unit.owner);
    look(0);
    look(FAR, 2);
    assert.equal(copy.owner, client.state.others.get("o"));
    viewer.unpin(unit.owner);
    look(FAR);
    assert.equal(copy.owner, undefined);
    look(0);
    assert.equal(copy.owner, client.state.others.get("o"));
  });

  quietly("forgets the oldest past 4,096, without telling that it was deleted", () => {
    const { state, client, look, copy } = remembering();
    for (let i = 0; i < 4095; i++) state.units.set(`u${i}`, make(Unit, { x: FAR, y: 0 }));
    put(state.units, "last", Unit, { x: 2 * FAR });
    look(FAR);
    state.units.delete("a");
    look(2 * FAR);
    assert.equal(client.state.units.size, 4097);
    look(3 * FAR);
    assert.deepEqual([client.state.units.size, client.state.units.has("a")], [4096, false]);
    if (wire === "compact") assert.equal(interestOf(client.room).removalReason(copy), "left");
  });

  quietly("catches up with a map whose keys came and went for long", () => {
    const Chest = define("Chest", { ...XY, loot: { map: "number" } });
    const state = stateWith({ units: { map: Chest } });
    const { loot } = put(state.units, "a", Chest);
    loot.set("k0", 0);
    const room = open(state, { collections: { units: { remember: true } } });
    const client = joinAt(room, "c");
    viewerOf(room, client).follow({ x: FAR, y: 0 });
    for (let i = 1; i < 200; i++) {
      room.patch();
      loot.set(`k${i}`, i).delete(`k${i - 1}`);
    }
    viewerOf(room, client).follow({ x: 0, y: 0 });
    room.patch();
    assert.deepEqual(client.state.units.get("a").loot.toJSON(), { k199: 199 });
  });

  quietly("gets an old change on its return, though the room has begun to keep a longer history since", () => {
    const { unit, room, client, look } = remembering();
    look(FAR);
    unit.score = 2;
    for (let i = 1; i <= 12; i++) {
      unit.y = i / 4;
      room.patch();
    }
    room.interest.configure({ bytesPerTick: 1000 });
    look(0);
    assert.equal(client.state.units.get("a").score, 2);
  });

  for (const [name, restart] of Object.entries({
    "manual reconnection": ({ client }) => client.reconnect("manual"),
    ...(wire === "schema" && { reconnection: ({ client }) => client.reconnect(RECONNECTION) }),
    "replaced state": ({ room }) => {
      const next = build(State);
      put(next.units, "a", Unit, { plan: "go south" });
      room.state = next;
    },
  })) {
    quietly(`starts afresh after a ${name}, and reveals nothing`, () => {
      const played = remembering();
      const { unit, client, look } = played;
      look(FAR);
      unit.plan = "go south";
      restart(played);
      look(FAR);
      assert.deepEqual(keysOf(client.state.units), []);
      look(0);
      assert.equal(client.state.units.get("a").plan, "go south");
    });
  }
});

onBothWires("a remembered entity that is taken out of its set and put back", (open) => {
  quietly("keeps its one place, sends nothing, and leaves when it is deleted in view", () => {
    const state = stateWith({ units: { set: Unit } });
    const unit = build(Unit, { x: 0, y: 0, name: "Ada" });
    state.units.add(unit);
    const room = open(state, { collections: { units: { remember: true } } });
    const client = joinAt(room, "c");
    const events = watch(client);
    viewerOf(room, client).follow({ x: FAR, y: 0 });
    room.patch(2);
    state.units.delete(unit);
    state.units.add(unit);
    room.patch();
    assert.deepEqual([bytesOf(client), events()], [0, []]);
    viewerOf(room, client).follow({ x: 0, y: 0 });
    room.patch();
    assert.equal(client.state.units.size, 1);
    state.units.delete(unit);
    room.patch();
    assert.equal(client.state.units.size, 0);
  });
});

onBothWires("an entity that moves to another key while its client is held back", (open) => {
  quietly("is current when the client, which has turned away and remembers it, returns", () => {
    const { state, unit, room, client, look } = scene(open, { remember: true });
    state.units.delete("a");
    state.units.set("b", unit);
    client.bufferedAmount = 1e6;
    room.patch();
    client.bufferedAmount = 0;
    look(FAR, 20);
    unit.tiles.push(7);
    room.patch(20);
    look(0);
    assert.deepEqual([keysOf(client.state.units), [...client.state.units.get("b").tiles]], [["b"], [7]]);
  });
});
