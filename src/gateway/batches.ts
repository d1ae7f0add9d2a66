/** A batch is its own length and then records: a byte for the kind, a number, the payload's length, the payload. */
import { type Kind, NOTHING } from "./protocol.js";

const BATCH_HEAD = 4;
const RECORD_HEAD = 9;
const SLAB_BYTES = 256 << 10;

function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Cuts batches from slabs and never reuses one, since a pipe keeps the bytes that it could not write yet. */
export class BatchWriter {
  private slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
  private view = viewOf(this.slab);
  private start = 0;
  private end = BATCH_HEAD;

  /** The bytes of the records added since the last `take`. */
  get size(): number {
    return this.end - this.start - BATCH_HEAD;
  }

  add(kind: Kind, id: number, payload: ArrayLike<number> = NOTHING): void {
    const { length } = payload;
    if (this.end + RECORD_HEAD + length > this.slab.length) this.moveToNewSlab(RECORD_HEAD + length);
    const { view, end } = this;
    view.setUint8(end, kind);
    view.setUint32(end + 1, id, true);
    view.setUint32(end + 5, length, true);
    this.slab.set(payload, end + RECORD_HEAD);
    this.end = end + RECORD_HEAD + length;
  }

  /** Needs at least one record. */
  take(): Buffer {
    const batch = this.slab.subarray(this.start, this.end);
    batch.writeUInt32LE(batch.length);
    this.start = this.end;
    this.end += BATCH_HEAD;
    // One huge batch must not keep its memory for as long as small ones take to fill the rest.
    if (batch.length > 4 * SLAB_BYTES) this.moveToNewSlab(0);
    return batch;
  }

  private moveToNewSlab(extra: number): void {
    const used = this.end - this.start;
    const slab = Buffer.allocUnsafeSlow(Math.max(SLAB_BYTES, 2 * used + extra));
    slab.set(this.slab.subarray(this.start, this.end));
    this.slab = slab;
    this.view = viewOf(slab);
    this.start = 0;
    this.end = used;
  }
}

export interface RecordSink {
  /** The payload may be kept. */
  onRecord(kind: Kind, id: number, payload: Buffer): void;
  onBatchEnd?(): void;
}

/** Puts a pipe's chunks together, and hands on whole batches only. */
export class BatchReader {
  private chunks: Buffer[] = [];
  private held = 0;
  private needed = BATCH_HEAD;

  constructor(private readonly sink: RecordSink) {}

  read(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.held += chunk.length;
    if (this.held < this.needed) return;
    const bytes = this.chunks.length === 1 ? chunk : Buffer.concat(this.chunks, this.held);
    const view = viewOf(bytes);
    let at = 0;
    for (;;) {
      this.held = bytes.length - at;
      this.needed = this.held < BATCH_HEAD ? BATCH_HEAD : view.getUint32(at, true);
      if (this.held < this.needed) break;
      this.readRecords(bytes, view, at + BATCH_HEAD, at + this.needed);
      at += this.needed;
    }
    this.chunks = this.held > 0 ? [bytes.subarray(at)] : [];
  }

  private readRecords(bytes: Buffer, view: DataView, start: number, end: number): void {
    for (let at = start; at < end; ) {
      const from = at + RECORD_HEAD;
      const to = from + view.getUint32(at + 5, true);
      this.sink.onRecord(bytes[at], view.getUint32(at + 1, true), to > from ? bytes.subarray(from, to) : NOTHING);
      at = to;
    }
    this.sink.onBatchEnd?.();
  }
}
