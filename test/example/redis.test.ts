import assert from "node:assert/strict";
import * as Colyseus from "@colyseus/sdk";
import { interestOf, registerInterest } from "colyseus-interest/client";
import { distance, PORTAL, SPAWN, ZoneMap } from "../../example-server/shared/map.js";
import { RADIUS } from "../../example-server/shared/rules.js";
import { type Running, startExample, startRedis, until } from "./servers.js";

registerInterest(Colyseus);

const map = new ZoneMap("meadow");
const playerOf = (room) => room.state.players?.get(room.sessionId);
const inventoryOf = (room) => Object.fromEntries(playerOf(room).inventory?.entries() ?? []);

function nextMessage(room, type) {
  return new Promise((resolve) => {
    const stop = room.onMessage(type, (message) => {
      stop();
      resolve(message);
    });
  });
}

describe("the example with Redis", () => {
  let redis: Running;
  let example: Running;
  let client: Colyseus.Client;
  const rooms = [];

  async function enter(joining) {
    const room = await joining;
    rooms.push(room);
    room.onMessage("*", () => {});
    const interest = interestOf(room);
    await until("the view has filled in", () => playerOf(room) && interest.radius >= RADIUS);
    return room;
  }

  const join = (options) => enter(client.joinOrCreate("world", { zone: "meadow", ...options }));

  async function takePortal(room) {
    room.send("teleport", PORTAL);
    const seat = await nextMessage(room, "seat");
    return { seat, next: await enter(client.consumeSeatReservation(seat)) };
  }

  async function pidOf(room) {
    room.send("watch");
    return (await nextMessage(room, "report")).pid;
  }

  before(async () => {
    redis = await startRedis();
    example = await startExample(redis.url);
    client = new Colyseus.Client(example.url);
  });

  afterEach(() => Promise.all(rooms.splice(0).map((room) => room.leave())));

  after(async () => {
    await example?.stop();
    await redis?.stop();
  });

  it("takes a player and her inventory through a portal to another process, and back", async () => {
    const meadow = await join({ name: "Ada" });
    const { x, y } = [...meadow.state.loot.values()].find(
      (item) => distance(item, PORTAL) > 10 && map.isFree(item.x, item.y),
    );
    meadow.send("teleport", { x, y });
    await until("she has picked something up", () => Object.keys(inventoryOf(meadow)).length > 0);
    const carried = inventoryOf(meadow);
    const meadowPid = await pidOf(meadow);

    const { seat, next: cavern } = await takePortal(meadow);
    assert.equal(cavern.state.zone, "cavern");
    assert.equal(seat.publicAddress, `127.0.0.1:${example.port + 1}`);
    assert.notEqual(await pidOf(cavern), meadowPid);
    assert.equal(playerOf(cavern).name, "Ada");
    for (const [kind, count] of Object.entries(carried)) assert.ok(inventoryOf(cavern)[kind] >= count);
    assert.ok(cavern.state.monsters.size > 50);
    assert.equal(playerOf(meadow), undefined);

    const { next: home } = await takePortal(cavern);
    assert.equal(home.roomId, meadow.roomId);
    assert.equal(await pidOf(home), meadowPid);
  });

  it("brings a traveller into the room where others already play", async () => {
    const resident = await join({ zone: "cavern", name: "Bob" });
    const { next: traveller } = await takePortal(await join({ name: "Ada" }));
    assert.equal(traveller.roomId, resident.roomId);
    await until("Bob sees Ada", () => resident.state.players.get(traveller.sessionId)?.name === "Ada");
  });

  it("makes one hero of joins that come at once with one ticket", async () => {
    const watchers = [await join({}), await join({ zone: "cavern" })];
    const [ticket, name] = ["7".repeat(32), "Twin"];
    const twins = () =>
      watchers.flatMap(({ state }) => [...state.players.values()]).filter((hero) => hero.name === name);
    const seats = await Promise.all(
      watchers
        .concat(watchers)
        .map(({ roomId }) => client.http.post(`matchmake/joinById/${roomId}`, { body: { ticket, name } })),
    );
    for (const { value: room } of await Promise.allSettled(
      seats.map(({ data }) => client.consumeSeatReservation(data)),
    )) {
      if (room) rooms.push(room);
      room?.onMessage("*", () => {});
    }
    // These arrive after everything that the joins changed.
    for (const room of watchers) room.send("rename", { name: "Ready" });
    await until("the rooms have caught up", () => watchers.every((room) => playerOf(room).name === "Ready"));
    await until("there is one such hero", () => twins().length === 1, 3000);
  });

  it("refuses wrong options and ignores wrong messages", async () => {
    await assert.rejects(join({ zone: "moon" }), /zone must be/);

    const room = await join({ name: 7, x: 1, inventory: { gem: 99 } });
    for (const type of ["walk", "teleport", "switch", "rename"]) {
      for (const input of [undefined, null, "x", [], { x: Number.NaN, y: 1 }, { collection: "constructor", key: "" }]) {
        room.send(type, input);
      }
    }
    room.send("switch", { walls: "yes", zone: "moon" });
    room.send("teleport", { x: -5, y: 1e300 });
    room.send("rename", { name: `\u202e${"a".repeat(99)}` });
    await until("the name is cut to size", () => playerOf(room).name === "a".repeat(20));
    assert.ok(distance(playerOf(room), SPAWN) < 10);
    assert.deepEqual([room.state.walls, room.state.zone], [false, "meadow"]);
    assert.notEqual(inventoryOf(room).gem, 99);
  });

  it("stops all its processes when the first is stopped", async () => {
    const pids = [...example.output.stdout.matchAll(/Process (\d+)/g)].map(([, pid]) => Number(pid));
    assert.equal(new Set(pids).size, 2);
    await example.stop();
    for (const port of [example.port, example.port + 1]) await assert.rejects(fetch(`http://127.0.0.1:${port}`));
  });
});
