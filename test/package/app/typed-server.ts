import assert from "node:assert/strict";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type Client, definePlugins, matchMaker, Room, Server } from "@colyseus/core";
import { MapSchema, Schema, type } from "@colyseus/schema";
import * as sdk from "@colyseus/sdk";
import { type InterestOptions, InterestSerializer } from "colyseus-interest";
import { followWorld, registerInterest } from "colyseus-interest/client";
import { inspector } from "colyseus-interest/inspector";
import { InterestPlugin } from "colyseus-interest/plugin";
import { TestRoom } from "colyseus-interest/testing";
import { GatewayTransport } from "colyseus-interest/transport";
import { startWorld, Zone } from "colyseus-interest/world";

class Unit extends Schema {
  @type("number") x = 0;
  @type("number") y = 0;
}

class State extends Schema {
  @type({ map: Unit }) units = new MapSchema<Unit>();
}

const options: InterestOptions<State> = { radius: 50, collections: { units: {} } };

function createState(): State {
  const state = new State();
  state.units.set("near", new Unit().assign({ x: 3 }));
  state.units.set("far", new Unit().assign({ x: 503 }));
  return state;
}

class World extends Room {
  state = createState();
  plugins = definePlugins([new InterestPlugin(options)]);

  onCreate(): void {
    this.onMessage("move", (client: Client, x: number) => this.state.units.get(client.sessionId)?.assign({ x }));
  }

  onJoin(client: Client): void {
    const unit = new Unit();
    this.state.units.set(client.sessionId, unit);
    this.plugins.interest.viewer(client).follow(unit);
  }
}

class Land extends Room {
  state = new State();
  interest = new InterestSerializer(options).attach(this);
  zone = new Zone(this, this.interest);

  onJoin(client: Client): void {
    this.state.units.set(client.sessionId, new Unit().assign({ x: this.zone.bounds.left === 0 ? 150 : 50 }));
  }
}

// @ts-expect-error The types are real, not `any`.
assert.throws(() => new InterestSerializer<State>({ ...options, radius: "wide" }), /radius/);

const testRoom = new TestRoom({ sdk, state: createState(), ...options });
const tester = testRoom.join("near");
testRoom.patch();
assert.deepEqual([...tester.state.units.keys()], ["near"]);
assert.ok(testRoom.interest instanceof InterestSerializer, "the entries share one class");

const server = new Server({ transport: new GatewayTransport({ processes: 1 }), greet: false });
server.define("world", World);
server.define("land", Land);
server
  .listen(Number(process.env.PORT), "127.0.0.1")
  .then(inspectRoom)
  .then(crossBorder)
  .then(() => console.log("listening"));

/** The page comes with the package, and the entry shares the program's matchmaker. */
async function inspectRoom(): Promise<void> {
  const { roomId } = await matchMaker.createRoom("world", {});
  const panel = createServer(inspector({ authorize: (request) => request.method === "GET" }));
  await new Promise<void>((resolve) => panel.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${(panel.address() as AddressInfo).port}/`;
  assert.match(await (await fetch(url)).text(), /<canvas id="map".*uPlot/s);
  assert.match(await (await fetch(`${url}?inspect=${JSON.stringify({ roomId })}`)).text(), /"path":"units"/);
  panel.close();
}

/** Each zone puts its players into the other. */
async function crossBorder(): Promise<void> {
  await startWorld("land", { columns: 2, rows: 1, size: 100 });
  registerInterest(sdk);
  const client = new sdk.Client(`ws://127.0.0.1:${process.env.PORT}`);
  const room = followWorld(client, await client.join("land"));
  const { roomId } = room;
  while (room.roomId === roomId) await new Promise((resolve) => room.onStateChange.once(resolve));
  assert.ok(room.state.units.has(room.sessionId));
  await room.leave();
}
