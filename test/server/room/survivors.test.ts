import assert from "node:assert/strict";
import { joinAt, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { addFields, define, make, sdk } from "../../support/schemas.js";

const Item = define("Item", { count: "uint8" });
const Unit = define("Unit", { ...XY, bag: { array: Item } });
addFields(Item, { owner: Unit });

onBothWires("what outlives its entity or a full state", (open, wire) => {
  for (const order of [
    ["owner", "carrier"],
    ["carrier", "owner"],
  ]) {
    quietly(`a dropped item loses an owner that is deleted with its carrier: ${order}`, () => {
      const room = open(stateWith({ units: { map: Unit }, ground: { array: Item } }));
      const { units, ground } = room.state;
      for (const key of order) put(units, key, Unit);
      const item = make(Item, { count: 1, owner: units.get("owner") });
      units.get("carrier").bag.push(item);
      const me = joinAt(room, "me");
      room.patch();
      assert.equal(me.state.units.get("carrier").bag[0].owner, me.state.units.get("owner"));
      ground.push(item);
      units.clear();
      room.patch();
      assert.deepEqual([me.state.ground[0].count, me.state.ground[0].owner], [1, undefined]);
    });
  }

  if (wire === "compact") {
    quietly("a set tells -0 from 0 across a reconnection", () => {
      const room = open(stateWith({ units: { map: Unit }, marks: { collection: "float64" } }));
      room.state.marks.add(0);
      const me = joinAt(room, "me");
      const added = [];
      sdk
        .getStateCallbacks(me.room)(me.state)
        .marks.onAdd((value) => added.push(value), false);
      me.drop();
      room.state.marks.clear();
      room.state.marks.add(-0);
      room.patch();
      me.reconnect();
      assert.deepEqual([me.state.marks.toArray(), added], [[-0], [-0]]);
    });
  }
});
