import assert from "node:assert/strict";
import { assertClose, onBothWires, put, stateWith, XY } from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { define } from "../../support/schemas.js";

onBothWires("numbers beyond the range of their precision", (open) => {
  function walk(precision, x, deadline = 0) {
    const Unit = define("Unit", { ...XY, x: "float64", deadline: "float64" });
    const state = stateWith({ units: { map: Unit } });
    const units = ["me", "other"].map((key) => put(state.units, key, Unit, { x, deadline: 0 }));
    return logsOf(() => {
      const room = open(state, { collections: { units: { precision: { x: precision, deadline: 0.01 } } } });
      const me = room.join("me");
      for (let i = 0; i < 5; i++) {
        for (const unit of units) Object.assign(unit, { x: unit.x + 0.3, deadline });
        room.patch();
        assertClose(me.state.units.get("other").x, units[1].x, precision);
      }
    });
  }

  it("arrive, with one warning whose fix works", () => {
    for (const x of [3e7, -3e7]) {
      const logs = walk(0.01, x);
      assert.equal(logs.length, 1);
      assert.match(logs[0], /"x" of an entity in "units" is beyond ±21474835.*a precision of 0\.1 or more/);
      assert.deepEqual(walk(0.1, x), []);
    }
  });

  it("cause no warning while they rest", () => assert.deepEqual(walk(0.01, 2e7, 1e12), []));
});
