import assert from "node:assert/strict";
import { build, joinAt, keysOf, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { addFields, define } from "../../support/schemas.js";

const Unit = define("Unit", XY);
const Vector = define("Vector", XY);

onBothWires("a place", (open) => {
  quietly("may be a Schema instance that is no entity", () => {
    const state = stateWith({ units: { map: Unit }, camera: Vector });
    state.camera = build(Vector, { x: 100, y: 0 });
    put(state.units, "here", Unit, { x: 100 });
    put(state.units, "there", Unit, { x: 200 });
    const room = open(state);
    const me = room.join("me", { onJoin: ({ client }) => room.interest.viewer(client).follow(state.camera) });
    assert.deepEqual(keysOf(me.state.units), ["here"]);
    state.camera.x = 200;
    room.patch();
    assert.deepEqual(keysOf(me.state.units), ["there"]);
  });

  quietly("may have getters for coordinates", () => {
    class Spot {
      get x() {
        return 1;
      }
      get y() {
        return 1;
      }
    }
    const room = open(stateWith({ units: { map: Unit } }));
    const heard = [];
    joinAt(room, "me").room.onMessage("boom", (payload) => heard.push(payload));
    room.interest.emit("boom", 1, { at: new Spot(), radius: 5 });
    room.patch();
    assert.deepEqual(heard, [1]);
  });

  quietly("may lie in another entity", () => {
    const Rider = define("Rider", { mount: Unit });
    const state = stateWith({ units: { map: Unit }, riders: { map: Rider } });
    const horse = put(state.units, "horse", Unit);
    state.riders.set("rider", build(Rider, { mount: horse }));
    const room = open(state, { collections: { units: {}, riders: { position: ["mount.x", "mount.y"] } } });
    const me = joinAt(room, "me");
    const views = [900, 1].map((x) => {
      horse.x = x;
      room.patch();
      return keysOf(me.state.riders);
    });
    assert.deepEqual(views, [[], ["rider"]]);
  });
});

onBothWires("a position child that is replaced between two turns", (open) => {
  const Place = define("Place", { x: "float32", y: "float32" });
  const Walker = define("Walker", { at: Place });
  addFields(Walker, { target: Walker });
  const placeAt = (x) => build(Place, { x, y: 0 });
  const walkerAt = (x) => build(Walker, { at: placeAt(x) });

  quietly("does not keep a value that was undone", () => {
    const state = stateWith({ walkers: { map: Walker } });
    const tiers = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];
    const room = open(state, { tiers, radius: 50, collections: { walkers: { position: ["at.x", "at.y"] } } });
    const [walker, target] = [walkerAt(40), walkerAt(900)];
    walker.target = target;
    state.walkers.set("me", walkerAt(0)).set("walker", walker).set("target", target);
    const me = room.join("me");
    // Nine patches a round, so that each phase of the tier comes up.
    for (let round = 0; round < 4; round++) {
      walker.at = placeAt(41);
      // Its target's entry sends the walker's tree ahead of its turn.
      target.at.x = 10;
      room.patch();
      walker.at.x = 40;
      target.at.x = 900;
      room.patch(8);
      assert.equal(me.state.walkers.get("walker").at.x, 40);
    }
  });
});
