import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { matchMaker } from "@colyseus/core";
import { startRedis } from "../example/servers.js";
import { usePanel } from "./panel.js";
import { serveWithRedis } from "./redis-server.js";

describe("the inspector with several processes", () => {
  const panel = usePanel();
  let redis = null;
  let server = null;
  let other = null;

  before(async () => {
    redis = await startRedis();
    server = await serveWithRedis(redis.url);
    const args = ["--import=tsx", "test/inspector/remote-room.ts", redis.url];
    other = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
  });

  after(async () => {
    other?.kill();
    await server?.gracefullyShutdown(false);
    await redis?.stop();
  });

  it("shows a room of another process, and says when that stops answering", async () => {
    const roomId = String(await once(other.stdout, "data")).trim();
    assert.equal(matchMaker.getLocalRoomById(roomId), undefined);
    const { rooms } = await (await panel.get("rooms")).json();
    assert.deepEqual([rooms.length, rooms[0].roomId], [1, roomId]);
    const { entities, matches } = await panel.ask({ roomId }, { entity: "far" });
    assert.deepEqual([entities, matches[0].place], [2, [500, 0]]);

    other.stdin.end();
    await once(other, "exit");
    assert.equal((await panel.get(JSON.stringify({ roomId }))).status, 504);
  });
});
