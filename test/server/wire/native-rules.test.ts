/** What the C#, Lua, C and Haxe decoders need of the stock wire, beyond what JavaScript's puts up with. */
import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { build, clientSchema, FAR, keysOf, put, quietly, XY } from "../../support/arena.js";
import { addFields, define, make, schema, sdk } from "../../support/schemas.js";

const Item = define("Item", { count: "uint8" });
const Unit = define("Unit", {
  ...XY,
  hp: "uint8",
  name: "string",
  hand: Item,
  bag: { map: Item },
  gold: { type: "uint8", view: true },
});
addFields(Unit, { target: Unit });
const Zone = define("Zone", { scores: { map: "uint8" } });
const State = define("State", {
  units: { map: Unit },
  loot: { map: Item },
  queue: { array: Item },
  flags: { set: "string" },
  zone: Zone,
  title: "string",
});

const CLEAR = 10;
const DELETE = 64;

function newState(round) {
  const state = build(State, { zone: build(Zone) });
  state.units.set("me", make(Unit, { x: 0, y: 0 }));
  put(state.units, `unit${round}`, Unit).bag.set("coin", make(Item, { count: round }));
  state.loot.set(`item${round}`, make(Item, { count: round }));
  state.queue.push(make(Item, { count: round }));
  state.flags.add(`flag${round}`);
  state.zone.scores.set(`team${round}`, round);
  return state;
}

function keepsRules(wire) {
  let room = null;
  let faults = null;
  let restores = null;

  function check(ref, operation) {
    if (ref instanceof clientSchema.MapSchema) {
      if (operation === CLEAR && ref.size > 0) faults.push("cleared a map");
      return;
    }
    const { name } = ref.constructor[Symbol.metadata][operation % DELETE];
    if (operation - (operation % DELETE) === DELETE && ref[name] === undefined) faults.push(`deleted unset ${name}`);
  }

  beforeEach(() => {
    const options = { wire, radius: 10, teleport: false, collections: { units: {} } };
    room = new TestRoom({ sdk, state: newState(1), ...options });
    faults = [];
    if (wire === "auto") {
      // It has all entities before any stock client does. Its frames would pass through the hooks below.
      const watcher = room.join("web", { onJoin: ({ client }) => (room.interest.viewer(client).seeAll = true) });
      watcher.link = () => {};
    }
    // Schema's own hook for custom decoding shows each operation just before it runs.
    restores = [clientSchema.Schema, clientSchema.MapSchema].map((Class) => {
      const original = Class[clientSchema.$decoder];
      Class[clientSchema.$decoder] = (decoder, bytes, cursor, ref, changes) => {
        check(ref, bytes[cursor.offset]);
        return original(decoder, bytes, cursor, ref, changes);
      };
      return () => Object.assign(Class, { [clientSchema.$decoder]: original });
    });
  });
  afterEach(() => {
    for (const restore of restores) restore();
  });

  const join = (sessionId, options) => room.join(sessionId, { wire: "schema", ...options });
  const deletions = () => faults.filter((fault) => fault.startsWith("deleted"));
  const assertInStep = (client) => assert.deepEqual(client.state.toJSON(), room.state.toJSON());

  describe("deletes no field that the client never had", () => {
    quietly("on a join, even if the field was once set", () => {
      const own = room.state.units.get("me");
      Object.assign(own, { hp: 1, name: "Ada" });
      join("unit1");
      Object.assign(own, { hp: undefined, name: undefined });
      room.patch();
      assertInStep(join("me"));
      assert.deepEqual(faults, []);
    });

    for (const kind of ["automatic", "manual"]) {
      quietly(`on a reconnection (${kind}), even if another client has it`, () => {
        const other = Object.assign(room.state.units.get("unit1"), { gold: 5 });
        other.target = put(room.state.units, "far", Unit, { x: FAR });
        join("far", {
          onJoin({ client }) {
            client.view = new schema.StateView();
            client.view.add(other);
            room.interest.viewer(client).pin(other);
          },
        });
        join("me").reconnect(kind);
        assert.deepEqual(deletions(), []);
      });
    }

    quietly("but does delete what was unset in frames that a dropped connection lost", () => {
      const other = room.state.units.get("unit1");
      const view = new schema.StateView();
      view.add(other);
      const me = join("me", { onJoin: ({ client }) => Object.assign(client, { view }) });
      const values = { hp: 1, name: "Ada", hand: new Item(), gold: 5, target: room.state.units.get("me") };
      Object.assign(other, values);
      room.state.title = "Round 1";
      room.patch();
      const { link } = me;
      me.link = () => {};
      other.x = FAR;
      room.patch();
      for (const name of Object.keys(values)) other[name] = undefined;
      other.x = 0;
      room.state.title = undefined;
      room.patch();
      me.link = link;
      me.reconnect();
      assertInStep(me);
      assert.deepEqual(deletions(), []);
    });
  });

  quietly("clears no map when the game replaces or unsets one", () => {
    const me = join("me");
    const { state } = room;
    const removed = [];
    sdk
      .getStateCallbacks(me.room)(me.state)
      .loot.onRemove((_, key) => removed.push(key));
    state.loot = new schema.MapSchema({ gem: make(Item, { count: 2 }) });
    state.units.get("unit1").bag = undefined;
    state.zone.scores = new schema.MapSchema();
    room.patch();
    assertInStep(me);
    assert.deepEqual([faults, removed], [[], ["item1"]]);
  });

  describe("after a replaced state", () => {
    quietly("removes exactly what the client holds, and clears no map", () => {
      room.state.title = "Round 1";
      const me = join("me");
      const { refs } = me.room.serializer.decoder.root;
      const { size } = refs;
      for (const round of [2, 3, 4]) {
        if (round === 3) room.state = newState(9);
        room.state = newState(round);
        room.patch();
        assertInStep(me);
        room.state.units.delete(`unit${round}`);
        put(room.state.units, "late", Unit).bag.set("coin", make(Item, { count: 1 }));
        room.state.flags.delete(`flag${round}`);
        room.patch();
        assertInStep(me);
      }
      assert.deepEqual([faults, refs.size], [[], size]);
    });

    quietly("names no collection along the root's fields again, and keeps their callbacks", () => {
      const me = join("me");
      const $ = sdk.getStateCallbacks(me.room);
      const log = [];
      for (const name of ["units", "loot", "queue", "flags"]) {
        $(me.state).listen(name, () => log.push(`${name} again`), false);
        $(me.state)[name].onAdd(() => log.push(`+${name}`), false);
      }
      $(me.state.zone).listen("scores", () => log.push("scores again"), false);
      for (const round of [2, 3]) {
        room.state = newState(round);
        room.patch();
        assert.deepEqual(log.splice(0).sort(), ["+flags", "+loot", "+queue", "+units", "+units"]);
      }
      assert.deepEqual(keysOf(me.state.units), ["me", "unit3"]);
    });

    quietly("catches up a client that was backed up, and one that was away", () => {
      const [me, away] = ["me", "unit1"].map((key) => join(key));
      me.bufferedAmount = 1e6;
      room.state.loot = new schema.MapSchema({ gem: make(Item, { count: 2 }) });
      away.drop();
      room.patch();
      room.state = newState(1);
      room.state.queue = undefined;
      me.bufferedAmount = 0;
      room.patch();
      assertInStep(me);
      assert.deepEqual(faults, []);
      away.reconnect();
      assertInStep(away);
    });
  });
}

describe("the stock wire, for native decoders", () => keepsRules("schema"));
describe("the stock wire, for native decoders beside a compact client", () => keepsRules("auto"));
