/** The game's own objects and sockets throw. test/properties/model.test.ts makes the plugin's code throw. */
import assert from "node:assert/strict";
import { joinAt, keysOf, onBothWires, put, stateWith, watch, XY } from "../../support/arena.js";
import { logsOf } from "../../support/console.js";
import { define, schema } from "../../support/schemas.js";

const Unit = define("Unit", { ...XY, name: "string", hp: "number", turn: "number", rolls: { array: "number" } });

function fail() {
  throw new Error("out of order");
}

onBothWires("a failure", (open, wire) => {
  function play(options = {}) {
    const state = stateWith({ units: { map: Unit }, scores: { map: "uint8" }, round: "uint8" });
    const unit = put(state.units, "a", Unit, { name: "a", hp: 1 });
    const room = open(state, options);
    const [ada, bob] = ["ada", "bob"].map((id) => joinAt(room, id));
    const heard = [ada, bob].map((test) => {
      const numbers = [];
      test.room.onMessage("n", (n) => numbers.push(n));
      return numbers;
    });
    room.patch();
    return { state, room, unit, ada, bob, heard };
  }

  it("to send a value leaves out that value alone", () => {
    const { state, room, unit, ada } = play();
    const logs = logsOf(() => {
      for (const round of [1, 2]) {
        unit.rolls.push(round, 5n, round);
        state.scores.set("bad", Symbol("bad")).set("good", round);
        Object.assign(state, { round });
        room.patch();
      }
    });
    assert.deepEqual([[...ada.state.units.get("a").rolls], ada.state.scores.toJSON()], [[1, 1, 2, 2], { good: 2 }]);
    assert.equal(ada.state.round, 2);
    assert.deepEqual(logs.map((log) => /in (\S+) cannot be sent/.exec(log)[1]).sort(), ["State.scores", "Unit.rolls"]);
  });

  for (const [kind, get] of Object.entries({ throws: fail, "gives a bigint": () => 5n })) {
    it(`of an accessor that ${kind} leaves out that field alone`, () => {
      const { state, room, ada } = play({ collections: { units: { precision: { turn: { angleBits: 8 } } } } });
      const unit = put(state.units, "b", Unit, { name: "b", hp: 3 });
      const logs = logsOf(() => {
        Object.defineProperty(unit, "turn", { get });
        room.patch(2);
        unit.hp = 4;
        room.patch();
      });
      assert.deepEqual(ada.state.units.get("b").toJSON(), { x: 0, y: 0, name: "b", hp: 4, rolls: [] });
      assert.deepEqual(
        logs.map((log) => log.includes("Unit.turn cannot be sent")),
        [true],
      );
    });
  }

  for (const failingCall of [0, 1, 2]) {
    it(`of a socket at its message ${failingCall} loses nothing, and the others do not notice`, () => {
      const { state, room, unit, ada, bob, heard } = play();
      const events = [ada, bob].map((test) => watch(test));
      const { raw } = ada.client;
      let calls = 0;
      ada.client.raw = (bytes) => (calls++ === failingCall ? fail() : raw(bytes));
      const logs = logsOf(() => {
        for (let n = 1; n <= 4; n++) {
          put(state.units, `u${n}`, Unit, { name: `u${n}` });
          for (const number of [n, -n]) room.interest.emit("n", number, { at: unit });
          room.patch();
          assert.equal(bob.state.units.size, n + 1);
        }
      });
      assert.equal(logs.length, 1);
      for (const take of events) assert.deepEqual(take(), ["+u1", "+u2", "+u3", "+u4"]);
      for (const numbers of heard) assert.deepEqual(numbers, [1, -1, 2, -2, 3, -3, 4, -4]);
    });
  }

  it("inside a patch costs no edit and no event, and survivors of a map keep their instances on the compact wire", () => {
    const { state, room, unit, ada, bob, heard } = play();
    const before = ada.state.units.get("a");
    const logs = logsOf(() => {
      unit.hp = 2;
      put(state.units, "b", Unit);
      room.interest.emit("n", 1, { at: unit });
      Object.defineProperty(bob.client, "ref", { get: fail, configurable: true });
      room.patch();
      Object.defineProperty(bob.client, "ref", { value: undefined });
      assert.equal(room.interest.near(unit, 5).length, 1);
      room.patch();
    });
    assert.deepEqual(
      logs.map((log) => log.includes("out of order")),
      [true],
    );
    for (const test of [ada, bob])
      assert.deepEqual([keysOf(test.state.units), test.state.units.get("a").hp], [["a", "b"], 2]);
    assert.deepEqual(heard, [[1], [1]]);
    if (wire === "compact") assert.equal(ada.state.units.get("a"), before);
  });

  it("that a second Encoder causes is reported, and no change is lost", () => {
    const { state, room, unit, ada } = play();
    const logs = logsOf(() => {
      new schema.Encoder(state).encodeAll();
      for (let round = 1; round <= 3; round++) {
        Object.assign(state, { round });
        unit.rolls.push(round);
        put(state.units, `u${round}`, Unit, { hp: round });
        state.units.delete(`u${round - 2}`);
        room.patch(2);
        assert.deepEqual(ada.state.toJSON(), state.toJSON());
      }
    });
    assert.deepEqual(
      logs.map((log) => log.includes("state.clone()")),
      [true],
    );
  });

  it("inside a join ends in a full state with the next patch", () => {
    const { room, ada, unit } = play();
    let late = null;
    const logs = logsOf(() => {
      const onJoin = (client) => Object.defineProperty(client, "view", { get: fail, configurable: true });
      late = joinAt(room, "late", 0, { onJoin });
      Object.defineProperty(late.client, "view", { value: new schema.StateView() });
      unit.hp = 9;
      room.patch();
    });
    assert.equal(logs.length, 1);
    for (const test of [ada, late]) assert.equal(test.state.units.get("a").hp, 9);
  });

  it("that keeps coming for one client ends in its disconnection, while the others go on", () => {
    const { room, unit, ada, bob } = play();
    const reasons = [];
    const { leave } = ada.client;
    ada.client.leave = (_code, reason) => reasons.push(reason) && leave();
    Object.defineProperty(room.interest.viewer(ada.client), "seeAll", { get: fail });
    room.interest.viewer(ada.client).expand();
    let lag = 0;
    const logs = logsOf(() => {
      for (unit.hp = 2; unit.hp < 100; unit.hp++) {
        room.patch();
        lag = Math.max(lag, unit.hp - bob.state.units.get("a").hp);
      }
    });
    assert.deepEqual([reasons, logs.length], [["its frames keep failing"], 2]);
    assert.ok(lag <= 2, `the other client fell ${lag} patches behind`);
  });
});
