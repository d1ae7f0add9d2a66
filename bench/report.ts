import type { LossResult } from "./loss.js";
import type { ProbeFigures } from "./probes.js";
import type { SoakResult } from "./soak.js";
import { median } from "./statistics.js";
import { traitsOf, withoutVariants } from "./traits.js";
import { type Measurement, medianMs, timeRatio } from "./turns.js";

type Column<Row> = [title: string, cell: (row: Row) => string | number | undefined];

export function format(value: string | number | undefined | null): string {
  if (typeof value === "string") return value;
  if (value === undefined || value === null || !Number.isFinite(value)) return "-";
  const isWhole = Number.isInteger(value) || Math.abs(value) >= 100;
  return isWhole ? Math.round(value).toLocaleString("en-US") : value.toPrecision(3);
}

/** Prints Markdown, so that a table can go into the docs as it is. */
export function printTable<Row>(title: string, rows: readonly Row[], columns: Column<Row>[]): void {
  if (rows.length === 0) return;
  const cells = [columns.map(([name]) => name), ...rows.map((row) => columns.map(([, cell]) => format(cell(row))))];
  const widths = columns.map((_, i) => Math.max(...cells.map((line) => line[i].length)));
  cells.splice(
    1,
    0,
    widths.map((width) => "-".repeat(width)),
  );
  console.log(`\n${title}\n`);
  for (const line of cells) console.log(`| ${line.map((cell, i) => cell.padEnd(widths[i])).join(" | ")} |`);
}

const NAMES: Column<Measurement>[] = [
  ["Scenario", (row) => row.scenario],
  ["System", (row) => row.system],
];

export function printMeasurements(all: readonly Measurement[]): void {
  const gain = (row: Measurement, ratio: (baseline: Measurement) => number): string | undefined => {
    const baseline = all.find(
      ({ scenario, system }) => scenario === withoutVariants(row.scenario) && system === "stateview",
    );
    return baseline && !Number.isNaN(ratio(baseline)) ? `${format(ratio(baseline))}x` : undefined;
  };
  printTable("Per patch. Gains are against stateview.", all, [
    ...NAMES,
    ["Seen", (row) => row.seen && Math.round(row.seen)],
    ["ms", (row) => medianMs(row)],
    ["p99 ms", (row) => row.p99Ms],
    ["Gain", (row) => gain(row, (baseline) => timeRatio(baseline, row))],
    ["ms with writes", (row) => medianMs(row, "withWrites")],
    ["Gain", (row) => gain(row, (baseline) => timeRatio(baseline, row, "withWrites"))],
    ["Bytes per client", (row) => row.bytes],
    ["Gain", (row) => gain(row, ({ bytes }) => bytes / row.bytes)],
    ["MB", (row) => row.memory / 1e6],
  ]);
}

export function printDetails(all: readonly Measurement[]): void {
  const of = (trait: string): Measurement[] => all.filter((row) => traitsOf(row.scenario).includes(trait));
  printTable(
    "Memory beyond the game's own state",
    all.filter(({ system }) => system === "interest"),
    [
      NAMES[0],
      ["kB allocated per patch", (row) => row.allocatedPerPatch / 1e3],
      ["Bytes per entity", (row) => row.memoryPerEntity],
      ["kB per client", (row) => row.memoryPerClient / 1e3],
      ["Total MB", (row) => row.memory / 1e6],
    ],
  );
  printTable(
    "Mean position error of moving entities, in metres",
    all.filter(({ scenario }) => scenario === "traces+tiers"),
    ["Within 15", "Within 30", "Beyond"].map((title, tier) => [title, (row) => row.tierErrors?.[tier]]),
  );
  printTable("Teleports", of("teleports"), [
    ...NAMES,
    ["Largest frame", (row) => row.largestFrame],
    ["Patches until the nearest ten", (row) => row.nearestPatches],
  ]);
  printTable("A crowd of 1,000", of("crowd-1000"), [
    NAMES[0],
    ["Largest frame", (row) => row.largestFrame],
    ["Frames over 1,200 bytes", (row) => row.framesOverBudget],
    ["Longest wait in patches", (row) => row.longestWait],
  ]);
  printTable("The coder alone", of("coder"), [["Bits per moving entity and patch", (row) => row.bitsPerMover]]);
}

export function describeFigures(figures: ProbeFigures): string {
  return Object.entries(figures)
    .map(([name, value]) => `${name} ${format(value)}`)
    .join(", ");
}

export function printProbes(rows: readonly [string, ProbeFigures][]): void {
  printTable("Decoding and stalls", rows, [
    ["Probe", ([name]) => name],
    ["Figures", ([, figures]) => describeFigures(figures)],
  ]);
}

export function printPhases(title: string, turns: readonly Record<string, number>[]): void {
  printTable(
    `${title}: the median of ${turns.length} turns. Phases are of each turn's last patch.`,
    Object.keys(turns[0]),
    [
      ["Time", (name) => name],
      ["ms", (name) => median(turns.map((turn) => turn[name]))],
    ],
  );
}

export function printLoss(rows: readonly LossResult[]): void {
  printTable("A lossy link with a round trip of 100 ms", rows, [
    ["Loss", (row) => `${row.loss * 100}%`],
    ["Channel", (row) => (row.datagrams ? "datagrams" : "reliable")],
    ["Clients", (row) => row.clients],
    ["Median ms", (row) => row.medianMs],
    ["Bytes per client", (row) => row.bytes],
    ["Acks per patch", (row) => row.acks],
    ["Mean age ms", (row) => row.meanAgeMs],
    ["p99 age ms", (row) => row.p99AgeMs],
  ]);
}

export function printSoak(results: readonly SoakResult[]): void {
  const [host, server, client, stockClient] = results.map(
    ({ memory }) => (memory[memory.length - 1] - memory[0]) / 1e6,
  );
  const rows: [string, number][] = [
    ["Colyseus, on the server", host],
    ["The plugin, on the server", server - host],
    ["Colyseus, on the client", stockClient - server],
    ["The plugin, on the client", client - stockClient],
  ];
  printTable("Growth from the first tenth of the soak to its end", rows, [
    ["Share", ([name]) => name],
    ["MB", ([, growth]) => growth.toFixed(1)],
  ]);
}
