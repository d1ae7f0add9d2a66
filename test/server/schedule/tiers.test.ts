import assert from "node:assert/strict";
import { make } from "../../support/schemas.js";
import { bytesOf, Item, keysOf, onBothWires, seen, sum } from "../../support/skirmish.js";

const tiers = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];

onBothWires("tiers", (open) => {
  let room = null;
  let me = null;
  beforeEach(() => {
    room = open({ tiers });
    me = room.player("me");
  });

  /** Changes the unit before every patch, and counts the patches that bring it up to date. */
  const updatesIn = (patches, key, client = me) => {
    const unit = room.state.units.get(key);
    const isCurrent = () => seen(client, key).hp === unit.hp;
    return sum(room.play(patches, () => unit.hp++, isCurrent));
  };

  for (const [distance, every] of [
    [15, 1],
    [15.5, 2],
    [30, 2],
    [30.5, 4],
    [50, 4],
  ]) {
    it(`updates an entity at distance ${distance} once in ${every} patches`, () => {
      room.spawn("other", distance);
      room.patch();
      assert.equal(updatesIn(24, "other"), 24 / every);
    });
  }

  it("gives each client the rate of its own distance", () => {
    const neighbour = room.player("neighbour", 45);
    room.spawn("other", 40);
    room.patch();
    assert.deepEqual([updatesIn(24, "other"), updatesIn(24, "other", neighbour)], [6, 24]);
  });

  it("spreads a tier's entities evenly over patches", () => {
    const units = room.crowd(80, 35, 45);
    room.patch();
    const counts = room.play(
      8,
      () => units.map((unit) => unit.hp++),
      () => units.filter((unit, rank) => seen(me, `u${rank}`).hp === unit.hp).length,
    );
    assert.equal(sum(counts), 160);
    assert.ok(Math.min(...counts) >= 10 && Math.max(...counts) <= 30, `updates in each patch: ${counts}`);
  });

  it("keeps the spread even when only every fourth entity of the world is in range", () => {
    const units = Array.from({ length: 400 }, (_, rank) => room.spawn(`u${rank}`, rank % 4 === 0 ? 40 : 400));
    room.patch();
    const counts = room.play(
      4,
      () => units.map((unit) => unit.hp++),
      () => units.filter((unit, rank) => seen(me, `u${rank}`)?.hp === unit.hp).length,
    );
    assert.equal(sum(counts), 100);
    assert.ok(Math.max(...counts) <= 50, `updates in each patch: ${counts}`);
  });

  it("sends an entity to all clients of a tier in the same patch, whenever they joined", () => {
    const unit = room.spawn("other", 40);
    room.patch(3);
    const late = room.player("late");
    room.patch(4);
    room.play(
      12,
      () => unit.hp++,
      () => assert.equal(seen(late, "other").hp, seen(me, "other").hp),
    );
    assert.ok(seen(late, "other").hp > 8);
  });

  it("merges the changes between two updates, nested ones too", () => {
    const unit = room.spawn("other", 40);
    unit.bag.set("old", make(Item, { count: 1 }));
    room.patch();
    const edits = [
      () => Object.assign(unit, { hp: 7, name: "first" }),
      () => unit.bag.set("brief", make(Item, { count: 2 })).set("new", make(Item, { count: 3 })),
      () => unit.bag.delete("brief"),
      () => unit.bag.delete("old"),
      () => Object.assign(unit, { y: 2, name: "second" }),
      () => unit.bag.get("new").count++,
    ];
    room.play(edits.length, (step) => edits[step - 1]());
    room.patch(3);
    const { hp, y, name, bag } = seen(me, "other");
    assert.deepEqual([hp, y, name, bag.toJSON()], [7, 2, "second", { new: { count: 4 } }]);
  });

  it("holds nested changes back with the rest of their entity", () => {
    const item = make(Item, { count: 0 });
    const unit = room.spawn("other", 40);
    unit.bag.set("item", item);
    room.patch();
    const counts = room.play(
      12,
      (step) => {
        Object.assign(unit, { hp: step, name: `${step}` });
        item.count++;
      },
      () => {
        const { hp, name = "0", bag } = seen(me, "other");
        assert.deepEqual([Number(name), bag.get("item").count], [hp, hp]);
        return hp;
      },
    );
    assert.equal(new Set(counts.filter(Boolean)).size, 3);
  });

  it("delivers a last change whichever patch it falls in, and then goes quiet", () => {
    const unit = room.spawn("other", 40);
    room.patch();
    for (let hp = 1; hp <= 4; hp++) {
      unit.hp = hp;
      room.patch(4);
      assert.equal(seen(me, "other").hp, hp);
      room.patch();
      assert.equal(bytesOf(me), 0);
    }
  });

  it("merges more changes than the server keeps versions of", () => {
    room = open({ tiers: [{ every: 100 }], units: { precision: { x: 0.25 } } });
    me = room.player("me");
    const unit = room.spawn("other", 0);
    room.play(150, (step) => Object.assign(unit, { x: step / 4 }));
    room.patch(100);
    assert.equal(seen(me, "other").x, 37.5);
  });

  it("does not flap on a tier's border", () => {
    const unit = room.spawn("other", 14.5);
    room.patch();
    const observed = room.play(
      20,
      (step) => Object.assign(unit, { x: step % 2 ? 14 : 15.5 }),
      () => [me.viewer.explain(unit).tier, seen(me, "other").x - unit.x],
    );
    assert.deepEqual(observed, Array(20).fill([0, 0]));
  });

  it("drops a tier well past the border, and rises as soon as it is crossed", () => {
    const unit = room.spawn("other", 9);
    room.patch();
    const path = [10, 16, 17, 15.5, 15, 32, 34, 31, 5];
    const observed = room.play(
      path.length,
      (step) => Object.assign(unit, { x: path[step - 1] }),
      () => me.viewer.explain(unit).tier,
    );
    assert.deepEqual(observed, [0, 0, 1, 1, 0, 1, 2, 2, 0]);
  });

  it("speeds up when it is the viewer that comes closer", () => {
    room.spawn("other", 40);
    room.patch();
    me.unit.x = 30;
    assert.equal(updatesIn(8, "other"), 8);
  });

  it("measures to an entity's edge, and from the nearest followed target", () => {
    room = open({ tiers, units: { size: (unit) => unit.size } });
    me = room.player("me");
    me.viewer.follow(me.unit, { x: -40, y: 0 });
    room.spawn("giant", 40, 0, { size: 30 });
    room.spawn("watched", -45);
    room.patch();
    assert.deepEqual([updatesIn(8, "giant"), updatesIn(8, "watched")], [8, 8]);
  });

  it("updates a distant pin at the slowest rate", () => {
    me.viewer.pin(room.spawn("friend", 1000));
    room.patch();
    assert.equal(updatesIn(24, "friend"), 6);
  });

  it("never delays followed entities, global state, entries or removals", () => {
    room = open({ tiers: [{ every: 10 }] });
    me = room.player("me");
    room.play(
      10,
      (step) => {
        Object.assign(me.unit, { hp: step, name: `${step}` });
        room.state.news = `${step}`;
        if (step > 1) room.state.units.delete(`u${step - 1}`);
        room.spawn(`u${step}`, 40);
      },
      (step) => {
        assert.deepEqual([seen(me, "me").hp, seen(me, "me").name, me.state.news], [step, `${step}`, `${step}`]);
        assert.deepEqual(keysOf(me), ["me", `u${step}`]);
      },
    );
  });
});
