export type FrameKind = "join" | "reliable" | "datagram";

export interface Frame {
  client: number;
  /** `join` is the first frame of a new connection. */
  kind: FrameKind;
  bytes: Uint8Array;
}

const KINDS: FrameKind[] = ["join", "reliable", "datagram"];
const HEADER_BYTES = 6;
/** Only a broadcast gets this far, and would take minutes to decode. */
const MAX_BYTES = 32 << 20;

/** What the sampled clients were sent. It is one buffer, so that it burdens no collector and has a known size. */
export class Recording {
  private buffer = Buffer.allocUnsafeSlow(1 << 16);
  /** Where each patch ends. Patch 0 holds the first joins. */
  private readonly ends: number[] = [];
  private readonly pending: Frame[] = [];

  get patches(): number {
    return this.ends.length;
  }

  get heldBytes(): number {
    return this.buffer.length + 8 * this.ends.length;
  }

  /** The copying waits for `endPatch`, outside the timed part. */
  add(frame: Frame): void {
    this.pending.push(frame);
  }

  endPatch(): void {
    const frames = this.pending.splice(0);
    let at = this.ends.at(-1) ?? 0;
    if (at > MAX_BYTES) return;
    for (const { client, kind, bytes } of frames) {
      const end = at + HEADER_BYTES + bytes.length;
      if (end > this.buffer.length) this.buffer = Buffer.concat([this.buffer], 2 * end);
      this.buffer[at] = client;
      this.buffer[at + 1] = KINDS.indexOf(kind);
      this.buffer.writeUInt32LE(bytes.length, at + 2);
      this.buffer.set(bytes, at + HEADER_BYTES);
      at = end;
    }
    this.ends.push(at);
  }

  *framesOf(patch: number): Generator<Frame> {
    const { buffer, ends } = this;
    for (let at = patch === 0 ? 0 : ends[patch - 1]; at < ends[patch]; ) {
      const end = at + HEADER_BYTES + buffer.readUInt32LE(at + 2);
      yield { client: buffer[at], kind: KINDS[buffer[at + 1]], bytes: buffer.subarray(at + HEADER_BYTES, end) };
      at = end;
    }
  }
}
