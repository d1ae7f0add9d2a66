// Each ts block of the manual is a module that must type-check, run, and exit by itself. Comments above it say more:
//   <!-- file: server.ts -->   names it, so that blocks on any page can import "./server.js"
//   <!-- client -->            runs it against a server whose room "world" is the World class of server.ts
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { freePort, node, ROOT, run, TSC, whileServing } from "../package/processes.js";
import { anchorsOf, PAGES, relativeLinksOf, snippetsOf } from "./pages.js";

// Inside the checkout, so that the blocks find the package by its name.
const FOLDER = join(ROOT, ".cache/docs");
const FLAGS = ["--import=tsx", ...(globalThis.WebSocket ? [] : ["--experimental-websocket"])];
const snippets = PAGES.flatMap(snippetsOf);

/** Links must also work in an installed copy. npm always packs the first two. */
const PACKED = ["README.md", "LICENSE", ...JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).files];
const isPacked = (path) => PACKED.includes(path.split("/")[0]);

function resolves(page, link) {
  const [path, anchor] = link.split("#").map(decodeURIComponent);
  const target = path ? join(path.startsWith("/") ? "." : dirname(page), path) : page;
  if (!isPacked(target) || !existsSync(join(ROOT, target))) return false;
  return !anchor || !target.endsWith(".md") || anchorsOf(target).has(anchor);
}

describe("the manual's links", () => {
  for (const page of PAGES) {
    it(`resolve in ${page}`, () => {
      const broken = relativeLinksOf(page).filter((link) => !resolves(page, link));
      assert.deepEqual(broken, []);
    });
  }
});

it("the README's diffs add only lines that its TypeScript has", () => {
  const added = readFileSync(join(ROOT, "README.md"), "utf8").match(/^\+ .*/gm);
  const code = snippetsOf("README.md").flatMap(({ code }) => code.split("\n").map((line) => line.trim()));
  assert.deepEqual(
    added.filter((line) => !code.includes(line.slice(1).trim())),
    [],
  );
});

describe("the manual's TypeScript", () => {
  const env = { PORT: "", TSX_TSCONFIG_PATH: join(FOLDER, "tsconfig.json") };

  before(async () => {
    env.PORT = String(await freePort());
    rmSync(FOLDER, { recursive: true, force: true });
    mkdirSync(FOLDER, { recursive: true });
    const files = [];
    for (const { place, file, code, isClient } of snippets) {
      assert.ok(!files.includes(file), `${place} is the second block named ${file}.`);
      files.push(file);
      const path = join(FOLDER, file);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, isClient ? code.replaceAll("localhost:2567", `127.0.0.1:${env.PORT}`) : code);
    }
    // Examples show values without using them, and users need not write `override`.
    const relaxed = { noUnusedLocals: false, noUnusedParameters: false, noImplicitOverride: false };
    const compilerOptions = { ...relaxed, moduleDetection: "force", jsx: "react-jsx" };
    const config = { extends: "../../tsconfig.json", compilerOptions, files, include: [] };
    writeFileSync(env.TSX_TSCONFIG_PATH, JSON.stringify(config));
  });

  it("type-checks", () => node(FOLDER, [TSC]));

  it("plays the recipes", () => {
    const mocha = [join(ROOT, "node_modules/mocha/bin/mocha.js"), "--timeout=20000", "--exit"];
    const args = [...FLAGS, ...mocha, join(ROOT, "test/docs/recipes.ts")];
    return run(FOLDER, process.execPath, args, { env, timeout: 80_000 });
  });

  for (const { place, file, isClient } of snippets) {
    it(`runs ${place}${isClient ? " against a server" : ""}`, () => {
      if (!isClient) return node(FOLDER, [...FLAGS, file], env);
      const client = () => node(FOLDER, [...FLAGS, join(ROOT, "test/docs/join.mjs"), file], env);
      return whileServing(FOLDER, [...FLAGS, join(ROOT, "test/docs/serve.mjs"), "server.ts"], env, client);
    });
  }
});
