// Installs and builds whatever is missing or out of date, so that each npm script works alone in a fresh clone.
import { execSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const changedAt = (path) => (existsSync(path) ? statSync(path).mtimeMs : 0);

// npm writes its own lockfile a moment before the project's.
if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json") - 60_000) {
  execSync("npm ci --include=dev", { stdio: "inherit" });
}
const sources = [
  "scripts/build.mjs",
  "scripts/short-names.mjs",
  ...readdirSync("src", { recursive: true }).map((path) => join("src", path)),
];
if (changedAt("dist/colyseus-interest.min.js") < Math.max(...sources.map(changedAt))) await import("./build.mjs");
