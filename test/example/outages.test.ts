import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { distance, PORTAL, SPAWN, ZoneMap } from "../../example-server/shared/map.js";
import { hasText, screenshot, teleport, useExample, viewOf } from "./pages.js";
import { startRelay } from "./relay.js";
import { startExample, until } from "./servers.js";

const viewport = { width: 640, height: 400 };
const map = new ZoneMap("meadow");

describe("the example on a bad network", () => {
  const stage = useExample();
  let relay: Awaited<ReturnType<typeof startRelay>>;
  let ada: Page;
  let carried: Record<string, number>;

  async function assertIntact(name) {
    await hasText(ada, "#notice", /^$/);
    const { me, players, monsters } = await viewOf(ada);
    assert.equal(me.name, name);
    assert.equal(await ada.inputValue("#name"), name);
    for (const [kind, count] of Object.entries(carried)) assert.ok(me.inventory[kind] >= count);
    assert.equal(Object.keys(players).length, 1, "the old hero is gone");
    assert.ok(monsters.length > 50);
  }

  before(async () => {
    relay = await startRelay(stage.example.port);
    ada = await stage.open("Ada", { viewport }, relay.url);
    const { loot } = await viewOf(ada);
    await teleport(
      ada,
      Object.values(loot).find((item) => distance(item, PORTAL) > 10 && map.isFree(item.x, item.y)),
    );
    await hasText(ada, "#inventory", /[1-9]/);
    carried = (await viewOf(ada)).me.inventory;
  });

  after(() => relay?.stop());

  it("says when the server is silent", async () => {
    relay.freeze();
    await hasText(ada, "#notice", /not answering/);
    await screenshot(ada, "silent");
    relay.thaw();
    await assertIntact("Ada");
  });

  it("keeps a name that is typed while reconnecting", async () => {
    relay.cut();
    await hasText(ada, "#notice", /Reconnecting/);
    await ada.fill("#name", "Ada L");
    await ada.press("#name", "Enter");
    relay.mend();
    await until("the server has the name", async () => (await viewOf(ada)).me.name === "Ada L");
    await assertIntact("Ada L");
  });

  for (const [step, pattern] of [
    ["the seat is on its way", /\xa4seat/],
    ["the page asks for the next room", /^GET .*sessionId=/],
    ["the next room has taken the hero", /inventory/],
  ]) {
    it(`gets through the portal if the line is cut as ${step}`, async () => {
      const { zone } = await viewOf(ada);
      const outage = relay.cutAt(pattern, 1500);
      await ada.evaluate((portal) => game.connection.send("teleport", portal), PORTAL);
      await outage;
      await until("she is in the other zone", async () => (await viewOf(ada)).zone !== zone);
      await assertIntact("Ada L");
    });
  }

  it("keeps the hero, its place and its zone over a reload", async () => {
    await teleport(ada, { x: SPAWN.x - 15, y: SPAWN.y });
    const before = await viewOf(ada);
    await ada.reload();
    await assertIntact("Ada L");
    const { me, zone } = await viewOf(ada);
    assert.deepEqual([zone, before.zone], ["cavern", "cavern"]);
    assert.ok(distance(me, before.me) < 0.1);
  });

  it("joins again by itself once reconnecting has failed", async () => {
    const { id } = await viewOf(ada);
    await ada.evaluate(() => Object.assign(game.connection.visit.room.reconnection, { maxRetries: 1 }));
    relay.cut();
    await hasText(ada, "#notice", /Could not join.*Trying again/);
    relay.mend();
    await assertIntact("Ada L");
    assert.notEqual((await viewOf(ada)).id, id);
  });

  it("recovers when the connection dies in silence, and its first join too", async () => {
    const { id } = await viewOf(ada);
    const lostJoin = relay.die();
    // What the page's timer would do in six seconds.
    await ada.evaluate(() => {
      for (let check = 0; check < 12; check++) game.connection.checkSilence();
    });
    await hasText(ada, "#notice", /Joining again/);
    await lostJoin;
    await until("she is back", async () => (await viewOf(ada)).id !== id);
    await assertIntact("Ada L");
  });

  it("makes a copy of the tab a new player", async () => {
    const [copy] = await Promise.all([ada.waitForEvent("popup"), ada.evaluate(() => void open("/?name=Copy"))]);
    await copy.waitForFunction(() => window.game);
    assert.equal((await viewOf(copy)).me.name, "Copy");
    assert.equal(await copy.textContent("#notice"), "", "a new player has lost nothing");
    await assertIntact("Ada L");
    await copy.close();
  });

  it("says that a restart has emptied the inventory, until the player is back at the page", async () => {
    // She is at another window, and a message that goes by itself goes at once.
    await ada.evaluate(`
      document.hasFocus = () => false;
      const usual = setTimeout;
      void (setTimeout = (callback, ms) => usual(callback, ms === 4000 ? 0 : ms));
    `);
    await stage.example.stop();
    stage.example = await startExample("", stage.example.port);
    await hasText(ada, "#notice", /restarted.*inventory/);
    await viewOf(ada);
    assert.match(await ada.textContent("#notice"), /restarted/);
    await ada.evaluate(() => {
      delete document.hasFocus;
      dispatchEvent(new Event("focus"));
    });
    await hasText(ada, "#notice", /^$/);
  });
});
