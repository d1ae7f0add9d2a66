import { fork } from "node:child_process";
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { CHART_CLIENTS, CHART_SYSTEMS, drawChart } from "./chart.js";
import type { Measurement } from "./measure.js";
import { printDecoding, printLoss, printMeasurements, printSoak } from "./report.js";
import { SCENARIOS } from "./scenarios.js";
import { SOAK_PARTS } from "./soak.js";
import { readTrace } from "./trace.js";
import type { TASKS } from "./worker.js";

const LINES = ["0.16", "0.17", "0.18"];
const NEEDS_SCHEMA_5 = ["stateview-quantized", "stream"];
const ALL = [...Object.keys(SCENARIOS), "decode", "loss", "soak"];
const USAGE = `Usage: npm run bench -- [options]
  --trace FILE      recorded movement (tick,id,x,y,heading; CSV or .csv.gz) for traces, coder and loss
  --scenario A,B    any of ${ALL.join(", ")} (default: all)
  --system A,B      only these systems
  --line VERSION    ${LINES.join(", ")} (default: 0.18)
  --patches N       timed patches (default: 200)
  --rounds N        run each scenario's systems N times in turn, and keep each one's median round (default: 1)
  --json FILE       write the results
  --svg FILE        also measure open-world at ${CHART_CLIENTS.join(", ")} clients, and draw it`;

type Tasks = typeof TASKS;

function runJob<Task extends keyof Tasks>(
  line: string,
  task: Task,
  job: Parameters<Tasks[Task]>[0],
): Promise<ReturnType<Tasks[Task]>> {
  const execArgv = ["--expose-gc", "--max-old-space-size=8192", "--import=tsx", "--import=./test/lines/line.mjs"];
  const label = Object.entries(job)
    .filter(([key]) => key !== "trace" && key !== "patches")
    .map(([key, value]) => `${key} ${value}`);
  const startedAt = Date.now();
  process.stderr.write(`${label.join(", ")} ... `);
  return new Promise((done, fail) => {
    const env = { ...process.env, COLYSEUS_LINE: line };
    const worker = fork(new URL("worker.ts", import.meta.url), [task, JSON.stringify(job)], { execArgv, env });
    let result: ReturnType<Tasks[Task]> | undefined;
    worker.on("message", (message) => {
      result = message as typeof result;
    });
    worker.on("close", () => {
      process.stderr.write(`${((Date.now() - startedAt) / 1000).toFixed(0)} s\n`);
      if (result) done(result);
      else fail(new Error(`the run with ${label.join(", ")} failed.`));
    });
  });
}

function listOf(option: string, value: string | undefined, allowed: readonly string[]): string[] {
  const names = value?.split(",") ?? [...allowed];
  const unknown = names.find((name) => !allowed.includes(name));
  if (unknown !== undefined) throw new Error(`--${option} ${unknown} is unknown. Use ${allowed.join(", ")}.`);
  return names;
}

function countOf(option: string, value: string): number {
  if (/^[1-9]\d*$/.test(value)) return Number(value);
  throw new Error(`--${option} is ${value}. Use a whole number from 1 up.`);
}

function medianRound(rounds: readonly Measurement[]): Measurement {
  const sorted = [...rounds].sort((a, b) => a.medianMs - b.medianMs);
  return {
    ...sorted[rounds.length >> 1],
    roundsMs: rounds.length > 1 ? sorted.map((round) => round.medianMs) : undefined,
  };
}

async function main(): Promise<void> {
  const text = { type: "string" } as const;
  const options = {
    trace: text,
    scenario: text,
    system: text,
    line: text,
    patches: text,
    rounds: text,
    json: text,
    svg: text,
  };
  const { values } = parseArgs({ options: { ...options, help: { type: "boolean" } } });
  if (values.help) return console.log(USAGE);
  // npm runs scripts in the package's folder, not the caller's.
  const pathOf = (path: string): string => resolve(process.env.INIT_CWD ?? ".", path);
  const trace = values.trace && pathOf(values.trace);
  const [line] = listOf("line", values.line ?? "0.18", LINES);
  const systems = listOf("system", values.system, [...new Set(Object.values(SCENARIOS).flatMap((s) => s.systems))]);
  const runs = (system: string): boolean =>
    systems.includes(system) && (line === "0.18" || !NEEDS_SCHEMA_5.includes(system));
  const patches = countOf("patches", values.patches ?? "200");
  const rounds = countOf("rounds", values.rounds ?? "1");
  if (trace) console.error(`The trace has ${readTrace(trace).length} tracks.`);
  const scenarios = listOf("scenario", values.scenario, ALL).filter((name) => {
    if (name === "loss" && line !== "0.18") return false;
    if (trace || !(name === "loss" || SCENARIOS[name]?.usesTrace)) return true;
    if (values.scenario) throw new Error(`the scenario ${name} needs --trace FILE.`);
    console.error(`Skipping ${name}, which needs --trace FILE.`);
    return false;
  });

  const measurements = [];
  for (const scenario of scenarios) {
    const results = new Map(
      (SCENARIOS[scenario]?.systems.filter(runs) ?? []).map((system) => [system, [] as Measurement[]]),
    );
    for (let round = 0; round < rounds; round++) {
      for (const [system, list] of results)
        list.push(await runJob(line, "measure", { scenario, system, patches, trace }));
    }
    for (const list of results.values()) measurements.push(medianRound(list));
  }
  const decoding = [];
  for (const scenario of scenarios.includes("decode") ? ["open-world", "crowd", ...(trace ? ["traces"] : [])] : []) {
    decoding.push(await runJob(line, "measureDecoding", { scenario, trace }));
  }
  const loss = [];
  for (const share of scenarios.includes("loss") ? [0, 0.02, 0.1] : []) {
    for (const datagrams of [false, true]) {
      loss.push(await runJob(line, "measureLoss", { loss: share, datagrams, patches, trace: trace as string }));
    }
  }
  const soak = [];
  for (const part of scenarios.includes("soak") ? SOAK_PARTS : []) soak.push(await runJob(line, "soak", { part }));
  const sweep = [];
  for (const clients of values.svg ? CHART_CLIENTS : []) {
    for (const system of CHART_SYSTEMS.filter(runs)) {
      sweep.push(
        await runJob(line, "measure", {
          scenario: "open-world",
          system,
          clients,
          patches: Math.ceil(patches / 2),
          trace,
        }),
      );
    }
  }

  const machine = `Colyseus ${line}, Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`;
  console.log(`\n${machine}`);
  printMeasurements(measurements);
  printDecoding(decoding);
  printLoss(loss);
  printSoak(soak);
  if (values.json)
    writeFileSync(pathOf(values.json), JSON.stringify({ machine, measurements, decoding, loss, soak, sweep }, null, 2));
  if (values.svg) writeFileSync(pathOf(values.svg), drawChart(sweep));
}

main().catch((error: Error) => {
  console.error(`bench: ${error.message}\nSee npm run bench -- --help.`);
  process.exitCode = 1;
});
