import { randomBytes } from "node:crypto";
import { CROSSING_TYPE } from "../protocol/constants.js";
import { disconnect } from "../server/colyseus/room/room.js";
import type { HostObject } from "../server/colyseus/schema/instances.js";
import type { Context } from "./context.js";
import type { Events } from "./events.js";
import type { Handoffs } from "./handoffs.js";
import { type Client, Visitor } from "./host/room.js";
import { type Link, LOST_MS } from "./links/link.js";
import type { Handoff, Session } from "./links/ops.js";
import { freeze, thaw } from "./links/payloads.js";

const GO_TIMEOUT_MS = 10_000;
/** How long a client that has come waits for its entity from a zone that has died. */
const HANDOFF_TIMEOUT_MS = 10_000;
const RETRY_MS = 250;
/** A client that kept declining could roam where no zone shows it to anybody. */
const MAX_DECLINING_MS = 60_000;
/** Longer than a seat lasts. */
const VISIT_MS = 30_000;
/** Why a visitor's socket is closed. Its game hears of that only if its former zone has let it go. */
const CALLED_OFF = "the crossing was called off";
const ZONE_STOPPED = "the zone that the player came from has stopped in the middle of its crossing";

interface Departure {
  readonly client: Client;
  readonly link: Link;
  readonly attempt: number;
  stage: "asked" | "invited" | "going" | "failed";
  /** When it reached that stage. */
  at: number;
}

/** Takes players to their next zones: the client connects there first, and its entity follows. */
export class Departures {
  private readonly bySession = new Map<string, Departure>();
  /** When each client's latest run of failed connections began, and its last one. */
  private readonly declines = new WeakMap<Client, { since: number; last: number }>();
  private attempts = 0;

  constructor(
    private readonly context: Context,
    private readonly handoffs: Handoffs,
    private readonly events: Events,
  ) {}

  /** Call in each patch in which a player is past the border. One that may yet reconnect stays. */
  begin(sessionId: string, link: Link): void {
    const client = !this.bySession.has(sessionId) && link.takesEntities() && this.context.room.joined(sessionId);
    if (!client) return;
    const attempt = ++this.attempts;
    this.bySession.set(sessionId, { client, link, attempt, stage: "asked", at: this.context.now });
    link.send({ is: "invite", sessionId, attempt });
  }

  /** Without a seat, the zone has none to give, or has lost the client's socket. */
  takeSeat(sessionId: string, attempt: number, seat: object | undefined): void {
    const departure = this.bySession.get(sessionId);
    if (departure?.attempt !== attempt || departure.stage === "failed") return;
    if (!seat) this.decline(departure);
    else {
      this.advance(departure, "invited");
      departure.client.send(CROSSING_TYPE, { stage: "invite", attempt, seat });
    }
  }

  takeAnswer(client: Client, message: HostObject): void {
    const departure = this.bySession.get(client.sessionId);
    if (departure?.client !== client || departure.attempt !== message?.attempt) return;
    if (message.stage === "go" && departure.stage === "invited") this.advance(departure, "going");
    if (message.stage !== "stay") return;
    if (departure.stage === "invited")
      this.context.reporter.once(
        `a client could not connect to zone ${departure.link.peer}, and is invited again. Check that its server's publicAddress is where clients reach it.`,
      );
    this.decline(departure);
  }

  afterPatch(): void {
    const { room, residents, now } = this.context;
    for (const [sessionId, departure] of this.bySession) {
      const { client, link, stage, at } = departure;
      const avatar = residents.avatarOf(sessionId);
      link.keepAwake();
      if (stage === "failed") {
        if (now - at >= RETRY_MS) this.bySession.delete(sessionId);
      } else if (
        !avatar ||
        !room.clients.includes(client) ||
        link.phase !== "open" ||
        // A client past its "go" waits for the presence to return.
        (stage === "going" ? link.msDead >= LOST_MS : link.isLost)
      ) {
        this.fail(departure);
      } else if (stage === "invited" && now - at >= GO_TIMEOUT_MS) {
        this.fail(departure);
        this.context.reporter.once(
          "a client was disconnected, because it did not follow its entity to the next zone. Call followWorld(client, room).",
        );
        disconnect(client, "the client did not follow its entity to the next zone. Call followWorld(client, room)");
      } else if (stage === "going" && !this.context.seam.owesEvents(client)) {
        const outcome = this.handoffs.give(avatar, link, () => this.sessionOf(departure));
        if (outcome === "failed") this.fail(departure);
        if (outcome !== "given") continue;
        this.bySession.delete(sessionId);
        client.send(CROSSING_TYPE, { stage: "crossed", attempt: departure.attempt });
        room.sendOff(client);
      }
    }
  }

  /** Without a link, all of them. */
  cancel(link?: Link): void {
    for (const departure of this.bySession.values()) if (!link || departure.link === link) this.fail(departure);
  }

  private advance(departure: Departure, stage: Departure["stage"]): void {
    departure.stage = stage;
    departure.at = this.context.now;
  }

  /** For a failure that an invited client can cause. */
  private decline(departure: Departure): void {
    const { client, stage } = departure;
    const { now } = this.context;
    this.fail(departure);
    if (stage !== "invited" && stage !== "going") return;
    const former = this.declines.get(client);
    const since = former && now - former.last < 2 * GO_TIMEOUT_MS ? former.since : now;
    this.declines.set(client, { since, last: now });
    if (now - since >= MAX_DECLINING_MS)
      disconnect(
        client,
        "the client could not connect to the next zone for a minute. Check the server's publicAddress",
      );
  }

  private fail(departure: Departure): void {
    const { client, link, attempt, stage } = departure;
    if (stage === "failed") return;
    link.send({ is: "cancel", sessionId: client.sessionId, attempt });
    if (stage !== "asked" && this.context.room.clients.includes(client))
      client.send(CROSSING_TYPE, { stage: "stay", attempt });
    this.advance(departure, "failed");
  }

  private sessionOf({ client, attempt }: Departure): Session {
    const { interest, residents, seam } = this.context;
    const { sessionId, auth, userData } = client;
    const viewer = interest.viewer(client);
    const { data, box, seeAll, radius, bytesPerTick } = viewer;
    const own = {
      data,
      box: box === seam.settings.box ? undefined : box,
      seeAll,
      radius: radius === seam.settings.radius ? undefined : radius,
      bytesPerTick: bytesPerTick === seam.settings.bytesPerTick ? undefined : bytesPerTick,
    };
    const luggage = freeze({ client: { auth, userData }, viewer: own }, residents);
    const known = viewer.known().flatMap((instance) => residents.of(instance)?.uid ?? []);
    return { sessionId, attempt, luggage, known, heard: this.events.heard };
  }
}

interface Arrival {
  readonly visitor: Visitor;
  readonly link: Link;
  readonly attempt: number;
  readonly at: number;
}

/** Holds the clients that are on their way here until their entities come. */
export class Arrivals {
  private readonly bySession = new Map<string, Arrival>();

  constructor(
    private readonly context: Context,
    private readonly handoffs: Handoffs,
    private readonly events: Events,
  ) {}

  async takeInvite(link: Link, sessionId: string, attempt: number): Promise<void> {
    const { room, links, now } = this.context;
    const answer = (seat?: object): void => {
      if (this.bySession.get(sessionId)?.visitor === visitor) link.send({ is: "seat", sessionId, attempt, seat });
    };
    const visitor = new Visitor(sessionId, randomBytes(18).toString("hex"), answer);
    this.turnAway(sessionId, CALLED_OFF);
    this.bySession.set(sessionId, { visitor, link, attempt, at: now });
    this.events.missed.set(sessionId, []);
    answer(links.phase === "open" ? await room.reserve(visitor).catch(() => undefined) : undefined);
  }

  takeCancel(link: Link, sessionId: string, attempt: number): void {
    if (this.find(link, sessionId, attempt)) this.turnAway(sessionId, CALLED_OFF);
  }

  takePlayer(link: Link, entities: readonly Handoff[], session: Session): void {
    const { room, residents, interest, seam } = this.context;
    const { sessionId, attempt, known } = session;
    const visitor = this.find(link, sessionId, attempt)?.visitor;
    const announce = this.handoffs.take(link, entities);
    const luggage = thaw(session.luggage, residents) as Record<"client" | "viewer", object>;
    const prepare = (client: Client): void => {
      Object.assign(client, luggage.client);
      this.context.attempt("restoring a viewer", () => Object.assign(interest.viewer(client), luggage.viewer));
      announce(client);
    };
    if (!visitor?.client) {
      this.turnAway(sessionId, CALLED_OFF);
      this.context.attempt("onLeave", () => room.abandon(sessionId, prepare));
      return;
    }
    this.bySession.delete(sessionId);
    const handle = (action: () => void): void => this.context.attempt("a client's message", action);
    room.admit(visitor, handle, (client) => {
      seam.resume(
        client,
        known.flatMap((uid) => residents.find(uid)?.key ?? []),
      );
      this.events.catchUp(client, session);
      this.events.missed.delete(sessionId);
      prepare(client);
    });
  }

  afterPatch(): void {
    for (const [sessionId, { visitor, link, at }] of this.bySession) {
      const isConnected = visitor.client && visitor.closeCode === undefined;
      const isDead = link.msDead >= HANDOFF_TIMEOUT_MS;
      link.keepAwake();
      if (isDead)
        this.context.reporter.once(
          `zone ${link.peer} has stopped answering in the middle of a crossing, so the clients on their way from it are disconnected.`,
        );
      if (isDead || link.phase === "closed") this.turnAway(sessionId, ZONE_STOPPED);
      else if (!isConnected && this.context.now - at > VISIT_MS) this.turnAway(sessionId, CALLED_OFF);
    }
  }

  /** Without a link, all of them. */
  cancel(link?: Link): void {
    for (const [sessionId, arrival] of this.bySession)
      if (!link || arrival.link === link) this.turnAway(sessionId, link ? ZONE_STOPPED : "the zone is shutting down");
  }

  private find(link: Link, sessionId: string, attempt: number): Arrival | undefined {
    const arrival = this.bySession.get(sessionId);
    return arrival?.link === link && arrival.attempt === attempt ? arrival : undefined;
  }

  private turnAway(sessionId: string, reason: string): void {
    const visitor = this.bySession.get(sessionId)?.visitor;
    this.bySession.delete(sessionId);
    this.events.missed.delete(sessionId);
    if (visitor) this.context.room.turnAway(visitor, reason);
  }
}
