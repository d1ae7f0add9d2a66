// `npm run vectors`. Bytes that change need a new wire version, and docs/wire-format.md must say how to read them.
import { writeFileSync } from "node:fs";
import { record, VECTORS_FILE } from "./recording.js";
import { SESSIONS } from "./sessions.js";

// A line for each step keeps the file's diffs readable.
const sessions = SESSIONS.map(record).map(({ steps, ...header }) => {
  const lines = steps.map((step) => `  ${JSON.stringify(step)}`);
  return `${JSON.stringify(header).slice(0, -1)},"steps":[\n${lines.join(",\n")}\n]}`;
});
writeFileSync(VECTORS_FILE, `[\n${sessions.join(",\n")}\n]\n`);
