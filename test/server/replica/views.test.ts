import assert from "node:assert/strict";
import {
  build,
  FAR,
  holdsText,
  joinAt,
  keysOf,
  onBothWires,
  put,
  quietly,
  stateWith,
  watch,
  XY,
} from "../../support/arena.js";
import { define, fieldsOf, make, schema } from "../../support/schemas.js";
import { StockRoom } from "../../support/stock-room.js";

const [GOLD, ORDERS] = [1, 2];
const Card = define("Card", { name: "string" });
const Diary = define("Diary", { text: "string", pages: { array: "string" } });
const SCALARS = {
  ...XY,
  secret: { type: "string", view: true },
  gold: { type: "uint16", view: GOLD },
  orders: { type: "string", view: ORDERS },
};
const Player = define("Player", {
  ...SCALARS,
  diary: { type: Diary, view: true },
  hand: { type: { map: Card }, view: true },
});
const Open = define("Open", { units: { map: Player }, plan: { type: "string", view: true } });
const Guarded = define("Guarded", { units: { type: { map: Player }, view: true } });
/** Without private children, which stock Colyseus loses or orphans when tags change. */
const Tagged = define("Tagged", { units: { map: define("Soldier", SCALARS) } });

function populate(State) {
  const state = build(State);
  const [a, b] = ["a", "b"].map((key, x) => {
    const diary = build(Diary, { text: `diary of ${key}` });
    return put(state.units, key, fieldsOf(state)[0].type.map, {
      x,
      secret: `secret of ${key}`,
      gold: 10,
      orders: `orders of ${key}`,
      diary,
    });
  });
  return { state, a, b };
}

onBothWires("private data", (open) => {
  function start(State = Open) {
    const world = populate(State);
    const room = open(world.state);
    const view = new schema.StateView();
    const me = joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view }) });
    return { ...world, room, view, me, seen: (key) => me.state.units.get(key) };
  }

  function startStock(State) {
    const world = populate(State);
    const room = new StockRoom(world.state);
    room.patch();
    return { ...world, room, view: new schema.StateView() };
  }

  /** Stock leaves an emptied private collection or child behind on some lines, and none on others. */
  const withoutEmpties = (value) =>
    JSON.parse(
      JSON.stringify(value, (key, item) => (key && ["{}", "[]"].includes(JSON.stringify(item)) ? undefined : item)),
    );

  const scripts = {
    "no grant": [Open, ({ a }) => a.assign({ secret: "new", gold: 11, x: 3 })],
    "a grant, then changes": [
      Open,
      ({ view, a }) => view.add(a),
      ({ a, b }) => [a, b].map((player) => player.assign({ secret: "new", gold: 11 })),
      ({ a }) => a.diary.assign({ text: "dear diary" }),
      ({ a }) => a.diary.pages.push("one"),
    ],
    "a tag that is granted and revoked": [
      Tagged,
      ({ view, a }) => view.add(a, GOLD),
      ({ a }) => a.assign({ gold: 12, orders: "new" }),
      ({ view, a }) => view.remove(a, GOLD),
      ({ a }) => a.assign({ gold: 13 }),
    ],
    "different tags on different entities": [
      Tagged,
      ({ view, a }) => view.add(a, GOLD),
      ({ view, b }) => view.add(b, ORDERS),
    ],
    "a private field of the root": [
      Open,
      ({ state }) => state.assign({ plan: "attack" }),
      ({ view, state }) => view.add(state),
      ({ state }) => state.assign({ plan: "retreat" }),
    ],
    "a card that is added to a granted hand": [
      Open,
      ({ view, a }) => view.add(a),
      ({ view, a }) => view.add(a.hand.set("ace", make(Card, { name: "ace" })).get("ace")),
      ({ a }) => a.hand.delete("ace"),
    ],
    "@view() on the filtered collection": [
      Guarded,
      ({ a }) => a.assign({ x: 2 }),
      ({ view, a }) => view.add(a),
      ({ a, b }) => [a, b].map((player) => player.assign({ y: 3 })),
      ({ view, b }) => view.add(b),
      ({ view, a }) => view.remove(a),
      ({ state }) => state.units.delete("b"),
    ],
  };
  for (const [title, [State, ...steps]] of Object.entries(scripts)) {
    quietly(`matches a stock full state with ${title}`, () => {
      const [ours, stock] = [start(State), startStock(State)];
      for (const step of steps) {
        for (const world of [ours, stock]) {
          step(world);
          world.room.patch();
        }
        // Stock patches depend on the view's history: they can leak a tag or keep a revoked field. Its full states do not.
        const state = stock.room.fullState(stock.view);
        assert.deepEqual(withoutEmpties(ours.me.state.toJSON()), withoutEmpties(state.toJSON()), `after ${step}`);
      }
    });
  }

  quietly("one tag granted on a resting entity arrives without its siblings, and goes when revoked", () => {
    const { room, view, me, a, seen } = start();
    room.patch(3);
    const instance = seen("a");
    view.add(a, GOLD);
    room.patch();
    assert.deepEqual([instance.gold, instance.orders, seen("b").gold], [10, undefined, undefined]);
    assert.equal(holdsText(me, "orders of"), false);
    view.remove(a, GOLD);
    room.patch();
    assert.equal(seen("a"), instance);
    assert.equal(instance.gold, undefined);
  });

  quietly("view.remove clears every private field and keeps the entity", () => {
    const { room, view, a, seen } = start();
    view.add(a);
    view.add(a, GOLD);
    room.patch();
    assert.equal(seen("a").diary.text, "diary of a");
    view.remove(a);
    room.patch();
    assert.deepEqual(withoutEmpties(seen("a").toJSON()), { x: 0, y: 0 });
  });

  quietly("an owner's subtree is in nobody else's bytes, and changes to it cost them no frame", () => {
    const { room, view, me, a, seen } = start();
    view.add(a);
    room.patch();
    assert.equal(holdsText(me, "secret of a"), true);
    const strangers = [
      joinAt(room, "viewless"),
      joinAt(room, "empty", 0, { onJoin: (client) => Object.assign(client, { view: new schema.StateView() }) }),
    ];
    for (const stranger of strangers) assert.equal(holdsText(stranger, " of a"), false);
    room.patch();
    a.assign({ secret: "new", gold: 99 });
    a.diary.pages.push("page");
    a.hand.set("ace", make(Card, { name: "ace" }));
    room.patch();
    assert.deepEqual(seen("a").diary.toJSON(), a.diary.toJSON());
    for (const stranger of strangers) assert.deepEqual(stranger.frames, []);
  });

  for (const State of [Open, Guarded]) {
    quietly(`a grant does not beat distance, and outlasts an absence, in the ${State.name} state`, () => {
      const { room, view, me, a, b, seen } = start(State);
      view.add(b);
      a.x = FAR;
      room.patch();
      view.add(a);
      a.secret = "changed afar";
      room.patch();
      assert.deepEqual(me.frames, []);
      for (const x of [1, FAR, 2]) {
        a.x = x;
        room.patch();
        assert.equal(me.state.units?.get("a")?.secret, x === FAR ? undefined : "changed afar");
      }
      assert.equal(seen("a").diary.text, "diary of a");
    });
  }

  quietly("a grant that is revoked out of range is gone on return", () => {
    const { room, view, a, seen } = start();
    view.add(a, GOLD);
    room.patch();
    a.x = FAR;
    room.patch();
    view.remove(a, GOLD);
    room.patch();
    a.x = 0;
    room.patch();
    assert.deepEqual([seen("a").x, seen("a").gold], [0, undefined]);
  });

  quietly("neither a pin nor seeAll opens a collection with @view()", () => {
    const { room, view, me, a, b } = start(Guarded);
    view.add(a);
    room.interest.viewer(me.client).pin(b).seeAll = true;
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["a"]);
  });

  quietly("a grant on a known entity fires no onAdd or onRemove", () => {
    const { room, view, me, a, seen } = start();
    const events = watch(me);
    view.add(a);
    room.patch();
    assert.deepEqual([seen("a").secret, events()], ["secret of a", []]);
  });

  quietly("clients that share a view both get its grants", () => {
    const { room, view, me, a } = start();
    const mate = joinAt(room, "mate", 0, { onJoin: (client) => Object.assign(client, { view }) });
    room.patch();
    view.add(a, ORDERS);
    room.patch();
    assert.deepEqual(
      [me, mate].map(({ state }) => state.units.get("a").orders),
      ["orders of a", "orders of a"],
    );
  });

  quietly("a view that is replaced or taken away takes its grants along", () => {
    const { room, view, me, a, b, seen } = start();
    const secrets = () => [seen("a").secret, seen("b").secret];
    view.add(a);
    room.patch();
    me.client.view = new schema.StateView();
    me.client.view.add(b);
    room.patch();
    assert.deepEqual(secrets(), [undefined, "secret of b"]);
    me.client.view = undefined;
    room.patch();
    assert.deepEqual(secrets(), [undefined, undefined]);
  });

  quietly("grants hold across a reconnection", () => {
    const { room, view, me, a, seen } = start();
    view.add(a);
    room.patch();
    me.reconnect("manual");
    assert.deepEqual([seen("a").secret, seen("b").secret], ["secret of a", undefined]);
  });

  quietly("a private position filters without being sent", () => {
    const Ghost = define("Ghost", {
      name: "string",
      x: { type: "number", view: true },
      y: { type: "number", view: true },
    });
    const state = stateWith({ units: { map: Ghost } });
    const ghost = put(state.units, "ghost", Ghost, { name: "boo", x: FAR });
    const room = open(state);
    const me = joinAt(room, "me");
    ghost.x = 1;
    room.patch();
    assert.deepEqual(me.state.units.toJSON(), { ghost: { name: "boo" } });
    ghost.x = 2;
    room.patch();
    assert.deepEqual(me.frames, []);
  });
});
