import { BASELINE_PATCHES } from "../protocol/constants.js";
import { grown } from "../tables/arrays.js";

/** Without an acknowledgement for this many patches, an entity or the whole client goes back to reliable frames. */
export const STALL_PATCHES = 20;
export const NEVER = -1;
/** A stalled reliable channel releases its acknowledgements in a burst. */
const MAX_ACK_CREDIT = 256;

/** The columns of `DatagramChannel.baselines`. */
export enum Baseline {
  /** -1 for a free handle. */
  Slot,
  /** The newest version that the client is sure to have, and the patch that carried it. */
  Version,
  Tick,
  SentVersion,
  /** The reliable frame that last wrote the entity's lanes. */
  AnchorFrame,
  /** Whether the client may show values other than its anchor. */
  HasStrayed,
  UnconfirmedSince,
  Stride = 8,
}

interface Packet {
  tick: number;
  frame: number;
  /** Handles and versions, alternating. */
  updates: number[];
}

/** What one client has confirmed of the packets that it was sent. Packets name entities by handles, which last. */
export class DatagramChannel {
  baselines: Int32Array = new Int32Array(0);
  handleCount = 0;
  isActive = false;
  isWelcome = false;
  confirmedFrames = 0;
  private wantsActive = false;
  private readonly freeHandles: number[] = [];
  private readonly packets = new Map<number, Packet>();
  private sequence = 0;
  private unansweredSince = NEVER;
  private ackCredit = MAX_ACK_CREDIT;

  /** Acknowledgements from before `firstFrame` belong to an earlier state. */
  constructor(private readonly firstFrame: number) {}

  /** Returns false when acknowledgements come faster than packets can explain. Their content is never trusted. */
  acknowledge(ack: DataView, framesSent: number): boolean {
    if (this.ackCredit < 1) return false;
    this.ackCredit--;
    const frames = ack.getUint32(0, true);
    const newest = ack.getUint16(4, true);
    if (frames < this.firstFrame || frames > framesSent) return true;
    this.confirmedFrames = Math.max(this.confirmedFrames, frames);
    // The SDK drops whatever is not newer than the last packet it saw, which may be a stray one.
    if (((newest - this.sequence) << 16) >> 16 > 0) this.sequence = newest;
    if (!this.isWelcome || this.packets.has(newest)) {
      this.isWelcome = true;
      this.wantsActive = true;
      this.unansweredSince = NEVER;
    }
    for (let mask = ack.getUint32(6, true), back = 0; mask !== 0; mask >>>= 1, back++) {
      if (mask & 1) this.confirm((newest - back) & 0xffff);
    }
    return true;
  }

  startPatch(tick: number): void {
    this.ackCredit = Math.min(MAX_ACK_CREDIT, this.ackCredit + 2);
    for (const [sequence, packet] of this.packets) {
      if (tick - packet.tick <= BASELINE_PATCHES) break;
      this.packets.delete(sequence);
    }
    if (this.unansweredSince !== NEVER && tick - this.unansweredSince > STALL_PATCHES) this.wantsActive = false;
    if (this.wantsActive === this.isActive) return;
    this.isActive = this.wantsActive;
    this.unansweredSince = NEVER;
    for (const packet of this.packets.values()) packet.updates = [];
    if (!this.isActive) this.packets.clear();
  }

  take(slot: number): number {
    const handle = this.freeHandles.pop() ?? this.handleCount++;
    this.baselines = grown(this.baselines, this.handleCount * Baseline.Stride);
    this.baselines[handle * Baseline.Stride] = slot;
    return handle;
  }

  free(handle: number): void {
    this.baselines[handle * Baseline.Stride] = -1;
    this.freeHandles.push(handle);
  }

  /** Notes that this reliable frame sets the entity's lanes. */
  anchor(handle: number, version: number, frame: number): void {
    const { baselines } = this;
    const at = handle * Baseline.Stride;
    baselines[at + Baseline.Version] = version;
    baselines[at + Baseline.Tick] = NEVER;
    baselines[at + Baseline.SentVersion] = version;
    baselines[at + Baseline.AnchorFrame] = frame;
    baselines[at + Baseline.HasStrayed] = 0;
    baselines[at + Baseline.UnconfirmedSince] = NEVER;
  }

  /** Returns its sequence number. */
  notePacket(tick: number, frame: number, updates: number[]): number {
    this.sequence = (this.sequence + 1) & 0xffff;
    this.packets.delete(this.sequence);
    this.packets.set(this.sequence, { tick, frame, updates });
    if (this.isActive && this.unansweredSince === NEVER) this.unansweredSince = tick;
    return this.sequence;
  }

  /** A client acknowledges a long burst in parts. */
  noteBurst(packets: number): void {
    this.ackCredit += packets >> 3;
  }

  private confirm(sequence: number): void {
    const packet = this.packets.get(sequence);
    if (!packet || packet.updates.length === 0) return;
    const { baselines } = this;
    const { updates, tick, frame } = packet;
    for (let i = 0; i < updates.length; i += 2) {
      const at = updates[i] * Baseline.Stride;
      if (baselines[at + Baseline.AnchorFrame] > frame || baselines[at + Baseline.Tick] >= tick) continue;
      baselines[at + Baseline.Version] = updates[i + 1];
      baselines[at + Baseline.Tick] = tick;
      baselines[at + Baseline.UnconfirmedSince] =
        updates[i + 1] === baselines[at + Baseline.SentVersion] ? NEVER : tick + 1;
    }
    packet.updates = [];
  }
}
