/** A world in this process, whose zones patch only when a test says so, over a presence that a test can spoil. */
import assert from "node:assert/strict";
import { setImmediate as turn } from "node:timers/promises";
import { matchMaker, Room } from "@colyseus/core";
import { followWorld } from "colyseus-interest/client";
import { startWorld } from "colyseus-interest/world";
import { until } from "../e2e/checks.js";
import { useHost } from "../e2e/host.js";
import { GRID, zoneRoom } from "./game.js";

const JOINED = 1;
const BARRIER = "barrier";
let worlds = 0;

class TestWorld {
  name = `world${worlds++}`;
  zones = [];
  all = [];
  log = [];
  clients = new Set();
  /** Gets each message between zones, and the function that delivers it. */
  network = (_message, deliver) => deliver();
  /** Also keeps a zone from hearing itself. */
  isPresenceDown = false;
  #barriers = 0;
  #lastBarrier = new Map();

  constructor(
    readonly host,
    readonly grid,
  ) {}

  async start(share) {
    await startWorld(this.name, { ...this.grid, ...(share && { share }) });
    for (const { roomId } of await matchMaker.query({ name: this.name })) {
      const room = matchMaker.getLocalRoomById(roomId);
      if (!room || this.all.includes(room)) continue;
      Object.assign(room, { patchRate: null, columns: this.grid.columns });
      this.all.push(room);
      this.zones[room.index] = room;
    }
  }

  /** Each zone patches, and hears the others. */
  async patch(count = 1) {
    for (let i = 0; i < count; i++) {
      for (const room of this.zones) {
        room?.broadcastPatch();
        await null;
      }
      if (this.clients.size > 0) await turn();
    }
  }

  async patchUntil(condition) {
    const deadline = process.uptime() + 20;
    while (!condition()) {
      assert.ok(process.uptime() < deadline, `gave up waiting for ${condition}`);
      await this.patch();
      await this.flush();
      await turn();
    }
  }

  /** Waits until the clients have handled what their zones have sent, and the zones what the clients sent before. */
  async flush() {
    for (const room of this.clients) {
      const number = ++this.#barriers;
      const client = this.clientOf(room);
      if (client?.state !== JOINED) continue;
      client.send(BARRIER, number);
      await until(() => this.#lastBarrier.get(room) === number || !room.connection.isOpen);
      await turn();
    }
  }

  async settle(count = 4) {
    await this.patch(count);
    await this.flush();
  }

  zoneOf({ sessionId }) {
    return this.zones.find((zone) => zone?.clients.some((client) => client.sessionId === sessionId));
  }

  clientOf(room) {
    return this.zoneOf(room)?.clients.find((client) => client.sessionId === room.sessionId);
  }

  ownersOf(key) {
    return this.zones.filter((room) => room?.zone.own("units").has(key)).map(({ index }) => index);
  }

  unit(key) {
    return this.zones[this.ownersOf(key)[0]]?.state.units.get(key);
  }

  add(zone, key, unit) {
    this.zones[zone].state.units.set(key, unit);
    return unit;
  }

  async join(zone, x, y, { follows = true, client = this.host.client } = {}) {
    const room = await this.host.client.joinById(this.zones[zone].roomId, { x, y });
    if (follows) followWorld(client, room);
    return this.adopt(room);
  }

  async adopt(room) {
    if (room.reconnection) room.reconnection.enabled = false;
    room.onMessage(BARRIER, (number) => this.#lastBarrier.set(room, number));
    this.clients.add(room);
    await until(() => this.clientOf(room)?.state === JOINED);
    await this.settle();
    return room;
  }

  /** Moves a player, and waits until its client has the state of the zone that is named. */
  async cross(room, x, y, zone) {
    room.send("move", { x, y });
    await this.patchUntil(() => room.roomId === this.zones[zone].roomId && this.clientOf(room)?.state === JOINED);
    await this.settle();
  }

  logged(kind) {
    return this.log.filter(([other]) => other === kind).map(([, ...rest]) => rest.join(" "));
  }
}

/** A test that expects a warning takes it from `host.logs`. */
export function useWorlds() {
  const opened = [];
  afterEach(async () => {
    const logs = host.logs.splice(0);
    for (const world of opened) world.network = (_message, deliver) => deliver();
    // A zone's own `disconnect` would first wait for its neighbours.
    const close = (room) => Room.prototype.disconnect.call(room);
    await Promise.all(opened.splice(0).flatMap(({ all }) => all.map(close)));
    assert.deepEqual(logs, []);
  });
  const host = useHost();
  before(() => {
    const { presence } = matchMaker;
    const publish = presence.publish.bind(presence);
    presence.publish = (topic, message) => {
      const world = opened.find(({ name }) => topic.startsWith(`world:${name}:`));
      if (world?.isPresenceDown) return;
      if (!world || !message.batches) return publish(topic, message);
      const copy = JSON.stringify(message);
      world.network({ ...message, peer: Number(topic.split(":")[2]) }, () => publish(topic, JSON.parse(copy)));
    };
  });
  host.define = ({ grid = GRID, options, zoneOptions, extend = (Room) => Room } = {}) => {
    const world = new TestWorld(host, grid);
    host.server.define(world.name, extend(zoneRoom((...entry) => world.log.push(entry), options, zoneOptions)));
    opened.push(world);
    return world;
  };
  host.world = async (setup) => {
    const world = host.define(setup);
    await world.start();
    await world.patch(3);
    return world;
  };
  host.takeLog = (pattern) => {
    assert.ok(host.logs.length > 0, `nothing was logged, and so not ${pattern}`);
    for (const entry of host.logs.splice(0)) assert.match(entry, pattern);
  };
  return host;
}
