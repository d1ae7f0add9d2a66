/** Colyseus' playground brings an SDK of its own, so it can never have the decoder. */
import assert from "node:assert/strict";
import { playground } from "colyseus";
import { chromium } from "playwright-core";
import { arena, spawn } from "../e2e/arena.js";
import { LOOPBACK, useHost } from "../e2e/host.js";
import { newTransport } from "../e2e/transports.js";
import { findChromium } from "../package/browser.js";

describe("the playground, in Chromium", () => {
  const host = useHost("compact", () => ({ transport: newTransport(), express: (app) => app.use("/", playground()) }));
  let browser = null;
  before(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
  });
  after(() => browser?.close());

  it("joins a default room beside a compact client, and shows only what is near", async () => {
    const game = await host.open(arena());
    await game.join();
    const origin = `http://${LOOPBACK}:${host.port}`;
    const page = await browser.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.stack));
    await page.route(
      (url) => url.origin !== origin,
      (route) => route.abort(),
    );
    await page.goto(origin);
    await page.getByText(`${game.name} (1)`).first().waitFor({ state: "attached" });
    await page.getByRole("button", { name: /^join/i }).last().click();
    const shown = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
    await shown("near:");

    spawn(game.state, "born", 20);
    spawn(game.state, "hidden", 300);
    await game.patch();
    await shown("born:");
    assert.doesNotMatch(await page.innerText("body"), /far:|hidden:/);
    const wires = Object.values(game.interest.stats().clients).map(({ wire }) => wire);
    assert.deepEqual([wires, errors], [["compact", "schema"], []]);
  });
});
