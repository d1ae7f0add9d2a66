import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { joinAt, stateWith, XY } from "../../support/arena.js";
import { define, make, sdk } from "../../support/schemas.js";
import { bytesOf, comingsAndGoings, inbox, keysOf, onBothWires, seen } from "../../support/skirmish.js";

/** A wall from x = 10 to 20, for y from 0 up, and a ray that says the same of what lies east of it. */
const TILES = { cellSize: 10, blocked: (column, row) => column === 1 && row >= 0 };
const isClear = (target, unit) => target.x > 20 || unit.x < 20 || unit.y < -20;
const fieldOfView = { angle: Math.PI / 2, heading: "heading" };

onBothWires("walls", (open, wire) => {
  for (const [kind, lineOfSight] of Object.entries({ tiles: TILES, rays: { test: isClear } })) {
    describe(`an entity that steps behind ${kind}`, () => {
      const start = (options = {}) => {
        const room = open({ lineOfSight, linger: 6, ...options });
        const foe = room.spawn("foe", 8, 5);
        const me = room.player("me", 0, 5);
        room.patch();
        const log = comingsAndGoings(me);
        foe.x = 25;
        const wait = (count) =>
          room.play(
            count,
            () => foe.hp++,
            () => seen(me, "foe")?.hp,
          );
        return { room, foe, me, log, wait };
      };

      it("is current for two patches, stands still for the rest of linger, and then leaves", () => {
        const { me, foe, wait } = start();
        assert.deepEqual(wait(3), [1, 2, 2]);
        if (wire === "compact") assert.equal(interestOf(me.room).inView(seen(me, "foe")), false);
        const { known, reason, hiddenBy } = me.viewer.explain(foe);
        assert.deepEqual([known, reason, hiddenBy], [false, "lingering", "noLineOfSight"]);
        assert.deepEqual(wait(4), [2, 2, 2, undefined]);
      });

      it("comes back as the same instance, with all its changes", () => {
        const { room, me, foe, log, wait } = start();
        const before = seen(me, "foe");
        wait(4);
        Object.assign(foe, { x: 7, name: "back" });
        room.patch();
        assert.equal(seen(me, "foe"), before);
        assert.deepEqual([before.x, before.hp, before.name, log], [7, 4, "back", []]);
        if (wire === "compact") assert.equal(interestOf(me.room).inView(before), true);
      });

      it("goes early when its last place is seen to be empty", () => {
        const { room, me, foe, log, wait } = start();
        wait(3);
        foe.x = 200;
        room.patch();
        assert.deepEqual(log, []);
        me.unit.x = 22;
        room.patch();
        assert.deepEqual(log, ["-foe"]);
      });

      it("stops outside the cone too, where it is otherwise current", () => {
        const { me, foe, wait } = start({ fieldOfView });
        me.unit.heading = Math.PI;
        assert.deepEqual(wait(3), [1, 2, 2]);
        const other = start({ fieldOfView });
        other.me.unit.heading = Math.PI;
        other.foe.x = 8;
        assert.deepEqual(other.wait(7), [1, 2, 3, 4, 5, 6, undefined]);
        assert.equal(me.viewer.explain(foe).hiddenBy, "outsideFieldOfView");
      });

      it("keeps only its listed fields with everywhere", () => {
        const { me, wait } = start({ units: { everywhere: { fields: ["hp"] } } });
        assert.deepEqual(wait(3), [1, 2, 3]);
        assert.equal(seen(me, "foe").x, undefined);
      });

      it("stops in a room that got its walls while it ran", () => {
        const { room, foe, me, log, wait } = start({ lineOfSight: undefined });
        room.interest.configure({ lineOfSight });
        assert.deepEqual(wait(4), [1, 2, 2, 2]);
        room.state.units.delete("foe");
        room.spawn("foe", 3, 5, { hp: 50 });
        room.patch();
        assert.deepEqual([seen(me, "foe").hp, log, foe.hp], [50, ["-foe", "+foe"], 4]);
      });

      it("gives away no last values when it leaves in its third patch there", () => {
        const frames = [false, true].map((dies) => {
          const { room, me, foe, wait } = start({ linger: 2 });
          wait(2);
          if (dies) room.interest.snap(Object.assign(foe, { hp: 77 }));
          if (dies) room.state.units.delete("foe");
          room.patch();
          return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
        });
        assert.deepEqual(frames[1], frames[0]);
      });

      it("returns with the same bytes, whatever was written to its private fields", () => {
        const frames = [false, true].map((earns) => {
          const { room, me, foe } = start();
          room.patch(3);
          if (earns) foe.gold = 5;
          room.patch();
          foe.x = 7;
          Object.assign(me.unit, { y: 6, name: "me" });
          room.patch();
          return me.frames.map((frame) => Buffer.from(frame).toString("hex"));
        });
        assert.deepEqual(frames[1], frames[0]);
      });

      it("is not heard of", () => {
        const { room, me, foe, wait } = start();
        const shots = inbox(me, "shot");
        wait(2);
        room.interest.emit("shot", 1, { at: foe });
        room.state.units.delete("foe");
        room.patch(2);
        assert.deepEqual([shots, bytesOf(me), keysOf(me)], [[], 0, ["foe", "me"]]);
      });
    });
  }

  describe("tiles", () => {
    it("give the same answer both ways across a corner", () => {
      for (const wall of ["0,1", "1,0", "1,1", "0,0"]) {
        for (const [a, b] of [
          [
            [0.5, 0.5],
            [1.5, 1.5],
          ],
          [
            [0.5, 1.5],
            [1.5, 0.5],
          ],
          [
            [-1, -1],
            [3, 3],
          ],
          [
            [-2, 2],
            [4, 0],
          ],
        ]) {
          const room = open({ lineOfSight: { cellSize: 1, blocked: (column, row) => `${column},${row}` === wall } });
          const [first, second] = [room.player("a", ...a), room.player("b", ...b)];
          room.patch();
          assert.equal(first.viewer.sees(second.unit), second.viewer.sees(first.unit), `${wall}: ${a} and ${b}`);
        }
      }
    });

    const sees = (blocked, x, y, size) => {
      const room = open({ lineOfSight: { cellSize: 1, blocked }, units: { size: (unit) => unit.size } });
      const unit = room.spawn("it", x, y, { size });
      return room.player("me", 0.5, 0.5).viewer.sees(unit);
    };

    it("show a large entity beside a thin pillar, but not behind a long wall", () => {
      const pillar = (column, row) => column === 10 && row === 0;
      assert.deepEqual(
        [0, 0.4, 3].map((size) => sees(pillar, 15.5, 0.5, size)),
        [false, false, true],
      );
      assert.equal(
        sees((column) => column === 10, 15.5, 0.5, 3),
        false,
      );
      assert.equal(
        sees((column) => column === 10, 11.5, 30, 0.9),
        false,
        "its edge reaches into the wall",
      );
    });

    it("show a castle that stands on its own wall tiles", () => {
      for (const [x, y] of [
        [20, 0],
        [20, 20],
        [-7, 20],
      ]) {
        const castle = (column, row) => Math.abs(column + 0.5 - x) < 3 && Math.abs(row + 0.5 - y) < 3;
        assert.deepEqual(
          [0, 3].map((size) => sees(castle, x, y, size)),
          [false, true],
        );
      }
    });
  });

  describe("a test", () => {
    const counting = (options, answer = () => true) => {
      const asked = [];
      const test = (target, unit) => asked.push(`${target.name}>${unit.name}`) && answer(target, unit);
      const room = open({ ...options, lineOfSight: { test } });
      return { room, asked };
    };

    it("is asked once in `every` patches for a pair, and at once for a new one", () => {
      const asked = [];
      const room = open({
        lineOfSight: { test: (_, unit) => asked.push(unit.name) && unit.hp === 0, every: 4 },
        linger: 0,
      });
      const me = room.player("me");
      const foe = room.spawn("foe", 5, 0, { name: "foe" });
      room.patch();
      foe.hp = 1;
      assert.deepEqual(
        room.watch(4, () => keysOf(me).length),
        [2, 2, 2, 1],
      );
      assert.deepEqual(asked, ["foe", "foe"]);
    });

    it("is asked no more often by a squad than by its members alone, and once for each pair", () => {
      for (const spread of [2, 40, 500]) {
        const [alone, together] = [false, true].map((isSquad) => {
          const { room, asked } = counting(
            { fieldOfView, visible: (_, unit) => unit.hp === 0 },
            (_, unit) => unit.y > 0,
          );
          const players = [0, 1, 2, 3].map((i) => room.player(`p${i}`, i * spread, 0, { name: `p${i}` }));
          for (const i of spread > 50 ? [0, 1, 2, 3] : [0]) {
            for (const [n, unit] of room.crowd(60, 1, 70, `u${i}-`).entries())
              Object.assign(unit, { x: unit.x + i * spread, name: `u${i}-${n}`, hp: +(n % 5 === 0) });
          }
          const squad = room.interest.group("squad").follow(...players.map(({ unit }) => unit));
          for (const { viewer } of isSquad ? players : []) viewer.join(squad);
          room.patch(2);
          asked.length = 0;
          room.patch();
          assert.equal(new Set(asked).size, asked.length);
          return asked.length;
        });
        assert.ok(together > 0 && together <= alone, `${together} rays against ${alone}, ${spread} apart`);
      }
    });

    it("gets a stand-in for a last place, also with a nested position", () => {
      const Place = define("Place", XY);
      const Unit = define("Unit", { at: Place, name: "string" });
      const asked = [];
      const test = (target, unit) => asked.push([unit.name, unit.at.x]) && unit.at.x - target.x < 10;
      const collections = { units: { position: ["at.x", "at.y"] } };
      const state = stateWith({ units: { map: Unit } });
      const room = new TestRoom({ sdk, state, wire, radius: 50, teleport: false, collections, lineOfSight: { test } });
      const foe = make(Unit, { at: make(Place, { x: 5, y: 0 }), name: "foe" });
      state.units.set("foe", foe);
      const me = joinAt(room, "me");
      foe.at.x = 20;
      room.patch(3);
      foe.at.x = 30;
      asked.length = 0;
      room.patch();
      assert.deepEqual(asked, [
        ["foe", 30],
        ["foe", 20],
      ]);
      room.interest.viewer(me.client).follow({ x: 15, y: 0 });
      room.patch();
      assert.deepEqual(keysOf(me), []);
    });

    it("hides what it throws on or answers later, and says so once", () => {
      for (const test of [async () => true, () => assert.fail("no body")]) {
        const room = open({ lineOfSight: { test } });
        const me = room.player("me");
        room.spawn("foe", 5);
        assert.match(room.logsOfPatch(3).join("\n"), /^[^\n]*lineOfSight.test function threw/);
        assert.deepEqual(keysOf(me), ["me"]);
      }
    });

    it("is refused beside tiles, and with a bad interval", () => {
      assert.throws(() => open({ lineOfSight: { ...TILES, test: isClear } }), /both test and blocked/);
      assert.throws(() => open({ lineOfSight: { test: isClear, every: 0 } }), /lineOfSight.every/);
      assert.throws(() => open({ lineOfSight: { ...TILES, every: 2 } }), /Only a test/);
    });
  });

  describe("ignores", () => {
    it("spares one collection each rule that it names, and the function is not asked", () => {
      const rules = {
        visible: { visible: (_, unit) => unit.hp > 0 || assert.equal(unit.name, "unit") },
        fieldOfView: { fieldOfView },
        lineOfSight: { lineOfSight: TILES },
      };
      for (const [rule, options] of Object.entries(rules)) {
        const room = open({ ...options, props: { ignores: [rule] } });
        room.spawn("unit", 25, 40, { name: "unit" });
        const loot = room.spawn("loot", 25, 40, {}, "props");
        const me = room.player("me");
        assert.deepEqual([keysOf(me), [...me.state.props.keys()]], [["me"], ["loot"]], rule);
        assert.equal(me.viewer.explain(loot).reason, "inRange");
      }
    });

    it("refuses other names", () => {
      assert.throws(() => open({ props: { ignores: ["walls"] } }), /ignores is .*"lineOfSight"/);
    });
  });

  describe("whenHidden", () => {
    it("keeps a sneak's listed fields, and asks visible only about those in range", () => {
      const asked = new Set();
      const visible = (_, unit) => asked.add(unit.name) && unit.floor === 0;
      const room = open({ visible, units: { everywhere: { fields: ["hp"], whenHidden: true } } });
      const sneak = room.spawn("sneak", 5, 0, { name: "sneak" });
      room.spawn("far", 500, 0, { name: "far" });
      const me = room.player("me");
      Object.assign(sneak, { floor: 1, hp: 7 });
      room.patch(2);
      assert.deepEqual([keysOf(me), [...asked]], [["far", "me", "sneak"], ["sneak"]]);
      assert.deepEqual([seen(me, "sneak").hp, seen(me, "sneak").x], [7, undefined]);
      const { reason, hiddenBy } = me.viewer.explain(sneak);
      assert.deepEqual([reason, hiddenBy], ["everywhere", "notVisible"]);
    });
  });
});
