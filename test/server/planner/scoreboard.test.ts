import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { build, joinAt, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { define } from "../../support/schemas.js";

const Row = define("Row", { score: "uint32" });
const Unit = define("Unit", { ...XY, anim: "string" });

onBothWires("many changes to the global state", (open) => {
  quietly("arrive whole, wherever in a frame they start and whatever comes between them", () => {
    const random = seeded(1);
    const state = stateWith({ units: { map: Unit }, rows: { array: Row } });
    const room = open(state);
    for (let i = 0; i < 120; i++) state.rows.push(build(Row, { score: i }));
    const units = Array.from({ length: 40 }, (_, i) => put(state.units, `u${i}`, Unit, { x: 100 * i, anim: "" }));
    const clients = units.map(({ x }, i) => joinAt(room, `c${i}`, x));
    for (let patch = 0; patch < 8; patch++) {
      for (const [i, row] of [...state.rows].entries()) {
        row.score = random.int(2 ** 31);
        if (i % 3 === 0) units[i / 3].anim = "z".repeat(random.int(30));
      }
      room.patch();
      for (const [i, client] of clients.entries()) {
        assert.deepEqual(client.state.rows.toJSON(), state.rows.toJSON());
        assert.equal(client.state.units.get(`u${i}`).anim, units[i].anim);
      }
    }
  });
});
