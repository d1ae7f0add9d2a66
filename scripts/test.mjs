// Runs the tests once for each Colyseus line, or for COLYSEUS_LINE alone. Arguments go to mocha.
// With --gateway first, it runs the end-to-end tests on GatewayTransport.
import { spawnSync } from "node:child_process";

const lines = process.env.COLYSEUS_LINE ? [process.env.COLYSEUS_LINE] : ["0.16", "0.17", "0.18"];
const args = process.argv.slice(2);
const isGateway = args[0] === "--gateway";
if (isGateway) process.env.TRANSPORT = args.shift().slice(2);
const files = args.some((arg) => arg.endsWith(".test.ts")) ? [] : [isGateway ? "test/e2e-*.test.ts" : "test/*.test.ts"];
// Colyseus 0.17 and 0.18 need a global WebSocket to reconnect, which Node 20 hides behind a flag.
const flags = globalThis.WebSocket ? [] : ["--experimental-websocket"];

for (const line of lines) {
  console.log(`\nColyseus ${line} on Node ${process.versions.node}${isGateway ? ", with gateways" : ""}`);
  // mocha would otherwise `require` the tests, past the hook that picks the line.
  const node = [...flags, "--no-experimental-require-module", "--import=tsx", "--import=./test/lines/line.mjs"];
  const mocha = ["node_modules/mocha/bin/mocha.js", "--reporter=dot", "--timeout=60000", "--exit", ...files, ...args];
  const { status } = spawnSync(process.execPath, [...node, ...mocha], {
    stdio: "inherit",
    env: { ...process.env, COLYSEUS_LINE: line },
  });
  if (status !== 0) process.exitCode = 1;
}
