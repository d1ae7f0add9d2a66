import type { BenchClient } from "./systems/system.js";

const MESSAGE_BYTES = 17;
const TIMED = 0x80;
const PREFIXED_BYTES = 9;
const TYPE = "__interest";
const PREFIX = [MESSAGE_BYTES, 0xa0 | TYPE.length, ...Buffer.from(TYPE)];

/** A round trip of 100 ms. */
export const ACK_DELAY_PATCHES = 2;

export type Ack = [client: BenchClient, message: Uint8Array];

/**
 * Writes what a client on a link without loss would acknowledge, from the packets' headers alone.
 * Hundreds of real decoders would push the server's data out of the cache. The sampled ones confirm its bytes.
 */
export class Acknowledger {
  private frames = 0;
  private newest = 0;
  private applied = 0;
  private isDue = false;

  noteFrame(frame: Uint8Array): void {
    // A timing prefix alone is no frame.
    if (frame[0] & TIMED && frame.length === PREFIXED_BYTES) return;
    if (this.frames++ === 0) this.isDue = true;
  }

  notePacket(packet: Uint8Array): void {
    this.newest = packet[1] | (packet[2] << 8);
    this.applied = (this.applied << 1) | 1;
    this.isDue = true;
  }

  /** One is due after the full state, and after each patch's packets. */
  take(): Uint8Array | undefined {
    if (!this.isDue) return undefined;
    this.isDue = false;
    const message = Buffer.allocUnsafe(PREFIX.length + 10);
    message.set(PREFIX);
    message.writeUInt32LE(this.frames, PREFIX.length);
    message.writeUInt16LE(this.newest, PREFIX.length + 4);
    message.writeInt32LE(this.applied, PREFIX.length + 6);
    return message;
  }
}
