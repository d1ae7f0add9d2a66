import { type AuthContext, debugAndPrintError } from "@colyseus/core";
import { PING_CODE, refusalCode, takeSeat } from "../server/colyseus/room/transport-lines.js";
import { GatewayClient } from "./client.js";
import type { GatewaySocket } from "./socket.js";

/** The path ends in the ids of the process and the room. A proxy may have put more in front. */
const ROOM_ID = /\/[\w-]+\/([\w-]+)$/;
const PROBE_MS = 1000;
const NORMAL_CLOSURE = 1000;

/** The SDK measures a server's latency on a connection that names no room. */
function answerProbe(socket: GatewaySocket, code: number): void {
  const timer = setTimeout(() => socket.close(NORMAL_CLOSURE), PROBE_MS);
  socket.on("message", () => socket.send([code])).once("close", () => clearTimeout(timer));
}

/** Leads a new WebSocket to its reserved seat, or tells it why not. */
export async function join(socket: GatewaySocket, url: URL, context: AuthContext): Promise<void> {
  socket.on("error", (error: Error) => debugAndPrintError(error.message));
  const query = url.searchParams;
  const sessionId = query.get("sessionId") ?? "";
  const roomId = ROOM_ID.exec(url.pathname)?.[1];
  if (!sessionId && !roomId && PING_CODE !== undefined) return answerProbe(socket, PING_CODE);
  const client = new GatewayClient(sessionId, socket);
  try {
    await takeSeat(client, roomId, query, context);
  } catch (thrown) {
    const error = (thrown ?? new Error("the join failed")) as Error & { code: number };
    debugAndPrintError(error);
    client.error(error.code, error.message);
    socket.close(refusalCode(query));
  }
}
