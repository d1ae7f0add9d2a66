import assert from "node:assert/strict";
import {
  build,
  FAR,
  holdsText,
  joinAt,
  keysOf,
  namesOf,
  onBothWires,
  put,
  quietly,
  stateWith,
  watch,
  XY,
} from "../../support/arena.js";
import { define, LINE, make, schema, sdk } from "../../support/schemas.js";

const Item = define("Item", { ...XY, name: "string", count: "uint16", runes: { array: "string" } });
const Unit = define("Unit", { ...XY, name: "string", hp: "uint8", weapon: Item, bag: { map: Item } });
const State = define("State", { units: { map: Unit }, chests: { map: Item }, ground: { map: Item }, round: "uint8" });

onBothWires("edits to filtered collections", (open) => {
  function start() {
    const state = build(State);
    const room = open(state, { collections: { units: {}, chests: {}, ground: {} } });
    return { state, room, units: state.units, me: joinAt(room, "me") };
  }

  for (const [title, x, expected] of [
    ["one remove, then one add", 2, ["-old", "+new"]],
    ["only a remove if the new one is out of range", FAR, ["-old"]],
  ]) {
    quietly(`a key that is deleted and filled again in one patch gives ${title}`, () => {
      const { room, units, me } = start();
      put(units, "key", Unit, { name: "old", hp: 5 });
      room.patch();
      const events = watch(me);
      units.delete("key");
      const fresh = put(units, "key", Unit, { name: "new", x });
      room.patch();
      assert.deepEqual(events(), expected);
      assert.deepEqual(me.state.units.toJSON(), x === FAR ? {} : { key: fresh.toJSON() });
    });
  }

  for (const [title, key, pause] of [
    ["in the same patch", "second", 0],
    ["under the same key in the same patch", "first", 0],
    ["a patch later", "first", 1],
  ]) {
    quietly(`a pooled instance that returns ${title} keeps nothing of its former life`, () => {
      const { state, room, units, me } = start();
      const unit = put(units, "first", Unit, { name: "arrow", hp: 9, weapon: build(Item, { name: "tip" }) });
      put(unit.bag, "a", Item);
      room.patch();
      units.delete("first");
      room.patch(pause);
      Object.assign(unit, { x: 3, name: "bolt", hp: undefined, weapon: undefined });
      unit.bag.clear();
      units.set(key, unit);
      room.patch();
      assert.deepEqual(me.state.units.toJSON(), { [key]: { x: 3, y: 0, name: "bolt", bag: {} } });
      unit.hp = 1;
      room.patch();
      assert.deepEqual(me.state.toJSON(), state.toJSON());
    });
  }

  const newcomer = () => build(Item, { x: 1, y: 0, name: "n", count: 1 });
  const arrayEdits = {
    shift: (list) => list.shift(),
    pop: (list) => list.pop(),
    "splice out": (list) => list.splice(1, 2),
    "splice in": (list) => list.splice(2, 1, newcomer()),
    sort: (list) => list.sort((a, b) => b.name.localeCompare(a.name)),
    reverse: (list) => list.reverse(),
    unshift: (list) => list.unshift(newcomer()),
  };
  for (const [title, edit] of Object.entries(arrayEdits)) {
    quietly(`after ${title}, a filtered array has the known elements in order, and hidden ones arrive whole`, () => {
      const state = stateWith({ units: { array: Item } });
      const { units } = state;
      for (const [i, name] of [..."abcdefg"].entries()) {
        units.push(build(Item, { x: i % 2 ? FAR : i, y: 0, name, count: i }));
        units[i].runes.push(name);
      }
      const room = open(state);
      const me = joinAt(room, "me");
      const events = watch(me);
      const patchAndCompare = () => {
        const before = new Map(me.state.units.map((item) => [item.name, item]));
        room.patch();
        const near = units.toJSON().filter(({ x }) => x < FAR);
        assert.deepEqual(me.state.units.toJSON(), near);
        for (const item of me.state.units) assert.equal(item, before.get(item.name) ?? item);
        const gone = [...before.keys()].filter((name) => !near.some((item) => item.name === name));
        // The stock decoder can announce a move only as a removal and an addition.
        const fired = events();
        const isMove = (name) => fired.includes(`+${name}`);
        const removed = fired.filter((event) => event[0] === "-").map((event) => event[1]);
        assert.deepEqual(["sort", "reverse"].includes(title) ? removed.filter((name) => !isMove(name)) : removed, gone);
      };
      edit(units);
      patchAndCompare();
      for (const item of units.filter(({ x }) => x === FAR)) {
        item.x = 2;
        patchAndCompare();
      }
      for (const item of units) item.count += 100;
      patchAndCompare();
      assert.deepEqual(namesOf(me.state.units), namesOf(units));
    });
  }

  for (const target of ["another collection", "an inventory"]) {
    quietly(`an item moved to ${target} keeps every field, for clients that see either, both or neither side`, () => {
      const { state, room, units } = start();
      const item = put(state.ground, "sword", Item, { name: "sword", count: 3 });
      item.runes.push("fire", "ice");
      const carrier = put(units, "carrier", Unit, { x: 16 });
      const clients = Object.entries({ source: -2, both: 8, target: 18, neither: FAR }).map(([id, x]) =>
        joinAt(room, id, x),
      );
      const copies = () =>
        clients.map(({ state }) =>
          (state.chests.get("sword") ?? state.units.get("carrier")?.bag.get("sword"))?.toJSON(),
        );
      assert.deepEqual(
        clients.map(({ state }) => state.ground.size),
        [1, 1, 0, 0],
      );

      state.ground.delete("sword");
      item.x = 16;
      (target === "an inventory" ? carrier.bag : state.chests).set("sword", item);
      room.patch();
      assert.deepEqual(copies(), [undefined, item.toJSON(), item.toJSON(), undefined]);
      assert.deepEqual(
        clients.map(({ state }) => state.ground.size),
        [0, 0, 0, 0],
      );
      item.count--;
      item.runes.push("wind");
      room.patch();
      assert.deepEqual(copies(), [undefined, item.toJSON(), item.toJSON(), undefined]);
    });
  }

  quietly("a shared instance keeps updating after one holder leaves view, also for a later client", () => {
    const { room, units, me } = start();
    const weapon = build(Item, { name: "shared", count: 1 });
    const leaver = put(units, "leaver", Unit, { weapon });
    put(units, "stayer", Unit, { weapon });
    room.patch();
    assert.equal(me.state.units.get("leaver").weapon, me.state.units.get("stayer").weapon);
    leaver.x = FAR;
    room.patch();
    const late = joinAt(room, "late");
    for (const edit of [() => {}, () => units.delete("leaver")]) {
      edit();
      weapon.count++;
      room.patch();
      for (const { state } of [me, late])
        assert.deepEqual(state.units.toJSON(), { stayer: units.get("stayer").toJSON() });
    }
  });

  for (const kind of ["map", "array", "set"]) {
    quietly(`a client that joins between a ${kind}'s refill and the patch gets one onAdd for each element`, () => {
      const state = stateWith({ units: { [kind]: Item } });
      const fill = (names) => {
        for (const [i, name] of names.entries()) {
          const item = build(Item, { x: i, y: 0, name });
          if (kind === "map") state.units.set(`k${i}`, item);
          else state.units[kind === "array" ? "push" : "add"](item);
        }
      };
      fill(["a", "b"]);
      const room = open(state);
      const early = joinAt(room, "early");
      const earlyEvents = watch(early);
      room.patch();
      state.units.clear();
      fill(["c", "d", "e"]);
      const late = joinAt(room, "late");
      const lateEvents = watch(late, "units", true);
      room.patch(2);
      assert.deepEqual(lateEvents().sort(), ["+c", "+d", "+e"]);
      assert.deepEqual(earlyEvents().sort(), ["+c", "+d", "+e", "-a", "-b"]);
    });
  }

  quietly("an item added to a nested collection long after its entity became known arrives alone", () => {
    const { room, units, me } = start();
    const { bag } = put(units, "unit", Unit);
    put(bag, "old", Item, { name: "an old item" });
    room.patch(300);
    const seen = me.state.units.get("unit");
    const events = watch({ room: me.room, state: seen }, "bag");
    put(bag, "new", Item, { name: "a new item" });
    room.patch();
    assert.deepEqual(events(), ["+a new item"]);
    assert.deepEqual([holdsText(me, "a new item"), holdsText(me, "an old item")], [true, false]);
  });
});

onBothWires("a room's life", (open, wire) => {
  quietly("a client that joins a room that changed while empty gets the current state", () => {
    const state = build(State);
    const unit = put(state.units, "unit", Unit, { hp: 1 });
    put(state.units, "doomed", Unit);
    const room = open(state);
    joinAt(room, "first").leave();
    unit.hp = 2;
    state.units.delete("doomed");
    room.patch(3);
    state.round = 4;
    unit.x = 5;
    assert.deepEqual(joinAt(room, "second").state.toJSON(), state.toJSON());
  });

  for (const kind of LINE === "0.16" ? ["manual"] : ["manual", "automatic"]) {
    quietly(`two ${kind} reconnections leave no duplicates or ghosts`, () => {
      const state = build(State);
      const { units } = state;
      const survivor = put(units, "survivor", Unit, { hp: 0 });
      for (const round of [1, 2]) {
        for (const role of ["dies", "leaves"]) put(units, `${role}${round}`, Unit);
        put(units, `comes${round}`, Unit, { x: FAR });
      }
      const room = open(state);
      const me = joinAt(room, "me");
      const seen = me.state.units.get("survivor");
      const events = watch(me);
      const heard = [];
      sdk
        .getStateCallbacks(me.room)(seen)
        .listen("hp", (hp) => heard.push(hp), false);

      for (const round of [1, 2]) {
        me.drop();
        units.delete(`dies${round}`);
        units.get(`leaves${round}`).x = FAR;
        room.patch();
        units.get(`comes${round}`).x = 1;
        survivor.hp++;
        me.reconnect(kind);
        room.patch();
        survivor.hp++;
        room.patch();
        const near = Object.entries(units.toJSON()).filter(([, { x }]) => x < FAR);
        assert.deepEqual(me.state.units.toJSON(), Object.fromEntries(near));
        // Stock schema 4 cannot reconcile a second full state, so there survivors are announced again.
        if (kind === "automatic" && (wire === "compact" || LINE === "0.18")) {
          assert.deepEqual(events().sort(), [`+comes${round}`, `-dies${round}`, `-leaves${round}`]);
        }
      }
      if (kind === "manual") return;
      assert.equal(me.state.units.get("survivor"), seen);
      assert.deepEqual(heard, [1, 2, 3, 4]);
    });
  }

  quietly("a replaced state is still filtered, and reaches every client", () => {
    const world = (round) => {
      const state = build(State, { round });
      put(state.units, "west", Unit, { hp: round });
      put(state.units, "east", Unit, { hp: round, x: FAR });
      put(state.units, `only${round}`, Unit, { x: 1 });
      return state;
    };
    const room = open(world(1));
    const [west, east] = [room.join("west"), room.join("east")];
    const former = room.state;
    room.state = world(2);
    room.patch();
    former.units.get("west").hp = 99;
    room.state.units.get("east").y = 4;
    room.patch();
    const { units, ...rest } = room.state.toJSON();
    assert.deepEqual(west.state.toJSON(), { ...rest, units: { west: units.west, only2: units.only2 } });
    assert.deepEqual(east.state.toJSON(), { ...rest, units: { east: units.east } });
  });

  for (const sessionId of ["newcomer", "departed"]) {
    quietly(`a client named ${sessionId} inherits nothing from the departed one`, () => {
      const Spy = define("Spy", { ...XY, secret: { type: "string", view: true } });
      const state = stateWith({ units: { map: Spy } });
      const near = put(state.units, "near", Spy, { secret: "hush" });
      const far = put(state.units, "far", Spy, { x: FAR });
      const room = open(state);
      const departed = joinAt(room, "departed");
      departed.client.view = new schema.StateView();
      departed.client.view.add(near);
      Object.assign(room.interest.viewer(departed.client).pin(far), { radius: 2 * FAR, seeAll: true });
      room.patch();
      assert.equal(departed.state.units.get("near").secret, "hush");
      departed.leave();

      const next = room.join(sessionId);
      room.patch();
      assert.deepEqual(keysOf(next.state.units), []);
      room.interest.viewer(next.client).follow({ x: 0, y: 0 });
      room.patch();
      assert.deepEqual(next.state.units.toJSON(), { near: { x: 0, y: 0 } });
    });
  }

  quietly("frames that outgrow their buffer lose no byte, even when they are delivered late", () => {
    const state = build(State);
    const room = open(state);
    const waiting = [];
    const clients = [0, 1, 2].map((i) => joinAt(room, `client${i}`, i * FAR));
    for (const client of clients) client.link = (deliver) => waiting.push(deliver);
    for (const size of [10, 3000, 40_000]) {
      for (let i = 0; i < 30; i++)
        put(state.units, `${size}-${i}`, Unit, { x: (i % 3) * FAR, name: `${i}é`.repeat(size) });
      room.patch();
    }
    for (const deliver of waiting) deliver();
    clients.forEach((client, i) => {
      const near = Object.entries(state.units.toJSON()).filter(([, { x }]) => x === i * FAR);
      assert.deepEqual(client.state.units.toJSON(), Object.fromEntries(near));
    });
  });

  for (const count of [300, 66_000]) {
    quietly(`${count} entities enter, change and leave at once`, () => {
      const Dot = define("Dot", XY);
      const state = stateWith({ units: { map: Dot } });
      for (let i = 0; i < count; i++) state.units.set(`d${i}`, make(Dot, { x: FAR + (i % 5), y: 0 }));
      const room = open(state);
      const me = joinAt(room, "me");
      const viewer = room.interest.viewer(me.client);
      const fired = { onAdd: 0, onRemove: 0 };
      for (const name of Object.keys(fired))
        sdk
          .getStateCallbacks(me.room)(me.state)
          .units[name](() => fired[name]++);

      viewer.follow({ x: FAR, y: 0 });
      room.patch();
      for (const dot of state.units.values()) dot.y = 1;
      room.patch();
      assert.equal([...me.state.units.values()].filter(({ y }) => y === 1).length, count);
      viewer.follow({ x: 0, y: 0 });
      room.patch();
      assert.deepEqual([fired, me.state.units.size], [{ onAdd: count, onRemove: count }, 0]);
    });
  }
});
