/** Items that move between entities in view and those that `remember` and `everywhere` keep, and lie in several at once. */
import assert from "node:assert/strict";
import { seeded } from "../../bench/random.js";
import { build, joinAt, onBothWires, put, quietly, stateWith, viewerOf, XY } from "../support/arena.js";
import { addFields, define, schema } from "../support/schemas.js";
import { runs, seeds } from "../support/seeds.js";

const Gem = define("Gem", { stamp: "number" });
const Item = define("Item", { stamp: "number", gem: Gem, marks: ["number"] });
const Unit = define("Unit", { ...XY, hand: Item, bag: { map: Item }, belt: [Item], pouch: { set: Item } });
addFields(Item, { owner: Unit });
const SITES = [0, 100, 200];
const COLLECTIONS = ["houses", "players", "mobs"];
/** What `everywhere` may list of a player, and the stamps that this shows. */
const LISTED = {
  x: () => [],
  hand: ({ hand }) => stampsIn(hand),
  "hand.stamp": ({ hand }) => [hand?.stamp],
  belt: ({ belt }) => [...belt].flatMap(stampsIn),
};
const DELAYS = { tiers: [{ every: 3 }], bytesPerTick: 150 };
const PLACES = ["hand", "a", "b", "belt", "pouch"];

/** The key of the collection's one unit at this site, on the server. */
function keyAt(state, name, site) {
  return [...state[name].entries()].find(([, { x }]) => x === site)[0];
}

function unitAt(state, name, site, side = state) {
  return side[name].get(keyAt(state, name, site));
}

function itemAt({ hand, bag, belt, pouch }, place) {
  if (place === "belt" || place === "pouch") return [...(place === "belt" ? belt : pouch.values())].at(-1);
  return place === "hand" ? hand : bag.get(place);
}

function itemsOf({ hand, bag, belt, pouch }) {
  const loose = [...(pouch?.values() ?? [])].sort((a, b) => a.stamp - b.stamp);
  return [hand, bag?.get("a"), bag?.get("b"), ...(belt ?? []), ...loose];
}

function store(unit, place, item) {
  if (place === "hand") unit.hand = item;
  else if (place === "belt") item ? unit.belt.push(item) : unit.belt.pop();
  else if (place === "pouch") item ? unit.pouch.add(item) : unit.pouch.delete(itemAt(unit, place));
  else if (item) unit.bag.set(place, item);
  else unit.bag.delete(place);
}

/** Each write takes a new stamp, so a stamp names one moment of one instance. */
function stampsIn(item) {
  return item ? [item.stamp, item.gem?.stamp, ...(item.marks ?? [])] : [];
}

function stampsOf(unit) {
  return itemsOf(unit).map(stampsIn);
}

/** Returns a function that makes one change. */
function changes(state, random) {
  let stamp = 0;
  const newGem = () => build(Gem, { stamp: stamp++ });
  return () => {
    const [name, site] = [random.pick(COLLECTIONS), random.pick(SITES)];
    const [source, target] = [random.pick(PLACES), random.pick(PLACES)];
    const from = unitAt(state, name, site);
    const to = unitAt(state, random.pick(COLLECTIONS), random.pick(SITES));
    const item = itemAt(from, source);
    if (!item) {
      if (random.chance(0.4)) store(from, source, build(Item, { stamp: stamp++, gem: newGem() }));
      return;
    }
    const give = () => !itemsOf(to).includes(item) && itemsOf(to).length < 7 && (store(to, target, item) ?? true);
    random.pick([
      () => (item.stamp = stamp++),
      () => (item.gem.stamp = stamp++),
      () => (item.marks.length > 2 ? item.marks.pop() : item.marks.push(stamp++)),
      () => (item.gem = random.chance(0.5) ? newGem() : (itemAt(to, target) ?? item).gem),
      () => (item.owner = random.chance(0.7) ? unitAt(state, name, 0) : undefined),
      () => give() && random.chance(0.8) && store(from, source, undefined),
      () => {
        if (!random.chance(0.3) || !give()) return;
        // An owner stays: once deleted, it could become a part of its item.
        if (site === 0 || random.chance(0.5)) from.bag = new schema.MapSchema();
        else put(state[name], keyAt(state, name, site), Unit, { x: site });
      },
      () => {
        if (!random.chance(0.3)) return;
        state[name].delete(keyAt(state, name, site));
        state[name].set(`k${stamp++}`, from);
      },
    ])();
  };
}

function expectCurrent(state, { client, site }) {
  const [units, copies] = [state, client.state].map((side) =>
    COLLECTIONS.map((name) => unitAt(state, name, site, side)),
  );
  assert.deepEqual(copies.map(stampsOf), units.map(stampsOf));
  const ownersIn = (side) => side.flatMap(itemsOf).map((item) => side.indexOf(item?.owner));
  assert.deepEqual(ownersIn(copies), ownersIn(units));
}

function play(open, wire, random, delays) {
  const state = stateWith({ houses: { map: Unit }, players: { map: Unit }, mobs: { map: Unit } });
  for (const x of SITES) for (const name of COLLECTIONS) put(state[name], `at${x}`, Unit, { x });
  const listed = random.pick(Object.keys(LISTED));
  const collections = {
    houses: { remember: true },
    players: { everywhere: { fields: [listed], every: delays ? 2 : 1 } },
    mobs: {},
  };
  const room = open(state, { collections, teleport: false, ...delays });
  const seats = [];
  const show = ({ site, seen }) => {
    const near = COLLECTIONS.flatMap((name) => stampsOf(unitAt(state, name, site))).flat();
    for (const stamp of [...near, ...[...state.players.values()].flatMap(LISTED[listed])]) seen.add(stamp);
  };
  const change = changes(state, random);
  for (let patch = 0; patch < 100; patch++) {
    for (let i = random.int(8); i > 0; i--) change();
    if (patch % 40 === 0) {
      seats.push({ client: joinAt(room, `c${patch}`), site: 0, seen: new Set([undefined]) });
      show(seats.at(-1));
    }
    for (let i = random.int(8); i > 0; i--) change();
    const catchesUp = delays && patch % 10 === 9;
    for (const seat of seats) {
      if (random.chance(0.02)) {
        show(seat);
        seat.client.reconnect(wire === "schema" ? "manual" : "automatic");
      }
      if (random.chance(0.3)) seat.site = random.pick(SITES);
      viewerOf(room, seat.client).follow({ x: seat.site, y: 0 });
      seat.client.bufferedAmount = !catchesUp && random.chance(0.1) ? 1e6 : 0;
    }
    room.patch(catchesUp ? 60 : 1);
    for (const seat of seats.filter(({ client }) => client.bufferedAmount === 0)) {
      const { client, seen } = seat;
      if (catchesUp || !delays) expectCurrent(state, seat);
      show(seat);
      const held = COLLECTIONS.flatMap((name) => [...client.state[name].values()].flatMap(stampsOf)).flat();
      const unseen = held.filter((stamp) => !seen.has(stamp));
      assert.deepEqual(unseen, [], `In patch ${patch}, the client has what was never in view`);
    }
  }
}

onBothWires("items that travel in and out of view", (open, wire) => {
  for (const [when, delays] of Object.entries({ "at once": undefined, "after delays": DELAYS })) {
    quietly(`are current in view ${when}, and show nothing that happened out of it`, () => {
      for (const seed of seeds(runs(15))) {
        try {
          play(open, wire, seeded(seed), delays);
        } catch (error) {
          throw new Error(`Seed ${seed}: ${error.stack}`);
        }
      }
    });
  }
});
