/** Clients that pass a root class from another build than the server's. */
import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { build, clientSchema, FAR, joinAt, put, quietly, XY } from "../support/arena.js";
import { logsOf, silently } from "../support/console.js";
import { make, schema, sdk } from "../support/schemas.js";

function declare(host, name, fields, Base = host.Schema) {
  const Class = { [name]: class extends Base {} }[name];
  for (const [field, type] of Object.entries(fields)) host.type(type)(Class.prototype, field);
  return Class;
}

function open(state, collections = { units: {} }) {
  return new TestRoom({ sdk, state, radius: 10, teleport: false, collections });
}

describe("subclasses with equal fields", () => {
  /** The names are those of the root, the base, the cat and the fox. */
  function load(host, [root, base, cat, fox], { hasDog = false } = {}) {
    const Animal = declare(host, base, XY);
    if (hasDog) declare(host, "Dog", { trick: "string" }, Animal);
    const [Cat, Fox] = [cat, fox].map((name) => declare(host, name, { lives: "uint8" }, Animal));
    return { Cat, Fox, State: declare(host, root, { units: { map: Animal } }) };
  }

  for (const [title, serverNames, clientNames, serverOptions] of [
    ["a minifier gave them each other's names", ["r", "s", "t", "u"], ["n", "o", "u", "t"]],
    ["it did, and left the other names alike", ["r", "s", "t", "u"], ["r", "s", "u", "t"]],
    ["it did, in a large bundle", ["Aat", "Bat", "Cat", "Dat"], ["Xat", "Yat", "Dat", "Cat"]],
    ["it did, and the client lacks a third", ["r", "s", "t", "u"], ["n", "o", "u", "t"], { hasDog: true }],
    ["all classes have one name", Array(4).fill("Schema"), Array(4).fill("Schema")],
  ]) {
    quietly(`are told apart when ${title}`, () => {
      const server = load(schema, serverNames, serverOptions);
      const own = load(clientSchema, clientNames);
      const state = build(server.State);
      put(state.units, "fox", server.Fox);
      put(state.units, "cat", server.Cat);
      const { units } = joinAt(open(state), "me", 0, { rootClass: own.State }).state;
      assert.ok(units.get("cat") instanceof own.Cat && units.get("fox") instanceof own.Fox);
    });
  }
});

describe("a server that has appended fields", () => {
  function load(host, isNewer) {
    const newer = (fields) => (isNewer ? fields() : {});
    const Item = declare(host, "Item", { count: "uint8", ...newer(() => ({ rarity: "string" })) });
    const Badge = isNewer && declare(host, "Badge", { level: "uint8", item: Item });
    const Unit = declare(host, "Unit", {
      ...XY,
      bag: { map: Item },
      ...newer(() => ({ mana: "number", title: "string", badges: { array: Badge } })),
    });
    const Cat = declare(host, "Cat", { lives: "uint8", toy: Item, ...newer(() => ({ purr: "uint8" })) }, Unit);
    const Boss = isNewer && declare(host, "Boss", { rage: "uint8" }, Unit);
    const State = declare(host, "State", {
      units: { map: Unit },
      round: "uint8",
      ...newer(() => ({ weather: "string", bosses: { map: Unit }, champion: Unit })),
    });
    return { Item, Badge, Unit, Cat, Boss, State };
  }

  it("still serves an older client, which warns once and gets all the fields that it has", () => {
    const { Item, Badge, Unit, Cat, Boss, State } = load(schema, true);
    const own = load(clientSchema, false);
    const state = build(State, { round: 1, weather: "rain", champion: build(Boss, { rage: 1 }) });
    const item = make(Item, { count: 1, rarity: "rare" });
    const unit = put(state.units, "unit", Unit, { mana: 5, title: "Sir" });
    unit.badges.push(make(Badge, { level: 1, item }));
    const cat = put(state.units, "cat", Cat, { mana: 6, lives: 9, purr: 1 });
    const boss = put(state.bosses, "boss", Boss, { rage: 2 });
    const room = open(state, { units: {}, bosses: {} });
    let me = null;
    const logs = logsOf(() => {
      me = joinAt(room, "me", 0, { rootClass: own.State });
    });
    assert.equal(logs.length, 1);
    assert.match(logs[0], /lacks the server's \w+\.\w+, and skips it\. Rebuild the client/);
    interestOf(me.room);

    const known = new Set(["", "units", "round", "unit", "cat", "x", "y", "bag", "coin", "count", "lives", "toy"]);
    const assertInStep = () => {
      const expected = JSON.stringify(state.toJSON(), (key, value) => (known.has(key) ? value : undefined));
      assert.deepEqual(me.state.toJSON(), JSON.parse(expected));
    };
    assertInStep();
    assert.ok(me.state.units.get("cat") instanceof own.Cat);
    for (const edit of [
      () => Object.assign(cat, { x: 1, mana: 7, lives: 8, purr: 2, toy: make(Item, { count: 2 }) }),
      () => Object.assign(state, { round: 2, weather: "sun", champion: undefined }),
      () => unit.bag.set("coin", item),
      () => Object.assign(item, { count: 3, rarity: "common" }),
      () => Object.assign(unit, { y: 2, title: undefined, badges: new schema.ArraySchema() }),
      () => Object.assign(boss, { x: 1 }),
      () => Object.assign(boss, { x: FAR }),
      () => Object.assign(cat, { lives: undefined, toy: undefined }),
    ]) {
      edit();
      silently(() => room.patch());
      assertInStep();
    }
    me.drop();
    Object.assign(cat, { mana: 1, lives: 3 });
    room.patch();
    logsOf(() => me.reconnect());
    assertInStep();
  });

  quietly("that it has since taken back still serves a newer client", () => {
    const { Cat, State } = load(schema, false);
    const state = build(State, { round: 1 });
    const cat = put(state.units, "cat", Cat, { lives: 9 });
    const room = open(state);
    const me = joinAt(room, "me", 0, { rootClass: load(clientSchema, true).State });
    cat.lives--;
    room.patch();
    assert.deepEqual(me.state.toJSON(), state.toJSON());
  });
});

describe("a client that has deprecated fields which the server still sends", () => {
  const OLD = ["mana", "title", "pet"];
  function load(host, deprecated) {
    const Pet = declare(host, "Pet", { age: "uint8" });
    const Unit = declare(host, "Unit", { ...XY, mana: "number", title: "string", pet: Pet, name: "string" });
    for (const field of deprecated) host.deprecated()(Unit.prototype, field);
    return { Pet, Unit, State: declare(host, "State", { units: { map: Unit } }) };
  }

  quietly("skips them, and gets the rest", () => {
    const { Pet, Unit, State } = load(schema, []);
    const state = build(State);
    const unit = put(state.units, "unit", Unit, { mana: 5, title: "Sir", pet: make(Pet, { age: 1 }), name: "Ada" });
    const room = open(state);
    const me = joinAt(room, "me", 0, { rootClass: load(clientSchema, OLD).State });
    assert.deepEqual(me.state.toJSON(), { units: { unit: { x: 0, y: 0, name: "Ada" } } });
    Object.assign(unit, { y: 2, mana: 6, title: "Dame", pet: make(Pet, { age: 2 }), name: "Eve" });
    room.patch();
    assert.deepEqual(me.state.toJSON(), { units: { unit: { x: 0, y: 2, name: "Eve" } } });
    unit.x = FAR;
    room.patch();
    assert.equal(me.state.units.size, 0);
  });
});
