/** An entity's own strings bypass the journals, and entities share the record that sets one. */
import assert from "node:assert/strict";
import { bytesOf, FAR, holdsText, joinAt, onBothWires, put, quietly, stateWith, XY } from "../../support/arena.js";
import { define, LINE, sdk } from "../../support/schemas.js";

const Unit = define("Unit", { ...XY, pose: "string", mood: "string" });
const Sign = define("Sign", { text: "string" }, Unit);

onBothWires("an entity's strings", (open) => {
  function play(options = {}) {
    const state = stateWith({ units: { map: Unit } });
    const room = open(state, options);
    const add = (key, Class = Unit, x = 1) => put(state.units, key, Class, { x, pose: "idle", mood: "calm" });
    const units = [add("a"), add("b"), add("c", Sign)];
    const me = joinAt(room, "me");
    room.patch();
    const stringsOf = (key, client = me) => ["pose", "mood"].map((field) => client.state.units.get(key)[field]);
    return { state, room, add, units, me, stringsOf };
  }

  quietly("keep their fields when several get the same text", () => {
    const { room, units, stringsOf } = play();
    units[0].pose = "wild";
    units[1].mood = "wild";
    units[2].pose = "wild";
    units[2].mood = "wild";
    room.patch();
    assert.deepEqual(stringsOf("a"), ["wild", "calm"]);
    assert.deepEqual(stringsOf("b"), ["idle", "wild"]);
    assert.deepEqual(stringsOf("c"), ["wild", "wild"]);
  });

  quietly("change to a text that is spelt like the bytes of the last", () => {
    const { room, units, stringsOf } = play();
    for (const text of ["é", "Ã©", "", "plain"]) {
      units[0].pose = text;
      room.patch();
      assert.equal(stringsOf("a")[0], text);
    }
  });

  quietly("send nothing for a write that is undone", () => {
    const { room, units, me } = play();
    const before = bytesOf(me);
    units[0].pose = "run";
    units[0].pose = "idle";
    room.patch();
    assert.equal(bytesOf(me), before);
  });

  quietly("reach a client that joins between a write and its undoing", () => {
    const { room, units, stringsOf } = play();
    units[0].pose = "run";
    const late = joinAt(room, "late");
    units[0].pose = "idle";
    units[1].pose = "jump";
    room.patch();
    assert.deepEqual([stringsOf("a", late)[0], stringsOf("b", late)[0], stringsOf("a")[0]], ["idle", "jump", "idle"]);
  });

  quietly("are current when the entity comes back into view", () => {
    const { room, units, stringsOf } = play();
    units[0].x = FAR;
    room.patch();
    units[0].pose = "run";
    room.patch();
    units[0].x = 1;
    room.patch();
    assert.equal(stringsOf("a")[0], "run");
  });

  quietly("are merged for a slow tier", () => {
    const { room, units, me, stringsOf } = play({ tiers: [{ every: 4 }] });
    const poses = [];
    sdk
      .getStateCallbacks(me.room)(me.state.units.get("a"))
      .listen("pose", (pose) => poses.push(pose), false);
    for (let i = 0; i < 8; i++) {
      units[0][i % 4 === 1 ? "mood" : "pose"] = `step ${i}`;
      room.patch();
    }
    for (let i = 0; i < 4; i++) room.patch();
    assert.deepEqual(stringsOf("a"), ["step 7", "step 5"]);
    assert.ok(poses.length <= 3, `it got ${poses}`);
  });

  quietly("do not pass to the entity that takes a deleted one's slot", () => {
    const { state, room, add, units, stringsOf } = play();
    units[0].pose = "run";
    room.patch();
    units[0].pose = "fall";
    state.units.delete("a");
    room.patch();
    const next = add("d");
    room.patch();
    next.pose = "rise";
    room.patch();
    assert.deepEqual(stringsOf("d"), ["rise", "calm"]);
  });
});

onBothWires("a followed entity whose client was held back", (open) => {
  quietly("gets each change to its items once, also when it is held back again", () => {
    const Hero = define("Hero", { ...XY, items: { array: "string" } });
    const state = stateWith({ units: { map: Hero } });
    const hero = put(state.units, "me", Hero);
    const room = open(state, { timed: LINE === "0.18" });
    const me = room.join("me");
    room.patch();
    const items = ["an axe", "a bow", "a club"];
    for (const item of items) {
      me.bufferedAmount = 1e6;
      hero.items.push(item);
      room.patch(2);
      me.bufferedAmount = 0;
      hero.x += 0.123;
      room.patch();
      assert.deepEqual(
        items.filter((text) => holdsText(me, text)),
        [item],
      );
    }
    assert.deepEqual([...me.state.units.get("me").items], items);
  });
});
