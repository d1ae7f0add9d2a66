import { EventEmitter } from "node:events";
import { failure, type Reporter, show } from "../server/model/report.js";
import { type Callback, type Downlink, MAX_QUEUED_BYTES } from "./downlink.js";
import type { Latency } from "./latency.js";
import { encodeClose, Kind, NOTHING } from "./protocol.js";

const OPEN = 1;
const CLOSING = 2;
const CLOSED = 3;
const MAX_CONTROL_BYTES = 125;
const MAX_REASON_BYTES = MAX_CONTROL_BYTES - 2;

/** Colyseus 0.16 sends some frames as plain arrays. */
type Data = string | ArrayBuffer | ArrayBufferView | readonly number[];

function bytesOf(data: Data): ArrayLike<number> {
  if (data instanceof Uint8Array || Array.isArray(data)) return data;
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return Buffer.from(data as string);
}

function isSendableCloseCode(code: number): boolean {
  const isStandard = code >= 1000 && code <= 1014 && (code < 1004 || code > 1006);
  return Number.isInteger(code) && (isStandard || (code >= 3000 && code <= 4999));
}

/**
 * A client's `ref`: the part of a `ws` WebSocket that rooms use, for a socket that lives in a gateway.
 * Emits `message`, `ping`, `pong`, `error` and `close`.
 */
export class GatewaySocket extends EventEmitter {
  readyState = OPEN;
  /** As the gateway last reported it. */
  ownBacklog = 0;

  constructor(
    private readonly id: number,
    private readonly link: Downlink,
    private readonly latency: Latency,
    private readonly reporter: Reporter,
    private readonly uncount: () => void,
  ) {
    super();
  }

  /** A gateway that lags holds up all its clients, so its queue counts for each. */
  get bufferedAmount(): number {
    return this.ownBacklog + this.link.backlog;
  }

  send(data: Data, options?: { binary?: boolean } | Callback, callback?: Callback): void {
    if (typeof options === "function") {
      this.send(data, undefined, options);
    } else if (this.readyState === OPEN) {
      this.post((options?.binary ?? typeof data !== "string") ? Kind.Binary : Kind.Text, bytesOf(data), callback);
    } else if (callback) {
      process.nextTick(callback, failure("the frame was not sent, because the client's socket is no longer open."));
    }
  }

  ping(data: Data | Callback = NOTHING): void {
    const isCallback = typeof data === "function";
    const payload = isCallback ? NOTHING : bytesOf(data);
    if (payload.length > MAX_CONTROL_BYTES) {
      throw failure(`a ping has ${payload.length} bytes. WebSockets allow ${MAX_CONTROL_BYTES}.`);
    }
    if (this.readyState === OPEN) this.post(Kind.Ping, payload, isCallback ? data : undefined);
  }

  close(code?: number, reason?: string | Buffer): void {
    if (this.readyState !== OPEN) return;
    const bytes = Buffer.from(reason ?? "");
    if (code !== undefined && !isSendableCloseCode(code)) {
      throw failure(`${show(code)} is no close code that a WebSocket can send. Use 1000, or one from 3000 to 4999.`);
    }
    if (bytes.length > MAX_REASON_BYTES) {
      throw failure(`a close reason has ${bytes.length} bytes. WebSockets allow ${MAX_REASON_BYTES}.`);
    }
    this.readyState = CLOSING;
    this.post(Kind.Close, encodeClose(code, bytes));
  }

  terminate(): void {
    if (this.readyState === CLOSED) return;
    this.readyState = CLOSING;
    this.link.post(Kind.Terminate, this.id);
  }

  onClosed(code: number, reason: Buffer): void {
    this.readyState = CLOSED;
    this.ownBacklog = 0;
    this.uncount();
    this.emit("close", code, reason);
  }

  private post(kind: Kind, payload: ArrayLike<number>, callback?: Callback): void {
    if (this.latency.isActive) this.postLater(kind, new Uint8Array(payload), callback);
    else this.postNow(kind, payload, callback);
  }

  /** Apart from `post`, where the closure would cost every frame an allocation. */
  private postLater(kind: Kind, copy: Uint8Array, callback?: Callback): void {
    this.latency.delay(() => this.postNow(kind, copy, callback));
  }

  private postNow(kind: Kind, payload: ArrayLike<number>, callback?: Callback): void {
    if (this.link.hasRoomFor(payload.length)) {
      this.link.post(kind, this.id, payload, callback);
      return;
    }
    const cause = `over ${MAX_QUEUED_BYTES} bytes were waiting for its gateway. Send less at once, or raise processes.`;
    this.reporter.once(`a client was disconnected, because ${cause}`);
    this.terminate();
    if (callback) process.nextTick(callback, failure(`the frame was not sent, because ${cause}`));
  }
}
