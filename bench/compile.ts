/**
 * Measured processes run plain JavaScript, as a deployed server does. Any loader, tsx included, detaches a buffer,
 * after which V8 checks every access to a typed array for that.
 */
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { restoreConstants } from "../scripts/constants.mjs";

const compiled = new Set<string>();

function pathOf(relative: string): string {
  return fileURLToPath(new URL(relative, import.meta.url));
}

/** Returns the program's path. For an older line it lies beside that line's packages, with the plugin inside it. */
export function compile(entry: URL, line = "0.18"): string {
  const isNewest = line === "0.18";
  const outfile = pathOf(`../${isNewest ? "" : `test/lines/${line}/`}.cache/${basename(entry.pathname, ".ts")}.mjs`);
  if (compiled.has(outfile)) return outfile;
  compiled.add(outfile);
  const plugin = {
    "colyseus-interest": pathOf("../dist/esm/index.js"),
    "colyseus-interest/client": pathOf("../dist/esm/client.js"),
    "colyseus-interest/testing": pathOf("../dist/esm/testing.js"),
  };
  buildSync({
    entryPoints: [fileURLToPath(entry)],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
    alias: { ...(!isNewest && plugin), ...(line === "0.16" && { "@colyseus/sdk": "colyseus.js" }) },
  });
  if (!isNewest) restoreConstants(outfile);
  return outfile;
}
