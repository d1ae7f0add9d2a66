/** Items that move between entities in view and those that `remember` and `everywhere` keep, and lie in several at once. */
import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { seeded } from "../../bench/random.js";
import { build, joinAt, onBothWires, put, quietly, stateWith, viewerOf, XY } from "../support/arena.js";
import { FaultyLink } from "../support/link.js";
import { packetsOf } from "../support/packets.js";
import { addFields, define, LINE, schema } from "../support/schemas.js";
import { runs, seeds } from "../support/seeds.js";

const TAG = 2;
const Gem = define("Gem", { stamp: "number" });
const Item = define("Item", {
  name: "string",
  stamp: "number",
  gem: Gem,
  marks: ["number"],
  secret: { type: "number", view: true },
});
const Unit = define("Unit", {
  ...XY,
  stamp: "number",
  hand: Item,
  bag: { map: Item },
  belt: [Item],
  pouch: { set: Item },
  plan: { type: "number", view: TAG },
  vault: { type: Item, view: true },
  stash: { type: { map: Item }, view: true },
});
addFields(Item, { owner: Unit });
const SITES = [0, 100, 200];
const COLLECTIONS = ["houses", "players", "mobs"];
/** What `everywhere` may list of a player, and the stamps that this shows. */
const LISTED = {
  x: () => [],
  stamp: ({ stamp }) => [stamp],
  hand: ({ hand }, view) => stampsIn(hand, view),
  "hand.stamp": ({ hand }) => [hand?.stamp],
  belt: ({ belt }, view) => [...belt].flatMap((item) => stampsIn(item, view)),
  vault: (unit, view) => stampsIn(privateItemsOf(unit, view)[0], view),
};
const DELAYS = { tiers: [{ every: 3 }], bytesPerTick: 150 };
const PLACES = ["hand", "a", "b", "belt", "pouch", "vault", "stash"];
/** The view of a side from which nothing is withheld. */
const ALL = { has: () => true, hasTag: () => true };

/** The key of the collection's one unit at this site, on the server. */
function keyAt(state, name, site) {
  return [...state[name].entries()].find(([, { x }]) => x === site)[0];
}

function unitAt(state, name, site, side = state) {
  return side[name].get(keyAt(state, name, site));
}

function itemAt({ hand, bag, belt, pouch, vault, stash }, place) {
  if (place === "vault" || place === "stash") return place === "vault" ? vault : stash.get("a");
  if (place === "belt" || place === "pouch") return [...(place === "belt" ? belt : pouch.values())].at(-1);
  return place === "hand" ? hand : bag.get(place);
}

function privateItemsOf(unit, view) {
  const stashed = unit.stash?.get("a");
  if (!view.has(unit)) return [undefined, undefined];
  return [view.withholds?.(unit) ? undefined : unit.vault, stashed && view.has(stashed) ? stashed : undefined];
}

function itemsOf(unit, view = ALL) {
  const { hand, bag, belt, pouch } = unit;
  const loose = [...(pouch?.values() ?? [])].sort((a, b) => a.stamp - b.stamp);
  return [hand, bag?.get("a"), bag?.get("b"), ...privateItemsOf(unit, view), ...(belt ?? []), ...loose];
}

function store(unit, place, item) {
  if (place === "hand" || place === "vault") unit[place] = item;
  else if (place === "stash") item ? unit.stash.set("a", item) : unit.stash.delete("a");
  else if (place === "belt") item ? unit.belt.push(item) : unit.belt.pop();
  else if (place === "pouch") item ? unit.pouch.add(item) : unit.pouch.delete(itemAt(unit, place));
  else if (item) unit.bag.set(place, item);
  else unit.bag.delete(place);
}

/** Each write takes a new stamp, so a stamp names one moment of one instance. */
function stampsIn(item, view) {
  // The name shows a number that has ended up in the wrong instance.
  const stamp = item?.name ? `${item.name} ${item.stamp}` : item?.stamp;
  return item ? [stamp, item.gem?.stamp, view.has(item) ? item.secret : undefined, ...(item.marks ?? [])] : [];
}

function stampsOf(unit, view = ALL) {
  return [
    [unit.stamp, view.hasTag(unit, TAG) ? unit.plan : undefined],
    ...itemsOf(unit, view).map((item) => stampsIn(item, view)),
  ];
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
    if (random.chance(0.2)) from[random.pick(["stamp", "stamp", "plan"])] = stamp++;
    if (!item) {
      if (random.chance(0.4))
        store(from, source, build(Item, { name: `i${stamp}`, stamp: stamp++, gem: newGem(), secret: stamp++ }));
      return;
    }
    const give = () => !itemsOf(to).includes(item) && itemsOf(to).length < 9 && (store(to, target, item) ?? true);
    random.pick([
      () => (item.stamp = stamp++),
      () => (item.secret = stamp++),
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

/** Grants or withdraws a unit or one of its items, wherever it is. */
function regrant(state, { view }, random) {
  const unit = unitAt(state, random.pick(COLLECTIONS), random.pick(SITES));
  const subject = (random.chance(0.6) && itemAt(unit, random.pick(PLACES))) || unit;
  // Colyseus forgets the holders of a shared item when it lets go of one, and then refuses to grant it, as in stock.
  if (!subject[schema.$changes].parent) return;
  const tag = subject === unit && random.chance(0.3) ? [TAG] : [];
  if (random.chance(0.75)) view.add(subject, ...tag);
  else view.remove(subject, ...tag);
}

function expectCurrent(state, { client, site, view: grants }) {
  const [units, copies] = [state, client.state].map((side) =>
    COLLECTIONS.map((name) => unitAt(state, name, site, side)),
  );
  // Colyseus shows an ungranted child of a granted field or not, by where that child has lain before.
  const withholds = (unit) => unit.vault && !grants.has(unit.vault) && !copies[units.indexOf(unit)].vault;
  const view = { has: grants.has.bind(grants), hasTag: grants.hasTag.bind(grants), withholds };
  assert.deepEqual(
    copies.map((copy) => stampsOf(copy)),
    units.map((unit) => stampsOf(unit, view)),
  );
  const ownersIn = (side, view) => side.flatMap((unit) => itemsOf(unit, view)).map((item) => side.indexOf(item?.owner));
  assert.deepEqual(ownersIn(copies), ownersIn(units, view));
}

/** Returns how many datagrams were sent. */
function play(open, wire, random, delays) {
  const state = stateWith({ houses: { map: Unit }, players: { map: Unit }, mobs: { map: Unit } });
  for (const x of SITES) for (const name of COLLECTIONS) put(state[name], `at${x}`, Unit, { x });
  const listed = random.pick(Object.keys(LISTED));
  // With a precision, the stamp of an item in a hand travels with its holder's numbers.
  const lanes = random.chance(0.3) && { precision: { "hand.stamp": 1 } };
  const collections = {
    houses: { remember: true, ...lanes },
    players: { everywhere: { fields: [listed], every: delays ? 2 : 1 }, ...lanes },
    mobs: { ...lanes },
  };
  const room = open(state, { collections, teleport: false, ...delays });
  const seats = [];
  let packets = 0;
  const show = ({ site, seen, view }) => {
    const near = COLLECTIONS.flatMap((name) => stampsOf(unitAt(state, name, site), view)).flat();
    const far = [...state.players.values()].flatMap((player) => LISTED[listed](player, view));
    for (const stamp of [...near, ...far]) seen.add(stamp);
  };
  /** The full state comes at once, and all that follows it over a bad link. */
  const connect = (seat, action) => {
    if (seat.client) seat.client.link = (deliver) => deliver();
    action();
    show(seat);
    if (!delays?.datagrams) return;
    seat.link = Object.assign(new FaultyLink(random), { loss: 0.3, maxDelay: random.int(3) });
    interestOf(seat.client.room);
    seat.client.link = seat.link.carry;
  };
  const change = changes(state, random);
  const edit = () => {
    for (let i = random.int(8); i > 0; i--) change();
    for (const seat of seats) while (random.chance(0.3)) regrant(state, seat, random);
  };
  for (let patch = 0; patch < 100; patch++) {
    edit();
    if (patch % 40 === 0) {
      const seat = { site: 0, seen: new Set([undefined]), view: new schema.StateView() };
      const onJoin = (client) => (client.view = seat.view);
      connect(seat, () => (seat.client = joinAt(room, `c${patch}`, 0, { onJoin })));
      seats.push(seat);
    }
    edit();
    const catchesUp = delays && patch % 10 === 9;
    for (const seat of seats) {
      if (random.chance(0.02)) connect(seat, () => seat.client.reconnect(wire === "schema" ? "manual" : "automatic"));
      if (random.chance(0.3)) seat.site = random.pick(SITES);
      viewerOf(room, seat.client).follow({ x: seat.site, y: 0 });
      seat.client.bufferedAmount = !catchesUp && random.chance(0.1) ? 1e6 : 0;
    }
    for (let left = catchesUp ? 60 : 1; left > 0; left--) {
      room.patch();
      for (const { client, link } of seats) {
        if (link) packets += packetsOf(client).length;
        link?.step();
      }
    }
    for (const seat of seats.filter(({ client }) => client.bufferedAmount === 0)) {
      const { client, seen } = seat;
      if (catchesUp || !delays) expectCurrent(state, seat);
      show(seat);
      const copies = COLLECTIONS.flatMap((name) => [...client.state[name].values()]);
      const unseen = copies.flatMap((copy) => stampsOf(copy).flat()).filter((stamp) => !seen.has(stamp));
      assert.deepEqual(unseen, [], `In patch ${patch}, the client has what was never in view and granted`);
    }
  }
  return packets;
}

onBothWires("items that travel in and out of view", (open, wire) => {
  const modes = { "at once": undefined, "after delays": DELAYS };
  if (LINE === "0.18" && wire === "compact") {
    modes["after lost datagrams"] = { datagrams: {} };
    modes["after lost datagrams and delays"] = { datagrams: {}, ...DELAYS };
  }
  for (const [when, delays] of Object.entries(modes)) {
    quietly(`are current in view ${when}, and show nothing that happened out of it or is not granted`, () => {
      for (const seed of seeds(runs(15))) {
        try {
          assert.equal(play(open, wire, seeded(seed), delays) > 0, !!delays?.datagrams);
        } catch (error) {
          throw new Error(`Seed ${seed}: ${error.stack}`);
        }
      }
    });
  }
});
