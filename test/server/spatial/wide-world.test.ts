/** The random games are a few cells wide. This world is many, so that the spatial hash and its short cuts matter. */
import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { runs, seeds } from "../../support/seeds.js";
import { Skirmish } from "../../support/skirmish.js";

const SIDE = 700;
const FORGET_FACTOR = 1.1;

function play(seed, { hasLayers, hasSizes, hasDepth }) {
  const random = seeded(seed);
  const position = hasDepth ? ["x", "y", "heading"] : ["x", "y"];
  const options = {
    position,
    layer: hasLayers ? "floor" : undefined,
    size: hasSizes ? (unit) => unit.size : undefined,
  };
  const room = new Skirmish({ units: options, props: { position } });
  const anywhere = () => ({
    x: random.between(-SIDE / 2, SIDE / 2),
    y: random.between(-SIDE / 2, SIDE / 2),
    heading: hasDepth ? random.between(-60, 60) : 0,
  });
  const traits = () => ({
    floor: hasLayers ? random.int(2) : 0,
    size: hasSizes ? random.pick([0, 0, 0, 0, 0, 5, 30, 120]) : 0,
  });
  const spawn = (key) => room.spawn(`${key}`, 0, 0, { ...anywhere(), ...traits() });
  const units = Array.from({ length: 300 }, (_, key) => spawn(key));
  const steer = (watcher) => {
    watcher.targets = Array.from({ length: random.pick([1, 1, 2, 3]) }, () => units[random.int(20)]);
    watcher.viewer.follow(...watcher.targets);
    watcher.viewer.radius = random.pick([50, 50, 20, 140]);
  };
  const watchers = Array.from({ length: 6 }, (_, index) => room.spectator(`watcher${index}`));
  for (const watcher of watchers) steer(watcher);

  for (let patch = 0; patch < 80; patch++) {
    units.forEach((unit, key) => {
      // The first units are the followed ones. They are calmer, because a moving eye rebuilds its lists.
      const roll = random.int(key < 20 ? 1000 : 100);
      if (roll < 4) Object.assign(unit, anywhere());
      else if (roll < 6) Object.assign(unit, traits());
      else if (roll < 7 && key >= 20) units[key] = spawn(key);
      else if (roll < 70) for (const axis of position) unit[axis] += random.between(-4, 4);
    });
    if (random.chance(0.2)) steer(random.pick(watchers));
    for (const watcher of watchers) watcher.bufferedAmount = random.chance(0.03) ? 1e6 : 0;
    room.patch();
    for (const { viewer, targets, state } of watchers.filter((watcher) => watcher.bufferedAmount === 0)) {
      units.forEach((unit, key) => {
        const eyes = targets.filter((eye) => eye.floor === unit.floor);
        const distances = eyes.map((eye) => Math.hypot(...position.map((axis) => eye[axis] - unit[axis])));
        const distance = Math.min(...distances) - unit.size;
        const isRight = state.units.has(`${key}`)
          ? distance <= viewer.radius * FORGET_FACTOR
          : distance > viewer.radius;
        if (!isRight) assert.fail(`seed ${seed}, patch ${patch}: unit ${key} is ${viewer.explain(unit).reason}`);
      });
    }
  }
}

describe("a wide world", () => {
  for (const [title, traits] of Object.entries({
    "distance alone": {},
    layers: { hasLayers: true },
    sizes: { hasSizes: true },
    depth: { hasDepth: true },
    "all of them": { hasLayers: true, hasSizes: true, hasDepth: true },
  })) {
    it(`matches brute force with ${title}`, () => {
      for (const seed of seeds(Math.ceil(runs(30) / 30))) play(seed, traits);
    });
  }
});
