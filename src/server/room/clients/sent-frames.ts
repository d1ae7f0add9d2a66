import { BitWriter } from "../../../protocol/bits.js";
import { Code } from "../../../protocol/constants.js";
import { IntList } from "../../tables/arrays.js";

/** A frame is kept until at least this much has followed it, in either measure. Colyseus notices a dead socket sooner. */
const KEPT_MS = 10_000;
const KEPT_BITS = 8 * (256 << 10);
const TIMING_BYTES = 8;

class Batch {
  readonly out = new BitWriter();
  /** In bytes. */
  readonly ends = new IntList();

  frames(): Uint8Array[] {
    const bytes = Buffer.from(this.out.bytes());
    return Array.from(this.ends.view(), (end, i) => bytes.subarray(i === 0 ? 0 : this.ends.items[i - 1], end));
  }
}

/**
 * A client's latest patches, for the reconnection after a drop that has lost some. No full state could stand in for
 * them in a room with `remember`, because only the client has the values that it last saw.
 */
export class SentFrames {
  private older = new Batch();
  private newer = new Batch();

  /** Takes the frame that `out` ends with. Its timing prefix would be wrong on another socket. */
  add(out: BitWriter, start: number, patchMs: number): void {
    if (this.newer.ends.length * patchMs >= KEPT_MS || this.newer.out.length >= KEPT_BITS) {
      this.older = this.newer;
      this.newer = new Batch();
    }
    const { out: kept, ends } = this.newer;
    const body = 8 * (start + 1 + (out.words[start >> 2] & Code.Timed ? TIMING_BYTES : 0));
    kept.write(Code.Patch, 8);
    kept.append(out.words, body, out.length - body);
    kept.write(0, -kept.length & 7);
    ends.push(kept.length >> 3);
  }

  /** Undefined unless it has that many. */
  last(count: number): Uint8Array[] | undefined {
    const frames = [...this.older.frames(), ...this.newer.frames()];
    return count >= 0 && count <= frames.length ? frames.slice(frames.length - count) : undefined;
  }
}
