import assert from "node:assert/strict";
import { bytesOf, FAR, joinAt, onBothWires, put, quietly, viewerOf } from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { LINE, schema } from "../../support/schemas.js";
import { StockRoom } from "../../support/stock-room.js";

const { t } = schema;
const range = (length) => Array.from({ length }, (_, n) => n);
const numbersOf = (list) => [...(list?.values() ?? [])].map(({ n }) => n).sort((a, b) => a - b);

const KINDS = {
  stream: [(Item) => t.stream(Item), (list, item) => list.add(item), (list, item) => list.remove(item)],
  map: [
    (Item) => t.map(Item).stream(),
    (list, item) => list.set(`k${item.n}`, item),
    (list, item) => list.delete(`k${item.n}`),
  ],
  set: [(Item) => t.set(Item).stream(), (list, item) => list.add(item), (list, item) => list.delete(item)],
};

function suite(open) {
  /** `items` is the stream. */
  function start({ kind = "stream", isFiltered, maxPerTick = 3, isStock = false, options = {} }) {
    const [declare, insert, takeOut] = KINDS[kind];
    const Item = schema.schema({ x: t.number(), y: t.number(), n: t.number(), text: t.string() }, "Item");
    const Unit = schema.schema({ x: t.number(), y: t.number(), secret: t.string().view() }, "Unit");
    const state = new (schema.schema({ units: t.map(Unit), items: declare(Item) }, "State"))();
    state.items.maxPerTick = maxPerTick;
    const collections = isFiltered ? { units: {}, items: {} } : { units: {} };
    const room = isStock ? new StockRoom(state) : open(state, { collections, ...options });
    const join = (view?) =>
      isStock ? room.join("me", view) : joinAt(room, "me", 0, { onJoin: (client) => Object.assign(client, { view }) });
    const add = (n, values = {}) => {
      const item = new Item({ x: 1, y: 0, n, ...values });
      insert(state.items, item);
      return item;
    };
    const trace = (me, patches) =>
      range(patches).map(() => {
        room.patch();
        return numbersOf(me.state.items);
      });
    return { state, room, Unit, join, add, trace, remove: (item) => takeOut(state.items, item) };
  }

  function subscribed(items, priority?) {
    const view = new schema.StateView();
    view.subscribe(items, priority);
    return view;
  }

  const scripts = {
    "without a view, the oldest go first"({ state, join, add, remove, trace }) {
      state.items.priority = (_view, { n }) => n;
      const me = join();
      const items = range(11).map((n) => add(n));
      const first = trace(me, 1);
      remove(items[0]);
      remove(items[4]);
      return [...first, ...trace(me, 4)];
    },
    "the stream's priority gets the view, and is asked in every patch"({ state, join, add, trace }) {
      state.items.priority = (view, { n }) => -Math.abs(n - view.anchor);
      const view = Object.assign(subscribed(state.items), { anchor: 9 });
      const me = join(view);
      for (const n of range(11)) add(n);
      const first = trace(me, 1);
      view.anchor = 2;
      return [...first, ...trace(me, 4)];
    },
    "a subscription's priority comes before the stream's"({ state, join, add, trace }) {
      state.items.priority = (_view, { n }) => -n;
      const me = join(subscribed(state.items, ({ n }) => n));
      for (const n of range(11)) add(n);
      return trace(me, 5);
    },
    "items go in the order of their grants, and a new maxPerTick holds at once"({ state, join, add, trace }) {
      const view = new schema.StateView();
      view.add(state);
      const me = join(view);
      for (const item of range(11)
        .map((n) => add(n))
        .reverse())
        view.add(item);
      const first = trace(me, 1);
      state.items.maxPerTick = 5;
      return [...first, ...trace(me, 3)];
    },
  };

  for (const isFiltered of [false, true]) {
    const which = isFiltered ? "filtered" : "not filtered";
    for (const kind of Object.keys(KINDS)) {
      for (const [title, script] of Object.entries(scripts)) {
        quietly(`a ${kind} that is ${which}, as with the stock serializer: ${title}`, () => {
          const ours = script(start({ kind, isFiltered }));
          assert.equal(ours[0].length, 3);
          assert.deepEqual(ours, script(start({ kind, isFiltered, isStock: true })));
        });
      }
    }

    quietly(`${which}: a late client gets every item at that pace, and keeps them when it reconnects`, () => {
      const { room, join, add, trace } = start({ isFiltered });
      for (const n of range(14)) add(n);
      room.patch(10);
      const me = join();
      assert.deepEqual([numbersOf(me.state.items), ...trace(me, 1)], [range(3), range(6)]);
      assert.equal(room.interest.stats().clients.me.deferred, 8);
      me.reconnect();
      assert.deepEqual([numbersOf(me.state.items), ...trace(me, 2)], [range(9), range(12), range(14)]);
    });

    quietly(`${which}: additions wait for a busy budget, best first, and none is lost`, () => {
      const game = start({ isFiltered, maxPerTick: 32, options: { bytesPerTick: 400 } });
      const { state, room } = game;
      const units = range(150).map((n) => put(state.units, `u${n}`, game.Unit));
      const me = game.join(subscribed(state.items, ({ n }) => n));
      room.patch(50);
      for (const n of range(40)) game.add(n, { text: "!".repeat(60) });
      for (let patch = 0; patch < 200 && me.state.items.size < 40; patch++) {
        for (const [n, unit] of units.entries()) unit.assign({ x: Math.sin(n * patch), y: Math.cos(n + patch) });
        room.patch();
        assert.ok(bytesOf(me) <= 400, `${bytesOf(me)} bytes`);
        assert.deepEqual(numbersOf(me.state.items), range(40).slice(40 - me.state.items.size));
      }
      assert.deepEqual(numbersOf(me.state.items), range(40));
    });

    quietly(`${which}: an item that is larger than the budget still arrives`, () => {
      const { room, join, add, trace } = start({ isFiltered });
      const me = join();
      viewerOf(room, me).bytesPerTick = 100;
      add(0, { text: "!".repeat(500) });
      add(1);
      assert.deepEqual(trace(me, 10).at(-1), [0, 1]);
    });

    it(`${which}: an item whose priority throws goes last, with one warning`, () => {
      const { state, join, add, trace } = start({ isFiltered });
      const me = join(subscribed(state.items, ({ n }) => (n === 0 ? assert.fail("no rank") : 1)));
      for (const n of range(4)) add(n);
      const logs = logsOf(() => assert.deepEqual(trace(me, 2), [[1, 2, 3], range(4)]));
      assert.equal(logs.length, 1);
      assert.match(logs[0], /priority function threw.*no rank/s);
    });
  }

  quietly("a streamed map of numbers keeps its pace, as with the stock serializer", () => {
    const [ours, stock] = [open, (state) => new StockRoom(state)].map((begin) => {
      const Unit = schema.schema({ x: t.number(), y: t.number() }, "Unit");
      const state = new (schema.schema({ units: t.map(Unit), scores: t.map("number").stream() }, "State"))();
      const room = begin(state);
      const me = room.join("me");
      for (const n of range(70)) state.scores.set(`k${n}`, n);
      return range(4).map(() => {
        room.patch();
        return me.state.scores.toJSON();
      });
    });
    assert.equal(Object.keys(ours[0]).length, 32);
    assert.deepEqual(ours, stock);
  });

  quietly("entities out of range take no turn in a filtered stream", () => {
    const { join, add, trace } = start({ isFiltered: true });
    const me = join();
    for (const n of range(20)) add(100 + n, { x: FAR });
    for (const n of range(4)) add(n);
    assert.deepEqual(trace(me, 2), [range(3), range(4)]);
  });

  quietly("a stream inside an entity keeps its pace when the entity enters view", () => {
    const Item = schema.schema({ n: t.number() }, "Item");
    const Unit = schema.schema({ x: t.number(), y: t.number(), items: t.stream(Item) }, "Unit");
    const state = new (schema.schema({ units: t.map(Unit) }, "State"))();
    const unit = put(state.units, "a", Unit, { x: FAR });
    unit.items.maxPerTick = 2;
    for (const n of range(5)) unit.items.add(new Item({ n }));
    const room = open(state);
    const me = joinAt(room, "me");
    unit.x = 1;
    for (const count of [2, 4, 5]) {
      room.patch();
      assert.deepEqual(numbersOf(me.state.units.get("a").items), range(count));
    }
  });
}

if (LINE === "0.18") onBothWires("a stream's pace", suite);
