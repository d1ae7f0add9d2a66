import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
execFileSync(process.execPath, [join(typescript, "bin/tsc"), "-p", "tsconfig.build.json"], { stdio: "inherit" });
cpSync("dist/esm", "dist/cjs", {
  recursive: true,
  filter: (path) => statSync(path).isDirectory() || path.endsWith(".d.ts"),
});
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');

// Folding the syntax inlines constants, which V8 would otherwise load from module scope in the inner loops.
const common = { bundle: true, minifySyntax: true, logLevel: "warning" };

// Members that never leave the client's own classes. A user's minifier cannot know that, so they are shortened here.
const INTERNAL_NAMES = `
  allLanes anchorFrame anchored announced axis baselines changed changedKeys characters classId close codesPerUnit
  coding collection container copies copyOf create depth dirty entities entity exact filled flag flush fork
  formerOrdinal frame fullState golomb gone greet handle hasDelivery hasSettled hasTags info interval isKnown isPart
  isStream item items keysBySlot keysChangedIn kind known lane laneFields laneMask lanes left list markDirty
  markUpdated motion nextSlot node open ordinal owner parents parts path period progress rank read readAll readClass
  readDelta records remaining remove replica require reserve restart resumed revision scalar select selected sendAck
  settledCallbacks shape shapes show signed slot step storage sweep sync takeAck target tick track tracks transcode
  treeFields typeIds unwritten update updateMotion updated updatedAt updatedIn wantsAck write zeros
`.match(/\w+/g);

function shortenedNames() {
  const files = ["src/client", "src/wire"].flatMap((dir) => readdirSync(dir).map((file) => join(dir, file)));
  const source = files.map((file) => readFileSync(file, "utf8")).join("\n");
  const declared = source.matchAll(/\b(?:private|protected) (?:abstract |override |readonly )*(\w+)/g);
  // A private name is left alone if anything but `this` has a property of that name.
  const isShared = (name) => new RegExp(`(?<!this|\\.\\.)\\.${name}\\b|\\b${name}\\?:`).test(source);
  const names = [...declared].map(([, name]) => name).filter((name) => !isShared(name) && name !== "position");
  return new RegExp(`^(${[...names, ...INTERNAL_NAMES].join("|")})$`);
}

const client = { ...common, entryPoints: ["src/client.ts"], target: "es2020", mangleProps: shortenedNames() };
// One set of short names for all three client builds, in case a page loads two of them.
client.mangleCache = (await build({ ...client, write: false, mangleCache: {} })).mangleCache;
// The entries import each other instead of bundling each other, so that each class exists once.
const external = ["@colyseus/*", "./index.js", "./client.js"];
for (const format of ["esm", "cjs"]) {
  const outdir = `dist/${format}`;
  const entryPoints = ["src/index.ts", "src/plugin.ts", "src/testing.ts"];
  await build({ ...common, entryPoints, format, outdir, external, platform: "node", target: "node20" });
  await build({ ...client, format, outdir });
}
await build({
  ...client,
  outfile: "dist/colyseus-interest.min.js",
  format: "iife",
  globalName: "ColyseusInterest",
  minify: true,
});
