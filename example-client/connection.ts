// All of the page's networking. The plugin adds `registerInterest` and, for polish, `interestOf`.
import * as Colyseus from "@colyseus/sdk";
import { type Interest, interestOf, registerInterest } from "colyseus-interest/client";
import {
  COLLECTIONS,
  type Collection,
  DEFAULT_VARIANT,
  type Hit,
  type Report,
  ROOM_NAME,
  type Swing,
} from "../example-server/shared/protocol.js";
import type { Loot, Monster, Player, WorldState } from "../example-server/state.js";

registerInterest(Colyseus);

export type Entity = Player | Monster | Loot;

/** One stay in one room. */
export interface Visit {
  room: Colyseus.Room<unknown, WorldState>;
  interest: Interest;
}

export interface Listener {
  /** The room's first state has arrived. */
  arrived(visit: Visit): void;
  removed(collection: Collection, entity: Entity, reason: "left" | "deleted"): void;
  swung(player: Player): void;
  hit(hit: Hit): void;
  reported(report: Report): void;
  /** An empty text clears the notice. */
  notice(text: string): void;
}

export class Connection {
  visit: Visit | undefined;
  private readonly client = new Colyseus.Client(location.origin);

  constructor(private readonly listener: Listener) {}

  join(name: string): void {
    void this.enter(this.client.joinOrCreate<WorldState>(ROOM_NAME, { ...DEFAULT_VARIANT, name }));
  }

  send(type: string, message?: unknown): void {
    if (this.visit?.room.connection.isOpen) this.visit.room.send(type, message);
  }

  private async enter(joining: Promise<Visit["room"]>): Promise<void> {
    try {
      this.listen(await joining);
    } catch (error) {
      this.listener.notice(`Could not join: ${error instanceof Error ? error.message : error}`);
    }
  }

  private listen(room: Visit["room"]): void {
    const { listener } = this;
    const visit: Visit = { room, interest: interestOf(room) };
    const callbacks = Colyseus.Callbacks.get(room);
    for (const collection of COLLECTIONS) {
      callbacks.onRemove(collection, (entity: Entity) => {
        listener.removed(collection, entity, visit.interest.removalReason(entity));
      });
    }

    room.onMessage("swing", ({ player }: Swing) => {
      const attacker = room.state.players.get(player);
      if (attacker) listener.swung(attacker);
    });
    room.onMessage("hit", (hit: Hit) => listener.hit(hit));
    room.onMessage("report", (report: Report) => listener.reported(report));
    room.onMessage("refused", (reason: string) => listener.notice(reason));
    room.onMessage("seat", (seat: Colyseus.SeatReservation) => {
      void this.enter(this.client.consumeSeatReservation<WorldState>(seat));
    });

    room.onDrop(() => listener.notice("Reconnecting…"));
    room.onReconnect(() => listener.notice(""));
    room.onLeave(() => {
      if (this.visit === visit) listener.notice("Disconnected. Reload the page to play again.");
    });

    // The old room stays on screen until the new one has something to show.
    room.onStateChange.once(() => {
      const previous = this.visit;
      this.visit = visit;
      void previous?.room.leave();
      room.send("watch");
      listener.arrived(visit);
    });
  }
}
