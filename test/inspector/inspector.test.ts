import assert from "node:assert/strict";
import { mock } from "node:test";
import { Room, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { inspector } from "colyseus-interest/inspector";
import { arena, Lobby, newInterest, newWorld, spawn } from "../e2e/arena.js";
import { describeWires, freePort, LOOPBACK, useHost } from "../e2e/host.js";
import { define, LINE, make, schema } from "../support/schemas.js";
import { usePanel } from "./panel.js";

const knownXs = ({ map }) => map.dots.flatMap(([, x, , , , tier]) => (tier < 0 ? [] : [x])).sort((a, b) => a - b);

/** A client of the serializer alone, with the same id in every room. */
function recording(sessionId) {
  const frames = [];
  return { sessionId, state: 1, frames, ref: { bufferedAmount: 0 }, raw: (bytes) => frames.push(Buffer.from(bytes)) };
}

describe("the inspector's door", () => {
  const host = useHost();
  const panel = usePanel();

  async function statuses(roomId) {
    const requests = [fetch(panel.url), panel.get("rooms"), panel.get(JSON.stringify({ roomId }))];
    return (await Promise.all(requests)).map(({ status }) => status);
  }

  it("needs authorize", () => {
    for (const options of [undefined, {}, { authorize: true }]) assert.throws(() => inspector(options), /authorize/);
  });

  it("asks authorize on every request, and takes only true for a yes", async () => {
    const { room } = await host.open();
    assert.deepEqual(await statuses(room.roomId), [200, 200, 200]);
    const fail = () => assert.fail("the database is down");
    for (const authorize of [() => false, async () => false, () => {}, () => "no", fail, async () => fail()]) {
      panel.authorize = authorize;
      assert.deepEqual(await statuses(room.roomId), [403, 403, 403]);
    }
    assert.doesNotMatch(await (await fetch(panel.url)).text(), /database/);
    assert.equal(host.logs.length, 2);
    assert.match(host.logs.join(), /authorize gave a string.*authorize threw.*database/s);
  });

  it("refuses writes and malformed questions", async () => {
    const { roomId } = (await host.open()).room;
    assert.equal((await fetch(panel.url, { method: "POST" })).status, 405);
    const bad = [
      { area: [0, 0, 0, 0] },
      { area: "all" },
      { hidden: 1 },
      { entity: {} },
      { constructor: 1 },
      { onlyTroubled: 1 },
    ];
    for (const text of ["", "{", "null", "[]", ...bad.map((part) => JSON.stringify({ roomId, ...part }))]) {
      assert.equal((await panel.get(text)).status, 400, text);
    }
  });

  it("gives a room's metadata as short text, whatever it holds", async () => {
    const { room } = await host.open();
    const listed = async () => (await (await panel.get("rooms")).json()).rooms[0].metadata;
    assert.equal(await listed(), "");
    await room.setMetadata({ zone: "forest", seed: 5n });
    assert.equal(await listed(), "zone: 'forest', seed: 5n");
    await room.setMetadata({ notes: "n".repeat(5000) });
    assert.equal((await listed()).length, 301);
  });

  it("lists rooms, and says why one cannot be shown", async () => {
    const plain = await host.open(class extends Room {});
    const stateless = await host.open(
      class extends Room {
        interest = newInterest().attach(this);
      },
    );
    const { rooms } = await (await panel.get("rooms")).json();
    assert.deepEqual(rooms.map(({ name }) => name).sort(), [plain.name, stateless.name].sort());
    const refusal = async (roomId) => (await panel.get(JSON.stringify({ roomId }))).text();
    assert.match(await refusal(plain.room.roomId), /does not use colyseus-interest/);
    assert.match(await refusal(stateless.room.roomId), /no state yet/);
    assert.match(await refusal("closed"), /is gone/);
    assert.deepEqual(host.logs, []);
  });
});

if (LINE !== "0.16") {
  describe("the inspector on the game's own port", () => {
    it("answers, but not to other origins", async () => {
      const express = (app) => void app.use("/interest", inspector({ authorize: () => true }));
      const transport = new WebSocketTransport();
      const server = new Server({ transport, express, greet: false, gracefullyShutdown: false });
      const port = await freePort();
      await server.listen(port, LOOPBACK);
      try {
        const headers = { origin: "http://elsewhere.invalid" };
        const response = await fetch(`http://${LOOPBACK}:${port}/interest/?inspect=rooms`, { headers });
        assert.deepEqual(await response.json(), { total: 0, rooms: [] });
        assert.equal(response.headers.get("access-control-allow-origin"), null);
      } finally {
        await server.gracefullyShutdown(false);
      }
    });
  });
}

describeWires("the inspector", (host, wire) => {
  const panel = usePanel();

  it("shows what a client holds, its shapes and tiers, and why", async () => {
    const game = await host.open(arena({ wire, forgetRadius: 60, tiers: [{ within: 20, every: 1 }, { every: 2 }] }));
    spawn(game.state, "mittel-ü", 40);
    const room = await game.join({ x: 1, y: 2 });
    await game.patch(2);
    const ask = (entity) => panel.ask(game.room, { sessionId: room.sessionId, entity });
    const answer = await ask("far");

    const held = [...room.state.players.values(), ...room.state.monsters.values()].map(({ x }) => x);
    assert.deepEqual(knownXs(answer), [1, 10, 40]);
    assert.deepEqual(new Set(knownXs(answer)), new Set(held));
    assert.deepEqual(
      answer.client.outlines.map(({ role, x, y, radius }) => [role, x, y, radius]),
      [
        ["view", 1, 2, 50],
        ["forget", 1, 2, 60],
        ["tier", 1, 2, 20],
      ],
    );
    assert.deepEqual(answer.matches[0].place, [500, 0]);
    assert.equal(answer.matches[0].explanation.reason, "outOfRange");

    const [id, , , , , tier] = answer.map.dots.find(([, x]) => x === 40);
    const { key, className, explanation } = (await ask(id)).matches[0];
    assert.deepEqual([key, className, explanation.reason, explanation.tier], ["mittel-ü", "Monster", "inRange", 1]);
    assert.equal(tier, 1);
    assert.equal((await ask("mittel-ü")).matches[0].id, id);

    game.state.monsters.delete("mittel-ü");
    await game.patch(2);
    spawn(game.state, "heir", 40);
    await game.patch();
    assert.deepEqual((await ask(id)).matches, []);
  });

  it("draws a box, a collection's own radius and tiers, a sight and a group's eyes", async () => {
    const monsters = { radius: 25, tiers: [{ within: 5, every: 1 }, { every: 2 }], sight: 20 };
    const game = await host.open(arena({ wire, collections: { players: {}, monsters } }));
    const { sessionId } = await game.join();
    const viewer = game.interest.viewer(game.clientOf({ sessionId }));
    const scouts = game.interest.group("scouts");
    scouts.follow(game.state.monsters.get("far"));
    viewer.join(scouts);
    viewer.box = { width: 80, height: 40 };
    spawn(game.state, "spotted", 508);
    await game.patch(2);
    const shapesOf = ({ client }) =>
      client.outlines.map((o) => `${o.label} at ${o.x}: ${o.radius ?? [o.width, o.height]}`);
    const answer = await panel.ask(game.room, { sessionId, entity: "spotted" });
    assert.deepEqual(shapesOf(answer), [
      "box at 0: 80,40",
      "monsters: box at 0: 40,20",
      "monsters: tier 0: every 1 at 0: 5",
      "radius at 500: 20",
      "monsters: radius at 500: 10",
      "monsters: tier 0: every 1 at 500: 5",
    ]);
    assert.deepEqual(
      [answer.matches[0].explanation.reason, answer.map.dots.find(([, x]) => x === 508)[5]],
      ["group", 1],
    );
    assert.equal(shapesOf(await panel.ask(game.room, { sessionId, hidden: [1] })).length, 2);
  });

  it("filters by area, collection and layer", async () => {
    const game = await host.open(arena({ wire, collections: { players: {}, monsters: { layer: "speech" } } }));
    spawn(game.state, "below", 20).speech = "cellar";
    await game.join({ x: -5 });
    await game.patch();
    const xs = async (question) => (await panel.ask(game.room, question)).map.dots.map(([, x]) => x).sort();
    assert.deepEqual(await xs({ area: [0, -1, 100, 1] }), [10, 20]);
    assert.deepEqual(await xs({ hidden: [1] }), [-5]);
    const { layers } = (await panel.ask(game.room)).map;
    assert.deepEqual(await xs({ layer: layers.find(({ name }) => name === "cellar").id }), [-5, 20]);
  });

  it("shows the third coordinate on request, and finds an entity without a position", async () => {
    const game = await host.open(
      arena({ wire, collections: { players: {}, monsters: { position: ["x", "y", "hp"] } } }),
    );
    game.state.monsters.get("far").y = Infinity;
    game.room.broadcastPatch();
    const { map, matches } = await panel.ask(game.room, { usesDepth: true, entity: "far" });
    assert.deepEqual([map.hasDepth, map.bounds, map.unplaced], [true, [10, 100, 10, 100], 1]);
    assert.deepEqual([matches[0].key, matches[0].place], ["far", undefined]);
  });

  it("follows a replaced state", async () => {
    const game = await host.open();
    await game.patch();
    const before = await panel.ask(game.room);
    game.room.state = newWorld({ only: 7 });
    await game.patch();
    const after = await panel.ask(game.room);
    assert.notEqual(after.stateNumber, before.stateNumber);
    assert.deepEqual(after.map.bounds, [7, 0, 7, 0]);
  });

  it("shows no @view value, also where an option reads it", async () => {
    const hidden = (type) => ({ type, view: true });
    const Spy = define("Spy", { x: hidden("float64"), y: "float64" });
    const Guest = define("Guest", { x: "float64", y: "float64", suite: hidden("string"), eyes: hidden("float64") });
    const Hotel = define("Hotel", { spies: { map: Spy }, guests: { map: Guest } });
    for (const layer of ["suite", (guest) => guest.suite]) {
      const game = await host.open(
        class extends Room {
          state = make(Hotel, { spies: new schema.MapSchema(), guests: new schema.MapSchema() });
          interest = newInterest({ wire, collections: { spies: {}, guests: { layer, sight: "eyes" } } }).attach(this);
        },
      );
      const { sessionId } = await game.join();
      game.state.spies.set(sessionId, make(Spy, { x: 987654, y: 0 }));
      game.state.guests.set("guest", make(Guest, { x: 0, y: 0, suite: "penthouse", eyes: 987654 }));
      game.state.spies.set("other", make(Spy, { x: 0, y: 0 }));
      const targets = [game.state.spies.get(sessionId), game.state.guests.get("guest")];
      game.interest.viewer(game.clientOf({ sessionId })).follow(...targets);
      await game.patch();
      for (const entity of [sessionId, "other", "guest"]) {
        const answer = await panel.ask(game.room, { sessionId, entity });
        assert.deepEqual([answer.matches[0].key, answer.map.private, answer.map.layers.length], [entity, 2, 1]);
        assert.doesNotMatch(JSON.stringify([answer.map, answer.client, answer.matches]), /987654|penthouse/);
      }
    }
  });

  it("charts each patch", async () => {
    const game = await host.open(arena({ wire, collections: { players: {}, monsters: { precision: { x: 0.01 } } } }));
    const { sessionId } = await game.join();
    await panel.ask(game.room);
    const sent = [];
    for (let i = 1; i <= 12; i++) {
      Object.assign(game.state.monsters.get("near"), { x: Math.sin(i), y: Math.cos(i), speech: `${i}`.repeat(50) });
      await game.patch();
      sent.push(game.statsOf({ sessionId }).bytes);
    }
    const answer = await panel.ask(game.room, { sessionId });
    const { meanBytes, maxBytes, clientBytes, phases } = answer.history;
    assert.deepEqual([meanBytes, maxBytes, clientBytes], [sent, sent, sent]);
    assert.ok(phases.every((times) => times.filter((time) => time !== null).length >= 8));
    assert.equal(answer.traffic.fields[0].field, "speech");
  });

  /** Plays one busy game with a short budget and a stalled client. `between` runs before each patch. */
  async function play(between) {
    const options = { wire, bytesPerTick: 80, teleport: { ticks: 3 }, tiers: [{ within: 9, every: 1 }, { every: 3 }] };
    const { room, state, interest } = await host.open(arena(options));
    // Frames have the room's time.
    Object.assign(room.clock, { now: () => 0, currentTime: 0, elapsedTime: 0 });
    const clients = ["calm", "busy", "stalled"].map(recording);
    for (const [i, client] of clients.entries()) {
      interest.viewer(client).follow({ x: i === 0 ? -900 : 0, y: 0 });
      client.raw(interest.getFullState(client));
    }
    for (let tick = 0; tick < 30; tick++) {
      spawn(state, `m${tick}`, tick).speech = tick === 20 ? "!".repeat(200) : "";
      state.monsters.delete(`m${tick - 15}`);
      for (const monster of state.monsters.values()) monster.y = 20 * Math.sin(tick + monster.x);
      clients[2].ref.bufferedAmount = tick >= 10 && tick < 14 ? 1 << 20 : 0;
      await between(room, tick);
      interest.applyPatches(clients, state);
    }
    return { room, interest, frames: clients.map(({ frames }) => frames) };
  }

  it("changes no client's bytes, nor the game's own count of fields", async () => {
    const count = ({ interest }, tick) => tick === 15 && interest.stats({ fields: true });
    const alone = await play(count);
    const watched = await play(async (room, tick) => {
      await panel.ask(room, { sessionId: "busy", entity: `m${tick - 1}` });
      count(room, tick);
    });
    assert.deepEqual(watched.frames, alone.frames);
    assert.deepEqual(watched.interest.stats({ fields: true }).fields, alone.interest.stats({ fields: true }).fields);
  });

  it("lists clients in a fixed order, and filters those that cannot keep up", async () => {
    const orders = new Set();
    const idsOf = ({ clients }) => clients.map(({ sessionId }) => sessionId).join();
    const { room } = await play(async (opened) => orders.add(idsOf(await panel.ask(opened))));
    assert.deepEqual([...orders], ["busy,calm,stalled"]);
    const { clients, troubledCount } = await panel.ask(room);
    const [busy, calm, stalled] = clients;
    assert.deepEqual([troubledCount, calm.troubles, calm.wire], [2, [], wire]);
    assert.deepEqual(busy.troubles, ["overBudget", "deferred"]);
    assert.deepEqual([stalled.troubles[0], stalled.heldBack], ["heldBack", 4]);
    assert.equal(idsOf(await panel.ask(room, { onlyTroubled: true })), "busy,stalled");
    assert.equal(idsOf(await panel.ask(room, { clientFilter: " alm " })), "calm");
    assert.equal(idsOf(await panel.ask(room, { clientFilter: "alm", sessionId: "stalled" })), "calm,stalled");
  });

  it("finds a key in every collection, also with stray spaces", async () => {
    const game = await host.open();
    const { sessionId } = await game.join();
    spawn(game.state, sessionId, 700);
    spawn(game.state, " far", 3);
    await game.patch();
    const find = async (entity) =>
      (await panel.ask(game.room, { sessionId, entity })).matches
        .map(({ collection, explanation }) => `${collection} ${explanation.reason}`)
        .sort();
    assert.deepEqual(await find(` ${sessionId}\t`), ["monsters outOfRange", "players followed"]);
    assert.deepEqual([await find("far "), await find(" far")], [["monsters outOfRange"], ["monsters inRange"]]);
  });

  it("records nothing while no page asks", async () => {
    const { room } = await host.open();
    // Straight to the room, because an HTTP client needs real timers.
    const recordedAfter = (idleMs) => {
      mock.timers.tick(idleMs);
      room.broadcastPatch();
      return room._inspectInterest({}).history.patches.length;
    };
    mock.timers.enable({ apis: ["setTimeout"] });
    try {
      assert.deepEqual([0, 2000, 2000, 3000].map(recordedAfter), [0, 1, 2, 0]);
    } finally {
      mock.timers.reset();
    }
  });
});

describe("the inspector on a crowded map", () => {
  const host = useHost();
  const panel = usePanel();

  it("counts the crowd, and still lists what the client knows", async () => {
    const game = await host.open(
      class extends Lobby {
        state = newWorld({});
        interest = newInterest({ radius: 15, forgetRadius: 15 }).attach(this);
      },
    );
    for (let i = 0; i < 4000; i++) spawn(game.state, `m${i}`, 10 * (i % 80), 10 * Math.floor(i / 80));
    const { sessionId } = await game.join();
    await game.patch();
    const answer = await panel.ask(game.room, { sessionId });
    assert.equal(
      answer.map.density.counts.reduce((sum, count) => sum + count),
      4001,
    );
    assert.deepEqual([knownXs(answer), answer.map.dots.length], [[0, 0, 0, 10, 10], 5]);
    const { dots, density } = (await panel.ask(game.room, { area: [95, 95, 125, 125] })).map;
    assert.deepEqual([dots.length, density], [9, undefined]);
  });
});
