import assert from "node:assert/strict";
import { build, bytesOf, FAR, joinAt, namesOf, onBothWires, quietly, stateWith, XY } from "../../support/arena.js";
import { define, LINE } from "../../support/schemas.js";

const Unit = define("Unit", { ...XY, name: "string" });

onBothWires("a budget on a filtered array", (open, wire) => {
  /** Before 0.18, the stock decoder needs all the items after an insertion again. */
  const budget = wire === "schema" && LINE !== "0.18" ? 2400 : 1200;

  /** The client has every second of 200 units. */
  const start = () => {
    const state = stateWith({ units: [Unit] });
    for (let i = 0; i < 200; i++) state.units.push(build(Unit, { x: i % 2 ? FAR : 0, y: 0, name: `u${i}` }));
    const room = open(state, { bytesPerTick: budget });
    const client = joinAt(room, "me");
    const patch = () => {
      room.patch();
      assert.ok(bytesOf(client) <= budget, `a frame of ${bytesOf(client)} bytes`);
    };
    room.patch(20);
    assert.equal(client.state.units.length, 100);
    return { units: [...state.units], client, patch };
  };

  quietly("lets several entities enter in one patch", () => {
    const { units, client, patch } = start();
    for (const index of [1, 51, 101, 151, 199]) units[index].x = 1;
    patch();
    assert.deepEqual(namesOf(client.state.units), namesOf(units.filter(({ x }) => x < FAR)));
  });

  quietly("has room for updates while several leave", () => {
    const { units, client, patch } = start();
    for (const index of [2, 52, 102]) units[index].x = FAR;
    units[0].y = 3;
    patch();
    assert.deepEqual([client.state.units.length, client.state.units[0].y], [97, 3]);
  });
});
