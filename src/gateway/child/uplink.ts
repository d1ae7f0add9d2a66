import type { Socket } from "node:net";
import { performance } from "node:perf_hooks";
import { BatchWriter } from "../batches.js";
import type { Kind } from "../protocol.js";

/** Waking the room costs it as much as dozens of inputs do, so a busy gateway writes only this often. */
const INTERVAL_MS = 8;
/** A quiet gateway saves up this many writes, and so adds no delay. */
const BURST = 4;

/** The way from a gateway to the room's process. */
export class Uplink {
  private readonly writer = new BatchWriter();
  private isScheduled = false;
  private nextWriteAt = 0;

  constructor(private readonly pipe: Socket) {
    // The room's end shows on the other pipe, after its last batch.
    pipe.on("error", () => {});
  }

  post(kind: Kind, id: number, payload?: Uint8Array): void {
    this.writer.add(kind, id, payload);
    if (this.isScheduled) return;
    this.isScheduled = true;
    const now = performance.now();
    const due = Math.max(this.nextWriteAt, now - BURST * INTERVAL_MS);
    this.nextWriteAt = due + INTERVAL_MS;
    if (due > now) setTimeout(this.flush, Math.ceil(due - now));
    else setImmediate(this.flush);
  }

  readonly flush = (): void => {
    this.isScheduled = false;
    if (this.writer.size > 0) this.pipe.write(this.writer.take());
  };
}
