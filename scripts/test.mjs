// Runs a suite of tests. `--suite NAME` picks one, and other arguments go to mocha, where files replace the suite's own.
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { LINES, mochaArguments } from "./mocha.mjs";
import "./ready.mjs";

/** These need a browser, Redis, child processes or an installation of their own, and have their own suites. */
const APART = [
  "{bun,docs,example,gateway,package,webtransport}/*",
  "inspector/{example,page,processes}",
  "world/{recipe,redis}",
];

/** The random games take a third of a line's time, so the main suite plays them on the newest line only. */
const GAMES = "properties/*";
const OLDER_LINES = LINES.filter((line) => line !== "0.18");

/**
 * A suite with `lines` runs once on each, and any other once, on the packages at the root.
 * `installs` are folders with their own lockfiles, and `processes` is how many lines run at once.
 */
const SUITES = {
  main: { lines: LINES, files: ["*/*", "server/*/*"], ignored: APART, processes: availableParallelism() },
  "older-games": { lines: OLDER_LINES, files: [GAMES], processes: availableParallelism() },
  gateway: { lines: LINES, files: ["e2e/*", "gateway/*"], ignored: ["gateway/redis"], env: { TRANSPORT: "gateway" } },
  oldest: {
    lines: LINES,
    installs: LINES.map((line) => `lines/oldest/${line}`),
    env: { COLYSEUS_OLDEST: "1" },
    // The files that lean hardest on the host's internals.
    files: [
      "server/model/fields",
      "server/model/schema5",
      "server/replica/views",
      "server/colyseus/grants-and-references",
      "server/replica/private-children",
      "e2e/room-setups",
    ],
  },
  bun: { lines: ["0.17"], installs: ["bun"], files: ["bun/stalled-client"] },
  browser: {
    files: ["example/browser", "example/controls", "example/inspector", "example/outages", "example/playground"],
  },
  webtransport: { files: ["webtransport/datagrams"] },
  redis: {
    files: ["example/redis", "gateway/redis", "world/redis", "world/recipe", "world/handoffs"],
    env: { WORLD_HANDOFFS: "20000" },
  },
  inspector: { files: ["inspector/example", "inspector/page", "inspector/processes"] },
  docs: { files: ["docs/docs"] },
  package: { files: ["package/package"], timeoutMs: 300_000 },
};

const args = process.argv.slice(2).flatMap((arg) => (arg.startsWith("--suite=") ? arg.split("=") : arg));
const name = args.includes("--suite") ? args.splice(args.indexOf("--suite"), 2)[1] : "main";
if (!Object.hasOwn(SUITES, name)) {
  console.error(`--suite "${name ?? ""}" is unknown. Use one of ${Object.keys(SUITES).join(", ")}.`);
  process.exit(2);
}
const { lines, files, ignored = [], installs = [], processes = 1, env, timeoutMs = 90_000 } = SUITES[name];

function argumentsOn(line) {
  if (args.some((arg) => arg.endsWith(".test.ts"))) return args;
  const pathOf = (file) => `test/${file}.test.ts`;
  const skipped = name === "main" && OLDER_LINES.includes(line) ? [...ignored, GAMES] : ignored;
  return [...files.map(pathOf), ...skipped.map((file) => `--ignore=${pathOf(file)}`), ...args];
}

/** Runs that overlap print their output when they end. */
async function run(nodeArguments, variables, title = "") {
  const isAlone = processes === 1 || lines.length === 1;
  const options = { stdio: isAlone ? "inherit" : "pipe", env: { ...process.env, ...env, ...variables } };
  const output = [];
  console.log(title);
  const child = spawn(process.execPath, nodeArguments, options);
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => output.push(chunk));
  const [status] = await once(child, "close");
  if (!isAlone) console.log(`${title}, has ended:\n${Buffer.concat(output)}`);
  if (status !== 0) process.exitCode = 1;
}

async function runLines(waiting) {
  for (let line = waiting.pop(); line; line = waiting.pop()) {
    const title = `\nThe ${name} suite, on Colyseus ${line} and Node ${process.versions.node}`;
    await run(mochaArguments(["--reporter=dot", ...argumentsOn(line)]), { COLYSEUS_LINE: line }, title);
  }
}

for (const folder of installs) {
  execSync("npm ci --include=dev --no-audit --no-fund", { cwd: `test/${folder}`, stdio: "inherit" });
}
const waiting = [...(lines ?? [])];
if (lines) await Promise.all(Array.from({ length: processes }, () => runLines(waiting)));
else
  await run(["--import=tsx", "node_modules/mocha/bin/mocha.js", `--timeout=${timeoutMs}`, "--exit", ...argumentsOn()]);
