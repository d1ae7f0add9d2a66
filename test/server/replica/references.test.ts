/** A reference remembers the slots of its holder and its target, which must never outlive them. */
import assert from "node:assert/strict";
import { FAR, joinAt, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { define } from "../../support/schemas.js";

const Base = define("Base", { ...XY, name: "string" });
const Unit = define("Unit", { friend: Base, foe: Base }, Base);

onBothWires("a reference", (open) => {
  function play() {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state);
    const add = (name) => put(state.units, name, Unit, { name });
    const [a, b, c] = ["a", "b", "c"].map(add);
    const me = joinAt(room, "me");
    const targetsOf = (key) => {
      room.patch();
      return ["friend", "foe"].map((field) => me.state.units.get(key)[field]?.name);
    };
    return { state, room, add, a, b, c, targetsOf };
  }

  quietly("does not pass to the entity that takes its target's slot", () => {
    const { state, room, add, a, b, targetsOf } = play();
    a.foe = b;
    assert.deepEqual(targetsOf("a"), [undefined, "b"]);
    state.units.delete("b");
    a.x = FAR;
    room.patch();
    add("d");
    a.x = 0;
    assert.deepEqual(targetsOf("a"), [undefined, undefined]);
  });

  quietly("follows a holder and a target that change keys", () => {
    const { state, a, b, targetsOf } = play();
    a.foe = b;
    targetsOf("a");
    for (const unit of [a, b]) {
      state.units.delete(unit.name);
      state.units.set(`new ${unit.name}`, unit);
    }
    assert.deepEqual(targetsOf("new a"), [undefined, "b"]);
    b.x = FAR;
    assert.deepEqual(targetsOf("new a"), [undefined, undefined]);
    b.x = 0;
    assert.deepEqual(targetsOf("new a"), [undefined, "b"]);
  });

  quietly("stays when another to the same target is taken away", () => {
    const { a, b, c, targetsOf } = play();
    a.foe = b;
    c.foe = b;
    targetsOf("a");
    a.friend = b;
    c.foe = a;
    assert.deepEqual(targetsOf("a"), ["b", "b"]);
    b.x = FAR;
    assert.deepEqual(targetsOf("a"), [undefined, undefined]);
    assert.deepEqual(targetsOf("c"), [undefined, "a"]);
    b.x = 0;
    assert.deepEqual(targetsOf("a"), ["b", "b"]);
  });
});
