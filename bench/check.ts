/** Measures the rows of the table of targets, and judges them. */
import { type Arguments, NO_TRACE, needsOf, obstacleTo, selectsProbe } from "./arguments.js";
import { askOnce, Failure } from "./child.js";
import type { Run } from "./contender.js";
import { PROBES, type ProbeFigures } from "./probes.js";
import { describeFigures, format, printMeasurements, printTable } from "./report.js";
import type { Bound, Row } from "./rows.js";
import { TARGETS } from "./targets.js";
import { labelOf, type Measurement, takeTurns } from "./turns.js";

export interface Verdict {
  row: string;
  unit: string;
  bound: Bound;
  value?: number;
  outcome: "holds" | "SHORT" | "skipped";
  detail: string;
}

export interface Results {
  runs: Map<string, Measurement | Failure>;
  probes: Map<string, ProbeFigures | Failure>;
}

export function selectRows(args: Arguments): Row[] {
  const { rows, scenarios, systems } = args;
  const selected = TARGETS.filter(([name, { source }]) => {
    if (rows && !rows.includes(name)) return false;
    if ("probe" in source) return !systems && selectsProbe(args, source.probe);
    const [{ scenario, system }] = source.runs;
    return (scenarios?.includes(scenario) ?? true) && (systems?.includes(system) ?? true);
  });
  if (selected.length === 0)
    throw new Error("no row of bench/targets.ts matches. Leave out --check to measure anyway.");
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
  const holds = "atLeast" in bound ? value >= bound.atLeast : value <= bound.atMost;
  return { row, unit, bound, value, outcome: holds ? "holds" : "SHORT", detail };
}

function printVerdicts(verdicts: readonly Verdict[]): void {
  printTable("Targets", verdicts, [
    ["Row", ({ row }) => row],
    ["Outcome", ({ outcome }) => outcome],
    ["Measured", ({ value }) => value],
    ["Must be", ({ bound }) => ("atLeast" in bound ? `>= ${bound.atLeast}` : `<= ${bound.atMost}`)],
    ["Aim", ({ bound }) => ("aim" in bound ? bound.aim : undefined)],
    ["Unit", ({ unit }) => unit],
    ["From", ({ detail }) => detail],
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
  if (needsTrace.length > 0) {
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
  printMeasurements(measurements);
  printVerdicts(verdicts);
  return { results: { verdicts, measurements }, hasPassed: verdicts.every(({ outcome }) => outcome !== "SHORT") };
}
