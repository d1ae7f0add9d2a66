/** Counts how often a call looks into a filtered map. */
import assert from "node:assert/strict";
import { build, joinAt, onBothWires, put, stateWith, XY } from "../../support/arena.js";
import { addFields, define, schema } from "../../support/schemas.js";

const COUNT = 200;

function countLooks({ $items }) {
  const looks = { count: 0 };
  for (const method of ["get", "keys", "entries", Symbol.iterator]) {
    $items[method] = (key) => {
      looks.count += method === "get" ? 1 : $items.size;
      return Map.prototype[method].call($items, key);
    };
  }
  return looks;
}

onBothWires("the work of a call", (open) => {
  const Unit = define("Unit", XY);
  addFields(Unit, { bag: { type: { array: Unit }, view: true } });

  function start() {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state);
    for (let i = 0; i < COUNT; i++) put(state.units, `old${i}`, Unit, { x: -20 * i });
    const me = joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view: new schema.StateView() }) });
    room.patch();
    return { units: state.units, room, me };
  }

  it("near between spawns and deletions follows each change once", () => {
    const { units, room } = start();
    const looks = countLooks(units);
    for (let i = 1; i <= COUNT; i++) {
      const unit = put(units, `new${i}`, Unit, { x: 20 * i });
      assert.deepEqual(room.interest.near({ x: 20 * i, y: 0 }, 25), [unit, units.get(i > 1 ? `new${i - 1}` : "old0")]);
      if (i > 1) units.delete(`new${i - 1}`);
    }
    assert.ok(looks.count < 20 * COUNT, `${looks.count} looks`);
    units.clear();
    assert.deepEqual(room.interest.near({ x: 0, y: 0 }, Infinity), []);
  });

  it("view.add on an item that lay on the ground visits no other", () => {
    const { units, room, me } = start();
    const [owner, item] = [units.get("old0"), units.get("old7")];
    const looks = countLooks(units);
    units.delete("old7");
    owner.bag.push(item, build(Unit, { x: 1, y: 1 }));
    for (const held of owner.bag) me.client.view.add(held);
    assert.ok(looks.count < COUNT / 4, `${looks.count} looks`);
    room.patch();
    assert.deepEqual(
      me.state.units.get("old0").bag.map(({ x }) => x),
      [-140, 1],
    );
  });
});
