// Bundles the inspector's page into the three texts that src/inspector/assets.ts serves.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const FOLDER = "src/inspector/page";

async function bundle(file) {
  const options = { bundle: true, minify: true, write: false, target: "es2022", logLevel: "warning" };
  const { outputFiles } = await build({ ...options, entryPoints: [`${FOLDER}/${file}`] });
  return outputFiles[0].text;
}

export async function buildInspectorPage() {
  // A browser turns CRLF into LF before it checks the script against its hash.
  const license = readFileSync("node_modules/uplot/LICENSE", "utf8").replaceAll("\r", "");
  return {
    html: readFileSync(`${FOLDER}/index.html`, "utf8"),
    script: `/*! Includes uPlot.\n${license}*/\n${await bundle("main.ts")}`,
    style: await bundle("style.css"),
  };
}
