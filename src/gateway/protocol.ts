/** What the room's process and a gateway say to each other. */
import type { IncomingHttpHeaders } from "node:http";

/** One pipe for each direction, so that a failed write never discards what is still to be read. */
export const TO_GATEWAY_FD = 3;
export const TO_ROOM_FD = 4;

/** A record is a kind, a number and a payload. The number is a connection's id, unless the kind says otherwise. */
export enum Kind {
  Binary,
  Text,
  Ping,
  Pong,
  /** To the gateway: start the closing handshake. To the room: the connection has ended. */
  Close,
  /** Follows a share of a client's input. The room sends it back, which lets the next share through. */
  Receipt,

  // To the gateway only.
  Terminate,
  /** Only makes a batch to confirm. Its number is 0, which no connection has. */
  Probe,

  // To the room only.
  Ready,
  Open,
  /** The payload is the message of an error on this connection. */
  Error,
  /** The payload is the number of bytes that the client's socket has yet to write. */
  Backlog,
  /** The client was cut off for its backlog. */
  Overflow,
  /** A client is waiting for its receipts. */
  Hurry,
  /** The number is a count of batches that the gateway has worked through. */
  Done,
}

export const NOTHING = Buffer.alloc(0);
/** Stands for a missing close code. */
const NO_CODE = 0;

/** A gateway's command line argument. */
export interface GatewaySettings {
  maxPayload: number;
  maxBufferedBytes: number;
  pingInterval: number;
  pingMaxRetries: number;
  perMessageDeflate: boolean | object;
  path?: string;
}

/** Travels with a socket on Node's own channel, the only one that can carry it. */
export interface Handover {
  id: number;
  request: { method?: string; url?: string; headers: IncomingHttpHeaders };
  /** What was read past the request's end, in base 64. */
  head: string;
}

export function encodeClose(code: number | undefined, reason: Uint8Array): Buffer {
  const payload = Buffer.allocUnsafe(2 + reason.length);
  payload.writeUInt16LE(code ?? NO_CODE);
  payload.set(reason, 2);
  return payload;
}

export function decodeClose(payload: Buffer): [code: number | undefined, reason: Buffer] {
  const code = payload.readUInt16LE();
  return [code === NO_CODE ? undefined : code, payload.subarray(2)];
}

export function encodeCount(count: number): Buffer {
  const payload = Buffer.allocUnsafe(6);
  payload.writeUIntLE(count, 0, 6);
  return payload;
}

export function decodeCount(payload: Buffer): number {
  return payload.readUIntLE(0, 6);
}
