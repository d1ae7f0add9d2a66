import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { build, FAR, holdsText, joinAt, keysOf, put, quietly, viewerOf, watch, XY } from "../../support/arena.js";
import { define, LINE, sdk } from "../../support/schemas.js";

const Tower = define("Tower", { ...XY, name: "string", hp: "number" });
const State = define("State", { units: { map: Tower }, round: "number" });

/** The client has seen two towers at the origin, and has walked on to a third. */
function explored(options = {}) {
  const state = build(State);
  for (const name of ["old", "ruin"]) put(state.units, name, Tower, { name, hp: 9 });
  put(state.units, "near", Tower, { name: "near", x: FAR, hp: 9 });
  const collections = { units: { remember: true } };
  const room = new TestRoom({ sdk, state, radius: 10, teleport: false, collections, ...options });
  const client = joinAt(room, "c");
  const look = (x) => {
    viewerOf(room, client).follow({ x, y: 0 });
    room.patch();
  };
  const lose = (count) => {
    const { link } = client;
    client.link = () => {};
    for (let i = 0; i < count; i++) {
      state.round = i;
      room.patch();
    }
    client.link = link;
  };
  look(FAR);
  return { state, room, client, look, lose, interest: interestOf(client.room) };
}

describe("an automatic reconnection, in a room with remember", () => {
  for (const timed of LINE === "0.18" ? [false, true] : [false]) {
    quietly(`keeps the explored map as it was seen${timed ? ", with inputs" : ""}`, () => {
      const { state, room, client, look, lose, interest } = explored({ timed });
      const events = watch(client);
      const old = client.state.units.get("old");
      state.units.get("near").hp = 8;
      lose(3);
      client.drop();
      Object.assign(state.units.get("old"), { hp: 1, name: "taken by storm" });
      state.units.delete("ruin");
      state.units.get("near").name = "renamed";
      room.patch(5);
      client.reconnect();
      assert.ok(!holdsText(client, "taken by storm"));
      room.patch();
      assert.deepEqual(client.state.toJSON(), {
        units: {
          old: { x: 0, y: 0, name: "old", hp: 9 },
          ruin: { x: 0, y: 0, name: "ruin", hp: 9 },
          near: { x: FAR, y: 0, name: "renamed", hp: 8 },
        },
        round: 2,
      });
      assert.deepEqual([events(), interest.inView(old)], [[], false]);
      look(0);
      assert.deepEqual([events(), old.hp, old.name], [["-ruin"], 1, "taken by storm"]);
    });
  }

  quietly("brings a removal that waited behind a lost event", () => {
    const { state, room, client, lose } = explored();
    room.interest.emit("fell", undefined, { at: state.units.get("near") });
    state.units.delete("near");
    lose(1);
    client.reconnect();
    assert.deepEqual(keysOf(client.state.units), ["old", "ruin"]);
  });

  quietly("misses nothing when another client joins the empty room", () => {
    const { state, room, client } = explored();
    client.drop();
    room.patch();
    Object.assign(state.units.get("near"), { hp: 2, name: "renamed" });
    joinAt(room, "d");
    client.reconnect();
    room.patch();
    assert.deepEqual(client.state.units.get("near").toJSON(), { x: FAR, y: 0, name: "renamed", hp: 2 });
  });

  quietly("counts the client as absent meanwhile", () => {
    const calls = [];
    const { state, room, client } = explored({
      onEnter: (_, { name }) => calls.push(`+${name}`),
      onLeave: (_, { name }, reason) => calls.push(`${reason} ${name}`),
    });
    calls.length = 0;
    client.drop();
    room.patch(2);
    assert.deepEqual([room.interest.stats().clients, room.interest.viewersOf(state.units.get("near"))], [{}, []]);
    client.reconnect();
    room.patch();
    assert.deepEqual(calls, ["disconnected near", "+near"]);
  });

  quietly("does not warn that an absent client has no entity", () => {
    const { state, room, client } = explored();
    viewerOf(room, client).followOwn();
    put(state.units, "c", Tower, { x: FAR });
    room.patch();
    client.drop();
    state.units.delete("c");
    room.patch(200);
    put(state.units, "c", Tower, { x: FAR });
    client.reconnect();
    room.patch();
    assert.deepEqual(keysOf(client.state.units), ["c", "near", "old", "ruin"]);
  });

  for (const [title, isKept, outage] of [
    ["ten seconds of lost patches", true, ({ lose }) => lose(200)],
    ["more lost patches than are kept", false, ({ lose }) => lose(450)],
    ["a minute's absence", true, ({ client, room }) => [client.drop(), room.patch(1200)]],
    ["a longer absence", false, ({ client, room }) => [client.drop(), room.patch(1210)]],
  ]) {
    quietly(`${isKept ? "goes on" : "starts from a full state"} after ${title}`, () => {
      const played = explored();
      const { state, room, client } = played;
      outage(played);
      state.units.get("near").hp = 1;
      client.reconnect();
      room.patch();
      assert.deepEqual(keysOf(client.state.units), isKept ? ["near", "old", "ruin"] : ["near"]);
      assert.deepEqual([client.state.units.get("near").hp, client.state.round], [1, state.round]);
    });
  }
});
