import { fork } from "node:child_process";
import { once } from "node:events";

/** Starts server.ts. `listening` resolves with its port and its gateways' ids, and `ended` once all have gone. */
export function launch(options = {}, { env = {}, execArgv = [] } = {}) {
  const server = fork(new URL("server.ts", import.meta.url), [JSON.stringify(options)], {
    execArgv: ["--import=tsx", `--import=${new URL("../lines/line.mjs", import.meta.url)}`, ...execArgv],
    env: { ...process.env, ...env },
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  // The gateways inherit this pipe, so it ends only when the last of them has.
  const output = server.stderr.toArray().then((chunks) => chunks.join(""));
  const ended = Promise.all([output, once(server, "exit")]).then(([text, [code]]) => ({ text, code }));
  const listening = new Promise((resolve, reject) => {
    server.on("message", (message) => message.pids && resolve(message));
    ended.then(({ text }) => reject(new Error(text)));
  });
  listening.catch(() => {});
  return { server, listening, ended };
}
