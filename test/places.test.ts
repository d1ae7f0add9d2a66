import assert from "node:assert/strict";
import { build, joinAt, keysOf, onBothWires, put, quietly, stateWith, XY } from "./support/arena.js";
import { define } from "./support/schemas.js";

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
