/** The user's say on an upgrade, which has to come before the socket leaves this process. */
import { type IncomingMessage, type OutgoingHttpHeaders, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { AuthContext } from "@colyseus/core";
import { runBeforeUpgrade } from "../server/colyseus/room/transport-lines.js";
import type { GatewayOptions, Verdict } from "./options.js";

const UNAUTHORIZED = 401;
const OWN_HEADERS = /^(connection|content-length)$/i;

export interface Refusal {
  status: number;
  body?: string | Buffer;
  headers?: [name: string, value: OutgoingHttpHeaders[string]][];
}

export const UNAVAILABLE: Refusal = { status: 503 };

type Verifier = NonNullable<GatewayOptions["verifyClient"]>;

function verify(verifyClient: Verifier, req: IncomingMessage): Promise<Refusal | undefined> {
  return new Promise((resolve) => {
    const done: Verdict = (isAllowed, status, body, headers) =>
      resolve(isAllowed ? undefined : { status: status || UNAUTHORIZED, body, headers: Object.entries(headers ?? {}) });
    const result = verifyClient({ origin: req.headers.origin as string, secure: false, req }, done);
    if (verifyClient.length < 2) done(Boolean(result));
  });
}

export async function findRefusal(
  { beforeUpgrade, verifyClient }: GatewayOptions,
  request: IncomingMessage,
  context: AuthContext,
): Promise<Refusal | undefined> {
  const response = beforeUpgrade && (await runBeforeUpgrade(beforeUpgrade, request.url ?? "/", context));
  if (!response) return verifyClient && verify(verifyClient, request);
  return { status: response.status, body: Buffer.from(await response.arrayBuffer()), headers: [...response.headers] };
}

export function refuse(stream: Duplex, { status, body = STATUS_CODES[status] ?? "", headers = [] }: Refusal): void {
  const lines = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? ""}`,
    "Connection: close",
    `Content-Length: ${Buffer.byteLength(body)}`,
    ...headers.filter(([name]) => !OWN_HEADERS.test(name)).map(([name, value]) => `${name}: ${value}`),
  ];
  stream.write(`${lines.join("\r\n")}\r\n\r\n`);
  stream.end(body, () => stream.destroy());
}
