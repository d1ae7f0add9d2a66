import assert from "node:assert/strict";
import { once } from "node:events";
import { monitor } from "@colyseus/monitor";
import { ColyseusTestServer } from "@colyseus/testing";
import express from "express";
import { LINE } from "../support/schemas.js";
import { arena, spawn } from "./arena.js";
import { assertHolds, keysOf, until } from "./checks.js";
import { describeWires, LOOPBACK } from "./host.js";

describeWires("@colyseus/monitor", (host) => {
  let panel = null;
  before(async () => {
    panel = express().use("/monitor", monitor()).listen(0, LOOPBACK);
    await once(panel, "listening");
  });
  after(() => panel.close().closeAllConnections());

  async function inspect({ roomId }) {
    const response = await fetch(`http://${LOOPBACK}:${panel.address().port}/monitor/api/room?roomId=${roomId}`);
    assert.equal(response.status, 200);
    return response.json();
  }

  it("shows the whole state and its size", async () => {
    const game = await host.open();
    await game.join();
    await game.patch();
    const { state, stateSize, clients } = await inspect(game.room);
    assert.deepEqual(Object.keys(state.monsters), ["near", "far"]);
    assert.equal(clients.length, 1);

    game.state.monsters.get("far").speech = "!".repeat(1000);
    await game.patch();
    assert.ok((await inspect(game.room)).stateSize >= stateSize + 750);
  });

  it("inspects a room that has had no client and no patch", async () => {
    const game = await host.open();
    assert.ok((await inspect(game.room)).stateSize > 0);
    await game.join();
    game.assertInSync();
  });

  it("takes no pending change away from the clients", async () => {
    const game = await host.open();
    const room = await game.join();
    game.state.monsters.get("near").hp = 1;
    spawn(game.state, "born", 5);
    await inspect(game.room);
    await game.patch();
    game.assertInSync();
    assert.deepEqual(Object.keys(game.interest.stats().clients), [room.sessionId]);
  });
});

describeWires("@colyseus/testing", (host, wire) => {
  it("creates a room, connects to it and waits for its patches", async () => {
    host.server.define("tested", arena({ wire }));
    const colyseus = new ColyseusTestServer(host.server);
    const room = await colyseus.createRoom("tested");
    const client = await colyseus.connectTo(room, { x: 490 });
    await until(() => client.state.monsters?.size > 0);
    assert.deepEqual(keysOf(client.state.monsters), ["far"]);

    room.state.monsters.get("near").x = 480;
    // Before 0.18 the client's waitForNextPatch hooks a method that the SDK does not have.
    const arrival = LINE === "0.18" ? client.waitForNextPatch() : until(() => client.state.monsters.has("near"));
    await room.waitForNextPatch();
    assert.ok(room.interest.viewer(room.clients[0]).sees(room.state.monsters.get("near")));
    await arrival;
    assertHolds(client, room.state);
    await client.leave();
    assert.deepEqual(host.logs, []);
  });
});
