import assert from "node:assert/strict";
import { seeded } from "../../../bench/random.js";
import { keysOf, Skirmish } from "../../support/skirmish.js";

const SIDE = 400;

describe("an army's view, while most things move slowly", () => {
  const games = [{}, {}, {}, { soldiers: 2 }, { box: { width: 90, height: 40 } }, { radius: 80 }, { pins: true }];
  for (const [i, { soldiers = 9, box, radius, pins }] of games.entries()) {
    const seed = i + 1;
    it(`equals brute force in every patch of game ${seed}`, () => {
      const random = seeded(seed);
      const room = new Skirmish({ units: { size: (unit) => unit.size, sight: "hp", layer: "floor", radius } });
      const { units } = room.state;
      const spawn = (key, side) =>
        room.spawn(key, random.between(0, side), random.between(0, side), {
          heading: random.between(-3, 3),
          size: random.pick([0, 3]),
          hp: random.pick([20, 50]),
        });
      for (let i = 0; i < 250; i++) spawn(`u${i}`, SIDE);
      const point = { x: 200, y: 20, layer: 0, radius: 30 };
      const army = Array.from({ length: soldiers }, (_, i) => spawn(`soldier${i}`, SIDE / 3));
      const me = room.spectator("me");
      me.viewer.follow(...army, point);
      me.viewer.box = box;
      const pinned = spawn("pinned", SIDE);
      const upsets = [
        (step) => spawn(`new${step}`, SIDE),
        () => units.delete(`u${random.int(250)}`),
        () => Object.assign(random.pick([...units.values()]), { x: random.between(0, SIDE) }),
        () => Object.assign(random.pick([...units.values()]), { size: 12 }),
        () => Object.assign(random.pick(army), { hp: 35 }),
        () => Object.assign(point, { y: point.y + 9 }),
      ];

      const isPinned = (step) => pins && step % 40 < 20;
      let held = [];
      const move = (step) => {
        for (const unit of units.values()) {
          unit.x += 0.5 * Math.cos(unit.heading);
          unit.y += 0.5 * Math.sin(unit.heading);
        }
        if (pins) me.viewer[isPinned(step) ? "pin" : "unpin"](pinned);
        if (random.chance(0.1)) random.pick(upsets)(step);
      };
      room.play(200, move, (step) => {
        const reaches = (eye, { x, y, size }, factor) => {
          const [dx, dy] = [Math.abs(x - eye.x), Math.abs(y - eye.y)];
          if (!box) return Math.hypot(dx, dy) - size <= (eye.hp ?? eye.radius) * ((radius ?? 50) / 50) * factor;
          const beyond = [dx - (box.width / 2) * factor, dy - (box.height / 2) * factor];
          return Math.hypot(...beyond.map((side) => Math.max(0, side))) <= size;
        };
        const isSeen = ([key, unit]) =>
          (unit === pinned && isPinned(step)) ||
          [...army, point].some((eye) => reaches(eye, unit, held.includes(key) ? 1.1 : 1));
        held = [...units].filter(isSeen).map(([key]) => key);
        assert.deepEqual(keysOf(me), held.sort(), `in patch ${step}`);
      });
    });
  }
});

describe("a view that was held back", () => {
  it("follows a point's change of layer", () => {
    const room = new Skirmish({ units: { layer: "floor" } });
    for (const floor of [0, 1]) room.spawn(`floor${floor}`, 5, 0, { floor });
    const point = { x: 0, y: 0, layer: 0 };
    const me = room.spectator("me");
    me.viewer.follow(point);
    room.patch(5);
    me.bufferedAmount = 1 << 20;
    point.layer = 1;
    room.patch();
    me.bufferedAmount = 0;
    room.patch();
    assert.deepEqual(keysOf(me), ["floor1"]);
  });
});

describe("a layer that nobody has looked at, in a room without a radius", () => {
  it("is current for the first viewer and the first query", () => {
    const room = new Skirmish({ radius: Infinity, units: { layer: "floor" } });
    const walkers = [1, 2].map((floor) => room.spawn(`walker${floor}`, 0, 0, { floor }));
    const me = room.player("me", 400);
    me.viewer.radius = 5;
    room.play(40, () => {
      for (const walker of walkers) walker.x += 10;
    });
    me.unit.floor = 1;
    room.patch();
    assert.deepEqual(keysOf(me), ["me", "walker1"]);
    assert.ok(room.interest.near({ x: 400, y: 0, layer: 2 }, 5)[0] === walkers[1]);
  });
});
