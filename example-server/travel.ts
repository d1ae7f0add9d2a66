// Sends players to other rooms: through a portal to the next zone, or to the same zone with other switches.
import { type Client, ErrorCode, matchMaker, ServerError } from "colyseus";
import type { Game } from "./game/game.js";
import { ROOM_NAME, type Seat, SWITCHES, type Switches, type Variant, ZONES } from "./shared/protocol.js";

const MAX_ROOMS_PER_PROCESS = 8;

/** Each room simulates a whole world, and any client may ask for a new one. */
export function refuseTooManyRooms(): void {
  if (matchMaker.stats.local.roomCount < MAX_ROOMS_PER_PROCESS) return;
  throw new ServerError(ErrorCode.MATCHMAKE_UNHANDLED, "This server runs as many worlds as it can.");
}

export class Travel {
  /** By connection, not by session: a seat may be lost with a connection, so the next one is sent another. */
  private readonly seated = new WeakSet<Client>();

  constructor(
    private readonly variant: Variant,
    private readonly game: Game,
  ) {}

  throughPortal(client: Client): void {
    const zone = ZONES[(ZONES.indexOf(this.variant.zone) + 1) % ZONES.length];
    void this.sendSeat(client, { ...this.variant, zone });
  }

  toSwitches(client: Client, switches: Switches | undefined): void {
    if (!switches || SWITCHES.every((name) => switches[name] === this.variant[name])) return;
    void this.sendSeat(client, { ...this.variant, ...switches });
  }

  /** The hero stays here until the other room has the client and claims it. */
  private async sendSeat(client: Client, destination: Variant): Promise<void> {
    const hero = this.game.heroOf(client);
    if (!hero || this.seated.has(client)) return;
    this.seated.add(client);
    try {
      const seat = await matchMaker.joinOrCreate(ROOM_NAME, { ...destination, ticket: hero.ticket });
      client.send("seat", { ...seat, destination } satisfies Seat);
    } catch (error) {
      // Off the portal, or the next step would try again.
      if (hero.isInPortal) hero.respawn();
      this.seated.delete(client);
      client.send("refused", error instanceof Error ? error.message : String(error));
    }
  }
}
