// Plays the manual's recipes with real clients. docs.test.ts writes their files, and then runs this one among them.
import assert from "node:assert/strict";
import { once } from "node:events";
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
import { MatchRoom } from "../../.cache/docs/scoreboard.js";
import { screenOf } from "../../.cache/docs/scoreboard-client.js";
import { Player, World } from "../../.cache/docs/server.js";
import { LoungeRoom } from "../../.cache/docs/voice.js";
import { TorusRoom, unwrap } from "../../.cache/docs/wrap.js";
import { until } from "../example/servers.js";

const set = Object.assign;
const port = Number(process.env.PORT);
const server = new Server({ transport: new WebSocketTransport(), greet: false, gracefullyShutdown: false });

/** A room of this class with a quick patch rate, and its clients once they have a state. */
async function open(Room, clients, onJoin = undefined) {
  server.define(Room.name, Room);
  const { roomId } = await matchMaker.createRoom(Room.name, {});
  const room = set(matchMaker.getLocalRoomById(roomId), { patchRate: 5 });
  const joined = [];
  while (joined.length < clients) {
    const client = await new sdk.Client(`ws://127.0.0.1:${port}`).joinById(roomId);
    onJoin?.(client);
    await new Promise((resolve) => client.onStateChange.once(resolve));
    joined.push(client);
  }
  return [room, ...joined];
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

it("proximity voice", async () => {
  const heard = {};
  const [{ state }, ada, bob] = await open(LoungeRoom, 2, (client) => {
    heard[client.sessionId] = [];
    client.onMessage("*", (type, id) => heard[client.sessionId].push(`${type} ${id}`));
  });
  const expected = (...types) => [bob, ada].map(({ sessionId }) => types.map((type) => `${type} ${sessionId}`));
  await comesTo(() => Object.values(heard), expected("call"));
  state.guests.get(bob.sessionId).x = 15;
  await comesTo(() => Object.values(heard), expected("call", "hangUp"));
  state.guests.get(bob.sessionId).x = 5;
  await comesTo(() => Object.values(heard), expected("call", "hangUp", "call"));
  await bob.leave();
  await comesTo(() => heard[ada.sessionId], expected("call", "hangUp", "call", "hangUp")[0]);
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
