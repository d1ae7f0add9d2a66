import assert from "node:assert/strict";
import { transformSync } from "esbuild";
import {
  assertClose,
  bytesOf,
  clientSchema,
  FAR,
  joinAt,
  keysOf,
  onBothWires,
  put,
  quietly,
  stateWith,
  withoutChatter,
  XY,
} from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { addFields, define, LINE, make, schema, stockValue } from "../../support/schemas.js";
import { StockRoom } from "../../support/stock-room.js";

const Item = define("Item", { name: "string", count: "uint16" });
const Hero = define("Hero", {
  ...XY,
  weapon: Item,
  bag: { map: Item },
  belt: { array: Item },
  path: { array: "int16" },
  badges: { set: "string" },
});

onBothWires("what an entity holds", (open) => {
  function withUnit(Class, values, options) {
    const state = stateWith({ units: { map: Class } });
    const unit = put(state.units, "unit", Class, values);
    const room = open(state, options);
    const me = joinAt(room, "me");
    const assertArrives = () => {
      room.patch();
      assert.deepEqual(me.state.toJSON(), state.toJSON());
    };
    return { room, me, unit, assertArrives, seen: me.state.units.get("unit") };
  }

  quietly("keeps nested maps, arrays, sets and null children current, also after an absence", () => {
    const { room, unit, assertArrives } = withUnit(Hero, { weapon: null });
    assertArrives();
    unit.weapon = make(Item, { name: "axe" });
    unit.bag.set("a", make(Item, { name: "apple", count: 2 }));
    unit.belt.push(make(Item, { name: "key" }), make(Item, { name: "rope" }));
    unit.path.push(1, -2, 3);
    unit.badges.add("brave");
    assertArrives();
    unit.weapon = null;
    unit.bag.get("a").count++;
    unit.belt.shift();
    unit.path[1] = 7;
    unit.badges.delete("brave");
    assertArrives();
    unit.x = FAR;
    room.patch();
    unit.belt[0].count = 9;
    room.patch();
    unit.x = 0;
    assertArrives();
  });

  for (const field of ["bag", "belt"]) {
    quietly(`spends a few bytes on one changed or added item in a ${field} of 200`, () => {
      const { me, unit, seen, assertArrives } = withUnit(Hero);
      const add = (i) => {
        const item = make(Item, { name: `item ${i}`, count: i });
        if (field === "bag") unit.bag.set(`k${i}`, item);
        else unit.belt.push(item);
      };
      for (let i = 0; i < 200; i++) add(i);
      assertArrives();
      const before = [...seen[field].values()];

      [...unit[field].values()][150].count++;
      assertArrives();
      assert.ok(bytesOf(me) <= 10, `a change took ${bytesOf(me)} bytes`);
      add(200);
      assertArrives();
      assert.ok(bytesOf(me) <= 40, `an addition took ${bytesOf(me)} bytes`);
      const after = [...seen[field].values()];
      assert.ok(before.every((item, i) => item === after[i]));
    });
  }

  const limit = LINE === "0.18" ? 63 : 64;
  for (const [title, count, typeAt] of [
    ["40 numeric fields", 40, () => "float32"],
    ["the host's maximum of numeric fields", limit, () => "number"],
    ["the host's maximum of mixed fields", limit, (i) => (i % 2 ? "string" : "int32")],
  ]) {
    quietly(`carries ${title}, with the position last`, () => {
      const names = Array.from({ length: count - 2 }, (_, i) => `f${i}`);
      const Wide = define("Wide", { ...Object.fromEntries(names.map((name, i) => [name, typeAt(i)])), ...XY });
      const valueAt = (i, n) => (typeAt(i) === "string" ? `text ${n}` : i + n);
      const values = (n) => Object.fromEntries(names.map((name, i) => [name, valueAt(i, n)]));
      const { room, me, unit, seen, assertArrives } = withUnit(Wide, values(0), {
        collections: { units: { precision: { [`f${(count - 4) & ~1}`]: 1, y: 0.5 } } },
      });
      names.forEach((name, i) => {
        unit[name] = valueAt(i, 1);
        assertArrives();
      });
      Object.assign(unit, values(2), { x: 1, y: 2 });
      assertArrives();
      unit.y = 3.1;
      room.patch();
      assert.equal(seen.y, 3);
      unit.y = FAR;
      room.patch();
      assert.equal(me.state.units.size, 0);
    });
  }

  const numbers = [0, 1, -1, 0.1, -2.5, 255, 256, 65_536, 2 ** 31, -(2 ** 31), 2 ** 32 + 5, 16_777_217.5, 2 ** 53 - 1];
  const extremes = [1e300, -1e300, 5e-324, Number.NaN, Infinity, -Infinity];
  const integers = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"];
  const samples = {
    ...Object.fromEntries(
      ["number", "float32", "float64", ...integers].map((type) => [type, [...numbers, ...extremes]]),
    ),
    boolean: [true, false],
    string: ["", "plain", "é✓", "🧙‍♀️🐉", "\0", "x".repeat(31), "y".repeat(300), "🐉".repeat(20_000)],
    bigint64: [0n, -1n, 2n ** 63n - 1n, -(2n ** 63n)],
    biguint64: [0n, 2n ** 64n - 1n],
  };
  for (const [type, values] of Object.entries(samples)) {
    quietly(`delivers odd ${type} values, undefined and null as the stock codec does`, () => {
      const Child = define("Child", { value: type });
      const Holder = define("Holder", { ...XY, value: type, child: Child, after: "uint16" });
      const { room, unit, seen } = withUnit(Holder, { child: new Child(), after: 0 });
      for (const value of [...values, undefined, values[1], null, values[0]]) {
        withoutChatter(() => {
          unit.value = value;
          unit.child.value = value;
        });
        unit.after++;
        room.patch();
        const late = joinAt(room, `late${unit.after}`).state.units.get("unit");
        const expected = stockValue(type, value);
        for (const copy of [seen, late]) {
          assert.deepEqual(
            [copy.value, copy.child.value, copy.after],
            [expected, expected, unit.after],
            `for ${value}`,
          );
        }
      }
    });
  }

  quietly("clears a field as the stock serializer does", () => {
    const cleared = (start) => {
      const state = stateWith({ units: { map: Hero } });
      const hero = put(state.units, "me", Hero, { weapon: make(Item, { name: "axe", count: 1 }) });
      hero.bag.set("a", make(Item, { name: "apple", count: 2 }));
      const room = start(state);
      const me = room.join("me");
      room.patch();
      hero.weapon = null;
      Object.assign(hero.bag.get("a"), { name: undefined, count: null });
      room.patch();
      const { weapon, bag } = me.state.units.get("me");
      return [weapon, bag.get("a").name, bag.get("a").count];
    };
    assert.deepEqual(
      cleared(open),
      cleared((state) => new StockRoom(state)),
    );
  });

  quietly("stays within half a step on a long walk, and wraps angles", () => {
    const Walker = define("Walker", { x: "float64", y: "float64", heading: "float64" });
    const precision = { x: 0.1, heading: { angleBits: 8 } };
    const { room, unit, seen } = withUnit(Walker, { heading: 0 }, { collections: { units: { precision } } });
    for (let step = 0; step < 500; step++) {
      unit.x += 0.013;
      unit.y -= 0.0017;
      unit.heading -= 0.07;
      room.patch();
      assertClose(seen.x, unit.x, 0.05 + 1e-9);
      assert.equal(seen.y, unit.y);
      const error = seen.heading - unit.heading;
      assertClose(Math.atan2(Math.sin(error), Math.cos(error)), 0, Math.PI / 256 + 1e-9);
    }
  });

  if (LINE === "0.18") {
    quietly("gives a client of an input room its own entity exactly, and the others rounded", () => {
      const Walker = define("Walker", { x: "float64", y: "float64" });
      const state = stateWith({ units: { map: Walker } });
      const walkers = ["me", "other"].map((key) => put(state.units, key, Walker));
      const room = open(state, { timed: true, collections: { units: { precision: { x: 1 } } } });
      const me = room.join("me");
      for (const x of [0.123, 0.124, 2.7]) {
        for (const walker of walkers) walker.x = x;
        room.patch();
        assert.deepEqual([me.state.units.get("me").x, me.state.units.get("other").x], [x, Math.round(x)]);
      }
    });
  }

  describe("custom types", () => {
    const colour = {
      encode(bytes, value, it) {
        if (!value.startsWith("#")) throw new Error("not a colour");
        for (const byte of Buffer.from(value.slice(1), "hex")) bytes[it.offset++] = byte;
      },
      decode(bytes, it) {
        it.offset += 3;
        return `#${Buffer.from(bytes.slice(it.offset - 3, it.offset)).toString("hex")}`;
      },
    };
    for (const copy of [schema, clientSchema]) copy.defineCustomTypes({ colour });
    const Painted = define("Painted", { ...XY, tint: "colour", palette: { array: "colour" } });

    quietly("go through the game's own codec", () => {
      const { unit, assertArrives } = withUnit(Painted, { tint: "#ff00ff" });
      assertArrives();
      unit.tint = "#0080c0";
      unit.palette.push("#ffffff", "#000000");
      assertArrives();
    });

    it("read undefined, with one warning, when the codec throws", () => {
      const { room, unit, seen } = withUnit(Painted, { tint: "#ff00ff" });
      const logs = logsOf(() => {
        for (const tint of ["red", "green"]) {
          Object.assign(unit, { tint, x: unit.x + 1 });
          room.patch();
        }
      });
      assert.equal(logs.length, 1);
      assert.match(logs[0], /"colour" value in Painted.*not a colour/s);
      assert.deepEqual([seen.tint, seen.x], [undefined, 2]);
    });
  });

  for (const [title, later] of [
    ["last", {}],
    ["before others", { name: "string" }],
  ]) {
    quietly(`never reads a deprecated field that stands ${title}`, () => {
      const Veteran = define("Veteran", { ...XY, old: "string" });
      schema.deprecated()(Veteran.prototype, "old");
      addFields(Veteran, later);
      const { room, unit, seen } = withUnit(Veteran, { name: "first" });
      Object.assign(unit, { y: 3, name: "second" });
      room.patch();
      assert.deepEqual([seen.x, seen.y, seen.old, seen.name], [0, 3, undefined, later.name && "second"]);
    });
  }

  describe("ways to declare a class", () => {
    const declarations = {
      decorators() {
        // Test files are not compiled with the legacy decorators that Colyseus needs.
        const source = 'class Decorated extends Schema { @type("number") x = 0; @type("number") y = 0; }';
        const compilerOptions = { experimentalDecorators: true, useDefineForClassFields: false };
        const { code } = transformSync(source, { loader: "ts", tsconfigRaw: { compilerOptions } });
        return new Function("Schema", "type", `${code}; return Decorated;`)(schema.Schema, schema.type);
      },
      "schema()": () => schema.schema(schema.t ? { x: schema.t.number(), y: schema.t.number() } : { ...XY }, "Built"),
      defineTypes() {
        class Defined extends schema.Schema {}
        // Schema 5 warns that this function is deprecated.
        logsOf(() => schema.defineTypes(Defined, { ...XY }));
        return Defined;
      },
      "plain JavaScript": () => define("Plain", XY),
      "a subclass with no fields of its own": () => class Leaf extends define("Base", XY) {},
    };
    for (const [title, declare] of Object.entries(declarations)) {
      quietly(`filters a class from ${title}`, () => {
        const { room, me, unit, assertArrives } = withUnit(declare());
        unit.x = 4;
        assertArrives();
        unit.y = FAR;
        room.patch();
        assert.deepEqual(keysOf(me.state.units), []);
      });
    }

    quietly("sends what a wrapped setter stores", () => {
      const Guarded = define("Guarded", { ...XY, hp: "number" });
      const state = stateWith({ units: { map: Guarded } });
      const unit = put(state.units, "me", Guarded, { hp: 1 });
      // Schema 3 and 4 put accessors on each instance, and schema 5 on the prototype.
      const owner = Object.hasOwn(unit, "hp") ? unit : Guarded.prototype;
      const { get, set } = Object.getOwnPropertyDescriptor(owner, "hp");
      Object.defineProperty(owner, "hp", {
        get,
        set(value) {
          set.call(this, Math.min(value, 100));
        },
      });
      const room = open(state);
      const me = room.join("me");
      unit.hp = 250;
      room.patch();
      assert.equal(me.state.units.get("me").hp, 100);
    });
  });

  describe("no frame is sent for", () => {
    const Idler = define("Idler", {
      ...XY,
      heading: "number",
      hp: "float32",
      name: "string",
      path: { array: "int16" },
      bag: { map: "uint8" },
    });
    const edits = {
      "a world at rest": () => {},
      "a write that was undone": (unit) => {
        Object.assign(unit, { x: FAR, hp: 1, name: "other" });
        Object.assign(unit, { x: 3, hp: 50, name: "idle" });
      },
      "an item that was added and removed": (unit) => {
        unit.path.push(1);
        unit.path.pop();
        unit.bag.set("a", 1);
        unit.bag.delete("a");
      },
      "a change below the step": (unit) => Object.assign(unit, { x: unit.x + 0.04, heading: unit.heading + 0.002 }),
      "a full turn": (unit) => Object.assign(unit, { heading: unit.heading + 2 * Math.PI }),
      "a change that a float32 cannot hold": (unit) => Object.assign(unit, { hp: unit.hp + 1e-9 }),
    };
    for (const [title, edit] of Object.entries(edits)) {
      quietly(title, () => {
        const precision = { x: 0.5, heading: { angleBits: 8 } };
        const { room, me, unit, seen } = withUnit(
          Idler,
          { heading: 0, hp: 50, name: "idle" },
          { collections: { units: { precision } } },
        );
        // A predictor must not make an entity pay for having stopped.
        for (const x of [1, 2, 3]) {
          unit.x = x;
          room.patch();
        }
        for (let patch = 0; patch < 5; patch++) {
          edit(unit);
          room.patch();
          assert.deepEqual(me.frames, []);
        }
        assert.equal(seen.x, 3);
      });
    }
  });
});
