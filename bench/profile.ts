/** Runs one system on one scenario, or one probe, in this process. Nothing is decoded, to keep the profile clean. */
import { execFileSync } from "node:child_process";
import { register } from "node:module";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const DEFAULT_TURNS = 60;

async function profile(): Promise<void> {
  // The plugin must be built, and the line chosen, before anything imports them.
  execFileSync(process.execPath, [fileURLToPath(new URL("../scripts/ready.mjs", import.meta.url))], {
    stdio: "inherit",
  });
  const { line } = parseArgs({ options: { line: { type: "string" } }, strict: false }).values;
  if (line === "0.16" || line === "0.17")
    register("../test/lines/line-hooks.mjs", import.meta.url, { data: { line, folder: line } });
  const { needsOf, obstacleTo, readArguments, USAGE } = await import("./arguments.js");
  const { Contender } = await import("./contender.js");
  const { PROBES } = await import("./probes.js");
  const { printPhases, printProbes } = await import("./report.js");
  const { SCENARIOS } = await import("./scenarios.js");
  const { runsOf } = await import("./survey.js");

  const args = readArguments(process.argv.slice(2), DEFAULT_TURNS);
  if (args.help) return console.log(USAGE);
  const [name = "open-world", ...others] = args.scenarios ?? [];
  if (others.length > 0 || (args.systems?.length ?? 1) > 1 || !(name in SCENARIOS || name in PROBES)) {
    throw new Error("a profile is of one system on one scenario. Name one of each.");
  }
  const run = name in PROBES ? undefined : runsOf(name, { ...args, scenarios: [name] })[0];
  if (!run && !(name in PROBES)) throw new Error(`${args.systems} does not run ${name}.`);
  const obstacle = obstacleTo(run ? needsOf(run) : PROBES[name], args);
  if (obstacle) throw new Error(`${name} ${obstacle}.`);
  if (!run) return printProbes([[name, PROBES[name].measure(args.trace)]]);

  const contender = new Contender(run, args.trace);
  contender.warmUp();
  const turns = Array.from({ length: args.turns }, () => ({ ...contender.turn(), ...contender.system.phases?.() }));
  printPhases(`${name}/${run.system}`, turns);
}

profile().catch((error: Error) => {
  console.error(`profile: ${error.message}`);
  process.exitCode = 2;
});
