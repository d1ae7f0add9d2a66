import assert from "node:assert/strict";
import { joinAt, keysOf, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { define } from "../../support/schemas.js";

onBothWires("a class with a numeric z", (open) => {
  const offers = /collections\["units"\] needs the option position.*\["x", "z"\].*\["x", "y"\].*\["x", "y", "z"\]/;

  it("is refused without position", () => {
    for (const fields of [
      { ...XY, z: "float32" },
      { x: "number", z: "int8" },
    ]) {
      assert.throws(() => open(stateWith({ units: { map: define("Unit", fields) } })), offers);
    }
  });

  it("is refused as a subclass, by its name", () => {
    const Unit = define("Unit", XY);
    define("Bird", { z: "number" }, Unit);
    assert.throws(() => open(stateWith({ units: { map: Unit } })), /Bird has a z/);
  });

  quietly("is filtered as position says", () => {
    const Unit = define("Unit", { ...XY, z: "number" });
    const seen = [["x", "y"], ["x", "z"], ({ x, y }) => [x, y]].map((position) => {
      const room = open(stateWith({ units: { map: Unit } }), { collections: { units: { position } } });
      put(room.state.units, "high", Unit, { z: 500 });
      return keysOf(joinAt(room, "a").state.units);
    });
    assert.deepEqual(seen, [["high"], [], ["high"]]);
  });

  quietly("does not include one whose z is a string", () => {
    const Unit = define("Unit", { ...XY, z: "string" });
    const room = open(stateWith({ units: { map: Unit } }));
    put(room.state.units, "u", Unit);
    assert.deepEqual(keysOf(joinAt(room, "a").state.units), ["u"]);
  });
});
