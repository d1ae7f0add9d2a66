import { PATCH_MS } from "../scenarios.js";
import { type BotJob, type Sample, SDK_CLIENTS, type Step, type Timing } from "./plan.js";
import { Worker } from "./processes.js";

/** Allows for the ticks above the 99th percentile. */
const MIN_PATCHES_PER_SECOND = (0.975 * 1000) / PATCH_MS;
/** With fewer, the bots were starved, and the room had an easier time than was asked for. */
const MIN_INPUT_SHARE = 0.95;
/** A gateway can fall behind while the room's ticks look fine. */
const MAX_DELAY_MS = 250;

export interface Outcome extends Step, Timing, Sample {
  /** Per client and patch, WebSocket headers included. */
  bytes: number;
  /** Why the count was not held. Empty if it was. */
  faults: string[];
}

function faultsOf(step: Step, timing: Timing, { delayMs }: Sample): string[] {
  const checks = {
    "slow ticks": timing.p99Ms >= PATCH_MS,
    "too few patches": timing.patchesPerSecond < MIN_PATCHES_PER_SECOND,
    [`${timing.clientsBehind} behind`]: timing.clientsBehind > 0,
    "too few inputs": timing.inputsPerSecond < MIN_INPUT_SHARE * step.clients * step.inputs,
    [`${delayMs} ms late`]: delayMs > MAX_DELAY_MS,
  };
  return Object.keys(checks).filter((fault) => checks[fault]);
}

/** Each step gets new processes, so that it inherits no heap and no compiled code from the one before. */
export async function runStep(step: Step, show: (progress: string) => void): Promise<Outcome> {
  const workers: Worker[] = [];
  const start = (file: string, job: Step | BotJob): Worker => {
    const worker = new Worker(file, job);
    workers.unshift(worker);
    return worker;
  };
  const hear = <Message>(worker: Worker): Promise<Message> =>
    Promise.race([worker.next<Message>(), ...workers.map(({ failure }) => failure)]);
  try {
    const server = start("server.ts", step);
    const job = { ...step, port: await hear<number>(server) };
    show("joining");
    // The checked clients come first, which puts them on different gateways.
    const checkers = start("checkers.ts", job);
    await hear(checkers);
    const sockets = start("sockets.ts", job);
    await hear(sockets);
    show("warming up");
    server.signal();
    await hear(server);
    show("timing");
    sockets.signal();
    const timing = await hear<Timing>(server);
    sockets.signal();
    const bytes = (await hear<number>(sockets)) / (step.clients - SDK_CLIENTS) / timing.ticks;
    const sample = await hear<Sample>(checkers);
    return { ...step, ...timing, ...sample, bytes, faults: faultsOf(step, timing, sample) };
  } finally {
    for (const worker of workers) await worker.stop();
  }
}
