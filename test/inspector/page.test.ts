// Leaves screenshots in .cache/inspector/.
import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";
import { Room } from "@colyseus/core";
import { chromium } from "playwright-core";
import { arena, newInterest, spawn } from "../e2e/arena.js";
import { until } from "../example/servers.js";
import { findChromium } from "../package/browser.js";
import { define, make, schema } from "../support/schemas.js";
import { unitAt } from "../world/game.js";
import { useWorlds } from "../world/harness.js";
import { usePanel, waitForText } from "./panel.js";

const MARKUP = "<img id=injected src=x>";
const place = { x: "float32", y: "float32", floor: "string" };
const Hero = define("Hero", { ...place, heading: "float32", diary: { type: "string", view: true } });
const Wolf = define("Wolf", { ...place, hp: "uint16" });
const Forest = define("Forest", { heroes: { map: Hero }, wolves: { map: Wolf } });

class ForestRoom extends Room {
  state = make(Forest, { heroes: new schema.MapSchema(), wolves: new schema.MapSchema() });
  interest = newInterest({
    forgetRadius: 55,
    collections: { heroes: { layer: "floor" }, wolves: { layer: "floor", precision: { x: 0.1 } } },
    tiers: [{ within: 20, every: 1 }, { within: 35, every: 2 }, { every: 4 }],
    fieldOfView: { angle: 4, heading: "heading", exceptWithin: 8 },
    bytesPerTick: 40,
  }).attach(this);

  onCreate() {
    for (let i = 1; i <= 600; i++) {
      const spot = { x: 8 * Math.sqrt(i) * Math.cos(2.4 * i), y: 6 * Math.sqrt(i) * Math.sin(2.4 * i) };
      this.state.wolves.set(`wolf${i}`, make(Wolf, { ...spot, hp: 9, floor: i % 10 ? "ground" : MARKUP }));
    }
    this.state.wolves.set(MARKUP, make(Wolf, { x: 0, y: 0, hp: 1, floor: MARKUP }));
  }

  onJoin({ sessionId }, { x }) {
    this.state.heroes.set(sessionId, make(Hero, { x, y: 0, heading: 0, floor: "ground", diary: "dear diary" }));
  }

  step(tick) {
    for (const [i, wolf] of [...this.state.wolves.values()].entries()) {
      wolf.x += 0.2 * Math.cos(tick / 3 + i);
      wolf.y += 0.2 * Math.sin(tick / 3 + i);
    }
  }
}

describe("the inspector's page", () => {
  const host = useWorlds();
  const panel = usePanel();
  let browser = null;
  let page = null;
  let complaints = [];

  const shows = (selector, pattern) => waitForText(page, selector, pattern);
  const screenshot = (name) => page.screenshot({ path: `.cache/inspector/${name}.png`, fullPage: true });

  async function isOnScreen(selector) {
    const { y, height } = await page.locator(selector).boundingBox();
    return y >= 0 && y + height <= page.viewportSize().height;
  }

  /** The area that the page asks about, once its camera has caught up. */
  async function area() {
    const questionOf = (request) => new URL(request.url()).searchParams.get("inspect");
    const next = () => page.waitForRequest((request) => questionOf(request)?.includes('"area"'));
    await next();
    await next();
    return JSON.parse(questionOf(await next())).area;
  }

  async function pixelOf({ x, y }) {
    const [left, top, right, bottom] = await area();
    const box = await page.locator("#map").boundingBox();
    return [box.x + ((x - left) / (right - left)) * box.width, box.y + ((y - top) / (bottom - top)) * box.height];
  }

  /** The most red on the map, within a few pixels left and right of a place. */
  async function redAround(place, pixels = 2) {
    const read = (canvas, [x, y, reach]) => {
      const { left, top } = canvas.getBoundingClientRect();
      // Chromium warns of a canvas that is read twice.
      const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
      copy.drawImage(canvas, 0, 0);
      const { data } = copy.getImageData(x - left - reach, y - top, 2 * reach + 1, 1);
      return Math.max(...Array.from(data, (red, i) => (i % 4 === 0 ? (red * data[i + 3]) / 255 : 0)));
    };
    return page.locator("#map").evaluate(read, [...(await pixelOf(place)), pixels]);
  }

  async function open({ room }) {
    await page.goto(`${panel.url}#room=${room.roomId}`);
    await shows("#summary", /entities/);
  }

  async function find(key) {
    await page.fill("#find", key);
    await page.press("#find", "Enter");
  }

  before(async () => {
    browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-quic"] });
  });
  beforeEach(async () => {
    complaints = [];
    page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("console", (line) => /Failed to load/.test(line.text()) || complaints.push(line.text()));
    page.on("request", (request) => request.url().startsWith(panel.url) || complaints.push(request.url()));
  });
  afterEach(async () => {
    await page.close();
    assert.deepEqual(complaints, []);
  });
  after(() => browser.close());

  it("explains a client's view, with charts and fields", async () => {
    const game = await host.open(ForestRoom);
    const ada = await game.join({ x: 0 });
    for (const room of [ada, await game.join({ x: 190 })]) room.onMessage("*", () => {});
    await game.room.setMetadata({ region: "north" });
    await open(game);
    for (let tick = 0; tick < 160; tick++) {
      game.room.step(tick);
      for (let i = 1; i <= 3; i++) game.room.broadcast("howl", { wolf: `wolf${tick + i}`, loudness: i });
      game.interest.emit("bite", tick, { at: game.state.wolves.get("wolf1") });
      game.room.broadcastPatch();
      await setImmediate();
    }
    await page.click(`#clients >> text=${ada.sessionId}`);
    await shows("#clients", /updates wait/);
    await shows("#advice", /Wolf\.y in wolves takes \d+% of the state/);
    await shows("#advice", /^The room's own messages take 3(\.\d)? times the bytes of the state\. "howl" takes/);
    await shows("#messages", /howl\s+broadcast\s.*bite\s+emit\s/s);
    await shows("#fields", /Wolf.*\sy\s.*\sx\s/s);
    const { history, clients } = await panel.ask(game.room);
    const row = clients.find(({ sessionId }) => sessionId === ada.sessionId);
    const times = history.phases[0].slice(-history.recent).filter((time) => time !== null);
    const mean = times.reduce((sum, time) => sum + time) / times.length;
    await shows("#time-chart", new RegExp(`collect\\s*${Number(mean.toFixed(3))}\\D`));
    await shows("#bytes-chart", new RegExp(`chosen client\\s*${Math.round(row.bytes)}\\b`));
    await shows("#clients", new RegExp(`${ada.sessionId}\\s+compact\\s+${row.known}\\s+${Math.round(row.bytes)}\\s`));

    const wolves = [...game.state.wolves].filter(([, { floor }]) => floor === "ground");
    const cases = [
      [({ x }) => x > 60, /does not see it\. It is too far away/],
      [({ x, y }) => x > 24 && Math.abs(y) < 15, /sees it\. It is within range.*Tier 1/s],
      [({ x, y }) => x < -20 && Math.abs(y) < 10, /does not see it\. It is outside the cone/],
    ];
    for (const [fits, words] of cases) {
      const [key, wolf] = wolves.find(([, each]) => fits(each));
      await page.mouse.click(...(await pixelOf(wolf)));
      await shows("#entity", new RegExp(`^${key}\\s.*${words.source}`, "s"));
    }
    await screenshot("client");

    await find(MARKUP);
    await shows("#entity", /^<img id=injected src=x>.*on layer <img.*It is on another layer/s);
    assert.equal(await page.locator("#injected").count(), 0);
    await find(ada.sessionId);
    await shows("#entity", /The client follows it/);
    assert.doesNotMatch(await page.content(), /dear diary/);

    await page.setViewportSize({ width: 390, height: 800 });
    await area();
    await screenshot("phone");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  });

  it("pans, zooms, and filters by collection and layer", async () => {
    const game = await host.open(ForestRoom);
    await game.join({ x: 0 });
    await game.patch();
    await open(game);
    await shows("#map-note", /^602 entities/);
    await screenshot("room");
    await page.selectOption("#layer", { label: "ground (541)" });
    await shows("#map-note", /^541 entities/);
    await page.getByLabel("wolves").click();
    await shows("#map-note", /^1 entity/);

    const [x, y] = await pixelOf({ x: 0, y: 0 });
    await page.mouse.move(x, y);
    await page.mouse.down();
    await page.mouse.move(x + 100, y - 50, { steps: 2 });
    await page.mouse.up();
    const [left, , right] = await area();
    await page.mouse.wheel(0, -400);
    const [zoomedLeft, , zoomedRight] = await area();
    assert.ok(zoomedRight - zoomedLeft < (right - left) / 2);
    const [movedX, movedY] = await pixelOf({ x: 0, y: 0 });
    assert.ok(Math.hypot(movedX - x - 100, movedY - y + 50) < 5, "the origin stays under the pointer");
  });

  it("draws a box, and shows a reason that it has no words for", async () => {
    const game = await host.open();
    const { sessionId } = await game.join();
    game.interest.viewer(game.clientOf({ sessionId })).box = { width: 80, height: 40 };
    await game.patch();
    await page.route(/"entity"|%22entity%22/, async (route) => {
      const json = await (await route.fetch()).json();
      json.matches[0].explanation.reason = MARKUP;
      await route.fulfill({ json });
    });
    await open(game);
    await page.click(`#clients >> text=${sessionId}`);
    await area();
    await find("near");
    await shows("#entity", /The reason is "<img id=injected src=x>"/);
    await screenshot("box");
    assert.ok((await redAround({ x: 40, y: 17 })) > 100, "the box's edge is drawn");
    await page.unrouteAll({ behavior: "ignoreErrors" });
  });

  it("switches rooms, and says what is wrong until it is mended", async () => {
    const plain = await host.open(class extends Room {});
    const game = await host.open();
    await game.patch();
    await open(game);
    await page.selectOption("#room", plain.room.roomId);
    await shows("#problem", /does not use colyseus-interest/);
    assert.equal(await page.innerText("#summary"), "");
    await page.click(`#offers >> text=${game.room.roomId}`);
    await shows("#summary", /2 entities/);
    assert.equal(await page.isVisible("#banner"), false);
    await game.room.disconnect();
    await shows("#banner", new RegExp(`^The room ${game.room.roomId} is gone\\.\\s+Open ${plain.name} `));
  });

  it("keeps no data once authorize refuses, and says so on a narrow screen", async () => {
    const game = await host.open(ForestRoom);
    await game.room.setMetadata({ motto: MARKUP });
    const room = await game.join({ x: 0 });
    const { sessionId } = room;
    room.onMessage(MARKUP, () => {});
    await page.setViewportSize({ width: 390, height: 600 });
    await page.goto(`${panel.url}&room=${game.room.roomId}&client=${sessionId}`);
    await shows("#metadata", /motto: '<img id=injected src=x>'/);
    await shows("#client-note", /sees/);
    game.room.step(1);
    game.room.broadcast(MARKUP, "!".repeat(200));
    await game.patch();
    await shows("#messages", /<img id=injected src=x>\s+broadcast/);
    await shows("#advice", /"<img id=injected src=x>" takes .* interest\.emit/);
    assert.equal(await page.locator("#injected").count(), 0);

    await page.mouse.click(...(await pixelOf(game.state.heroes.get(sessionId))));
    await shows("#entity", /The client follows it/);
    assert.ok(await isOnScreen("#matches"));
    await page.locator("#bytes-chart").scrollIntoViewIfNeeded();
    panel.authorize = () => false;
    await shows("#problem", /not authorized/);
    assert.ok(await isOnScreen("#problem"));
    await screenshot("refused");
    const text = (await page.locator("body > :not(script)").allTextContents()).join();
    for (const trace of [sessionId, game.name, "motto", "wolves", "ground", "Wolf", "injected src"])
      assert.ok(!text.includes(trace), trace);
    assert.doesNotMatch(await page.innerText("#charts"), /\d/);
    const isBlank = (canvas) =>
      canvas
        .getContext("2d")
        .getImageData(0, 0, 999, 999)
        .data.every((byte) => byte === 0);
    assert.ok(await page.locator("#map").evaluate(isBlank));
    panel.authorize = () => true;
    await shows("#entity", /The client follows it/);
  });

  it("names the rule that hides what a client keeps", async () => {
    const Thing = define("Thing", { x: "float32", y: "float32", isSneaking: "boolean" });
    const names = ["players", "towers", "coins", "flags"];
    const Land = define("Land", Object.fromEntries(names.map((name) => [name, { map: Thing }])));
    const collections = {
      players: { everywhere: { fields: ["isSneaking"], whenHidden: true } },
      towers: { remember: true },
      flags: { everywhere: { fields: ["x"] } },
      coins: { limit: 1, ignores: ["visible"] },
    };
    const game = await host.open(
      class extends Room {
        state = make(Land, Object.fromEntries(names.map((name) => [name, new schema.MapSchema()])));
        interest = newInterest({ collections, visible: (_viewer, thing) => !thing.isSneaking }).attach(this);
      },
    );
    const put = (name, key, x, isSneaking = false) =>
      game.state[name].set(key, make(Thing, { x, y: 0, isSneaking })).get(key);
    const [ada, bob] = [await game.join(), await game.join()];
    const [own, spectator] = [ada, bob].map((room) => game.interest.viewer(game.clientOf(room)));
    spectator.mirror(own.follow({ x: 0, y: 0 }));
    put("players", "thief", 5, true);
    put("players", "7", 400);
    put("flags", "stolen", 400, true);
    put("coins", "near", 3, true);
    put("coins", "7", 12);
    put("towers", "keep", 20);
    await game.patch(2);
    own.follow({ x: -35, y: 0 });
    await game.patch(2);

    await page.goto(`${panel.url}#room=${game.room.roomId}&client=${ada.sessionId}`);
    await shows("#client-note", /sees 1 entity\. It has 3 more/);
    await find(" keep ");
    await shows("#entity", /but still has it\. It is too far away\. Its collection has remember/);
    await find("thief");
    await shows("#entity", /visible function hides it.*these fields: isSneaking\. whenHidden sends them/);
    await find("stolen");
    await shows("#entity", /not see it\. It is too far away\. .*everywhere.*visible hides/);
    await find("near");
    await shows("#entity", /sees it\..*Its collection ignores visible\./);
    await page.click(`#clients >> text=${bob.sessionId}`);
    await find("7");
    await shows("#entity", new RegExp(`in players.*too far away.*has everywhere.*mirrors ${ada.sessionId}`, "s"));
    await shows("#entity", /in coins.*does not see it\..*The limit is 1\..*2 entities have this key/s);
    await screenshot("rules");
    await page.locator("#matches > div", { hasText: "coins" }).getByRole("button").click();
    await shows("#entity", /^7\s+Thing in coins(?!.*have this key)/s);
    await page.reload();
    await shows("#client-note", new RegExp(`${bob.sessionId} sees.*It mirrors`));
  });

  it("keeps the clients' order and the focus while they move and fall behind", async () => {
    const game = await host.open(ForestRoom);
    const rooms = [];
    for (const x of [-150, 0, 150, 900]) rooms.push(await game.join({ x }));
    await open(game);
    const order = () => page.locator("#clients button").allInnerTexts();
    const before = await order();
    await page.locator("#clients button").last().focus();
    for (let tick = 0; tick < 130; tick++) {
      if (tick % 10 === 0) for (const hero of game.state.heroes.values()) hero.x = 70 - hero.x;
      game.room.step(tick);
      await game.patch();
    }
    await shows("#summary", /patch 130/);
    await shows("#clients", /updates wait/);
    assert.deepEqual([before.length, await order()], [rooms.length, before]);
    assert.equal(await page.evaluate(() => document.activeElement.textContent), before.at(-1));
    await page.fill("#client-filter", ` ${before[1]} `);
    await until("one client is listed", async () => (await order()).join() === before[1]);
  });

  it("draws a world's borders and ghosts", async () => {
    const world = await host.world();
    for (let i = 0; i < 400; i++) {
      const [x, y] = [5 + 10 * (i % 20), 5 + 10 * Math.floor(i / 20)];
      world.add(Math.floor(x / 100) + 2 * Math.floor(y / 100), `${x},${y}`, unitAt(x, y));
    }
    await world.settle();
    await open({ room: world.zones[3] });
    await shows("#room", /zone 0 /);
    await page.selectOption("#room", world.zones[0].roomId);
    await shows("#summary", /^zone 0 · 144 entities, with 44 ghosts/);
    assert.ok((await redAround({ x: 100, y: 31 })) > 200, "the border is drawn");
    assert.ok((await redAround({ x: 95, y: 35 }, 0)) > 80, "an own entity is filled");
    assert.ok((await redAround({ x: 105, y: 35 }, 0)) < 40, "a ghost is hollow");
    await page.mouse.click(...(await pixelOf({ x: 105, y: 105 })));
    await shows("#entity", /^105,105\s.*It is a ghost.*Zone 3 owns it/s);
    await screenshot("world");
  });

  it("reaches one of 100,000 entities by clicks", async () => {
    const game = await host.open(arena());
    for (let i = 0; i < 100_000; i++) {
      const distance = 4000 * (i / 100_000) ** 0.8;
      spawn(game.state, `m${i}`, distance * Math.cos(2.39996 * i), distance * Math.sin(2.39996 * i));
    }
    await game.join({ x: 900, y: 900 });
    await game.patch();
    await open(game);
    await shows("#map-note", /^100,003 entities in this area\. Too many/);
    assert.ok(JSON.stringify(await panel.ask(game.room)).length < 50_000);
    await screenshot("crowd");
    const monster = game.state.monsters.get("m77777");
    for (let click = 0; click < 3; click++) await page.mouse.click(...(await pixelOf(monster)));
    await shows("#entity", /^m77777\s/);
  });
});
