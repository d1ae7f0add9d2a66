// All of the page's networking. The plugin adds `registerInterest` and, for polish, `interestOf`.
import * as Colyseus from "@colyseus/sdk";
import { type Interest, interestOf, registerInterest } from "colyseus-interest/client";
import {
  COLLECTIONS,
  type Collection,
  type Death,
  type Hit,
  type Report,
  ROOM_NAME,
  type Seat,
  SWITCHES,
  type Swing,
  type Switches,
} from "../example-server/shared/protocol.js";
import type { Loot, Monster, Player, Tower, WorldState } from "../example-server/state.js";
import { addBadNetwork, sleep } from "./bad-network.js";
import type { Session } from "./session.js";

registerInterest(Colyseus);

const RETRY_MS = 1000;
const JOIN_TIMEOUT_MS = 5000;
const CHECK_MS = 500;
/** Counted, not timed: a page that was itself frozen must not blame the server. */
const CHECKS_TO_WARN = 4;
const CHECKS_TO_GIVE_UP = 12;

export type Entity = Player | Monster | Loot | Tower;

/** One stay in one room. */
export interface Visit {
  room: Colyseus.Room<unknown, WorldState>;
  interest: Interest;
}

export interface Listener {
  /** The room's first state has arrived. */
  arrived(visit: Visit): void;
  /** Messages get through again. Those sent in the meantime were dropped. */
  connected(): void;
  removed(collection: Collection, entity: Entity, reason: "left" | "deleted"): void;
  switched(rule: keyof Switches, isOn: boolean): void;
  swung(player: Player): void;
  hit(hit: Hit): void;
  died(death: Death): void;
  reported(report: Report): void;
  notified(text: string): void;
  /** What is wrong with the connection, or an empty text. */
  status(text: string): void;
}

export class Connection {
  visit: Visit | undefined;
  private readonly client = new Colyseus.Client(location.origin);
  private isJoining = false;
  private silentChecks = 0;

  constructor(
    private readonly session: Session,
    private readonly listener: Listener,
  ) {
    setInterval(() => this.checkSilence(), CHECK_MS);
  }

  get isOpen(): boolean {
    return this.visit?.room.connection.isOpen ?? false;
  }

  send(type: string, message?: unknown): void {
    if (this.isOpen) this.visit?.room.send(type, message);
  }

  /** Tries until it is in a room. The session's ticket brings the hero along, wherever it was left. */
  async join(seat?: Seat): Promise<void> {
    if (this.isJoining) return;
    this.isJoining = true;
    if (seat) {
      this.session.zone = seat.zone;
      await this.attempt(this.client.consumeSeatReservation<WorldState>(seat));
    }
    while (this.isJoining) await this.attempt(this.client.joinOrCreate<WorldState>(ROOM_NAME, this.session));
  }

  /** A connection can die without closing, and a browser may take minutes to notice. */
  private checkSilence(): void {
    if (this.isJoining) return;
    this.silentChecks++;
    if (this.silentChecks === CHECKS_TO_WARN && this.isOpen) this.listener.status("The server is not answering…");
    if (this.silentChecks === CHECKS_TO_GIVE_UP) this.joinAgain();
  }

  private joinAgain(): void {
    this.listener.status("Disconnected. Joining again…");
    void this.join();
  }

  /** A join can die in silence too. One that is only late has the hero, so it still moves in. */
  private attempt(joining: Promise<Visit["room"]>): Promise<void> {
    return Promise.race([this.enter(joining), sleep(JOIN_TIMEOUT_MS)]);
  }

  private async enter(joining: Promise<Visit["room"]>): Promise<void> {
    try {
      const room = await joining;
      const visit: Visit = { room, interest: interestOf(room) };
      addBadNetwork(room.connection);
      this.hearGame(visit);
      this.hearConnection(visit);
      await new Promise((resolve, reject) => {
        room.onLeave(reject);
        // The old room stays on screen until the new one has something to show.
        room.onStateChange.once(() => resolve(this.moveInto(visit)));
      });
    } catch (error) {
      const reason = error instanceof Error && error.message ? ` (${error.message})` : "";
      if (this.isJoining) this.listener.status(`Could not join${reason}. Trying again…`);
      await sleep(RETRY_MS);
    }
  }

  private moveInto(visit: Visit): void {
    if (this.isOpen) void this.visit?.room.leave();
    this.visit = visit;
    this.isJoining = false;
    this.session.isReturning = true;
    this.listener.arrived(visit);
    this.resume();
  }

  private resume(): void {
    this.silentChecks = 0;
    this.send("watch");
    this.listener.status("");
    this.listener.connected();
  }

  private hearGame({ room, interest }: Visit): void {
    const { listener } = this;
    const callbacks = Colyseus.Callbacks.get(room);
    for (const collection of COLLECTIONS) {
      callbacks.onRemove(collection, (entity: Entity) => {
        if (this.visit?.room === room) listener.removed(collection, entity, interest.removalReason(entity));
      });
    }
    for (const rule of SWITCHES) {
      callbacks.listen(rule, (isOn, before) => {
        if (before !== undefined && this.visit?.room === room) listener.switched(rule, isOn);
      });
    }
    room.onMessage("swing", ({ player }: Swing) => {
      const attacker = room.state.players.get(player);
      if (attacker) listener.swung(attacker);
    });
    room.onMessage("hit", (hit: Hit) => listener.hit(hit));
    room.onMessage("death", (death: Death) => listener.died(death));
    room.onMessage("report", (report: Report) => listener.reported(report));
    room.onMessage("notice", (text: string) => listener.notified(text));
    room.onMessage("seat", (seat: Seat) => void this.join(seat));
  }

  private hearConnection(visit: Visit): void {
    const { room } = visit;
    // By default the SDK gives up on a room that was joined in the last five seconds.
    Object.assign(room.reconnection, { minUptime: 0, maxDelay: RETRY_MS });
    room.onDrop(() => {
      if (this.visit === visit) this.listener.status("Reconnecting…");
    });
    room.onReconnect(() => {
      // The SDK finishes its handshake after this callback.
      room.onStateChange.once(() => {
        if (this.visit === visit) this.resume();
        else void room.leave();
      });
    });
    room.onLeave(() => {
      if (this.visit === visit && !this.isJoining) this.joinAgain();
    });
    // Reports come even while nothing in view changes.
    room.onMessage("report", () => {
      if (this.silentChecks >= CHECKS_TO_WARN) this.listener.status("");
      this.silentChecks = 0;
    });
  }
}
