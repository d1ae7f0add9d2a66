import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { PATCH_MS } from "../scenarios.js";
import { MAX_CLIENTS, SDK_CLIENTS, type Setup, type Step, SYSTEMS, type SystemName, TRANSPORTS } from "./plan.js";
import { type Outcome, runStep } from "./step.js";
import { printOutcomes } from "./tables.js";
import { runWorld } from "./world/run.js";

/** Both transports start at the same count, so that every ramp compares their CPU times. */
const FIRST_CLIENTS: Record<SystemName, number> = { interest: 1000, stateview: 100 };
const WORLD_CLIENTS = 100;
const MAX_STEPS = 6;
const MIN_CLIENTS = SDK_CLIENTS + 1;
const MAX_SECONDS = 600;
const MAX_INPUTS = 100;
const MAX_PROCESSES = 64;
/** The ramp ends when the counts that held and failed are this close, since runs differ by more. */
const RESOLUTION = 0.05;
const USAGE = `Usage: npm run load -- [options]
Finds the most WebSocket clients that one room holds with its 99th-percentile tick under ${PATCH_MS} ms.
  --system NAME     ${SYSTEMS.join(" or ")} (default: both)
  --transport NAME  ${TRANSPORTS.join(" or ")} (default: both, and ws for stateview)
  --processes N     gateway processes (default: the transport's)
  --inputs N        inputs a second from each client, 0 to ${MAX_INPUTS} (default: 10)
  --clients N       one step with ${MIN_CLIENTS} to ${MAX_CLIENTS} clients (default: a ramp of up to ${MAX_STEPS} steps)
  --seconds N       timed seconds in each step (default: 10)
  --world           four zones on a Redis of its own, with --clients in each (default: ${WORLD_CLIENTS})`;

async function measure(step: Step): Promise<Outcome> {
  const show = (progress: string): void => void process.stderr.write(`${progress} ... `);
  show(`${step.system} on ${step.transport}, ${step.clients} clients`);
  const outcome = await runStep(step, show);
  process.stderr.write(`p99 ${outcome.p99Ms.toFixed(1)} ms, ${outcome.faults.join(", ") || "held"}\n`);
  return outcome;
}

/** Assumes that a tick grows with the count, but keeps well inside the open range, since one spike misleads. */
function nextCount({ clients, p99Ms }: Outcome, held: number, failed: number): number {
  const quarter = (failed - held) / 4;
  const [low, high] = failed === Infinity ? [1.1 * held, 2 * held] : [held + quarter, failed - quarter];
  const estimate = Math.min(Math.max((clients * PATCH_MS) / p99Ms, low), high);
  return Math.max(MIN_CLIENTS, Math.min(Math.round(estimate), MAX_CLIENTS));
}

async function ramp(setup: Setup): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  let held = 0;
  let failed = Infinity;
  let clients = FIRST_CLIENTS[setup.system];
  while (outcomes.length < MAX_STEPS && held < MAX_CLIENTS && held < failed * (1 - RESOLUTION)) {
    const outcome = await measure({ ...setup, clients });
    outcomes.push(outcome);
    if (outcome.faults.length === 0) held = clients;
    else failed = clients;
    clients = nextCount(outcome, held, failed);
  }
  return outcomes.sort((a, b) => a.clients - b.clients);
}

function wholeNumber(option: string, text: string, min: number, max: number): number {
  const value = Number(text);
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new Error(`--${option} is "${text}". Use a whole number from ${min} to ${max}.`);
}

function choose<Name extends string>(option: string, text: string | undefined, names: readonly Name[]): Name[] {
  const chosen = names.filter((name) => name === (text ?? name));
  if (chosen.length > 0) return chosen;
  throw new Error(`--${option} is "${text}". Use ${names.join(" or ")}.`);
}

async function main(): Promise<void> {
  const text = { type: "string" } as const;
  const texts = { system: text, transport: text, processes: text, clients: text, inputs: text, seconds: text };
  const { values } = parseArgs({ options: { ...texts, help: { type: "boolean" }, world: { type: "boolean" } } });
  if (values.help) return console.log(USAGE);
  const systems = choose("system", values.system, SYSTEMS);
  const transports = choose("transport", values.transport, TRANSPORTS);
  const processes =
    values.processes === undefined ? undefined : wholeNumber("processes", values.processes, 1, MAX_PROCESSES);
  const inputs = wholeNumber("inputs", values.inputs ?? "10", 0, MAX_INPUTS);
  const seconds = wholeNumber("seconds", values.seconds ?? "10", 1, MAX_SECONDS);
  const clients = values.clients === undefined ? 0 : wholeNumber("clients", values.clients, MIN_CLIENTS, MAX_CLIENTS);

  if (values.world) {
    const transport = transports[0];
    return runWorld({ system: "interest", transport, processes, inputs, seconds, clients: clients || WORLD_CLIENTS });
  }
  const outcomes: Outcome[] = [];
  for (const system of systems) {
    // StateView's time is not in the sockets, so it gets gateways only on request.
    for (const transport of system === "stateview" ? transports.slice(0, 1) : transports) {
      const setup = { system, transport, processes, inputs, seconds };
      outcomes.push(...(clients ? [await measure({ ...setup, clients })] : await ramp(setup)));
    }
  }
  console.log(`\nColyseus 0.18, Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`);
  printOutcomes(outcomes);
}

main().catch((error: Error) => {
  console.error(`\nload: ${error.message}\nSee npm run load -- --help.`);
  process.exitCode = 1;
});
