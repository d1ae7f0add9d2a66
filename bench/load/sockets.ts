/** Bots that join, then only count bytes. They parse no frames, so that thousands leave the server its core. */
import { randomBytes } from "node:crypto";
import { connect } from "node:net";
import { type BotJob, HOST, ROOM, SDK_CLIENTS } from "./plan.js";
import { awaitSignal, report, takeJob } from "./processes.js";

const JOINS_AT_ONCE = 16;
const HEADER_END = "\r\n\r\n";
const JOIN_ROOM = 10;
/** A final binary frame of one byte, under a mask of zeros. */
const JOIN_ACK = Uint8Array.of(0x82, 0x81, 0, 0, 0, 0, JOIN_ROOM);

const { port, clients } = takeJob<BotJob>();
const buffer = Buffer.alloc(1 << 16);
let received = 0;

async function reserveSeat(index: number): Promise<string> {
  const response = await fetch(`http://${HOST}:${port}/matchmake/join/${ROOM}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ index }),
  });
  if (!response.ok) throw new Error(`Bot ${index} got no seat: ${await response.text()}`);
  const { processId, roomId, sessionId } = await response.json();
  return `/${processId}/${roomId}?sessionId=${sessionId}`;
}

function upgradeRequest(path: string): string {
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

function takeSeat(path: string): Promise<void> {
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
      resolve();
      return true;
    };
    const socket = connect({ host: HOST, port, onread: { buffer, callback } });
    socket.on("error", reject).on("close", () => reject(new Error("The server closed a bot's socket.")));
    socket.write(upgradeRequest(path));
  });
}

let next = SDK_CLIENTS;
async function joinInTurn(): Promise<void> {
  while (next < clients) await takeSeat(await reserveSeat(next++));
}

await Promise.all(Array.from({ length: JOINS_AT_ONCE }, joinInTurn));
report("joined");
await awaitSignal();
received = 0;
await awaitSignal();
report(received);
