/**
 * Lane updates on an unreliable channel. A packet, after Colyseus' code byte and sequence number:
 *
 *   check, patch number, reliable frames sent so far, last of its patch, two groups of updates
 *   group    count, (handle gap, same age [age], delta)*
 *
 * An update's age names its baseline: the client's values from that many patches ago, or with 0 its anchor,
 * the values that came reliably. The second group holds entities whose anchor the client has not confirmed yet.
 * A client that lacks a reliable frame skips that group, so its updates never become baselines.
 */
import { Hot } from "../capture/entity-table.js";
import type { World } from "../capture/world.js";
import { type BitWriter, golombBits } from "../protocol/bits.js";
import { BASELINE_PATCHES, Code } from "../protocol/constants.js";
import { DeltaKey, keyFor, maxGapOf } from "../schedule/delta-keys.js";
import type { Plan } from "../schedule/plan.js";
import type { Priorities } from "../schedule/priorities.js";
import { grown, IntList } from "../tables/arrays.js";
import { keyOfFloat, Sorter } from "../tables/sort.js";
import type { ClientView } from "../visibility/client-view.js";
import type { Distances } from "../visibility/distances.js";
import { LONG_AGO, Pair } from "../visibility/known-list.js";
import type { Sighting } from "../visibility/sighting.js";
import { Verdict } from "../visibility/verdicts.js";
import { Baseline, type DatagramChannel, NEVER, STALL_PATCHES } from "./datagram-channel.js";
import type { Deltas } from "./deltas.js";
import type { Meter } from "./meter.js";
import type { Pieces } from "./pieces.js";
import { seal } from "./seal.js";

const PROBE_PATCHES = 10;
/** The transport puts a length in front of each packet. */
const LENGTH_PREFIX_BYTES = 3;
const MAX_AGE_BITS = 1 + golombBits(BASELINE_PATCHES, 1);
/** What a reliable frame adds to an update that could not go in a packet. */
const DETOUR_BITS = 64;

export interface DatagramParts {
  world: World;
  distances: Distances;
  sighting: Sighting;
  plan: Plan;
  pieces: Pieces;
  deltas: Deltas;
  priorities: Priorities;
}

/** Plans and writes the packets of the client at hand. */
export class Datagrams {
  /** By row: its handle. */
  private handles: Int32Array = new Int32Array(0);
  /** By handle: the pending update's piece and age, and the number of its packet plus 1. */
  private updates: Int32Array = new Int32Array(0);
  private readonly pending = new IntList();
  private readonly sorter = new Sorter();
  private channel!: DatagramChannel;
  private view!: ClientView;
  private frames = 0;
  private capacity = 0;
  private probeRow = -1;

  constructor(
    private readonly parts: DatagramParts,
    private readonly packetBytes: number,
  ) {}

  /** While packets are in use, the known list holds the versions that the client has confirmed. */
  begin(channel: DatagramChannel, view: ClientView, frames: number): void {
    const { sighting, world } = this.parts;
    const { known } = view;
    const wasActive = channel.isActive;
    this.channel = channel;
    this.view = view;
    this.frames = frames;
    this.pending.length = 0;
    this.probeRow = -1;
    const counts = 2 * golombBits(this.packetBytes * 8, 2);
    // The frame number may still go up by one.
    const header = 32 + golombBits(world.tick, 8) + golombBits(frames + 2, 8) + 1 + counts;
    this.capacity = (this.packetBytes - LENGTH_PREFIX_BYTES) * 8 - header;
    channel.startPatch(world.tick);
    this.handles = grown(this.handles, known.length);
    this.updates = grown(this.updates, 3 * channel.handleCount);
    const { handles } = this;
    const { baselines, isActive } = channel;
    for (let handle = 0; handle < channel.handleCount; handle++) {
      const at = handle * Baseline.Stride;
      if (baselines[at] < 0) continue;
      const row = sighting.rowOf(baselines[at]);
      handles[row] = handle;
      if (isActive && !wasActive) channel.anchor(handle, known.get(row, Pair.Version), frames);
      if (!isActive && !wasActive) continue;
      const hasStrayed = !isActive && baselines[at + Baseline.HasStrayed] !== 0;
      known.setVersion(row, baselines[at + Baseline.Version] - (hasStrayed ? LONG_AGO : 0));
    }
  }

  /** Picks each due entity's delta, and gives its length. */
  price(updateBits: Int32Array): void {
    const { plan, deltas, pieces, world } = this.parts;
    const { due, keys, dueCount } = plan;
    const { baselines } = this.channel;
    const { tick, table } = world;
    const { handles, updates } = this;
    const { hastened } = this.parts.sighting;
    const maxGap = maxGapOf(table.depth);
    for (let i = 0; i < dueCount; i++) {
      updateBits[i] = 0;
      if (keys[i] === DeltaKey.None) continue;
      const handle = handles[due[i]];
      const at = handle * Baseline.Stride;
      const slot = baselines[at];
      const age = baselines[at + Baseline.Tick] === NEVER ? 0 : tick - baselines[at + Baseline.Tick];
      const gap = (table.hot[slot * Hot.Stride] - baselines[at + Baseline.Version]) | 0;
      const key = age > BASELINE_PATCHES ? DeltaKey.Absolute : keyFor(gap, 0, maxGap);
      keys[i] = key;
      updates[3 * handle] = deltas.find(slot, key);
      updates[3 * handle + 1] = key === DeltaKey.Absolute ? 0 : age;
      const unconfirmedSince = baselines[at + Baseline.UnconfirmedSince];
      updateBits[i] = this.boundOf(handle);
      const isStalled = unconfirmedSince !== NEVER && tick - unconfirmedSince > STALL_PATCHES;
      if (!isStalled && updateBits[i] <= this.capacity && !(hastened.size > 0 && hastened.has(due[i]))) continue;
      keys[i] = DeltaKey.Absolute;
      plan.deltas[i] = deltas.find(slot, DeltaKey.Absolute);
      updateBits[i] = pieces.bits(plan.deltas[i]) + DETOUR_BITS;
    }
  }

  /** Two packets in a row always hold more than one could. */
  framingBits(bits: number): number {
    const packets = bits === 0 ? 0 : 2 * Math.ceil(bits / this.capacity) - 1;
    return packets * (this.packetBytes * 8 - this.capacity + 7);
  }

  /** Call once the plan is final. Those of its updates that have no reliable delta go in packets. */
  route(meter: Meter | undefined): void {
    const { plan, world, deltas } = this.parts;
    const { baselines } = this.channel;
    for (let i = 0; i < plan.dueCount; i++) {
      if (plan.keys[i] === DeltaKey.None) continue;
      const handle = this.handles[plan.due[i]];
      const at = handle * Baseline.Stride;
      const version = world.table.hot[baselines[at] * Hot.Stride];
      if (plan.deltas[i] !== 0) {
        this.channel.anchor(handle, version, this.frames + 1);
        continue;
      }
      if (baselines[at + Baseline.UnconfirmedSince] === NEVER) baselines[at + Baseline.UnconfirmedSince] = world.tick;
      baselines[at + Baseline.SentVersion] = version;
      baselines[at + Baseline.HasStrayed] = 1;
      this.pending.push(plan.due[i]);
      meter?.addDelta(deltas.writer, world.table, baselines[at], plan.keys[i]);
    }
  }

  /** For a baseline that turns out to be another than its entry said. */
  noteVersion(channel: DatagramChannel | undefined, row: number, version: number): void {
    if (channel) channel.baselines[this.handles[row] * Baseline.Stride + Baseline.Version] = version;
  }

  /** For an entity whose exact values the reliable frame carries. */
  anchorExact(row: number, version: number): void {
    if (this.channel.isActive) this.channel.anchor(this.handles[row], version - LONG_AGO, this.frames + 1);
  }

  /**
   * While frames are reliable, one entity's values are repeated now and then, to learn whether packets get through
   * again. Picks that entity, and returns the bits that the budget must leave for it.
   */
  planProbe(isExact: (row: number) => boolean): number {
    const { plan, world, sighting, deltas } = this.parts;
    const { channel, view } = this;
    if (channel.isActive || !channel.isWelcome || plan.dueCount === 0 || world.tick % PROBE_PATCHES !== 0) return 0;
    // The budget may hold others back, so every second probe takes an entity that it never does.
    const turn = world.tick / PROBE_PATCHES;
    const own = turn % 2 === 0 && view.focus.followed.length > 0 ? sighting.rowOf(view.focus.followed[0].slot) : -1;
    const row = own >= 0 && own < view.known.length && !isExact(own) ? own : turn % view.known.length;
    if (sighting.verdicts[row] > Verdict.Lingering || isExact(row)) return 0;
    const handle = this.handles[row];
    this.updates[3 * handle] = deltas.find(view.known.slot(row), DeltaKey.Absolute);
    this.updates[3 * handle + 1] = 0;
    const bits = this.boundOf(handle);
    if (bits > this.capacity) return 0;
    this.probeRow = row;
    return bits + this.framingBits(bits);
  }

  /** Call after the baselines are committed, and before the known list changes. Adds each packet's bounds to `ends`. */
  write(out: BitWriter, frames: number, ends: IntList): void {
    const { pending, handles, updates, probeRow } = this;
    const { known } = this.view;
    // The probe goes only if it tells the client nothing new.
    if (
      probeRow >= 0 &&
      known.get(probeRow, Pair.Version) === this.parts.world.table.hot[known.slot(probeRow) * Hot.Stride]
    ) {
      pending.push(probeRow);
    }
    if (pending.length === 0) return;
    let total = 0;
    for (let i = 0; i < pending.length; i++) total += this.boundOf(handles[pending.items[i]]);
    if (total > this.capacity) this.sortByUrgency();
    for (let handle = 0; handle < this.channel.handleCount; handle++) updates[3 * handle + 2] = 0;
    let packets = 1;
    for (let i = 0, bits = 0; i < pending.length; i++) {
      const handle = handles[pending.items[i]];
      const bound = this.boundOf(handle);
      if (bits > 0 && bits + bound > this.capacity) {
        packets++;
        bits = 0;
      }
      bits += bound;
      updates[3 * handle + 2] = packets;
    }
    for (let packet = 1; packet <= packets; packet++) this.pack(out, frames, packet, packet === packets, ends);
    this.channel.noteBurst(packets);
  }

  /** Both ends free the handles of what left, and then give handles to what entered. */
  commit(frame: number): void {
    const { sighting, plan, world } = this.parts;
    const { leaving, slots } = sighting;
    for (let i = 0; i < leaving.length; i++) this.channel.free(this.handles[leaving.items[i]]);
    for (let i = 0; i < plan.entering.length; i++) {
      const row = plan.entering.items[i];
      const version = world.table.newestVersion(slots[row]);
      const isStale = sighting.verdicts[row] === Verdict.Followed && world.primitives.ignoresPrecision;
      this.channel.anchor(this.channel.take(slots[row]), version - (isStale ? LONG_AGO : 0), frame);
    }
  }

  /** An upper bound: the gap between handles is at most the handle. */
  private boundOf(handle: number): number {
    return golombBits(handle, 0) + MAX_AGE_BITS + Math.max(1, this.parts.pieces.bits(this.updates[3 * handle]));
  }

  private sortByUrgency(): void {
    const { sighting, priorities, world } = this.parts;
    const { baselines } = this.channel;
    const { pending, sorter, view } = this;
    this.parts.distances.measure(view);
    for (let i = 0; i < pending.length; i++) {
      const row = pending.items[i];
      const at = this.handles[row] * Baseline.Stride;
      const waited = world.tick - baselines[at + Baseline.UnconfirmedSince];
      const score = priorities.urgency(baselines[at], sighting.distances[row], view.viewer.radius) * (waited + 1);
      sorter.setKey(i, sighting.verdicts[row] === Verdict.Followed ? 0 : ~keyOfFloat(score));
    }
    sorter.sort(pending);
  }

  private pack(out: BitWriter, frames: number, packet: number, isLast: boolean, ends: IntList): void {
    const { channel, updates } = this;
    const { baselines, handleCount } = channel;
    const { tick } = this.parts.world;
    const start = out.alignToWord();
    const confirmed: number[] = [];
    const unconfirmed: number[] = [];
    for (let handle = 0; handle < handleCount; handle++) {
      if (updates[3 * handle + 2] !== packet) continue;
      const at = handle * Baseline.Stride;
      const isConfirmed = channel.isActive && baselines[at + Baseline.AnchorFrame] <= channel.confirmedFrames;
      (isConfirmed ? confirmed : unconfirmed).push(handle, baselines[at + Baseline.SentVersion]);
    }
    out.write(Code.Patch | Code.Unreliable, 8);
    out.write(channel.notePacket(tick, frames, confirmed), 16);
    out.write(0, 8);
    out.golomb(tick, 8);
    out.golomb(frames, 8);
    out.flag(isLast);
    this.writeGroup(out, confirmed);
    this.writeGroup(out, unconfirmed);
    seal(out, start * 32, start * 32 + 24, 0);
    ends.push(start);
    ends.push((out.length + 7) >>> 3);
  }

  /** `group` has a version after each handle. */
  private writeGroup(out: BitWriter, group: readonly number[]): void {
    const { updates } = this;
    const { pieces } = this.parts;
    let nextHandle = 0;
    let lastAge = 0;
    out.golomb(group.length >> 1, 2);
    for (let i = 0; i < group.length; i += 2) {
      const handle = group[i];
      const age = updates[3 * handle + 1];
      out.golomb(handle - nextHandle);
      if (out.flag(age !== lastAge)) out.golomb(age, 1);
      // An empty delta still has to be said: the client may be showing a later value that was undone.
      if (updates[3 * handle] === 0) out.write(0, 1);
      else pieces.copy(updates[3 * handle], out);
      nextHandle = handle + 1;
      lastAge = age;
    }
  }
}
