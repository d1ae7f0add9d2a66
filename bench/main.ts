import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { against } from "./against.js";
import { readArguments, USAGE } from "./arguments.js";
import { check } from "./check.js";
import { survey } from "./survey.js";

async function main(): Promise<void> {
  const words = process.argv.slice(2);
  // It has options of its own, and loads Colyseus into this process.
  if (/(^| )--scenario[ =]drawing( |$)/.test(words.join(" "))) {
    const { measureDrawing } = await import("./drawing/main.js");
    if (!measureDrawing(words)) process.exitCode = 1;
    return;
  }
  const args = readArguments(words);
  if (args.help) return console.log(USAGE);
  const machine = `Colyseus ${args.line}, Node ${process.versions.node}, ${cpus().length} cores of ${cpus()[0]?.model}`;
  console.log(machine);
  const { results, hasPassed } = await (args.against === undefined
    ? (args.check ? check : survey)(args)
    : against(args.against, args));
  if (args.json) writeFileSync(args.json, JSON.stringify({ machine, ...results }, null, 2));
  console.error(`\nDone in ${process.uptime().toFixed(0)} s.`);
  if (!hasPassed) process.exitCode = 1;
}

main().catch((error: Error) => {
  console.error(`bench: ${error.message}\nSee npm run bench -- --help.`);
  process.exit(2);
});
