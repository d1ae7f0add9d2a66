/**
 * Lane updates on an unreliable channel. A packet, after Colyseus' code byte and sequence number:
 *
 *   patch number, reliable frames sent so far, last of its patch, two groups of records
 *   group    count, (handle gap, same age [age], delta)*
 *
 * A record's age names its baseline: the client's values from that many patches ago, or with 0 its anchor,
 * the values that came reliably. The second group holds entities whose anchor the client has not confirmed yet.
 * A client that lacks a reliable frame skips that group, so its records never become baselines.
 */
import { ENTRY, Entry, LONG_AGO } from "../interest/entry.js";
import type { KnownList } from "../interest/known.js";
import { BitWriter, golombBits } from "../wire/bits.js";
import { BASELINE_PATCHES, Code } from "../wire/protocol.js";
import { IntList } from "../world/arrays.js";
import type { World } from "../world/world.js";
import { ABSOLUTE, Delta } from "./delta-layout.js";
import { type Encoder, toFrame, type UpdateChannel } from "./encoder.js";

/** Without an acknowledgement for this many patches, an entity or the whole client goes back to reliable frames. */
const STALL_PATCHES = 20;
const PROBE_PATCHES = 10;
/** The transport puts a length in front of each packet. */
const LENGTH_PREFIX_BYTES = 3;
const MAX_AGE_BITS = 1 + golombBits(BASELINE_PATCHES, 1);
/** What a reliable frame adds to an update that could not go in a packet. */
const DETOUR_BITS = 64;
/** A stalled reliable channel releases its acknowledgements in a burst. */
const MAX_ACK_CREDIT = 256;
const NEVER = -1;

class Baseline {
  /** The newest version that the client is sure to have, and the patch that carried it. */
  version = 0;
  tick = NEVER;
  sentVersion = 0;
  /** The reliable frame that last wrote the entity's lanes. */
  anchorFrame = 0;
  /** Whether the client may show values other than its anchor. */
  hasStrayed = false;
  unconfirmedSince = NEVER;
  /** The pending record: its delta's offset, its age and its place in the order. */
  offset = 0;
  age = 0;
  score = 0;

  constructor(readonly handle: number) {}
}

interface Packet {
  tick: number;
  frame: number;
  /** Handles and versions, alternating. */
  records: number[];
}

const out = new BitWriter();

export class DatagramChannel implements UpdateChannel {
  isActive = false;
  /** The updates that go in the reliable frame after all. */
  readonly detoured = new IntList();
  private isWelcome = false;
  private wantsActive = false;
  private readonly baselines: Baseline[] = [];
  private readonly packets = new Map<number, Packet>();
  private readonly pending: Baseline[] = [];
  private probe: { baseline: Baseline; slot: number } | undefined = undefined;
  private sequence = 0;
  private confirmedFrames = 0;
  private unansweredSince = NEVER;
  private ackCredit = MAX_ACK_CREDIT;

  constructor(
    private readonly world: World,
    private readonly encoder: Encoder,
    private readonly connection: { readonly known: KnownList; readonly frames: number },
    private readonly packetBytes: number,
    /** Acknowledgements from before this frame belong to an earlier state. */
    private readonly firstFrame: number,
  ) {}

  /** Returns false when acknowledgements come faster than packets can explain. Their content is never trusted. */
  acknowledge(ack: DataView): boolean {
    if (this.ackCredit < 1) return false;
    this.ackCredit--;
    const frames = ack.getUint32(0, true);
    const newest = ack.getUint16(4, true);
    if (frames < this.firstFrame || frames > this.connection.frames) return true;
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

  startPatch(): void {
    const { tick } = this.world;
    this.ackCredit = Math.min(MAX_ACK_CREDIT, this.ackCredit + 2);
    for (const [sequence, packet] of this.packets) {
      if (tick - packet.tick <= BASELINE_PATCHES) break;
      this.packets.delete(sequence);
    }
    if (this.unansweredSince !== NEVER && tick - this.unansweredSince > STALL_PATCHES) this.wantsActive = false;
    if (this.wantsActive !== this.isActive) this.switchOver();
  }

  /** Notes that the frame being written sets the entity's lanes. */
  anchor(handle: number, version: number, frame = this.connection.frames + 1): void {
    const baseline = new Baseline(handle);
    baseline.version = version;
    baseline.sentVersion = version;
    baseline.anchorFrame = frame;
    this.baselines[handle] = baseline;
  }

  /** Drops the entities whose newest version has been acknowledged since they were last looked at. */
  keepUnconfirmed(indexes: IntList): void {
    const { known } = this.connection;
    const { versions } = this.world.entities;
    let kept = 0;
    for (let i = 0; i < indexes.length; i++) {
      const index = indexes.items[i];
      const version = versions[known.slot(index)];
      if (this.baselines[known.handle(index)].version !== version) indexes.items[kept++] = index;
      else known.entries[known.entry(index) + Entry.Version] = version;
    }
    indexes.length = kept;
  }

  updateBits(index: number): number {
    const baseline = this.prepare(index);
    if (!baseline) return 0;
    if (!this.needsDetour(baseline)) return this.recordBits(baseline);
    const at = this.encoder.deltas.find(this.connection.known.slot(index), ABSOLUTE);
    return this.encoder.deltas.words[at + Delta.Bits] + DETOUR_BITS;
  }

  runBits(): number {
    return 0;
  }

  /** Two packets in a row always hold more than one could. */
  overheadBits(_count: number, bits: number): number {
    const packets = bits === 0 ? 0 : 2 * Math.ceil(bits / this.capacity) - 1;
    return this.encoder.overheadBits(0, 0) + packets * (this.packetBytes * 8 - this.capacity + 7);
  }

  /** Sorts this patch's updates into `detoured` and those that `send` will pack. */
  route(indexes: IntList, score: (index: number, waited: number) => number): void {
    const { known } = this.connection;
    const { tick, entities } = this.world;
    this.detoured.length = 0;
    for (let i = 0; i < indexes.length; i++) {
      const index = indexes.items[i];
      const baseline = this.prepare(index);
      if (!baseline) continue;
      const slot = known.slot(index);
      const version = entities.versions[slot];
      if (this.needsDetour(baseline)) {
        known.entries[known.entry(index) + Entry.Version] = version - LONG_AGO;
        this.anchor(baseline.handle, version);
        this.detoured.push(index);
        continue;
      }
      if (baseline.unconfirmedSince === NEVER) baseline.unconfirmedSince = tick;
      baseline.sentVersion = version;
      baseline.hasStrayed = true;
      baseline.score = score(index, tick - baseline.unconfirmedSince);
      known.entries[known.entry(index) + Entry.SentAt] = tick;
      this.pending.push(baseline);
      const { deltas, meter } = this.encoder;
      meter?.addDelta(deltas.writer, entities.shapes[slot], slot, deltas.words[baseline.offset + Delta.Key]);
    }
  }

  /**
   * While frames are reliable, one entity's values are repeated now and then, to learn whether packets get through
   * again. Picks that entity, and returns the bits that the budget must leave for it.
   */
  planProbe(hasUpdates: boolean, upToDateSlot: number): number {
    const { known } = this.connection;
    const { tick } = this.world;
    this.probe = undefined;
    if (this.isActive || !this.isWelcome || !hasUpdates || tick % PROBE_PATCHES !== 0) return 0;
    // The budget may hold others back, so every second probe takes an entity that it never does.
    const turn = tick / PROBE_PATCHES;
    const own = turn % 2 === 0 ? known.indexOf(upToDateSlot) : -1;
    const index = own >= 0 ? own : turn % known.length;
    const baseline = new Baseline(known.handle(index));
    baseline.anchorFrame = Number.MAX_SAFE_INTEGER;
    baseline.offset = this.encoder.deltas.find(known.slot(index), ABSOLUTE);
    const bits = this.recordBits(baseline);
    if (bits > this.capacity) return 0;
    this.probe = { baseline, slot: known.slot(index) };
    return bits + this.overheadBits(1, bits);
  }

  /** Call after the reliable updates. The probe goes only if it tells the client nothing new. */
  sendProbe(): void {
    if (!this.probe) return;
    const { baseline, slot } = this.probe;
    const version = this.connection.known.entries[baseline.handle * ENTRY + Entry.Version];
    if (version === this.world.entities.versions[slot]) this.pending.push(baseline);
  }

  /** Call once the reliable frame is counted. */
  send(packets: Uint8Array[]): void {
    const { pending, capacity } = this;
    let total = 0;
    for (const baseline of pending) total += this.recordBits(baseline);
    if (total > capacity) pending.sort((a, b) => b.score - a.score || a.handle - b.handle);
    for (let from = 0; from < pending.length; ) {
      let to = from;
      for (let bits = 0; to < pending.length; to++) {
        bits += this.recordBits(pending[to]);
        if (bits > capacity && to > from) break;
      }
      packets.push(this.pack(pending.slice(from, to), to === pending.length));
      from = to;
    }
    this.ackCredit += packets.length >> 3;
    pending.length = 0;
  }

  /** Room for records. The frame number may still go up by one. */
  private get capacity(): number {
    const counts = 2 * golombBits(this.packetBytes * 8, 2);
    const header = 24 + golombBits(this.world.tick, 8) + golombBits(this.connection.frames + 2, 8) + 1 + counts;
    return (this.packetBytes - LENGTH_PREFIX_BYTES) * 8 - header;
  }

  /** An upper bound: the gap between handles is at most the handle. */
  private recordBits({ handle, offset }: Baseline): number {
    return golombBits(handle, 0) + MAX_AGE_BITS + Math.max(1, this.encoder.deltas.words[offset + Delta.Bits]);
  }

  private needsDetour(baseline: Baseline): boolean {
    const hasStalled =
      baseline.unconfirmedSince !== NEVER && this.world.tick - baseline.unconfirmedSince > STALL_PATCHES;
    return hasStalled || this.recordBits(baseline) > this.capacity;
  }

  /** Picks the entity's delta, unless the client is known to be up to date. */
  private prepare(index: number): Baseline | undefined {
    const { known } = this.connection;
    const { deltas } = this.encoder;
    const slot = known.slot(index);
    const baseline = this.baselines[known.handle(index)];
    const gap = (this.world.entities.versions[slot] - baseline.version) | 0;
    if (gap === 0) return undefined;
    const age = baseline.tick === NEVER ? 0 : this.world.tick - baseline.tick;
    const key = age > BASELINE_PATCHES ? ABSOLUTE : deltas.keyFor(gap, 0);
    baseline.age = key === ABSOLUTE ? 0 : age;
    baseline.offset = deltas.find(slot, key);
    return baseline;
  }

  private pack(baselines: Baseline[], isLast: boolean): Uint8Array {
    const { tick } = this.world;
    const frame = this.connection.frames;
    this.sequence = (this.sequence + 1) & 0xffff;
    out.length = 0;
    out.write(Code.Patch | Code.Unreliable, 8);
    out.write(this.sequence, 16);
    out.golomb(tick, 8);
    out.golomb(frame, 8);
    out.flag(isLast);
    baselines.sort((a, b) => a.handle - b.handle);
    const confirmed = baselines.filter(({ anchorFrame }) => anchorFrame <= this.confirmedFrames);
    this.writeGroup(confirmed);
    this.writeGroup(baselines.filter(({ anchorFrame }) => anchorFrame > this.confirmedFrames));

    const records: number[] = [];
    for (const { handle, sentVersion } of confirmed) records.push(handle, sentVersion);
    this.packets.delete(this.sequence);
    this.packets.set(this.sequence, { tick, frame, records });
    if (this.isActive && this.unansweredSince === NEVER) this.unansweredSince = tick;
    return toFrame(out);
  }

  private writeGroup(baselines: readonly Baseline[]): void {
    const { words } = this.encoder.deltas;
    let nextHandle = 0;
    let lastAge = 0;
    out.golomb(baselines.length, 2);
    for (const { handle, age, offset } of baselines) {
      out.golomb(handle - nextHandle);
      if (out.flag(age !== lastAge)) out.golomb(age, 1);
      // An empty delta still has to be said: the client may be showing a later value that was undone.
      if (words[offset + Delta.Bits] === 0) out.write(0, 1);
      else out.append(words, offset + Delta.Words, words[offset + Delta.Bits]);
      nextHandle = handle + 1;
      lastAge = age;
    }
  }

  private confirm(sequence: number): void {
    const packet = this.packets.get(sequence);
    if (!packet) return;
    const { records, tick, frame } = packet;
    for (let i = 0; i < records.length; i += 2) {
      const baseline = this.baselines[records[i]];
      if (baseline.anchorFrame > frame || baseline.tick >= tick) continue;
      baseline.version = records[i + 1];
      baseline.tick = tick;
      baseline.unconfirmedSince = baseline.version === baseline.sentVersion ? NEVER : tick + 1;
    }
    records.length = 0;
  }

  private switchOver(): void {
    const { known, frames } = this.connection;
    this.isActive = this.wantsActive;
    this.unansweredSince = NEVER;
    for (const packet of this.packets.values()) packet.records.length = 0;
    for (let index = 0; index < known.length; index++) {
      const at = known.entry(index) + Entry.Version;
      if (this.isActive) this.anchor(known.handle(index), known.entries[at], frames);
      else if (this.baselines[known.handle(index)].hasStrayed) known.entries[at] -= LONG_AGO;
    }
    if (!this.isActive) this.packets.clear();
  }
}
