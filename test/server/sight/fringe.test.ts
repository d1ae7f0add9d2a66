/** While steps are short, a client looks only at the edge of its view. That must give exactly what a search would. */
import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { runs, seeds } from "../../support/seeds.js";
import { Skirmish } from "../../support/skirmish.js";

const SIDE = 300;
const RADIUS = 50;
const FORGET_FACTOR = 1.1;
const BOX = { width: 120, height: 60 };
const EXPANSION_PATCHES = 4;

function reaches(eye, unit, factor, hasBox) {
  const [dx, dy] = [Math.abs(eye.x - unit.x), Math.abs(eye.y - unit.y)];
  if (eye.floor !== unit.floor) return false;
  if (!hasBox) return Math.hypot(dx, dy) <= RADIUS * factor + unit.size;
  const beyond = [dx - (BOX.width / 2) * factor, dy - (BOX.height / 2) * factor];
  return Math.hypot(...beyond.map((gap) => Math.max(0, gap))) <= unit.size;
}

function play(
  seed,
  {
    eyes = 1,
    hasBox = false,
    hasTraits = false,
    expands = false,
    hasTowers = false,
    hasPins = false,
    roomRadius = RADIUS,
  },
) {
  const random = seeded(seed);
  const options = hasTraits ? { layer: "floor", size: (unit) => unit.size } : {};
  const isTower = (key) => hasTowers && key % 10 === 9;
  const homeOf = (key) => (isTower(key) ? "props" : "units");
  const room = new Skirmish({
    radius: roomRadius,
    units: { ...options, radius: roomRadius === RADIUS ? undefined : RADIUS },
    props: { ...options, radius: hasTowers ? 2 * RADIUS : undefined },
    teleport: expands && { ticks: EXPANSION_PATCHES },
  });
  const anywhere = () => ({ x: random.between(0, SIDE), y: random.between(0, SIDE) });
  const traits = () => (hasTraits ? { floor: +random.chance(0.2), size: random.pick([0, 0, 2, 9]) } : {});
  const spawn = (key) =>
    room.spawn(`${key}`, 0, 0, { ...anywhere(), heading: random.between(0, 7), ...traits() }, homeOf(key));
  const units = Array.from({ length: 250 }, (_, key) => spawn(key));
  const watchers = Array.from({ length: 4 }, (_, index) => {
    const watcher = Object.assign(room.spectator(`watcher${index}`), {
      known: new Set(),
      pins: new Set(),
      settlesIn: 0,
    });
    watcher.eyes = units.slice(index * eyes, (index + 1) * eyes);
    for (const eye of watcher.eyes) eye.floor = 0;
    watcher.viewer.follow(...watcher.eyes);
    if (hasBox) watcher.viewer.box = BOX;
    if (expands) watcher.settlesIn = EXPANSION_PATCHES;
    return watcher;
  });

  for (let patch = 0; patch < 150; patch++) {
    units.forEach((unit, key) => {
      const roll = key < 4 * eyes ? 9 : random.int(600);
      if (roll === 0) Object.assign(unit, anywhere());
      else if (roll === 1) Object.assign(unit, traits());
      else if (roll === 2) units[key] = spawn(key);
      else if (roll === 3) unit.x += random.between(-8, 8);
      else if (key % 3 < 2) {
        if (random.chance(0.05)) unit.heading += random.between(-3, 3);
        unit.x += 0.6 * Math.cos(unit.heading);
        unit.y += 0.6 * Math.sin(unit.heading);
      }
    });
    if (random.chance(0.03)) {
      const jumper = random.pick(watchers);
      jumper.eyes[0].x += jumper.eyes[0].x < SIDE / 2 ? RADIUS + 9 : -RADIUS - 9;
      if (expands) jumper.settlesIn = patch + EXPANSION_PATCHES;
    }
    for (const { viewer, pins } of hasPins && patch % 25 === 0 ? watchers : []) {
      for (const unit of pins) viewer.unpin(unit);
      pins.clear();
      for (let i = 0; i < 25; i++) pins.add(random.pick(units));
      for (const unit of pins) viewer.pin(unit);
    }
    room.patch();
    for (const watcher of watchers) {
      const known = new Set(units.filter((_, key) => watcher.state[homeOf(key)].has(`${key}`)));
      for (const [key, unit] of units.entries()) {
        const wasKnown = watcher.known.has(unit);
        const factor = (wasKnown ? FORGET_FACTOR : 1) * (isTower(key) ? 2 : 1);
        const isInReach = watcher.pins.has(unit) || watcher.eyes.some((eye) => reaches(eye, unit, factor, hasBox));
        const mayWait = !wasKnown && !known.has(unit) && patch < watcher.settlesIn;
        if (known.has(unit) !== isInReach && !mayWait)
          assert.fail(`seed ${seed}, patch ${patch}: unit ${key} is ${watcher.viewer.explain(unit).reason}`);
      }
      watcher.known = known;
    }
  }
}

describe("slow movement, for which only the edge of a view is looked at", () => {
  for (const [title, settings] of Object.entries({
    "one target": {},
    "a box": { hasBox: true },
    "layers, sizes and an own radius": { hasTraits: true, hasTowers: true },
    "a box and those three": { hasBox: true, hasTraits: true, hasTowers: true },
    "expansions and those three": { expands: true, hasTraits: true, hasTowers: true },
    "an own radius for every collection": { hasTowers: true, roomRadius: RADIUS / 5 },
    pins: { hasPins: true },
    "an army": { eyes: 6 },
    "an army, layers and sizes": { eyes: 6, hasTraits: true },
  })) {
    it(`matches brute force with ${title}`, () => {
      for (const seed of seeds(Math.ceil(runs(30) / 15))) play(seed, settings);
    });
  }
});
