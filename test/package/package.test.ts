// Installs the package outside the checkout, as a user would, and runs the programs in app/ against it.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { PAGES, snippetsOf } from "../docs/pages.js";
import { resultOfPage } from "./browser.js";
import { freePort, node, ROOT, run, TSC, whileServing } from "./processes.js";

const MAX_CLIENT_BYTES = 18_000;
const WALK = "near at 3, near left, far at 503";
const CLIENT_PACKAGES = ["@colyseus/sdk", "@types/node"];
const ALL_PACKAGES = [
  ...CLIENT_PACKAGES,
  "@colyseus/core",
  "@colyseus/schema",
  "@colyseus/ws-transport",
  "express",
  "@types/express",
];
const { name, version, devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const npm = (cwd, ...args) => run(cwd, "npm", args, { timeout: 280_000 });
const tool = (program, ...args) => run(ROOT, join(ROOT, "node_modules/.bin", program), args);

/** Shares a costly step between tests, and skips it when none of them is selected. */
function lazy(make) {
  let result: Promise<string>;
  return () => (result ??= make());
}

let scratch: string;

const tarball = lazy(async () => {
  await npm(ROOT, "pack", "--pack-destination", scratch);
  return join(scratch, `${name}-${version}.tgz`);
});

async function install(folderName, source, packages) {
  const folder = join(scratch, folderName);
  cpSync(new URL("app", import.meta.url), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ name: folderName, private: true }));
  const pinned = packages.map((dependency) => `${dependency}@${devDependencies[dependency]}`);
  await npm(folder, "install", "--prefer-offline", "--no-audit", "--no-fund", source, ...pinned);
  return folder;
}

const fromPack = lazy(async () => install("from-pack", await tarball(), ALL_PACKAGES));
const clientOnly = lazy(async () => install("client-only", await tarball(), CLIENT_PACKAGES));
// npm clones the repository, so this tests the last commit and not the working tree.
const fromGit = lazy(async () => {
  const commit = await run(ROOT, "git", ["rev-parse", "HEAD"]);
  return install("from-git", `git+${pathToFileURL(join(ROOT, ".git"))}#${commit}`, ALL_PACKAGES);
});

/** Type-checks and compiles copies of TypeScript programs, under the extension that selects the module format. */
function compile(folder, programs, extension) {
  const files = programs.map((program) => `${program}.${extension}`);
  for (const [i, file] of files.entries()) copyFileSync(join(folder, `${programs[i]}.ts`), join(folder, file));
  return compileFiles(folder, files);
}

async function compileFiles(folder, files) {
  const compilerOptions = {
    target: "ES2022",
    module: "NodeNext",
    types: ["node"],
    strict: true,
    skipLibCheck: true,
    experimentalDecorators: true,
    useDefineForClassFields: false,
    declaration: true,
    outDir: "compiled",
  };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions, files }));
  await node(folder, [TSC]);
}

async function assertWalk(folder, server, client) {
  const env = { PORT: String(await freePort()) };
  assert.equal(await whileServing(folder, [server], env, () => client(env)), WALK);
}

const inNode = (folder, file) => (env) => node(folder, [file], env);
const inChromium = (folder, page) => (env) => resultOfPage(folder, `${page}#${env.PORT}`);

before(() => {
  scratch = mkdtempSync(join(tmpdir(), `${name}-`));
});

after(() => rmSync(scratch, { recursive: true, force: true }));

describe("the tarball", () => {
  it("passes publint", async () => tool("publint", "run", await tarball(), "--strict"));

  it("passes attw", async () => tool("attw", await tarball()));
});

for (const [source, installed] of Object.entries({ "npm pack": fromPack, "a git URL": fromGit })) {
  describe(`installed from ${source}`, () => {
    for (const [format, prefix] of Object.entries({ ESM: "m", CommonJS: "c" })) {
      it(`runs a room and a client in plain JavaScript, as ${format}`, async () => {
        const folder = await installed();
        await assertWalk(folder, `server.${prefix}js`, inNode(folder, `client.${prefix}js`));
      });

      it(`type-checks and runs all entries in TypeScript, as ${format}`, async () => {
        const folder = await installed();
        await compile(folder, ["typed-server", "typed-client", "declared"], `${prefix}ts`);
        const client = inNode(folder, `compiled/typed-client.${prefix}js`);
        await assertWalk(folder, `compiled/typed-server.${prefix}js`, client);
      });
    }

    it("runs in Chromium from a Vite build", async () => {
      const folder = await installed();
      await tool("vite", "build", folder);
      await assertWalk(folder, "server.mjs", inChromium(join(folder, "dist"), "index.html"));
    });

    it("runs in Chromium from a script tag", async () => {
      const folder = await installed();
      await assertWalk(folder, "server.mjs", inChromium(folder, "script-tag.html"));
    });
  });
}

// Inside the checkout the compiler can name any type by its path, so only an installed copy shows a missing export.
describe("the manual's TypeScript", () => {
  it("emits declarations against the installed package", async () => {
    const installed = await fromPack();
    const folder = join(installed, "manual");
    const isInstalled = ([, path]) => existsSync(join(installed, "node_modules", path));
    const packagesOf = (code) => [...code.matchAll(/from "(?!\.|node:)((?:@[^/]+\/)?[^/"]+)/g)];
    const snippets = PAGES.flatMap(snippetsOf).filter(({ code }) => packagesOf(code).every(isInstalled));
    assert.ok(snippets.some(({ code }) => code.includes("new InterestPlugin")));
    for (const { file, code } of snippets) {
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      writeFileSync(join(folder, file), code);
    }
    writeFileSync(join(folder, "package.json"), JSON.stringify({ type: "module" }));
    await compileFiles(
      folder,
      snippets.map(({ file }) => file),
    );
  });
});

describe("the source maps", () => {
  for (const [format, load] of Object.entries({ module: "await import", commonjs: "require" })) {
    it(`lead a stack trace to the TypeScript source, as ${format}`, async () => {
      const code = `new (${load}("${name}")).InterestSerializer({ radius: -1 })`;
      const failing = node(await fromPack(), ["--enable-source-maps", `--input-type=${format}`, "--eval", code]);
      await assert.rejects(failing, /at new InterestSerializer \(.*colyseus-interest\/src\/[\w/-]+\.ts:\d+/);
    });
  }
});

describe("a server without ws", () => {
  it("loads the other entries, and is told what the transport lacks", async () => {
    const folder = await install("no-ws", await tarball(), ["@colyseus/core", "@colyseus/schema"]);
    assert.ok(!existsSync(join(folder, "node_modules/ws")));
    const load = (...entries) => entries.map((entry) => `await import("${name}${entry}")`).join(";");
    const evaluate = (code) => node(folder, ["--input-type=module", "--eval", code]);
    await evaluate(load("", "/plugin", "/testing", "/world"));
    await assert.rejects(evaluate(`new (${load("/transport")}).GatewayTransport()`), /Run: npm install ws/);
  });
});

describe("a client-only install", () => {
  it("brings no server package", async () => {
    const modules = join(await clientOnly(), "node_modules");
    const isInstalled = (dependency) => existsSync(join(modules, dependency));
    assert.deepEqual([name, "colyseus", "@colyseus/core", "@colyseus/ws-transport"].filter(isInstalled), [name]);
  });

  it("type-checks and joins a room", async () => {
    const folder = await clientOnly();
    await compile(folder, ["typed-client"], "mts");
    await assertWalk(await fromPack(), "server.mjs", inNode(folder, "compiled/typed-client.mjs"));
  });

  it(`adds under ${MAX_CLIENT_BYTES} bytes to a page, minified and gzipped`, async () => {
    const { outputFiles } = await build({
      stdin: {
        contents: `export { interestOf, registerInterest } from "${name}/client";`,
        resolveDir: await clientOnly(),
      },
      bundle: true,
      minify: true,
      format: "esm",
      write: false,
    });
    const { length } = gzipSync(outputFiles[0].contents, { level: 9 });
    assert.ok(length < MAX_CLIENT_BYTES, `The client entry is ${length} bytes.`);
  });
});
