import { PATCH_MS } from "../scenarios.js";
import { type BotJob, SDK_CLIENTS, type Step, type Timing } from "./plan.js";
import { Worker } from "./processes.js";

/** Allows for the ticks above the 99th percentile. */
const MIN_PATCHES_PER_SECOND = (0.975 * 1000) / PATCH_MS;

export interface Outcome extends Step, Timing {
  /** Per client and patch, WebSocket headers included. */
  bytes: number;
  /** Entities that a checked client held at the end. */
  seen: number;
  isHeld: boolean;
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
    const sockets = start("sockets.ts", job);
    const checkers = start("checkers.ts", job);
    await Promise.all([hear(sockets), hear(checkers)]);
    show("warming up");
    server.signal();
    await hear(server);
    show("timing");
    sockets.signal();
    const timing = await hear<Timing>(server);
    sockets.signal();
    const bytes = (await hear<number>(sockets)) / (step.clients - SDK_CLIENTS) / timing.ticks;
    const seen = await hear<number>(checkers);
    const { p99Ms, patchesPerSecond, clientsBehind } = timing;
    const isHeld = p99Ms < PATCH_MS && patchesPerSecond >= MIN_PATCHES_PER_SECOND && clientsBehind === 0;
    return { ...step, ...timing, bytes, seen, isHeld };
  } finally {
    for (const worker of workers) await worker.stop();
  }
}
