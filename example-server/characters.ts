// A character belongs to a ticket, which only its player knows. Whichever room that player joins takes the character
// from where it is, so a portal, a reload and a long outage are one case, and none can lose it on the way.
// The records are in the presence, which all processes share, so a client cannot forge its inventory.
import { ErrorCode, matchMaker, ServerError } from "colyseus";
import type { Character } from "./game/game.js";

const PLAYING_SECONDS = 24 * 60 * 60;
const STORED_SECONDS = 60 * 60;
/** How long a process that dies during a claim keeps the player out. */
const CLAIM_SECONDS = 30;

/** One of the two. */
interface Whereabouts {
  roomId?: string;
  character?: Character;
}

async function read(ticket: string): Promise<Whereabouts> {
  return JSON.parse((await matchMaker.presence.get(`character:${ticket}`)) ?? "{}");
}

async function write(ticket: string, whereabouts: Whereabouts, seconds: number): Promise<void> {
  await matchMaker.presence.setex(`character:${ticket}`, JSON.stringify(whereabouts), seconds);
}

export function storeCharacter(ticket: string, character: Character): Promise<void> {
  return write(ticket, { character }, STORED_SECONDS);
}

/** Calls `admit` with the ticket's character, or with undefined for a new player. Refuses a second claim meanwhile. */
export async function claimCharacter(
  ticket: string,
  roomId: string,
  admit: (character?: Character) => void,
): Promise<void> {
  const { presence } = matchMaker;
  const lock = `claim:${ticket}`;
  // Two claims at once would both find the same character.
  if ((await presence.incr(lock)) > 1)
    throw new ServerError(ErrorCode.APPLICATION_ERROR, "This hero is joining already.");
  try {
    await presence.expire(lock, CLAIM_SECONDS);
    const holder = (await read(ticket)).roomId;
    // A room that crashed is no longer listed.
    if (holder && (await matchMaker.getRoomById(holder))) await matchMaker.remoteRoomCall(holder, "release", [ticket]);
    const { character } = await read(ticket);
    await write(ticket, { roomId }, PLAYING_SECONDS);
    admit(character);
  } finally {
    await presence.del(lock);
  }
}
