// Plays the manual's recipes with real clients. docs.test.ts writes their files, and then runs this one among them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mock } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { matchMaker, Server } from "@colyseus/core";
import * as sdk from "@colyseus/sdk";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { interestOf, registerInterest } from "colyseus-interest/client";
import { Window } from "happy-dom";
import { createElement } from "react";
import { CameraRoom } from "../../.cache/docs/camera.js";
import { LandRoom } from "../../.cache/docs/chunks.js";
import { onCoinRemoved } from "../../.cache/docs/coins.js";
import { DuelRoom } from "../../.cache/docs/death-camera.js";
import { BattleRoom, Unit } from "../../.cache/docs/fog.js";
import { MeteredWorld } from "../../.cache/docs/metered-world.js";
import { metricsServer } from "../../.cache/docs/metrics.js";
import { Monster, WildsRoom } from "../../.cache/docs/monsters.js";
import { Nearby } from "../../.cache/docs/nearby.js";
import { RangeRoom } from "../../.cache/docs/projectiles.js";
import { MatchRoom } from "../../.cache/docs/scoreboard.js";
import { screenOf } from "../../.cache/docs/scoreboard-client.js";
import { Player, World } from "../../.cache/docs/server.js";
import { ShooterRoom } from "../../.cache/docs/shooter.js";
import { startPlaying } from "../../.cache/docs/shooter-client.js";
import { PlazaRoom } from "../../.cache/docs/short-voice.js";
import { StadiumRoom } from "../../.cache/docs/spectators.js";
import { Car, Rider, TownRoom } from "../../.cache/docs/vehicles.js";
import { placeOf } from "../../.cache/docs/vehicles-client.js";
import { LoungeRoom } from "../../.cache/docs/voice.js";
import { Climber, MountainRoom, swapYZ } from "../../.cache/docs/world-3d.js";
import { TorusRoom, unwrap } from "../../.cache/docs/wrap.js";
import { until } from "../example/servers.js";

const set = Object.assign;
const port = Number(process.env.PORT);
const server = new Server({ transport: new WebSocketTransport(), greet: false, gracefullyShutdown: false });

/** A client that has its state. `heard` lists its messages. */
async function join({ roomId }, options = {}) {
  const client = set(await new sdk.Client(`ws://127.0.0.1:${port}`).joinById(roomId, options), { heard: [] });
  client.onMessage("*", (type, payload) => client.heard.push([type, payload]));
  await new Promise((resolve) => client.onStateChange.once(resolve));
  return client;
}

/** A room of this class, by default with a quick patch rate, and its clients. */
async function open(Room, clients, patchRate = 5) {
  server.define(Room.name, Room);
  const { roomId } = await matchMaker.createRoom(Room.name, {});
  const room = set(matchMaker.getLocalRoomById(roomId), { patchRate });
  const joined = [];
  while (joined.length < clients) joined.push(await join(room));
  return [room, ...joined];
}

/** Draws frames until one returns true. */
async function drawUntil(what, frame) {
  const deadline = performance.now() + 10_000;
  while (!frame(performance.now())) {
    assert.ok(performance.now() < deadline, `Timed out waiting until ${what}.`);
    await sleep(8);
  }
}

async function comesTo(read, expected) {
  const isThere = () => JSON.stringify(read()) === JSON.stringify(expected);
  await until("it is as expected", isThere, 5000).catch(() => assert.deepEqual(read(), expected));
}

const keys = (map) => [...map.keys()].sort();
const others = ({ state, sessionId }) => keys(state.players).filter((key) => key !== sessionId);
const place = (map, key, x, y = 0, Class = Player) => map.set(key, set(new Class(), { x, y })).get(key);

before(async () => {
  registerInterest(sdk);
  await server.listen(port, "127.0.0.1");
});

it("scoreboard and minimap", async () => {
  const [{ state }, ada, bob] = await open(MatchRoom, 2);
  set(state.heroes.get(bob.sessionId), { x: 500, name: "Bob", score: 7 });
  await comesTo(() => screenOf(ada).world.length, 1);
  state.heroes.get(bob.sessionId).score = 8;
  await comesTo(() => screenOf(ada).scoreboard, ["Bob: 8", "Anonymous: 0"]);
  assert.deepEqual(screenOf(ada).minimap[1], { x: 50, y: 0 });
  assert.equal(ada.state.heroes.get(bob.sessionId).hp, undefined);
});

it("team fog of war", async () => {
  const [room, red, blue, ally] = await open(BattleRoom, 3);
  const scout = set(new Unit(), { team: "red", sight: 60 });
  room.train("scout", scout);
  room.train("tank", set(new Unit(), { team: "blue", x: 50 }));
  const fort = place(room.state.buildings, "fort", 55, 0, Unit);
  const seen = () => [red, blue, ally].map(({ state }) => keys(state.units));
  await comesTo(seen, [["scout", "tank"], ["tank"], ["scout", "tank"]]);
  scout.x = -100;
  fort.hp = 1;
  await comesTo(seen, [["scout"], ["tank"], ["scout"]]);
  const remembered = red.state.buildings.get("fort");
  assert.deepEqual([remembered.hp, interestOf(red).inView(remembered)], [100, false]);
});

it("a zooming camera", async () => {
  const [{ state }, client] = await open(CameraRoom, 1);
  place(state.players, "beside", 70);
  place(state.players, "below", 0, 70);
  place(state.players, "far", 400);
  await comesTo(() => others(client), ["beside"]);
  for (const message of [undefined, { x: "a", y: 0, zoom: 1 }, { x: 0, y: 0, zoom: 0 }]) client.send("camera", message);
  await comesTo(() => others(client), ["below", "beside"]);
  client.send("camera", { x: 390, y: 0, zoom: 4 });
  await comesTo(() => others(client), ["far"]);
});

for (const [name, Room, collection] of [
  ["proximity voice", LoungeRoom, "guests"],
  ["voice with a shorter range", PlazaRoom, "players"],
]) {
  it(name, async () => {
    const [room, ada, bob] = await open(Room, 2);
    const expected = (...types) => [bob, ada].map(({ sessionId }) => types.map((type) => [type, sessionId]));
    async function moveBob(x, ...types) {
      room.state[collection].get(bob.sessionId).x = x;
      for (const timer of room.clock.delayed) if (timer.time === 250) timer.execute();
      await comesTo(() => bob.state[collection].get(bob.sessionId).x, x);
      // The answer comes after all that the move has caused.
      await Promise.all([ada, bob].map((client) => new Promise((resolve) => client.ping(resolve))));
      assert.deepEqual([ada.heard, bob.heard], expected(...types));
    }
    await moveBob(1, "call");
    await moveBob(13, "call");
    await moveBob(15, "call", "hangUp");
    assert.equal(ada.state[collection].has(bob.sessionId), Room === PlazaRoom);
    await moveBob(12, "call", "hangUp");
    await moveBob(5, "call", "hangUp", "call");
    await bob.leave();
    await comesTo(() => ada.heard, expected("call", "hangUp", "call", "hangUp")[0]);
  });
}

it("a 3D world with y up", async () => {
  const [room, client] = await open(MountainRoom, 1);
  const { climbers } = room.state;
  const me = set(climbers.get(client.sessionId), { z: 200, heading: Math.PI / 2 });
  const places = {
    ahead: [0, 0, 230],
    upAhead: [0, 30, 210],
    behind: [0, 0, 170],
    tooHigh: [0, 60, 210],
    swapped: [0, 230, 0],
  };
  for (const [key, [x, y, z]] of Object.entries(places)) climbers.set(key, set(new Climber(), { x, y, z }));
  await comesTo(() => keys(client.state.climbers), [client.sessionId, "ahead", "upAhead"].sort());
  room.explode({ x: 0, y: 1, z: 230 });
  await comesTo(() => client.heard, [["explosion", { x: 0, y: 1, z: 230 }]]);
  assert.deepEqual([client.state.climbers.get("ahead").hp, climbers.get("swapped").hp, me.hp], [60, 100, 100]);

  const interest = interestOf(client);
  await drawUntil("she is seen to climb", (now) => {
    me.y += 0.01;
    const { x, y, z } = swapYZ(interest.velocity(client.state.climbers.get(client.sessionId), now));
    return x === 0 && y > 0 && z === 0;
  });
  await client.leave();
});

it("vehicles", async () => {
  const [room, client, onlooker] = await open(TownRoom, 2, 20);
  const { cars, riders } = room.state;
  const rider = set(riders.get(client.sessionId), { x: 498 });
  const car = place(cars, "car", 500, 0, Car);
  riders.get(onlooker.sessionId).x = 620;
  place(riders, "at the origin", 0, 0, Rider);
  const interest = interestOf(client);
  interest.delay = 100;
  const drawn = (now) => placeOf(interest, client.state.riders.get(client.sessionId), now);
  await drawUntil("she is beside the car", (now) => drawn(now).x === 498 && client.state.cars.has("car"));

  /** No frame may mix the car's coordinates with the world's. */
  const comesToBeDrawnAt = (x, y, from) =>
    drawUntil(`she is drawn at ${x}, ${y}`, (now) => {
      const at = drawn(now);
      assert.ok(at.x === from || at.x === x, `drawn at ${at.x}`);
      return at.x === x && at.y === y;
    });
  room.getIn(rider, car, 1);
  await comesToBeDrawnAt(500, 0.5, 498);
  car.x = 600;
  await comesToBeDrawnAt(600, 0.5, 500);
  const both = [client.sessionId, onlooker.sessionId].sort();
  await comesTo(() => [client, onlooker].map(({ state }) => keys(state.riders)), [both, both]);
  assert.equal(onlooker.state.riders.get(client.sessionId).car, onlooker.state.cars.get("car"));
  room.getOut(rider, car);
  await comesToBeDrawnAt(600, 2, 600);
  car.x = 900;
  await comesTo(() => [keys(client.state.cars), keys(client.state.riders)], [[], both]);

  // So near the origin that only `snap` makes the change of coordinates a jump.
  set(rider, { x: 18, y: 0 });
  car.x = 20;
  await drawUntil("she is beside the car", (now) => drawn(now).x === 18 && client.state.cars.has("car"));
  room.getIn(rider, car, 2);
  await comesToBeDrawnAt(20, 1, 18);
  room.getOut(rider, car);
  cars.delete("car");
  await comesToBeDrawnAt(20, 2, 20);
});

it("a shooter with prediction and rewind", async () => {
  const [room, ada] = await open(ShooterRoom, 1, 50);
  const controls = { moveX: 1, moveY: 0, aim: 0, fire: false };
  const frame = startPlaying(ada, controls);
  const [own, ownOnServer] = [ada, room].map(({ state }) => state.players.get(ada.sessionId));
  // The server takes no command for now, so only the prediction can move her.
  const paused = mock.method(room.inputs.get(ada.sessionId), "next", () => undefined);
  await drawUntil("she is drawn ahead", (now) => frame(now)[0].x > 0.1);
  assert.deepEqual([own.x, ownOnServer.x], [0, 0]);
  paused.mock.restore();
  controls.moveX = 0;
  await drawUntil(
    "the server agrees",
    (now) => Math.abs(frame(now)[0].x - own.x) < 1e-4 && own.x === Math.fround(ownOnServer.x),
  );

  // On the slow tier, and so quick that it has left the line of fire when the shot arrives.
  const target = place(room.state.players, "target", 30);
  room.onBeforePatch = () => {
    const turn = room.clock.elapsedTime / 1000;
    set(target, { x: 30 * Math.cos(turn / 2), y: 30 * Math.sin(turn / 2) });
  };
  const misses = [];
  const emit = room.interest.emit.bind(room.interest);
  room.interest.emit = (...event) => {
    const { aim } = room.inputs.get(ada.sessionId).latest;
    misses.push(Math.abs(target.y * Math.cos(aim) - (target.x - ownOnServer.x) * Math.sin(aim)));
    emit(...event);
  };
  await drawUntil("her shots hit", (now) => {
    const [me, other] = frame(now);
    if (other) set(controls, { fire: true, aim: Math.atan2(other.y - me.y, other.x - me.x) });
    return misses.filter((miss) => miss > 1).length >= 10 && ada.heard.length > 0;
  });
  assert.deepEqual(ada.heard[0], ["hit", { by: ada.sessionId }]);
  await ada.leave();
});

it("fast projectiles", async () => {
  const [room, shooter, bystander, edge, far] = await open(RangeRoom, 4, 50);
  const { players } = room.state;
  // No step ends within 50 of the bystander or within 1 of the victim.
  set(players.get(bystander.sessionId), { x: 330, y: 48 });
  set(players.get(edge.sessionId), { x: 330, y: -100 });
  set(players.get(far.sessionId), { x: 330, y: 150 });
  place(players, "victim", 385, 0.5);
  place(players, "behind the victim", 400);
  await until("the views are full", () => bystander.state.players.size === 1 && interestOf(bystander).settled);
  const seen = [bystander, edge, far].map((client) => {
    const places = new Set();
    client.onStateChange(({ bullets }) => {
      for (const { x } of bullets.values()) places.add(x);
    });
    return places;
  });
  const impacts = [];
  bystander.onMessage("impact", (key) => impacts.push(bystander.state.bullets.get(key).x));
  const interest = interestOf(shooter);
  interest.delay = 400;
  let bullet: object | undefined;
  sdk.Callbacks.get(shooter).onAdd("bullets", (added) => (bullet = added));

  room.fire(players.get(shooter.sessionId), 0);
  await drawUntil("it is drawn within its first step", (now) => {
    const x = bullet && interest.isDrawn(bullet, now) && interest.sample(bullet, "x", now);
    return x > 0 && x < 60;
  });
  await comesTo(() => [impacts, bystander.state.bullets.size], [[385], 0]);
  await comesTo(() => seen.map((places) => [...places]), [[240, 300, 360, 385], [300, 360, 385], []]);
  await Promise.all([shooter, bystander, edge, far].map((client) => client.leave()));
});

it("spectators", async () => {
  const [room] = await open(StadiumRoom, 0);
  const fan = await join(room, { spectate: true });
  const [ada, bob] = [await join(room), await join(room)];
  const { players } = room.state;
  players.get(bob.sessionId).x = 500;
  const watches = (...clients) =>
    comesTo(
      () => keys(fan.state.players),
      clients.map(({ sessionId }) => sessionId),
    );
  await watches(ada);
  ada.send("watch", bob.sessionId);
  for (const id of [bob.sessionId, "nobody", undefined, fan.sessionId]) fan.send("watch", id);
  await watches(bob);
  for (const { sessionId } of [ada, bob]) room.interest.emit("goal", sessionId, { at: players.get(sessionId) });
  await comesTo(() => [fan.heard, ada.heard], [[["goal", bob.sessionId]], [["goal", ada.sessionId]]]);
  await bob.leave();
  await watches(ada);
  await ada.leave();
  await watches();
});

it("sleeping monsters", async () => {
  const [{ state, awake }, client] = await open(WildsRoom, 1);
  place(state.monsters, "wolf", 5, 0, Monster);
  place(state.players, "unwatched", 510);
  const bear = place(state.monsters, "bear", 500, 0, Monster);
  await comesTo(() => client.state.monsters.get("wolf")?.x, 0);
  assert.deepEqual([bear.x, awake.size], [500, 1]);
  state.players.get(client.sessionId).x = -500;
  await comesTo(() => awake.size, 0);
});

it("map chunks", async () => {
  const [room, client] = await open(LandRoom, 1);
  const player = room.state.players.get(client.sessionId);
  const { chunks } = client.state;
  room.setTile(-1, 1, 7);
  room.setTile(500, 0, 1);
  await comesTo(() => keys(chunks), ["-16,0"]);
  const home = chunks.get("-16,0");
  player.x = 500;
  room.setTile(-1, 1, 9);
  await comesTo(() => keys(chunks), ["-16,0", "496,0"]);
  assert.equal(home.tiles[31], 7);
  player.x = 0;
  await comesTo(() => home.tiles[31], 9);
});

it("a death camera", async () => {
  const [room, client] = await open(DuelRoom, 1);
  const { players } = room.state;
  players.get(client.sessionId).x = 200;
  place(players, "witness", 210);
  const sniper = place(players, "sniper", 500);
  await comesTo(() => others(client), ["witness"]);
  set(room, { respawnMs: 60_000 }).kill(room.clients[0], sniper);
  await comesTo(() => keys(client.state.players), ["sniper", "witness"]);
  room.clock.delayed.at(-1).execute();
  await comesTo(() => keys(client.state.players), [client.sessionId]);
});

it("a world that wraps", async () => {
  const [{ state }, client] = await open(TorusRoom, 1);
  for (const [key, x, y] of [
    ["corner", 990, 990],
    ["east", 10, 0],
    ["middle", 500, 0],
    ["west", 990, 0],
  ])
    place(state.players, key, x, y);
  await comesTo(() => others(client), ["corner", "east", "west"]);
  const east = client.state.players.get("east");
  state.players.get(client.sessionId).x = 995;
  await comesTo(() => client.state.players.get(client.sessionId).x, 995);
  assert.equal(client.state.players.get("east"), east);
  assert.equal(unwrap(east.x, 995), 1010);
});

it("React", async () => {
  const [{ state }, room] = await open(World, 1);
  const window = new Window();
  set(globalThis, { window, document: window.document });
  globalThis.navigator ??= window.navigator;
  const element = window.document.createElement("div");
  const { createRoot } = await import("react-dom/client");
  const root = createRoot(element);
  root.render(createElement(Nearby, { room }));
  await comesTo(() => element.textContent, "Players nearby: 1");
  const other = place(state.players, "other", 5);
  await comesTo(() => element.textContent, "Players nearby: 2");
  other.x = 500;
  await comesTo(() => element.textContent, "Players nearby: 1");
  root.unmount();
});

it("the porting checklist's pickup sound", async () => {
  const [{ state }, client] = await open(World, 1);
  const sounds = [];
  sdk.Callbacks.get(client).onRemove("players", (coin, key) => onCoinRemoved(client, coin, () => sounds.push(key)));
  for (const key of ["passed", "taken"]) place(state.players, key, 1);
  await comesTo(() => others(client), ["passed", "taken"]);
  state.players.get("passed").x = 500;
  state.players.delete("taken");
  await comesTo(() => others(client), []);
  assert.deepEqual(sounds, ["taken"]);
});

it("counters for Prometheus", async () => {
  await once(metricsServer.listen(0, "127.0.0.1"), "listening");
  const scrape = async () => (await fetch(`http://127.0.0.1:${metricsServer.address().port}/metrics`)).text();
  const rooms = [(await open(MeteredWorld, 2))[0], (await open(MeteredWorld, 1))[0]];
  await until("both have patched", () => rooms.every(({ interest }) => interest.stats().totals.patches > 0));
  for (const room of rooms) room.patchRate = null;
  const sum = (read) => rooms.reduce((total, { interest }) => total + read(interest.stats().totals), 0);

  const text = await scrape();
  const lines = text.trimEnd().split("\n");
  assert.equal(lines.length, 12);
  for (const line of lines)
    assert.match(line, /^interest_[a-z_]+_total\{room="MeteredWorld"(,phase="\w+")?\} [\d.e-]+$/);
  assert.ok(lines.includes(`interest_bytes_total{room="MeteredWorld"} ${sum(({ bytes }) => bytes)}`));
  assert.ok(
    lines.includes(`interest_seconds_total{room="MeteredWorld",phase="send"} ${sum(({ ms }) => ms.send / 1000)}`),
  );
  await rooms[0].disconnect();
  assert.equal(await scrape(), text);
  metricsServer.close();
});
