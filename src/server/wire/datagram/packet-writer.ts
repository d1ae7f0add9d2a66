/**
 * A packet, after Colyseus' code byte and sequence number:
 *
 *   check, patch number, time, crowded, reliable frames sent so far, last of its patch, two groups of updates
 *   group    count, (handle gap, same age [age], delta)*
 *
 * An update's age names its baseline: the client's values from that many patches ago, or with 0 its anchor,
 * the values that came reliably. The second group holds entities whose anchor the client has not confirmed yet.
 * A client that lacks a reliable frame skips that group, so its updates never become baselines.
 */
import { BitWriter, golombBits, lowestBit } from "../../../protocol/bits.js";
import { BASELINE_PATCHES, Code, PACKET_TICK_BITS } from "../../../protocol/constants.js";
import { grown, IntList } from "../../tables/arrays.js";
import { fillCheck } from "../check-byte.js";
import { Piece, type Pieces } from "../pieces.js";
import type { Stamps } from "../stamps.js";
import { Baseline, type DatagramChannel } from "./datagram-channel.js";

/** The columns of `PacketWriter.updates`. */
export enum Update {
  /** A piece that is not empty. */
  Delta,
  Age,
  Version,
  Row,
  Stride,
}

/** As a piece. It says that an age is the same as the last, or that no lane differs. */
export const ZERO_BIT = 1;
const MAX_AGE_BITS = 1 + golombBits(BASELINE_PATCHES, 1);
/** With a gap of up to this many bits, the gap and the age fit in one short piece. */
const MAX_SHORT_GAP = (Piece.MaxShort - MAX_AGE_BITS - 1) >> 1;

const NEW_AGES = Int32Array.from({ length: BASELINE_PATCHES + 1 }, (_, age) => {
  const out = new BitWriter();
  out.flag(true);
  out.golomb(age, 1);
  return (out.words[0] << Piece.LengthBits) | out.length;
});

/** Writes updates in the order of their handles. */
export class PacketWriter {
  /** By handle. */
  updates: Int32Array = new Int32Array(0);
  /** For each 32 handles, a mask for either group. All are 0 between packets. */
  private masks: Int32Array = new Int32Array(0);
  private readonly parts = new IntList();

  constructor(private readonly pieces: Pieces) {}

  /** An upper bound on a packet without its updates. The frame number may still go up by one. */
  static headerBits(packetBytes: number, frames: number): number {
    return 32 + PACKET_TICK_BITS + 34 + golombBits(frames + 2, 8) + 1 + 2 * golombBits(packetBytes * 8, 2);
  }

  reserve(handleCount: number): void {
    if (handleCount * Update.Stride <= this.updates.length) return;
    this.updates = grown(this.updates, handleCount * Update.Stride);
    this.masks = new Int32Array(2 * Math.ceil(this.updates.length / Update.Stride / 32));
  }

  /** An upper bound: the gap between handles is at most the handle. */
  bitsOf(handle: number, delta: number): number {
    return (golombBits(handle, 0) + MAX_AGE_BITS + this.pieces.bits(delta)) | 0;
  }

  /** Writes one packet from the start of a word, with `handles` from `from` up to `to`. */
  write(
    out: BitWriter,
    channel: DatagramChannel,
    { items: handles, length }: IntList,
    from: number,
    to: number,
    tick: number,
    { frames, stamps }: { frames: number; stamps: Stamps },
    isCrowded: boolean,
  ): void {
    const { masks } = this;
    const { baselines } = channel;
    const lastAnchor = channel.isActive ? (0 - channel.confirmedFrames) | 0 : 0x7fffffff;
    let doubtful = 0;
    for (let i = from; i < to; i++) {
      const handle = handles[i];
      const group = +(baselines[(handle << 2) | Baseline.Source] < lastAnchor);
      masks[((handle >> 5) << 1) | group] |= 1 << handle;
      doubtful = (doubtful + group) | 0;
    }
    const start = out.length;
    const noted = channel.notePacket(tick, frames, to - from - doubtful);
    out.write(Code.Patch | Code.Unreliable | (channel.sequence << 8), 32);
    out.write(tick & ~(-1 << PACKET_TICK_BITS), PACKET_TICK_BITS);
    stamps.writeToPacket(out);
    out.flag(isCrowded);
    out.golomb(frames, 8);
    out.flag(to === length);
    this.writeGroup(out, channel, 0, to - from - doubtful, noted);
    this.writeGroup(out, channel, 1, doubtful, -1);
    fillCheck(out, start, start + 24, 0);
  }

  /** Unless `noted` is -1, it lists the updates in the channel's ring from there on. */
  private writeGroup(out: BitWriter, { sent }: DatagramChannel, group: number, count: number, noted: number): void {
    out.golomb(count, 2);
    if (count === 0) return;
    this.parts.reserve(4 * count);
    const { updates, masks } = this;
    const { items: parts } = this.parts;
    const wrap = (sent.length - 1) | 0;
    let length = 0;
    let lastHandle = -1;
    let lastAge = 0;
    let into = noted | 0;
    for (let word = group, left = count; left > 0; word += 2) {
      let mask = masks[word];
      masks[word] = 0;
      for (; mask !== 0; mask &= (mask - 1) | 0, left = (left - 1) | 0) {
        const handle = ((word >> 1) << 5) | lowestBit(mask);
        const age = updates[(handle << 2) | Update.Age];
        const aged = age === lastAge ? ZERO_BIT : NEW_AGES[age];
        // The gap's Exp-Golomb code is `width` zeros, and then these bits.
        const distance = (handle - lastHandle) | 0;
        const width = 31 - Math.clz32(distance);
        const gap = ((distance ^ (1 << width)) << 1) | 1;
        if (width <= MAX_SHORT_GAP) {
          const bits = (gap | ((aged >> Piece.LengthBits) << (width + 1))) << width;
          parts[length++] = (bits << Piece.LengthBits) | (2 * width + 1 + (aged & Piece.LengthMask));
        } else {
          parts[length++] = width;
          parts[length++] = (gap << Piece.LengthBits) | (width + 1);
          parts[length++] = aged;
        }
        parts[length++] = updates[handle << 2];
        lastHandle = handle;
        lastAge = age;
        if (into < 0) continue;
        sent[into] = handle;
        sent[into | 1] = updates[(handle << 2) | Update.Version];
        into = (into + 2) & wrap;
      }
    }
    this.pieces.copyAll(parts, length, out);
  }
}
