/** The lanes of a frame: for each entity a mask, and how far each masked code has moved, all as varints. */
import { LAST_SPECIAL, UNSET } from "../../protocol/scalar.js";

const double = new Float64Array(1);
const halves = new Uint32Array(double.buffer);

/** Such a code is followed by its value. */
export function isUncoded(code: number): boolean {
  return code <= LAST_SPECIAL && code !== UNSET;
}

export class LaneWriter {
  private bytes = new Uint8Array(1024);
  length = 0;

  unsigned(value: number): void {
    if (this.length + 5 > this.bytes.length) {
      const bytes = new Uint8Array(2 * this.bytes.length);
      bytes.set(this.bytes);
      this.bytes = bytes;
    }
    let left = value >>> 0;
    for (; left > 0x7f; left >>>= 7) this.bytes[this.length++] = left | 0x80;
    this.bytes[this.length++] = left;
  }

  signed(value: number): void {
    this.unsigned((value << 1) ^ (value >> 31));
  }

  double(value: number): void {
    double[0] = value;
    this.unsigned(halves[0]);
    this.unsigned(halves[1]);
  }

  take(): Uint8Array {
    const bytes = this.bytes.slice(0, this.length);
    this.length = 0;
    return bytes;
  }
}

export class LaneReader {
  private at = 0;

  constructor(private readonly bytes: Uint8Array) {}

  get hasMore(): boolean {
    return this.at < this.bytes.length;
  }

  unsigned(): number {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.bytes[this.at++];
      value |= (byte & 0x7f) << shift;
      if (!(byte >= 0x80)) return value;
    }
  }

  signed(): number {
    const value = this.unsigned();
    return (value >>> 1) ^ -(value & 1);
  }

  double(): number {
    halves[0] = this.unsigned();
    halves[1] = this.unsigned();
    return double[0];
  }
}
