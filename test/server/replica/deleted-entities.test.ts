/** What a place holds that gets an entity in or after the patch that deletes it. */

import assert from "node:assert/strict";
import { build, FAR, holdsText, joinAt, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { survivorsOf } from "../../support/garbage.js";
import { addFields, define, schema } from "../../support/schemas.js";

const Thing = define("Thing", { ...XY, name: "string" });
const Item = define("Item", { owner: Thing }, Thing);
const Unit = define("Unit", { target: Thing, party: { array: Thing }, hand: Item, bag: { array: Item } }, Thing);
addFields(Unit, { gold: { type: "uint8", view: true } });
const Kill = define("Kill", { victim: Thing });
const SECRET = "far away";

onBothWires("a deleted entity", (open) => {
  function play() {
    const maps = { units: { map: Unit }, ground: { map: Item }, cellar: { map: Item } };
    const state = stateWith({ ...maps, leader: Thing, feed: { array: Kill }, shop: { array: Item } });
    const room = open(state, { collections: { units: {}, ground: {}, cellar: {} } });
    const [near, other] = ["near", "other"].map((name) => put(state.units, name, Unit, { name }));
    const far = put(state.units, "far", Unit, { name: SECRET, x: FAR });
    const coin = put(state.ground, "coin", Item, { name: "coin" });
    const me = joinAt(room, "me");
    room.patch();
    const patchInSecret = () => {
      room.patch();
      assert.ok(!holdsText(me, SECRET));
    };
    return { state, room, near, other, far, coin, me, patchInSecret };
  }

  const moves = {
    "an inventory": ({ near, coin }) => near.bag.push(coin),
    "a hand": ({ near, coin }) => Object.assign(near, { hand: coin }),
    "the global state": ({ state, coin }) => state.shop.push(coin),
    "another filtered collection": ({ state, coin }) => state.cellar.set("coin", coin),
  };
  for (const [place, move] of Object.entries(moves)) {
    quietly(`stays hidden when what refers to it moves to ${place}, and back to the ground`, () => {
      const game = play();
      const { state, room, near, far, coin, me, patchInSecret } = game;
      coin.owner = far;
      room.patch();
      state.units.delete("far");
      room.patch();
      state.ground.delete("coin");
      move(game);
      patchInSecret();
      const { bag, hand } = me.state.units.get("near");
      const moved = bag[0] ?? hand ?? me.state.shop[0] ?? me.state.cellar.get("coin");
      assert.deepEqual([moved.name, moved.owner], ["coin", undefined]);
      near.hand = undefined;
      for (const collection of [near.bag, state.shop, state.cellar]) collection.clear();
      state.ground.set("again", coin);
      patchInSecret();
      assert.equal(me.state.ground.get("again").owner, undefined);
    });
  }

  for (const when of ["in the patch that deletes it", "after a join in that patch", "later"]) {
    const assigning = (title, prepare, assign, read) =>
      quietly(`is not sent through ${title} that gets it ${when}`, () => {
        const game = play();
        prepare(game);
        game.room.patch();
        if (when !== "later") assign(game);
        if (when.includes("join")) joinAt(game.room, "visitor");
        game.state.units.delete("far");
        if (when === "later") {
          game.room.patch(2);
          assign(game);
        }
        game.patchInSecret();
        assert.equal(read(game.me.state), undefined);
        game.state.units.set("back", Object.assign(game.far, { x: 0 }));
        game.room.patch();
        assert.equal(read(game.me.state), game.me.state.units.get("back"));
      });
    assigning(
      "a field of the root",
      () => {},
      ({ state, far }) => Object.assign(state, { leader: far }),
      (state) => state.leader,
    );
    assigning(
      "a field deeper in the global state",
      () => {},
      ({ state, far }) => state.feed.push(build(Kill, { victim: far })),
      (state) => state.feed[0].victim,
    );
    assigning(
      "a field that has referred to a living entity, whatever other instances keep there,",
      ({ near, other }) => {
        near.target = other;
        other.target = build(Thing, { name: "a dummy" });
      },
      ({ near, far }) => Object.assign(near, { target: far }),
      (state) => state.units.get("near").target,
    );
    assigning(
      "a new instance's field, which others use for references,",
      ({ coin, near }) => Object.assign(coin, { owner: near }),
      ({ state, far }) => put(state.ground, "arrow", Item, { owner: far }),
      (state) => state.ground.get("arrow").owner,
    );
    assigning(
      "a collection that others use for references",
      ({ other, near }) => other.party.push(near),
      ({ near, far }) => near.party.push(far),
      (state) => state.units.get("near").party[0],
    );
  }

  quietly("is ordinary data from the patch after a pickup on, also for fields that refer to entities", () => {
    const { state, room, near, coin, me } = play();
    near.target = coin;
    room.patch();
    state.ground.delete("coin");
    near.bag.push(coin);
    near.target = undefined;
    room.patch();
    near.target = state.leader = coin;
    room.patch();
    const { bag, target } = me.state.units.get("near");
    assert.deepEqual([bag[0].name, target?.name, me.state.leader?.name], ["coin", "coin", "coin"]);
  });

  quietly("that was the first thing in a field does not make that field one for pickups", () => {
    const { state, room, near, other, far, patchInSecret } = play();
    put(state.ground, "first", Item, { owner: other });
    state.units.delete("other");
    room.patch();
    put(state.ground, "second", Item, { owner: near });
    room.patch();
    put(state.ground, "third", Item, { owner: far });
    state.units.delete("far");
    patchInSecret();
  });

  quietly("is picked up into an inventory that once held an entity for a patch", () => {
    const { state, room, near, coin, me } = play();
    const gem = build(Item, { name: "gem", x: 0, y: 0 });
    near.bag.push(gem);
    room.patch();
    state.ground.set("gem", gem);
    room.patch();
    near.bag.pop();
    room.patch();
    state.ground.delete("coin");
    near.bag.push(coin);
    room.patch();
    assert.equal(me.state.units.get("near").bag[0].name, "coin");
  });

  it("is freed once the pooled instance that referred to it has another target", async () => {
    const { state, room, coin } = play();
    const targets = Array.from({ length: 30 }, (_, i) => {
      state.ground.set("coin", Object.assign(coin, { owner: put(state.units, `target${i}`, Unit) }));
      room.patch();
      state.ground.delete("coin");
      state.units.delete(`target${i}`);
      room.patch();
      return new WeakRef(coin.owner);
    });
    assert.equal(await survivorsOf(targets, 1), 1);
    assert.ok(room.state && coin.owner);
  });

  quietly("passes no grant up to a field that has just got it", () => {
    const { state, room, near, other, far, me } = play();
    Object.assign(near, { target: other, gold: 7 });
    room.patch();
    near.target = far;
    state.units.delete("far");
    me.client.view = new schema.StateView();
    me.client.view.add(far);
    room.patch();
    assert.equal(me.state.units.get("near").gold, undefined);
  });
});

onBothWires("a reference into a filtered collection with @view()", (open) => {
  const World = define("World", { units: { type: { map: Unit }, view: true }, boss: Thing });
  const roots = {
    "beside it": () => [build(World), "units", (state) => state],
    "one level down": () => {
      const state = stateWith({ world: World });
      state.world = build(World);
      return [state, "world.units", ({ world }) => world];
    },
  };
  for (const [where, create] of Object.entries(roots)) {
    quietly(`resolves ${where}, after a join, a reconnection and a first grant`, () => {
      const [state, path, worldOf] = create();
      const room = open(state, { collections: { [path]: {} } });
      const boss = put(worldOf(state).units, "boss", Unit, { name: "boss" });
      worldOf(state).boss = boss;
      const grant = (client) => {
        client.view = new schema.StateView();
        client.view.add(boss);
      };
      const assertResolves = (test) => {
        assert.equal(worldOf(test.state).boss.name, "boss");
        assert.equal(worldOf(test.state).boss, worldOf(test.state).units.get("boss"));
      };
      const early = joinAt(room, "early", 0, { onJoin: grant });
      assertResolves(early);
      const late = joinAt(room, "late");
      room.patch();
      assert.equal(worldOf(late.state).boss, undefined);
      grant(late.client);
      room.patch();
      assertResolves(late);
      early.reconnect("manual");
      assertResolves(early);
    });
  }
});
