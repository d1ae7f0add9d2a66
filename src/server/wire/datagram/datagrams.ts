/**
 * This folder owns lane updates on an unreliable channel, and what each client has confirmed of them. It takes a
 * plan's updates and the client's acknowledgements. It gives packets.
 */

import type { BitWriter } from "../../../protocol/bits.js";
import { BASELINE_PATCHES } from "../../../protocol/constants.js";
import { DeltaKey, keyFor, maxGapOf } from "../../baselines/delta-keys.js";
import { LONG_AGO, Pair, State } from "../../baselines/known-list.js";
import { Hot } from "../../model/entity-table.js";
import { usesRemember } from "../../model/layout/routes.js";
import { branchOf, childOf } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { Replicator } from "../../replica/replicator.js";
import type { Plan } from "../../schedule/plan.js";
import type { Priorities } from "../../schedule/priorities.js";
import type { ClientView } from "../../sight/client-view.js";
import type { Distances } from "../../sight/distances.js";
import { Verdict } from "../../sight/rules/verdicts.js";
import type { Sighted } from "../../sight/sighting.js";
import { grown, IntList, type ReadonlyList } from "../../tables/arrays.js";
import { scatterNumbers } from "../../tables/scatter.js";
import { keyOfFloat, Sorter } from "../../tables/sort.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { Deltas } from "../deltas.js";
import type { Recipient } from "../format.js";
import type { Pieces } from "../pieces.js";
import { Baseline, type DatagramChannel, NEVER, STALL_PATCHES } from "./datagram-channel.js";
import { Milestones } from "./milestones.js";
import { PacketWriter, Update, ZERO_BIT } from "./packet-writer.js";

const PROBE_PATCHES = 10;
/** The transport puts a length in front of each packet. */
const LENGTH_PREFIX_BYTES = 3;
/** What a reliable frame adds to an update that could not go in a packet. */
const DETOUR_BITS = 64;

export interface DatagramParts {
  world: World;
  settings: InterestSettings;
  distances: Distances;
  sighting: Sighted;
  plan: Plan;
  wire: { pieces: Pieces; deltas: Deltas };
  priorities: Priorities;
  replicator: Replicator;
}

/**
 * Plans the packets of the client at hand: lane updates on an unreliable channel. While packets are in use, the
 * channel holds the baselines, and the known list's version is the entity's own only once the client is sure to have it.
 */
export class Datagrams {
  /** Only in a room with `remember`. */
  readonly milestones: Milestones | undefined;
  /** By slot plus 1: its handle. */
  private handles: Int32Array = new Int32Array(0);
  /** The handles of the updates that go in packets, and an upper bound on their bits. */
  private readonly pending = new IntList();
  private pendingBits = 0;
  private readonly writer: PacketWriter;
  private readonly sorter = new Sorter();
  private channel!: DatagramChannel;
  private view!: ClientView;
  private frames = 0;
  private capacity = 0;
  private probeRow = -1;

  constructor(
    private readonly parts: DatagramParts,
    private readonly packetBytes: number,
  ) {
    this.writer = new PacketWriter(parts.wire.pieces);
    const { world, settings } = parts;
    this.milestones = usesRemember(world.collections) ? new Milestones(world, settings) : undefined;
  }

  begin(channel: DatagramChannel, view: ClientView, frames: number): void {
    const { tick, table } = this.parts.world;
    const wasActive = channel.isActive;
    this.channel = channel;
    this.view = view;
    this.frames = frames;
    this.pending.length = 0;
    this.pendingBits = 0;
    this.probeRow = -1;
    const header = PacketWriter.headerBits(this.packetBytes, frames);
    this.capacity = (this.packetBytes - LENGTH_PREFIX_BYTES) * 8 - header;
    this.handles = grown(this.handles, table.entities.length + 1);
    const { known } = view;
    for (let row = known.length - this.parts.sighting.recalled.length; row < known.length; row++)
      channel.anchor(channel.take(known.slot(row)), known.get(row, Pair.Version), frames + 1);
    this.writer.reserve(channel.handleCount);
    scatterNumbers(this.handles, channel.baselines, channel.handleCount, 0);
    channel.startPatch(tick);
    if (channel.isActive !== wasActive) this.handOver();
  }

  /** Picks each due entity's delta, and gives its cost. */
  price(): void {
    const { plan, world } = this.parts;
    const { deltas } = this.parts.wire;
    const { due, keys, costs, deltas: found, dueCount } = plan;
    const { handles, writer, capacity } = this;
    const { updates } = writer;
    const { baselines } = this.channel;
    const { pairs } = this.view.known;
    const { hot } = world.table;
    const tick = world.tick | 0;
    const hasHurried = plan.hurried.size > 0;
    this.findKeys();
    deltas.findAll(pairs, plan, 0, dueCount);
    for (let i = 0; i < dueCount; i++) {
      if (keys[i] === DeltaKey.None) {
        costs[i] = 0;
        continue;
      }
      const row = due[i];
      const slot = pairs[row << 2];
      const handle = handles[(slot + 1) | 0];
      const at = handle << 2;
      // An empty delta still has to be said: the client may be showing a later value that was undone.
      const delta = found[i] || ZERO_BIT;
      const bits = writer.bitsOf(handle, delta);
      found[i] = 0;
      costs[i] = bits;
      updates[at] = delta;
      const unconfirmedSince = baselines[at | Baseline.UnconfirmedSince];
      const isStalled = unconfirmedSince !== NEVER && tick - unconfirmedSince > STALL_PATCHES;
      const hasNews = (hot[(slot << 2) | Hot.News] | (pairs[(row << 2) | Pair.State] & State.Lags)) !== 0;
      const mustArrive =
        (hasHurried && plan.hurried.has(row)) ||
        (hasNews && this.changesParts(slot)) ||
        this.milestones?.isAfter(slot, baselines[at | Baseline.Version]);
      if (isStalled || bits > capacity || mustArrive) this.sendReliably(i, slot);
    }
  }

  /** Two packets in a row always hold more than one could. */
  framingBits(bits: number): number {
    const packets = bits === 0 ? 0 : 2 * Math.ceil(bits / this.capacity) - 1;
    return packets * (this.packetBytes * 8 - this.capacity + 7);
  }

  /** Call once the plan is final. Those of its updates that have no reliable delta go in packets, and leave the plan. */
  route(): void {
    const { plan, world } = this.parts;
    const { due, keys, deltas, costs, dueCount } = plan;
    const { handles, channel } = this;
    const { known } = this.view;
    const { pairs } = known;
    const { baselines } = channel;
    const tick = world.tick | 0;
    // Each row with records must stay, and sorting them out would cost more than it saves.
    const keepsAll = plan.recorded.length > 0;
    this.pending.reserve(dueCount);
    const { items } = this.pending;
    let count = 0;
    let kept = 0;
    let bits = 0;
    for (let i = 0; i < dueCount; i++) {
      const at = due[i] << 2;
      const handle = handles[(pairs[at] + 1) | 0];
      const isPacked = keys[i] !== DeltaKey.None && deltas[i] === 0;
      if (isPacked) {
        const since = (handle << 2) | Baseline.UnconfirmedSince;
        if (baselines[since] === NEVER) baselines[since] = tick;
        known.setOverdue(due[i], false);
        // Its records are yet to be chosen, by when it was last sent. The commit notes this patch.
        if (!keepsAll) known.noteSent(due[i], tick);
        items[count++] = handle;
        bits = (bits + costs[i]) | 0;
        if (!keepsAll) continue;
      } else if (deltas[i] !== 0) {
        channel.anchor(handle, world.table.hot[pairs[at] * Hot.Stride], this.frames + 1);
      }
      due[kept] = due[i];
      keys[kept] = keys[i];
      deltas[kept++] = deltas[i];
    }
    plan.dueCount = kept;
    this.pending.length = count;
    this.pendingBits = bits;
  }

  /** For a baseline that turns out to be another than its entry said. */
  noteVersion(channel: DatagramChannel | undefined, row: number, version: number): void {
    if (channel) channel.baselines[this.handleAt(row) * Baseline.Stride + Baseline.Version] = version;
  }

  /** For an entity that gives up its handle and stays on the client: its row gets the baseline. */
  handBack(row: number): void {
    if (this.channel.isActive) this.restoreVersion(row);
  }

  /** For an entity whose exact values the reliable frame carries. */
  anchorExact(row: number, version: number): void {
    if (this.channel.isActive) this.channel.anchor(this.handleAt(row), version - LONG_AGO, this.frames + 1);
  }

  /**
   * While frames are reliable, one entity's values are repeated now and then, to learn whether packets get through
   * again. Picks that entity, and returns the bits that the budget must leave for it.
   */
  planProbe(isExact: (row: number) => boolean): number {
    const { plan, world, sighting } = this.parts;
    const { deltas } = this.parts.wire;
    const { channel, view, writer } = this;
    if (!channel.isWelcome || plan.dueCount === 0 || world.tick % PROBE_PATCHES !== 0) return 0;
    // The budget may hold others back, so every second probe takes an entity that it never does.
    const turn = world.tick / PROBE_PATCHES;
    const own = turn % 2 === 0 && view.focus.followed.length > 0 ? sighting.rowOf(view.focus.followed[0].slot) : -1;
    const row = own >= 0 && own < view.known.length && !isExact(own) ? own : turn % view.known.length;
    if (isExact(row)) return 0;
    const handle = this.handleAt(row);
    const delta = deltas.find(view.known.slot(row), DeltaKey.Absolute) || ZERO_BIT;
    writer.updates[handle * Update.Stride] = delta;
    writer.updates[handle * Update.Stride + Update.Age] = 0;
    const bits = writer.bitsOf(handle, delta);
    if (bits > this.capacity) return 0;
    this.probeRow = row;
    return bits + this.framingBits(bits);
  }

  /** Call after the baselines are committed, and before the known list changes. Adds each packet's bounds to `ends`. */
  write(out: BitWriter, client: Recipient, ends: IntList): void {
    const { pending, writer, channel, probeRow } = this;
    const { world, plan } = this.parts;
    const { known } = this.view;
    // The rows that stayed in the plan for their records count as delivered by now, but their lanes are not.
    for (let i = 0; plan.recorded.length > 0 && i < pending.length; i++) {
      const at = pending.items[i] * Update.Stride;
      known.setVersion(writer.updates[at + Update.Row], writer.updates[at + Update.Version] - 1);
    }
    // The probe goes only if it tells the client nothing new.
    if (probeRow >= 0 && known.get(probeRow, Pair.Version) === world.table.hot[known.slot(probeRow) * Hot.Stride])
      pending.push(this.handleAt(probeRow));
    const isSplit = this.pendingBits > this.capacity && this.sortIfSplit();
    let packets = 0;
    for (let from = 0; from < pending.length; packets++) {
      const to = isSplit ? this.packetEnd(from) : pending.length;
      ends.push(out.alignToWord());
      writer.write(out, channel, pending, from, to, world.tick, client, plan.delayedCount > 0);
      ends.push((out.length + 7) >>> 3);
      from = to;
    }
    channel.noteBurst(packets);
  }

  /** Both ends free the handles of what left, and then give handles to what entered. */
  commit(frame: number, entered: ReadonlyList): void {
    const { sighting, world, replicator } = this.parts;
    const { slots } = sighting;
    const { dropped } = this.parts.plan;
    // Until a client hears that a part is shared, a packet that empties its lanes would empty the part.
    for (let i = 0; world.hasPersonalPlaces && i < replicator.splitter.shares.length; i++) {
      const { entity } = branchOf(replicator.splitter.shares[i].edge.holder);
      const row = entity?.isAlive ? sighting.rowOf(entity.slot) : -1;
      if (row >= 0 && row < sighting.knownCount) this.anchorExact(row, world.table.newestVersion(sighting.slotAt(row)));
    }
    for (let i = 0; i < dropped.length; i++) this.channel.free(this.handleAt(dropped.items[i]));
    for (let i = 0; i < entered.length; i++) {
      const row = entered.items[i];
      if (sighting.verdicts[row] === Verdict.Far) continue;
      const version = world.table.newestVersion(slots[row]);
      const isStale = sighting.verdicts[row] === Verdict.Followed && world.primitives.ignoresPrecision;
      this.channel.anchor(this.channel.take(slots[row]), version - (isStale ? LONG_AGO : 0), frame);
    }
  }

  /** Gives the due entities the keys of what the client has confirmed. */
  private findKeys(): void {
    const { plan, world } = this.parts;
    const { due, keys, dueCount } = plan;
    const { handles } = this;
    const { updates } = this.writer;
    const { baselines } = this.channel;
    const { pairs } = this.view.known;
    const { hot, depth } = world.table;
    const tick = world.tick | 0;
    const maxGap = maxGapOf(depth) | 0;
    for (let i = 0; i < dueCount; i++) {
      const row = due[i];
      const slot = pairs[row << 2];
      const at = handles[(slot + 1) | 0] << 2;
      const version = hot[slot << 2];
      const gap = (version - baselines[at | Baseline.Version]) | 0;
      if (gap === 0 || keys[i] === DeltaKey.None) {
        keys[i] = DeltaKey.None;
        continue;
      }
      const source = baselines[at | Baseline.Source];
      const age = source < 0 ? 0 : (tick - source) | 0;
      const key = age > BASELINE_PATCHES ? DeltaKey.Absolute : keyFor(gap, 0, maxGap);
      keys[i] = key;
      updates[at | Update.Age] = key === DeltaKey.Absolute ? 0 : age;
      updates[at | Update.Version] = version;
      updates[at | Update.Row] = row;
    }
  }

  private handleAt(row: number): number {
    return this.handles[this.view.known.slot(row) + 1];
  }

  /** Moves the baselines from the known list to the channel, or back. */
  private handOver(): void {
    const { channel } = this;
    const { known } = this.view;
    const firstRecalled = known.length - this.parts.sighting.recalled.length;
    for (let row = 0; row < known.length; row++) {
      if (channel.isActive)
        channel.anchor(this.handleAt(row), known.get(row, Pair.Version), this.frames + +(row >= firstRecalled));
      this.restoreVersion(row);
    }
  }

  private restoreVersion(row: number): void {
    const { channel } = this;
    const handle = this.handleAt(row);
    const version = channel.baselines[handle * Baseline.Stride + Baseline.Version];
    this.view.known.setVersion(row, version - (channel.hasStrayed(handle) ? LONG_AGO : 0));
  }

  /** Numbers that came before or after such a record would land in the wrong instance, or be missing from a new one. */
  private changesParts(slot: number): boolean {
    const { branch } = this.parts.world.table.entity(slot);
    const journal = branch.journals.length > 0 && this.parts.replicator.selection.replica.journalOf(branch);
    if (!journal) return false;
    for (let i = 0; i < journal.byNode.size; i++) {
      const node = journal.byNode.keyAt(i);
      const { previous } = journal.byNode.valueAt(i);
      for (let n = 0; node.laneBits && n < previous.size; n++) {
        if (childOf(previous.valueAt(n))?.laneBits || childOf(node.storedAt(previous.keyAt(n)))?.laneBits) return true;
      }
    }
    return !!journal.sharings;
  }

  private sendReliably(position: number, slot: number): void {
    const { plan } = this.parts;
    const { deltas, pieces } = this.parts.wire;
    plan.keys[position] = DeltaKey.Absolute;
    plan.deltas[position] = deltas.find(slot, DeltaKey.Absolute);
    plan.costs[position] = pieces.bits(plan.deltas[position]) + DETOUR_BITS;
  }

  private packetEnd(from: number): number {
    const { writer, pending } = this;
    let to = from;
    for (let bits = 0; to < pending.length; to++) {
      bits += writer.bitsOf(pending.items[to], writer.updates[pending.items[to] * Update.Stride]);
      if (bits > this.capacity && to > from) break;
    }
    return to;
  }

  /** Returns whether the updates need several packets, and then puts the most urgent ones first. */
  private sortIfSplit(): boolean {
    const { sighting, priorities, world } = this.parts;
    const { baselines } = this.channel;
    const { pending, sorter, view } = this;
    if (this.packetEnd(0) === pending.length) return false;
    this.parts.distances.measure(view);
    for (let i = 0; i < pending.length; i++) {
      const handle = pending.items[i];
      const row = this.writer.updates[handle * Update.Stride + Update.Row];
      const waited = world.tick - baselines[handle * Baseline.Stride + Baseline.UnconfirmedSince];
      const score =
        priorities.urgency(view.known.slot(row), sighting.distances[row], view.source.radius) * (waited + 1);
      sorter.setKey(i, sighting.verdicts[row] === Verdict.Followed ? 0 : ~keyOfFloat(score));
    }
    sorter.sort(pending);
    return true;
  }
}
