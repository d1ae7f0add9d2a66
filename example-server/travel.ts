// Sends players through the portal to the next zone's room.
import { type Client, matchMaker } from "colyseus";
import type { Hero } from "./game/hero.js";
import { ROOM_NAME, type Seat, ZONES, type Zone } from "./shared/protocol.js";

/** By connection, not by session: a seat may be lost with a connection, so the next one is sent another. */
const seated = new WeakSet<Client>();

/** The hero stays where it is until the other room has the client and claims it. */
export async function sendThroughPortal(client: Client, hero: Hero, from: Zone): Promise<void> {
  if (seated.has(client)) return;
  seated.add(client);
  const zone = ZONES[(ZONES.indexOf(from) + 1) % ZONES.length];
  try {
    const seat = await matchMaker.joinOrCreate(ROOM_NAME, { zone, ticket: hero.ticket });
    client.send("seat", { ...seat, zone } satisfies Seat);
  } catch (error) {
    // Off the portal, or the next step would try again.
    hero.respawn();
    seated.delete(client);
    client.send("notice", error instanceof Error ? error.message : String(error));
  }
}
