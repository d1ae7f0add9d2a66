import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";
import { buildInspectorPage } from "./inspector-page.mjs";
import { shortNames } from "./short-names.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
execFileSync(process.execPath, [join(typescript, "bin/tsc"), "-p", "tsconfig.build.json"], { stdio: "inherit" });
cpSync("dist/esm", "dist/cjs", {
  recursive: true,
  filter: (path) => statSync(path).isDirectory() || path.endsWith(".d.ts"),
});
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');

/** Rolldown keeps a top-level `const`, which V8 folds into the machine code, and writes enums' members as literals. */
function bundle(input, file, { platform, external, transform, output, plugins }) {
  return build({
    input,
    platform,
    external,
    plugins,
    tsconfig: "tsconfig.json",
    transform: { target: platform === "node" ? "node20" : "es2020", ...transform },
    // A user's bundler would turn constants into variables.
    optimization: { inlineConst: { mode: "all" } },
    output: { file, sourcemap: true, comments: { jsdoc: false }, ...output },
  });
}

const PACKAGES = /^(?:@colyseus\/|(?:ws|express)$)/;
// The entries import each other instead of bundling each other, so that each class exists once.
const ENTRIES = ["./index.js", "../client/index.js"];
const entryPath = (id) =>
  id.endsWith("client/index.js") ? "./client.js" : id.endsWith("index.js") ? "./index.js" : id;
const INSPECTOR_PAGE = JSON.stringify(await buildInspectorPage());
// The transport finds the gateway's program next to itself. An ESM bundle has no `__filename`.
const OWN_URL =
  'const ownUrl = typeof __filename === "string" ? require("node:url").pathToFileURL(__filename).href : "";';

const aliasOf = (id) => `$${id.replace(/\W/g, "_")}`;
/**
 * An ES module whose code lies in a function, as a CommonJS module's does. There V8 also folds functions and classes,
 * which at a module's top level it must load and check at every use.
 */
const ENCLOSED_ESM = {
  format: "iife",
  name: "entry",
  globals: aliasOf,
  postBanner: ({ imports }) => imports.map((id) => `import * as ${aliasOf(id)} from "${id}";`).join("\n"),
  postFooter: ({ exports }) => `export const { ${exports.join(", ")} } = entry;`,
};

const cache = shortNames("src/client/index.ts", "dist/esm/client/index.d.ts");
const SHORTENED = {
  mangleProps: { include: new RegExp(`^(?:${Object.keys(cache).join("|")})$`), cache },
  compress: { target: "es2020", keepNames: { function: true, class: true } },
};
const FIRST_IMPORTS = ["src/protocol", "src/client", "src/client/drawing"]
  .flatMap((folder) => readdirSync(folder).map((file) => resolve(folder, file)))
  .filter((path) => path.endsWith(".ts") && !path.endsWith("index.ts"))
  .map((path) => `import ${JSON.stringify(path)};`)
  .join("");
/** Lays the client out folder by folder. Gzip looks only 32 kB back, so it gains from like code lying together. */
const BY_FOLDER = {
  name: "by-folder",
  transform: (code, id) => (id === resolve("src/client/index.ts") ? { code: FIRST_IMPORTS + code, map: null } : null),
};

for (const format of ["esm", "cjs"]) {
  const output = { format, ...(format === "cjs" && { strict: true, esModule: true }) };
  const server = { platform: "node", external: PACKAGES, output };
  const entry = (name, source, options) => bundle(`src/${source}.ts`, `dist/${format}/${name}.js`, options);
  await entry("index", "server/index", { ...server, ...(format === "esm" && { output: ENCLOSED_ESM }) });
  for (const name of ["plugin", "testing"]) {
    await entry(name, `server/${name}`, {
      ...server,
      external: [PACKAGES, ...ENTRIES],
      output: { ...output, paths: entryPath },
    });
  }
  await entry("inspector", "inspector/index", { ...server, transform: { define: { INSPECTOR_PAGE } } });
  await entry("world", "world/index", server);
  await entry("client", "client/index", {
    platform: "browser",
    plugins: [BY_FOLDER],
    output: { ...output, minify: { ...SHORTENED, mangle: false, codegen: { removeWhitespace: false } } },
  });
  await entry("transport", "gateway/index", {
    ...server,
    ...(format === "cjs" && {
      transform: { define: { "import.meta.url": "ownUrl" } },
      output: { ...output, intro: OWN_URL },
    }),
  });
  await entry("gateway", "gateway/child/main", server);
}
await bundle("src/client/index.ts", "dist/colyseus-interest.min.js", {
  platform: "browser",
  output: { format: "iife", name: "ColyseusInterest", strict: true, minify: SHORTENED },
});
