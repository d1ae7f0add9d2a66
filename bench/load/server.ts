/** Hosts the room for one step: reports its port and, after the signal, the end of warm-up and its timing. */
import type { AddressInfo } from "node:net";
import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, matchMaker, Server } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { GatewayTransport } from "colyseus-interest/transport";
import type { Host } from "../classes.js";
import { PATCH_MS } from "../scenarios.js";
import { mean, quantile } from "../statistics.js";
import { ownCpuMs, watchGateways } from "./cpu.js";
import { createPacer } from "./pacer.js";
import { END, type Ending, HOST, ROOM, type Timing } from "./plan.js";
import { awaitSignal, report, takeJob } from "./processes.js";
import { type LoadRoom, ROOMS, type Tick } from "./room.js";

/** Long enough for every view to fill, and for the compiler to settle. */
const WARM_UP_TICKS = 40;
/** With this share of its planned ticks late, a step has failed beyond doubt and ends early. */
const HOPELESS_SHARE = 0.15;
const EMPTY_TICKS = 20;
const JOINED = 1;

const gatewayCpuMs = watchGateways();

/** What a tick costs whatever the number of clients. The ticks before those counted let the compiler settle. */
async function measureEmpty(room: LoadRoom): Promise<number> {
  for (let i = 0; i < 2 * WARM_UP_TICKS; i++) await room.timeTick();
  const pace = createPacer();
  const costs: number[] = [];
  while (costs.length < EMPTY_TICKS) {
    const start = ownCpuMs();
    await room.timeTick();
    await pace();
    costs.push(ownCpuMs() - start);
  }
  // The compiler's threads still add to a few.
  return quantile(costs, 0.5);
}

async function measure(room: LoadRoom, clients: number, seconds: number): Promise<Omit<Timing, "emptyCpuMs">> {
  const pace = createPacer();
  for (let i = 0; i < WARM_UP_TICKS; i++) {
    await room.timeTick();
    await pace();
  }
  report("warm");
  const planned = Math.ceil((seconds * 1000) / PATCH_MS);
  const ticks: Tick[] = [];
  const behind = new Set<Client>();
  const usage = performance.eventLoopUtilization();
  const before = { inputs: room.inputCount, gateways: gatewayCpuMs(), room: ownCpuMs() };
  const start = performance.now();
  for (let late = 0; ticks.length < planned && late < planned * HOPELESS_SHARE; ) {
    const tick = await room.timeTick();
    ticks.push(tick);
    if (tick.totalMs >= PATCH_MS) late++;
    for (const client of room.clients) if ((client.ref as Host).bufferedAmount > 0) behind.add(client);
    await pace();
  }
  const elapsedMs = performance.now() - start;
  const roomCpuMs = (ownCpuMs() - before.room) / ticks.length;
  const totals = ticks.map(({ totalMs }) => totalMs);
  const shareOf = (part: keyof Tick): number => mean(ticks.map((tick) => tick[part])) / mean(totals);
  return {
    ticks: ticks.length,
    patchesPerSecond: (ticks.length * 1000) / elapsedMs,
    medianMs: quantile(totals, 0.5),
    p99Ms: quantile(totals, 0.99),
    gameShare: shareOf("gameMs"),
    socketShare: shareOf("socketMs"),
    busyShare: performance.eventLoopUtilization(usage).utilization,
    clientsBehind: clients - room.clients.filter((client) => !behind.has(client)).length,
    inputsPerSecond: ((room.inputCount - before.inputs) * 1000) / elapsedMs,
    roomCpuMs,
    gatewayCpuMs: (gatewayCpuMs() - before.gateways) / ticks.length,
  };
}

const { system, transport: transportName, processes, clients, seconds } = takeJob();
// The bare sockets parse no frames, so they could not answer pings.
const pingInterval = 0;
const transport =
  transportName === "ws" ? new WebSocketTransport({ pingInterval }) : new GatewayTransport({ pingInterval, processes });
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define(ROOM, ROOMS[system]);
await server.listen(0, HOST);
const room = matchMaker.getLocalRoomById((await matchMaker.createRoom(ROOM, {})).roomId) as LoadRoom;
const emptyCpuMs = await measureEmpty(room);
report(((transport.server as Host).address() as AddressInfo).port);

await awaitSignal();
while (room.clients.filter(({ state }) => state === JOINED).length < clients) await sleep(10);
const timing = await measure(room, clients, seconds);
room.broadcast(END, { gameSteps: room.simulation.tick, sentAt: Date.now() } satisfies Ending);
report({ ...timing, emptyCpuMs } satisfies Timing);
