/** Events about deleted entities, in collections that keep what is out of view. */
import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { FAR, joinAt, keysOf, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { define, LINE, make, sdk } from "../../support/schemas.js";
import { runs, seeds } from "../../support/seeds.js";

const Stats = define("Stats", { level: "uint8", mana: "uint8" });
const Unit = define("Unit", { ...XY, name: "string", hp: "uint8", pose: "string", plan: "string", stats: Stats });
const EVERYWHERE = { everywhere: { fields: ["name", "hp", "pose", "stats.level"], every: 5 } };
const REMEMBER = { remember: true };
const describeUnit = (unit) =>
  unit && [unit.name, unit.hp, unit.pose, unit.stats?.level, unit.x, unit.plan, unit.stats?.mana].join();

onBothWires("an event about a deleted entity", (open, wire) => {
  function start(collection, options) {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state, { collections: { units: collection }, ...options });
    const me = joinAt(room, "me");
    const log = [];
    const listen = () =>
      me.room.onMessage("death", (name) => log.push(describeUnit(me.state.units.get(name[0])) ?? `no ${name}`));
    listen();
    const spawn = (name, x) => {
      const stats = make(Stats, { level: 3, mana: 5 });
      return put(state.units, name[0], Unit, { x, name, hp: 9, pose: "up", plan: "fight", stats });
    };
    const kill = (unit, radius) => {
      unit.assign({ hp: 0, pose: "down", plan: "rest" }).stats.assign({ level: 2, mana: 0 });
      room.interest.emit("death", unit.name, { at: unit, radius });
      state.units.delete(unit.name[0]);
    };
    return { state, room, me, log, listen, spawn, kill };
  }

  for (const [title, isHeldBack] of Object.entries({ "at once": false, "after being held back": true })) {
    function hearFromAfar(collection) {
      const { room, me, log, spawn, kill } = start(collection);
      const victim = spawn("victim", 1);
      room.patch();
      sdk
        .getStateCallbacks(me.room)(me.state)
        .units.onRemove(({ name }) => log.push(`-${name}`));
      victim.x = FAR;
      room.interest.viewer(me.client).follow({ x: -50, y: 0 });
      room.patch(2);
      me.bufferedAmount = isHeldBack ? 1e6 : 0;
      kill(victim, 2 * FAR);
      room.patch(2);
      me.bufferedAmount = 0;
      room.patch(2);
      return log;
    }

    quietly(`that everywhere keeps finds the last values of its listed fields, and no others, ${title}`, () => {
      assert.deepEqual(hearFromAfar(EVERYWHERE), ["victim,0,down,2,,,", "-victim"]);
    });

    quietly(`that is remembered leaves it as it was last seen, ${title}`, () => {
      assert.deepEqual(hearFromAfar(REMEMBER), ["victim,9,up,3,1,fight,5"]);
    });
  }

  const delays = { "at once": {}, "with tiers and a budget": { tiers: [{ every: 3 }], bytesPerTick: 200 } };
  for (const [kind, collection] of Object.entries({ everywhere: EVERYWHERE, remember: REMEMBER })) {
    for (const [title, options] of Object.entries(delays)) {
      quietly(`finds it in random fights with ${kind}, stalls and reconnections, ${title}`, () => {
        for (const seed of seeds(runs(2))) fight(seeded(seed), collection, options, `Seed ${seed}`);
      });
    }
  }

  function fight(random, collection, options, message) {
    const { state, room, me, log, listen, spawn, kill } = start(collection, options);
    const viewer = room.interest.viewer(me.client);
    const place = () => random.pick([1, 2, 3, FAR, FAR + 1]);
    const expected = [];
    const check = () => {
      me.bufferedAmount = 0;
      room.patch(12);
      assert.deepEqual(log.splice(0), expected.splice(0), message);
    };
    for (let patch = 0; patch < 100; patch++) {
      me.bufferedAmount = random.chance(0.2) ? 1e6 : 0;
      for (const key of "abcdef") {
        const unit = state.units.get(key);
        if (unit && random.chance(0.3)) unit.assign({ x: place(), pose: `${patch}`, hp: 1 + random.int(9) });
        if (unit && random.chance(0.15)) {
          const isWitnessed = viewer.sees(unit);
          const isOnBoard = collection.everywhere && me.state.units.get(key)?.name === unit.name;
          const { name } = unit;
          kill(unit, isOnBoard ? 2 * FAR : undefined);
          if (isWitnessed) expected.push(describeUnit(unit));
          else if (isOnBoard) expected.push(`${name},0,down,2,,,`);
        }
        if (!state.units.has(key) && random.chance(0.4)) spawn(`${key}${patch}`, place());
      }
      room.patch();
      // A viewer that turns away as an entity dies remembers it alive, so this one moves between the fights.
      if (random.chance(0.1)) {
        check();
        viewer.follow({ x: place(), y: 0 });
        room.patch();
      }
      if (random.chance(0.05)) {
        check();
        me.drop();
        const patches = random.int(2);
        const kind = LINE === "0.16" ? "manual" : "automatic";
        // A connection that goes on has missed nothing, if it is back before the next patch.
        const goesOn = collection.remember && wire === "compact" && kind === "automatic" && patches === 0;
        for (const unit of [...state.units.values()].filter(() => random.chance(0.3))) {
          const isWitnessed = goesOn && viewer.sees(unit);
          kill(unit);
          if (isWitnessed) expected.push(describeUnit(unit));
        }
        room.patch(patches);
        me.reconnect(kind);
        if (kind === "manual") listen();
        if (goesOn) room.patch();
      }
    }
    check();
    for (const [key, unit] of state.units)
      if (viewer.sees(unit)) assert.equal(describeUnit(me.state.units.get(key)), describeUnit(unit), message);
    if (collection.everywhere) assert.deepEqual(keysOf(me.state.units), keysOf(state.units), message);
  }
});
