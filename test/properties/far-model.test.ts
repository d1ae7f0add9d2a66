import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { seeded } from "../../bench/random.js";
import { joinAt, onBothWires, quietly, viewerOf } from "../support/arena.js";
import { FaultyLink } from "../support/link.js";
import { LINE, schema } from "../support/schemas.js";
import { runs, seeds } from "../support/seeds.js";
import { COLLECTIONS, collectionsWith, dataOf, listedOf, Realm } from "./far/realm.js";

const [RADIUS, FORGET_RADIUS, WIDTH] = [10, 12, 60];
const DELAYS = {
  tiers: { tiers: [{ within: 4, every: 1 }, { every: 3 }] },
  scans: { scanEvery: { learn: 2, forget: 3 }, teleport: { ticks: 3 } },
  budget: { bytesPerTick: 120 },
  datagrams: { datagrams: {}, bytesPerTick: 400 },
};

/** Works out by brute force what one client must hold. */
class Oracle {
  inView = new Set();
  /** By house: its data when it was last in view. */
  memories = new Map();
  /** By item of a bag: its data when it was last in view, wherever that was. Memories share these arrays. */
  items = new Map();
  granted = new Set();
  instances = new Map();

  constructor(
    private realm,
    public x,
  ) {}

  step() {
    const before = this.inView;
    const isWithin = ({ x, y }, radius) => Math.hypot(x - this.x, y) <= radius;
    const living = COLLECTIONS.flatMap((collection) => this.realm.all(collection));
    this.inView = new Set(living.filter((unit) => isWithin(unit, before.has(unit) ? FORGET_RADIUS : RADIUS)));
    for (const [house, seen] of this.memories) {
      const diedInView = before.has(house) && !living.includes(house);
      if (isWithin(seen, diedInView ? FORGET_RADIUS : RADIUS)) this.memories.delete(house);
    }
    for (const item of [...this.inView].flatMap(({ bag }) => [...bag.values()]))
      this.items.set(item, Object.assign(this.items.get(item) ?? [], [item.label, item.count]));
    for (const house of this.realm.all("houses").filter((house) => this.inView.has(house))) {
      const bag = Object.fromEntries([...house.bag.entries()].map(([key, item]) => [key, this.items.get(item)]));
      this.memories.set(house, { ...this.live(house), bag });
    }
  }

  /** For a patch that the client gets only later. What it has lost by then comes back as another instance. */
  stepUnseen() {
    this.step();
    const names = COLLECTIONS.flatMap((collection) => this.expected(collection)).map(({ name }) => name);
    this.instances = new Map([...this.instances].filter(([name]) => names.includes(name)));
  }

  live(unit) {
    return dataOf(unit, this.granted.has(unit));
  }

  expected(collection) {
    if (collection === "houses") return [...this.memories.values()];
    const units = this.realm.all(collection).filter((unit) => collection === "players" || this.inView.has(unit));
    return units.map((unit) => (this.inView.has(unit) ? this.live(unit) : listedOf(unit)));
  }

  check(client, wire) {
    const held = new Map(COLLECTIONS.flatMap((name) => [...client.state[name].values()]).map((u) => [u.name, u]));
    for (const name of COLLECTIONS) {
      const actual = [...client.state[name].values()].map((unit) => dataOf(unit));
      assert.deepEqual(byName(actual), byName(this.expected(name)));
    }
    const living = COLLECTIONS.flatMap((collection) => this.realm.all(collection));
    const names = new Set([...this.inView].map(({ name }) => name));
    for (const [name, unit] of held) {
      assert.equal(unit, this.instances.get(name) ?? unit, `${name} is another instance`);
      if (wire === "compact") assert.equal(interestOf(client.room).inView(unit), names.has(name));
      for (const other of [unit.target, ...(unit.friends ?? [])]) assert.equal(other, other && held.get(other.name));
    }
    for (const { name, target } of this.inView) {
      if (this.realm.movedHouses.has(target) && !this.inView.has(target)) continue;
      if (!target || living.includes(target)) assert.equal(held.get(name).target, held.get(target?.name));
    }
    this.instances = held;
  }
}

function byName(units) {
  return units.sort((a, b) => a.name.localeCompare(b.name));
}

/** Returns a function that plays one step. */
function play(realm, random) {
  let count = 0;
  const spawn = () => realm.spawn(random.pick(COLLECTIONS), `u${count++}`, random.int(WIDTH), random.int(5));
  for (let i = 0; i < 18; i++) spawn();
  return (mayDelete = true) => {
    if (mayDelete && random.chance(0.15)) {
      const collection = random.pick(COLLECTIONS);
      if (realm.all(collection).length > 2) realm.remove(collection, random.pick(realm.all(collection)));
    }
    if (random.chance(0.15)) spawn();
    const units = COLLECTIONS.flatMap((collection) => realm.all(collection));
    for (let i = random.int(12); i > 0; i--) {
      const unit = random.pick(units);
      if (random.chance(0.2)) unit.x = random.chance(0.2) ? random.int(WIDTH) : unit.x + random.int(5) - 2;
      else if (random.chance(0.3)) realm.changeListed(unit, random);
      else realm.changeUnlisted(unit, random, units);
    }
  };
}

function forSeeds(run) {
  for (const seed of seeds(Math.ceil(runs(30) / 15))) {
    try {
      run(seeded(seed));
    } catch (error) {
      throw new Error(`Seed ${seed}: ${error.stack}`);
    }
  }
}

onBothWires("everywhere and remember, against brute force", (open, wire) => {
  const start = (realm, options, every = 1) =>
    open(realm.state, { forgetRadius: FORGET_RADIUS, collections: collectionsWith(every), ...options });
  const join = (room, realm, random, id) => {
    const oracle = new Oracle(realm, random.int(WIDTH));
    const client = joinAt(room, id, oracle.x, { onJoin: (client) => (client.view = new schema.StateView()) });
    const look = (x) => {
      oracle.x = x;
      viewerOf(room, client).follow({ x, y: 0 });
    };
    const wander = () => look(random.chance(0.15) ? random.int(WIDTH) : oracle.x + random.int(7) - 3);
    return { oracle, client, look, wander };
  };

  for (const kind of ["map", "array", "set"]) {
    quietly(`holds after every patch, in a ${kind}`, () =>
      forSeeds((random) => {
        const realm = new Realm(kind);
        const step = play(realm, random);
        const room = start(realm);
        const seats = [];
        for (let patch = 0; patch < 150; patch++) {
          step();
          if (patch % 30 === 0 && seats.length < 3) {
            seats.push(join(room, realm, random, `c${patch}`));
            seats.at(-1).oracle.step();
            // An entity that is deleted in the patch in which a place got it has moved there, as a pickup does.
            step(false);
          }
          for (const { oracle, client, wander } of seats) {
            wander();
            const unit = random.pick([...realm.all("players"), ...realm.all("houses")]);
            if (unit && !unit.target && unit.friends.length === 0 && random.chance(0.1)) {
              client.client.view.add(unit);
              oracle.granted.add(unit);
            }
          }
          room.patch();
          for (const { oracle, client } of seats) {
            oracle.step();
            oracle.check(client, wire);
          }
        }
      }),
    );

    if (wire === "compact") {
      quietly(`holds through drops that lose patches, in a ${kind}`, () =>
        forSeeds((random) => {
          const realm = new Realm(kind);
          const step = play(realm, random);
          const room = start(realm);
          const { oracle, client, wander } = join(room, realm, random, "c");
          const { link } = client;
          const playUntil = (chance, afterPatch) => {
            do {
              step();
              wander();
              room.patch();
              afterPatch();
            } while (!random.chance(chance));
          };
          oracle.step();
          room.patch();
          for (let round = 0; round < 20; round++) {
            playUntil(0.2, () => {
              oracle.step();
              oracle.check(client, wire);
            });
            client.link = () => {};
            if (random.chance(0.7)) playUntil(0.3, () => oracle.stepUnseen());
            client.link = link;
            client.drop();
            if (random.chance(0.7)) playUntil(0.3, () => {});
            client.reconnect();
          }
        }),
      );
    }

    // The 0.16 client never reconnects by itself, and its decoder could not: it releases a replaced set's items twice.
    const reconnection = LINE === "0.16" && wire === "schema" && kind === "set" ? "manual" : "automatic";

    for (const [name, options] of Object.entries(DELAYS)) {
      if (options.datagrams && wire === "schema") continue;

      quietly(`catches up after ${name}, stalls and reconnections, in a ${kind}`, () =>
        forSeeds((random) => {
          const realm = new Realm(kind);
          const step = play(realm, random);
          const room = start(realm, { ...options, forgetRadius: RADIUS }, 3);
          const { oracle, client, look, wander } = join(room, realm, random, "c");
          const link = Object.assign(new FaultyLink(random), options.datagrams && { loss: 0.3, maxDelay: 2 });
          if (wire === "compact") interestOf(client.room);
          client.link = link.carry;
          const patch = (count) => {
            for (let i = 0; i < count; i++) {
              room.patch();
              link.step();
            }
          };
          for (let round = 0; round < 4; round++) {
            for (let i = 0; i < 40; i++) {
              step();
              wander();
              for (const collection of COLLECTIONS) {
                const unit = random.chance(0.3) && random.pick(realm.all(collection));
                if (unit) realm.rekey(collection, unit);
              }
              client.bufferedAmount = random.chance(0.15) ? 1e6 : 0;
              if (random.chance(0.02)) client.reconnect(reconnection);
              const losesFrame = wire === "compact" && i < 30 && random.chance(0.03);
              client.link = losesFrame ? () => {} : link.carry;
              patch(1);
              client.link = link.carry;
            }
            client.bufferedAmount = 0;
            // A client whose full state was lost asks again only after more frames.
            for (let i = 0; i < 70; i++) {
              realm.state.clock = 70 * round + i;
              patch(1);
            }
            patch(30);
            const isNear = ({ x, y }) => Math.hypot(x - oracle.x, y) <= RADIUS;
            oracle.inView = new Set(COLLECTIONS.flatMap((collection) => realm.all(collection)).filter(isNear));
            oracle.instances.clear();
            const memories = [...client.state.houses.values()].filter((house) => !isNear(house));
            const near = realm.all("houses").filter(isNear);
            oracle.memories = new Map([...memories, ...near].map((house) => [house, dataOf(house, false)]));
            oracle.check(client, wire);
            look(random.int(WIDTH));
          }
        }),
      );
    }

    /** The client sees a region, leaves it for good, and must not be able to tell what happens there. */
    const bytesWith = (random, hidden, options) => {
      const realm = new Realm(kind);
      const region = (x) =>
        COLLECTIONS.map((collection) => [0, 1, 2].map((i) => realm.spawn(collection, `${collection}${x + i}`, x + i)));
      const [players, houses, mobs] = region(0);
      const near = region(100).flat();
      const room = start(realm, options, 2);
      const { client, look } = join(room, realm, random, "c");
      if (wire === "compact") interestOf(client.room);
      for (const unit of [...players, ...houses]) client.client.view.add(unit);
      look(0);
      const bytes = [];
      for (let patch = 0; patch < 140; patch++) {
        if (patch < 30) realm.changeUnlisted(random.pick([...players, ...houses]), random, houses);
        if (patch === 60) look(100);
        if (patch > 62) {
          realm.changeListed(random.pick([...players, ...near]), random);
          random.pick(near).x += random.int(3) - 1;
          for (let i = 0; hidden && i < 5; i++) {
            const house = hidden.pick(houses);
            realm.changeUnlisted(hidden.pick([...players, ...houses]), hidden, [...houses, ...players, ...mobs]);
            realm.changeListed(house, hidden);
            house.x = hidden.int(50);
            hidden.pick(players).y = hidden.int(500);
          }
          if (hidden && patch % 30 === 0) realm.remove("houses", houses.pop());
        }
        room.patch();
        bytes.push(client.frames.map((frame) => Buffer.from(frame).toString("hex")).join());
      }
      return bytes;
    };

    quietly(`sends the same bytes whatever happens to frozen entities and unlisted fields, in a ${kind}`, () => {
      for (const options of [{}, ...Object.values(DELAYS)]) {
        if (wire === "schema" && options.datagrams) continue;
        forSeeds((random) => {
          const seed = random.int(1e6);
          const quiet = bytesWith(seeded(seed), undefined, options);
          assert.deepEqual(bytesWith(seeded(seed), random, options), quiet);
        });
      }
    });
  }
});
