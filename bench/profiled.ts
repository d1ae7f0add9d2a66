/** Runs one system on one scenario, or one probe, in this process. Nothing is decoded, to keep the profile clean. */
import { needsOf, obstacleTo, readArguments, USAGE } from "./arguments.js";
import { Contender } from "./contender.js";
import { PROBES } from "./probes.js";
import { printPhases, printProbes } from "./report.js";
import { runsOf } from "./survey.js";
import { isScenario } from "./traits.js";

const DEFAULT_TURNS = 60;

function run(): void {
  const args = readArguments(process.argv.slice(2), DEFAULT_TURNS);
  if (args.help) {
    console.log(USAGE);
    return;
  }
  const [name = "open-world", ...others] = args.scenarios ?? [];
  if (others.length > 0 || (args.systems?.length ?? 1) > 1 || !(isScenario(name) || name in PROBES)) {
    throw new Error("a profile is of one system on one scenario. Name one of each.");
  }
  const subject = name in PROBES ? undefined : runsOf(name, { ...args, scenarios: [name] })[0];
  if (!subject && !(name in PROBES)) throw new Error(`${args.systems} does not run ${name}.`);
  const obstacle = obstacleTo(subject ? needsOf(subject) : PROBES[name], args);
  if (obstacle) throw new Error(`${name} ${obstacle}.`);
  if (!subject) {
    printProbes([[name, PROBES[name].measure(args.trace)]]);
    return;
  }
  const contender = new Contender({ ...subject, isQuick: args.isQuick }, args.trace);
  contender.warmUp();
  const turns = Array.from({ length: args.turns }, () => ({ ...contender.turn(), ...contender.system.phases?.() }));
  printPhases(`${name}/${subject.system}`, turns);
}

try {
  run();
} catch (error) {
  console.error(`profile: ${(error as Error).message}`);
  process.exitCode = 2;
}
