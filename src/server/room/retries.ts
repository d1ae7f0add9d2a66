import type { InterestClient } from "../colyseus/room/room.js";

/** A client is given up after this many failures in a row. By then it has waited about three seconds. */
const MAX_FAILURES = 8;
/** A room that keeps failing reads its whole state no more often than this allows. */
const MAX_ROOM_WAIT = 3;

interface Streak {
  failures: number;
  /** Patches until the next try. */
  wait: number;
}

/** Spaces out the tries after a failed patch, so that one client whose frame keeps failing does not stop the others. */
export class Retries {
  private readonly clients = new Map<InterestClient, Streak>();
  private room: Streak = { failures: 0, wait: 0 };

  /** Call once for each patch. Returns the clients to serve, or undefined to skip it. */
  admit(clients: readonly InterestClient[]): readonly InterestClient[] | undefined {
    if (this.room.wait-- > 0) return undefined;
    if (this.clients.size === 0) return clients;
    for (const streak of this.clients.values()) streak.wait--;
    return clients.filter((client) => (this.clients.get(client)?.wait ?? -1) < 0);
  }

  noteSuccess(): void {
    this.room.failures = 0;
    if (this.clients.size === 0) return;
    for (const [client, { wait }] of this.clients) if (wait < 0) this.clients.delete(client);
  }

  noteRoomFailure(): void {
    const { failures } = this.room;
    this.room = { failures: failures + 1, wait: Math.min(failures >> 1, MAX_ROOM_WAIT) };
  }

  /** Returns false if the client is not to be tried again. */
  noteClientFailure(client: InterestClient): boolean {
    const failures = (this.clients.get(client)?.failures ?? 0) + 1;
    this.clients.set(client, { failures, wait: (1 << failures) >> 2 });
    return failures < MAX_FAILURES;
  }
}
