import assert from "node:assert/strict";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type Client, definePlugins, matchMaker, Room, Server } from "@colyseus/core";
import { MapSchema, Schema, type } from "@colyseus/schema";
import * as sdk from "@colyseus/sdk";
import { type InterestOptions, InterestSerializer } from "colyseus-interest";
import { inspector } from "colyseus-interest/inspector";
import { InterestPlugin } from "colyseus-interest/plugin";
import { TestRoom } from "colyseus-interest/testing";
import { GatewayTransport } from "colyseus-interest/transport";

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

// @ts-expect-error The types are real, not `any`.
assert.throws(() => new InterestSerializer<State>({ ...options, radius: "wide" }), /radius/);

const testRoom = new TestRoom({ sdk, state: createState(), ...options });
const tester = testRoom.join("near");
testRoom.patch();
assert.deepEqual([...tester.state.units.keys()], ["near"]);
assert.ok(testRoom.interest instanceof InterestSerializer, "the entries share one class");

const server = new Server({ transport: new GatewayTransport({ processes: 1 }), greet: false });
server.define("world", World);
server
  .listen(Number(process.env.PORT), "127.0.0.1")
  .then(inspectRoom)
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
