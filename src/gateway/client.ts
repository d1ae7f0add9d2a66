import { getMessageBytes, type ISendOptions, Protocol } from "@colyseus/core";
import { enqueue, type QueuingClient } from "../server/colyseus/room/transport-lines.js";
import type { Callback } from "./downlink.js";
import type { GatewaySocket } from "./socket.js";

const JOINING = 0;
const JOINED = 1;
const AS_BINARY = { binary: true };

/** A Colyseus `Client` on a gateway. It always goes through `ref`, which Colyseus replaces on a reconnection. */
export class GatewayClient implements QueuingClient {
  readonly id: string;
  state = JOINING;
  /** Colyseus sets this once the client has confirmed its join. */
  _joinedAt: number | undefined = undefined;
  _numMessagesLastSecond = 0;
  _lastMessageTime = 0;
  private enqueued: Uint8Array[] | undefined = [];

  constructor(
    public sessionId: string,
    public ref: GatewaySocket,
  ) {
    this.id = sessionId;
  }

  /**
   * Colyseus sends these when the join is confirmed, and then deletes the property. Deleting an own one would make V8
   * look up all of the client's others by name, for every frame and input.
   */
  get _enqueuedMessages(): Uint8Array[] | undefined {
    if (this._joinedAt === undefined || !this.enqueued) return this.enqueued;
    queueMicrotask(() => {
      this.enqueued = undefined;
    });
    return this.state === JOINED ? this.enqueued : undefined;
  }

  get readyState(): number {
    return this.ref.readyState;
  }

  raw(bytes: Uint8Array, _options?: ISendOptions, callback?: Callback): void {
    this.ref.send(bytes, AS_BINARY, callback);
  }

  enqueueRaw(bytes: Uint8Array, options?: ISendOptions): void {
    enqueue(this, bytes, options);
  }

  send(type: string | number, message?: unknown, options?: ISendOptions): void {
    this.enqueueRaw(getMessageBytes.raw(Protocol.ROOM_DATA, type, message), options);
  }

  sendBytes(type: string | number, bytes: Uint8Array, options?: ISendOptions): void {
    this.enqueueRaw(getMessageBytes.raw(Protocol.ROOM_DATA_BYTES, type, undefined, bytes), options);
  }

  error(code: number, message = "", callback?: Callback): void {
    this.raw(getMessageBytes[Protocol.ERROR](code, message), undefined, callback);
  }

  leave(code?: number, reason?: string): void {
    this.ref.close(code, reason);
  }

  /** Colyseus' former name for `leave`. */
  close(code?: number, reason?: string): void {
    this.leave(code, reason);
  }

  toJSON(): object {
    return { sessionId: this.sessionId, readyState: this.readyState };
  }
}
