/** Reaches rooms through the matchmaker, on whichever process they run. */
import { matchMaker } from "@colyseus/core";
import { type Answer, MAX_ROOMS, type Question, ROOM_METHOD, type RoomList } from "./protocol.js";
import { Refusal } from "./refusal.js";

export async function listRooms(): Promise<RoomList> {
  const all = await matchMaker.query({});
  const rooms = all.map(({ roomId, name, clients, processId }) => ({ roomId, name, clients, processId }));
  return { total: all.length, rooms: rooms.sort((a, b) => b.clients - a.clients).slice(0, MAX_ROOMS) };
}

export async function askRoom(question: Question): Promise<Answer> {
  const { roomId } = question;
  // Without arguments, the matchmaker reads a missing method as undefined. With them, the room would log an error.
  const isReady = await call(roomId);
  if (isReady === false) throw new Refusal(409, "This room has no state yet.");
  if (!isReady) throw new Refusal(409, "This room does not use colyseus-interest.");
  return (await call(roomId, [question])) as Answer;
}

async function call(roomId: string, args?: [Question]): Promise<unknown> {
  try {
    return await matchMaker.remoteRoomCall(roomId, ROOM_METHOD as never, args as never);
  } catch (cause) {
    if (matchMaker.getLocalRoomById(roomId)) throw cause;
    const isListed = (await matchMaker.query({ roomId })).length > 0;
    throw isListed ? new Refusal(504, "The room's process does not answer.") : new Refusal(404, "This room is gone.");
  }
}
