/** What a stock decoder still holds when the server can no longer know it. */
import assert from "node:assert/strict";
import { build, FAR, joinAt, namesOf, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { addFields, define, LINE } from "../../support/schemas.js";

const Item = define("Item", { name: "string" });
const Unit = define("Unit", {
  ...XY,
  name: "string",
  mana: "uint8",
  bag: { map: Item },
  path: { array: "uint8" },
  marks: { set: "string" },
  weapon: Item,
});
addFields(Unit, { target: Unit, friends: { array: Unit } });

onBothWires("what a client held before", (open) => {
  // The client of 0.16 does not reconnect by itself.
  for (const returner of LINE === "0.16" ? [] : ["a", "hanger"]) {
    quietly(`${returner}, which left with a cycle during a disconnection, has current values at each return`, () => {
      const state = stateWith({ units: { map: Unit } });
      const room = open(state);
      const units = ["a", "b", "hanger"].map((name) => put(state.units, name, Unit, { name }));
      const [a, b, hanger] = units;
      const unit = state.units.get(returner);
      const fill = () => {
        Object.assign(unit, { mana: 5, weapon: build(Item, { name: "axe" }) });
        unit.bag.set("old", build(Item, { name: "rope" }));
        unit.path.push(1, 2);
        unit.marks.add("old");
        unit.friends.push(b);
      };
      fill();
      [a.target, b.target] = [b, a];
      b.friends.push(hanger);
      const me = joinAt(room, "me");
      room.patch();
      me.drop();
      for (const each of units) each.x = FAR;
      room.patch();
      me.reconnect("automatic");

      for (const round of [1, 2]) {
        Object.assign(unit, { mana: undefined, weapon: undefined });
        unit.bag.clear();
        unit.bag.set("new", build(Item, { name: "map" }));
        unit.path.clear();
        unit.path.push(round);
        unit.marks.clear();
        unit.marks.add(`round ${round}`);
        room.patch();
        unit.x = 0;
        room.patch();
        const held = me.state.units.get(returner);
        assert.deepEqual([held.mana, held.weapon, held.target], [undefined, undefined, undefined]);
        assert.deepEqual([namesOf(held.bag), namesOf(held.friends)], [["map"], []]);
        assert.deepEqual([[...held.path], held.marks.toArray()], [[round], [`round ${round}`]]);
        fill();
        room.patch();
        assert.deepEqual(held.marks.toArray(), [`round ${round}`, "old"]);
        unit.x = FAR;
        room.patch();
      }
    });
  }

  for (const origin of LINE === "0.16" ? [] : ["units", "bench"]) {
    for (const isAway of [true, false]) {
      const when = isAway ? "during a disconnection" : "in a patch";
      quietly(
        `an instance that moves from ${origin} to a far place in everywhere ${when} has only listed fields`,
        () => {
          const state = stateWith({ units: { map: Unit }, bench: { map: Unit }, heroes: { map: Unit } });
          const room = open(state, { collections: { units: {}, heroes: { everywhere: { fields: ["name"] } } } });
          const unit = put(state[origin], "a", Unit, { name: "a", mana: 5, weapon: build(Item, { name: "axe" }) });
          const me = joinAt(room, "me");
          room.patch();
          if (isAway) me.drop();
          state[origin].delete("a");
          state.heroes.set("a", unit.assign({ x: FAR }));
          room.patch(2);
          if (isAway) me.reconnect("automatic");
          room.patch(2);
          assert.deepEqual(me.state.heroes.get("a").toJSON(), { name: "a" });
        },
      );
    }
  }

  for (const absence of ["disconnected", "held back"]) {
    quietly(`a replaced state empties places whose children became shared, for a client that is ${absence}`, () => {
      const State = define("State", { units: { map: Unit }, prize: Item, shelf: { map: Item }, row: { array: Item } });
      const state = build(State, { prize: build(Item, { name: "cup" }) });
      state.shelf.set("top", build(Item, { name: "jar" }));
      state.row.push(build(Item, { name: "pot" }));
      const room = open(state);
      const me = joinAt(room, "me");
      room.patch();
      if (absence === "held back") me.bufferedAmount = 1e6;
      for (const weapon of [state.prize, state.shelf.get("top"), state.row[0]])
        put(state.units, weapon.name, Unit, { weapon });
      room.patch();
      if (absence === "disconnected") me.drop();
      room.state = build(State);
      me.bufferedAmount = 0;
      room.patch();
      if (absence === "disconnected") me.reconnect(LINE === "0.16" ? "manual" : "automatic");
      assert.deepEqual([me.state.prize, namesOf(me.state.shelf), namesOf(me.state.row)], [undefined, [], []]);
    });
  }
});
