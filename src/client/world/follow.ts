/**
 * This folder owns a client's part in crossing from one zone of a world to the next. It takes the zones' messages. It
 * gives `followWorld`, which moves the SDK's room from socket to socket. Nothing else in the client imports it.
 */

import { CROSSING_TYPE } from "../../protocol/constants.js";
import type { PairItems } from "../reconcile.js";
import { DecodeError, type SdkObject } from "../sdk/classes.js";
import type { Negotiation } from "../sdk/negotiation.js";
import type { Transcoder } from "../transcoder.js";
import { joinTimelines } from "./timelines.js";

/** Colyseus' code for a failure of the application. */
const ERROR_CODE = 526;
/** Half of the time after which a zone disconnects a client that has not answered. */
const CONNECT_MS = 5000;

interface Handlers {
  onmessage(event: unknown): void;
  onclose(event: unknown): void;
  onerror(event: unknown): void;
}

/** What the old zone's two answers to a "go" do. */
interface Crossing {
  attempt: number;
  onEnd(): void;
  onStay(): void;
}

function nothing(): void {}

/** Each zone numbers the items of an array or a set in its own way, but all have them in the same order. */
const pairByPlace: PairItems = (before, after, pair) => {
  const former = before.contents();
  after.contents().forEach((item, at) => void pair(former[at], item));
};

/** The SDK of 0.16 copies its handlers onto the socket when it connects. */
function listen(connection: SdkObject, handlers: Partial<Handlers>): void {
  Object.assign(connection.events, handlers);
  if (connection.transport.ws) Object.assign(connection.transport.ws, handlers);
}

/** Keeps a room, its state and its callbacks while the player moves through a world's zones. Returns the room. */
export function followWorld<Room extends object>(client: object, joined: Room): Room {
  const room: SdkObject = joined;
  if (typeof (client as SdkObject)?.consumeSeatReservation !== "function" || !room?.connection)
    throw new DecodeError(
      'followWorld() needs the Client and its room: followWorld(client, await client.join("world")).',
    );
  // The build shortens these names, which it can only where they have types.
  const { transcoder, negotiation }: { transcoder: Transcoder; negotiation: Negotiation } = room.serializer ?? {};
  if (!transcoder) throw new DecodeError("followWorld() needs registerInterest() before joining.");
  if (room.serializer.followsWorld) return joined;
  room.serializer.followsWorld = true;
  transcoder.pairItems = pairByPlace;
  const own: Handlers = Object.assign({}, room.connection.events);
  let crossing: Crossing | undefined;

  room.onMessage(CROSSING_TYPE, ({ stage, attempt, seat }: SdkObject) => {
    if (stage === "invite") connect(attempt, seat);
    else if (crossing && crossing.attempt === attempt) (stage === "crossed" ? crossing.onEnd : crossing.onStay)();
  });
  return joined;

  function connect(attempt: number, seat: object): void {
    if (!negotiation.isCompact) {
      room.onError.invoke(
        ERROR_CODE,
        'colyseus-interest: followWorld() needs the compact wire. Give the room wire: "auto" or "compact".',
      );
      return;
    }
    const from = room.connection;
    const asked: Crossing = { attempt, onEnd: nothing, onStay: () => (crossing = undefined) };
    const isCurrent = (): boolean => crossing === asked && from.isOpen;
    const giveUp = (): void => {
      clearTimeout(timer);
      if (isCurrent()) room.send(CROSSING_TYPE, { stage: "stay", attempt });
    };
    const timer = setTimeout(giveUp, CONNECT_MS);
    crossing = asked;
    (client as SdkObject).consumeSeatReservation(seat).then((next: SdkObject) => {
      clearTimeout(timer);
      if (next.reconnection) next.reconnection.enabled = false;
      if (isCurrent()) sayGo(attempt, next);
      else next.connection.close();
    }, giveUp);
  }

  function sayGo(attempt: number, next: SdkObject): void {
    const from = room.connection;
    const to = next.connection;
    const { send, close: closeOld } = from;
    const { onclose } = from.events;
    // In a browser, this also ends the SDK's watch on the network.
    const release = to.events.onclose;
    const received: unknown[] = [];
    const sent: Uint8Array[] = [];
    let closed: unknown;

    const finish = (): void => {
      crossing = undefined;
      from.send = send;
      from.close = closeOld;
    };
    const stay = (): void => {
      finish();
      listen(from, { onclose });
      listen(to, { onmessage: nothing, onclose: release });
      if (to.isOpen) to.close();
      // The other zone has handled none of them.
      for (const bytes of from.isOpen ? sent : []) from.send(bytes);
    };
    const end = (): void => {
      finish();
      listen(from, { onmessage: nothing, onerror: nothing, onclose: from.interestRelease ?? nothing });
      Object.assign(room, { connection: to, roomId: next.roomId, reconnectionToken: next.reconnectionToken });
      const close = (event: unknown): void => {
        release(event);
        own.onclose(event);
      };
      to.interestRelease = release;
      listen(to, { onmessage: own.onmessage, onerror: own.onerror, onclose: close });
      joinTimelines(transcoder);
      for (const event of received) own.onmessage(event);
      if (closed) close(closed);
    };

    room.send(CROSSING_TYPE, { stage: "go", attempt });
    crossing = { attempt, onEnd: end, onStay: stay };
    from.send = (bytes: Uint8Array): void => {
      sent.push(new Uint8Array(bytes));
      if (to.isOpen) to.send(bytes);
    };
    // The game is leaving, whichever zone has the player by now.
    from.close = (...how: unknown[]): void => {
      closeOld.apply(from, how);
      to.close(how[0], how[1]);
    };
    listen(to, {
      onmessage: (event) => received.push(event),
      onerror: nothing,
      onclose(event) {
        closed = event;
        from.send = send;
        if (from.isOpen) room.send(CROSSING_TYPE, { stage: "stay", attempt });
        from.send = (bytes: Uint8Array): unknown => sent.push(new Uint8Array(bytes));
      },
    });
    listen(from, {
      onclose(event) {
        // The new zone speaks only once it has the player.
        if (received.length > 0) return end();
        stay();
        onclose(event);
      },
    });
  }
}
