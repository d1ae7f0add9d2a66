import assert from "node:assert/strict";
import { build, joinAt, keysOf, namesOf, onBothWires, put, quietly, XY } from "../../support/arena.js";
import { addFields, define, LINE, make, schema } from "../../support/schemas.js";
import { StockRoom } from "../../support/stock-room.js";

const ORDERS = 1;
const Purse = define("Purse", { coins: { type: "uint8", view: true } });
const Unit = define("Unit", {
  ...XY,
  name: "string",
  gold: { type: "uint16", view: true },
  orders: { type: "string", view: ORDERS },
  purse: Purse,
});
const Aim = define("Aim", { at: Unit });
addFields(Aim, { next: Aim });
addFields(Unit, {
  target: Unit,
  party: { array: Unit },
  rivals: { map: Unit },
  aim: Aim,
  prey: { type: Unit, view: true },
  friends: { type: { array: Unit }, view: true },
  squad: { type: { array: Unit }, view: ORDERS },
});
const State = define("State", { units: { map: Unit }, traitors: { type: { array: Unit }, view: true } });

function newUnit(name, Class = Unit) {
  return build(Class, { x: 0, y: 0, name, gold: 5, orders: "hold", purse: make(Purse, { coins: 1 }) });
}

const references = {
  "a field": (from, to) => Object.assign(from, { target: to }),
  "an array": (from, to) => from.party.push(to),
  "a map": (from, to) => from.rivals.set("worst", to),
  "a child object": (from, to) => Object.assign(from, { aim: make(Aim, { at: to }) }),
  "a private field": (from, to) => Object.assign(from, { prey: to }),
  "a private array": (from, to) => from.friends.push(to),
  "a tagged array": (from, to) => from.squad.push(to),
};

/** The names of the units of which the client has anything private. */
function revealed(units) {
  const isRevealed = ({ gold, orders, purse }) => [gold, orders, purse?.coins].some((value) => value !== undefined);
  return namesOf([...units.values()].filter(isRevealed)).sort();
}

onBothWires("a grant stops at a reference to an entity", (open) => {
  function start(state = build(State)) {
    const room = open(state);
    const view = new schema.StateView();
    const spawn = (name) => state.units.set(name, newUnit(name)).get(name);
    const [a, b, c] = ["a", "b", "c"].map(spawn);
    const join = () => joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view }) });
    return { state, room, view, a, b, c, join };
  }

  function play(state) {
    const world = start(state);
    const me = world.join();
    world.room.patch();
    const secrets = () => {
      world.room.patch();
      return revealed(me.state.units);
    };
    return { ...world, me, secrets };
  }

  for (const [place, refer] of Object.entries(references)) {
    quietly(`in ${place}, in both directions and with any tag`, () => {
      for (const tag of [undefined, ORDERS]) {
        for (const pairs of ["ab", "ba", "ab ba", "ab bc ca", "aa"]) {
          const world = play();
          for (const [from, to] of pairs.split(" ")) refer(world[from], world[to]);
          world.view.add(world.a, tag);
          assert.deepEqual(world.secrets(), ["a"], `${pairs} with the tag ${tag}`);
        }
      }
    });

    quietly(`in ${place}, before the first patch and before the view has a client`, () => {
      const { view, a, b, join } = start();
      refer(a, b);
      refer(b, a);
      view.add(a);
      assert.deepEqual(revealed(join().state.units), ["a"]);
    });

    quietly(`in ${place}, when it is revoked`, () => {
      const { view, a, b, me, secrets } = play();
      refer(a, b);
      refer(b, a);
      for (const unit of [a, b]) view.add(unit);
      assert.deepEqual(secrets(), ["a", "b"]);
      view.remove(a);
      secrets();
      const [seenA, seenB] = ["a", "b"].map((key) => me.state.units.get(key));
      assert.deepEqual([seenA.gold, seenB.gold, seenB.purse.coins], [undefined, 5, 1]);
    });
  }

  quietly("above a granted child", () => {
    const { view, a, b, secrets } = play();
    b.target = a;
    view.add(a.purse, ORDERS);
    assert.deepEqual(secrets(), ["a"]);
  });

  quietly("and still delivers the private references themselves", () => {
    const { view, a, b, c, me, secrets } = play();
    a.prey = b;
    a.friends.push(c);
    a.squad.push(b, c);
    view.add(a);
    view.add(a, ORDERS);
    assert.deepEqual(secrets(), ["a"]);
    const { prey, friends, squad } = me.state.units.get("a");
    assert.equal(prey, me.state.units.get("b"));
    assert.deepEqual([namesOf(friends), namesOf(squad)], [["c"], ["b", "c"]]);
  });

  quietly("and shows no more of a private list than the view's own entities", () => {
    const { state, view, a, b, me, secrets } = play();
    state.traitors.push(a, b);
    view.add(state.units.get("a"));
    assert.deepEqual(secrets(), ["a"]);
    assert.equal(namesOf(me.state.traitors).includes("b"), false);
    view.add(state.traitors);
    assert.deepEqual([secrets(), namesOf(me.state.traitors)], [["a"], ["a", "b"]]);
  });

  quietly("but not at the items of a filtered collection that is granted", () => {
    const { state, view, a, b, secrets } = play();
    a.target = b;
    b.target = a;
    view.add(state.units);
    assert.deepEqual(secrets(), ["a", "b", "c"]);
  });

  quietly("that was deleted and comes back", () => {
    const { state, view, a, b, secrets } = play();
    a.target = b;
    secrets();
    state.units.delete("b");
    view.add(a);
    secrets();
    state.units.set("b", b);
    assert.deepEqual(secrets(), ["a"]);
  });

  for (const [place, refer] of Object.entries(references)) {
    quietly(`in ${place}, on the way up from a deleted entity`, () => {
      for (const patches of [0, 1]) {
        for (const grantOf of [(unit) => unit, (unit) => unit.purse]) {
          const { state, room, view, a, b, secrets } = play();
          refer(a, b);
          room.patch();
          state.units.delete("b");
          room.patch(patches);
          view.add(grantOf(b), ORDERS);
          assert.deepEqual(secrets(), []);
        }
      }
    });
  }

  // The older lines' own walk ends at the first holder without private fields.
  if (LINE === "0.18") {
    quietly("but not on the way up from an item that was picked up", () => {
      const { state, view, a, b, secrets } = play();
      a.party.push(b);
      state.units.delete("b");
      view.add(b.purse);
      assert.deepEqual(secrets(), ["a"]);
    });
  }

  quietly("that is stored only after the grant", () => {
    const { state, view, a, secrets } = play();
    const [d, e] = [newUnit("d"), newUnit("e")];
    a.party.push(d, e);
    view.add(a);
    view.add(e);
    state.units.set("d", d).set("e", e);
    assert.deepEqual(secrets(), ["a", "e"]);
  });

  quietly("from a deleted entity, also in a ring of them", () => {
    const { state, view, a, b, c, secrets } = play();
    view.add(c);
    for (const [from, to] of [
      [a, b],
      [b, a],
    ])
      Object.assign(from, { target: to, prey: c });
    secrets();
    state.units.delete("a");
    state.units.delete("b");
    view.remove(a);
    assert.deepEqual(secrets(), ["c"]);
  });

  quietly("and ends in a ring of plain objects", () => {
    const { view, a, b, secrets } = play();
    a.aim = make(Aim, { at: b });
    a.aim.next = make(Aim);
    a.aim.next.next = a.aim;
    view.add(a.aim.next);
    view.add(a);
    assert.deepEqual(secrets(), ["a"]);
  });

  quietly("but not at an item that was picked up", () => {
    const { state, view, a, b, me, secrets } = play();
    a.party.push(b);
    state.units.delete("b");
    view.add(a);
    secrets();
    assert.equal(me.state.units.get("a").party[0].gold, 5);
  });

  quietly("in a private filtered collection, which stays closed", () => {
    const Guarded = define("Guarded", { units: { type: { map: Unit }, view: true } });
    const { view, a, b, c, me, secrets } = play(build(Guarded));
    a.target = b;
    c.target = a;
    view.add(a);
    secrets();
    assert.deepEqual(keysOf(me.state.units), ["a"]);
  });

  for (const kind of ["array", "set"]) {
    quietly(`of a filtered ${kind}`, () => {
      const state = build(define("State", { units: { [kind]: Unit } }));
      const room = open(state);
      const [a, b, c] = ["a", "b", "c"].map((name) => newUnit(name));
      for (const unit of [a, b, c]) state.units[kind === "set" ? "add" : "unshift"](unit);
      a.target = b;
      c.target = a;
      const view = new schema.StateView();
      room.patch();
      view.add(a);
      const me = joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view }) });
      assert.deepEqual(revealed(me.state.units), ["a"]);
    });
  }

  quietly("by way of the zone that an entity points back to", () => {
    const Dweller = define("Dweller", {}, Unit);
    const Zone = define("Zone", { units: { map: Dweller } });
    addFields(Dweller, { zone: Zone });
    const state = build(define("State", { zones: { map: Zone } }));
    const room = open(state, { collections: { "zones.*.units": {} } });
    const zone = put(state.zones, "north", Zone);
    const [a] = ["a", "b"].map((name) => zone.units.set(name, newUnit(name, Dweller)).get(name).assign({ zone }));
    const view = new schema.StateView();
    view.add(a);
    const me = joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view }) });
    assert.deepEqual(revealed(me.state.zones.get("north").units), ["a"]);
  });

  quietly("in a state that replaced another", () => {
    const { room, me, secrets } = play();
    room.state = build(State);
    const [d, e] = ["d", "e"].map((name) => room.state.units.set(name, newUnit(name)).get(name));
    d.target = e;
    me.client.view = new schema.StateView();
    me.client.view.add(d);
    assert.deepEqual(secrets(), ["d"]);
  });

  if (LINE === "0.18") {
    quietly("in a collection that the view subscribes to", () => {
      const { state, view, a, b, me, secrets } = play();
      view.add(state.traitors);
      state.traitors.push(a);
      view.subscribe(state.traitors);
      state.traitors.push(b);
      assert.deepEqual([secrets(), namesOf(me.state.traitors)], [[], ["a", "b"]]);
      view.add(a);
      view.unsubscribe(state.traitors);
      assert.deepEqual([secrets(), namesOf(me.state.traitors)], [["a"], ["a"]]);
    });
  }

  quietly("only in filtered rooms: a stock room in the same process follows it", () => {
    play();
    const state = build(State);
    const room = new StockRoom(state);
    const [a, b] = ["a", "b", "c"].map((name) => state.units.set(name, newUnit(name)).get(name));
    a.target = b;
    room.patch();
    const view = new schema.StateView();
    view.add(a);
    assert.deepEqual([view.has(b), view.has(b.purse), view.has(state.units.get("c"))], [true, true, false]);
  });
});
