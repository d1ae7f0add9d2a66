import assert from "node:assert/strict";
import { InterestSerializer } from "colyseus-interest";
import { registerInterest } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { seeded } from "../../../bench/random.js";
import { clientSchema } from "../../support/arena.js";
import { silently } from "../../support/console.js";
import { define, LINE, make, schema, sdk } from "../../support/schemas.js";
import { bytesOf, contains, Item, keysOf, Skirmish, seen, Unit } from "../../support/skirmish.js";

const Sparse = define("Sparse", { unset: "string", units: { type: { map: Unit }, view: true } });

/** The instances and collections that can be reached from a decoded state. */
function reachable(value, found = new Set()) {
  if (typeof value !== "object" || value === null || found.has(value)) return found;
  found.add(value);
  const children = value.forEach
    ? [...value.values()]
    : ["units", "props", "leader", "bag", "target"].map((name) => value[name]);
  for (const child of children) reachable(child, found);
  return found;
}

describe('wire: "schema"', () => {
  let room = null;
  let me = null;
  const start = (options) => {
    room = new Skirmish({ wire: "schema", ...options });
    me = room.player("me");
  };
  beforeEach(() => {
    // Other tests have put the plugin's decoder in its place.
    sdk.registerSerializer("schema", sdk.SchemaSerializer);
    start();
  });
  after(() => registerInterest(sdk));

  it("has the stock id, and filters for the unmodified decoder", () => {
    room.spawn("near", 50, 0, { name: "Ada" });
    room.spawn("faraway", 51, 0, { name: "Grace" });
    room.patch();
    assert.deepEqual([room.interest.id, me.room.serializer.constructor], ["schema", sdk.SchemaSerializer]);
    assert.deepEqual([keysOf(me), seen(me, "near").name], [["me", "near"], "Ada"]);
    assert.deepEqual(
      ["Ada", "Grace", "faraway"].map((text) => contains(me, text)),
      [true, false, false],
    );
  });

  it("refuses datagrams at start-up", () => {
    const options = { radius: 50, collections: { units: {} }, wire: "schema" };
    assert.throws(() => new InterestSerializer({ ...options, datagrams: {} }), /datagrams.*use wire: "compact"/s);
    assert.equal(new InterestSerializer({ ...options, datagrams: false }).id, "schema");
  });

  it("sends nothing for changes below the precision, and lets no error add up", () => {
    start({ units: { precision: { x: 1, heading: { angleBits: 4 } } } });
    const sizes = room.play(
      100,
      (step) => Object.assign(me.unit, { x: step * 0.03, heading: step * 0.001 }),
      () => {
        assert.ok(Math.abs(seen(me, "me").x - me.unit.x) <= 0.5);
        return bytesOf(me);
      },
    );
    assert.equal(sizes.filter(Boolean).length, 3);
  });

  it("decodes into the client's own classes", () => {
    const classesOf = ({ Schema, type }) => {
      class Dot extends Schema {}
      class Board extends Schema {}
      for (const axis of ["x", "y"]) type("int8")(Dot.prototype, axis);
      type({ map: Dot })(Board.prototype, "units");
      return { Dot, Board };
    };
    const [server, own] = [schema, clientSchema].map(classesOf);
    const state = make(server.Board, { units: new schema.MapSchema({ me: make(server.Dot, { x: 1, y: 2 }) }) });
    const board = new TestRoom({ sdk, state, wire: "schema", radius: 50, collections: { units: {} } });
    const dot = seen(board.join("me", { rootClass: own.Board }), "me");
    assert.deepEqual([dot.constructor, dot.x, dot.y], [own.Dot, 1, 2]);
  });

  it("grants and revokes @view fields", () => {
    const view = new schema.StateView();
    Object.assign(me.unit, { gold: 9 });
    me.client.view = view;
    const actions = [() => {}, () => view.add(me.unit), () => view.remove(me.unit)];
    const shown = room.play(
      3,
      (step) => actions[step - 1](),
      () => seen(me, "me").gold,
    );
    assert.deepEqual(shown, [undefined, 9, undefined]);
  });

  for (const [which, register] of [
    ["the stock decoder", () => {}],
    ["a client that registered the plugin for other rooms", () => registerInterest(sdk)],
  ]) {
    it(`serves ${which} when all the state's fields are unset or private`, () => {
      register();
      const state = make(Sparse, { units: new schema.MapSchema() });
      state.units.set("me", make(Unit, { x: 0, y: 0 }));
      const sparse = new TestRoom({ sdk, state, wire: "schema", radius: 50, collections: { units: {} } });
      silently(() => {
        const client = sparse.join("me");
        client.reconnect();
        assert.deepEqual([client.state.unset, keysOf(client)], [undefined, []]);
      });
    });
  }

  if (LINE === "0.18") {
    it("sends an input room's heartbeat, and the own entity exactly", () => {
      start({ timed: true, units: { precision: { x: 1 } } });
      room.patch(2);
      assert.equal(bytesOf(me), 9);
      room.play(1, () => Object.assign(me.unit, { x: 0.123 }));
      assert.equal(seen(me, "me").x, 0.123);
    });
  }

  const delayed = { teleport: {}, tiers: [{ within: 20, every: 1 }, { every: 3 }], bytesPerTick: 150 };
  for (const [what, options, reconnects] of [
    ["references", {}, false],
    ["references and reconnections", {}, true],
    ["references, reconnections, tiers and a budget", delayed, true],
  ]) {
    it(`keeps the decoder's table to what is reachable over long churn with ${what}`, () => {
      start(options);
      const random = seeded(1);
      const { state } = room;
      const anyKey = () => `u${random.int(20)}`;
      const anyUnit = () => state.units.get(anyKey());
      const edits = [
        () => room.spawn(anyKey(), random.between(-90, 90)),
        () => state.units.delete(anyKey()),
        () => Object.assign(state, { leader: anyUnit() }),
        () => Object.assign(me.unit, { x: random.between(-60, 60) }),
        (unit) => Object.assign(unit, { x: random.between(-90, 90) }),
        (unit) => {
          // The stock decoder counts references, so it cannot free a cycle that goes while the client is away.
          const target = anyUnit();
          if (!reconnects || !reachable(target).has(unit)) unit.target = target;
        },
        (unit) => Object.assign(unit, { bag: new schema.MapSchema() }),
        (unit) => unit.bag.set(`item${random.int(3)}`, make(Item, { count: 1 })),
        (unit) => unit.bag.delete(`item${random.int(3)}`),
      ];
      const churn = (step) => {
        for (let i = 0; i < 5; i++) random.pick(edits)(anyUnit() ?? me.unit);
        if (reconnects && step % 30 === 20) me.drop();
        if (reconnects && step % 30 === 25) silently(() => me.reconnect());
      };
      room.play(1500, churn, (step) => {
        assert.equal(me.room.serializer.decoder.root.refs.size, reachable(me.state).size, `in patch ${step}`);
      });
      room.patch(50);
      const known = [...state.units].filter(([, unit]) => me.viewer.sees(unit)).map(([key]) => key);
      assert.deepEqual(keysOf(me), known.sort());
    });
  }
});
