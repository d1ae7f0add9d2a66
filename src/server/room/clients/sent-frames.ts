import { BitWriter } from "../../../protocol/bits.js";
import { Code } from "../../../protocol/constants.js";

/** A frame is kept until at least this much has followed it, in either measure. Colyseus notices a dead socket sooner. */
const KEPT_MS = 10_000;
const KEPT_BITS = 8 * (256 << 10);
const TIMING_BYTES = 8;

/**
 * A client's latest patches, for the reconnection after a drop that has lost some. No full state could stand in for
 * them in a room with `remember`, because only the client has the values that it last saw.
 * Each has its length in the four bytes before it. The class is its own writer, since each further object is a cache miss.
 */
export class SentFrames extends BitWriter {
  private frames = 0;
  private older = Buffer.alloc(0);

  /** Takes the frame that `out` ends with. Its timing prefix would be wrong on another socket. */
  add(out: BitWriter, start: number, patchMs: number): void {
    if (this.frames * patchMs >= KEPT_MS || this.length >= KEPT_BITS) {
      this.older = Buffer.from(this.bytes());
      if (this.length > 2 * KEPT_BITS) this.words = new Int32Array(0);
      this.frames = this.length = 0;
    }
    const body = 8 * (start + 1 + (out.words[start >> 2] & Code.Timed ? TIMING_BYTES : 0));
    this.write(1 + ((out.length - body + 7) >>> 3), 32);
    this.write(Code.Patch, 8);
    this.append(out.words, body, out.length - body);
    this.write(0, -this.length & 7);
    this.frames++;
  }

  /** Undefined unless it has that many. */
  last(count: number): Uint8Array[] | undefined {
    const bytes = Buffer.concat([this.older, this.bytes()]);
    const frames: Uint8Array[] = [];
    for (let at = 0; at < bytes.length; at += 4 + bytes.readUInt32LE(at))
      frames.push(bytes.subarray(at + 4, at + 4 + bytes.readUInt32LE(at)));
    return count >= 0 && count <= frames.length ? frames.slice(frames.length - count) : undefined;
  }
}
