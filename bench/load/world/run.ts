/** Runs four zones in four processes on a Redis of its own, and prints what they cost. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { PATCH_MS } from "../../scenarios.js";
import { mean, quantile } from "../../statistics.js";
import { cpuMsOf } from "../cpu.js";
import { type BotJob, HOST, SCENARIO, SDK_CLIENTS, type Step } from "../plan.js";
import { freePort, Worker } from "../processes.js";
import {
  type Address,
  CROSSERS,
  type Crossings,
  type PatchFigures,
  ZONES,
  type ZoneFigures,
  type ZoneJob,
} from "./plan.js";

const WARM_UP_MS = 3000;

export async function runWorld(step: Step): Promise<void> {
  const workers: Worker[] = [];
  const start = (file: string, job: Step | BotJob | ZoneJob): Worker => {
    workers.unshift(new Worker(file, job));
    return workers[0];
  };
  const hear = <Message>(worker: Worker): Promise<Message> =>
    Promise.race([worker.next<Message>(), ...workers.map(({ failure }) => failure)]);
  const redisPort = await freePort();
  const redis = spawn("redis-server", [
    "--bind",
    HOST,
    "--port",
    String(redisPort),
    "--save",
    "",
    "--appendonly",
    "no",
  ]);
  await once(redis, "spawn").catch(() => Promise.reject(new Error("--world needs redis-server on the path.")));
  try {
    const patch = await hear<PatchFigures>(start("world/patch.ts", step));
    await workers.pop()?.stop();
    console.log(
      `Without sockets, ${SCENARIO.clients} clients: a lone room's patch takes ${patch.loneMs.toFixed(2)} ms, and a zone's ` +
        `with ${patch.ghosts} ghosts ${patch.zoneMs.toFixed(2)} ms. The median ratio is ${patch.ratio.toFixed(2)}.`,
    );

    const zones = Array.from({ length: ZONES }, (_, zone) => start("world/zone.ts", { ...step, redisPort, zone }));
    const addresses = await Promise.all(zones.map((zone) => hear<Address>(zone)));
    const { port } = addresses[0];
    const crossers = start("world/crossers.ts", { ...step, port });
    await hear(crossers);
    await hear(start("sockets.ts", { ...step, port, addresses, clients: SDK_CLIENTS + ZONES * step.clients }));
    await sleep(WARM_UP_MS);
    const signal = (): number => {
      for (const worker of [...zones, crossers]) worker.signal();
      return cpuMsOf(redis);
    };
    const redisBefore = signal();
    await sleep(1000 * step.seconds);
    const redisMs = ((signal() - redisBefore) * PATCH_MS) / (1000 * step.seconds) / ZONES;
    const figures = await Promise.all(zones.map((zone) => hear<ZoneFigures>(zone)));
    const { gapsMs } = await hear<Crossings>(crossers);
    const meanOf = (name: keyof ZoneFigures, digits = 1): string =>
      mean(figures.map((own) => own[name])).toFixed(digits);
    const gaps = [0.5, 0.99].map((share) => quantile(gapsMs, share)?.toFixed(1));
    console.log(
      `On ${step.transport} and Redis, ${ZONES} zones with ${step.clients} clients each, and ${CROSSERS} that keep crossing:`,
    );
    console.table({
      "Ghosts in a zone": meanOf("ghosts", 0),
      "Patches a second": meanOf("patchesPerSecond"),
      "99th-percentile tick, ms": meanOf("p99Ms"),
      "A zone's CPU time for each patch, ms": meanOf("cpuMs"),
      "Bytes that it publishes for each patch": meanOf("publishedBytes", 0),
      "Redis' CPU time for each zone and patch, ms": redisMs.toFixed(2),
      Crossings: String(gapsMs.length),
      "Their gap in frames, median and 99th percentile, ms": gaps.join(", "),
    });
  } finally {
    for (const worker of workers) await worker.stop();
    redis.kill();
  }
}
