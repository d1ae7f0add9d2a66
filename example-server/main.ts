import "./patience.js";
import { Server, WebSocketTransport } from "colyseus";
import { joinCluster, redisOptions, zoneIndex } from "./cluster.js";
import { mountInspector } from "./inspector.js";
import { servePage } from "./page.js";
import { WorldRoom } from "./room.js";
import { ROOM_NAME } from "./shared/protocol.js";

const { PORT, HOST, PUBLIC_HOST, REDIS_URL } = process.env;
const host = HOST || "127.0.0.1";
const port = Number(PORT || 2567) + zoneIndex;
if (!Number.isInteger(port) || port < 1 || port > 65535) {
  throw new Error(`PORT is "${PORT}". Set it to a whole number from 1 to 65535.`);
}

// A browser cannot connect to "all interfaces", and wants an IPv6 address in brackets.
const reachableHost = PUBLIC_HOST || (host === "0.0.0.0" || host === "::" ? "localhost" : host);
const address = `${reachableHost.includes(":") ? `[${reachableHost}]` : reachableHost}:${port}`;

const server = new Server({
  greet: false,
  transport: new WebSocketTransport(),
  express: (app) => servePage(app, mountInspector(app, host)),
  ...(REDIS_URL && redisOptions(REDIS_URL, address)),
});
server.define(ROOM_NAME, WorldRoom).filterBy(["zone"]);
await server.listen(port, host);

if (REDIS_URL) console.log(`Process ${process.pid} hosts the ${await joinCluster(server)} zone on ${address}`);
if (zoneIndex === 0) console.log(`Play at http://${address}`);
