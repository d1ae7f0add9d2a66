import assert from "node:assert/strict";
import { Client } from "@colyseus/sdk";
import { chromium } from "playwright-core";
import { ROOM_NAME } from "../../example-server/shared/protocol.js";
import { startExample } from "../example/servers.js";
import { findChromium } from "../package/browser.js";
import { waitForText } from "./panel.js";

describe("the inspector's page, on the example as npm start runs it", () => {
  let browser = null;
  let server = null;
  let page = null;

  const shows = (selector, pattern) => waitForText(page, selector, pattern);

  async function join() {
    const room = await new Client(server.url).joinOrCreate(ROOM_NAME, { zone: "meadow" });
    room.reconnection.enabled = false;
    room.onMessage("*", () => {});
    return room;
  }

  before(async () => {
    server = await startExample();
    browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-quic"] });
    page = await browser.newPage();
  });
  after(() => Promise.all([browser?.close(), server?.stop()]));

  it("says that the room is gone after a restart, also after a reload, and offers the live one", async () => {
    const first = await join();
    await page.goto(`${server.url}/interest?room=${first.roomId}&client=${first.sessionId}`);
    await shows("#client-note", new RegExp(`${first.sessionId} sees`));
    await shows("#metadata", /zone: 'meadow'/);

    await server.stop();
    await shows("#problem", /^The (server does not answer|room \S+ is gone)/);
    assert.equal(await page.innerText("#summary"), "");
    server = await startExample("", server.port);
    await shows("#problem", new RegExp(`^The room ${first.roomId} is gone\\. No other room is open`));
    await page.reload();
    await shows("#problem", new RegExp(`^The room ${first.roomId} is gone`));
    const second = await join();
    await shows("#offers", new RegExp(second.roomId));
    await page.screenshot({ path: ".cache/inspector/gone.png" });
    await page.click("#offers button");
    await shows("#clients", new RegExp(second.sessionId));
    await page.reload();
    await shows("#clients", new RegExp(second.sessionId));
    assert.equal(await page.isVisible("#banner"), false);
    await second.leave();
  });
});
