/** Plays the world of docs/scaling.md, from the page's own blocks. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { snippetsOf } from "../docs/pages.js";
import { freePort, LOOPBACK } from "../e2e/host.js";
import { startRedis, until } from "../example/servers.js";

const FOLDER = resolve(".cache/world-recipe");
const MAIN = `import { serve } from "./land-server.js";
await serve(...JSON.parse(process.argv[2]));
console.log("serving");`;

describe("the recipe for a world", () => {
  const stops = [];

  before(() => {
    mkdirSync(FOLDER, { recursive: true });
    for (const { file, code } of snippetsOf("docs/scaling.md")) writeFileSync(`${FOLDER}/${file}`, code);
    writeFileSync(`${FOLDER}/main.ts`, MAIN);
    writeFileSync(`${FOLDER}/tsconfig.json`, JSON.stringify({ extends: "../../tsconfig.json", include: ["."] }));
  });

  afterEach(async () => {
    for (const stop of stops.splice(0).reverse()) await stop();
  });

  async function serve(...args) {
    const port = await freePort();
    const options = { cwd: FOLDER, env: { ...process.env, HOST: LOOPBACK }, stdio: ["ignore", "pipe", "inherit"] };
    const child = spawn(process.execPath, ["--import=tsx", "main.ts", JSON.stringify([port, ...args])], options);
    const ended = once(child, "exit");
    let output = "";
    child.stdout.on("data", (chunk) => (output += chunk));
    stops.push(() => child.kill() && ended);
    await until("the server runs", () => output.includes("serving"));
    return `ws://${LOOPBACK}:${port}`;
  }

  async function play(url) {
    const { enter } = await import(`${FOLDER}/land-client.ts`);
    const rooms = [await enter(url), await enter(url)];
    const [runner, stayer] = rooms;
    stops.push(() => Promise.all(rooms.map((room) => room.leave())));
    await until("they meet", () => rooms.every(({ state }) => state?.fighters?.size === 2));
    await until("they are in one zone", () => runner.roomId === stayer.roomId);
    const own = runner.state.fighters.get(runner.sessionId);
    runner.send("run", 10);
    await until("the runner has crossed", () => runner.roomId !== stayer.roomId);
    runner.send("run", 0);
    for (const room of rooms) room.send("swing");
    await until("both are hit", () =>
      rooms.every(({ state }) => [...state.fighters.values()].every(({ hp }) => hp === 90)),
    );
    assert.ok(runner.state.fighters.get(runner.sessionId) === own && own.x > 905);
  }

  it("runs in one process", async () => play(await serve()));

  it("runs in two on Redis", async () => {
    const redis = await startRedis();
    stops.push(redis.stop);
    const [url] = await Promise.all([0, 1].map((index) => serve([index, 2], redis.url)));
    await play(url);
  });
});
