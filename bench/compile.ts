/**
 * Measured processes run plain JavaScript, as a deployed server does. Any loader, tsx included, detaches a buffer,
 * after which V8 checks every access to a typed array for that.
 */
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { packageOf, ROOT } from "./revisions.js";

const compiled = new Set<string>();

/**
 * Returns the program's path. It lies in a copy of the package, which it imports by name, and that copy lies beside
 * the line's Colyseus packages. The package is the working tree's, unless a commit is given.
 */
export function compile(entry: URL, line = "0.18", commit?: string): string {
  const folder = join(ROOT, line === "0.18" ? "" : `test/lines/${line}`, ".cache/bench", commit ?? "working-tree");
  const outfile = join(folder, `${basename(entry.pathname, ".ts")}.mjs`);
  if (compiled.has(outfile)) return outfile;
  if (!compiled.has(folder)) {
    const source = commit ? packageOf(commit) : ROOT;
    for (const part of ["package.json", "dist/esm"])
      cpSync(join(source, part), join(folder, part), { recursive: true });
  }
  compiled.add(folder).add(outfile);
  buildSync({
    entryPoints: [fileURLToPath(entry)],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
    alias: line === "0.16" ? { "@colyseus/sdk": "colyseus.js" } : {},
  });
  return outfile;
}
