import assert from "node:assert/strict";
import { assertClose, FAR, joinAt, keysOf, namesOf, onBothWires, put, quietly } from "../../support/arena.js";
import { LINE, schema } from "../../support/schemas.js";
import { StockRoom } from "../../support/stock-room.js";

const { t } = schema;
const entity = (fields) => schema.schema({ x: t.number(), y: t.number(), ...fields }, "Unit");
const stateOf = (fields) => new (schema.schema(fields, "State"))();

function suite(open) {
  function start(fields, values, begin = open) {
    const Unit = entity(fields);
    const state = stateOf({ units: t.map(Unit) });
    const unit = put(state.units, "me", Unit, values);
    const room = begin(state);
    room.patch();
    const me = room.join("me");
    return { state, room, me, unit, Unit, seen: me.state.units.get("me") };
  }

  /** Plays a script on both serializers, and returns what it observed on ours. */
  function likeStock(fields, values, script) {
    const ours = script(start(fields, values));
    assert.deepEqual(ours, script(start(fields, values, (state) => new StockRoom(state))));
    return ours;
  }

  for (const bits of [8, 16, 32]) {
    quietly(`${bits}-bit quantized fields and angles arrive as with the stock serializer`, () => {
      const fields = { level: t.quantized({ min: -5, max: 20, bits }), heading: t.angle({ bits }) };
      const values = [0, 0.001, -5, 20, 1e9, -1e9, 6.28, 6.2832, Math.PI, -0.5, 7.5, 13.37];
      likeStock(fields, { level: 1, heading: 1 }, ({ room, unit, seen }) =>
        values.map((value) => {
          Object.assign(unit, { level: value, heading: value });
          room.patch();
          return [seen.level, seen.heading];
        }),
      );
    });
  }

  quietly("a quantized position filters, and a change within its step costs nothing", () => {
    const axis = () => t.quantized({ min: -2000, max: 2000, bits: 16 });
    const { state, room, me, Unit } = start({ x: axis(), y: axis() });
    const other = put(state.units, "other", Unit, { x: 5 });
    room.patch();
    assertClose(me.state.units.get("other").x, 5, 0.04);
    other.x += 0.001;
    room.patch();
    assert.deepEqual(me.frames, []);
    other.x = FAR;
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["me"]);
  });

  quietly("unreliable fields update over the reliable channel, and move their entity", () => {
    const { state, room, me, Unit } = start({ x: t.number().unreliable(), note: t.string().unreliable() });
    const other = put(state.units, "other", Unit, { x: FAR });
    room.patch();
    for (const change of [{ x: 1 }, { x: 2 }, { note: "hello" }]) {
      Object.assign(other, change);
      room.patch();
      assert.deepEqual(me.state.toJSON(), state.toJSON());
    }
    room.patch();
    assert.deepEqual(me.frames, []);
  });

  quietly("optional fields come and go as with the stock serializer", () => {
    const Pet = schema.schema({ name: t.string() }, "Pet");
    const fields = { hp: t.uint8().optional(), pet: t.ref(Pet).optional(), tags: t.array("string").optional() };
    likeStock(fields, {}, ({ room, unit, seen }) =>
      [
        { hp: 0, pet: new Pet({ name: "Rex" }), tags: ["a"] },
        { hp: undefined, pet: undefined, tags: undefined },
        { hp: 3 },
      ].map((change) => {
        Object.assign(unit, change);
        room.patch();
        return seen.toJSON();
      }),
    );
  });

  quietly("a patchOnly field reaches those who are there when it changes, as with the stock serializer", () => {
    const observed = likeStock({ hit: t.uint8().patchOnly() }, { hit: 1 }, ({ room, unit, seen }) => {
      const atJoin = seen.hit;
      unit.hit = 2;
      room.patch();
      return [atJoin, seen.hit, room.join("me").state.units.get("me").hit];
    });
    assert.deepEqual(observed, [undefined, 2, undefined]);
  });

  quietly("a patchOnly value written out of view is not replayed on entry", () => {
    const { state, room, me, Unit } = start({ hit: t.uint8().patchOnly() });
    const other = put(state.units, "other", Unit, { x: FAR, hit: 1 });
    room.patch();
    other.x = 1;
    room.patch();
    assert.deepEqual(me.state.units.get("other").toJSON(), { x: 1, y: 0 });
  });

  quietly("a fullStateOnly field arrives at a join and is never patched, as with the stock serializer", () => {
    const observed = likeStock({ seed: t.uint8().fullStateOnly() }, { seed: 1 }, ({ room, unit, seen }) => {
      Object.assign(unit, { seed: 2, x: 1 });
      room.patch();
      return [seen.seed, room.join("me").state.units.get("me").seed];
    });
    assert.deepEqual(observed, [1, 2]);
  });

  quietly("a fullStateOnly field arrives when its entity enters view", () => {
    const { state, room, me, Unit } = start({ seed: t.uint8().fullStateOnly() });
    const other = put(state.units, "other", Unit, { x: FAR, seed: 1 });
    room.patch();
    other.seed = 2;
    room.patch();
    other.x = 1;
    room.patch();
    assert.equal(me.state.units.get("other").seed, 2);
  });

  quietly("a noSync field stays on the server, where a position function may read it", () => {
    const Unit = entity({ offset: t.number().noSync() });
    const state = stateOf({ units: t.map(Unit) });
    put(state.units, "near", Unit, { offset: 1 });
    put(state.units, "far", Unit, { offset: FAR });
    const room = open(state, { collections: { units: { position: (unit) => [unit.x + unit.offset, unit.y] } } });
    assert.deepEqual(joinAt(room, "me").state.units.toJSON(), { near: { x: 0, y: 0 } });
  });

  const streams = {
    "a stream": [(Unit) => t.stream(Unit), (list, unit) => list.add(unit), (list, unit) => list.remove(unit)],
    "a streamed map": [
      (Unit) => t.map(Unit).stream(),
      (list, unit) => list.set(unit.name, unit),
      (list, unit) => list.delete(unit.name),
    ],
    "a streamed set": [
      (Unit) => t.set(Unit).stream(),
      (list, unit) => list.add(unit),
      (list, unit) => list.delete(unit),
    ],
  };
  for (const [title, [declare, add, remove]] of Object.entries(streams)) {
    for (const [field, expected] of [
      ["units", ["near"]],
      ["others", ["far", "near"]],
    ]) {
      quietly(`${title} ${field === "units" ? "is filtered" : "that is not filtered goes to everyone"}`, () => {
        const Unit = entity({ name: t.string() });
        const state = stateOf({ units: declare(Unit), others: declare(Unit) });
        const room = open(state);
        const me = joinAt(room, "me");
        const near = new Unit({ x: 1, y: 0, name: "near" });
        add(state[field], near);
        add(state[field], new Unit({ x: FAR, y: 0, name: "far" }));
        room.patch();
        assert.deepEqual(namesOf(me.state[field]).sort(), expected);
        near.x = 2;
        room.patch();
        assert.equal([...me.state[field].values()].find(({ name }) => name === "near").x, 2);
        remove(state[field], near);
        room.patch();
        assert.deepEqual(namesOf(me.state[field]), expected.slice(0, -1));
        room.patch();
        assert.deepEqual(me.frames, []);
      });
    }
  }

  for (const [title, key, pause] of [
    ["in the same patch", "b", 0],
    ["under the same key in the same patch", "a", 0],
    ["a patch later", "a", 1],
  ]) {
    quietly(`an instance that a pool hands out again ${title} is a new entity`, () => {
      const { state, room, me, Unit } = start({ hp: t.uint8(), marks: t.array("uint8") });
      const pool = schema.createPool(Unit);
      const first = pool.acquire().assign({ x: 1, y: 0, hp: 5 });
      first.marks.push(1, 2);
      state.units.set("a", first);
      room.patch();
      const former = me.state.units.get("a");

      state.units.delete("a");
      pool.release(first);
      room.patch(pause);
      const second = pool.acquire().assign({ x: 2, y: 0, hp: 6 });
      assert.equal(second, first);
      state.units.set(key, second);
      room.patch();
      assert.deepEqual(me.state.toJSON(), state.toJSON());
      assert.notEqual(me.state.units.get(key), former);
      second.marks.push(3);
      second.hp++;
      room.patch();
      assert.deepEqual(me.state.toJSON(), state.toJSON());
    });
  }

  quietly("a pin does not pass to the next life of a pooled instance", () => {
    const { state, room, me, Unit } = start({});
    const pool = schema.createPool(Unit);
    const friend = pool.acquire().assign({ x: FAR, y: 0 });
    state.units.set("friend", friend);
    room.interest.viewer(me.client).pin(friend);
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["friend", "me"]);
    state.units.delete("friend");
    pool.release(friend);
    state.units.set("enemy", pool.acquire().assign({ x: FAR, y: 0 }));
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["me"]);
  });

  it("refuses a precision on a quantized field, and a filtered collection that is not always sent", () => {
    const Unit = entity({ heading: t.angle() });
    assert.throws(
      () => open(stateOf({ units: t.map(Unit) }), { collections: { units: { precision: { heading: 0.1 } } } }),
      /precision\.heading is 0\.1\. Unit\.heading is quantized already\. Remove/,
    );
    for (const flag of ["patchOnly", "fullStateOnly"]) {
      assert.throws(
        () => open(stateOf({ units: t.map(Unit)[flag]() })),
        new RegExp(`State\\.units is ${flag}.*Remove`),
      );
    }
  });
}

if (LINE === "0.18") onBothWires("schema 5 fields", suite);
