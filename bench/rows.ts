/** The kinds of row in the table of targets. */
import type { Run, Turn } from "./contender.js";
import { SCENARIOS } from "./scenarios.js";
import { type Measurement, medianMs, timeRatio } from "./turns.js";

export type Bound = { atLeast: number; aim?: number } | { atMost: number };

/** A figure from runs that take turns. The first run is the subject, which `--scenario` and `--system` select. */
export interface RunsSource {
  runs: Run[];
  read(...measurements: Measurement[]): number;
  /** What the figure was worked out from. */
  detail(...measurements: Measurement[]): number[];
  detailUnit: string;
}

export interface ProbeSource {
  probe: string;
  figure: string;
}

export interface Quantity {
  unit: string;
  source: RunsSource | ProbeSource;
  /** Counting bytes takes a slow system longer than its turns, so it is done only where a row asks. */
  needsBytes?: boolean;
}

export type Row = [name: string, quantity: Quantity, bound: Bound];

/** A scenario, or `scenario/system`. Without a system, it is the scenario's first. */
function runOf(subject: string): Run {
  const [scenario, system = SCENARIOS[scenario].systems[0]] = subject.split("/");
  return { scenario, system };
}

function againstStateView(subject: string): Run[] {
  const run = runOf(subject);
  return [run, { scenario: run.scenario, system: "stateview" }];
}

function compare(
  unit: string,
  runs: Run[],
  read: RunsSource["read"],
  detailUnit: string,
  amount: (measurement: Measurement) => number,
): Quantity {
  return { unit, source: { runs, read, detailUnit, detail: (...all) => all.map(amount) } };
}

const megabytes = ({ memory }: Measurement): number => memory / 1e6;

export function lessTime(subject: string, cost: keyof Turn = "alone"): Quantity {
  const read: RunsSource["read"] = (ours, baseline) => timeRatio(baseline, ours, cost);
  return compare("x less time than StateView", againstStateView(subject), read, "ms", (m) => medianMs(m, cost));
}

export function timeAgainst(subject: string, reference = "open-world"): Quantity {
  const runs = [runOf(subject), runOf(reference)];
  return compare(
    `x the time of ${reference}`,
    runs,
    (ours, other) => timeRatio(ours, other),
    "ms",
    (m) => medianMs(m),
  );
}

export function fewerBytes(subject: string): Quantity {
  const read: RunsSource["read"] = (ours, baseline) => baseline.bytes / ours.bytes;
  const quantity = compare("x fewer bytes than StateView", againstStateView(subject), read, "B", (m) => m.bytes);
  return { ...quantity, needsBytes: true };
}

export function memory(subject: string): Quantity {
  return compare("MB", [runOf(subject)], megabytes, "MB", megabytes);
}

export function memoryAgainstStateView(subject: string): Quantity {
  const read: RunsSource["read"] = (ours, baseline) => ours.memory / baseline.memory;
  return compare("x StateView's memory", againstStateView(subject), read, "MB", megabytes);
}

/** The heap's limit does not cover typed arrays, so the figure does. */
export function memoryInHeap(subject: string, heapMb: number): Quantity {
  const total = ({ processMemory }: Measurement): number => processMemory / 1e6;
  return compare("MB in the process", [{ ...runOf(subject), heapMb }], total, "MB", total);
}

export function probed(probe: string, figure: string, unit: string): Quantity {
  return { unit, source: { probe, figure } };
}
