import assert from "node:assert/strict";
import { Client, CloseCode } from "@colyseus/sdk";
import type { Page } from "playwright-core";
import { distance, FIRST_TOWER, PORTAL, SPAWN, WORLD_SIZE, ZoneMap } from "../../example-server/shared/map.js";
import { BYTES_PER_TICK, CONE, FORGET_RADIUS, PATCH_MS, RADIUS } from "../../example-server/shared/rules.js";
import { hasText, screenshot, teleport, useExample, viewOf } from "./pages.js";
import { until } from "./servers.js";

const HTML_NAME = "<b id=bold>Bob</b>";
const map = new ZoneMap("meadow");

async function flip(page, name) {
  const before = await viewOf(page);
  await page.click(`#${name}`);
  await until(`${name} has switched`, async () => (await viewOf(page))[name] !== before[name]);
  assert.equal((await viewOf(page)).id, before.id, "the player stays in its room");
  assert.equal(await page.isChecked(`#${name}`), !before[name]);
}

/** The median of the next few reports. */
function bytesPerSecondOf(page) {
  return page.evaluate(
    () =>
      new Promise((resolve) => {
        const rates = [];
        game.connection.visit.room.onMessage("report", ({ bytesPerSecond }) => {
          if (rates.push(bytesPerSecond) === 5) resolve(rates.sort((a, b) => a - b)[2]);
        });
      }),
  );
}

/** The share of far monsters that move in a patch, over twenty patches. */
function farUpdateShareOf(page) {
  return page.evaluate(
    () =>
      new Promise((resolve) => {
        const { room } = game.connection.visit;
        const me = room.state.players.get(room.sessionId);
        const lastX = new Map();
        let [patches, seen, moved] = [0, 0, 0];
        room.onStateChange(() => {
          for (const [key, { x, y }] of room.state.monsters) {
            if (lastX.has(key) && Math.hypot(x - me.x, y - me.y) > 40) {
              seen++;
              if (lastX.get(key) !== x) moved++;
            }
            lastX.set(key, x);
          }
          if (++patches === 21) resolve(moved / seen);
        });
      }),
  );
}

/** Whether a good length of the line lies in walls, so that a step since the last patch cannot matter. */
function isBehindWall(from, to) {
  const shares = Array.from({ length: 200 }, (_, index) => index / 200);
  const walled = shares.filter(
    (share) => !map.isFree(from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share),
  );
  return (walled.length / shares.length) * distance(from, to) > 3.9;
}

/** What the page says it is sent, what it is, and what it only keeps. */
function countsOf(page) {
  return page.evaluate(async () => {
    const { room, interest } = game.connection.visit;
    await new Promise((resolve) => room.onMessage("report", resolve));
    const { players, monsters, loot, towers } = room.state;
    const all = [...monsters.values(), ...loot.values(), ...towers.values()];
    const kept = all.filter((entity) => !interest.inView(entity)).length;
    return {
      shown: Number(document.getElementById("known").textContent),
      sent: players.size + all.length - kept,
      kept,
    };
  });
}

/** The share of frames in which the camera stands still, while the hero walks to and fro. */
function stillShareOf(page) {
  return page.evaluate(async () => {
    const { connection, camera } = game;
    const places = [];
    for (const x of [-1, 1]) {
      connection.send("walk", { x, y: 0 });
      for (const end = performance.now() + 900; performance.now() < end; places.push(camera.x))
        await new Promise(requestAnimationFrame);
    }
    connection.send("walk");
    const walk = places.slice(places.findIndex((x) => x !== places[0]));
    return walk.filter((x, index) => x === walk[index - 1]).length / walk.length;
  });
}

describe("the example in Chromium", () => {
  const stage = useExample();
  const { open } = stage;
  let ada: Page;
  let bob: Page;

  before(async () => {
    ada = await open("Ada", { viewport: { width: 1280, height: 760 } });
    bob = await open(HTML_NAME, { viewport: { width: 800, height: 480 } });
    await teleport(ada, SPAWN);
    await teleport(bob, { x: SPAWN.x - 12, y: SPAWN.y + 6 });
  });

  it("shows two players to each other, with names as text", async () => {
    await hasText(bob, "#nearby", /^Ada$/);
    await hasText(ada, "#nearby", /^<b id=bold>Bob<\/b>$/);
    assert.equal(await ada.locator("#bold").count(), 0);
  });

  it("sends a small part of the world, in far fewer bytes than a broadcast", async () => {
    const { me, monsters } = await viewOf(ada);
    assert.ok(monsters.length > 50 && monsters.length < 400, `${monsters.length} monsters`);
    assert.ok(monsters.every((monster) => distance(monster, me) < FORGET_RADIUS + 2));
    await hasText(ada, "#entities", /^10,0\d\d$/);
    await hasText(ada, "#ratio", /^([5-9]|\d{2,})×$/);
  });

  it("shows no old ratio when either side has sent nothing", async () => {
    const shown = await ada.evaluate(async () => {
      const { room } = game.connection.visit;
      const report = await new Promise((resolve) => room.onMessage("report", resolve));
      return [[10, 200], [10, 0], [10, 200], [0, 200], [10]].map(([bytesPerSecond, broadcastBytesPerSecond]) => {
        room.dispatchMessage("report", { ...report, bytesPerSecond, broadcastBytesPerSecond });
        return ["ratio", "broadcast-rate"].map((id) => document.getElementById(id).textContent).join(" ");
      });
    });
    assert.deepEqual(shown, ["20× 200 B/s", "– 0 B/s", "20× 200 B/s", "– 200 B/s", "– –"]);
  });

  it("links to its own room and client in the inspector, which lists the others too", async () => {
    const { id } = await viewOf(bob);
    const own = await ada.evaluate(() => {
      const { roomId, sessionId } = game.connection.visit.room;
      return `interest#room=${roomId}&client=${sessionId}`;
    });
    assert.equal(await ada.getAttribute("#inspector", "href").then((href) => href.split("/").at(-1)), own);
    const [inspector] = await Promise.all([ada.context().waitForEvent("page"), ada.click("#inspector")]);
    await inspector.getByText(id).first().click();
    await screenshot(inspector, "inspector");
    await inspector.close();
  });

  it("runs only the monsters that someone sees", async () => {
    await hasText(ada, "#awake", /^[1-4]\d\d$/);
    const place = map.freePlaceNear({ x: 500, y: 500 });
    // Farther off than any other player, the first sight of a monster is as it was made.
    const headings = await bob.evaluate(async (place) => {
      const { room } = game.connection.visit;
      const first = new Map();
      room.onStateChange(() => {
        for (const [key, { x, heading }] of room.state.monsters)
          if (x > 440 && !first.has(key)) first.set(key, heading);
      });
      room.send("teleport", place);
      while (first.size < 50) await new Promise((resolve) => setTimeout(resolve, 50));
      return [...first.values()];
    }, place);
    assert.deepEqual([...new Set(headings.map(Math.abs))], [0]);
    await until("they wake up", async () => (await viewOf(bob)).monsters.filter(({ heading }) => heading).length > 50);
    await teleport(bob, { x: SPAWN.x - 12, y: SPAWN.y + 6 });
  });

  it("walks, and the other player sees it", async () => {
    const { id, me } = await viewOf(bob);
    await bob.keyboard.down("KeyW");
    await until("Ada sees Bob move", async () => (await viewOf(ada)).players[id].y < me.y - 2);
    await bob.keyboard.up("KeyW");
  });

  it("keeps an inventory private", async () => {
    const { id, loot } = await viewOf(bob);
    const item = Object.values(loot).find(
      (place) => distance(place, PORTAL) > 8 && distance(place, SPAWN) < 30 && map.isFree(place.x, place.y),
    );
    await teleport(bob, item);
    await hasText(bob, "#inventory", /[1-9]/);
    const seenByAda = (await viewOf(ada)).players[id];
    assert.ok(distance(seenByAda, item) < 0.1);
    assert.deepEqual(seenByAda.inventory ?? {}, {});
  });

  it("tells an onlooker about a fight", async () => {
    await bob.fill("#name", "Bob");
    await bob.press("#name", "Enter");
    await hasText(ada, "#nearby", /^Bob$/);
    await teleport(bob, { x: SPAWN.x - 12, y: SPAWN.y + 6 });
    await ada.evaluate(() => {
      window.hits = [];
      game.connection.visit.room.onMessage("hit", (hit) => hits.push(hit));
    });
    await bob.keyboard.down("Space");
    await until("Ada sees a hit", () => ada.evaluate(() => hits.some(({ victim }) => victim === "monster")));
    await screenshot(ada, "fight");
    await bob.keyboard.up("Space");
  });

  it("grows the radius after a teleport, and forgets the old place", async () => {
    await ada.evaluate(() => {
      const { room, interest } = game.connection.visit;
      window.radii = [];
      window.oldMonsters = [...room.state.monsters.values()];
      room.onStateChange(() => radii.push(interest.radius));
    });
    const { width } = await ada.locator("#minimap").boundingBox();
    const pixel = [30, 35, 40, 45].find((at) => map.isFree((at * WORLD_SIZE) / width, (at * WORLD_SIZE) / width));
    await ada.click("#minimap", { position: { x: pixel, y: pixel } });
    await until("the radius is growing", () => ada.evaluate(() => radii.some((radius) => radius > 15 && radius < 45)));
    await screenshot(ada, "teleport");
    const { me, monsters } = await viewOf(ada);
    const growth = (await ada.evaluate(() => radii)).filter((radius) => radius < RADIUS);
    assert.ok(growth.length >= 10 && growth[0] < RADIUS / 4, `radii ${growth}`);
    assert.deepEqual(
      growth,
      growth.toSorted((a, b) => a - b),
    );
    await hasText(ada, "#nearby", /^None/);
    assert.ok(monsters.length > 50 && monsters.every((monster) => distance(monster, me) < FORGET_RADIUS + 2));
    const reasons = await ada.evaluate(() => oldMonsters.map(game.connection.visit.interest.removalReason));
    assert.ok(reasons.filter((reason) => reason === "left").length > 50);
  });

  it("keeps a far player on the scoreboard and the minimap, and no more of him", async () => {
    await teleport(bob, { x: SPAWN.x + 5, y: SPAWN.y + 12 });
    await bob.keyboard.down("Space");
    await hasText(ada, "#scores", /^Bob[1-9]\d*Ada \(you\)0$/);
    await bob.keyboard.up("Space");
    await until("Ada has his place and his score", async () => {
      const { id, me } = await viewOf(bob);
      const seen = (await viewOf(ada)).players[id];
      assert.deepEqual(Object.keys(seen).sort(), ["name", "score", "x", "y"]);
      return distance(seen, me) < 0.1 && seen.score === me.score;
    });
  });

  it("remembers a tower as it was last seen", async () => {
    const ownerFor = async (page) => (await viewOf(page)).towers[0].owner;
    const { me: away } = await viewOf(ada);
    const before = await ownerFor(ada);
    await bob.fill("#name", "Sir Bob");
    await bob.press("#name", "Enter");
    await teleport(bob, { x: FIRST_TOWER.x + 5, y: FIRST_TOWER.y + 3 });
    await bob.keyboard.press("Space");
    await until("Bob has the tower", async () => (await ownerFor(bob)) === "Sir Bob");
    // Away from the monsters that he struck, or a death would move him in a later test.
    await teleport(bob, map.freePlaceNear({ x: 500, y: 500 }));
    await bob.fill("#name", "Bob");
    await bob.press("#name", "Enter");
    await teleport(ada, map.freePlaceNear({ x: FIRST_TOWER.x - 66, y: FIRST_TOWER.y }));
    assert.equal(await ownerFor(ada), before);
    const { shown, sent, kept } = await countsOf(ada);
    assert.deepEqual([shown, kept > 0], [sent, true], "a remembered tower is not sent");
    await screenshot(ada, "remembered");
    await teleport(ada, SPAWN);
    await until("Ada sees the new owner", async () => (await ownerFor(ada)) === "Sir Bob");
    await teleport(ada, away);
  });

  it("hides what is behind walls", async () => {
    const hiddenLoot = ({ me, loot }) => Object.values(loot).filter((item) => isBehindWall(me, item)).length;
    assert.ok(hiddenLoot(await viewOf(ada)) > 0);
    await ada.evaluate(() => {
      const { interest } = game.connection.visit;
      const { sample } = interest;
      const hidden = new Set();
      window.ghosts = 0;
      interest.onViewChange((entity, inView) => (inView ? hidden.delete(entity) : hidden.add(entity)));
      // The page samples what it draws.
      interest.sample = (entity, field, now) => {
        if ("kind" in entity && hidden.has(entity)) ghosts++;
        return sample(entity, field, now);
      };
    });
    await flip(ada, "walls");
    await until("none is left behind walls", async () => hiddenLoot(await viewOf(ada)) === 0);
    const { shown, sent } = await countsOf(ada);
    assert.equal(shown, sent);
    assert.equal(await ada.evaluate(() => ghosts), 0, "what a wall has hidden does not flash up as it is removed");
    await until("Bob's page shows the rule too", () => bob.isChecked("#walls"));
    await screenshot(ada, "walls");
    await flip(ada, "walls");
  });

  it("hides what is outside the cone", async () => {
    const countBehind = ({ me, monsters }) =>
      monsters.filter((monster) => monster.x < me.x && distance(monster, me) > CONE.exceptWithin + 4).length;
    assert.equal((await viewOf(ada)).me.heading, 0);
    assert.ok(countBehind(await viewOf(ada)) > 10);
    await flip(ada, "cone");
    await until("none is left behind her", async () => countBehind(await viewOf(ada)) === 0);
    await screenshot(ada, "cone");
    await flip(ada, "cone");
  });

  it("updates far monsters less often with tiers", async () => {
    const tiered = await farUpdateShareOf(ada);
    await flip(ada, "tiers");
    const untiered = await farUpdateShareOf(ada);
    assert.ok(tiered > 0 && tiered < untiered / 2, `${tiered} against ${untiered}`);
  });

  it("keeps to the budget", async () => {
    await flip(ada, "budget");
    const rate = await bytesPerSecondOf(ada);
    assert.ok(rate > 0 && rate <= 1.1 * BYTES_PER_TICK * (1000 / PATCH_MS), `${rate} bytes a second`);
    await hasText(ada, "#deferred", /[1-9]\d* updates waiting/);
  });

  it("plays on after a dropped connection", async () => {
    const { id } = await viewOf(bob);
    await bob.evaluate(
      (mayTryReconnect) =>
        new Promise((resolve) => {
          const { room } = game.connection.visit;
          room.reconnection.minUptime = 0;
          room.onReconnect(resolve);
          room.connection.close(mayTryReconnect);
        }),
      CloseCode.MAY_TRY_RECONNECT,
    );
    await teleport(bob, SPAWN);
    assert.equal((await viewOf(bob)).id, id);
  });

  it("takes a portal within one process", async () => {
    await bob.evaluate((portal) => game.connection.send("teleport", portal), PORTAL);
    await hasText(bob, "#zone", /^cavern/);
    assert.equal((await viewOf(bob)).me.name, "Bob");
    await hasText(bob, "#inventory", /[1-9]/);
    await screenshot(bob, "cavern");
  });

  it("keeps a zone's towers and rules while nobody is in it", async () => {
    await teleport(bob, { x: FIRST_TOWER.x + 5, y: FIRST_TOWER.y + 3 });
    await bob.keyboard.press("Space");
    await until("Bob has the tower", async () => (await viewOf(bob)).towers[0].owner === "Bob");
    await bob.click("#menu");
    await flip(bob, "budget");
    for (const zone of [/^meadow/, /^cavern/]) {
      await bob.evaluate((portal) => game.connection.send("teleport", portal), PORTAL);
      await hasText(bob, "#zone", zone);
    }
    const { towers, budget } = await viewOf(bob);
    assert.deepEqual([towers[0].owner, budget], ["Bob", true]);
    await assert.rejects(new Client(stage.example.url).create("world", { zone: "cavern" }), /has a room already/);
    await bob.close();
  });

  it("draws evenly on a bad network, unless smoothing is off", async () => {
    const delay = async () => Number(await ada.textContent("#delay"));
    await teleport(ada, SPAWN);
    await ada.click("#bad-network");
    await until("the timeline has fallen back", async () => (await delay()) > 200);
    const smooth = await stillShareOf(ada);
    await screenshot(ada, "bad-network");
    await ada.keyboard.press("Digit6");
    const raw = await stillShareOf(ada);
    assert.ok(smooth < raw / 2, `${smooth} against ${raw}`);
    await ada.keyboard.press("Digit5");
    assert.equal(await ada.isChecked("#bad-network"), false);
  });

  it("lists everyone on the scoreboard", async () => {
    const client = new Client(stage.example.url);
    const names = [..."BCDEFGH"];
    const rooms = await Promise.all(names.map((name) => client.joinOrCreate("world", { zone: "meadow", name })));
    for (const room of rooms) room.onMessage("*", () => {});
    const listed = async () => (await ada.locator("#scores dt").allTextContents()).sort();
    await until("all are listed", async () => (await listed()).length === 8);
    assert.deepEqual(await listed(), ["Ada (you)", ...names]);
    await Promise.all(rooms.map((room) => room.leave()));
  });
});
