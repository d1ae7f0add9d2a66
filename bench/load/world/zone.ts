/** Hosts one zone on Redis: reports its address and, after the signal, its figures. */
import { matchMaker, Server } from "@colyseus/core";
import { RedisDriver } from "@colyseus/redis-driver";
import { RedisPresence } from "@colyseus/redis-presence";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { GatewayTransport } from "colyseus-interest/transport";
import { startWorld } from "colyseus-interest/world";
import type { Host } from "../../classes.js";
import { quantile } from "../../statistics.js";
import { ownCpuMs } from "../cpu.js";
import { createPacer } from "../pacer.js";
import { HOST, ROOM } from "../plan.js";
import { awaitSignal, freePort, report, takeJob } from "../processes.js";
import { ZoneRoom } from "./game.js";
import { type Address, GRID, ZONES, type ZoneFigures, type ZoneJob } from "./plan.js";

const { redisPort, zone, transport: transportName, processes } = takeJob<ZoneJob>();
const port = await freePort();
const redis = { host: HOST, port: redisPort };
const presence = new RedisPresence(redis);
const options = { pingInterval: 0 };
const transport =
  transportName === "ws" ? new WebSocketTransport(options) : new GatewayTransport({ ...options, processes });
const server = new Server({
  transport,
  presence,
  driver: new RedisDriver(redis),
  publicAddress: `${HOST}:${port}`,
  greet: false,
  gracefullyShutdown: false,
});
server.define(ROOM, ZoneRoom);
await server.listen(port, HOST);
await startWorld(ROOM, { ...GRID, share: [zone, ZONES] });
const [{ roomId }] = await matchMaker.query({ name: ROOM, processId: matchMaker.processId });
const room = matchMaker.getLocalRoomById(roomId) as ZoneRoom;

const ticks: number[] = [];
const pace = createPacer();
void (async () => {
  for (;;) {
    const start = performance.now();
    room.step();
    room.broadcastPatch();
    ticks.push(performance.now() - start);
    await pace();
  }
})();
report({ port, roomId } satisfies Address);

await awaitSignal();
const { stream } = (presence as Host).pub;
const before = { at: performance.now(), cpuMs: ownCpuMs(), bytes: stream.bytesWritten };
ticks.length = 0;
await awaitSignal();
report({
  ghosts: room.ghosts,
  patchesPerSecond: (1000 * ticks.length) / (performance.now() - before.at),
  p99Ms: quantile(ticks, 0.99),
  cpuMs: (ownCpuMs() - before.cpuMs) / ticks.length,
  publishedBytes: (stream.bytesWritten - before.bytes) / ticks.length,
} satisfies ZoneFigures);
