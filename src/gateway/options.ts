import type { Server as HttpServer, IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { availableParallelism } from "node:os";
import { Server as TlsServer } from "node:tls";
import type { AuthContext } from "@colyseus/core";
import { failure, show } from "../server/model/report.js";
import type { GatewaySettings } from "./protocol.js";

export type Verdict = (isAllowed: boolean, status?: number, message?: string, headers?: OutgoingHttpHeaders) => void;

export interface GatewayOptions {
  /** Child processes that hold the sockets. Default: one for each core but the room's, at most 4. */
  processes?: number;
  /** A plain HTTP server to share. TLS must end in a proxy. */
  server?: HttpServer;
  /** The largest message that a client may send, in bytes; 0 allows any. Default 4,096. */
  maxPayload?: number;
  /** A client whose socket is further behind than this is cut off. Default 16 MiB. */
  maxBufferedBytes?: number;
  /** Milliseconds between pings; 0 sends none. Default 3,000. */
  pingInterval?: number;
  /** Unanswered pings after which a client is cut off. Default 2. */
  pingMaxRetries?: number;
  /** As in `ws`. The gateways do the compressing. */
  perMessageDeflate?: boolean | object;
  /** As in `ws`. */
  path?: string;
  /** As in `ws`: return the verdict, or declare the second parameter and call it. Runs in the room's process. */
  verifyClient?(info: { origin: string; secure: boolean; req: IncomingMessage }, done: Verdict): unknown;
  /** Colyseus 0.18: return a `Response` to answer with it instead of upgrading. */
  beforeUpgrade?(request: Request, context: Readonly<AuthContext>): unknown;
}

const MAX_PROCESSES = 64;
const MAX_DEFAULT_PROCESSES = 4;
const MAX_INT32 = 2 ** 31 - 1;
const NAMES: readonly (keyof GatewayOptions)[] = [
  "processes",
  "server",
  "maxPayload",
  "maxBufferedBytes",
  "pingInterval",
  "pingMaxRetries",
  "perMessageDeflate",
  "path",
  "verifyClient",
  "beforeUpgrade",
];
/** @colyseus/tools 0.16 passes this to `initializeTransport`, and has mounted it on the server already. */
const IGNORED = "app";

function wholeNumber(name: string, value: number, min: number, max: number): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw failure(`GatewayTransport's ${name} is ${show(value)}. Use a whole number from ${min} to ${max}.`);
}

export function readOptions(options: GatewayOptions): { processes: number; settings: GatewaySettings } {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || name === IGNORED || NAMES.some((known) => known === name)) continue;
    throw failure(`GatewayTransport has no option "${name}". It takes ${NAMES.join(", ")}.`);
  }
  for (const name of ["verifyClient", "beforeUpgrade"] as const) {
    if (options[name] === undefined || typeof options[name] === "function") continue;
    throw failure(`GatewayTransport's ${name} is ${show(options[name])}. Pass a function.`);
  }
  if (options.server instanceof TlsServer) {
    throw failure(
      "GatewayTransport got an HTTPS server, but a TLS session cannot move to another process. " +
        "End TLS in a proxy, and pass a plain HTTP server or none.",
    );
  }
  const spareCores = Math.min(Math.max(availableParallelism() - 1, 1), MAX_DEFAULT_PROCESSES);
  return {
    processes: wholeNumber("processes", options.processes ?? spareCores, 1, MAX_PROCESSES),
    settings: {
      maxPayload: wholeNumber("maxPayload", options.maxPayload ?? 4096, 0, MAX_INT32),
      maxBufferedBytes: wholeNumber("maxBufferedBytes", options.maxBufferedBytes ?? 16 << 20, 1, MAX_INT32),
      pingInterval: wholeNumber("pingInterval", options.pingInterval ?? 3000, 0, MAX_INT32),
      pingMaxRetries: wholeNumber("pingMaxRetries", options.pingMaxRetries ?? 2, 0, MAX_INT32),
      perMessageDeflate: options.perMessageDeflate ?? false,
      path: options.path,
    },
  };
}
