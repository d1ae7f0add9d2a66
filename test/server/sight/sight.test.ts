import assert from "node:assert/strict";
import { bytesOf, comingsAndGoings, keysOf, onBothWires, seen, sum } from "../../support/skirmish.js";

const LINGER = 20;
const fieldOfView = { angle: Math.PI / 2, heading: "heading", exceptWithin: 5 };
/** A wall from x = 10 to 20, for y from 0 up. */
const lineOfSight = { cellSize: 10, blocked: (column, row) => column === 1 && row >= 0 };
const size = (unit) => unit.size;

onBothWires("sight", (open) => {
  let room = null;
  let me = null;
  const start = (options, units = {}, x = 0, y = 0) => {
    room = open(options);
    me = room.player("me", x, y);
    const spawned = Object.entries(units).map(([key, where]) => [key, room.spawn(key, ...where)]);
    room.patch();
    return Object.fromEntries(spawned);
  };
  const assertSees = (...keys) => assert.deepEqual(keysOf(me), [...keys, "me"].sort());
  const change = (unit, values, patches = 1) => {
    Object.assign(unit, values);
    room.patch(patches);
  };

  describe("visible", () => {
    it("hides and reveals in the next patch, although nothing moves", () => {
      const hidden = new Set();
      const { spy } = start({ visible: (_, unit) => !hidden.has(unit) }, { spy: [10] });
      assertSees("spy");
      hidden.add(spy);
      room.patch();
      assertSees();
      change(spy, { hp: 5 });
      assert.equal(bytesOf(me), 0);
      hidden.clear();
      room.patch();
      assert.equal(seen(me, "spy").hp, 5);
    });

    it("decides for each viewer", () => {
      start({ visible: (viewer, unit) => viewer.entity.hp === unit.hp }, { ally: [5], foe: [6, 0, { hp: 1 }] });
      const rival = room.player("rival", 1, 1, { hp: 1 });
      room.patch();
      assertSees("ally");
      assert.deepEqual(keysOf(rival), ["foe", "rival"]);
    });

    it("is asked only about entities in range and on the viewer's layer", () => {
      const asked = new Set();
      const visible = (_, unit) => asked.add(unit.x);
      start({ visible, units: { layer: "floor" } }, { near: [50], far: [51], above: [3, 0, { floor: 1 }] });
      room.patch(3);
      assert.deepEqual([...asked], [50]);
    });

    it("hides everything if it is async, and says why", () => {
      start({ visible: async () => false });
      room.spawn("secret", 1);
      assert.match(room.logsOfPatch(3).join(), /returned a promise/);
      assertSees();
    });

    it("hides the entity that it throws for, and reports that once", () => {
      start({ visible: (_, unit) => unit.name.length > 0 });
      room.spawn("nameless", 1);
      room.spawn("named", 2, 0, { name: "Ada" });
      const logs = room.logsOfPatch(3);
      assertSees("named");
      assert.equal(logs.length, 1);
      assert.match(logs[0], /visible function threw.*TypeError/s);
    });
  });

  describe("fieldOfView", () => {
    it("sees half the angle to each side, and all round within exceptWithin", () => {
      const units = { left: [20, 19], right: [20, -19], wide: [20, 21], close: [-5], behind: [-6], far: [51] };
      start({ fieldOfView }, units);
      assertSees("left", "right", "close");
    });

    it("turns with the heading, from x towards y, by any number of full turns", () => {
      start({ fieldOfView }, { north: [0, 20], south: [0, -20] });
      change(me.unit, { heading: Math.PI / 2 - 4 * Math.PI });
      assertSees("north");
    });

    it("takes cones wider than a half turn", () => {
      start({ fieldOfView: { angle: 1.5 * Math.PI, heading: "heading" } }, { side: [-10, 11], back: [-10, 9] });
      assertSees("side");
    });

    it("sees a large entity whose edge is in the cone", () => {
      start({ fieldOfView, units: { size } }, { large: [20, 30, { size: 10 }], small: [20, 30, { size: 1 }] });
      assertSees("large");
    });

    it("keeps an entity current for a while after the viewer turns away", () => {
      const { other } = start({ fieldOfView }, { other: [20] });
      change(me.unit, { heading: Math.PI }, LINGER - 1);
      change(other, { hp: 3 });
      assert.equal(seen(me, "other").hp, 3);
      room.patch();
      assertSees();
    });

    it("causes no storm when the viewer spins on the spot", () => {
      start({ fieldOfView });
      const log = comingsAndGoings(me);
      room.crowd(30, 10, 45);
      room.play(100, (step) => Object.assign(me.unit, { heading: step * 0.4 }));
      assert.deepEqual([log.length, keysOf(me).length], [30, 31]);
    });

    it("does not apply to a followed point", () => {
      start({ fieldOfView }, { west: [80], east: [120] });
      me.viewer.follow(me.unit, { x: 100, y: 0 });
      room.patch();
      assertSees("west", "east");
    });
  });

  describe("lineOfSight", () => {
    it("hides what is behind a wall, but not what is before, in or past it", () => {
      start({ lineOfSight }, { before: [9, 5], inside: [15, 5], behind: [25, 5], past: [25, -30] }, 5, 5);
      assertSees("before", "inside", "past");
    });

    it("works in every direction and at negative coordinates", () => {
      const ring = { cellSize: 2, blocked: (column, row) => Math.max(Math.abs(column), Math.abs(row)) === 5 };
      start({ lineOfSight: ring }, {}, 1, 1);
      room.crowd(40, 20, 45, "outside");
      room.crowd(40, 1, 7, "inside");
      room.patch();
      assertSees(...Array.from({ length: 40 }, (_, rank) => `inside${rank}`));
    });

    it("does not see through the corners of a diagonal wall", () => {
      const diagonal = { cellSize: 1, blocked: (column, row) => column + row === 5 };
      start({ lineOfSight: diagonal }, { behind: [8.5, 8.5] }, 0.5, 0.5);
      assertSees();
    });

    it("notices a door that opens or closes, although nothing moves", () => {
      const map = { cellSize: 10, isShut: true, blocked: (column) => map.isShut && column === 1 };
      start({ lineOfSight: map }, { other: [25] });
      assertSees();
      change(map, { isShut: false });
      assertSees("other");
      change(map, { isShut: true }, LINGER);
      assertSees("other");
      room.patch();
      assertSees();
    });

    it("causes no storm when an entity brushes a wall's edge", () => {
      const { other } = start({ lineOfSight }, { other: [25, 1] });
      const log = comingsAndGoings(me);
      room.play(100, (step) => Object.assign(other, { y: step % 3 ? 1 : -1 }));
      assert.deepEqual(log, ["+other"]);
    });

    it("takes a tile that it throws for as a wall, and reports that once", () => {
      start({ lineOfSight: { cellSize: 10, blocked: (column, row) => [[0, 0, 0]][row][column] } });
      room.spawn("on", 25);
      room.spawn("off", 0, 25);
      assert.equal(room.logsOfPatch(3).length, 1);
      assertSees("on");
    });
  });

  describe("layer", () => {
    for (const [kind, layer] of [
      ["field", "floor"],
      ["function", (unit) => `floor ${unit.floor}`],
    ]) {
      it(`separates floors by a ${kind}, at once`, () => {
        const { below } = start({ units: { layer } }, { below: [1], above: [1, 0, { floor: 1 }] });
        assertSees("below");
        change(me.unit, { floor: 1 });
        assertSees("above");
        change(below, { floor: 1 });
        assertSees("above", "below");
      });
    }

    it("shows a collection without layers on every floor", () => {
      start({ units: { layer: "floor" } });
      room.spawn("lift", 1, 0, {}, "props");
      change(me.unit, { floor: 3 });
      assert.ok(me.state.props.has("lift"));
    });

    it("looks from a point on the followed entity's layer, unless the point names one", () => {
      start({ units: { layer: "floor" } }, { below: [200], above: [200, 0, { floor: 1 }] });
      me.viewer.follow(me.unit, { x: 200, y: 0 });
      room.patch();
      assertSees("below");
      me.viewer.follow(me.unit, { x: 200, y: 0, layer: 1 });
      room.patch();
      assertSees("above");
    });

    it("finds an entity that comes to one eye from beside an eye on another layer", () => {
      const { walker } = start({ units: { layer: "floor" } }, { walker: [900] });
      me.viewer.follow(me.unit, { x: 900, y: 0, layer: 1 });
      room.patch();
      change(walker, { x: 10 });
      assertSees("walker");
    });
  });

  describe("size", () => {
    it("is subtracted from the distance, for learning and forgetting", () => {
      const { other } = start({ units: { size: 10 } }, { other: [60], beyond: [61] });
      assertSees("other");
      change(other, { x: 64.9 });
      assertSees("other");
      change(other, { x: 65.1 });
      assertSees();
    });

    it("follows a function as the entity grows far beyond the radius, and shrinks", () => {
      const { planet } = start({ units: { size } }, { planet: [5000] });
      change(planet, { size: 4950 });
      assertSees("planet");
      change(planet, { size: 1 });
      assertSees();
    });
  });

  describe("pins, seeAll and several targets", () => {
    const strict = { visible: () => false, fieldOfView, lineOfSight, units: { layer: "floor" } };

    it("keeps a pin known and current past every rule, until it is unpinned", () => {
      const { friend } = start(strict, { friend: [900, 5, { floor: 2 }] });
      me.viewer.pin(friend);
      room.patch();
      change(friend, { hp: 4 });
      assert.equal(seen(me, "friend").hp, 4);
      me.viewer.unpin(friend);
      room.patch();
      assertSees();
    });

    it("ends a pin with its entity", () => {
      const { friend } = start({}, { friend: [900] });
      me.viewer.pin(friend);
      room.patch();
      room.state.units.delete("friend");
      room.patch();
      room.state.units.set("stranger", friend);
      room.patch();
      assertSees();
    });

    it("gives a client that follows nothing only the global state and its pins", () => {
      const { friend } = start({}, { friend: [900] });
      const watcher = room.spectator("watcher");
      watcher.viewer.pin(friend);
      change(room.state, { news: "hello" });
      assert.deepEqual([keysOf(watcher), watcher.state.news], [["friend"], "hello"]);
    });

    it("shows everything past every rule while seeAll is set", () => {
      start(strict, { near: [1], far: [9000, 0, { floor: 2 }] });
      change(me.viewer, { seeAll: true });
      room.spawn("late", -9000);
      room.patch();
      assertSees("near", "far", "late");
      change(me.viewer, { seeAll: false });
      assertSees();
    });

    it("sees the union of several targets, with no blink where they overlap", () => {
      const units = { scout: [80], shared: [40], home: [-40], away: [120], camp: [-500], nowhere: [300] };
      const { scout } = start({}, units);
      const log = comingsAndGoings(me);
      me.viewer.follow(me.unit, scout, { x: -510, y: 0 });
      room.patch();
      assertSees("scout", "shared", "home", "away", "camp");
      me.viewer.follow(scout);
      room.patch();
      assert.deepEqual(keysOf(me), ["away", "scout", "shared"]);
      assert.ok(!log.includes("-shared"));
    });

    it("needs one target to pass all rules, not each rule some target", () => {
      const { scout, other } = start({ fieldOfView }, { other: [100], scout: [120] });
      me.viewer.follow(me.unit, scout);
      room.patch();
      assert.equal(me.viewer.sees(other), false);
      change(scout, { heading: Math.PI });
      assertSees("scout", "other");
    });
  });

  describe("rules in combination", () => {
    const all = { visible: (_, unit) => unit.hp === 0, fieldOfView, lineOfSight, units: { layer: "floor" } };

    it("apply in the order layer, range, visible, cone, walls", () => {
      const { other } = start(all, { other: [90, 5, { floor: 1, hp: 1 }] }, 0, 5);
      change(me.unit, { heading: Math.PI });
      const fixes = [
        [other, {}],
        [other, { floor: 0 }],
        [other, { x: 40 }],
        [other, { hp: 0 }],
        [me.unit, { heading: 0 }],
        [other, { x: 9 }],
      ];
      const reasons = fixes.map(([unit, values]) => {
        assertSees();
        change(unit, values);
        return me.viewer.explain(other).reason;
      });
      assert.equal(reasons.join(" "), "otherLayer outOfRange notVisible outsideFieldOfView noLineOfSight inRange");
      assertSees("other");
    });

    it("do not let exceptWithin see through walls or stealth", () => {
      const wide = { ...all, fieldOfView: { ...fieldOfView, exceptWithin: 40 } };
      start(wide, { walled: [25, 5], sneaking: [-1, 5, { hp: 1 }], behind: [-30, 5] }, 0, 5);
      assertSees("behind");
    });

    for (const values of [{ hp: 1 }, { floor: 1 }, { x: 56 }]) {
      it(`remove a lingering entity at once when it gets ${JSON.stringify(values)}`, () => {
        const { other } = start(all, { other: [9] });
        change(me.unit, { heading: Math.PI }, 2);
        assertSees("other");
        change(other, values);
        assertSees();
      });
    }
  });

  describe("scanEvery", () => {
    const scanEvery = { learn: 4, forget: 8 };

    it("staggers the scans for learning and forgetting across clients", () => {
      room = open({ scanEvery });
      const clients = Array.from({ length: 8 }, (_, index) => room.player(`p${index}`));
      room.patch();
      const other = room.spawn("other", 10);
      const knowing = () => sum(clients.map((client) => client.state.units.has("other")));
      assert.deepEqual(room.watch(4, knowing), [2, 4, 6, 8]);
      other.x = 100;
      assert.deepEqual(room.watch(8, knowing), [7, 6, 5, 4, 3, 2, 1, 0]);
    });

    it("does not delay updates, deletions or pins", () => {
      start({ scanEvery });
      room.crowd(8, 1, 40);
      const pins = room.crowd(8, 100, 200, "pin");
      room.patch(4);
      for (const [rank, pin] of pins.entries()) {
        room.state.units.delete(`u${rank}`);
        me.viewer.pin(pin);
        change(pins[0], { hp: rank });
        assert.deepEqual([seen(me, `u${rank}`), me.viewer.sees(pin), seen(me, "pin0").hp], [undefined, true, rank]);
      }
    });

    it("does not delay a teleport", () => {
      start({ scanEvery: { learn: 50, forget: 50 }, teleport: {} }, { here: [1], there: [1001] });
      room.patch(10);
      change(me.unit, { x: 1000 });
      assertSees("there");
    });

    it("catches up with a jump by the next scan in a room without expansion", () => {
      start({ scanEvery: { learn: 4, forget: 4 } }, { here: [1], there: [1001] });
      room.patch(4);
      change(me.unit, { x: 1000 }, 4);
      assertSees("there");
    });
  });
});
