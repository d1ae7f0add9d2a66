/**
 * This folder owns all that touches a Colyseus room, client or transport beyond its documented surface. It takes the
 * host's objects, on any line. It gives plain functions that work on every line.
 */

import { getMessageBytes } from "@colyseus/core";
import {
  ACK_BYTES,
  ACK_TYPE,
  Code,
  MARKER,
  RESYNC_BYTES,
  RESYNC_TYPE,
  VERSION_TYPE,
  WIRE_VERSION,
} from "../../../protocol/constants.js";
import { failure, show } from "../../model/report.js";
import { int32At } from "../../tables/arrays.js";
import { type HostObject, IS_SCHEMA_5 } from "../schema/instances.js";

/** What the serializer needs of a client. Every Colyseus `Client` fits. */
export interface InterestClient {
  sessionId: string;
  state: number;
  raw(bytes: Uint8Array): void;
  rawUnreliable?(bytes: Uint8Array): void;
  view?: object;
  userData?: HostObject;
  auth?: HostObject;
}

/** What our decoder adds to the message that confirms a join. */
export interface Confirmation {
  /** Undefined without the decoder. */
  version: number | undefined;
  /** The last frame that it has read, or 0. */
  lastFrame: number;
}

export const JOINING = 0;
export const JOINED = 1;
const OPEN = 1;
const CLOSE_WITH_ERROR = 4002;

export function messageFrame(type: string | number, payload: unknown): Uint8Array {
  return Buffer.from((getMessageBytes as HostObject).raw(Code.Message, type, payload));
}

/** Tells a decoder of another release why it gets the stock wire. */
export function versionNotice(): Uint8Array {
  return Buffer.of(...bytesPrefix(VERSION_TYPE), WIRE_VERSION);
}

function bytesPrefix(type: string): Buffer {
  return Buffer.of(Code.MessageBytes, 0xa0 | type.length, ...Buffer.from(type));
}

export function joinFrame(serializerId: string, handshake: Uint8Array | undefined): Uint8Array {
  return Buffer.from((getMessageBytes as HostObject)[Code.Join]("token", serializerId, handshake));
}

/** Bytes that the client's socket has accepted but not yet written, where the transport tells. */
export function bufferedBytes(client: HostObject): number {
  const { ref } = client;
  if (typeof ref?.bufferedAmount === "number") return ref.bufferedAmount;
  // Bun and uWebSockets wrap their socket, and keep `readyState` on the client.
  if (client.readyState !== OPEN) return 0;
  try {
    return ref?.ws?.getBufferedAmount?.() ?? 0;
  } catch {
    // uWebSockets throws once the socket has closed, which the client may not have heard yet.
    return 0;
  }
}

/** The SDKs before 0.18 cannot read a datagram, whatever the transport offers. */
export function takesDatagrams(client: InterestClient): boolean {
  return IS_SCHEMA_5 && client.rawUnreliable !== undefined;
}

export function isRoomClient(client: HostObject): boolean {
  return typeof client.enqueueRaw === "function";
}

export function lastInputOf(client: HostObject): number {
  return client._inputBuffer?.ackSeq ?? 0;
}

export function disconnect(client: HostObject, reason: string): void {
  client.leave?.(CLOSE_WITH_ERROR, reason);
}

/**
 * Calls back when Colyseus hands a plugin its room, which it does once for every room. A plugin's `onCreate` is skipped
 * in the first room of a class with `onUncaughtException`, and runs twice in a subclass of an earlier room's class.
 */
export function onRoomAssigned(plugin: object, callback: (room: object) => void): void {
  let assigned: object | undefined;
  const set = (room: HostObject): void => {
    if (room === assigned) return;
    assigned = room;
    try {
      callback(room);
    } catch (error) {
      // Colyseus disposes of a room that fails in `onCreate`, but leaves the timers running of one that fails here.
      room.onCreate = (): never => {
        throw error;
      };
    }
  };
  Object.defineProperty(plugin, "room", { get: () => assigned, set, configurable: true });
}

/** A connection, as far as it takes messages that must wait. */
export interface Mailbox {
  readonly client: InterestClient;
  readonly isHeldBack: boolean;
  readonly events: Uint8Array[];
  eventBytes: number;
}

/** The room's methods that send `afterNextPatch` messages: the first before 0.18, and the others from then on. */
const FLUSHES = ["_dequeueAfterPatchMessages", "_flushPendingClientFrames", "_flushAfterPatchBroadcasts"];

/** Returns the function that gives the client its `raw` back. */
function divert(mailbox: Mailbox): () => void {
  const client: HostObject = mailbox.client;
  const own = Object.getOwnPropertyDescriptor(client, "raw");
  client.raw = (bytes: Uint8Array): void => {
    mailbox.events.push(bytes);
    mailbox.eventBytes += bytes.length;
  };
  return () => (own ? Object.defineProperty(client, "raw", own) : delete client.raw);
}

const attachedRooms = new WeakSet<object>();

export class HostRoom {
  constructor(private readonly room: HostObject) {
    if (typeof room?.setSerializer !== "function") {
      throw failure(`attach() got ${show(room)}, not a room. Call attach(this) inside your Room class.`);
    }
  }

  get patchMs(): number | undefined {
    return this.room.patchRate || undefined;
  }

  get isPatchedByHand(): boolean {
    return this.room.patchRate === null || this.room.patchRate === 0;
  }

  /** Each assignment to `room.state` installs a new stock serializer, so ours takes its place every time. */
  install(serializer: { id: string; reset(state: never): void }): void {
    const { room } = this;
    if (attachedRooms.has(room)) {
      throw failure("this room has an InterestSerializer already. Put all collections in one.");
    }
    attachedRooms.add(room);
    const setSerializer = room.setSerializer.bind(room);
    room.setSerializer = (next: HostObject): void => setSerializer(next.id === "schema" ? serializer : next);
    if (room._serializer?.id !== "schema") return;
    serializer.reset(room.state as never);
    setSerializer(serializer);
  }

  /** Gives the room a method that the matchmaker can call from any process. Clients cannot reach it. */
  expose(name: string, method: (argument: never) => unknown): void {
    Object.defineProperty(this.room, name, { value: method });
  }

  /** Whether the room still expects this session to connect or reconnect. */
  holdsSeat(sessionId: string): boolean {
    return (this.room._reservedSeats ?? this.room.reservedSeats)?.[sessionId] !== undefined;
  }

  /** Fires when a client has left for good, after any time allowed for reconnecting. */
  onLeave(callback: (sessionId: string) => void): void {
    this.room._events?.on("leave", (client: InterestClient) => callback(client.sessionId));
  }

  /**
   * Calls back once the room's own `onDispose` has finished. Schema 5 keeps a state for as long as any of its views
   * lives, so a state that still leads to its room, and through that to a view, is never freed.
   */
  onDisposed(callback: () => void): void {
    this.room._events?.on("disconnect", callback);
  }

  /** A client that is held back has not had the patch, so its `afterNextPatch` messages wait with its events. */
  holdMessagesFor(mailboxes: () => readonly Mailbox[] | undefined): void {
    const { room } = this;
    for (const name of FLUSHES) {
      const flush = room[name];
      if (!flush) continue;
      room[name] = (): void => {
        const restorers =
          mailboxes()
            ?.filter(({ isHeldBack }) => isHeldBack)
            .map(divert) ?? [];
        try {
          flush.call(room);
        } finally {
          for (const restore of restorers) restore();
        }
      };
    }
  }

  /**
   * Calls back when a client confirms its join, just before Colyseus sends it the full state. Colyseus reads only
   * that message's first byte. A client that `admit` refuses stays unconfirmed.
   */
  onConfirmation(admit: (client: InterestClient, confirmation: Confirmation) => boolean): void {
    this.intercept((client, bytes) => {
      if (bytes?.[0] !== Code.Join || client.state !== JOINING) return false;
      return !admit(client, { version: bytes[1] === MARKER ? bytes[2] : undefined, lastFrame: int32At(bytes, 3) });
    });
  }

  /** One that `accept` refuses goes the ordinary way, and counts against the room's rate limit. */
  onAck(accept: (client: InterestClient, bytes: Uint8Array, at: number) => boolean): void {
    this.onOwnMessage(ACK_TYPE, ACK_BYTES, accept);
  }

  onResync(accept: (client: InterestClient) => boolean): void {
    this.onOwnMessage(RESYNC_TYPE, RESYNC_BYTES, accept);
  }

  /** Takes the plugin's own messages ahead of the room's rate limit, which is sized for the game's. */
  private onOwnMessage(
    type: string,
    length: number,
    accept: (client: InterestClient, bytes: Uint8Array, at: number) => boolean,
  ): void {
    const { room } = this;
    const prefix = bytesPrefix(type);
    // A message without a handler disconnects its sender. 0.16 has one kind of handler for all messages.
    (room.onMessageBytes ?? room.onMessage)?.call(room, type, () => {});
    this.intercept((client, bytes) => {
      let isOurs = bytes?.length === prefix.length + length;
      for (let i = 0; isOurs && i < prefix.length; i++) isOurs = bytes[i] === prefix[i];
      return isOurs && accept(client, bytes, prefix.length);
    });
  }

  /** The room gets the messages that `takes` does not. */
  private intercept(takes: (client: InterestClient, bytes: Uint8Array) => boolean): void {
    const { room } = this;
    // `simulateLatency` replaces the prototype's, at any time.
    const own = Object.hasOwn(room, "_onMessage") ? room._onMessage : undefined;
    room._onMessage = (client: InterestClient, bytes: Uint8Array): void => {
      if (!takes(client, bytes)) (own ?? Object.getPrototypeOf(room)._onMessage).call(room, client, bytes);
    };
  }
}
