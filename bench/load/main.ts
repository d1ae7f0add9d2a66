import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { printTable } from "../report.js";
import { PATCH_MS } from "../scenarios.js";
import { MAX_CLIENTS, SCENARIO, SDK_CLIENTS, type Step, SYSTEMS, type SystemName } from "./plan.js";
import { type Outcome, runStep } from "./step.js";

const FIRST_CLIENTS = 500;
const MAX_STEPS = 6;
const MIN_CLIENTS = SDK_CLIENTS + 1;
const MAX_SECONDS = 600;
/** The ramp ends when the counts that held and failed are this close, since runs differ by more. */
const RESOLUTION = 0.05;
const USAGE = `Usage: npm run load -- [options]
Finds the most WebSocket clients that one room holds with its 99th-percentile tick under ${PATCH_MS} ms.
  --system NAME     ${SYSTEMS.join(" or ")} (default: both)
  --clients N       one step with ${MIN_CLIENTS} to ${MAX_CLIENTS} clients (default: a ramp of up to ${MAX_STEPS} steps)
  --seconds N       timed seconds in each step (default: 10)`;

async function measure(step: Step): Promise<Outcome> {
  const show = (progress: string): void => void process.stderr.write(`${progress} ... `);
  show(`${step.system}, ${step.clients} clients`);
  const outcome = await runStep(step, show);
  process.stderr.write(`p99 ${outcome.p99Ms.toFixed(1)} ms, ${outcome.isHeld ? "held" : "not held"}\n`);
  return outcome;
}

/** Assumes that a tick grows with the count, but keeps well inside the open range, since one spike misleads. */
function nextCount({ clients, p99Ms }: Outcome, held: number, failed: number): number {
  const quarter = (failed - held) / 4;
  const [low, high] = failed === Infinity ? [1.1 * held, 2 * held] : [held + quarter, failed - quarter];
  const estimate = Math.min(Math.max((clients * PATCH_MS) / p99Ms, low), high);
  return Math.max(MIN_CLIENTS, Math.min(Math.round(estimate), MAX_CLIENTS));
}

async function ramp(system: SystemName, seconds: number): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  let held = 0;
  let failed = Infinity;
  let clients = FIRST_CLIENTS;
  while (outcomes.length < MAX_STEPS && held < MAX_CLIENTS && held < failed * (1 - RESOLUTION)) {
    const outcome = await measure({ system, clients, seconds });
    outcomes.push(outcome);
    if (outcome.isHeld) held = clients;
    else failed = clients;
    clients = nextCount(outcome, held, failed);
  }
  return outcomes.sort((a, b) => a.clients - b.clients);
}

function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

function printSteps(outcomes: readonly Outcome[]): void {
  printTable(`One room of ${SCENARIO.entities.toLocaleString("en-US")} entities over loopback WebSockets`, outcomes, [
    ["System", (row) => row.system],
    ["Clients", (row) => row.clients],
    ["Held", (row) => (row.isHeld ? "yes" : "no")],
    ["Patches per second", (row) => row.patchesPerSecond],
    ["Median ms", (row) => row.medianMs],
    ["p99 ms", (row) => row.p99Ms],
    ["Sockets", (row) => percent(row.socketShare)],
    ["Thread busy", (row) => percent(row.busyShare)],
    ["Clients behind", (row) => row.clientsBehind],
    ["Seen", (row) => Math.round(row.seen)],
    ["Bytes per client", (row) => row.bytes],
  ]);
}

function printMostHeld(outcomes: readonly Outcome[]): void {
  const best = SYSTEMS.flatMap((system) => outcomes.findLast((row) => row.system === system && row.isHeld) ?? []);
  printTable("The most clients held, and the shares of their ticks' time", best, [
    ["System", (row) => row.system],
    ["Clients", (row) => row.clients],
    ["p99 ms", (row) => row.p99Ms],
    ["Game", (row) => percent(row.gameShare)],
    ["Serializer", (row) => percent(1 - row.gameShare - row.socketShare)],
    ["Sockets", (row) => percent(row.socketShare)],
  ]);
}

function wholeNumber(option: string, text: string, min: number, max: number): number {
  const value = Number(text);
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new Error(`--${option} is "${text}". Use a whole number from ${min} to ${max}.`);
}

async function main(): Promise<void> {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { system: text, clients: text, seconds: text, help: { type: "boolean" } } });
  if (values.help) return console.log(USAGE);
  const systems = SYSTEMS.filter((system) => system === (values.system ?? system));
  if (systems.length === 0) throw new Error(`--system is "${values.system}". Use ${SYSTEMS.join(" or ")}.`);
  const seconds = wholeNumber("seconds", values.seconds ?? "10", 1, MAX_SECONDS);
  const clients = values.clients === undefined ? 0 : wholeNumber("clients", values.clients, MIN_CLIENTS, MAX_CLIENTS);

  const outcomes: Outcome[] = [];
  for (const system of systems) {
    outcomes.push(...(clients ? [await measure({ system, clients, seconds })] : await ramp(system, seconds)));
  }
  console.log(`\nColyseus 0.18, Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`);
  printSteps(outcomes);
  printMostHeld(outcomes);
}

main().catch((error: Error) => {
  console.error(`\nload: ${error.message}\nSee npm run load -- --help.`);
  process.exitCode = 1;
});
