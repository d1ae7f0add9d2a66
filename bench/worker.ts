/** A process of its own for each job, so that no system warms up or pollutes another. */
import { Worker } from "node:worker_threads";
import { Contender, type Run } from "./contender.js";
import { decodingTurns } from "./decode.js";
import { measureLoss } from "./loss.js";
import { PROBES } from "./probes.js";
import { soak } from "./soak.js";

let contender: Contender;
let decodingTurn: () => number;

const REQUESTS = {
  start(run: Run, trace: string | undefined): void {
    contender = new Contender(run, trace);
    contender.warmUp();
  },
  turn: () => contender.turn(),
  finish: (needsBytes: boolean) => contender.finish(needsBytes),
  startDecoding({ scenario, system }: Run, trace: string | undefined): void {
    decodingTurn = decodingTurns(system, { scenario, trace });
  },
  decodingTurn: () => decodingTurn(),
  probe: (name: string, trace: string | undefined) => PROBES[name].measure(trace),
  loss: measureLoss,
  soak,
};

export type Requests = typeof REQUESTS;

export interface Reply {
  /** Colyseus uses the same channel to talk to process managers. */
  isReply: true;
  value?: unknown;
  error?: string;
}

// The main thread may be deep in a patch when the parent dies, so another thread keeps watch.
const WATCHDOG = `setInterval(() => {
  if (process.ppid !== ${process.ppid}) process.kill(process.pid, "SIGKILL");
}, 1000);`;
new Worker(WATCHDOG, { eval: true, execArgv: [] }).unref();
process.once("disconnect", () => process.exit());

process.on("message", ([name, ...parameters]: [keyof Requests, ...never[]]) => {
  const reply: Reply = { isReply: true };
  try {
    reply.value = (REQUESTS[name] as (...parameters: never[]) => unknown)(...parameters);
  } catch (error) {
    console.error(error);
    reply.error = String((error as Error).message).split("\n")[0];
  }
  process.send?.(reply);
});
