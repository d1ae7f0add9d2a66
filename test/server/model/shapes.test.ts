import assert from "node:assert/strict";
import {
  assertClose,
  build,
  FAR,
  joinAt,
  keysOf,
  namesOf,
  onBothWires,
  put,
  quietly,
  stateWith,
  viewerOf,
  XY,
} from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { define, make, schema } from "../../support/schemas.js";

const Unit = define("Unit", { ...XY, name: "string" });
const Vector = define("Vector", { x: "float32", y: "float32", z: "float32" });

onBothWires("where a position lives", (open) => {
  const Inner = define("Inner", XY);
  const layouts = {
    "x and y": [XY, undefined, (x) => ({ x, y: 0 })],
    "x and z, whatever y is": [{ ...XY, z: "number" }, ["x", "z"], (z) => ({ x: 0, y: 5000, z })],
    "fields with other names": [{ xPos: "float32", yPos: "float32" }, ["xPos", "yPos"], (xPos) => ({ xPos, yPos: 0 })],
    "tile numbers": [{ column: "uint16", row: "uint8" }, ["column", "row"], (column) => ({ column, row: 0 })],
    "one tile index": [{ tile: "uint32" }, ({ tile }) => [tile % 2048, tile >> 11], (tile) => ({ tile })],
    "a child named state": [{ state: Inner }, ["state.x", "state.y"], (x) => ({ state: make(Inner, { x, y: 0 }) })],
  };
  for (const [title, [fields, position, at]] of Object.entries(layouts)) {
    quietly(`filters by ${title}`, () => {
      const Entity = define("Entity", fields);
      const state = stateWith({ units: { map: Entity } });
      for (const [key, x] of Object.entries({ me: 0, near: 9, far: FAR })) state.units.set(key, make(Entity, at(x)));
      const room = open(state, { collections: { units: { position } } });
      const me = room.join("me");
      assert.deepEqual(keysOf(me.state.units), ["me", "near"]);

      Object.assign(state.units.get("near"), at(FAR));
      Object.assign(state.units.get("far"), at(3));
      room.patch();
      assert.deepEqual(keysOf(me.state.units), ["far", "me"]);
      assert.deepEqual(me.state.units.get("far").toJSON(), state.units.get("far").toJSON());
    });
  }

  quietly("follows a replaced position object, in a collection that differs from the viewer's", () => {
    const Monster = define("Monster", { position: Vector });
    const state = stateWith({ units: { map: Unit }, monsters: { map: Monster } });
    const former = make(Vector, { x: 1, y: 500, z: 1 });
    const monster = make(Monster, { position: former });
    state.monsters.set("orc", monster);
    put(state.units, "me", Unit);
    const room = open(state, { collections: { units: {}, monsters: { position: ["position.x", "position.z"] } } });
    const me = room.join("me");
    const seen = me.state.monsters.get("orc");

    monster.position = make(Vector, { x: 2, y: 3, z: 4 });
    room.patch();
    former.x = FAR;
    monster.position.z = 5;
    room.patch();
    assert.equal(me.state.monsters.get("orc"), seen);
    assert.deepEqual(seen.position.toJSON(), { x: 2, y: 3, z: 5 });

    monster.position.z = FAR;
    room.patch();
    assert.equal(me.state.monsters.size, 0);
  });

  quietly("finds each subclass's own position when the base class has none", () => {
    const Base = define("Base", { name: "string" });
    const Tree = define("Tree", XY, Base);
    const Bird = define("Bird", { song: "string", y: "float32", height: "uint8", x: "float64" }, Base);
    const state = stateWith({ units: { map: Base } });
    put(state.units, "tree", Tree, { x: 2, y: 3 });
    const bird = put(state.units, "bird", Bird, { song: "la", height: 200, x: FAR });
    const room = open(state);
    const me = joinAt(room, "me");
    assert.deepEqual(keysOf(me.state.units), ["tree"]);
    bird.x = 4;
    room.patch();
    assert.deepEqual(me.state.toJSON(), state.toJSON());
  });

  quietly("measures a sphere in three dimensions", () => {
    const state = stateWith({ units: { map: Vector } });
    put(state.units, "me", Vector, { z: 0 });
    put(state.units, "inside", Vector, { x: 5, y: -5, z: 7 });
    put(state.units, "corner", Vector, { x: 7, y: 7, z: 7 });
    const above = put(state.units, "above", Vector, { z: 40 });
    const room = open(state, { collections: { units: { position: ["x", "y", "z"] } } });
    const me = room.join("me");
    assert.deepEqual(keysOf(me.state.units), ["inside", "me"]);
    above.z = -10;
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["above", "inside", "me"]);
    viewerOf(room, me).follow({ x: 0, y: 0, z: -19 });
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["above"]);
  });

  for (const origin of [-5, -1e6, 2 ** 31, -(2 ** 32) * 10, 1e12, -1e15]) {
    it(`filters and rounds around ${origin}`, () => {
      const Exact = define("Exact", { x: "float64", y: "float64" });
      const state = stateWith({ units: { map: Exact } });
      const at = (offset) => ({ x: origin + offset, y: -origin });
      put(state.units, "me", Exact, at(0));
      put(state.units, "behind", Exact, at(-10));
      put(state.units, "wrapped", Exact, at(2 ** 32 * 10));
      const walker = put(state.units, "walker", Exact, at(12));
      const room = open(state, { collections: { units: { precision: { x: 0.25, y: 0.25 } } } });
      const me = room.join("me");
      assert.deepEqual(keysOf(me.state.units), ["behind", "me"]);
      const logs = logsOf(() => {
        for (let offset = 9.125; offset > -9; offset -= 1.375) {
          walker.x = origin + offset;
          room.patch();
          assertClose(me.state.units.get("walker").x, walker.x, 0.125);
        }
      });
      assert.deepEqual(
        logs.map((log) => /range of its precision/.test(log)),
        Math.abs(origin) > 2 ** 29 ? [true] : [],
      );
      assert.deepEqual(keysOf(me.state.units), ["behind", "me", "walker"]);
    });
  }
});

onBothWires("where entities live", (open) => {
  const kinds = ["map", "array", "set", "collection", ...(schema.StreamSchema ? ["stream"] : [])];
  const insert = (list, item) => (list.set ? list.set(item.name, item) : (list.push ?? list.add).call(list, item));
  for (const kind of kinds) {
    for (const path of ["units", "world.region.units"]) {
      quietly(`filters a ${kind} at "${path}"`, () => {
        const Region = define("Region", { units: { [kind]: Unit } });
        const World = define("World", { region: Region });
        const region = build(Region);
        const state =
          path === "units" ? region : make(define("State", { world: World }), { world: make(World, { region }) });
        const [a, b, c] = [1, FAR, 2].map((x, i) => make(Unit, { x, y: 0, name: "abc"[i] }));
        insert(region.units, a);
        insert(region.units, b);
        const room = open(state, { collections: { [path]: {} } });
        const me = joinAt(room, "me");
        const names = () => namesOf(path.split(".").reduce((holder, name) => holder[name], me.state)).sort();
        assert.deepEqual(names(), ["a"]);

        insert(region.units, c);
        a.x = FAR;
        b.x = 0;
        room.patch();
        assert.deepEqual(names(), ["b", "c"]);
        region.units.clear();
        room.patch();
        assert.deepEqual(names(), []);
      });
    }
  }

  quietly("sends the rest of the state to everyone, even what has an x and a y", () => {
    const state = stateWith({ units: { map: Unit }, markers: { map: Unit }, scores: { map: "uint8" }, round: "uint8" });
    const room = open(state);
    const me = joinAt(room, "me");
    put(state.units, "far", Unit, { x: FAR });
    put(state.markers, "far", Unit, { x: FAR });
    state.scores.set("far", 3);
    state.round = 2;
    room.patch();
    assert.deepEqual(me.state.toJSON(), { ...state.toJSON(), units: {} });
  });

  quietly("filters a subclass of MapSchema", () => {
    class Roster extends schema.MapSchema {
      spawn(key, x) {
        return put(this, key, Unit, { x });
      }
    }
    const state = build(define("State", { units: { map: Unit } }), { units: new Roster() });
    const room = open(state);
    const me = joinAt(room, "me");
    state.units.spawn("near", 1);
    state.units.spawn("far", FAR);
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["near"]);
  });

  quietly("filters every collection that a wildcard matches, as holders come and go", () => {
    const Board = define("Board", { title: "string", pieces: { map: Unit } });
    const state = stateWith({ boards: { map: Board } });
    const addBoard = (key, title) => {
      const board = build(Board, { title });
      put(board.pieces, "near", Unit, { name: title });
      put(board.pieces, "far", Unit, { x: FAR });
      state.boards.set(key, board);
    };
    const expected = (title) => ({ title, pieces: { near: { x: 0, y: 0, name: title } } });
    addBoard("a", "first");
    addBoard("b", "second");
    const room = open(state, { collections: { "boards.*.pieces": {} } });
    const me = joinAt(room, "me");
    assert.deepEqual(me.state.boards.toJSON(), { a: expected("first"), b: expected("second") });

    state.boards.delete("a");
    addBoard("b", "replaced");
    addBoard("c", "third");
    room.patch();
    assert.deepEqual(me.state.boards.toJSON(), { b: expected("replaced"), c: expected("third") });
    assert.equal(room.interest.stats().entities, 4);
  });

  quietly("filters a collection that is assigned late, and again when it is replaced", () => {
    const state = make(define("State", { units: { map: Unit } }));
    const room = open(state);
    const me = joinAt(room, "me");
    for (const key of ["first", "second"]) {
      const units = new schema.MapSchema();
      put(units, key, Unit);
      put(units, "far", Unit, { x: FAR });
      state.units = units;
      room.patch();
      assert.deepEqual(keysOf(me.state.units), [key]);
    }
  });
});
