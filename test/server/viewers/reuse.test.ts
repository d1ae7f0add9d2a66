import assert from "node:assert/strict";
import { LINE, make, schema } from "../../support/schemas.js";
import { Field, inbox, keysOf, onBothWires, Unit } from "../../support/skirmish.js";

const HOLDS = {
  "a viewer's eye": (_, viewer, unit) => viewer.follow(unit),
  "a viewer's pin": (_, viewer, unit) => viewer.pin(unit),
  "a group's eye": (group, _, unit) => group.follow(unit),
  "a group's pin": (group, _, unit) => group.pin(unit),
};

/** Each starts a time in which nothing looks through the eye, and returns what ends it. */
const ABSENCES = {
  present: () => () => {},
  disconnected(me) {
    me.drop();
    return () => me.reconnect("manual");
  },
  "held back"(me) {
    me.bufferedAmount = 1e6;
    return () => (me.bufferedAmount = 0);
  },
  "out of the group"(me, group) {
    me.viewer.leave(group);
    return () => me.viewer.join(group);
  },
};

onBothWires("a reused instance", (open) => {
  for (const [title, holdWith] of Object.entries(HOLDS)) {
    function start() {
      const room = open();
      const me = room.spectator("me");
      const group = room.interest.group("red");
      me.viewer.join(group);
      const unit = room.spawn("scout", 1000);
      const seen = () => {
        room.patch(2);
        return keysOf(me);
      };
      return {
        room,
        units: room.state.units,
        me,
        group,
        unit,
        seen,
        hold: (held = unit) => holdWith(group, me.viewer, held),
      };
    }

    for (const [absence, begin] of Object.entries(ABSENCES)) {
      for (const patches of [0, 1]) {
        it(`${title} goes with a deletion after ${patches} patches, while the client is ${absence}`, () => {
          const { room, units, me, group, unit, seen, hold } = start();
          hold();
          room.patch(patches);
          const end = begin(me, group);
          units.delete("scout");
          room.patch();
          units.set("enemy", unit);
          room.patch();
          end();
          assert.deepEqual(seen(), []);
          hold();
          assert.deepEqual(seen(), ["enemy"]);
        });
      }

      it(`${title} outlasts a move, while the client is ${absence}`, () => {
        const { room, units, me, group, unit, seen, hold } = start();
        hold();
        room.patch();
        const end = begin(me, group);
        units.delete("scout");
        units.set("moved", unit);
        room.patch();
        end();
        assert.deepEqual(seen(), ["moved"]);
      });
    }

    it(`${title} may come before its entity`, () => {
      const { room, units, seen, hold } = start();
      const unit = make(Unit, { x: 5000, y: 0 });
      hold(unit);
      room.logsOfPatch(2);
      units.set("late", unit);
      assert.deepEqual(seen(), ["late"]);
    });

    it(`${title} is not spared a later deletion by being given during a move`, () => {
      const { units, unit, seen, hold, room } = start();
      room.patch();
      units.delete("scout");
      hold();
      units.set("moved", unit);
      assert.deepEqual(seen(), ["moved"]);
      units.delete("moved");
      room.patch();
      units.set("enemy", unit);
      assert.deepEqual(seen(), []);
    });

    for (const isKept of [true, false]) {
      it(`${title} ${isKept ? "lives on with its entity in" : "ends if its entity is not in"} a new state`, () => {
        const { room, units, unit, seen, hold } = start();
        hold();
        room.patch();
        const next = make(Field, { units: new schema.MapSchema(), props: new schema.MapSchema() });
        units.delete("scout");
        if (isKept) next.units.set("scout", unit);
        room.state = next;
        room.patch();
        if (!isKept) next.units.set("enemy", unit);
        assert.deepEqual(seen(), isKept ? ["scout"] : []);
      });
    }

    if (LINE !== "0.18") continue;
    for (const isRenewed of [false, true]) {
      it(`${title} ${isRenewed ? "can be given" : "does not pass"} to what a pool hands out in the same patch`, () => {
        const { room, units, seen, hold } = start();
        const pool = schema.createPool(Unit);
        const unit = pool.acquire().assign({ x: 5000, y: 0 });
        units.set("first", unit);
        hold(unit);
        room.patch();
        units.delete("first");
        pool.release(unit);
        units.set("second", pool.acquire().assign({ x: 5000, y: 0 }));
        if (isRenewed) hold(unit);
        assert.deepEqual(seen(), isRenewed ? ["second"] : []);
      });
    }
  }

  for (const patches of [0, 1]) {
    it(`follow ${patches} patches after the deletion waits for the instance's return`, () => {
      const room = open();
      const me = room.player("me");
      room.state.units.delete("me");
      room.patch(patches);
      me.viewer.follow(me.unit);
      room.patch(2);
      room.state.units.set("again", me.unit);
      room.patch();
      assert.deepEqual(keysOf(me), ["again"]);
    });
  }

  it("a join in the middle of a move does not end the eye", () => {
    const room = open();
    const me = room.player("me");
    me.viewer.follow(me.unit);
    room.patch();
    room.state.units.delete("me");
    room.spectator("other");
    room.state.units.set("moved", me.unit);
    room.patch();
    assert.deepEqual(keysOf(me), ["moved"]);
  });

  it("events about a short later life are not heard", () => {
    const room = open();
    const me = room.player("me");
    const heard = inbox(me, "hit");
    const shot = room.spawn("shot", 1000);
    me.viewer.follow(me.unit, shot).pin(shot);
    room.patch();
    room.state.units.delete("shot");
    room.patch();
    room.state.units.set("enemy", shot);
    room.interest.emit("hit", 1, { at: shot });
    room.state.units.delete("enemy");
    room.patch();
    assert.deepEqual(heard, []);
  });
});
