/** A real Colyseus server on loopback, whose rooms patch only when a test says so. */
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { format } from "node:util";
import { matchMaker, Server } from "@colyseus/core";
import { registerInterest } from "colyseus-interest/client";
import { sdk } from "../support/schemas.js";
import { arena, WIRES } from "./arena.js";
import { assertHolds, until } from "./checks.js";
import { newTransport } from "./transports.js";

export const LOOPBACK = "127.0.0.1";
const JOINED = 1;
const BARRIER = "barrier";
let roomTypes = 0;

export async function freePort() {
  const probe = createServer().listen(0, LOOPBACK);
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** `registerInterest` takes the id "schema" too, so the stock wire has to take it back. */
export function useDecoder(wire) {
  if (wire === "schema") sdk.registerSerializer("schema", sdk.SchemaSerializer);
  else registerInterest(sdk);
}

/** Collects the warnings and errors of each test. The stock decoder reports a bad reference only that way. */
export function useLogs() {
  const logs = [];
  const { info, warn, error } = console;
  beforeEach(() => {
    logs.length = 0;
    console.warn = console.error = (...values) => logs.push(format(...values));
    console.info = () => {};
  });
  afterEach(() => void Object.assign(console, { info, warn, error }));
  return logs;
}

/** One room on the server, and the SDK rooms connected to it. */
class Game {
  /** The clients that `patch` waits for. */
  readers = new Set();
  #barriers = 0;
  #lastBarrier = new Map();

  constructor(
    private host,
    readonly name,
    readonly room,
  ) {}

  get state() {
    return this.room.state;
  }

  get interest() {
    return this.room.interest;
  }

  clientOf({ sessionId }) {
    return this.room.clients.find((client) => client.sessionId === sessionId);
  }

  playerOf({ sessionId }) {
    return this.state.players.get(sessionId);
  }

  statsOf({ sessionId }) {
    return this.interest.stats().clients[sessionId];
  }

  /** Resolves with the SDK's room before its full state has arrived, as it does in a game. */
  connect(options = {}, { rootClass, port = this.host.port } = {}) {
    return new sdk.Client(`ws://${LOOPBACK}:${port}`).joinOrCreate(this.name, options, rootClass);
  }

  /** Waits for a connected client's full state. */
  async admit(room) {
    if (this.host.wire === "schema") assert.equal(room.serializer.constructor, sdk.SchemaSerializer);
    if (room.reconnection) room.reconnection.enabled = false;
    if (!this.#lastBarrier.has(room)) room.onMessage(BARRIER, (number) => this.#lastBarrier.set(room, number));
    this.#lastBarrier.set(room, 0);
    await until(() => this.clientOf(room)?.state === JOINED);
    this.readers.add(room);
    await this.flush();
    return room;
  }

  async join(options, how) {
    return this.admit(await this.connect(options, how));
  }

  /** Waits until the readers have handled all that was sent to them. A socket keeps its order. */
  async flush() {
    const number = ++this.#barriers;
    for (const room of this.readers) this.clientOf(room).send(BARRIER, number);
    await until(() => [...this.readers].every((room) => this.#lastBarrier.get(room) === number));
    assert.deepEqual(this.host.logs, []);
  }

  /** Waits until the server has handled all that the readers sent. Pongs don't count against a rate limit. */
  async collect() {
    const sockets = [...this.readers].map((room) => this.clientOf(room).ref);
    const pongs = sockets.map((socket) => once(socket, "pong"));
    for (const socket of sockets) socket.ping();
    await Promise.all(pongs);
  }

  async patch(count = 1) {
    for (let i = 0; i < count; i++) this.room.broadcastPatch();
    await this.flush();
  }

  assertInSync() {
    assert.ok(this.readers.size > 0);
    for (const room of this.readers) assertHolds(room, this.state);
  }

  async leave(room) {
    this.readers.delete(room);
    await room.leave();
    await until(() => !this.playerOf(room));
  }

  /** Cuts the socket, and resolves with a function that reconnects and resolves with the SDK's room. */
  async drop(room, kind) {
    this.readers.delete(room);
    const reconnect = kind === "automatic" ? holdRetry(room) : () => this.host.client.reconnect(room.reconnectionToken);
    this.clientOf(room).ref.terminate();
    await until(() => !this.clientOf(room) && !room.connection.isOpen);
    return async () => this.admit(await reconnect());
  }
}

/** Makes the SDK's own retry wait, so that a test decides what happens during the outage. */
export function holdRetry(room) {
  const { connection } = room;
  Object.assign(room.reconnection, { enabled: true, minUptime: 0, minDelay: 0, delay: 0 });
  const retry = new Promise((resolve) => {
    connection.reconnect = resolve;
  });
  return async () => {
    const query = await retry;
    delete connection.reconnect;
    connection.reconnect(query);
    return room;
  };
}

/** Runs a server for the enclosing `describe`. */
export function useHost(wire = "compact", serverOptions = () => ({ transport: newTransport({ pingInterval: 0 }) })) {
  const games = [];
  const host = {
    wire,
    logs: useLogs(),
    async open(RoomClass = arena({ wire })) {
      const name = `room${roomTypes++}`;
      host.server.define(name, RoomClass);
      const { roomId } = await matchMaker.createRoom(name, {});
      const room = Object.assign(matchMaker.getLocalRoomById(roomId), { patchRate: null, autoDispose: false });
      games.push(new Game(host, name, room));
      return games.at(-1);
    },
  };
  before(async () => {
    host.server = new Server({ ...serverOptions(), greet: false, gracefullyShutdown: false });
    host.port = await freePort();
    host.client = new sdk.Client(`ws://${LOOPBACK}:${host.port}`);
    await host.server.listen(host.port, LOOPBACK);
  });
  beforeEach(() => useDecoder(wire));
  afterEach(() => Promise.all(games.splice(0).map(({ room }) => room.disconnect())));
  after(() => host.server.gracefullyShutdown(false));
  return host;
}

export function describeWires(title, body) {
  for (const wire of WIRES) describe(`${title}, on wire "${wire}"`, () => body(useHost(wire), wire));
}
