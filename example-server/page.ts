import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import type { Application } from "express";

function clientFile(name: string): string {
  return fileURLToPath(new URL(`../example-client/${name}`, import.meta.url));
}

/** Bundles the page in memory at start-up, so that the example has no build step of its own. */
export async function servePage(app: Application, hasInspector: boolean): Promise<void> {
  const [html, css, bundle] = await Promise.all([
    readFile(clientFile("index.html"), "utf8"),
    readFile(clientFile("style.css"), "utf8"),
    build({ entryPoints: [clientFile("main.ts")], bundle: true, format: "esm", target: "es2022", write: false }),
  ]);
  const page = hasInspector ? html.replace('id="inspector" hidden', 'id="inspector"') : html;
  app.get("/", (_request, response) => response.type("html").send(page));
  app.get("/style.css", (_request, response) => response.type("css").send(css));
  app.get("/main.js", (_request, response) => response.type("js").send(bundle.outputFiles[0].text));
}
