import assert from "node:assert/strict";
import { mock } from "node:test";
import { ColyseusTestServer } from "@colyseus/testing";
import { interestOf } from "colyseus-interest/client";
import { otherRelease } from "../support/other-release.js";
import { LINE, make, sdk } from "../support/schemas.js";
import { arena, Lobby, newWorld, Player, spawn, WIRES } from "./arena.js";
import { assertHolds, keysOf, until } from "./checks.js";
import { clientClasses } from "./client-classes.js";
import { useDecoder, useHost } from "./host.js";
import { inputArena, sendMoves } from "./inputs.js";

const WITH_ERROR = 4002;

describe("clients with and without the decoder", () => {
  const host = useHost();
  afterEach(() => mock.restoreAll());

  async function joinBoth(game, how) {
    const rooms = [];
    for (const wire of WIRES) {
      useDecoder(wire);
      rooms.push(await game.join({}, how));
    }
    return rooms;
  }
  const wiresOf = (game, rooms) => rooms.map((room) => game.statsOf(room).wire);

  for (const hasRootClass of [false, true]) {
    it(`share a default room through a replaced state, ${hasRootClass ? "with" : "without"} a root class`, async () => {
      const game = await host.open(arena());
      const rooms = await joinBoth(game, { rootClass: hasRootClass ? (await clientClasses()).World : undefined });
      spawn(game.state, "born", 30);
      await game.patch();
      game.assertInSync();

      const next = newWorld({ fresh: 1, distant: 900 });
      for (const { sessionId } of rooms) next.players.set(sessionId, make(Player, { x: 0, y: 0 }));
      game.room.state = next;
      await game.patch();
      game.assertInSync();
      assert.deepEqual(wiresOf(game, rooms), WIRES);
    });
  }

  for (const kind of LINE === "0.16" ? ["manual"] : ["manual", "automatic"]) {
    it(`${kind === "manual" ? "may swap" : "keep"} their wires in a reconnection (${kind})`, async () => {
      const game = await host.open(arena());
      const rooms = await joinBoth(game);
      const swapped = WIRES.toReversed();
      for (const [index, room] of rooms.entries()) {
        const reconnect = await game.drop(room, kind);
        spawn(game.state, `born${index}`, 30);
        game.state.monsters.delete("near");
        await game.patch();
        useDecoder(swapped[index]);
        rooms[index] = await reconnect();
      }
      game.state.monsters.get("born0").x++;
      await game.patch();
      game.assertInSync();
      assert.deepEqual(wiresOf(game, rooms), kind === "manual" ? swapped : WIRES);
    });
  }

  it("need no client change under @colyseus/testing", async () => {
    useDecoder("schema");
    host.server.define("untouched", arena());
    const colyseus = new ColyseusTestServer(host.server);
    const room = await colyseus.createRoom("untouched");
    const client = await colyseus.connectTo(room, { x: 490 });
    await until(() => client.state.monsters?.size > 0);
    assert.deepEqual([keysOf(client.state.monsters), host.logs], [["far"], []]);
    await client.leave();
  });

  if (LINE === "0.18") {
    it("both have their inputs acknowledged", async () => {
      const game = await host.open(inputArena());
      const rooms = await joinBoth(game);
      for (const room of rooms) sendMoves(room.input(), 2, 7);
      await game.collect();
      game.room.step();
      await game.patch();
      game.assertInSync();
      assert.deepEqual(
        rooms.map((room) => [room.input().lastProcessed, game.playerOf(room).x, game.statsOf(room).wire]),
        WIRES.map((wire) => [2, 2, wire]),
      );
    });
  }

  it("send one message to join, also to a room without the plugin", async () => {
    const heard = [];
    class Plain extends Lobby {
      state = newWorld();
      _onMessage(client, bytes) {
        heard.push(bytes[0]);
        super._onMessage(client, bytes);
      }
    }
    const game = await host.open(Plain);
    const rooms = await joinBoth(game);
    await game.patch();
    for (const room of rooms) {
      assertHolds(room, game.state, Infinity);
      assert.throws(() => interestOf(room), /needs a joined room on the compact wire/);
    }
    assert.deepEqual(heard, [10, 10]);
  });

  it("include one of another release, which gets the stock wire and one warning", async () => {
    const game = await host.open(arena());
    otherRelease.registerInterest(sdk);
    const room = await game.connect();
    const interest = otherRelease.interestOf(room);
    await until(() => interest.settled);
    assert.match(host.logs.pop(), /wire version 3 and this client reads version 99/);
    await game.admit(room);
    game.state.monsters.get("near").x++;
    await game.patch();
    game.assertInSync();
    assert.equal(game.statsOf(room).wire, "schema");
  });

  it('are told apart by wire: "compact", which disconnects those without it and logs that once', async () => {
    const game = await host.open(arena({ wire: "compact" }));
    await game.join();
    useDecoder("schema");
    for (let i = 0; i < 2; i++) {
      const room = await game.connect();
      const [code, reason] = await new Promise((resolve) => room.onLeave((...args) => resolve(args)));
      assert.equal(code, WITH_ERROR);
      assert.match(reason, /Call registerInterest\(\)/);
    }
    await until(() => game.state.players.size === 1);
    assert.match(host.logs.pop(), /a client was disconnected, because the room has wire: "compact"/);
    await game.patch();
    game.assertInSync();
  });
});
