/** The kinds of row in the table of targets. */
import type { Run, Turn } from "./contender.js";
import { nameOf, traitsOf, withoutVariants } from "./traits.js";
import { type Measurement, medianMs, timeRatio } from "./turns.js";

export interface Bound {
  isFloor: boolean;
  /** Past this the row fails. A row without it only shows how far it is from its aim. */
  must: number | undefined;
  aim: number | undefined;
  /** The share by which it may miss and only be marked. */
  noise?: number;
}

export function atLeast(must: number | undefined, aim?: number): Bound {
  return { isFloor: true, must, aim };
}

export function atMost(must: number | undefined, aim?: number): Bound {
  return { isFloor: false, must, aim };
}

/** A figure from runs that take turns. The first run is the subject, which `--scenario` selects. */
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

function runOf(scenario: string): Run {
  return { scenario: nameOf(traitsOf(scenario)), system: "interest" };
}

function againstStateView(scenario: string): Run[] {
  return [runOf(scenario), { scenario: withoutVariants(scenario), system: "stateview" }];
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

export function bytesAgainst(subject: string, reference: string): Quantity {
  const read: RunsSource["read"] = (ours, other) => ours.bytes / other.bytes;
  const quantity = compare(
    `x the bytes of ${reference}`,
    [runOf(subject), runOf(reference)],
    read,
    "B",
    (m) => m.bytes,
  );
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
