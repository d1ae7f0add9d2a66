import assert from "node:assert/strict";
import { mock } from "node:test";
import { Room } from "@colyseus/core";
import { arena, newInterest, spawn } from "../e2e/arena.js";
import { describeWires, useDecoder, useHost } from "../e2e/host.js";
import { define, LINE, make, schema } from "../support/schemas.js";
import { usePanel } from "./panel.js";

const MESSAGE_CODES = [13, 17];
const sum = (rows) => rows.reduce((total, { bytes }) => total + bytes, 0);
const assertClose = (actual, expected) => assert.ok(Math.abs(actual - expected) < 1e-6, `${actual} is not ${expected}`);

/** Joins, and adds up the lengths of the messages that reach the client's socket, by the type that each contains. */
async function listen(game, types, received, options) {
  const room = await game.connect(options);
  for (const type of types) room.onMessage(type, () => {});
  room.connection.transport.ws.addEventListener("message", ({ data }) => {
    const frame = Buffer.from(data);
    const type = types.find((each) => (typeof each === "number" ? frame[1] === each : frame.includes(each)));
    if (MESSAGE_CODES.includes(frame[0]) && type) received[type] = (received[type] ?? 0) + frame.length;
  });
  return game.admit(room);
}

describeWires("the inspector's bytes", (host, wire) => {
  const panel = usePanel();

  it("are by message type what the sockets got, however the room sent it", async () => {
    const game = await host.open(
      class extends arena({ wire }) {
        onJoin(client, options) {
          super.onJoin(client, options);
          client.send("welcome", "w".repeat(300));
        }
      },
    );
    const sentBy = {
      welcome: "send",
      shout: "broadcast",
      later: "broadcast",
      whisper: "send",
      77: "send",
      boom: "emit",
    };
    const types = Object.keys(sentBy).map((type) => Number(type) || type);
    const received = {};
    await panel.ask(game.room);
    const near = await listen(game, types, received, { x: 0 });
    await listen(game, types, received, { x: 500 });
    const client = game.clientOf(near);
    for (let tick = 0; tick < 6; tick++) {
      // Messages that wait for a backed-up socket leave among the events.
      Object.defineProperty(client.ref, "bufferedAmount", { value: tick === 2 ? 1 << 20 : 0, configurable: true });
      game.room.broadcast("shout", { tick, text: "s".repeat(40) });
      game.room.broadcast("later", tick, { afterNextPatch: true });
      client.send("whisper", "psst");
      client.sendBytes(77, new Uint8Array(9));
      game.interest.emit("boom", tick, { at: game.state.monsters.get("near") });
      await game.patch();
    }
    await game.patch(2);
    const { traffic, history } = await panel.ask(game.room);
    const counted = traffic.messages
      .filter(({ type }) => type !== "barrier")
      .map((row) => [row.type, row.sentBy, Math.round(row.bytes * history.recent)]);
    assert.deepEqual(counted.sort(), types.map((type) => [String(type), sentBy[type], received[type]]).sort());
    assertClose((traffic.stateBytes + traffic.joinBytes) * history.recent, game.interest.stats().totals.bytes);
    assert.ok(traffic.joinBytes > 0);
  });

  it("forget a field that has gone silent, and agree with the client's", async () => {
    const game = await host.open(arena({ wire }));
    const room = await game.join();
    const monster = game.state.monsters.get("near");
    await panel.ask(game.room);
    const sent = [];
    for (let tick = 1; tick <= 130; tick++) {
      monster.x = 20 * Math.sin(tick);
      if (tick <= 30) monster.speech = `${tick}`.repeat(100);
      game.room.broadcastPatch();
      sent.push(game.statsOf(room));
    }
    const { traffic, clients, history } = await panel.ask(game.room);
    const mean = sum(sent.slice(-history.recent)) / history.recent;
    assert.deepEqual(
      traffic.fields.map(({ field }) => field),
      ["x"],
    );
    assertClose(traffic.stateBytes, mean);
    assertClose(clients[0].bytes, mean);
    assert.ok(sum(traffic.fields) <= mean && sum(traffic.fields) > mean / 2);
  });
});

describe("the inspector's bytes", () => {
  const host = useHost();
  const panel = usePanel();
  const Unit = define("Unit", { x: "float64", y: "float64", gold: "number" });
  const Field = define("Field", { rocks: { map: Unit }, birds: { map: Unit }, bees: { map: Unit } });

  /** Lets a client watch ten units of each collection, and returns the advice. */
  async function adviceFor(collections, step, wire = "auto") {
    const game = await host.open(
      class extends Room {
        state = make(Field, Object.fromEntries(Object.keys(collections).map((name) => [name, new schema.MapSchema()])));
        interest = newInterest({ collections, wire }).attach(this);
      },
    );
    game.interest.viewer(game.clientOf(await game.join())).follow({ x: 0, y: 0 });
    const eachUnit = (visit) => {
      for (const name of Object.keys(collections)) for (let i = 0; i < 10; i++) visit(name, i);
    };
    eachUnit((name, i) => game.state[name].set(`${i}`, make(Unit, { x: 0.5, y: 0.5, gold: 0 })));
    await game.patch();
    await panel.ask(game.room);
    for (let tick = 1; tick <= 20; tick++) {
      eachUnit((name, i) => step(game.state[name].get(`${i}`), name, 30 * Math.sin(tick * tick + i), i, tick));
      game.room.broadcastPatch();
    }
    return (await panel.ask(game.room)).traffic.advice;
  }

  it("advise a precision for the collection that sends the bytes, among those of one class", async () => {
    const step = (unit, name, value) => name === "birds" && Object.assign(unit, { x: value });
    const [advice, ...others] = await adviceFor({ rocks: {}, birds: {}, bees: {} }, step);
    assert.deepEqual([advice.kind, advice.collection, advice.field, others], ["precision", "birds", "x", []]);
    assert.deepEqual(await adviceFor({ rocks: {}, birds: { precision: { x: 0.01 } }, bees: {} }, step), []);
  });

  it("advise no precision that would save little or nothing", async () => {
    const rounded = { precision: { x: 0.0001 } };
    const rarely = (unit, name, x, i, tick) =>
      Object.assign(unit, { x }, name === "bees" && i === 0 && { y: 1 / tick });
    assert.deepEqual(await adviceFor({ rocks: rounded, birds: rounded, bees: rounded }, rarely), []);
    const whole = (unit, _name, value) => Object.assign(unit, { gold: Math.round(1e6 * value) });
    assert.deepEqual(await adviceFor({ rocks: {}, birds: {}, bees: {} }, whole), []);
    useDecoder("schema");
    const always = (unit, _name, x) => Object.assign(unit, { x });
    assert.deepEqual(await adviceFor({ rocks: {}, birds: {}, bees: {} }, always), [{ kind: "wire", clients: 1 }]);
    assert.deepEqual(await adviceFor({ rocks: {}, birds: {}, bees: {} }, always, "schema"), []);
  });

  it("advise emit for a large broadcast, until the game uses it", async () => {
    const game = await host.open();
    for (let i = 0; i < 7; i++) spawn(game.state, `m${i}`, 900);
    await listen(game, ["shot"], {});
    const at = game.state.monsters.get("near");
    const adviceAfter = async (send) => {
      await panel.ask(game.room);
      for (let tick = 0; tick < 100; tick++) {
        send("shot", "x".repeat(50));
        game.room.broadcastPatch();
      }
      return (await panel.ask(game.room)).traffic.advice;
    };
    const [advice] = await adviceAfter((type, payload) => game.room.broadcast(type, payload));
    assert.deepEqual([advice.kind, advice.type, advice.bytes, advice.seenShare], ["emit", "shot", 58, 0.2]);
    assert.deepEqual(await adviceAfter((type, payload) => game.interest.emit(type, payload, { at })), []);
  });

  if (LINE === "0.18") {
    it("include the answers to requests", async () => {
      const game = await host.open();
      game.room.onMessage("map", () => "m".repeat(500));
      const room = await game.join();
      await panel.ask(game.room);
      await room.request("map");
      await game.patch();
      const [{ type, sentBy, bytes }] = (await panel.ask(game.room)).traffic.messages;
      assert.deepEqual([type, sentBy, Math.floor(bytes / 10)], ["(responses)", "send", 50]);
    });
  }

  it("cover five seconds in a room that patches slowly", async () => {
    const { room } = await host.open();
    mock.timers.enable({ apis: ["Date"] });
    try {
      room._inspectInterest({});
      for (let tick = 0; tick < 40; tick++) {
        mock.timers.tick(250);
        room.broadcastPatch();
      }
      assert.equal(room._inspectInterest({}).history.recent, 21);
    } finally {
      mock.timers.reset();
    }
  });

  it("leave clients as they were once no page asks, with the game's own wrappers", async () => {
    const game = await host.open();
    const [plain, before, during] = [await game.join(), await game.join(), await game.join()].map((room) =>
      game.clientOf(room),
    );
    const methodsOf = (client) => [client.raw, client.enqueueRaw, client.send, client.sendBytes];
    const calls = [];
    const wrapRaw = (client) => {
      const { raw } = client;
      client.raw = (...values) => calls.push(client) && raw.apply(client, values);
    };
    wrapRaw(before);
    const untouched = [plain, before].map(methodsOf);
    // Straight to the room, because an HTTP client needs real timers.
    mock.timers.enable({ apis: ["setTimeout"] });
    try {
      game.room._inspectInterest({});
      assert.notEqual(plain.raw, untouched[0][0]);
      wrapRaw(during);
      mock.timers.tick(3000);
    } finally {
      mock.timers.reset();
    }
    assert.deepEqual([plain, before].map(methodsOf), untouched);
    assert.equal(Object.hasOwn(plain, "raw"), false);
    await game.flush();
    assert.deepEqual(calls, [before, during]);
  });
});
