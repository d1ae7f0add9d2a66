import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { build } from "../../support/arena.js";
import { define, LINE, make, schema } from "../../support/schemas.js";
import { comingsAndGoings, Field, Item, inbox, keysOf, onBothWires, seen, Unit } from "../../support/skirmish.js";

const newField = () => make(Field, { units: new schema.MapSchema(), props: new schema.MapSchema() });

function grant({ client }, unit) {
  client.view ??= new schema.StateView();
  client.view.add(unit);
}

onBothWires("a replaced state", (open, wire) => {
  let room = null;
  let me = null;
  const start = (options) => {
    room = open(options);
    me = room.player("me");
    room.patch();
  };
  const startNextRound = () => {
    room.state = newField();
    return room.spawn("me", 0, 0, { gold: 1 });
  };
  beforeEach(() => start());

  it("keeps an old view's grants apart from a new view's", () => {
    grant(me, me.unit);
    room.patch();
    grant(me, startNextRound());
    const late = room.player("late", 1, 0, { gold: 2 });
    grant(late, late.unit);
    room.patch();
    const goldSeenBy = (client) => ["me", "late"].map((key) => seen(client, key).gold);
    assert.deepEqual([me, late].map(goldSeenBy), [
      [1, undefined],
      [undefined, 2],
    ]);
  });

  it("goes on following, pinning and updating instances that are carried over", () => {
    const pet = room.spawn("pet", 500);
    me.viewer.follow(me.unit).pin(pet);
    room.patch();
    const next = newField();
    next.units.set("hero", me.unit).set("pet", pet);
    room.state = next;
    room.patch();
    pet.hp = 7;
    me.unit.bag.set("coins", make(Item, { count: 3 }));
    room.patch();
    assert.deepEqual([seen(me, "pet").hp, seen(me, "hero").bag.get("coins").count], [7, 3]);
  });

  it("does not reveal a deleted entity that a carried instance refers to", () => {
    me.unit.target = room.spawn("far", 900);
    room.patch();
    room.state.units.delete("far");
    room.patch();
    const next = newField();
    next.units.set("me", me.unit);
    room.state = next;
    room.patch();
    assert.equal(seen(me, "me").target, undefined);
  });

  it("delivers the events of the old one, also to a socket that was backed up", () => {
    const heard = inbox(me, "hit");
    me.bufferedAmount = 1e6;
    room.interest.emit("hit", "waiting", { at: me.unit });
    room.patch();
    room.interest.emit("hit", "last", { at: me.unit });
    startNextRound();
    me.bufferedAmount = 0;
    room.patch(2);
    assert.deepEqual(heard, ["waiting", "last"]);
  });

  it("refuses another root class even right after a replacement", () => {
    const Other = define("Other", { round: "uint8", units: { map: Unit }, props: { map: Unit } });
    startNextRound();
    assert.throws(() => Object.assign(room, { state: build(Other) }), /another class/);
  });

  it("brings every survivor at once, whatever the budget", () => {
    start({ bytesPerTick: 300 });
    room.crowd(100, 1, 40);
    room.patch(60);
    const log = comingsAndGoings(me);
    startNextRound();
    room.crowd(100, 1, 40);
    room.patch();
    assert.equal(keysOf(me).length, 101);
    if (wire === "compact") assert.deepEqual(log, []);
  });

  if (wire === "compact") {
    it("reports what it lacks as having left", () => {
      room.spawn("gone", 1);
      room.patch();
      const gone = seen(me, "gone");
      startNextRound();
      room.patch();
      assert.deepEqual([keysOf(me), interestOf(me.room).removalReason(gone)], [["me"], "left"]);
    });
  }
});

if (LINE === "0.18") {
  onBothWires("a disposed view", (open) => {
    it("loses its grants, and gets none of the view that takes its number", () => {
      const room = open();
      const [first, second] = ["first", "second"].map((key) => room.player(key, 0, 0, { gold: 5 }));
      grant(first, first.unit);
      room.patch();
      first.client.view.dispose();
      grant(second, second.unit);
      second.unit.gold = 6;
      room.patch();
      assert.deepEqual([seen(first, "first").gold, seen(first, "second").gold], [undefined, undefined]);
      assert.equal(seen(second, "second").gold, 6);
    });
  });
}
