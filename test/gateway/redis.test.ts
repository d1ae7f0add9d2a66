import assert from "node:assert/strict";
import { Client } from "@colyseus/sdk";
import { freePort, LOOPBACK } from "../e2e/host.js";
import { startRedis } from "../example/servers.js";
import { launch } from "./launch.js";

describe("two servers with gateways on Redis", () => {
  let redis = null;
  const servers = [];
  const ports = [];

  before(async () => {
    redis = await startRedis();
    while (servers.length < 2) {
      ports.push(await freePort());
      servers.push(launch({ port: ports.at(-1), redisUrl: redis.url }));
      await servers.at(-1).listening;
    }
  });

  after(async () => {
    for (const { server } of servers) server.kill("SIGKILL");
    await Promise.all(servers.map(({ ended }) => ended));
    await redis.stop();
  });

  it("lead clients of either to the one that has the room, and close them when it shuts down", async () => {
    const rooms = [];
    for (const port of ports) rooms.push(await new Client(`ws://${LOOPBACK}:${port}`).joinOrCreate("polite"));
    assert.equal(rooms[0].roomId, rooms[1].roomId);
    for (const room of rooms) {
      room.onMessage("farewell", () => {});
      room.send("echo", room.sessionId);
      assert.equal(await new Promise((resolve) => room.onMessage("echo", resolve)), room.sessionId);
    }

    const codes = rooms.map((room) => new Promise((resolve) => room.onLeave(resolve)));
    for (const { server } of servers) server.kill("SIGTERM");
    assert.deepEqual(await Promise.all(codes), [4001, 4001]);
    for (const { ended } of servers) assert.equal((await ended).code, 0);
  });
});
