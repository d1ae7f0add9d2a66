import { readFileSync } from "node:fs";
import { build } from "esbuild";

const withOtherVersion = ({ path }) => ({
  contents: readFileSync(path, "utf8").replace(/WIRE_VERSION = \d+/, "WIRE_VERSION = 99"),
  loader: "ts",
});
const { outputFiles } = await build({
  entryPoints: ["src/client/index.ts"],
  bundle: true,
  format: "esm",
  write: false,
  plugins: [{ name: "version", setup: ({ onLoad }) => onLoad({ filter: /constants\.ts$/ }, withOtherVersion) }],
});

/** The client, as if it were of a release with wire version 99. */
export const otherRelease = await import(`data:text/javascript;base64,${btoa(outputFiles[0].text)}`);
