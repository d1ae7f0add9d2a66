import assert from "node:assert/strict";
import { InterestSerializer } from "colyseus-interest";
import { build, stateWith, XY } from "../../support/arena.js";
import { bareClient } from "../../support/bare.js";
import { define, schema } from "../../support/schemas.js";

const VALID = { radius: 10, collections: { units: {} } };
const Vector = define("Vector", XY);
const Unit = define("Unit", {
  ...XY,
  hp: "uint8",
  name: "string",
  alive: "boolean",
  aim: Vector,
  bag: { map: Vector },
});
const Board = define("Board", { pieces: { array: Unit } });
const State = define("State", { units: { map: Unit }, boards: { map: Board }, boss: Unit, scores: { map: "uint8" } });

function assertRefused(action, ...parts) {
  assert.throws(action, ({ message }) => {
    for (const part of ["colyseus-interest: ", ...parts])
      assert.ok(message.includes(part), `no ${part} in: ${message}`);
    return true;
  });
}

const units = (options) => ({ collections: { units: options } });
const blocked = () => false;

describe("a bad option throws at once, with its name, its value and the fix", () => {
  const cases = [
    [{ radius: undefined }, "radius is undefined", "number above 0"],
    [{ radius: 0 }, "radius is 0", "number above 0"],
    [{ radius: Number.NaN }, "radius is NaN", "number above 0"],
    [{ radius: "50" }, "radius is '50'", "number above 0"],
    [{ forgetRadius: 9 }, "forgetRadius is 9", "no smaller than radius, which is 10"],
    [{ raduis: 5 }, 'no option "raduis"', "radius, forgetRadius"],
    [{ collections: undefined }, "collections is undefined", "{ players: {} }"],
    [{ collections: {} }, "collections is {}", "at least one"],
    [{ collections: ["units"] }, "collections is [ 'units' ]", "{ players: {} }"],
    [{ collections: { "a..b": {} } }, "collections is 'a..b'", '"world.items"'],
    [units(true), 'collections["units"] is true', "Use an object"],
    [units({ precison: {} }), 'no option "precison"', "precision"],
    [units({ position: "x" }), "position is 'x'", "two or three field paths"],
    [units({ position: ["x"] }), "position is [ 'x' ]", "two or three field paths"],
    [units({ position: ["x", "x"] }), "position is [ 'x', 'x' ]", "two or three field paths"],
    [units({ position: ["x", "y", "x"] }), "position is [ 'x', 'y', 'x' ]", "two or three field paths"],
    [units({ position: ["x", "y", "z", "w"] }), "position is [ 'x', 'y', 'z', 'w' ]", "two or three field paths"],
    [units({ precision: 0.1 }), "precision is 0.1", "{ x: 0.01"],
    [units({ precision: { x: 0 } }), "precision.x is 0", "number above 0"],
    [units({ precision: { x: Infinity } }), "precision.x is Infinity", "number above 0"],
    [units({ precision: { x: { angleBits: 40 } } }), "angleBits is 40", "from 1 to 24"],
    [units({ precision: { x: { bits: 8 } } }), 'no option "bits"', "angleBits"],
    [units({ size: -1 }), "size is -1", "from 0 up"],
    [units({ layer: 3 }), "layer is 3", "field path"],
    [units({ priority: 0 }), "priority is 0", "number above 0"],
    [{ teleport: true }, "teleport is true", "or false"],
    [{ teleport: { ticks: 1.5 } }, "teleport.ticks is 1.5", "whole number"],
    [{ teleport: { distance: -1 } }, "teleport.distance is -1", "number above 0"],
    [{ teleport: { minRadius: 11 } }, "teleport.minRadius is 11", "at most the radius"],
    [{ tiers: [] }, "tiers is []", "{ within: 15, every: 1 }"],
    [{ tiers: [{ every: 0 }] }, "tiers[0].every is 0", "whole number"],
    [{ tiers: [{ every: 1 }, { every: 2 }] }, "tiers[0].within is undefined", "number above 0"],
    [
      { tiers: [{ within: 5, every: 1 }, { within: 4, every: 2 }, { every: 3 }] },
      "tiers[1].within is 4",
      "nearest first",
    ],
    [{ bytesPerTick: 4 }, "bytesPerTick is 4", "from 16 up"],
    [{ scanEvery: 2 }, "scanEvery is 2", "{ learn: 2"],
    [{ scanEvery: { forget: 0 } }, "scanEvery.forget is 0", "whole number"],
    [{ visible: true }, "visible is true", "(viewer, entity) => boolean"],
    [{ fieldOfView: { angle: 90, heading: "hp" } }, "fieldOfView.angle is 90", "radians"],
    [{ fieldOfView: { angle: 1 } }, "fieldOfView.heading is undefined", "heading field"],
    [{ fieldOfView: { angle: 1, heading: "hp", exceptWithin: -1 } }, "exceptWithin is -1", "from 0 up"],
    [{ lineOfSight: { cellSize: 0, blocked } }, "lineOfSight.cellSize is 0", "number above 0"],
    [{ lineOfSight: { cellSize: 1 } }, "lineOfSight.blocked is undefined", "(column, row) => boolean"],
    [{ wire: "json" }, "wire is 'json'", '"compact" or "schema"'],
    [{ datagrams: true }, "datagrams is true", "{ packetBytes: 1024 }"],
    [{ datagrams: { packetBytes: 10 } }, "datagrams.packetBytes is 10", "from 64 to"],
    [{ datagrams: {}, wire: "schema" }, "datagrams is {}", 'wire: "compact"'],
  ];
  for (const [options, problem, fix] of cases) {
    it(problem, () => assertRefused(() => new InterestSerializer({ ...VALID, ...options }), problem, fix));
  }

  it("no options at all", () => assertRefused(() => new InterestSerializer(), "is undefined", "{ radius: 50"));
});

describe("a path that does not fit the classes throws when the state is set", () => {
  const at = (path) => ({ collections: { [path]: {} } });
  const cases = {
    "an unknown collection": [at("unit"), 'State has no field "unit"', "units, boards, boss"],
    "an unknown nested collection": [at("boards.*.peices"), 'Board has no field "peices"', "pieces"],
    "a collection of primitives": [at("scores"), "State.scores holds no Schema instances"],
    "a single instance": [at("boss"), "State.boss is one instance", "Name a map"],
    "a missing wildcard": [at("boards.pieces"), '"boards.pieces"', '"*" and a field'],
    "a trailing wildcard": [at("units.*"), '"units.*"', "or nothing"],
    "a collection inside entities": [{ collections: { units: {}, "units.*.bag": {} } }, '"units.*.bag"', "only one"],
    "a default position that the class lacks": [at("boards"), 'collections["boards"].position names "x"', "Board"],
    "an unknown position field": [units({ position: ["x", "z"] }), 'position names "z"', "Unit", "x, y, hp"],
    "a text position": [units({ position: ["x", "name"] }), 'position names "name"', "not a numeric field"],
    "a position through a collection": [
      units({ position: ["bag.x", "bag.y"] }),
      'position names "bag.x"',
      "child objects",
    ],
    "an unknown precision field": [units({ precision: { "aim.z": 1 } }), 'precision names "aim.z"', "Unit"],
    "a precision on a boolean": [units({ precision: { alive: 1 } }), 'precision names "alive"', "not a numeric field"],
    "a fractional step on an integer": [units({ precision: { hp: 2.5 } }), "precision.hp is 2.5", "whole step"],
    "an unknown layer field": [units({ layer: "floor" }), "layer is 'floor'", "x, y, hp, name"],
    "a layer that is an object": [units({ layer: "aim" }), "layer is 'aim'"],
    "an unknown heading": [
      { fieldOfView: { angle: 1, heading: "yaw" } },
      'fieldOfView.heading names "yaw"',
      "x, y, hp",
    ],
  };
  for (const [title, [options, ...parts]] of Object.entries(cases)) {
    it(title, () => {
      const serializer = new InterestSerializer({ ...VALID, ...options });
      assertRefused(() => serializer.reset(build(State)), ...parts);
      // Nothing may fall back to broadcasting.
      assertRefused(() => serializer.getFullState(bareClient("me")), "no state");
    });
  }
});

describe("a type that cannot be sent is refused by class and field", () => {
  /** Some lines refuse these types when they are declared, so this swaps the type afterwards. */
  function stateWithType(type) {
    const Odd = define("Odd", { ...XY, field: "string" });
    Odd[Symbol.metadata][2].type = type;
    return stateWith({ units: { map: Odd } });
  }
  const reset = (state) => () => new InterestSerializer(VALID).reset(state);

  it("an unknown primitive", () =>
    assertRefused(reset(stateWithType("vec3")), "Odd.field", '"vec3"', "Use a primitive"));
  it("a collection of an unknown primitive", () =>
    assertRefused(reset(stateWithType({ map: "vec3" })), "Odd.field", '"vec3"'));
  it("a custom collection", () => {
    schema.registerType("ring", { constructor: class Ring extends schema.CollectionSchema {} });
    const Odd = define("Odd", { ...XY, field: { ring: "uint8" } });
    assertRefused(reset(stateWith({ units: { map: Odd } })), "Odd.field", 'custom collection type "ring"');
  });
  it("a state that is no Schema", () => assertRefused(reset({ units: {} }), "not a Schema instance"));
});

describe("a bad call names the method, the value and the fix", () => {
  const cases = {
    "attach() with no room": [(interest) => interest.attach({}), "attach() got {}", "attach(this)"],
    "viewer() with a session id": [(interest) => interest.viewer("me"), "viewer() got 'me'", "Pass the client"],
    "follow() with a missing entity": [
      (_, viewer) => viewer.follow(undefined),
      "follow() got undefined",
      "Pass entities",
    ],
    "follow() with half a point": [(_, viewer) => viewer.follow({ x: 1 }), "follow() got { x: 1 }", "{ x: 0, y: 0 }"],
    "pin() with a key": [(_, viewer) => viewer.pin("boss"), "pin() got 'boss'", "Pass an entity"],
    "a negative viewer radius": [(_, viewer) => Object.assign(viewer, { radius: -1 }), "radius is -1", "from 0 up"],
  };
  for (const [title, [call, ...parts]] of Object.entries(cases)) {
    it(title, () => {
      const interest = new InterestSerializer(VALID);
      interest.reset(build(State));
      assertRefused(() => call(interest, interest.viewer(bareClient("me"))), ...parts);
    });
  }
});
