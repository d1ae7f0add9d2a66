import * as core from "@colyseus/core";
import { zoneRoomsKey } from "../../inspector/protocol.js";
import type { HostObject } from "../../server/colyseus/schema/instances.js";

const { matchMaker }: HostObject = core;

export interface Presence {
  subscribe(topic: string, callback: (message: HostObject) => void): unknown;
  unsubscribe(topic: string, callback: (message: HostObject) => void): unknown;
  publish(topic: string, message: unknown): unknown;
}

export async function whenReady(): Promise<void> {
  await matchMaker.onReady;
}

export function presence(): Presence {
  return matchMaker.presence;
}

/** By default ioredis soon rejects the commands that wait, and Colyseus leaves those unhandled, which ends the process. */
export function outlastOutages(): void {
  for (const redis of [matchMaker.presence.pub, matchMaker.presence.sub, matchMaker.driver._client])
    if (redis?.options) redis.options.maxRetriesPerRequest = null;
}

/** The stored one allows for clocks that differ, and the clock for a Redis that has lost its data. */
export async function nextEpoch(name: string, zone: number): Promise<number> {
  const key = `world:${name}:epochs`;
  const epoch = Math.max(Date.now(), (Number(await matchMaker.presence.hget(key, String(zone))) || 0) + 1);
  await matchMaker.presence.hset(key, String(zone), String(epoch));
  return epoch;
}

/** `createRoom` might choose another process. */
export async function createRoomHere(name: string): Promise<{ roomId: string; close(): Promise<unknown> }> {
  const { roomId } = await matchMaker.handleCreateRoom(name, {});
  // Dev mode would restore the room after a restart, and only `startWorld` can create it.
  if (core.isDevMode) await matchMaker.presence.hdel("roomhistory", roomId);
  return { roomId, close: () => matchMaker.getLocalRoomById(roomId).disconnect() };
}

/** For the inspector's menu. A room's metadata is the game's. */
export async function noteZoneRoom(name: string, zone: number, roomId: string): Promise<void> {
  await matchMaker.presence.hset(zoneRoomsKey(name), String(zone), roomId);
}
