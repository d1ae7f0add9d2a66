import assert from "node:assert/strict";
import { build, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { define } from "../../support/schemas.js";
import { StockRoom } from "../../support/stock-room.js";

onBothWires("discardAllChanges", (open) => {
  const scripts = {
    "drops an entity's numbers and strings": (unit) => {
      Object.assign(unit, { x: 2, hp: 2, name: "b" }).discardAllChanges();
    },
    "keeps what is written afterwards": (unit) => {
      Object.assign(unit, { x: 2, hp: 2, name: "b" }).discardAllChanges();
      Object.assign(unit, { hp: 3, y: 3 });
    },
    "on an entity keeps the changes of its child": (unit) => {
      unit.stats.speed = 2;
      Object.assign(unit, { x: 2 }).discardAllChanges();
    },
    "on a child keeps the changes of its entity": (unit) => {
      Object.assign(unit, { x: 2, name: "b" });
      Object.assign(unit.stats, { speed: 2 }).discardAllChanges();
    },
    "takes back setDirty": (unit) => {
      unit.hp = 2;
      unit.setDirty("hp");
      unit.setDirty("name");
      unit.name = "b";
      unit.discardAllChanges();
    },
  };
  for (const [title, script] of Object.entries(scripts)) {
    quietly(`${title}, as with the stock serializer`, () => {
      const [ours, stock] = [open, (state) => new StockRoom(state)].map((begin) => {
        const Stats = define("Stats", { speed: "number" });
        const Unit = define("Unit", { ...XY, hp: "uint8", name: "string", stats: Stats });
        const state = stateWith({ units: { map: Unit } });
        const unit = put(state.units, "me", Unit, { hp: 1, name: "a", stats: build(Stats, { speed: 1 }) });
        const room = begin(state);
        const me = room.join("me");
        room.patch();
        return [script, () => unit.y++, () => Object.assign(unit, { x: 4, hp: 4, name: "c" })].map((step) => {
          step(unit);
          room.patch();
          return me.state.toJSON();
        });
      });
      assert.deepEqual(ours, stock);
    });
  }
});
