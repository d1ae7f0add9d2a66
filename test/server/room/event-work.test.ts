import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { build, joinAt, XY } from "../../support/arena.js";
import { addFields, define, make, schema, sdk } from "../../support/schemas.js";
import { inbox, Skirmish, sum } from "../../support/skirmish.js";

describe("the work that events cause", () => {
  const COUNT = 40;
  const scopes = {
    "at an entity": (_, unit) => ({ at: unit }),
    "between two": (room, unit) => ({ between: [unit, room.spawn(`near${unit.x}`, unit.x, 1, { floor: unit.floor })] }),
    "with a radius": (_, { x, y, floor }) => ({ at: { x, y, layer: floor }, radius: 20 }),
    "at an entity that no patch sees": (room, { x, floor }) => {
      const shot = room.spawn("shot", x, 0, { floor });
      room.state.units.delete("shot");
      return { at: shot };
    },
  };
  for (const [title, scopeOf] of Object.entries(scopes)) {
    for (const [apart, distance] of [
      ["far apart", 1000],
      ["on other layers", 0],
    ]) {
      it(`${title} follows those who hear it, among clients ${apart}`, () => {
        const room = new Skirmish({ units: { layer: "floor" } });
        const clients = Array.from({ length: COUNT }, (_, i) =>
          room.player(`p${i}`, 1 + i * (distance || 0.01), 0, { floor: distance ? 0 : i }),
        );
        const inboxes = clients.map((client) => inbox(client, "bang"));
        room.patch();
        for (const { unit } of clients) room.interest.emit("bang", 0, { ...scopeOf(room, unit), except: [] });
        // Whether a client is left out is the first thing that is asked of an event.
        let questions = 0;
        const { has } = Set.prototype;
        Set.prototype.has = function (value) {
          if (this.size === 0 && /^p\d+$/.test(typeof value === "string" && value)) questions++;
          return has.call(this, value);
        };
        try {
          room.patch();
        } finally {
          Set.prototype.has = has;
        }
        assert.deepEqual([sum(inboxes.map(({ length }) => length)), questions], [COUNT, COUNT]);
      });
    }
  }

  const Mob = define("Mob", XY);
  addFields(Mob, { target: Mob });
  const kinds = {
    map: [{ map: Mob }, (units, unit, key) => units.set(key, unit), (units, _, key) => units.delete(key)],
    array: [[Mob], (units, unit) => units.push(unit), (units, unit) => units.splice(units.indexOf(unit), 1)],
    set: [{ set: Mob }, (units, unit) => units.add(unit), (units, unit) => units.delete(unit)],
  };
  for (const [kind, [type, add, remove]] of Object.entries(kinds)) {
    it(`visits no other entity of a ${kind} for one that has been deleted`, () => {
      const state = build(define("State", { units: type }));
      const room = new TestRoom({ sdk, state, radius: 50, collections: { units: {} } });
      const mobs = Array.from({ length: 50 }, () => make(Mob, { x: 0, y: 0 }));
      for (const [key, mob] of mobs.slice(1).entries()) add(state.units, mob, `${key + 1}`);
      mobs[9].target = mobs[2];
      joinAt(room, "me").room.onMessage("bang", () => {});
      room.patch();
      for (const key of [1, 2]) remove(state.units, mobs[key], `${key}`);
      room.patch();
      add(state.units, mobs[0], "0");
      for (const key of [0, 3]) remove(state.units, mobs[key], `${key}`);
      const tree = state.units[schema.$changes];
      let scans = 0;
      for (const name of ["forEachChild", "interestForEachChild"]) if (tree[name]) tree[name] = () => scans++;
      const counts = mobs.slice(0, 4).map((mob) => [room.interest.emit("bang", 0, { at: mob }), scans][1]);
      assert.deepEqual(counts, [0, 0, 0, 0]);
    });
  }
});
