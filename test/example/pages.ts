// Drives the example's page in Chromium.
import assert from "node:assert/strict";
import { chromium } from "playwright-core";
import { distance } from "../../example-server/shared/map.js";
import { RADIUS } from "../../example-server/shared/rules.js";
import { findChromium } from "../package/browser.js";
import { startExample, until } from "./servers.js";

/** What Chromium and the SDK log when a test cuts the connection or stops the server. */
const NETWORK_NOISE = /WebSocket connection to|net::ERR_|connection was closed unexpectedly|status of 503/;

/** Runs the example and a browser for the enclosing suite, in which no page and no server may log an error. */
export function useExample() {
  const errors = [];
  const stage = {
    example: undefined,
    browser: undefined,
    async open(name, options, url = stage.example.url) {
      const page = await (await stage.browser.newContext(options)).newPage();
      page.on("pageerror", (error) => errors.push(error.stack));
      page.on("console", (message) => {
        if (["error", "warning"].includes(message.type()) && !NETWORK_NOISE.test(message.text())) {
          errors.push(message.text());
        }
      });
      await page.goto(`${url}/?name=${encodeURIComponent(name)}`);
      await viewOf(page);
      return page;
    },
  };
  before(async () => {
    stage.example = await startExample();
    stage.browser = await chromium.launch({
      executablePath: findChromium(),
      args: ["--disable-gpu", "--disable-quic"],
    });
  });
  afterEach(() => {
    assert.deepEqual(errors.splice(0), []);
    assert.doesNotMatch(stage.example.output.stderr, /Error|colyseus-interest/);
  });
  after(async () => {
    await stage.browser?.close();
    await stage.example?.stop();
  });
  return stage;
}

/** What the page's client holds, once it is in a room with its player and a full radius. */
export function viewOf(page) {
  return until("the view has filled in", async () => {
    const view = await page.evaluate(() => {
      const visit = game.connection.visit;
      return visit && { ...visit.room.state.toJSON(), id: visit.room.sessionId, radius: visit.interest.radius };
    });
    const me = view?.players?.[view.id];
    return me && view.radius >= RADIUS && { ...view, me, monsters: Object.values(view.monsters) };
  });
}

export async function clickWorld(page, place) {
  const { x, y } = await page.evaluate((target) => game.camera.toScreen(target), place);
  await page.mouse.click(x, y);
}

export async function teleport(page, { x, y }) {
  await page.evaluate((place) => game.connection.send("teleport", place), { x, y });
  await until("the player has arrived", async () => distance((await viewOf(page)).me, { x, y }) < 0.1);
}

export const screenshot = (page, name) => page.screenshot({ path: `.cache/screenshots/${name}.png` });
export const hasText = (page, selector, pattern) =>
  until(`${selector} matches ${pattern}`, async () => pattern.test(await page.textContent(selector)));
