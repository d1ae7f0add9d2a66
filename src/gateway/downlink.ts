import type { Socket } from "node:net";
import { performance } from "node:perf_hooks";
import { BatchWriter } from "./batches.js";
import { finishWriting } from "./handles.js";
import type { Kind } from "./protocol.js";

export const MAX_QUEUED_BYTES = 256 << 20;
/** Up to here the pipe plays the part of a socket's kernel buffer, and counts as nobody's backlog. */
const SLACK_BYTES = 8 << 20;
const SLACK_MS = 250;
/** After a pause of the room's own, a batch or two look old although the gateway has long confirmed them. */
const SLACK_BATCHES = 3;

export type Callback = (error?: Error) => void;

interface Sent {
  batch: Buffer;
  at: number;
  callbacks: Callback[];
}

/** The way from the room's process to one gateway: one write for each turn of the event loop. */
export class Downlink {
  /** The unconfirmed bytes while the gateway lags, and otherwise 0. */
  backlog = 0;
  private readonly writer = new BatchWriter();
  private readonly unconfirmed: Sent[] = [];
  private unconfirmedBytes = 0;
  private totalBytes = 0;
  private callbacks: Callback[] = [];
  private isScheduled = false;

  constructor(private readonly pipe: Socket) {
    // The gateway's end shows on its other pipe.
    pipe.on("error", () => {});
  }

  get isAwaitingGateway(): boolean {
    return this.unconfirmed.length > 0;
  }

  hasRoomFor(bytes: number): boolean {
    return this.unconfirmedBytes + this.writer.size + bytes <= MAX_QUEUED_BYTES;
  }

  /** The callback runs once the gateway has handed the payload to the client's socket. */
  post(kind: Kind, id: number, payload?: ArrayLike<number>, callback?: Callback): void {
    this.writer.add(kind, id, payload);
    if (callback) this.callbacks.push(callback);
    if (!this.isScheduled) this.schedule();
  }

  /** Rides along with the next batch, and so costs no write of its own. */
  postLazily(kind: Kind, id: number): void {
    this.writer.add(kind, id);
  }

  schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(() => {
      this.isScheduled = false;
      this.flush();
    });
  }

  confirm(batches: number): void {
    for (const { batch, callbacks } of this.unconfirmed.splice(0, batches)) {
      this.unconfirmedBytes -= batch.length;
      for (const callback of callbacks) process.nextTick(callback);
    }
    this.judgeLag();
  }

  end(): void {
    this.flush();
    this.pipe.end();
  }

  /** For `process.exit`, after which nothing asynchronous happens. */
  finishNow(): void {
    this.flush();
    const batches = this.unconfirmed.map(({ batch }) => batch);
    finishWriting(this.pipe, batches, this.totalBytes - this.unconfirmedBytes);
  }

  abandon(error: Error): void {
    this.pipe.destroy();
    const waiting = [...this.unconfirmed.splice(0).flatMap(({ callbacks }) => callbacks), ...this.callbacks.splice(0)];
    for (const callback of waiting) process.nextTick(callback, error);
    this.unconfirmedBytes = this.backlog = 0;
  }

  private flush(): void {
    if (this.writer.size === 0 || !this.pipe.writable) return;
    const batch = this.writer.take();
    this.unconfirmed.push({ batch, at: performance.now(), callbacks: this.callbacks });
    this.callbacks = [];
    this.unconfirmedBytes += batch.length;
    this.totalBytes += batch.length;
    this.pipe.write(batch);
    this.judgeLag();
  }

  private judgeLag(): void {
    const { unconfirmed, unconfirmedBytes } = this;
    const count = unconfirmed.length;
    const isLate = count > SLACK_BATCHES && unconfirmed[count - 1].at - unconfirmed[0].at > SLACK_MS;
    this.backlog = isLate || unconfirmedBytes > SLACK_BYTES ? unconfirmedBytes : 0;
  }
}
