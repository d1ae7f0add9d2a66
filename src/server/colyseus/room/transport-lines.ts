/** What a transport must do differently on Colyseus 0.16, 0.17 and 0.18. */
import type { IncomingMessage } from "node:http";
import * as colyseus from "@colyseus/core";
import type { HostObject } from "../schema/instances.js";

/** Older lines lack some of these exports, so none can be imported by name. */
const core: HostObject = colyseus;
const is016 = core.connectClientToRoom === undefined;
const JOINING = 0;
const JOINED = 1;
const WITH_ERROR = 4002;

export const hasBeforeUpgrade = core.runBeforeUpgrade !== undefined;
/** The code that answers the SDK's latency probe, from 0.17 on. */
export const PING_CODE: number | undefined = core.Protocol.PING;

export interface QueuingClient {
  sessionId: string;
  state: number;
  readonly _enqueuedMessages?: Uint8Array[];
  _afterNextPatchQueue?: unknown[];
  raw(bytes: Uint8Array, options?: colyseus.ISendOptions): void;
}

function enqueueBefore018(client: QueuingClient, bytes: Uint8Array, options?: colyseus.ISendOptions): void {
  if (options?.afterNextPatch) client._afterNextPatchQueue?.push([client, [bytes]]);
  else if (is016 ? client.state === JOINING : client.state !== JOINED) client._enqueuedMessages?.push(bytes);
  else client.raw(bytes, options);
}

/** Sends a message now, after the join or after the next patch. */
export const enqueue: typeof enqueueBefore018 = core.enqueueClientRaw ?? enqueueBefore018;

/** Must be called while the socket is still in this process, which alone knows the peer's address. */
export function authContextOf({ headers, socket }: IncomingMessage, query: URLSearchParams): colyseus.AuthContext {
  const token = query.get("_authToken");
  const { remoteAddress } = socket;
  if (core.createAuthContext) return core.createAuthContext({ headers, token, remoteAddress });
  const context: HostObject = {
    headers: is016 ? headers : new Headers(headers as Record<string, string>),
    token: token ?? core.getBearerToken(headers.authorization),
    ip: headers["x-real-ip"] ?? headers["x-forwarded-for"] ?? remoteAddress,
  };
  return context;
}

export function runBeforeUpgrade(handler: unknown, url: string, context: unknown): Promise<Response | undefined> {
  return core.runBeforeUpgrade(handler, url, context);
}

export async function takeSeat(
  client: QueuingClient,
  roomId: string | undefined,
  query: URLSearchParams,
  context: colyseus.AuthContext,
): Promise<void> {
  const room = core.matchMaker.getLocalRoomById(roomId);
  const reconnectionToken = query.get("reconnectionToken");
  if (!is016) {
    const skipHandshake = query.has("skipHandshake");
    return core.connectClientToRoom(room, client, context, { reconnectionToken, skipHandshake });
  }
  if (!room?.hasReservedSeat(client.sessionId, reconnectionToken)) throw new Error("seat reservation expired.");
  return room._onJoin(client, context);
}

/** The close code after a failed join. It tells the SDK whether another try is worthwhile. */
export function refusalCode(query: URLSearchParams): number {
  if (is016 || !query.get("reconnectionToken")) return WITH_ERROR;
  return core.isDevMode ? core.CloseCode.MAY_TRY_RECONNECT : core.CloseCode.FAILED_TO_RECONNECT;
}
