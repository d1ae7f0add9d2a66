/** The built client, as game engines and UI frameworks treat it. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";
import Babel from "@babel/standalone";
import { reactive, readonly } from "@vue/reactivity";
import { interestOf, registerInterest } from "colyseus-interest/client";
import { assertClose } from "../support/arena.js";
import { LINE, make, schema, sdk } from "../support/schemas.js";
import { comingsAndGoings, Item, keysOf, Skirmish, seen } from "../support/skirmish.js";

const built = readFileSync(fileURLToPath(import.meta.resolve("colyseus-interest/client")), "utf8");

/** Runs the client with none of a browser's or Node's globals but `console`, and with a clock that the test sets. */
function load(options, clock) {
  const { code } = Babel.transform(built, { presets: [["env", { modules: "cjs", ...options }]] });
  const exports = {};
  // Schema adds `Symbol.metadata` in the realm that it runs in.
  runInNewContext(`Date.now = clock;${code}`, { exports, console, clock, Symbol });
  return exports;
}

describe("the built client", () => {
  after(() => registerInterest(sdk));

  it("spreads nothing into an array or a call, which a loose build gets right for arrays only", () => {
    const lines = [];
    const SpreadElement = ({ node, parent }) => {
      if (parent.type !== "ObjectExpression") lines.push(built.split("\n")[node.loc.start.line - 1].trim());
    };
    Babel.transform(built, { code: false, plugins: [() => ({ visitor: { SpreadElement } })] });
    assert.deepEqual(lines, []);
  });

  it("keeps the names of its classes, methods and functions, for stack traces", () => {
    const names = [];
    const note = ({ node, parent }) =>
      names.push((node.key ?? node.id ?? parent.key ?? parent.id ?? parent.left?.property)?.name);
    Babel.transform(built, { code: false, plugins: [() => ({ visitor: { Function: note, Class: note } })] });
    for (const name of ["FrameReader", "readEntry", "cutDropped", "sendAck", "heal"])
      assert.ok(names.includes(name), name);
    assert.deepEqual(
      names.filter((name) => name?.length < 3),
      [],
    );
  });

  for (const [title, options] of [
    ["ES5", {}],
    ["loose ES5", { loose: true }],
  ]) {
    describe(`compiled to ${title}, with no global performance`, () => {
      let client = null;
      let now = 1000;
      before(() => {
        client = load(options, () => now);
      });
      const open = (roomOptions) => {
        const room = new Skirmish(roomOptions);
        const Decoder = client.registerInterest(sdk);
        const me = room.player("me");
        assert.ok(me.room.serializer instanceof Decoder && me.room.serializer instanceof sdk.SchemaSerializer);
        return { room, me };
      };

      it("joins, plays, reconnects and takes a new state", () => {
        const { room, me } = open({ teleport: {}, datagrams: LINE === "0.18" && {} });
        const interest = client.interestOf(me.room);
        const log = comingsAndGoings(me);
        interest.onSettled(() => log.push("settled"));
        const other = room.spawn("other", 1, 0, { name: "Ada", target: me.unit });
        other.bag.set("coin", make(Item, { count: 1 }));
        room.play(20, (step) => {
          now += 50;
          other.y = step;
        });
        const drawn = seen(me, "other");
        assertClose(interest.velocity(drawn).y, 20, 0.1);
        assert.ok(interest.sample(drawn, "y") > 18 && interest.sample(drawn, "y") < 20);

        me.unit.bag.set("coin", other.bag.get("coin"));
        room.patch();
        me.drop();
        room.play(1, () => Object.assign(other, { name: "Grace" }));
        me.reconnect();
        assert.deepEqual(me.state.toJSON(), room.state.toJSON());
        assert.equal(seen(me, "other"), drawn);

        room.play(1, () => Object.assign(other, { x: 500 }));
        assert.equal(interest.removalReason(drawn), "left");
        assert.deepEqual(log.slice(0, 2), ["+other", "settled"]);

        room.state = make(room.state.constructor, { units: new schema.MapSchema(), props: new schema.MapSchema() });
        room.spawn("me", 5);
        room.patch();
        assert.deepEqual([keysOf(me), seen(me, "me").x], [["me"], 5]);
      });

      it("reads a stock room", () => {
        const { room, me } = open({ wire: "schema" });
        room.play(1, () => Object.assign(me.unit, { x: 3 }));
        assert.equal(seen(me, "me").x, 3);
      });
    });
  }
});

describe("interestOf, given proxies", () => {
  let now = null;
  beforeEach(() => {
    now = 1000;
    performance.now = () => now;
  });
  afterEach(() => delete performance.now);

  for (const [title, wrap] of [
    ["Vue's reactive ones", reactive],
    ["Vue's read-only ones", (value) => readonly(reactive(value))],
    ["plain ones", (value) => new Proxy(value, {})],
  ]) {
    it(`answers for ${title} as for the room and the entity`, () => {
      const room = new Skirmish();
      const me = room.player("me");
      const unit = room.spawn("other", 1);
      room.patch();
      const interest = interestOf(wrap(me.room));
      assert.equal(interestOf(me.room), interest);
      const entity = seen(me, "other");
      const proxy = wrap(entity);
      assert.notEqual(proxy, entity);
      room.play(5, (step) => {
        now += 50;
        unit.y = step;
      });
      assert.ok(interest.sample(proxy, "y") < 5);
      assert.equal(interest.sample(proxy, "y"), interest.sample(entity, "y"));
      assert.deepEqual(interest.velocity(proxy), { x: 0, y: 20 });
      room.play(1, () => Object.assign(unit, { x: 500 }));
      assert.equal(interest.removalReason(proxy), "left");
    });
  }
});
