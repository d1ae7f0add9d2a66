// Runs the tests once for each Colyseus line, or for COLYSEUS_LINE alone. Arguments go to mocha.
// With --gateway first, it runs the end-to-end tests on GatewayTransport.
import { spawnSync } from "node:child_process";
import { LINES, mochaArguments } from "./mocha.mjs";

/** These need a browser, Redis or an installation of their own, and have their own commands. */
const APART = ["{bun,docs,example,package,webtransport}/*", "inspector/{page,processes}", "transport/redis"];

const args = process.argv.slice(2);
const isGateway = args[0] === "--gateway";
if (isGateway) process.env.TRANSPORT = args.shift().slice(2);
const usual = isGateway
  ? ["test/e2e/*.test.ts"]
  : ["test/*/*.test.ts", ...APART.map((path) => `--ignore=test/${path}.test.ts`)];
const files = args.some((arg) => arg.endsWith(".test.ts")) ? [] : usual;

for (const line of LINES) {
  console.log(`\nColyseus ${line} on Node ${process.versions.node}${isGateway ? ", with gateways" : ""}`);
  const { status } = spawnSync(process.execPath, mochaArguments(["--reporter=dot", ...files, ...args]), {
    stdio: "inherit",
    env: { ...process.env, COLYSEUS_LINE: line },
  });
  if (status !== 0) process.exitCode = 1;
}
