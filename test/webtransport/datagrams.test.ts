// Datagrams over real WebTransport: Chromium and the SDK on one side, Colyseus' H3Client on the other.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { until } from "../example/servers.js";
import { findChromium } from "../package/browser.js";
import { ROOT, run } from "../package/processes.js";
import { MONSTERS, PACKET_BYTES, poseAt, RADIUS } from "./game.js";
import { startRelay } from "./relay.js";

// Inside the checkout, so that Deno finds the packages.
const FOLDER = join(ROOT, ".cache/webtransport");
const DENO = process.env.DENO ?? "deno";
const DATAGRAMS = 200;
/** A browser pins a certificate by its hash only if it has such a key and lasts under two weeks. */
const CERTIFICATE =
  "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost -out cert.pem -keyout key.pem";

function viewAt(time) {
  const poses = Array.from({ length: MONSTERS }, (_, i) => [i, poseAt(i, time)]);
  return Object.fromEntries(poses.filter(([, { x, y }]) => x * x + y * y <= RADIUS * RADIUS));
}

describe("datagrams over WebTransport", () => {
  let browser = null;
  const cleanups = [];

  before(async () => {
    await run(ROOT, DENO, ["--version"]).catch(() => assert.fail("Deno is not on PATH. Install it, or set DENO."));
    mkdirSync(FOLDER, { recursive: true });
    await run(FOLDER, "openssl", CERTIFICATE.split(" "));
    const common = { absWorkingDir: import.meta.dirname, bundle: true, outdir: FOLDER };
    await build({ ...common, entryPoints: ["server.ts"], format: "esm", packages: "external" });
    await build({ ...common, entryPoints: ["page.ts"] });
    browser = await chromium.launch({ executablePath: findChromium() });
  });
  afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())));
  after(() => browser?.close());

  async function startServer(problems) {
    const args = ["run", "--allow-all", "--unstable-net", "--no-lock", "--node-modules-dir=manual"];
    const env = { ...process.env, DENO_NO_UPDATE_CHECK: "1", DENO_DIR: join(FOLDER, "deno") };
    const server = spawn(DENO, [...args, "server.js", "cert.pem", "key.pem"], { cwd: FOLDER, env });
    const closed = once(server, "close");
    cleanups.push(() => server.kill("SIGKILL") && closed);
    server.stderr.on("data", (text) => problems.push(`${text}`));
    const [line] = await Promise.race([once(server.stdout, "data"), closed]);
    assert.equal(server.exitCode, null, problems.join(""));
    return JSON.parse(line);
  }

  async function openPage(problems) {
    const page = await browser.newPage();
    cleanups.push(() => page.close());
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => /error|warning/.test(message.type()) && problems.push(message.text()));
    // Only a page that really came from loopback may connect to it.
    const site = createServer((_, response) => response.setHeader("content-type", "text/html").end());
    cleanups.push(() => site.close());
    await once(site.listen(0, "127.0.0.1"), "listening");
    await page.goto(`http://127.0.0.1:${site.address().port}/`);
    await page.addScriptTag({ path: join(FOLDER, "page.js") });
    return page;
  }

  /** Plays until enough datagrams have arrived, rests, and resolves with the share of them that was lost. */
  async function play(lossPeriod) {
    const problems = [];
    const { port, seat } = await startServer(problems);
    const relay = await startRelay(port);
    cleanups.push(relay.close);
    const page = await openPage(problems);
    const waitFor = (what, check) => until(what, () => assert.deepEqual(problems, []) ?? check(), 60_000);
    await page
      .evaluate((args) => globalThis.join(...args), [relay.port, seat])
      .catch((error) => assert.fail([error.message, ...problems].join("\n")));
    await waitFor("the state is there", () => page.evaluate(() => game.room.state.monsters?.size));

    relay.period = lossPeriod;
    await page.evaluate(() => game.room.send("move"));
    await waitFor("datagrams have come", () => page.evaluate((count) => game.datagramSizes.length > count, DATAGRAMS));
    await page.evaluate(() => game.room.send("rest"));
    const { time, datagrams } = await waitFor("the room rests", () => page.evaluate(() => game.rest));
    const received = await page.evaluate(() => game.datagramSizes.length);
    const heldMonsters = () => page.evaluate(() => game.room.state.monsters.toJSON());
    await waitFor("the client has caught up", async () => isDeepStrictEqual(await heldMonsters(), viewAt(time)));

    const { faults, times, datagramSizes } = await page.evaluate(() => ({ ...game, room: undefined }));
    assert.deepEqual(faults, []);
    assert.deepEqual(
      times,
      Array.from({ length: time }, (_, i) => i + 1),
    );
    const largest = Math.max(...datagramSizes);
    assert.ok(largest <= PACKET_BYTES, `the largest datagram had ${largest} bytes`);
    return 1 - received / datagrams;
  }

  it("show only real values, in order, keep every event, and converge", () => play(Infinity));

  it("do the same when every fifth UDP packet is lost, in both directions", async () => {
    const lost = await play(5);
    assert.ok(lost > 0.05, `only ${lost} of the datagrams were lost`);
  });
});
