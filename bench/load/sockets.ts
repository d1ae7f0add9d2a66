/** Bots that join, send inputs and count bytes. They parse no frames, so that thousands leave the server its core. */
import { randomBytes } from "node:crypto";
import { connect, type Socket } from "node:net";
import { MARKER, WIRE_VERSION } from "../../src/protocol/constants.js";
import { type BotJob, HOST, INPUT, ROOM, SDK_CLIENTS } from "./plan.js";
import { awaitSignal, report, takeJob } from "./processes.js";

const JOINS_AT_ONCE = 16;
const HEADER_END = "\r\n\r\n";
const JOIN_ROOM = 10;
const ROOM_DATA = 13;
/** Real clients' inputs arrive scattered. Sent in bursts, they would wake the server less often than is fair. */
const INPUT_SLICE_MS = 2;

/** A final binary frame. The mask is not zero, since `ws` would skip that. */
function frameOf(payload: readonly number[]): Buffer {
  const mask = 0x55;
  return Buffer.from([0x82, 0x80 | payload.length, mask, mask, mask, mask, ...payload.map((byte) => byte ^ mask)]);
}

function packed(text: string): number[] {
  return [0xa0 | text.length, ...Buffer.from(text)];
}

/** It asks for the compact wire, as the decoder does. */
const JOIN_ACK = frameOf([JOIN_ROOM, MARKER, WIRE_VERSION]);
/** The payload is { x: 1, y: -1 } in MessagePack. */
const MOVE = frameOf([ROOM_DATA, ...packed(INPUT), 0x82, ...packed("x"), 1, ...packed("y"), 0xff]);

const { port: firstPort, addresses, clients, inputs } = takeJob<BotJob>();
const buffer = Buffer.alloc(1 << 16);
const bots: Socket[] = [];
let received = 0;

async function reserveSeat(index: number, port: number, method: string): Promise<string> {
  const response = await fetch(`http://${HOST}:${port}/matchmake/${method}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ index }),
  });
  if (!response.ok) throw new Error(`Bot ${index} got no seat: ${await response.text()}`);
  const { processId, roomId, sessionId } = await response.json();
  return `/${processId}/${roomId}?sessionId=${sessionId}`;
}

function upgradeRequest(path: string, port: number): string {
  const lines = [
    `GET ${path} HTTP/1.1`,
    `Host: ${HOST}:${port}`,
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    `Sec-WebSocket-Key: ${randomBytes(16).toString("base64")}`,
  ];
  return lines.join("\r\n") + HEADER_END;
}

function takeSeat(path: string, port: number): Promise<void> {
  return new Promise((resolve, reject) => {
    let greeting: string | undefined = "";
    const callback = (length: number): boolean => {
      received += length;
      if (greeting === undefined) return true;
      greeting += buffer.toString("latin1", 0, length);
      // Whatever follows the HTTP header is the room's join frame.
      if (!greeting.slice(0, -1).includes(HEADER_END)) return true;
      if (!greeting.startsWith("HTTP/1.1 101")) throw new Error(`The server refused a bot: ${greeting}`);
      greeting = undefined;
      socket.write(JOIN_ACK);
      bots.push(socket);
      resolve();
      return true;
    };
    const socket = connect({ host: HOST, port, noDelay: true, onread: { buffer, callback } });
    socket.on("error", reject).on("close", () => reject(new Error("The server closed a bot's socket.")));
    socket.write(upgradeRequest(path, port));
  });
}

let next = SDK_CLIENTS;
async function joinInTurn(): Promise<void> {
  while (next < clients) {
    const zone = addresses?.[next % addresses.length];
    const port = zone?.port ?? firstPort;
    await takeSeat(await reserveSeat(next++, port, zone ? `joinById/${zone.roomId}` : `join/${ROOM}`), port);
  }
}

/** The bots take turns. After a stall each sends one input, and the others that it missed are not made up for. */
function sendInputs(): void {
  const start = performance.now();
  let turn = 0;
  setInterval(() => {
    const due = Math.floor(((performance.now() - start) * bots.length * inputs) / 1000);
    for (turn = Math.max(turn, due - bots.length); turn < due; turn++) bots[turn % bots.length].write(MOVE);
  }, INPUT_SLICE_MS);
}

await Promise.all(Array.from({ length: JOINS_AT_ONCE }, joinInTurn));
if (inputs > 0) sendInputs();
report("joined");
await awaitSignal();
received = 0;
await awaitSignal();
report(received);
