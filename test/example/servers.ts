// Starts the example and Redis on loopback, as child processes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export interface Running {
  url: string;
  port: number;
  output: { stdout: string; stderr: string };
  stop(): Promise<void>;
}

const LOOPBACK = "127.0.0.1";
/** When the other process is slow to create its room, Colyseus creates it in the first instead. */
const PATIENCE = { COLYSEUS_PRESENCE_SHORT_TIMEOUT: "60000" };

export async function until(what, check, timeoutMs = 20_000) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`Timed out waiting until ${what}.`);
    await sleep(25);
  }
}

/** Binds a port and frees it again. Resolves to its number, or to undefined if it is taken. */
function probe(port) {
  return new Promise((resolve) => {
    const server = createServer().once("error", () => resolve(undefined));
    server.listen(port, LOOPBACK, () => {
      const bound = server.address().port;
      server.close(() => resolve(bound));
    });
  });
}

/** With Redis, the example also uses the next port. */
function freePortPair() {
  return until("two neighbouring ports are free", async () => {
    const port = await probe(0);
    return port < 65535 && (await probe(port + 1)) && port;
  });
}

async function start(command, args, env, readyText) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  const output = { stdout: "", stderr: "" };
  for (const name of Object.keys(output)) {
    child[name].on("data", (chunk) => {
      output[name] += chunk;
    });
  }
  process.once("exit", () => child.kill());
  await once(child, "spawn");
  // "close" waits for the pipes, and so for any process that the child started.
  const closed = once(child, "close");
  const isReady = () => {
    if (child.exitCode !== null) throw new Error(`${command} stopped:\n${output.stdout}${output.stderr}`);
    return output.stdout.includes(readyText);
  };
  await until(`${command} is ready`, isReady, 50_000);
  return {
    output,
    async stop() {
      child.kill();
      await closed;
    },
  };
}

/** Runs the command of `npm start` itself, because npm's shell would not pass a signal on. */
export async function startExample(redisUrl = "", wantedPort = undefined) {
  const port = wantedPort ?? (await freePortPair());
  const [, ...args] = JSON.parse(readFileSync("package.json", "utf8")).scripts.start.split(" && ").at(-1).split(" ");
  const env = { PORT: String(port), HOST: LOOPBACK, PUBLIC_HOST: "", REDIS_URL: redisUrl, ...PATIENCE };
  return { ...(await start(process.execPath, args, env, "Play at")), port, url: `http://${LOOPBACK}:${port}` };
}

export async function startRedis() {
  const port = await probe(0);
  const args = ["--bind", LOOPBACK, "--port", String(port), "--save", "", "--appendonly", "no"];
  return { ...(await start("redis-server", args, {}, "Ready to accept")), port, url: `redis://${LOOPBACK}:${port}` };
}
