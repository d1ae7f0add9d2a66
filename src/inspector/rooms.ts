/** Reaches rooms through the matchmaker, on whichever process they run. */
import { inspect } from "node:util";
import { matchMaker } from "@colyseus/core";
import { type Answer, MAX_ROOMS, type Question, ROOM_METHOD, type RoomList, zoneRoomsKey } from "./protocol.js";
import { Refusal } from "./refusal.js";

/**
 * A call to a room that is gone ends only by its timeout, and a game may have made Colyseus' own a long one. So the
 * first call is short, and the listing then says whether a longer one is worth it.
 */
const GLANCE_MS = 250;
const PATIENCE_MS = 4000;
const MAX_METADATA_LENGTH = 300;

function textOf(metadata: unknown): string {
  if (Object.keys(metadata ?? {}).length === 0) return "";
  const text = inspect(metadata, { breakLength: Infinity, compact: true }).replace(/^\{ (.*) \}$/, "$1");
  return text.length > MAX_METADATA_LENGTH ? `${text.slice(0, MAX_METADATA_LENGTH)}…` : text;
}

export async function listRooms(): Promise<RoomList> {
  const all = await matchMaker.query({});
  const fullest = [...all].sort((a, b) => b.clients - a.clients).slice(0, MAX_ROOMS);
  const zones = new Map<string, number>();
  for (const name of new Set(fullest.map(({ name }) => name))) {
    const roomIds = (await matchMaker.presence.hgetall(zoneRoomsKey(name))) ?? {};
    for (const [zone, roomId] of Object.entries(roomIds)) zones.set(roomId, Number(zone));
  }
  const rooms = fullest.map(({ roomId, name, clients, processId, metadata }) => ({
    roomId,
    name,
    clients,
    processId,
    metadata: textOf(metadata),
    zone: zones.get(roomId),
  }));
  return { total: all.length, rooms };
}

export async function askRoom(question: Question): Promise<Answer> {
  const { roomId } = question;
  // Without arguments, the matchmaker reads a missing method as undefined. With them, the room would log an error.
  const isReady = await call(roomId, undefined, GLANCE_MS);
  if (isReady === false) throw new Refusal(409, "This room has no state yet.");
  if (!isReady) throw new Refusal(409, "This room does not use colyseus-interest.");
  return (await call(roomId, [question], PATIENCE_MS)) as Answer;
}

async function call(roomId: string, args: [Question] | undefined, timeoutMs: number): Promise<unknown> {
  try {
    return await matchMaker.remoteRoomCall(roomId, ROOM_METHOD as never, args as never, timeoutMs);
  } catch (cause) {
    if (matchMaker.getLocalRoomById(roomId)) throw cause;
    if ((await matchMaker.query({ roomId })).length === 0) throw new Refusal(404, `The room ${roomId} is gone.`);
    if (timeoutMs < PATIENCE_MS) return call(roomId, args, PATIENCE_MS);
    throw new Refusal(504, "The room's process does not answer.");
  }
}
