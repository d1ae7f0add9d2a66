/** Measures the rows of the table of targets, and judges them. */

import { type Arguments, NO_TRACE, needsOf, obstacleTo, selectsProbe } from "./arguments.js";
import { askOnce, Failure } from "./child.js";
import type { Run } from "./contender.js";
import { CELLS, meansOf, rowsOf } from "./matrix.js";
import { PROBES, type ProbeFigures } from "./probes.js";
import { describeFigures, format, printMeasurements, printTable } from "./report.js";
import type { Bound, Row } from "./rows.js";
import { TARGETS } from "./targets.js";
import { traitsOf } from "./traits.js";
import { labelOf, type Measurement, takeTurns } from "./turns.js";

export interface Verdict {
  row: string;
  unit: string;
  bound: Bound;
  value?: number;
  outcome: "holds" | "within noise" | "SHORT" | "misses its aim" | "skipped";
  detail: string;
}

export interface Results {
  runs: Map<string, Measurement | Failure>;
  probes: Map<string, ProbeFigures | Failure>;
}

export function selectRows(args: Arguments): Row[] {
  const { rows, scenarios } = args;
  const isAsked = (traits: readonly string[]): boolean =>
    scenarios?.some((name) => traitsOf(name).every((trait) => traits.includes(trait))) ?? true;
  const selected = args.matrix
    ? rowsOf(CELLS.filter(({ traits }) => isAsked(traits)))
    : TARGETS.filter(([name, { source }]) => {
        if (rows && !rows.includes(name)) return false;
        return "probe" in source
          ? selectsProbe(args, source.probe)
          : (scenarios?.includes(source.runs[0].scenario) ?? true);
      });
  if (selected.length === 0)
    throw new Error("no row of bench/targets.ts matches. Leave out --check and --matrix to measure anyway.");
  return selected;
}

/** Runs that a row compares must take turns together. Each run is made once. */
export function groupRuns(rows: readonly Row[]): Run[][] {
  let groups: Map<string, Run>[] = [];
  for (const [, { source }] of rows) {
    if ("probe" in source) continue;
    const own = new Map(source.runs.map((run) => [labelOf(run), run]));
    const linked = groups.filter((group) => [...own.keys()].some((label) => group.has(label)));
    const merged = new Map([...linked, own].flatMap((group) => [...group]));
    groups = [...groups.filter((group) => !linked.includes(group)), merged];
  }
  return groups.map((group) => [...group.values()]);
}

function obstacleOf([, { source }]: Row, args: Arguments): string | undefined {
  const needs = "probe" in source ? [PROBES[source.probe]] : source.runs.map(needsOf);
  return needs.map((need) => obstacleTo(need, args)).find(Boolean);
}

export function judge([row, { unit, source }, bound]: Row, { runs, probes }: Results): Verdict {
  const inputs = "probe" in source ? [probes.get(source.probe)] : source.runs.map((run) => runs.get(labelOf(run)));
  const failure = inputs.find((input) => input instanceof Failure);
  if (failure) return { row, unit, bound, outcome: "SHORT", detail: failure.reason };
  const figures = inputs[0] as ProbeFigures;
  const measurements = inputs as Measurement[];
  const value = "probe" in source ? figures[source.figure] : source.read(...measurements);
  const detail =
    "probe" in source
      ? describeFigures(figures)
      : `${source
          .detail(...measurements)
          .map(format)
          .join(" against ")} ${source.detailUnit}`;
  return { row, unit, bound, value, outcome: outcomeOf(value, bound), detail };
}

/** How many times better than the limit a value is. */
function leadOver(limit: number, value: number, { isFloor }: Bound): number {
  return isFloor ? value / limit : limit / value;
}

function outcomeOf(value: number, bound: Bound): Verdict["outcome"] {
  const { isFloor, must, aim = Number.NaN, noise = 0 } = bound;
  const keeps = (limit: number): boolean => (isFloor ? value >= limit : value <= limit);
  if (must === undefined) return keeps(aim) ? "holds" : "misses its aim";
  return keeps(must) ? "holds" : keeps(must * (isFloor ? 1 - noise : 1 + noise)) ? "within noise" : "SHORT";
}

/** Failures come first, and rows that have only an aim last. */
function worstFirst(verdicts: readonly Verdict[]): Verdict[] {
  const leadOf = ({ value, bound, outcome }: Verdict): number => {
    if (outcome === "skipped" || bound.must === undefined) return Number.MAX_VALUE;
    return value === undefined ? 0 : Math.abs(leadOver(bound.must, value, bound));
  };
  return [...verdicts].sort((a, b) => leadOf(a) - leadOf(b));
}

function printVerdicts(verdicts: readonly Verdict[]): void {
  const limitOf = ({ isFloor }: Bound, limit?: number): string | undefined =>
    limit?.toString().replace(/^/, isFloor ? ">= " : "<= ");
  printTable("Targets, worst first", worstFirst(verdicts), [
    ["Row", ({ row }) => row],
    ["Outcome", ({ outcome }) => outcome],
    ["Measured", ({ value }) => value],
    ["Must be", ({ bound }) => limitOf(bound, bound.must)],
    ["Aim", ({ bound }) => limitOf(bound, bound.aim)],
    ["Unit", ({ unit }) => unit],
    ["From", ({ detail }) => detail],
  ]);
  printTable("The matrix", meansOf(new Map(verdicts.map(({ row, value }) => [row, value]))), [
    ["Size", ({ size }) => size],
    ["Cells", ({ cells }) => cells],
    ["Geometric mean of the gains", ({ mean }) => mean],
  ]);
  const named = (outcome: Verdict["outcome"]): string[] =>
    verdicts.filter((verdict) => verdict.outcome === outcome).map(({ row }) => row);
  console.log(`\n${named("holds").length} of ${verdicts.length} rows hold.`);
  if (named("skipped").length > 0) console.log(`Skipped: ${named("skipped").join(",")}`);
  if (named("SHORT").length > 0) console.log(`Falling short: ${named("SHORT").join(",")}`);
}

export async function check(args: Arguments): Promise<{ results: object; hasPassed: boolean }> {
  const rows = selectRows(args);
  const needsTrace = rows.filter((row) => obstacleOf(row, args) === NO_TRACE).map(([name]) => name);
  if (needsTrace.length > 0 && !args.matrix) {
    throw new Error(`the rows ${needsTrace.join(", ")} need --trace FILE. Give one, or select other rows.`);
  }
  const possible = rows.filter((row) => !obstacleOf(row, args));
  const results: Results = { runs: new Map(), probes: new Map() };
  const counted = groupRuns(possible.filter(([, { needsBytes }]) => needsBytes))
    .flat()
    .map(labelOf);
  for (const runs of groupRuns(possible)) {
    const measured = await takeTurns(runs, args, (run) => counted.includes(labelOf(run)));
    for (const [i, run] of runs.entries()) results.runs.set(labelOf(run), measured[i]);
  }
  for (const [, { source }] of possible) {
    if (!("probe" in source) || results.probes.has(source.probe)) continue;
    results.probes.set(source.probe, await askOnce(source.probe, args, "probe", source.probe, args.trace));
  }

  const verdicts = rows.map((row): Verdict => {
    const [name, { unit }, bound] = row;
    const obstacle = obstacleOf(row, args);
    return obstacle ? { row: name, unit, bound, outcome: "skipped", detail: obstacle } : judge(row, results);
  });
  // A run in a small heap takes its turns alone, so its times compare with nothing.
  const measurements = [...results.runs.values()].filter(
    (result): result is Measurement => !(result instanceof Failure) && !result.heapMb,
  );
  if (!args.matrix) printMeasurements(measurements);
  printVerdicts(verdicts);
  return { results: { verdicts, measurements }, hasPassed: verdicts.every(({ outcome }) => outcome !== "SHORT") };
}
