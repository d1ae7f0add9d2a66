/** Builds other git revisions of the package, each with its own dependencies and its own build script. */
import { execFileSync, execSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

export function commitOf(revision: string): string {
  const args = ["rev-parse", "--verify", "--quiet", "--short=12", "--end-of-options", `${revision}^{commit}`];
  const { status, stdout } = spawnSync("git", args, { cwd: ROOT, encoding: "utf8" });
  if (status !== 0) throw new Error(`--against "${revision}" is unknown to git. Use a commit, a branch or a tag.`);
  return stdout.trim();
}

/** Returns the folder of the built package. Only the first call for a commit builds it. */
export function packageOf(commit: string): string {
  const folder = join(ROOT, ".cache/revisions", commit);
  if (existsSync(folder)) return folder;
  console.error(`Building ${commit} in ${folder}`);
  // A build that fails or is interrupted must not pass for a finished one.
  const draft = `${folder}.draft`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  execFileSync("git", ["archive", `--output=${join(draft, "source.tar")}`, commit], { cwd: ROOT });
  const install = "npm ci --include=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error";
  for (const command of ["tar -xf source.tar", install, "npm run --silent build"]) {
    execSync(command, { cwd: draft, stdio: ["ignore", 2, 2] });
  }
  for (const part of ["source.tar", "node_modules", "test"])
    rmSync(join(draft, part), { recursive: true, force: true });
  renameSync(draft, folder);
  return folder;
}
