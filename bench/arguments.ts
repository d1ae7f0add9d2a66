import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { CHART_CLIENTS } from "./chart.js";
import type { Run } from "./contender.js";
import { PROBES } from "./probes.js";
import { SYSTEMS } from "./systems/index.js";
import { TARGETS } from "./targets.js";
import { readTrace } from "./trace.js";
import { BLANK_TRAITS, isScenario, nameOf, scenarioOf, TRAIT_NAMES, traitsOf } from "./traits.js";
import type { Method } from "./turns.js";

export const NEWEST_LINE = "0.18";
const LINES = ["0.16", "0.17", NEWEST_LINE];
const SUBJECTS = [...Object.keys(PROBES), ...new Set(Object.values(PROBES).map(({ group }) => group)), "loss", "soak"];
const QUICK_TURNS = 3;
const ROWS = TARGETS.map(([name]) => name);

export const USAGE = `Usage: npm run bench -- [options]
  --matrix          every kind of state with every option, worst first; --scenario keeps the cells with those traits
  --quick           a short warm-up and ${QUICK_TURNS} short turns, and no figures of memory
  --check           measure the rows of bench/targets.ts, and fail if one falls short
  --row A,B         check only these rows
  --against REV     take turns with that git revision; with --check, fail if a run is more than 15% slower
  --scenario A,B    only these scenarios or probes
  --system A,B      only these systems (default: those that each scenario lists)
  --trace FILE      recorded movement (tick,id,x,y,heading; CSV or .csv.gz) for traces, coder and loss
  --line VERSION    ${LINES.join(", ")} (default: ${NEWEST_LINE})
  --turns N         timed turns for each system (default: 12)
  --timeout N       seconds for a warm-up, a turn or a probe, after which it has failed (default: 180)
  --json FILE       write the results
  --svg FILE        also measure open-world at ${CHART_CLIENTS.join(", ")} clients, and draw it

Smoothness: npm run bench -- --scenario drawing [--trace FILE]... [--only TEXT] [--seconds 120] [--seed 1]
To profile: npm run profile -- --scenario A --system B [--turns N] [--trace FILE]

A scenario is open-world with any of these traits, joined as in mmo+tiers+small: ${TRAIT_NAMES.join(", ")}
The matrix calls the lack of a state, an option and a size ${BLANK_TRAITS.slice(1).join(", ")}.

Probes: ${SUBJECTS.join(", ")}

Systems: ${Object.keys(SYSTEMS).join(", ")}

Rows: see bench/targets.ts`;

/** A list is undefined if its option was not given. */
export interface Arguments extends Method {
  help: boolean;
  check: boolean;
  matrix: boolean;
  against: string | undefined;
  rows: string[] | undefined;
  scenarios: string[] | undefined;
  systems: string[] | undefined;
  json: string | undefined;
  svg: string | undefined;
}

function listOf(option: string, value: string | undefined, allowed: readonly string[]): string[] | undefined {
  const names = value?.split(",");
  const unknown = names?.find((name) => !allowed.includes(name));
  if (unknown !== undefined) throw new Error(`--${option} "${unknown}" is unknown. Use ${allowed.join(", ")}.`);
  return names && [...new Set(names)];
}

/** A scenario gets its one name, unless it selects cells of the matrix. */
function subjectsOf(value: string | undefined, isMatrix: boolean): string[] | undefined {
  const names = value?.split(",").map((name) => {
    if (SUBJECTS.includes(name)) return name;
    if (isScenario(name)) return isMatrix ? name : nameOf(traitsOf(name));
    throw new Error(
      `--scenario "${name}" is unknown. Join any of ${TRAIT_NAMES.join(", ")} with +, or use ${SUBJECTS.join(", ")}.`,
    );
  });
  return names && [...new Set(names)];
}

function countOf(option: string, value: string): number {
  if (/^[1-9]\d{0,5}$/.test(value)) return Number(value);
  throw new Error(`--${option} is "${value}". Use a whole number from 1 to 999999.`);
}

/** npm runs scripts in the package's folder, not the caller's. */
function pathOf(path: string | undefined): string | undefined {
  return path && resolve(process.env.INIT_CWD ?? ".", path);
}

export function readArguments(args: string[], defaultTurns = 12): Arguments {
  const text = { type: "string" } as const;
  const flag = { type: "boolean" } as const;
  const selectors = { row: text, scenario: text, system: text };
  const method = { trace: text, line: text, turns: text, timeout: text };
  const { values } = parseArgs({
    args,
    options: {
      ...selectors,
      ...method,
      against: text,
      json: text,
      svg: text,
      check: flag,
      matrix: flag,
      quick: flag,
      help: flag,
    },
  });
  const { line = NEWEST_LINE } = values;
  if (!LINES.includes(line)) throw new Error(`--line "${line}" is unknown. Use one of ${LINES.join(", ")}.`);
  const check = !!values.check || !!values.matrix || values.row !== undefined;
  if (values.against !== undefined && (values.row ?? values.svg ?? values.matrix) !== undefined) {
    throw new Error("--against has no rows and no chart. Select with --scenario and --system.");
  }
  if (check && values.svg) throw new Error("--svg draws no targets. Leave out --check and --row.");
  const trace = pathOf(values.trace);
  // A bad file should fail now, and not minutes into the run.
  if (trace) readTrace(trace);
  return {
    help: !!values.help,
    check,
    matrix: !!values.matrix,
    isQuick: !!values.quick,
    against: values.against,
    rows: listOf("row", values.row, ROWS),
    scenarios: subjectsOf(values.scenario, !!values.matrix),
    systems: listOf("system", values.system, Object.keys(SYSTEMS)),
    trace,
    line,
    turns: countOf("turns", values.turns ?? String(values.quick ? QUICK_TURNS : defaultTurns)),
    timeoutSeconds: countOf("timeout", values.timeout ?? "180"),
    json: pathOf(values.json),
    svg: pathOf(values.svg),
  };
}

export interface Needs {
  usesTrace?: boolean;
  needsNewestLine?: boolean;
}

export function needsOf({ scenario, system }: Run): Needs {
  const { usesTrace, isTimed, variants } = scenarioOf(scenario);
  return { usesTrace, needsNewestLine: isTimed || variants?.includes("datagrams") || SYSTEMS[system].needsNewestLine };
}

export const NO_TRACE = "needs --trace FILE";

/** Why something cannot run with these arguments. */
export function obstacleTo({ usesTrace, needsNewestLine }: Needs, { trace, line }: Method): string | undefined {
  if (needsNewestLine && line !== NEWEST_LINE) return `needs Colyseus ${NEWEST_LINE}`;
  return usesTrace && !trace ? NO_TRACE : undefined;
}

export function selectsProbe({ scenarios }: Arguments, probe: string): boolean {
  return !scenarios || scenarios.includes(probe) || scenarios.includes(PROBES[probe].group);
}
