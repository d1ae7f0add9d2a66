// Runs the property tests on new seeds, batch by batch and line by line, then checks that they find planted faults.
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { parseArgs } from "node:util";
import { FAULTS } from "../test/properties/model/faults.mjs";
import { LINES, mochaArguments } from "./mocha.mjs";
import "./ready.mjs";

const MODEL = "test/properties/model.test.ts";
const OTHERS = [
  "properties/callback-traces",
  "properties/combined",
  "properties/far-model",
  "properties/travelling-items",
  "properties/walled-off",
  "protocol/wire-format",
  "server/query/near",
  "server/replica/stock-privacy",
  "server/sight/fringe",
  "server/spatial/wide-world",
];
/** A process spends its first seconds on compiling, so a batch is long. */
const BATCH_OPERATIONS = 300_000;
/** Games for each of the other tests, which spread their effort over the seeds of many batches. */
const OTHER_RUNS = 12;
const BATCH_TIMEOUT_MS = 20 * 60_000;
const FAULT_OPERATIONS = 40_000;

const { values: options } = parseArgs({
  options: {
    operations: { type: "string", default: "3000000" },
    processes: { type: "string", default: String(availableParallelism()) },
    /** "games", "faults", or the start of one fault's name. */
    only: { type: "string" },
  },
});

function countOf(name) {
  const count = Number(options[name]);
  if (Number.isInteger(count) && count > 0) return count;
  throw new Error(`--${name} is "${options[name]}". Pass a whole number from 1 up.`);
}

const [goal, processes] = ["operations", "processes"].map(countOf);
let reports = 0;

/** Resolves to the failed tests, and the operations that the model has played. */
async function runTests(env, args) {
  const report = `.cache/long-${process.pid}-${reports++}.json`;
  const command = mochaArguments([...args, "--reporter=json", `--reporter-option=output=${report}`]);
  const child = spawn(process.execPath, command, {
    env: { ...process.env, MODEL_FAST: "1", ...env },
    timeout: BATCH_TIMEOUT_MS,
    killSignal: "SIGKILL",
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const [code, signal] = await once(child, "close");
  const operations = Number(/(\d+) operations with seed/.exec(output)?.[1] ?? 0);
  try {
    return { failures: JSON.parse(readFileSync(report, "utf8")).failures, operations };
  } catch {
    const message = `The process hung or crashed (${signal ?? code}).\n${output.slice(-1000)}`;
    return { failures: [{ err: { message } }], operations, hasCrashed: true };
  } finally {
    rmSync(report, { force: true });
  }
}

function inParallel(work) {
  return Promise.all(Array.from({ length: processes }, work));
}

/** The command that repeats it, and then the first lines of its error. */
function describeFailure(env, files, { file, fullTitle, err: { message = "" } }) {
  const MODEL_PATH = file?.endsWith(MODEL) ? /path: "([\d:]+)"/.exec(message)?.[1] : undefined;
  const { MODEL_OPERATIONS, ...common } = env;
  const variables = Object.entries(!file ? env : MODEL_PATH ? { ...common, MODEL_PATH } : common);
  const which = file ? `${file.slice(process.cwd().length + 1)} -f ${JSON.stringify(fullTitle)}` : files.join(" ");
  const cause = message.split(/\nGot /).at(-1);
  return [
    `FAILED  ${variables.map((variable) => variable.join("=")).join(" ")} npm test -- ${which}`,
    ...cause
      .trim()
      .split("\n", 8)
      .map((line) => line.slice(0, 200)),
  ];
}

async function playGames() {
  const files = [MODEL, ...OTHERS.map((name) => `test/${name}.test.ts`)];
  const size = Math.min(BATCH_OPERATIONS, Math.ceil(goal / Math.max(processes, LINES.length)));
  const start = Date.now();
  let [batches, claimed, total, failed] = [0, 0, 0, 0];
  await inParallel(async () => {
    while (claimed < goal) {
      const env = {
        COLYSEUS_LINE: LINES[batches++ % LINES.length],
        MODEL_SEED: String(randomInt(1e9)),
        MODEL_RUNS: String(OTHER_RUNS),
        MODEL_OPERATIONS: String(size),
      };
      claimed += size;
      const { failures, operations } = await runTests(env, files);
      for (const [index, failure] of failures.entries()) {
        const [command, ...cause] = describeFailure(env, files, failure);
        // Tests of one file often fail alike.
        const isFirst = index === 0 || failures[index - 1].file !== failure.file;
        console.log([command, ...(isFirst ? cause : [])].join("\n        "));
      }
      // A failure cuts its batch short. That is made up for, unless so little ran that this might never end.
      if (operations > size / 4) claimed += operations - size;
      total += operations;
      failed += failures.length;
      const seconds = Math.round((Date.now() - start) / 1000);
      console.log(
        `${env.COLYSEUS_LINE}, seed ${env.MODEL_SEED}: now ${total} of ${goal} operations, ${failed} failures, ${seconds} s`,
      );
    }
  });
  if (failed > 0) process.exitCode = 1;
}

async function plantFaults(faults) {
  const server = readFileSync("dist/esm/index.js", "utf8");
  await inParallel(async () => {
    for (let name = faults.shift(); name; name = faults.shift()) {
      const [pattern, , tests = ""] = FAULTS[name];
      const verdict = server.search(pattern) < 0 ? "STALE " : await search(name, tests);
      console.log(`${verdict}  ${name}${verdict === "STALE " ? ": update test/properties/model/faults.mjs" : ""}`);
      if (verdict !== "found ") process.exitCode = 1;
    }
  });
}

async function search(fault, tests) {
  const env = {
    PLANTED_FAULT: fault,
    COLYSEUS_LINE: "0.18",
    MODEL_SEED: "1",
    MODEL_OPERATIONS: String(FAULT_OPERATIONS),
    NODE_OPTIONS: "--import=./test/properties/model/faults.mjs",
  };
  const { failures, hasCrashed } = await runTests(env, [MODEL, "--bail", `--fgrep=${tests}`]);
  return hasCrashed ? "BROKE " : failures.length > 0 ? "found " : "MISSED";
}

const { only } = options;
const faults = Object.keys(FAULTS).filter((name) => !only || only === "faults" || name.startsWith(only));
if (only !== "games" && faults.length === 0) {
  throw new Error(
    `--only is "${only}". Pass "games", "faults", or the start of a name in test/properties/model/faults.mjs.`,
  );
}
mkdirSync(".cache", { recursive: true });
if (!only || only === "games") await playGames();
await plantFaults(faults);
