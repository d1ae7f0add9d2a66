import { execFileSync } from "node:child_process";
import { cpSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { restoreConstants } from "./constants.mjs";
import { buildInspectorPage } from "./inspector-page.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
execFileSync(process.execPath, [join(typescript, "bin/tsc"), "-p", "tsconfig.build.json"], { stdio: "inherit" });
cpSync("dist/esm", "dist/cjs", {
  recursive: true,
  filter: (path) => statSync(path).isDirectory() || path.endsWith(".d.ts"),
});
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');

// Folding the syntax inlines constants, which a user's bundler would turn into variables.
const common = { bundle: true, minifySyntax: true, logLevel: "warning" };

const client = { ...common, entryPoints: ["src/client.ts"], target: "es2020" };
// The entries import each other instead of bundling each other, so that each class exists once.
const external = ["@colyseus/*", "./index.js", "./client.js"];
const define = { INSPECTOR_PAGE: JSON.stringify(await buildInspectorPage()) };
const server = { ...common, external, platform: "node", target: "node20" };
// The transport finds the gateway's program next to itself. An ESM bundle has no `__filename`.
const OWN_URL_IN_CJS = {
  define: { "import.meta.url": "ownUrl" },
  banner: {
    js: '"use strict";\nconst ownUrl = typeof __filename === "string" ? require("node:url").pathToFileURL(__filename).href : "";',
  },
};
for (const format of ["esm", "cjs"]) {
  const outdir = `dist/${format}`;
  const entryPoints = ["src/index.ts", "src/plugin.ts", "src/testing.ts"];
  await build({ ...server, entryPoints, format, outdir });
  restoreConstants(`${outdir}/index.js`);
  await build({ ...server, entryPoints: ["src/inspector.ts"], format, outdir, define });
  await build({ ...client, format, outdir });
  await build({
    ...common,
    ...(format === "cjs" && OWN_URL_IN_CJS),
    entryPoints: { transport: "src/transport.ts", gateway: "src/transport/child/main.ts" },
    format,
    outdir,
    packages: "external",
    platform: "node",
    target: "node20",
  });
}
await build({
  ...client,
  outfile: "dist/colyseus-interest.min.js",
  format: "iife",
  globalName: "ColyseusInterest",
  minify: true,
});
