import assert from "node:assert/strict";
import fc from "fast-check";
import type { Page } from "playwright-core";
import { distance, PORTAL, SPAWN, TILE, ZoneMap } from "../../example-server/shared/map.js";
import { cleanName } from "../../example-server/shared/names.js";
import { clickWorld, hasText, screenshot, teleport, useExample, viewOf } from "./pages.js";
import { until } from "./servers.js";

const FAMILY = "👨‍👩‍👧‍👦";
const map = new ZoneMap("meadow");

describe("the example's names", () => {
  it("keep emoji whole, and lose what cannot be seen", () => {
    assert.equal(cleanName(FAMILY.repeat(21)), FAMILY.repeat(20));
    assert.equal(cleanName("🏴󠁧󠁢󠁳󠁣󠁴󠁿 ❤️"), "🏴󠁧󠁢󠁳󠁣󠁴󠁿 ❤️");
    assert.equal(cleanName(" \u202eAda\n\tL "), "Ada L");
    assert.equal(cleanName("\u200d\u3164\u2800 \u200b"), "");
  });

  it("are not changed by the server once the page has cleaned them", () => {
    const unit = fc.constantFrom(..."a \u200d\u0301\u202e\u3164\ufe0f\u0600👩🏽🇩🇪", "\ud83d", "\u0301".repeat(9));
    const property = fc.property(fc.string({ unit, maxLength: 60, size: "max" }), (text) => {
      assert.equal(cleanName(cleanName(text)), cleanName(text));
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe("the example's controls", () => {
  const stage = useExample();

  describe("with a keyboard and a mouse", () => {
    let page: Page;
    before(async () => {
      page = await stage.open("Ada", { viewport: { width: 1000, height: 640 } });
    });
    beforeEach(() => teleport(page, SPAWN));
    after(() => page.close());

    it("shows in the name box what the server has", async () => {
      for (const [typed, kept] of [
        [`Ada ${FAMILY.repeat(2)}`, `Ada ${FAMILY.repeat(2)}`],
        ["x".repeat(30), "x".repeat(20)],
        [" Ada ", "Ada"],
        ["   ", "Ada"],
      ]) {
        await page.fill("#name", typed);
        await page.press("#name", "Enter");
        assert.equal(await page.inputValue("#name"), kept);
        await until(`the name is ${kept}`, async () => (await viewOf(page)).me.name === kept);
      }
      await hasText(page, "#notice", /visible characters/);
    });

    it("leaves an unchanged name box on Enter", async () => {
      await page.click("#name");
      await page.keyboard.press("Enter");
      await page.keyboard.down("KeyA");
      await until("she walks", async () => (await viewOf(page)).me.x < SPAWN.x - 1);
      await page.keyboard.up("KeyA");
      assert.equal(await page.inputValue("#name"), "Ada");
    });

    it("switches rules by keyboard and mouse, and Space then attacks again", async () => {
      const isCone = (cone) => until(`the cone is ${cone}`, async () => (await viewOf(page)).cone === cone);
      async function spaceAttacks() {
        await page.evaluate(() => {
          window.hasSwung = false;
          game.connection.visit.room.onMessage("swing", () => Object.assign(window, { hasSwung: true }));
        });
        await page.keyboard.press("Space");
        await until("she attacks", () => page.evaluate(() => hasSwung));
      }
      await page.focus("#budget");
      await page.keyboard.press("Tab");
      await page.keyboard.press("Space");
      await isCone(true);
      await spaceAttacks();
      await page.keyboard.press("Tab");
      assert.equal(await page.evaluate(() => document.activeElement.id), "walls", "Tab goes on from there");
      await page.keyboard.press("KeyA");
      await spaceAttacks();
      await page.keyboard.press("Digit3");
      await isCone(false);
      for (const cone of [true, false]) {
        await page.click("label:has(#cone)");
        await isCone(cone);
      }
      await spaceAttacks();
    });

    it("teleports on a click, also onto a monster", async () => {
      const { monsters } = await viewOf(page);
      const target = monsters.find(
        (at) => distance(at, SPAWN) > 5 && distance(at, SPAWN) < 16 && distance(at, PORTAL) > 5,
      );
      await until("the camera has arrived", async () => distance(await page.evaluate(() => game.camera), SPAWN) < 0.1);
      await clickWorld(page, target);
      await until("she is there", async () => distance((await viewOf(page)).me, target) < 1);
    });

    it("says that a wall is in the way", async () => {
      const offsets = Array.from({ length: 20 }, (_, index) => (index - 9.5) * TILE);
      const places = offsets.flatMap((down) => offsets.map((across) => ({ x: SPAWN.x + across, y: SPAWN.y + down })));
      const wall = places.findLast(({ x, y }) => !map.isFree(x, y));
      await until("the camera has arrived", async () => distance(await page.evaluate(() => game.camera), SPAWN) < 0.1);
      await clickWorld(page, wall);
      await hasText(page, "#notice", /wall/);
    });

    it("says who killed the hero", async () => {
      const provoked = new Set();
      const isDead = async () => {
        if (/A \w+ killed you/.test(await page.textContent("#notice"))) return true;
        // Golems survive a blow and bite hardest. She leads them all to one place.
        const view = await page.evaluate(() => game.connection.visit.room.state.monsters.toJSON());
        const [key, golem] =
          Object.entries(view).find(
            ([key, at]) => at.kind === 2 && !provoked.has(key) && distance(at, SPAWN) < 40 && distance(at, PORTAL) > 5,
          ) ?? [];
        if (key && (await viewOf(page)).me.health > 90) {
          provoked.add(key);
          await page.evaluate((place) => game.connection.send("teleport", place), golem);
          await page.keyboard.press("Space");
          await page.waitForTimeout(600);
        }
        return false;
      };
      await until("she has died", isDead, 60_000);
      await screenshot(page, "death");
    });
  });

  describe("on a phone", () => {
    let page: Page;
    before(async () => {
      page = await stage.open("Ada", { viewport: { width: 390, height: 700 }, hasTouch: true, isMobile: true });
    });

    async function middleOf(selector) {
      const { x, y, width, height } = await page.locator(selector).boundingBox();
      return { x: x + width / 2, y: y + height / 2 };
    }

    it("walks with one thumb while the other attacks", async () => {
      await teleport(page, SPAWN);
      await page.evaluate(() => {
        window.swings = 0;
        game.connection.visit.room.onMessage("swing", () => swings++);
      });
      const screen = await page.context().newCDPSession(page);
      const touch = (type, ...touchPoints) => screen.send("Input.dispatchTouchEvent", { type, touchPoints });
      const thumb = { ...(await middleOf("#stick")), id: 0 };
      const tilted = { ...thumb, x: thumb.x - 40 };
      await touch("touchStart", thumb);
      await touch("touchMove", tilted);
      await touch("touchStart", tilted, { ...(await middleOf("#attack")), id: 1 });
      await until("she walks", async () => (await viewOf(page)).me.x < SPAWN.x - 3);
      await until("she keeps attacking", () => page.evaluate(() => swings > 1));
      await screenshot(page, "phone-fight");
      await touch("touchEnd");
      await page.waitForTimeout(300);
      await teleport(page, SPAWN);
      await page.waitForTimeout(300);
      assert.ok(distance((await viewOf(page)).me, SPAWN) < 0.1, "she stands still");
    });

    it("teleports on a tap, and switches rules in the menu", async () => {
      const target = { x: SPAWN.x - 10, y: SPAWN.y + 5 };
      await page.tap("#world", { position: await page.evaluate((place) => game.camera.toScreen(place), target) });
      await until("she is there", async () => distance((await viewOf(page)).me, target) < 1);
      await page.tap("#menu");
      await page.tap("#walls");
      await until("walls block the sight", async () => (await viewOf(page)).walls);
      await screenshot(page, "phone-menu");
      await page.tap("#menu");
    });

    it("does not teleport when a thumb misses the stick or the button", async () => {
      await page.evaluate(() => {
        window.groundTaps = 0;
        document.getElementById("world").addEventListener("click", () => groundTaps++);
      });
      for (const selector of ["#stick", "#attack"]) {
        const { x, y, width, height } = await page.locator(selector).boundingBox();
        const inner = selector === "#stick" ? x + width + 25 : x - 25;
        await page.touchscreen.tap(inner, y + height / 2);
        await page.touchscreen.tap(inner, y - 25);
        await page.touchscreen.tap(x + 2, y + height + 10);
      }
      await page.touchscreen.tap(195, 350);
      await until("the last tap has landed", () => page.evaluate(() => groundTaps > 0));
      assert.equal(await page.evaluate(() => groundTaps), 1);
    });

    it("shows the figures, the messages and the controls on each screen, also with the menu open", async () => {
      const always = ["#known", "#ratio", "#menu", "#notice", "#stick", "#attack"];
      for (const [width, height] of [
        [320, 568],
        [390, 700],
        [640, 360],
        [844, 390],
      ]) {
        await page.setViewportSize({ width, height });
        for (const menu of ["closed", "open"]) {
          const selectors = menu === "open" ? always : [...always, "#player", "figure"];
          const where = `at ${width} x ${height} with the menu ${menu}`;
          const [world, panel, ...boxes] = await page.evaluate(
            (selectors) => {
              document.getElementById("notice").textContent = "The walls rule is now on in this zone.";
              return selectors.map((selector) => document.querySelector(selector).getBoundingClientRect().toJSON());
            },
            ["#world", "aside", ...selectors],
          );
          const isApart = (a, b) => a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top;
          assert.ok(world.width * world.height > (menu === "open" ? 0.5 : 0.8) * width * height, where);
          assert.ok(isApart(world, panel), where);
          for (const [index, a] of boxes.entries()) {
            const isOnScreen = a.width > 0 && a.left >= 0 && a.top >= 0 && a.right <= width && a.bottom <= height;
            const others = [...boxes.slice(index + 1), ...(index >= selectors.indexOf("#notice") ? [panel] : [])];
            assert.ok(isOnScreen && others.every((b) => isApart(a, b)), `${selectors[index]} is hidden ${where}`);
          }
          await screenshot(page, `phone-${width}-${menu}`);
          await page.tap("#menu");
        }
      }
    });
  });
});
