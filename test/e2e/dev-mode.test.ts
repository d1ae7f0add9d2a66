import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { interestOf } from "colyseus-interest/client";
import { namesOf } from "../support/arena.js";
import { LINE, sdk } from "../support/schemas.js";
import { WIRES } from "./arena.js";
import { keysOf, until, watchers } from "./checks.js";
import { freePort, holdRetry, LOOPBACK, useDecoder, useLogs } from "./host.js";

/** Resolves with a function that shuts the server down. */
async function startServer(cwd, port, logs) {
  const child = fork(new URL("./dev-server.ts", import.meta.url), [LOOPBACK, port], {
    cwd,
    execArgv: [
      "--experimental-websocket",
      "--no-warnings",
      `--import=${import.meta.resolve("tsx")}`,
      `--import=${new URL("../lines/line.mjs", import.meta.url)}`,
    ],
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  child.stderr.on("data", (text) => logs.push(`${text}`));
  const exit = once(child, "exit");
  // Colyseus' process metrics use this channel too.
  const listening = new Promise((resolve) => child.on("message", (message) => message === "listening" && resolve()));
  await Promise.race([listening, exit]);
  assert.ok(child.connected, logs.join(""));
  return () => {
    // The metrics may still be loading, and would crash the server if they found the channel closed.
    if (child.connected) child.send("stop");
    return exit;
  };
}

// 0.16 cannot restore a schema 3 state, with any serializer.
if (LINE !== "0.16") {
  describe("a dev-mode restart", () => {
    const logs = useLogs();
    let directory = null;
    let stop = null;

    beforeEach(() => {
      directory = mkdtempSync(join(tmpdir(), "colyseus-interest-"));
    });

    afterEach(async () => {
      await stop?.();
      rmSync(directory, { recursive: true, force: true });
    });

    it("brings clients on both wires back to the restored state, still filtered", async () => {
      const port = await freePort();
      stop = await startServer(directory, port, logs);
      const reconnects = [];
      for (const wire of WIRES) {
        useDecoder(wire);
        const room = await new sdk.Client(`ws://${LOOPBACK}:${port}`).joinOrCreate(wire);
        for (const [key, x] of Object.entries({ far: 500, doomed: 20, near: 10 })) room.send("spawn", { key, x });
        await until(() => room.state.monsters?.has("near"));
        reconnects.push(holdRetry(room));
      }
      await stop();
      stop = await startServer(directory, port, logs);

      for (const reconnect of reconnects) {
        const room = await reconnect();
        room.reconnection.enabled = false;
        await until(() => room.state.round === 2);
        assert.deepEqual(keysOf(room.state.monsters), ["near"]);
        assert.deepEqual(keysOf(room.state.players), [room.sessionId]);

        const log = watchers["Callbacks.get"](room);
        log.take();
        room.send("edit", { key: "near", hp: 5 });
        room.send("spawn", { key: "hidden", x: 300 });
        room.send("edit", { key: "far", x: 30 });
        await until(() => room.state.monsters.has("far"));
        assert.deepEqual(log.take(), ["add far", "hp far undefined to 100", "hp near 100 to 5"]);
      }
      assert.deepEqual(logs, []);
    });

    it("brings both kinds of client back to one room, each on its wire and with its instances", async () => {
      const port = await freePort();
      stop = await startServer(directory, port, logs);
      const rooms = [];
      for (const wire of WIRES) {
        useDecoder(wire);
        rooms.push(await new sdk.Client(`ws://${LOOPBACK}:${port}`).joinOrCreate("den-auto"));
      }
      const allSee = (condition) => until(() => rooms.every(({ state }) => condition(state)));
      rooms[0].send("populate");
      await allSee((state) => state.monsters?.has("edge"));
      const pets = rooms.map(({ state }) => state.pet);
      const reconnects = rooms.map(holdRetry);
      await stop();
      stop = await startServer(directory, port, logs);
      for (const reconnect of reconnects) await reconnect();
      await allSee((state) => state.round === 2);

      for (const room of rooms) room.reconnection.enabled = false;
      rooms[0].send("gather");
      await allSee((state) => state.monsters.has("far"));
      for (const [index, { state }] of rooms.entries()) {
        assert.deepEqual(keysOf(state.monsters), ["edge", "far", "near"]);
        assert.ok(state.pet === pets[index] && state.pet.prey === state.monsters.get("far"));
      }
      assert.ok(interestOf(rooms[0]).inView(pets[0]));
      assert.deepEqual(logs, []);
    });

    for (const wire of WIRES) {
      it(`keeps instances and references, and hides what was hidden, through two of them (${wire} wire)`, async () => {
        const port = await freePort();
        stop = await startServer(directory, port, logs);
        useDecoder(wire);
        const room = await new sdk.Client(`ws://${LOOPBACK}:${port}`).joinOrCreate(`den-${wire}`);
        const { state } = room;
        room.send("populate");
        await until(() => state.monsters?.has("edge"));
        const [near, edge] = ["near", "edge"].map((key) => state.monsters.get(key));
        room.send("cull");
        await until(() => !near.marks.has("a"));

        for (const round of [2, 3]) {
          const reconnect = holdRetry(room);
          await stop();
          stop = await startServer(directory, port, logs);
          await reconnect();
          await until(() => state.round === round);
          assert.deepEqual(keysOf(state.monsters), ["edge", "near"]);
          assert.ok(state.monsters.get("near") === near && state.monsters.get("edge") === edge && state.pet === near);
          for (const hidden of [state.boss, state.victim, state.calf, near.prey, edge.prey])
            assert.equal(hidden, undefined);
          assert.deepEqual([namesOf(state.ranking), namesOf(state.byRole)], [["near"], ["near"]]);
        }

        room.reconnection.enabled = false;
        room.send("gather");
        await until(() => state.monsters.has("far"));
        const far = state.monsters.get("far");
        for (const reference of [state.boss, near.prey, state.ranking[0], state.byRole.get("far")])
          assert.equal(reference, far);
        assert.deepEqual([state.calf === state.herd[0], namesOf(state.herd)], [true, ["calf"]]);
        assert.deepEqual(near.marks.toJSON(), { b: "b", c: "c" });
        assert.deepEqual(logs, []);
      });
    }
  });
}
