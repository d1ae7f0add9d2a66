// Moves players between rooms: through a portal to the next zone, or to the same zone with other switches.
import { randomUUID } from "node:crypto";
import { type Client, ErrorCode, matchMaker, ServerError } from "colyseus";
import type { Character, Game } from "./game/game.js";
import { readName, readTicket } from "./input.js";
import { SPAWN } from "./shared/map.js";
import { type Place, ROOM_NAME, SWITCHES, type Switches, type Variant, ZONES } from "./shared/protocol.js";
import { PLAYER_HEALTH } from "./shared/rules.js";

const MAX_ROOMS_PER_PROCESS = 8;
const TICKET_SECONDS = 30;
const SPAWN_SPREAD = 12;

/** Each room simulates a whole world, and any client may ask for a new one. */
export function refuseTooManyRooms(): void {
  if (matchMaker.stats.local.roomCount < MAX_ROOMS_PER_PROCESS) return;
  throw new ServerError(ErrorCode.MATCHMAKE_UNHANDLED, "This server runs as many worlds as it can. Try again later.");
}

function placeNearSpawn(): Place {
  return { x: SPAWN.x + (Math.random() - 0.5) * SPAWN_SPREAD, y: SPAWN.y + (Math.random() - 0.5) * SPAWN_SPREAD };
}

function luggageKey(ticket: string): string {
  return `luggage:${ticket}`;
}

/** The character that another room left under this client's ticket, or a new one. */
export async function arrive(options: unknown): Promise<Character> {
  const ticket = readTicket(options);
  const luggage: unknown = ticket && (await matchMaker.presence.get(luggageKey(ticket)));
  if (ticket && typeof luggage === "string") {
    await matchMaker.presence.del(luggageKey(ticket));
    return JSON.parse(luggage);
  }
  return { ...placeNearSpawn(), name: readName(options), heading: 0, health: PLAYER_HEALTH, inventory: {} };
}

export class Travel {
  private readonly departing = new Set<string>();

  constructor(
    private readonly variant: Variant,
    private readonly game: Game,
  ) {}

  throughPortal(client: Client): void {
    const zone = ZONES[(ZONES.indexOf(this.variant.zone) + 1) % ZONES.length];
    void this.depart(client, { ...this.variant, zone }, placeNearSpawn());
  }

  toSwitches(client: Client, switches: Switches | undefined): void {
    if (!switches || SWITCHES.every((name) => switches[name] === this.variant[name])) return;
    void this.depart(client, { ...this.variant, ...switches });
  }

  /** The character goes through the presence, which all processes share, so a client cannot forge its inventory. */
  private async depart(client: Client, destination: Variant, landing?: Place): Promise<void> {
    if (this.departing.has(client.sessionId) || !this.game.heroOf(client)) return;
    this.departing.add(client.sessionId);
    try {
      const ticket = randomUUID();
      const seat = await matchMaker.joinOrCreate(ROOM_NAME, { ...destination, ticket });
      const character = this.game.remove(client);
      if (!character) return;
      await matchMaker.presence.setex(luggageKey(ticket), JSON.stringify({ ...character, ...landing }), TICKET_SECONDS);
      client.send("seat", seat);
    } catch (error) {
      // Off the portal, or the next step would try again.
      this.game.heroOf(client)?.teleport(landing);
      client.send("refused", error instanceof Error ? error.message : String(error));
    } finally {
      this.departing.delete(client.sessionId);
    }
  }
}
