import assert from "node:assert/strict";
import { InterestSerializer } from "colyseus-interest";
import { TestRoom } from "colyseus-interest/testing";
import {
  build,
  clientSchema,
  FAR,
  joinAt,
  keysOf,
  onBothWires,
  put,
  quietly,
  stateWith,
  watch,
  XY,
} from "../support/arena.js";
import { bareClient, connect } from "../support/bare.js";

import { define, schema, sdk } from "../support/schemas.js";
import { StockRoom } from "../support/stock-room.js";

const Unit = define("Unit", { ...XY, hp: "uint8" });

onBothWires("the habits of clients", (open, wire) => {
  function start(options) {
    const state = stateWith({ units: { map: Unit } });
    const own = put(state.units, "me", Unit, { hp: 1 });
    const other = put(state.units, "other", Unit, { x: FAR, hp: 7 });
    const room = open(state, options);
    const me = room.join("me");
    return { state, room, me, own, other, $: sdk.getStateCallbacks(me.room) };
  }

  quietly("polling finds the same instance, with current values", () => {
    const { room, me, own } = start();
    const polled = me.state.units.get("me");
    for (let x = 1; x < 5; x++) {
      own.x = x;
      room.patch();
      assert.equal(me.state.units.get("me"), polled);
      assert.equal(polled.x, x);
    }
  });

  quietly("Object.assign copies what it copies from a stock client's entity", () => {
    const { room, me, other } = start();
    other.x = 2;
    room.patch();
    const { x, y, hp } = Object.assign({}, me.state.units.get("other"));
    const stock = new StockRoom(stateWith({ units: { map: Unit } }));
    put(stock.state.units, "other", Unit, { x: 2, hp: 7 });
    const expected = Object.assign({}, stock.join("me").state.units.get("other"));
    assert.deepEqual([x, y, hp], [expected.x, expected.y, expected.hp]);
  });

  quietly("listen's previous value is undefined on each entry", () => {
    const { room, me, other, $ } = start();
    const calls = [];
    $(me.state).units.onAdd((unit) => $(unit).listen("hp", (...values) => calls.push(values)), false);
    for (const change of [{ x: 1 }, { hp: 8 }, { x: FAR }, { hp: 9 }, { x: 1 }]) {
      Object.assign(other, change);
      room.patch();
    }
    assert.deepEqual(calls, [
      [7, undefined],
      [8, 7],
      [9, undefined],
    ]);
  });

  quietly("a client's own player is removed only when the server deletes it", () => {
    const { state, room, me, own } = start({ teleport: {}, visible: () => false });
    const events = watch(me);
    for (const x of [5e5, -5e5, 3]) {
      own.x = x;
      room.patch();
    }
    room.interest.viewer(me.client).radius = 0;
    room.patch(30);
    assert.deepEqual(events(), []);
    state.units.delete("me");
    room.patch();
    assert.deepEqual(events(), ["-me"]);
  });

  quietly("the serializer and the decoder run with no room", () => {
    const state = stateWith({ units: { map: Unit } });
    const own = put(state.units, "me", Unit);
    put(state.units, "far", Unit, { x: FAR });
    const serializer = new InterestSerializer({ wire, radius: 10, teleport: false, collections: { units: {} } });
    serializer.reset(state);
    const me = connect(serializer, "me");
    const joining = { ...bareClient("joining"), state: 0 };
    assert.deepEqual(keysOf(me.state.units), ["me"]);
    own.x = FAR;
    serializer.applyPatches([me.client, joining], state);
    assert.deepEqual(me.state.toJSON(), state.toJSON());
    assert.deepEqual(joining.frames, []);
  });
});

describe("a root class passed to join", () => {
  const SUBCLASSES = { Cat: { lives: "uint8" }, Dog: { trick: "string" }, Fox: { lives: "uint8" } };

  /** Each call is another program's copy of the classes. */
  function load(host, order, fields = XY) {
    const declare = (name, own, Base = host.Schema) => {
      const Class = { [name]: class extends Base {} }[name];
      for (const [field, type] of Object.entries(own)) host.type(type)(Class.prototype, field);
      return Class;
    };
    const Animal = declare("Animal", fields);
    const subclasses = order.map((name) => [name, declare(name, SUBCLASSES[name], Animal)]);
    return { ...Object.fromEntries(subclasses), State: declare("State", { units: { map: Animal } }) };
  }

  function start() {
    const { State, Cat, Dog, Fox } = load(schema, ["Cat", "Dog", "Fox"]);
    const state = build(State);
    put(state.units, "cat", Cat, { lives: 9 });
    put(state.units, "fox", Fox, { lives: 1 });
    const dog = put(state.units, "dog", Dog, { trick: "sit", x: FAR });
    return { state, dog, room: new TestRoom({ sdk, state, radius: 10, teleport: false, collections: { units: {} } }) };
  }

  for (const order of [
    ["Cat", "Dog", "Fox"],
    ["Fox", "Cat", "Dog"],
  ]) {
    quietly(`decodes into the client's classes, loaded as ${order.join(", ")}`, () => {
      const { state, room, dog } = start();
      const { State, Cat, Dog, Fox } = load(clientSchema, order);
      const me = joinAt(room, "me", 0, { rootClass: State });
      const events = watch(me);
      dog.x = 1;
      room.patch();
      assert.ok(me.state instanceof State);
      assert.deepEqual(
        ["cat", "dog", "fox"].map((key) => me.state.units.get(key).constructor),
        [Cat, Dog, Fox],
      );
      assert.deepEqual(me.state.toJSON(), state.toJSON());
      assert.deepEqual(events(), ["+dog"]);
    });
  }

  quietly("names a missing subclass when its first instance arrives, and applies nothing of that patch", () => {
    const { state, room, dog } = start();
    const me = joinAt(room, "me", 0, { rootClass: load(clientSchema, ["Cat", "Fox"]).State });
    const before = me.state.toJSON();
    const errors = [];
    me.link = (deliver) => {
      try {
        deliver();
      } catch (error) {
        errors.push(error.message);
      }
    };
    dog.x = 1;
    state.units.get("cat").lives--;
    room.patch();
    dog.x = 2;
    room.patch();
    assert.equal(errors.length, 1);
    assert.match(errors[0], /no class like the server's Dog.*Import it/);
    assert.deepEqual(keysOf(me.state.units), ["cat", "fox"]);
    assert.deepEqual(me.state.toJSON(), before);
  });

  const mismatches = {
    "another type": [{ x: "number", y: "int8" }, /field 1 of Animal is "y: number" there and "y: int8" here/],
    "another order": [{ y: "number", x: "number" }, /field 0 of Animal is "x: number" there and "y: number" here/],
    "a missing first field": [{ y: "number" }, /field 0 of Animal is "x: number" there and "y: number" here/],
  };
  for (const [title, [fields, message]] of Object.entries(mismatches)) {
    it(`refuses classes with ${title}`, () => {
      const rootClass = load(clientSchema, ["Cat", "Dog", "Fox"], fields).State;
      assert.throws(() => joinAt(start().room, "me", 0, { rootClass }), message);
    });
  }
});
