import assert from "node:assert/strict";
import { InterestSerializer } from "colyseus-interest";
import { TestRoom } from "colyseus-interest/testing";
import { build, put, XY } from "../../support/arena.js";
import { bareClient } from "../../support/bare.js";
import { logsOf, silently } from "../../support/console.js";
import { define, sdk } from "../../support/schemas.js";

const Unit = define("Unit", XY);
const State = define("State", { units: { map: Unit } });
const OPTIONS = { radius: 10, collections: { units: {} } };

describe("a mistake in the set-up is named, with its fix", () => {
  it("a missing attach()", () => {
    const roomClient = { ...bareClient("me"), enqueueRaw() {} };
    const uses = [
      (interest) => interest.viewer(roomClient),
      (interest) => interest.emit("bang", {}, { at: { x: 0, y: 0 }, radius: 1 }),
    ];
    for (const use of uses) assert.match(logsOf(() => use(new InterestSerializer(OPTIONS))).join(), /attach\(this\)/);
    silently(() => new InterestSerializer(OPTIONS).viewer(bareClient("roomless")));
  });

  it("class fields that the compiler defines instead of assigning", () => {
    const state = build(State);
    Object.defineProperty(state, "units", { value: state.units, writable: true });
    assert.match(logsOf(() => new InterestSerializer(OPTIONS).reset(state)).join(), /"useDefineForClassFields": false/);
  });

  it("a class in place of the state", () => {
    assert.throws(() => new TestRoom({ ...OPTIONS, sdk, state: State }), /Pass an instance: new State\(\)/);
  });

  it("a position function that returns an object", () => {
    const state = build(State);
    put(state.units, "me", Unit);
    const room = new TestRoom({
      sdk,
      state,
      radius: 10,
      collections: { units: { position: ({ x, y }) => ({ x, y }) } },
    });
    assert.match(logsOf(() => room.patch()).join(), /is \{ x: 0, y: 0 \}\. Return \[x, y\]/);
  });

  it("an unknown kind of reconnection", () => {
    const client = new TestRoom({ ...OPTIONS, sdk, state: build(State) }).join("me");
    assert.throws(() => client.reconnect("auto"), /got 'auto'\. Pass "automatic" or "manual"/);
  });
});
