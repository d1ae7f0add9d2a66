/** Rooms with the stock serializer, and bare WebSockets that show exactly what a transport does. */
import { once } from "node:events";
import { Room } from "@colyseus/core";
import { WebSocket } from "ws";
import { until } from "../e2e/checks.js";
import { LOOPBACK } from "../e2e/host.js";
import { define, make } from "../support/schemas.js";

export const Code = { Join: 10, Error: 11, Message: 13, State: 14, Patch: 15, Bytes: 17, Ping: 18 };
const Counter = define("Counter", { n: "uint32" });

export class Plain extends Room {
  state = make(Counter, { n: 0 });
  /** The close codes of the clients' sockets, by session. */
  closes = new Map();

  onCreate() {
    this.onMessage("echo", (client, message) => client.send("echo", message));
  }

  onJoin(client) {
    client.ref.once("close", (code, reason) => this.closes.set(client.sessionId, [code, `${reason}`]));
  }
}

/** A frame of the message type 1, whose payload is the bytes as they are. */
export const bytesFrame = (bytes) => Buffer.concat([Buffer.of(Code.Bytes, 1), bytes]);

/** Calls back with each such frame's payload, on any line. */
export function onBytes(room, callback) {
  (room.onMessageBytes ?? room.onMessage).call(room, 1, callback);
}

export async function reserve(port, name) {
  const response = await fetch(`http://${LOOPBACK}:${port}/matchmake/joinOrCreate/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: "{}",
  });
  const seat = await response.json();
  const { processId, roomId } = seat.room ?? seat;
  return { sessionId: seat.sessionId, path: `/${processId}/${roomId}?sessionId=${seat.sessionId}` };
}

export class Peer {
  frames = [];
  pings = 0;
  sessionId = "";

  constructor(port, path, options) {
    this.socket = new WebSocket(`ws://${LOOPBACK}:${port}${path}`, options);
    this.socket.on("message", (frame) => this.frames.push(frame));
    this.socket.on("ping", () => this.pings++);
    this.socket.on("error", () => {});
    this.closed = new Promise((resolve) => this.socket.on("close", (code, reason) => resolve([code, `${reason}`])));
  }

  get isOpen() {
    return this.socket.readyState === WebSocket.OPEN;
  }

  /** Resolves after the full state, with no frames left over. */
  static async join(port, name, { query = "", ...options } = {}) {
    const { sessionId, path } = await reserve(port, name);
    const peer = Object.assign(new Peer(port, path + query, options), { sessionId });
    await peer.take(1);
    peer.socket.send(Buffer.of(Code.Join));
    await peer.take(1);
    return peer;
  }

  async take(count) {
    await until(() => this.frames.length >= count);
    return this.frames.splice(0, count);
  }

  /** Resolves with the HTTP response to an upgrade that the server turned down. */
  async refusal() {
    const [, response] = await once(this.socket, "unexpected-response");
    const body = Buffer.concat(await response.toArray()).toString();
    return { status: response.statusCode, headers: response.headers, body };
  }
}
