// Runs tests against Colyseus installations that have their own lockfiles: `bun`, or the `oldest` of the peer range.
import { execSync } from "node:child_process";

const SUITES = {
  bun: { folders: ["bun"], env: { COLYSEUS_LINE: "0.17" }, files: ["bun/stalled-client"] },
  oldest: {
    folders: ["0.16", "0.17", "0.18"].map((line) => `lines/oldest/${line}`),
    env: { COLYSEUS_OLDEST: "1" },
    // The files that lean hardest on the host's internals.
    files: [
      "capture/fields",
      "capture/schema5",
      "replica/views",
      "host/grants-and-references",
      "replica/private-children",
      "e2e/room-setups",
    ],
  },
};

const { folders, env, files } = SUITES[process.argv[2]];
for (const folder of folders) {
  execSync("npm ci --include=dev --no-audit --no-fund", { cwd: `test/${folder}`, stdio: "inherit" });
}
execSync(`node scripts/test.mjs ${files.map((file) => `test/${file}.test.ts`).join(" ")}`, {
  env: { ...process.env, ...env },
  stdio: "inherit",
});
