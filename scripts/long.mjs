// Runs the property tests for over a million operations on a new seed, then checks that it finds planted faults.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { FAULTS } from "../test/model/faults.mjs";

function runModel(env, args, stdio) {
  const command = ["scripts/test.mjs", "test/model.test.ts", ...args];
  return spawnSync(process.execPath, command, { stdio, env: { ...process.env, ...env } }).status === 0;
}

const { MODEL_SEED = String(Date.now() % 1e9), MODEL_RUNS = "330" } = process.env;
const others = ["test/callback-traces.test.ts", "test/wide-world.test.ts"];
const isSound = process.argv.includes("--faults") || runModel({ MODEL_SEED, MODEL_RUNS }, others, "inherit");
if (!isSound) process.exit(1);

const server = readFileSync("dist/esm/index.js", "utf8");
for (const [name, [pattern]] of Object.entries(FAULTS)) {
  if (server.search(pattern) < 0)
    throw new Error(`The code for the fault "${name}" has changed. Update test/model/faults.mjs.`);
  const env = { PLANTED_FAULT: name, COLYSEUS_LINE: "0.18", MODEL_FAST: "1", MODEL_SEED: "1", MODEL_RUNS: "30" };
  const passed = runModel({ ...env, NODE_OPTIONS: "--import=./test/model/faults.mjs" }, ["--bail"], "ignore");
  console.log(`${passed ? "MISSED" : "found "}  ${name}`);
  if (passed) process.exitCode = 1;
}
