import type { DecodeResult } from "./decode.js";
import type { LossResult } from "./loss.js";
import type { Measurement } from "./measure.js";
import type { SoakResult } from "./soak.js";

type Column<Row> = [title: string, cell: (row: Row) => string | number | undefined];

function format(value: string | number | undefined | null): string {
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

export function printMeasurements(all: readonly Measurement[]): void {
  const of = (scenario: string): Measurement[] => all.filter((row) => row.scenario === scenario);
  const gain = (row: Measurement, cost: (row: Measurement) => number): string | undefined => {
    const baseline = of(row.scenario).find(({ system }) => system === "stateview");
    return baseline && `${format(cost(baseline) / cost(row))}x`;
  };
  const names: Column<Measurement>[] = [
    ["Scenario", (row) => row.scenario],
    ["System", (row) => row.system],
  ];
  printTable("Per patch. Gains are against stateview.", all, [
    ...names,
    ["Seen", (row) => row.seen && Math.round(row.seen)],
    ["Median ms", (row) => row.medianMs],
    ["p99 ms", (row) => row.p99Ms],
    ["Time gain", (row) => gain(row, ({ medianMs }) => medianMs)],
    ["Bytes per client", (row) => row.bytes],
    ["Byte gain", (row) => gain(row, ({ bytes }) => bytes)],
  ]);
  printTable(
    "The spread of the rounds",
    all.filter(({ roundsMs }) => roundsMs),
    [
      ...names,
      ["Fastest ms", (row) => row.roundsMs?.[0]],
      ["Slowest ms", (row) => row.roundsMs?.at(-1)],
      ["Gain, fastest against fastest", (row) => gain(row, ({ roundsMs }) => roundsMs?.[0] ?? Number.NaN)],
    ],
  );
  printTable(
    "Memory beyond the game's own state",
    all.filter(({ system }) => system === "interest"),
    [
      names[0],
      ["kB allocated per patch", (row) => row.allocatedPerPatch / 1e3],
      ["Bytes per entity", (row) => row.memoryPerEntity],
      ["kB per client", (row) => row.memoryPerClient / 1e3],
      ["Total MB", (row) => row.memory / 1e6],
    ],
  );
  printTable(
    "Mean position error of moving entities, in metres",
    all.filter(({ system }) => system === "interest-tiers"),
    ["Within 15", "Within 30", "Beyond"].map((title, tier) => [title, (row) => row.tierErrors?.[tier]]),
  );
  printTable("Teleports", of("teleports"), [
    names[1],
    ["Largest frame", (row) => row.largestFrame],
    ["Patches until the nearest ten", (row) => row.nearestPatches],
  ]);
  printTable("A crowd of 1,000", of("budget"), [
    names[1],
    ["Largest frame", (row) => row.largestFrame],
    ["Frames over 1,200 bytes", (row) => row.framesOverBudget],
    ["Longest wait in patches", (row) => row.longestWait],
  ]);
  printTable("The coder alone", of("coder"), [["Bits per moving entity and patch", (row) => row.bitsPerMover]]);
}

export function printDecoding(rows: readonly DecodeResult[]): void {
  printTable("Decoding one patch on the client, with callbacks", rows, [
    ["Scenario", (row) => row.scenario],
    ["Plugin µs", (row) => row.micros],
    ["Stock µs", (row) => row.stockMicros],
    ["Ratio", (row) => row.micros / row.stockMicros],
  ]);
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
  if (results.length === 0) return;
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
