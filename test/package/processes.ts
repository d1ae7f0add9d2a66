// Runs programs as a user would: in their own folder, with nothing inherited from the npm script around the tests.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { until } from "../example/servers.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const TSC = join(ROOT, "node_modules/typescript/bin/tsc");

const inherited = Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)/.test(name));
const environment = (changes) => ({ ...Object.fromEntries(inherited), ...changes });

/** Resolves to the standard output. Rejects with all output unless the program ends by itself with code 0. */
export function run(cwd, command, args, { env = {}, timeout = 30_000 } = {}) {
  return new Promise((resolve, reject) => {
    execFile(command, args, { cwd, env: environment(env), timeout, killSignal: "SIGKILL" }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout.trim());
      const end = error.killed ? `did not end within ${timeout / 1000} s` : `failed (${error.code ?? error.signal})`;
      reject(new Error(`${[command, ...args].join(" ")} ${end}:\n${stdout}${stderr}`));
    });
  });
}

export function node(cwd, args, env = {}) {
  return run(cwd, process.execPath, args, { env });
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Runs `use` while a Node program serves on `PORT`. The program prints "listening" once it does. */
export async function whileServing(cwd, args, env, use) {
  const child = spawn(process.execPath, args, { cwd, env: environment(env), timeout: 80_000, killSignal: "SIGKILL" });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  const assertRunning = () => {
    if (child.exitCode !== null) throw new Error("The server stopped.");
  };
  try {
    await until("the server listens", () => assertRunning() ?? output.includes("listening"));
    const result = await use();
    assertRunning();
    return result;
  } catch (error) {
    throw new Error(`${error.message}\nThe server's output:\n${output}`);
  } finally {
    child.kill("SIGKILL");
    await closed;
  }
}
