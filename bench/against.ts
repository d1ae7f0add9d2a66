/** Times the working tree against another git revision. Each build runs its own server and its own client. */
import { type Arguments, NO_TRACE, needsOf, obstacleTo } from "./arguments.js";
import { Failure } from "./child.js";
import type { Run } from "./contender.js";
import { printTable } from "./report.js";
import { commitOf, packageOf } from "./revisions.js";
import { median, medianRatio } from "./statistics.js";
import { runsOf } from "./survey.js";
import { isScenario, SURVEY } from "./traits.js";
import { labelOf, takeDecodingTurns, takeTurns } from "./turns.js";

const MAX_RATIO = 1.15;

export interface Comparison {
  subject: string;
  side: "server" | "client";
  outcome: "holds" | "SLOWER" | "FAILED";
  /** The working tree's time over the revision's. */
  ratio?: number;
  ms?: number;
  revisionMs?: number;
  reason?: string;
}

/** Takes the turns' times of the working tree, and then of the revision. */
export function compare(subject: string, side: Comparison["side"], times: (number[] | Failure)[]): Comparison {
  const failed = times.findIndex((time) => time instanceof Failure);
  if (failed >= 0) {
    const reason = `${failed === 0 ? "working tree" : "revision"}: ${(times[failed] as Failure).reason}`;
    return { subject, side, outcome: "FAILED", reason };
  }
  const [ours, theirs] = times as number[][];
  const ratio = medianRatio(ours, theirs);
  const outcome = ratio <= MAX_RATIO ? "holds" : "SLOWER";
  return { subject, side, outcome, ratio, ms: median(ours), revisionMs: median(theirs) };
}

export function worstFirst(comparisons: readonly Comparison[]): Comparison[] {
  const badness = ({ ratio }: Comparison): number => ratio ?? Number.MAX_VALUE;
  return [...comparisons].sort((a, b) => badness(b) - badness(a));
}

/** The plugin's runs, by scenario. */
export function selectRuns(args: Arguments): { groups: Run[][]; skipped: string[] } {
  const other = args.scenarios?.find((name) => !isScenario(name));
  if (other) throw new Error(`"${other}" takes no turns, so --against cannot compare it. Leave one of them out.`);
  const skipped: string[] = [];
  const isPossible = (run: Run): boolean => {
    const obstacle = obstacleTo(needsOf(run), args);
    if (obstacle === NO_TRACE && args.scenarios) throw new Error(`${labelOf(run)} ${obstacle}.`);
    if (obstacle) skipped.push(`${labelOf(run)} ${obstacle}`);
    return !obstacle;
  };
  const groups = (args.scenarios ?? Object.keys(SURVEY))
    .map((name) => runsOf(name, args).filter((run) => run.system === "interest" && isPossible(run)))
    .filter((runs) => runs.length > 0);
  if (groups.length === 0) throw new Error("--against compares the system interest, which is not selected.");
  return { groups, skipped };
}

export async function against(revision: string, args: Arguments): Promise<{ results: object; hasPassed: boolean }> {
  const { groups, skipped } = selectRuns(args);
  const commit = commitOf(revision);
  packageOf(commit);
  const pairOf = (run: Run): Run[] => [run, { ...run, commit }];
  const unsorted: Comparison[] = [];
  for (const runs of groups) {
    for (const run of runs) {
      const results = await takeTurns(pairOf(run), args, () => false);
      const times = results.map((result) => (result instanceof Failure ? result : result.turns.map((t) => t.alone)));
      unsorted.push(compare(labelOf(run), "server", times));
    }
    unsorted.push(compare(labelOf(runs[0]), "client", await takeDecodingTurns(pairOf(runs[0]), args)));
  }

  const comparisons = worstFirst(unsorted);
  printTable(`Time for a patch against ${revision}, worst first. Above 1 is slower.`, comparisons, [
    ["Run", ({ subject }) => subject],
    ["Side", ({ side }) => side],
    ["Ratio", ({ ratio }) => ratio],
    ["ms", ({ ms }) => ms],
    [`ms at ${revision}`, ({ revisionMs }) => revisionMs],
    ["Outcome", ({ outcome, reason }) => (reason ? `${outcome} (${reason})` : outcome)],
  ]);
  const holding = comparisons.filter(({ outcome }) => outcome === "holds").length;
  console.log(`\n${holding} of ${comparisons.length} take at most ${MAX_RATIO} times as long.`);
  for (const line of skipped) console.log(`Skipped: ${line}`);
  const hasPassed = args.check ? holding === comparisons.length : comparisons.every(({ reason }) => !reason);
  return { results: { commit, comparisons, skipped }, hasPassed };
}
