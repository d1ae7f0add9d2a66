/** Measures scenarios and systems for their own sake, with no targets. */
import { writeFileSync } from "node:fs";
import { type Arguments, type Needs, NO_TRACE, needsOf, obstacleTo, selectsProbe } from "./arguments.js";
import { CHART_CLIENTS, CHART_SYSTEMS, drawChart } from "./chart.js";
import { askOnce, Failure } from "./child.js";
import type { Run } from "./contender.js";
import type { LossResult } from "./loss.js";
import { PROBES, type ProbeFigures } from "./probes.js";
import { printDetails, printLoss, printMeasurements, printProbes, printSoak } from "./report.js";
import { SOAK_PARTS, type SoakResult } from "./soak.js";
import { SYSTEMS } from "./systems/index.js";
import { isScenario, SURVEY, withoutVariants } from "./traits.js";
import { labelOf, type Measurement, takeTurns } from "./turns.js";

const LOSSES = [0, 0.02, 0.1];
const LOSS_PATCHES_PER_TURN = 10;

/** A scenario that is asked for by name also runs the systems that it does not list, where they can. */
export function runsOf(scenario: string, { scenarios, systems }: Arguments): Run[] {
  const listed = ["interest", ...(SURVEY[scenario] ?? ["stateview"])];
  return (systems ?? listed)
    .filter((system) => listed.includes(system) || (scenarios && !SYSTEMS[system].isFlatOnly))
    .map((system) => ({ scenario: system === "interest" ? scenario : withoutVariants(scenario), system }));
}

export async function survey(args: Arguments): Promise<{ results: object; hasPassed: boolean }> {
  const { scenarios, systems, trace } = args;
  const isPossible = (label: string, needs: Needs, isNamed: boolean): boolean => {
    const obstacle = obstacleTo(needs, args);
    if (obstacle === NO_TRACE && isNamed) throw new Error(`${label} ${obstacle}.`);
    if (obstacle) console.error(`Skipping ${label}, which ${obstacle}.`);
    return !obstacle;
  };
  const isNamed = (name: string): boolean => !!scenarios?.includes(name);
  // These have no systems to choose from, so --system alone leaves them out.
  const wants = (name: string): boolean => isNamed(name) || !(scenarios || systems);
  const groups = (scenarios ?? Object.keys(SURVEY))
    .filter(isScenario)
    .map((name) => runsOf(name, args).filter((run) => isPossible(labelOf(run), needsOf(run), isNamed(name))))
    .filter((runs) => runs.length > 0);
  const probeNames = Object.keys(PROBES).filter(
    (name) => (scenarios ? selectsProbe(args, name) : !systems) && isPossible(name, PROBES[name], isNamed(name)),
  );
  const hasLoss = wants("loss") && isPossible("loss", { usesTrace: true, needsNewestLine: true }, isNamed("loss"));
  if (groups.length + probeNames.length === 0 && !hasLoss && !wants("soak") && !args.svg) {
    throw new Error("none of these systems runs these scenarios on this line.");
  }

  let hasPassed = true;
  const keep = <Result>(list: Result[], ...results: (Result | Failure)[]): void => {
    for (const result of results) {
      if (result instanceof Failure) hasPassed = false;
      else list.push(result);
    }
  };
  const measurements: Measurement[] = [];
  for (const runs of groups) keep(measurements, ...(await takeTurns(runs, args)));
  const probes: [string, ProbeFigures][] = [];
  for (const name of probeNames) {
    const figures = await askOnce(name, args, "probe", name, trace);
    keep(probes, figures instanceof Failure ? figures : [name, figures]);
  }
  const loss: LossResult[] = [];
  for (const share of hasLoss ? LOSSES : []) {
    for (const datagrams of [false, true]) {
      const job = { loss: share, datagrams, patches: args.turns * LOSS_PATCHES_PER_TURN, trace: trace as string };
      keep(loss, await askOnce(`loss ${share}${datagrams ? " with datagrams" : ""}`, args, "loss", job));
    }
  }
  const soak: SoakResult[] = [];
  for (const part of wants("soak") ? SOAK_PARTS : []) keep(soak, await askOnce(`soak ${part}`, args, "soak", { part }));
  const sweep: Measurement[] = [];
  for (const clients of args.svg ? CHART_CLIENTS : []) {
    const runs = CHART_SYSTEMS.map((system) => ({ scenario: "open-world", system, clients })).filter(
      (run) => !obstacleTo(needsOf(run), args),
    );
    keep(sweep, ...(await takeTurns(runs, args)));
  }

  printMeasurements(measurements);
  printDetails(measurements);
  printProbes(probes);
  printLoss(loss);
  if (soak.length === SOAK_PARTS.length) printSoak(soak);
  if (args.svg) writeFileSync(args.svg, drawChart(sweep));
  return { results: { measurements, probes: Object.fromEntries(probes), loss, soak, sweep }, hasPassed };
}
