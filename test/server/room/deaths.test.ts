import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { seeded } from "../../../bench/random.js";
import { build, joinAt, onBothWires, quietly, XY } from "../../support/arena.js";
import { define, LINE, make, sdk } from "../../support/schemas.js";
import { runs, seeds } from "../../support/seeds.js";

const Stats = define("Stats", { mana: "uint8", mood: "string" });
const Gem = define("Gem", { worth: "uint8" });
const Unit = define("Unit", { ...XY, name: "string", hp: "uint8", pose: "string", stats: Stats, gem: Gem });
const KINDS = {
  map: [{ map: Unit }, (units, unit) => units.set(unit.name[0], unit), (units, unit) => units.delete(unit.name[0])],
  array: [[Unit], (units, unit) => units.push(unit), (units, unit) => units.splice(units.indexOf(unit), 1)],
  set: [{ set: Unit }, (units, unit) => units.add(unit), (units, unit) => units.delete(unit)],
};
const describeUnit = (unit) => unit && [unit.name, unit.x, unit.hp, unit.pose, unit.stats.mana, unit.stats.mood].join();

onBothWires("an event about an entity that is deleted", (open, wire) => {
  function start(kind, options) {
    const [type, add, remove] = KINDS[kind];
    const state = build(define("State", { units: type }));
    const room = open(state, options);
    const spawn = (name) => {
      const unit = make(Unit, { x: 1, y: 0, name, hp: 9, pose: "up", stats: make(Stats, { mana: 5, mood: "calm" }) });
      add(state.units, unit);
      return unit;
    };
    const me = joinAt(room, "me");
    const log = [];
    const find = (name) => [...me.state.units.values()].find((unit) => unit.name === name);
    if (wire === "compact") interestOf(me.room);
    me.room.onMessage("news", (names) => log.push(names.map((name) => describeUnit(find(name))).join(" ")));
    sdk
      .getStateCallbacks(me.room)(me.state)
      .units.onRemove((unit) => log.push(`-${describeUnit(unit)}`));
    const tell = (...units) =>
      room.interest.emit(
        "news",
        units.map(({ name }) => name),
        units[1] ? { between: units } : { at: units[0] },
      );
    const assertSame = () =>
      assert.deepEqual(
        [...me.state.units.values()].map(describeUnit).sort(),
        [...state.units.values()].map(describeUnit).sort(),
      );
    return { room, me, log, spawn, tell, assertSame, remove: (unit) => remove(state.units, unit) };
  }
  const kill = (unit) => [unit.assign({ x: 2, hp: 0, pose: "down" }), unit.stats.assign({ mana: 0, mood: "dead" })];
  const DEAD = "victim,2,0,down,0,dead";

  for (const kind of Object.keys(KINDS)) {
    const orders = {
      "before its deletion": ({ tell, remove }, unit) => [kill(unit), tell(unit), remove(unit)],
      "after its deletion": ({ tell, remove }, unit) => [kill(unit), remove(unit), tell(unit)],
      "before its last writes": ({ tell, remove }, unit) => [tell(unit), kill(unit), remove(unit)],
      "before a pool resets it": ({ tell, remove }, unit) => [
        kill(unit),
        tell(unit),
        remove(unit),
        unit.assign({ hp: 9, x: 900 }),
      ],
      "before a join": ({ room, tell, remove }, unit) => [
        kill(unit),
        joinAt(room, "one", 500),
        tell(unit),
        remove(unit),
        joinAt(room, "two", 500),
      ],
      "before its collection is cleared": ({ room, tell }, unit) => [kill(unit), tell(unit), room.state.units.clear()],
    };
    for (const [title, act] of Object.entries(orders)) {
      quietly(`${title} finds it in its ${kind} with its last values, and its removal follows`, () => {
        const game = start(kind);
        const unit = game.spawn("victim");
        game.room.patch(2);
        act(game, unit);
        game.room.patch();
        assert.deepEqual(game.log, [DEAD, `-${DEAD}`]);
        game.assertSame();
      });
    }

    quietly(`also finds an attacker that is new in the ${kind}, and a later one finds its heir`, () => {
      const { room, log, spawn, tell, remove, assertSame } = start(kind);
      const victim = spawn("victim");
      room.patch();
      kill(victim);
      tell(spawn("attacker"), victim);
      remove(victim);
      tell(spawn("vulture"));
      room.patch();
      assert.deepEqual(log, [`attacker,1,9,up,5,calm ${DEAD}`, `-${DEAD}`, "vulture,1,9,up,5,calm"]);
      assertSame();
    });

    const delays = {
      "at once": {},
      "with tiers and a budget": { tiers: [{ every: 3 }], bytesPerTick: 200 },
      ...(LINE === "0.18" && wire === "compact" && { "with datagrams": { datagrams: {} } }),
    };
    for (const [title, options] of Object.entries(delays)) {
      quietly(`finds its subjects in random fights in a ${kind}, ${title}`, () => {
        for (const seed of seeds(runs(1))) {
          const random = seeded(seed);
          const { room, me, log, spawn, tell, remove, assertSame } = start(kind, options);
          const expected = [];
          const free = [..."abcdefgh"];
          let living = [];
          for (let patch = 0; patch < 60; patch++) {
            const isKnown = (unit) => [...me.state.units.values()].some(({ name }) => name === unit.name);
            me.bufferedAmount = random.chance(0.15) ? 1e6 : 0;
            for (const unit of living) {
              if (random.chance(0.5)) unit.assign({ x: random.int(9), pose: `${patch}` }).stats.mana = random.int(9);
              if (random.chance(0.1)) unit.stats = make(Stats, { mana: random.int(9), mood: unit.stats.mood });
              if (random.chance(0.2)) unit.gem = random.pick(living).gem ?? make(Gem, { worth: patch });
            }
            const dying = living.filter(() => random.chance(0.2));
            living = living.filter((unit) => !dying.includes(unit));
            for (const unit of dying) {
              unit.hp = 0;
              if (isKnown(unit) && random.chance(0.7)) expected.push([tell(unit), describeUnit(unit)][1]);
              remove(unit);
              free.push(unit.name[0]);
            }
            while (free.length > 0 && random.chance(0.6)) {
              const heir = spawn(`${free.pop()}${patch}`);
              const donor = random.pick(living);
              if (donor?.gem) [heir.gem, donor.gem] = [donor.gem, undefined];
              living.push(heir);
            }
            room.patch();
          }
          me.bufferedAmount = 0;
          room.patch(12);
          assert.deepEqual(
            log.filter((line) => line[0] !== "-"),
            expected,
            `Seed ${seed}`,
          );
          assertSame();
        }
      });
    }
  }

  quietly("waits with an heir that comes from another key, and keeps its instance", () => {
    const { room, me, log, spawn, tell, assertSame } = start("map");
    const [victim, heir] = [spawn("victim"), spawn("heir")];
    room.patch();
    const held = me.state.units.get("h");
    kill(victim);
    tell(heir, victim);
    room.state.units.delete("h");
    room.state.units.set("v", heir);
    room.patch();
    assert.deepEqual([log[0], me.state.units.get("v") === held], [`heir,1,9,up,5,calm ${DEAD}`, true]);
    assertSame();
  });

  quietly("as a sound finds it too, and sends a client that does not hear it nothing more", () => {
    const { room, log, spawn, remove } = start("map");
    const other = joinAt(room, "other");
    const victim = spawn("victim");
    room.patch();
    const held = other.state.units.get("v");
    kill(victim);
    room.interest.emit("news", ["victim"], { at: victim, radius: 5, except: other.client });
    remove(victim);
    room.patch();
    assert.deepEqual([log, other.frames.length, held.hp], [[DEAD, `-${DEAD}`], 1, 9]);
  });
});
