import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { build, onBothWires, put, quietly, stateWith } from "../../support/arena.js";
import { define, newCollection } from "../../support/schemas.js";
import { seeds } from "../../support/seeds.js";

const Spot = define("Spot", { x: "float64", y: "float64" });
const Thing = define("Thing", {
  x: "float64",
  y: "float64",
  floor: "uint8",
  size: "uint8",
  spot: Spot,
  name: "string",
});
const Board = define("Board", { pieces: { map: Thing } });
const COLLECTIONS = {
  units: { layer: "floor", size: (thing) => thing.size },
  list: { position: ["spot.x", "spot.y"] },
  bag: {},
  "boards.*.pieces": { layer: "floor" },
};
const namesOf = (things) => things.map(({ name }) => name);

/** Everything in the state that is an entity, read without the plugin. */
function census(state) {
  const pieces = [...state.boards.values()].flatMap((board) => [...board.pieces.values()]);
  const place = (path, thing, { x, y }, floor, size = 0) => ({ path, thing, x, y, floor, size });
  return [
    ...[...state.units.values()].map((thing) => place("units", thing, thing, thing.floor, thing.size)),
    ...[...state.list].map((thing) => place("list", thing, thing.spot)),
    ...[...state.bag.values()].map((thing) => place("bag", thing, thing)),
    ...pieces.map((thing) => place("boards.*.pieces", thing, thing, thing.floor)),
  ];
}

function bruteForce(all, from, radius, path) {
  const distance = ({ x, y, size }) => Math.hypot(x - from.x, y - from.y) - size;
  return all
    .filter((other) => other.thing !== from.thing && distance(other) <= radius && (path ?? other.path) === other.path)
    .filter(({ floor }) => floor === undefined || from.floor === undefined || floor === from.floor)
    .sort((a, b) => distance(a) - distance(b))
    .map(({ thing }) => thing.name);
}

onBothWires("near", (open) => {
  /** Plays a random game, and returns the bytes that its clients got. */
  function play(seed, asks) {
    const random = seeded(seed).next;
    const below = (count) => Math.floor(random() * count);
    const pick = (list) => list[below(list.length)];
    const point = () => ({ x: random() * 60, y: random() * 60 });
    let born = 0;
    const thing = () =>
      build(Thing, { ...point(), floor: below(2), size: below(3) * 4, spot: build(Spot, point()), name: `t${born++}` });
    const state = stateWith({ units: { map: Thing }, list: [Thing], bag: { set: Thing }, boards: { map: Board } });
    const room = open(state, { collections: COLLECTIONS });
    const clients = [];
    const any = () => pick(census(state))?.thing;
    const moves = [
      () => state.units.set(`k${below(12)}`, thing()),
      () => state.units.set(`k${below(12)}`, thing()),
      () => state.units.delete(pick([...state.units.keys()]) ?? "none"),
      () => state.list.push(thing()),
      () => state.list.length > 2 && state.list.splice(below(state.list.length), 1),
      () => state.bag.add(thing()),
      () => state.bag.size > 2 && state.bag.delete(pick([...state.bag.values()])),
      () => pick([...state.boards.values()])?.pieces.set(`p${below(4)}`, thing()),
      () => below(4) === 0 && state.boards.set(`b${below(2)}`, build(Board)),
      () => below(20) === 0 && state.units.clear(),
      () => below(20) === 0 && state.assign({ units: newCollection("map") }),
      () => any()?.assign(point()),
      () => any()?.assign(point()),
      () => any()?.spot.assign(point()),
      () => any()?.assign({ spot: build(Spot, point()) }),
      () => any()?.assign({ floor: below(2), size: below(3) * 4 }),
      () => below(3) === 0 && clients.length < 4 && clients.push(room.join(`k${clients.length}`)),
    ];
    const sent = [];
    for (let patch = 0; patch < 30; patch++) {
      for (let step = below(16); step > 0; step--) {
        pick(moves)();
        const all = census(state);
        const from = (below(2) && pick(all)) || { ...point(), floor: pick([0, 1, undefined]) };
        const [radius, path] = [pick([0, 8, 25, Infinity]), pick([undefined, undefined, ...Object.keys(COLLECTIONS)])];
        if (below(3) === 0 || !asks) continue;
        const found = room.interest.near(
          from.thing ?? { x: from.x, y: from.y, layer: from.floor, everyLayer: from.floor === undefined },
          radius,
          path,
        );
        assert.deepEqual(namesOf(found), bruteForce(all, from, radius, path), `seed ${seed}, patch ${patch}`);
      }
      room.patch();
      sent.push(clients.flatMap(({ frames }) => frames.map((frame) => Buffer.from(frame).toString("hex"))).join());
    }
    return sent;
  }

  it("agrees with brute force between any two changes, and alters no byte", () => {
    for (const seed of seeds(12)) assert.deepEqual(play(seed, true), play(seed, false));
  });

  for (const [title, spread] of Object.entries({ "an even crowd": 100, "a cluster": 0.001 })) {
    quietly(`orders ${title}, in the first query of a patch and in the hundredth`, () => {
      const { next } = seeded(3);
      const state = stateWith({ units: { map: Thing }, list: [Thing], bag: { set: Thing }, boards: { map: Board } });
      const room = open(state, { collections: COLLECTIONS });
      const point = (side = spread) => ({ x: next() * side, y: next() * side });
      const things = Array.from({ length: 300 }, (_, i) =>
        put(state.units, `u${i}`, Thing, { ...point(i < 5 ? 100 : spread), floor: 0, size: 0, name: `u${i}` }),
      );
      room.patch();
      for (let i = 0; i < 100; i++) {
        things[5 + 2 * i].assign(point());
        const [all, radius] = [census(state), i % 2 ? 30 : Infinity];
        assert.deepEqual(namesOf(room.interest.near(things[i], radius)), bruteForce(all, all[i], radius));
      }
    });
  }

  quietly("lists an instance once that is two entities", () => {
    const state = stateWith({ units: { map: Thing }, bag: { set: Thing } });
    const room = open(state, { collections: { units: {}, bag: {} } });
    state.bag.add(put(state.units, "a", Thing, { name: "a" }));
    for (let i = 0; i < 2; i++, room.patch()) assert.deepEqual(namesOf(room.interest.near({ x: 1, y: 0 }, 5)), ["a"]);
  });

  quietly("follows an element that was unshifted, and works from a deleted entity", () => {
    const state = stateWith({ units: [Thing] });
    const room = open(state);
    const [old, fresh] = ["old", "fresh"].map((name) => build(Thing, { x: 0, y: 0, name }));
    state.units.push(old);
    room.patch();
    state.units.unshift(fresh);
    state.units.pop();
    assert.deepEqual(namesOf(room.interest.near(old, 5)), ["fresh"]);
    fresh.x = 6;
    assert.deepEqual(room.interest.near(old, 5), []);
  });

  for (const [title, [hasOldRider, hasOldMount]] of Object.entries({
    "both were there before": [true, true],
    "the rider is new": [false, true],
    "the mount is new": [true, false],
  })) {
    quietly(`follows a rider that mounted in this patch, where ${title}`, () => {
      const Rider = define("Rider", { seat: Thing, name: "string" });
      const state = stateWith({ units: { map: Thing }, riders: { map: Rider } });
      const room = open(state, { collections: { units: {}, riders: { position: ["seat.x", "seat.y"] } } });
      const rider = build(Rider, { name: "rider", seat: build(Thing, { x: -50, y: 0 }) });
      const horse = build(Thing, { x: 0, y: 0 });
      if (hasOldRider) state.riders.set("rider", rider);
      if (hasOldMount) state.units.set("horse", horse);
      room.patch();
      state.riders.set("rider", rider);
      state.units.set("horse", horse);
      rider.seat = horse;
      for (const x of [0, 100, 200]) {
        horse.x = x;
        assert.deepEqual(namesOf(room.interest.near({ x, y: 0 }, 5, "riders")), ["rider"], `at ${x}`);
      }
    });
  }

  quietly("may be asked inside visible", () => {
    const state = stateWith({ units: { map: Thing } });
    const room = open(state, { visible: (_, thing) => room.interest.near(thing, 1.5).length > 0 });
    for (const x of [0, 3, 4, 6, 8, 9]) put(state.units, `u${x}`, Thing, { x });
    assert.deepEqual([...room.join("u0").state.units.keys()].sort(), ["u0", "u3", "u4", "u8", "u9"]);
  });

  it("names what is wrong with its arguments", () => {
    const { interest } = open(stateWith({ units: { map: Thing } }));
    assert.throws(() => interest.near("me", 5), /got 'me'.*entity, or a point/);
    assert.throws(() => interest.near({ x: 0, y: 0 }, Number.NaN), /radius NaN.*from 0 up/);
    assert.throws(() => interest.near({ x: 0, y: 0 }, 5, "unit"), /'unit'.*one of "units"/);
  });
});
