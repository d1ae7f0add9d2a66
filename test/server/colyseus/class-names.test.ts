import assert from "node:assert/strict";
import { build, clientSchema, joinAt, onBothWires, put, quietly, XY } from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { LINE, schema } from "../../support/schemas.js";

function unnamed(fields, Base, { t, schema: declare } = schema) {
  const built = (type) =>
    LINE !== "0.18" ? type : typeof type === "string" ? t[type]() : type.map ? t.map(type.map) : t.ref(type);
  const entries = Object.entries(fields).map(([name, type]) => [name, built(type)]);
  return declare(Object.fromEntries(entries), undefined, Base);
}

function namesake(fields, Base, { Schema, type } = schema) {
  class Same extends (Base ?? Schema) {}
  for (const [name, field] of Object.entries(fields)) type(field)(Same.prototype, name);
  return Same;
}

function classesOf(declare, copy) {
  const Pet = declare({ name: "string" }, undefined, copy);
  const Unit = declare({ ...XY, pet: Pet }, undefined, copy);
  const Boss = declare({ rage: "uint8" }, Unit, copy);
  const Rock = declare(XY, undefined, copy);
  const State = declare({ round: "uint8", units: { map: Unit }, rocks: { map: Rock } }, undefined, copy);
  return { Pet, Unit, Boss, Rock, State };
}

onBothWires("classes without a name of their own", (open) => {
  function world(declare) {
    const { Pet, Unit, Boss, Rock, State } = classesOf(declare, schema);
    const state = build(State, { round: 1 });
    put(state.units, "unit", Unit, { x: 1, pet: build(Pet, { name: "Rex" }) });
    put(state.units, "boss", Boss, { x: 2, rage: 3 });
    put(state.rocks, "rock", Rock, { x: 3 });
    return state;
  }

  for (const [name, declare] of [
    ["Schema", unnamed],
    ["Same", namesake],
  ]) {
    quietly(`are told apart by path in the statistics, as ${name}(path)`, () => {
      const state = world(declare);
      const room = open(state, { collections: { units: {}, rocks: {} } });
      room.interest.stats({ fields: true });
      const { State, Boss } = classesOf(declare, clientSchema);
      const me = joinAt(room, "me", 0, { rootClass: State });
      assert.deepEqual(me.state.toJSON(), state.toJSON());
      assert.equal(me.state.units.get("boss").constructor, Boss);
      const { fields } = room.interest.stats({ fields: true });
      const expected = { state: "round", units: "x", "units +rage": "rage", "units.*.pet": "name", rocks: "x" };
      for (const [path, field] of Object.entries(expected))
        assert.ok(fields[`${name}(${path})`]?.[field] > 0, `${path}: ${JSON.stringify(fields)}`);
    });

    it(`are told apart by path in errors, as ${name}(path)`, () => {
      assert.throws(
        () => open(world(declare), { collections: { rocks: { position: ["x", "height"] } } }),
        new RegExp(`${name}\\(rocks\\)`),
      );
      const state = world(declare);
      const room = open(state);
      const onJoin = ({ client }) => room.interest.viewer(client).follow(state.units.get("unit").pet);
      assert.match(
        logsOf(() => room.join("me", { onJoin })).join(),
        new RegExp(`follows a ${name}\\(units\\.\\*\\.pet\\)`),
      );
    });
  }
});
