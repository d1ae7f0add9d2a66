/** Systems take short turns, each in its own process, because a machine's speed can halve within a minute. */
import { availableParallelism } from "node:os";
import { announce, Child, Failure, type Launch } from "./child.js";
import type { Figures, Run, Turn } from "./contender.js";
import { median, medianRatio } from "./statistics.js";

export interface Measurement extends Omit<Run, "clients">, Figures {
  turns: Turn[];
}

export interface Method extends Launch {
  turns: number;
  trace: string | undefined;
  isQuick: boolean;
}

export function labelOf({ scenario, system, clients, heapMb, commit }: Run): string {
  return `${scenario}/${system}${commit ? ` at ${commit}` : ""}${clients ? ` with ${clients} clients` : ""}${heapMb ? ` in ${heapMb} MB` : ""}`;
}

function timesOf({ turns }: Measurement, cost: keyof Turn): number[] {
  return turns.map((turn) => turn[cost]);
}

export function medianMs(measurement: Measurement, cost: keyof Turn = "alone"): number {
  return median(timesOf(measurement, cost));
}

/** Both must come from one call of `takeTurns`. */
export function timeRatio(dividend: Measurement, divisor: Measurement, cost: keyof Turn = "alone"): number {
  return medianRatio(timesOf(dividend, cost), timesOf(divisor, cost));
}

/** For the work that is not timed. */
async function onAllCores(count: number, work: (index: number) => Promise<void>): Promise<void> {
  let next = 0;
  const core = async (): Promise<void> => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, core));
}

async function startAll(runs: readonly Run[], method: Method, request: "start" | "startDecoding"): Promise<Child[]> {
  const children: Child[] = [];
  await onAllCores(runs.length, async (i) => {
    children[i] = new Child(labelOf(runs[i]), method, runs[i]);
    await children[i].ask(request, { ...runs[i], isQuick: method.isQuick }, method.trace);
  });
  return children;
}

/** Gives each child's turns, or why it failed. */
async function alternate<Result>(
  children: readonly Child[],
  method: Method,
  takeTurn: (child: Child) => Promise<Result | Failure>,
): Promise<(Result[] | Failure)[]> {
  const turns: (Result | Failure)[][] = children.map(() => []);
  for (let round = 0; round <= method.turns; round++) {
    for (const [i, child] of children.entries()) turns[i].push(await takeTurn(child));
  }
  // Round 0 is dropped: it wakes the processes that have waited for the others to warm up.
  return turns.map((own) => own.find((turn) => turn instanceof Failure) ?? (own.slice(1) as Result[]));
}

/** Gives a result for each run, in their order. */
export function takeTurns(
  runs: readonly Run[],
  method: Method,
  needsBytes: (run: Run) => boolean = () => true,
): Promise<(Measurement | Failure)[]> {
  return announce(runs.map(labelOf).join(", "), async () => {
    const children = await startAll(runs, method, "start");
    const turns = await alternate(children, method, (child) => child.ask("turn"));
    const results: (Measurement | Failure)[] = [];
    await onAllCores(runs.length, async (i) => {
      const figures = await children[i].ask("finish", needsBytes(runs[i]));
      await children[i].stop();
      results[i] = figures instanceof Failure ? figures : { ...runs[i], ...figures, turns: turns[i] as Turn[] };
    });
    return results;
  });
}

/** Gives each run's turns, in milliseconds for one client's patch. */
export function takeDecodingTurns(runs: readonly Run[], method: Method): Promise<(number[] | Failure)[]> {
  return announce(`decoding ${runs.map(labelOf).join(", ")}`, async () => {
    const children = await startAll(runs, method, "startDecoding");
    const turns = await alternate(children, method, (child) => child.ask("decodingTurn"));
    for (const child of children) await child.stop();
    return turns;
  });
}
