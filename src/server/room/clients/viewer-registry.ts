import type { InterestClient } from "../../colyseus/room/room.js";
import type { InterestSettings } from "../../viewers/settings.js";
import { ViewerState } from "../../viewers/viewer.js";
import type { ResumeState } from "./client-connection.js";

/** Without a room to tell who has left for good, this many absent viewers are kept for a reconnection. */
const MAX_ABSENT = 256;

export interface Seat {
  viewer: ViewerState;
  former: ResumeState | undefined;
}

/** Viewers by session id. They outlive connections. */
export class ViewerRegistry {
  private readonly seats = new Map<string, Seat>();
  /** Oldest first. */
  private readonly absent = new Set<string>();

  constructor(private readonly settings: InterestSettings) {}

  seatOf(client: InterestClient): Seat {
    let seat = this.seats.get(client.sessionId);
    if (!seat) {
      seat = { viewer: new ViewerState(client, this.settings), former: undefined };
      this.seats.set(client.sessionId, seat);
      this.absent.add(client.sessionId);
    }
    return seat;
  }

  arrive(sessionId: string): void {
    this.absent.delete(sessionId);
  }

  depart(viewer: ViewerState, former: ResumeState): void {
    const seat = this.seats.get(viewer.sessionId);
    if (seat?.viewer !== viewer) return;
    seat.former = former;
    this.absent.add(viewer.sessionId);
  }

  forget(sessionId: string): void {
    const seat = this.seats.get(sessionId);
    if (seat) seat.viewer.hasLeft = true;
    this.seats.delete(sessionId);
    this.absent.delete(sessionId);
  }

  prune(clients: readonly InterestClient[], isExpected: (sessionId: string) => boolean): void {
    if (this.absent.size <= MAX_ABSENT) return;
    const present = new Set(clients.map((client) => client.sessionId));
    const gone = [...this.absent].filter((sessionId) => !present.has(sessionId) && !isExpected(sessionId));
    for (const sessionId of gone.slice(0, -MAX_ABSENT)) this.forget(sessionId);
  }
}
