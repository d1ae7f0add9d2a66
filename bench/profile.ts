/** Compiles profiled.ts for the chosen line, and runs it under V8's profiler. */
import { spawnSync } from "node:child_process";
import { readArguments } from "./arguments.js";
import { compile } from "./compile.js";

try {
  const args = process.argv.slice(2);
  const { line } = readArguments(args);
  const program = compile(new URL("profiled.ts", import.meta.url), line);
  const { status } = spawnSync(process.execPath, ["--expose-gc", "--cpu-prof", program, ...args], {
    env: { ...process.env, COLYSEUS_LINE: line },
    stdio: "inherit",
  });
  process.exitCode = status ?? 1;
} catch (error) {
  console.error(`profile: ${(error as Error).message}`);
  process.exitCode = 2;
}
