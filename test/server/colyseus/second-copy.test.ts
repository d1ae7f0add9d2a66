import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { clientSchema, FAR, joinAt, keysOf, onBothWires, put, quietly, stateWith } from "../../support/arena.js";
import { schema } from "../../support/schemas.js";

const required = createRequire(import.meta.resolve("@colyseus/schema"))("@colyseus/schema");

function define(name, fields) {
  const Class = { [name]: class extends required.Schema {} }[name];
  for (const [field, type] of Object.entries(fields)) required.type(type)(Class.prototype, field);
  return Class;
}

onBothWires("state classes from a CommonJS package in an ESM server", (open) => {
  // Colyseus' own Encoder gives the other copy's `Schema` metadata, which classes defined later would all share.
  afterEach(() => {
    Object.defineProperty(required.Schema, Symbol.metadata, { value: undefined, writable: true });
  });

  function start(fields = {}, prepare = (_Unit) => {}) {
    assert.notEqual(required.Schema, schema.Schema);
    const Unit = define("Unit", { x: "number", y: "number", ...fields });
    prepare(Unit);
    const state = new (define("State", { units: { map: Unit } }))();
    state.units = new required.MapSchema();
    const add = (key, values) => state.units.set(key, Object.assign(new Unit(), { x: 0, y: 0, ...values })).get(key);
    return { state, add, Unit, room: open(state) };
  }

  quietly("`near` knows of an addition and a deletion at once", () => {
    const { state, add, room } = start();
    add("old");
    room.patch();
    state.units.delete("old");
    const fresh = add("new");
    assert.deepEqual(room.interest.near({ x: 0, y: 0 }, 5), [fresh]);
  });

  quietly("`setDirty` sends a value that has not changed, and `discardAllChanges` holds one back", () => {
    const { add, room } = start();
    const unit = add("a", { x: 1 });
    const me = joinAt(room, "me");
    room.patch();
    me.state.units.get("a").x = 7;
    unit.setDirty("x");
    room.patch();
    assert.equal(me.state.units.get("a").x, 1);
    unit.x = 2;
    unit.discardAllChanges();
    room.patch();
    assert.equal(me.state.units.get("a").x, 1);
  });

  quietly("an entity's numbers bypass the host's queue", () => {
    const { add, room } = start();
    const unit = add("a");
    room.patch();
    unit.x = 1;
    assert.equal(unit[schema.$changes].changed, false);
  });

  quietly("the first grant of that copy's StateView stops at a reference", () => {
    const { add, room } = start({ secret: "string" }, (Unit) => {
      required.view()(Unit.prototype, "secret");
      required.type(Unit)(Unit.prototype, "target");
    });
    const mine = add("mine", { secret: "mine", target: add("other", { secret: "other" }) });
    add("far", { x: FAR });
    const onJoin = (client) => {
      client.view = new required.StateView();
      client.view.add(mine);
    };
    const me = joinAt(room, "me", 0, { onJoin });
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["mine", "other"]);
    assert.deepEqual([me.state.units.get("mine").secret, me.state.units.get("other").secret], ["mine", undefined]);
  });

  quietly("a grant stops at a reference where only the entities are of that copy", () => {
    const Unit = define("Unit", { x: "number", y: "number", secret: "string" });
    required.view()(Unit.prototype, "secret");
    required.type(Unit)(Unit.prototype, "target");
    const state = stateWith({ units: { map: Unit } });
    const room = open(state);
    const mine = put(state.units, "mine", Unit, {
      secret: "mine",
      target: put(state.units, "other", Unit, { secret: "other" }),
    });
    const onJoin = (client) => {
      client.view = new schema.StateView();
      client.view.add(mine);
    };
    const { units } = joinAt(room, "me", 0, { onJoin }).state;
    assert.deepEqual([units.get("mine").secret, units.get("other").secret], ["mine", undefined]);
  });

  quietly("a type that is registered with that copy is sent", () => {
    const decode = (bytes, it) => bytes[it.offset++] / 2;
    const encode = (bytes, value, it) => {
      bytes[it.offset++] = value * 2;
    };
    required.registerType("halves", { encode, decode });
    clientSchema.registerType("halves", { decode });
    const { add, room } = start({ level: "halves" });
    add("a", { level: 1.5 });
    assert.equal(joinAt(room, "me").state.units.get("a").level, 1.5);
  });
});
