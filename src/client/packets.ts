import type { BitReader } from "../protocol/bits.js";
import { ACK_BYTES, BASELINE_PATCHES, PACKET_TICK_BITS, PACKET_TIME_BITS } from "../protocol/constants.js";
import type { Stamp } from "./drawing/timeline.js";
import { expectEnd, type FrameReader } from "./frames.js";
import type { LaneReader } from "./lanes.js";
import type { Entity } from "./nodes.js";

/** An acknowledgement covers 32 packets, so this many leave room for losses between them. */
const PACKETS_PER_ACK = 16;

/** Reads datagrams, and keeps what to acknowledge. */
export class PacketReader {
  wantsAck = false;
  /** Of the last packet that was applied. Only the differences between recent ticks are exact. */
  readonly stamp: Stamp;
  private tick = 0;
  /** The packets since then. */
  private passed = 0;
  /** The time between the last two patches that had packets. */
  private gap = 0;
  private newest = 0;
  /** Bit n says that the packet n before the newest was applied. */
  private applied = 0;
  private pending = 0;
  private readonly firstFrame: number;

  constructor(private readonly frames: FrameReader) {
    this.firstFrame = frames.frame;
    this.stamp = { ...frames.stamp };
  }

  /** Returns nothing unless the packet was applied. */
  read(input: BitReader, sequence: number): Stamp | undefined {
    const { stamp } = this;
    const ticks = (input.read(PACKET_TICK_BITS) - this.tick) & ~(-1 << PACKET_TICK_BITS);
    const tick = this.tick + ticks;
    const expected = stamp.time + Math.round(ticks * stamp.step);
    const bits = input.flag() ? 32 : PACKET_TIME_BITS;
    const time = expected + (((input.read(bits) - expected) << (32 - bits)) >> (32 - bits));
    const isCrowded = input.flag();
    const frame = input.golomb(8);
    const endsPatch = input.flag();
    const advance = (sequence - this.newest) & 0xffff;
    this.applied = advance < 32 ? this.applied << advance : 0;
    this.newest = sequence;
    // An earlier patch's packets are still unacknowledged if its last one was lost.
    this.wantsAck = endsPatch || (this.pending > 0 && tick !== this.tick) || this.pending >= PACKETS_PER_ACK;
    this.pending++;
    this.passed += advance;
    if (frame < this.firstFrame) return undefined;

    const records: [Entity, LaneReader][] = [];
    if (!this.readGroup(input, tick, frame, records)) return undefined;
    if (frame <= this.frames.frame) {
      if (!this.readGroup(input, tick, frame, records)) return undefined;
      expectEnd(input);
    }
    // A pause may have lasted for any number of rounds of the tick's bits.
    const elapsed = time - stamp.time;
    const isSteady = ticks > 0 && this.tick > 0 && elapsed < stamp.step * (2 ** PACKET_TICK_BITS - 8);
    if (isSteady) stamp.step = elapsed / ticks;
    // The lost ones are taken to have come as often as the last.
    stamp.lost = Math.max(0, Math.min((this.passed - 1) * this.gap, elapsed - stamp.step));
    if (isSteady) this.gap = elapsed / this.passed;
    stamp.time = time;
    stamp.isCrowded = isCrowded;
    this.passed = 0;
    this.tick = tick;
    this.applied |= 1;
    for (const [entity, lanes] of records) this.apply(entity, lanes, tick);
    return stamp;
  }

  takeAck(): Uint8Array {
    const ack = new DataView(new ArrayBuffer(ACK_BYTES));
    ack.setUint32(0, this.frames.frame, true);
    ack.setUint16(4, this.newest, true);
    ack.setUint32(6, this.applied, true);
    this.pending = 0;
    this.wantsAck = false;
    return new Uint8Array(ack.buffer);
  }

  /** Returns false if a reliable frame has overtaken a record. Its handle may mean another entity by now. */
  private readGroup(input: BitReader, tick: number, frame: number, records: [Entity, LaneReader][]): boolean {
    for (let count = input.golomb(2), handle = -1, age = 0; count > 0; count--) {
      handle += input.golomb() + 1;
      if (input.flag()) age = input.golomb(1);
      const entity = this.frames.byHandle[handle];
      if (!entity || entity.anchorFrame > frame) return false;
      const base = age === 0 ? entity : entity.baselines?.find((baseline) => baseline.tick === tick - age)?.codes;
      if (!base) return false;
      const lanes = base.fork();
      lanes.readDelta(input);
      records.push([entity, lanes]);
    }
    return true;
  }

  private apply(entity: Entity, lanes: LaneReader, tick: number): void {
    entity.baselines ??= [];
    // After a pause, a tick may have the number of the last one before it.
    if (entity.baselines[entity.baselines.length - 1]?.tick === tick) entity.baselines.pop();
    entity.baselines.push({ tick, codes: lanes });
    while (entity.baselines[0].tick < tick - BASELINE_PATCHES) entity.baselines.shift();
    if (!entity.isKnown) return;
    for (let lane = 0; lane < entity.layout.lanes.length; lane++) {
      const value = lanes.value(lane);
      if (Object.is(value, entity.shown(lane))) continue;
      entity.override(lane, value);
      this.frames.update(entity, 1 << lane);
    }
  }
}
