import assert from "node:assert/strict";
import { seeded } from "../../bench/random.js";
import { LINE, make, schema } from "../support/schemas.js";
import { runs, seeds } from "../support/seeds.js";
import { Item, Skirmish } from "../support/skirmish.js";

const STEPS = 40;
const UNITS = 8;
/** A game in which a unit is written to as it leaves, while the budget is nearly spent. */
const PRIVATE_WRITE_ON_A_BUDGET = 533;
/** An endless wall from x = 10 to 15, as tiles and as a ray. The players stay on its left. */
const WALLS = [{ cellSize: 5, blocked: (column) => column === 2 }, { test: (_target, unit) => unit.x < 15 }];

function openRoom(random) {
  const maybe = (...values) => (random.chance(0.35) ? random.pick(values) : undefined);
  // `remember` tells of a deletion once the place is seen. With these, that place may lie in front of the wall.
  const remember = maybe(true);
  const unlessRemembered = (value) => (remember ? undefined : maybe(value));
  return new Skirmish({
    lineOfSight: random.pick(WALLS),
    linger: random.pick([2, 3, 9, undefined]),
    fieldOfView: unlessRemembered({ angle: 3, heading: "heading" }),
    visible: maybe((_viewer, unit) => unit.hp !== 13),
    tiers: unlessRemembered([{ within: 10, every: 1 }, { every: 3 }]),
    bytesPerTick: unlessRemembered(random.pick([60, 200])),
    datagrams: LINE === "0.18" ? maybe({}) : undefined,
    units: { remember, limit: unlessRemembered(5), layer: maybe("floor"), requires: maybe((unit) => unit.target) },
  });
}

/** What may happen to a unit that stays hidden. */
function disturb(room, key, unit, noise) {
  const { units, props } = room.state;
  noise.pick([
    () => Object.assign(unit, { x: noise.between(16, 45), y: noise.between(-20, 20) }),
    () => Object.assign(unit, { x: 500 }),
    () => Object.assign(unit, { hp: noise.pick([13, 99]), floor: noise.int(2) }),
    () => Object.assign(unit, { name: `name ${noise.int(99)}`, gold: noise.int(99) }),
    () => unit.bag.set(`item${noise.int(3)}`, make(Item, { count: 1 })),
    () => units.has(key) && units.delete(key),
    () => units.has(key) && units.delete(key) && props.set(key, unit),
    () => room.interest.emit("news", key, { at: unit }),
    () => room.interest.snap(unit),
  ])();
}

/** Units walk about, and then each steps behind the wall. With `noise`, they go on changing from their third patch there. */
function transcriptOf(seed, noise) {
  const random = seeded(seed);
  const room = openRoom(random);
  const place = () => ({ x: random.between(-20, 9), y: random.between(-20, 20) });
  const units = Array.from({ length: UNITS }, (_, i) => ({
    key: `u${i}`,
    unit: room.spawn(`u${i}`, 0, 0, { ...place(), name: "" }),
    hidesAt: 3 + random.int(STEPS - 15),
  }));
  const players = ["compact", "schema"].map((wire) => {
    const unit = room.spawn(wire, 0, 0, place());
    const onJoin = ({ client }) => {
      client.view = new schema.StateView();
      client.view.add(units[0].unit);
    };
    const player = Object.assign(room.spectator(wire, { wire, onJoin }), { unit });
    player.room.onMessage("news", () => {});
    return player;
  });
  if (random.chance(0.3)) {
    const squad = room.interest.group("squad").follow(...players.map(({ unit }) => unit));
    for (const { viewer } of players) viewer.join(squad);
  }
  const act = (step) => {
    for (const { unit } of players) Object.assign(unit, place(), { heading: random.between(-3, 3) });
    for (const { key, unit, hidesAt } of units) {
      if (step < hidesAt) Object.assign(unit, place());
      else if (step < hidesAt + 2) Object.assign(unit, { x: random.between(16, 20), name: `at ${step}` });
      else for (let i = 0; noise && i < 3; i++) disturb(room, key, unit, noise);
    }
  };
  return room.play(STEPS, act, () => players.map(({ frames }) => Buffer.concat(frames).toString("hex")));
}

describe("an entity behind a wall", () => {
  it("alters no byte from its third patch there", function () {
    this.timeout(0);
    for (const seed of [...seeds(runs(25)), PRIVATE_WRITE_ON_A_BUDGET]) {
      const message = `with MODEL_SEED=${seed} MODEL_RUNS=1`;
      assert.deepEqual(transcriptOf(seed, seeded(~seed)), transcriptOf(seed, undefined), message);
    }
  });
});
