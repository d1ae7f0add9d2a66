/** Children that move between entities in view and those that `remember` and `everywhere` keep. */
import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import {
  build,
  FAR,
  joinAt,
  namesOf,
  onBothWires,
  put,
  quietly,
  stateWith,
  viewerOf,
  XY,
} from "../../support/arena.js";
import { hold, packetsOf } from "../../support/packets.js";
import { addFields, define, LINE } from "../../support/schemas.js";

const Gem = define("Gem", { size: "number" });
const Item = define("Item", { count: "number", gem: Gem, marks: ["number"] });
const Unit = define("Unit", { ...XY, hand: Item, belt: [Item] });
addFields(Item, { owner: Unit });

function item(values = {}) {
  return build(Item, { count: 1, gem: build(Gem, { size: 1 }), ...values });
}

/** The client has seen `kept`, at 0, which stays out of view too. `other` is at `FAR`, and does not. */
function scene(open, options, prepare) {
  const state = stateWith({ kept: { map: Unit }, others: { map: Unit } });
  const kept = put(state.kept, "a", Unit);
  const other = put(state.others, "b", Unit, { x: FAR });
  prepare(kept, other, state);
  const room = open(state, { collections: { kept: options, others: {} }, teleport: false });
  const client = joinAt(room, "c");
  const look = (x) => {
    viewerOf(room, client).follow({ x, y: 0 });
    room.patch();
  };
  look(0);
  return { state, kept, other, client, look, copy: client.state.kept.get("a") };
}

function countsIn(items) {
  return Array.from(items, ({ count }) => count);
}

function handOver(from, to) {
  to.hand = from.hand;
  from.hand = undefined;
}

onBothWires("the children of a remembered entity", (open) => {
  const remembering = (prepare) => scene(open, { remember: true }, prepare);

  quietly("are current in the patch in which they come into view elsewhere", () => {
    const { kept, other, client, look } = remembering((kept, _, state) => {
      kept.hand = item();
      put(state.others, "hidden", Unit, { x: 3 * FAR, hand: kept.hand });
    });
    look(2 * FAR);
    handOver(kept, other);
    other.hand.count = 24;
    look(2 * FAR);
    look(FAR);
    assert.equal(client.state.others.get("b").hand.count, 24);
  });

  quietly("are current when they come into view inside a shared instance", () => {
    const { state, kept, other, client, look } = remembering((kept, _, state) => {
      kept.hand = item();
      put(state.others, "hidden", Unit, { x: 3 * FAR }).belt.push(kept.hand, item());
    });
    look(2 * FAR);
    other.hand = state.others.get("hidden").belt[1];
    look(2 * FAR);
    other.hand.gem = kept.hand.gem;
    look(2 * FAR);
    other.hand.gem.size = 7;
    look(2 * FAR);
    look(FAR);
    assert.equal(client.state.others.get("b").hand.gem.size, 7);
  });

  quietly("keep their instance, and all that is in it, when they move into view", () => {
    const { kept, other, client, look, copy } = remembering((kept) => {
      kept.hand = item();
      kept.hand.marks.push(1, 2);
      kept.belt.push(item({ gem: kept.hand.gem }));
    });
    look(FAR);
    handOver(kept, other);
    other.hand.marks.push(3);
    look(FAR);
    const { hand } = client.state.others.get("b");
    assert.deepEqual(hand.toJSON(), { count: 1, gem: { size: 1 }, marks: [1, 2, 3] });
    assert.equal(hand, copy.hand);
  });

  quietly("stop changing in the patch in which the last holder in view loses them", () => {
    const { kept, other, look, copy } = remembering((kept, other) => {
      kept.hand = other.hand = item();
    });
    look(FAR);
    other.hand = undefined;
    kept.hand.count = 24;
    look(FAR);
    assert.equal(copy.hand.count, 1);
  });

  quietly("get a reference that was set in their one patch out of view", () => {
    const { kept, other, look, copy } = remembering((kept) => (kept.hand = item()));
    kept.hand.owner = kept;
    look(2 * FAR);
    other.hand = kept.hand;
    look(0);
    assert.equal(copy.hand.owner, copy);
  });
});

onBothWires("the children of an `everywhere` entity", (open) => {
  const listing = (field, prepare) => scene(open, { everywhere: { fields: [field] } }, prepare);

  quietly("can move into view as it is deleted out of view", () => {
    const { state, kept, other, client, look } = listing("x", (kept) => kept.belt.push(item({ count: 24 })));
    look(FAR);
    other.hand = kept.belt[0];
    state.kept.delete("a");
    look(FAR);
    assert.deepEqual([client.state.kept.size, client.state.others.get("b").hand.count], [0, 24]);
  });

  quietly("can move away as it comes into view under another key", () => {
    const { state, kept, other, look, copy } = listing("x", (kept) => kept.belt.push(item({ count: 24 }), item()));
    look(2 * FAR);
    other.hand = kept.belt.pop();
    state.kept.delete("a");
    state.kept.set("z", kept);
    look(0);
    assert.deepEqual(countsIn(copy.belt), [24]);
  });

  quietly("keep a change that waits for its turn when they become shared", () => {
    for (const wait of [0, 1]) {
      const options = { everywhere: { fields: ["belt"], every: 2 } };
      const { kept, other, look, copy } = scene(open, options, (kept) => kept.belt.push(item()));
      for (let i = 0; i <= wait; i++) look(2 * FAR);
      kept.belt[0].count = 24;
      look(2 * FAR);
      other.hand = kept.belt[0];
      for (let i = 0; i < 2; i++) look(2 * FAR);
      assert.deepEqual(countsIn(copy.belt), [24]);
    }
  });

  quietly("can be added to an array of shared ones as it leaves view", () => {
    const { kept, look, copy } = listing("x", (kept) => {
      kept.hand = item();
      kept.belt.push(kept.hand);
    });
    kept.belt.push(item());
    look(FAR);
    assert.equal(copy.belt, undefined);
    look(0);
    assert.equal(copy.belt.length, 2);
  });

  quietly("can leave a listed array while the client is held back", () => {
    const { kept, other, client, look, copy } = listing("belt", (kept) => kept.belt.push(item(), item({ count: 2 })));
    look(2 * FAR);
    client.bufferedAmount = 1e6;
    other.hand = kept.belt.pop();
    look(2 * FAR);
    client.bufferedAmount = 0;
    look(2 * FAR);
    assert.deepEqual(countsIn(copy.belt), [1]);
  });
});

onBothWires("a child whose numbers travel in datagrams", (open, wire) => {
  if (LINE !== "0.18" || wire !== "compact") return;

  /** Returns the count that the client shows in the hand, when only the other channel has delivered a change to it. */
  const countAfter = (before, after, slowChannel) => {
    const state = stateWith({ units: { map: Unit } });
    const unit = put(state.units, "a", Unit, { hand: before });
    const room = open(state, { datagrams: {} });
    const client = joinAt(room, "c");
    interestOf(client.room);
    room.patch(2);
    unit.x++;
    room.patch();
    assert.equal(packetsOf(client).length, 1);
    hold(client, slowChannel);
    unit.hand = after;
    room.patch();
    return client.state.units.get("a").hand.count;
  };

  quietly("has its own from the start, though the packet is lost", () => {
    assert.equal(countAfter(undefined, item({ count: 2 }), "datagram"), 2);
    assert.equal(countAfter(item(), item({ count: 2 }), "datagram"), 2);
  });

  quietly("keeps its own until it goes, though the packet overtakes the frame", () => {
    assert.equal(countAfter(item(), item({ count: 2 }), "reliable"), 1);
    assert.equal(countAfter(item(), undefined, "reliable"), 1);
  });
});

onBothWires("a filtered array with a remembered entity that has been deleted", (open) => {
  for (const method of ["push", "unshift"]) {
    quietly(`keeps its order as entities come into view that the game added with ${method}`, () => {
      const Named = define("Named", { ...XY, name: "string" });
      const state = stateWith({ units: [Named] });
      const room = open(state, { collections: { units: { remember: true } } });
      const add = (name, x, how = "push") => {
        const unit = build(Named, { name, x, y: 0 });
        state.units[how](unit);
        return unit;
      };
      add("near", 0);
      for (let i = 0; i < 3; i++) add("hidden", FAR);
      add("gone", -8);
      const client = joinAt(room, "c");
      viewerOf(room, client).follow({ x: 8, y: 0 });
      room.patch();
      state.units.splice(1, 4);
      room.patch();
      const added = ["a", "b", "c"].map((name) => add(name, FAR, method));
      room.patch();
      for (const index of [2, 0, 1]) {
        added[index].x = 8;
        room.patch();
      }
      const expected = method === "push" ? ["near", "gone", "a", "b", "c"] : ["c", "b", "a", "near", "gone"];
      assert.deepEqual(namesOf(client.state.units), expected);
    });
  }
});
