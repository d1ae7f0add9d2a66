// With Redis, each zone has a process of its own. The first one starts the others.
import { fork } from "node:child_process";
import { once } from "node:events";
import { matchMaker, RedisDriver, RedisPresence, type Server, type ServerOptions } from "colyseus";
import { readZone } from "./input.js";
import { ZONES, type Zone } from "./shared/protocol.js";

const ZONE_HOSTS = "zone-hosts";

/** 0 in the process that `npm start` runs. */
export const zoneIndex = process.send ? Number(process.env.EXAMPLE_ZONE_INDEX ?? 0) : 0;

export function redisOptions(url: string, publicAddress: string): ServerOptions {
  return {
    presence: new RedisPresence(url),
    driver: new RedisDriver(url),
    // A seat reservation carries this, and the client connects straight to the process that has the room.
    publicAddress,
    selectProcessIdToCreateRoom: async (_roomName, options) =>
      (await matchMaker.presence.hget(ZONE_HOSTS, readZone(options))) ?? matchMaker.processId,
  };
}

/** Resolves when this process, and each that it starts, takes players. They all stop when one does. */
export async function joinCluster(server: Server): Promise<Zone> {
  const zone = ZONES[zoneIndex];
  await matchMaker.presence.hset(ZONE_HOSTS, zone, matchMaker.processId);
  if (zoneIndex === 0) {
    await Promise.all(ZONES.slice(1).map((other) => startProcess(server, other)));
  } else {
    process.once("disconnect", () => server.gracefullyShutdown());
    process.send?.("ready");
  }
  return zone;
}

async function startProcess(server: Server, zone: Zone): Promise<void> {
  const child = fork(process.argv[1], { env: { ...process.env, EXAMPLE_ZONE_INDEX: String(ZONES.indexOf(zone)) } });
  child.once("exit", (code) => {
    const error = code === 0 ? undefined : new Error(`The process of the ${zone} zone failed.`);
    void server.gracefullyShutdown(true, error);
  });
  await once(child, "message");
}
