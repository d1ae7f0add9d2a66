import { matchMaker, Room } from "@colyseus/core";
import { CROSSING_TYPE } from "../../protocol/constants.js";
import { type InterestClient, JOINED } from "../../server/colyseus/room/room.js";
import type { HostObject, Instance } from "../../server/colyseus/schema/instances.js";
import { failure, show } from "../../server/model/report.js";

const CONSENTED = 4000;
const WITH_ERROR = 4002;
const DEFAULT_PATCH_MS = 50;
const MAX_WAITING_BYTES = 1 << 20;

export type Client = InterestClient & { send(type: string | number, payload?: unknown): void };

/** A client that is connecting while its entity is still in another zone. The game does not know of it yet. */
export class Visitor {
  client: HostObject = undefined;
  readonly messages: Uint8Array[] = [];
  bytes = 0;
  /** Set once its socket has closed. */
  closeCode: number | undefined = undefined;

  constructor(
    readonly sessionId: string,
    readonly secret: string,
    readonly onLost: () => void,
  ) {}
}

/** A zone's room. It lets clients in and out without the game's `onAuth`, `onJoin` and `onLeave`. */
export class ZoneRoom {
  /** From the start of a join until Colyseus has done with the client, which includes the time to reconnect. */
  private readonly sessions = new Set<string>();
  /** By Colyseus' record of a seat. */
  private readonly invited = new WeakMap<object, Visitor | undefined>();
  private readonly parked = new Map<object, Visitor>();
  /** The clients that the game's hooks are not called for. */
  private readonly quiet = new WeakSet<object>();

  constructor(private readonly room: HostObject) {
    if (typeof room?.setSerializer !== "function")
      throw failure(`Zone got ${show(room)}, not a room. Write new Zone(this, this.interest) inside your Room class.`);
    const refuseInputs = (): never => {
      throw failure("a world refuses defineInput(), whose buffers cannot cross a border. Send inputs as messages.");
    };
    if (room._inputController) refuseInputs();
    if (room.defineInput) room.defineInput = refuseInputs;
    this.guardDoors();
  }

  get state(): Instance {
    return this.room.state;
  }

  get patchMs(): number {
    return this.room.patchRate || DEFAULT_PATCH_MS;
  }

  get clients(): readonly Client[] {
    return this.room.clients;
  }

  private get seats(): Record<string, HostObject> {
    return this.room._reservedSeats ?? this.room.reservedSeats;
  }

  /** Call after `onCreate`, when the room has all its hooks. */
  start(events: {
    afterPatch(): void;
    onCrossingMessage(client: Client, message: HostObject): void;
    beforeClose(): Promise<void>;
    onClosed(): void;
  }): void {
    const { room } = this;
    room.autoDispose = false;
    for (const hook of ["onAuth", "onJoin", "onDrop", "onLeave"]) {
      if (room[hook] === (Room.prototype as HostObject)[hook]) continue;
      this.wrap(hook, (original, client, ...rest) => this.quiet.has(client) || original(client, ...rest));
    }
    this.wrap("broadcastPatch", (original) => {
      const hasChanges = original();
      events.afterPatch();
      return hasChanges;
    });
    this.wrap("disconnect", async (original, ...args) => {
      await events.beforeClose();
      return original(...args);
    });
    room._events.once("disconnect", events.onClosed);
    room.onMessage(CROSSING_TYPE, events.onCrossingMessage);
  }

  /** A Redis that has restarted may have lost the listing, and no client could join without it. */
  async relist(): Promise<void> {
    const { _listing, listing } = this.room;
    await (_listing ? matchMaker.driver.persist(_listing) : listing.save());
  }

  close(): Promise<unknown> {
    return this.room.disconnect();
  }

  hasSession(sessionId: string): boolean {
    return this.sessions.has(sessionId);
  }

  joined(sessionId: string): Client | undefined {
    return this.clients.find((client) => client.sessionId === sessionId && client.state === JOINED);
  }

  /** Resolves with what the SDK's `consumeSeatReservation` takes, or with undefined if the room cannot take the client now. */
  async reserve(visitor: Visitor): Promise<object | undefined> {
    const { room, seats } = this;
    const { sessionId, secret } = visitor;
    if (this.sessions.has(sessionId) || (seats[sessionId] && !this.invited.has(seats[sessionId]))) return undefined;
    // A seat that an earlier attempt left is counted already.
    (room._reservedSeatTimeouts ?? room.reservedSeatTimeouts)[sessionId]?.refresh();
    const counted = seats[sessionId] ? true : room._reserveSeat(sessionId, {});
    if (seats[sessionId]) this.invited.set(seats[sessionId], visitor);
    if (!(await counted)) return undefined;
    const { name, roomId, processId, publicAddress } = room._listing ?? room.listing;
    const place = { name, roomId, processId, ...(publicAddress && { publicAddress }) };
    // Every SDK passes the token on when it connects. That of 0.16 looks for the place under `room`.
    return { ...place, room: place, sessionId, reconnectionToken: secret };
  }

  turnAway(visitor: Visitor, reason: string): void {
    const { client, sessionId } = visitor;
    const seat = this.seats[sessionId];
    if (this.invited.get(seat) === visitor) this.invited.set(seat, undefined);
    if (!this.parked.delete(client)) return;
    this.room.clients.push(client);
    this.sendOff(client, WITH_ERROR, reason);
  }

  /** Makes it a client like any other. `prepare` runs before it gets its state, and before its messages are handled. */
  admit(
    { client, messages, closeCode }: Visitor,
    handle: (action: () => void) => void,
    prepare: (client: Client) => void,
  ): void {
    const { room } = this;
    this.parked.delete(client);
    this.quiet.delete(client);
    room.clients.push(client);
    prepare(client);
    for (const bytes of messages) {
      // They have waited, so they come faster than they were sent.
      client._numMessagesLastSecond = 0;
      handle(() => room._onMessage(client, bytes));
    }
    if (closeCode !== undefined) room._onLeave(client, closeCode);
  }

  /** Ends the session of a player whose entity has come without its client. */
  async abandon(sessionId: string, prepare: (client: Client) => void): Promise<void> {
    const nothing = (): void => {};
    // Colyseus allows no reconnection to a client that has queued messages.
    const client = {
      sessionId,
      state: 0,
      _enqueuedMessages: [],
      raw: nothing,
      enqueueRaw: nothing,
      send: nothing,
      leave: nothing,
    };
    prepare(client);
    // Before 0.17, the second argument says whether the client consented.
    await this.room.onLeave?.(client, this.room._reservedSeats ? WITH_ERROR : false);
  }

  /** Closes a client's socket without the game's hooks. */
  sendOff(client: HostObject, code = CONSENTED, reason?: string): void {
    this.quiet.add(client);
    this.room._onLeave(client, CONSENTED);
    client.leave(code, reason);
  }

  private guardDoors(): void {
    const { room, sessions, invited, parked } = this;
    this.wrap("hasReservedSeat", (original, sessionId, token) => {
      const seat = this.seats[sessionId];
      if (invited.has(seat) && (!token || invited.get(seat)?.secret !== token)) return false;
      return original(sessionId, token);
    });
    this.wrap("_onJoin", async (original, client, ...rest) => {
      const { sessionId } = client;
      const visitor = invited.get(this.seats[sessionId]);
      sessions.add(sessionId);
      if (visitor) this.quiet.add(client);
      try {
        await original(client, ...rest);
      } catch (error) {
        if (!this.seats[sessionId] && !this.clients.some((other) => other.sessionId === sessionId))
          sessions.delete(sessionId);
        throw error;
      }
      if (!visitor || !room.clients.delete(client)) return;
      visitor.client = client;
      parked.set(client, visitor);
    });
    this.wrap("_onMessage", (original, client, bytes) => {
      const visitor = parked.size > 0 ? parked.get(client) : undefined;
      if (!visitor) return original(client, bytes);
      visitor.bytes += bytes.length + 64;
      if (visitor.bytes <= MAX_WAITING_BYTES) return visitor.messages.push(Buffer.from(bytes));
      return client.leave(WITH_ERROR, "too many messages are waiting for a crossing");
    });
    this.wrap("_onLeave", async (original, client, code, ...rest) => {
      const visitor = parked.get(client);
      if (!visitor) return original(client, code, ...rest);
      // Its entity may be on the way already, and then the game must hear of this.
      visitor.closeCode = code ?? WITH_ERROR;
      return visitor.onLost();
    });
    room._events.on("leave", ({ sessionId }: Client) => sessions.delete(sessionId));
  }

  private wrap(
    name: string,
    wrapper: (original: (...args: HostObject[]) => HostObject, ...args: HostObject[]) => unknown,
  ): void {
    const { room } = this;
    // `simulateLatency` replaces the prototype's method, at any time.
    const own = Object.hasOwn(room, name) ? room[name] : undefined;
    const original = (...args: unknown[]): unknown => (own ?? Object.getPrototypeOf(room)[name]).apply(room, args);
    room[name] = (...args: unknown[]): unknown => wrapper(original, ...args);
  }
}
