import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { WIRES } from "../e2e/arena.js";
import { until } from "../e2e/checks.js";
import { freePort, LOOPBACK, useDecoder, useLogs } from "../e2e/host.js";
import { useRelay } from "../e2e/relay.js";
import { sdk } from "../support/schemas.js";

const HOLD_BACK_BYTES = 32 << 10;
const FRAME_BYTES = 2 * (65 << 10);
/** Far more than the kernel's buffers take. */
const MAX_PATCHES_TO_FILL = 1000;
/** Without holding back, these would pass the 16 MB at which Bun drops frames. */
const STALLED_PATCHES = 200;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

for (const wire of WIRES) {
  describe(`a room on Bun, on wire "${wire}"`, () => {
    const host = { port: 0 };
    const relay = useRelay(host);
    const logs = useLogs();
    let bun = null;
    let ask = null;

    before(async () => {
      cpSync(here("../../dist/esm"), here(".cache"), { recursive: true });
      host.port = await freePort();
      bun = spawn(here("node_modules/.bin/bun"), ["--no-install", "server.mjs", `${host.port}`, wire], {
        cwd: here("."),
        env: { ...process.env, DO_NOT_TRACK: "1" },
        stdio: ["pipe", "pipe", "inherit"],
      });
      const lines = createInterface(bun.stdout)[Symbol.asyncIterator]();
      ask = async (command) => {
        bun.stdin.write(`${command}\n`);
        return JSON.parse((await lines.next()).value);
      };
      assert.equal((await lines.next()).value, "{}");
      useDecoder(wire);
    });
    after(async () => {
      bun.stdin.end();
      if (bun.exitCode === null) await once(bun, "exit");
    });

    async function join(port) {
      const room = await new sdk.Client(`ws://${LOOPBACK}:${port}`).joinOrCreate("forum");
      room.reconnection.enabled = false;
      await until(() => room.state.talkers?.has(room.sessionId));
      return room;
    }

    it("queues one frame for a stalled client, delays nobody else, and catches it up in one patch", async () => {
      const [fast, slow] = [await join(host.port), await join(relay.port)];
      const talk = async () => {
        const { round, backlogs, stats } = await ask("talk");
        await until(() => fast.state.round === round);
        const backlog = backlogs[slow.sessionId];
        assert.ok(backlog <= HOLD_BACK_BYTES + FRAME_BYTES, `${backlog} bytes are queued`);
        return stats[slow.sessionId].heldBack;
      };
      relay.pause();
      for (let i = 0; (await talk()) === 0; i++) assert.ok(i < MAX_PATCHES_TO_FILL, "the client was never held back");
      for (let i = 0; i < STALLED_PATCHES; i++) await talk();
      assert.notEqual(slow.state.round, fast.state.round);

      relay.resume();
      while ((await ask("look")).backlogs[slow.sessionId] > 0);
      await ask("patch");
      await until(() => slow.state.round === fast.state.round);
      assert.deepEqual(slow.state.toJSON(), fast.state.toJSON());
      assert.deepEqual(logs, []);
    });
  });
}
