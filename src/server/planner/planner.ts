/**
 * This folder owns the Plan and Commit phases. It takes a sighting, the client's replica and the wire's prices. It
 * gives a `Plan`, and after Assemble the client's new baselines.
 */

import { DeltaKey } from "../baselines/delta-keys.js";
import { LONG_AGO, Pair, Presence, State } from "../baselines/known-list.js";
import { Hot, Place, Row } from "../model/entity-table.js";
import type { Branch, Entity, Node } from "../model/nodes.js";
import { branchOf, type Edge, NONE } from "../model/nodes.js";
import { Estimator } from "../replica/estimator.js";
import { prefetchTurnover } from "../replica/prefetch.js";
import { CLOSED } from "../replica/stream-valve.js";
import { Budget, type Prices } from "../schedule/budget.js";
import type { Plan, Planned } from "../schedule/plan.js";
import { StreamEntries } from "../schedule/stream-entries.js";
import { takesTurns } from "../schedule/tiers.js";
import { Verdict } from "../sight/rules/verdicts.js";
import type { Sighted } from "../sight/sighting.js";
import type { FrameParts, FrameState } from "../wire/parts.js";
import { DueFinder } from "./due.js";
import { readExactLanes } from "./exact-lanes.js";
import { Families } from "./families.js";
import type { OutOfView } from "./out-of-view.js";
import { hasFewUpdates, RecordPlanner } from "./record-planner.js";

/** Upper bounds. */
const PREFIX_BITS = 8;
const TIMING_BITS = 64;
const RADIUS_BITS = 80;
const EXACT_LANE_BITS = 120;
const SHARE_BITS = 160;
/** Moving the updated entities to the front makes their runs long. It costs a pass over the list, so it is paced. */
const REGROUP_PATCHES = 3;

/** Decides what goes into a client's frame. All lengths are known here, so nothing is written and taken back. */
export class Planner implements Prices {
  fixedBits = 0;
  updateBits = 0;
  /** Only in a room that keeps entities out of view. */
  outOfView: OutOfView | undefined = undefined;
  private readonly budget: Budget;
  private readonly estimator: Estimator;
  private readonly dueFinder: DueFinder;
  private readonly records: RecordPlanner;
  private readonly streamEntries: StreamEntries;
  /** Only in a room with `parent`. */
  private readonly families: Families | undefined;
  private client!: FrameState;

  constructor(private readonly parts: FrameParts) {
    this.budget = new Budget(parts.world, parts.sighting, parts.plan, parts.priorities);
    this.streamEntries = new StreamEntries(parts.world, parts.plan);
    this.families = parts.world.placement.hasParents ? new Families(parts) : undefined;
    this.dueFinder = new DueFinder(parts, this.families);
    this.records = new RecordPlanner(parts);
    this.estimator = new Estimator(parts.replicator, () => this.client.wire.costs);
  }

  /** `subjects` are the entities that the client is about to hear of. */
  plan(client: FrameState, sighting: Sighted, subjects: readonly Entity[], isTimed: boolean): Planned {
    const isFullState = client.needsFullState;
    const { world, settings, plan, replicator, datagrams } = this.parts;
    const { view, replica, channel, pace } = client;
    const { hasPersonalPlaces } = world;
    const hasStreams = world.streams.size > 0;
    const { valve } = replicator.selection;
    this.client = client;

    plan.begin(sighting, view.shelf);
    if (view.isExpanding || client.budget < Infinity) this.parts.distances.measureNew(view);
    for (let i = 0; i < subjects.length; i++) this.hurry(subjects[i]);
    if (sighting.leaving.length > 0 && world.hasMoves && world.table.hasDeleted) this.findTransfers();
    replicator.begin(replica, view, isFullState);
    if (replica.joinedAt > 0 && !isFullState) this.settleJoin();
    if (channel) datagrams?.begin(channel, view, client.frames);
    if (isTimed) readExactLanes(this.parts, client);

    this.outOfView?.begin(client);

    const families = takesTurns(settings, view) || client.budget < Infinity ? this.families : undefined;
    families?.begin(client);

    const mayLeaveBehind = takesTurns(settings, view) || !!channel;
    const isItemized = mayLeaveBehind || view.known.currentAt !== world.tick || pace.floor > 0 || !!families;
    this.dueFinder.find(client, isItemized, pace.floor > 0);
    // A quiet frame puts each update in its place among the callbacks, and a budget prices it with its records.
    const joinsRecords = plan.recorded.length > 0 && client.budget < Infinity;
    if (joinsRecords || hasFewUpdates(plan)) this.itemize();
    this.outOfView?.plan();
    if (channel?.isActive) datagrams?.price();
    else if (isItemized) this.findDeltas();
    if (hasPersonalPlaces) this.review();
    this.admitUrgent();
    if (hasStreams) this.streamEntries.limit(view);
    if (hasStreams) this.beginStreams();
    const probeBits = channel && !channel.isActive ? (datagrams?.planProbe(this.differsOnClient) ?? 0) : 0;
    if (client.budget < Infinity) {
      if (hasStreams) valve.spareBits = CLOSED;
      this.price(isFullState, isTimed, probeBits);
      if (hasStreams) this.reserveForStreams();
      families?.pool();
      this.budget.spend(client, this, client.budget * 8);
      families?.part(client);
      if (hasStreams) valve.spareBits = plan.spareBits;
    } else {
      view.waiting = undefined;
      for (let i = 0; i < plan.candidates.length; i++) this.admit(plan.candidates.items[i]);
    }
    if (!mayLeaveBehind && !isFullState && plan.delayedCount === 0) view.known.currentAt = world.tick + 1;
    if (channel?.isActive) datagrams?.route();
    if (hasStreams) plan.deferred += this.streamEntries.noteWaiting(view);
    this.outOfView?.assignHandles();
    if (hasPersonalPlaces) this.decidePersonal();
    this.records.plan(client);
    plan.findRuns();
    plan.regroups = this.isWorthRegrouping();
    plan.status = statusOf(client);
    return plan;
  }

  private decidePersonal(): void {
    const { plan, replicator, world } = this.parts;
    const { valve } = replicator.selection;
    replicator.decide();
    if (world.streams.size === 0) return;
    plan.spareBits = valve.spareBits;
    plan.deferred += valve.end(this.holds);
  }

  private isWorthRegrouping(): boolean {
    const { plan, world } = this.parts;
    const { regroupedIn, channel, pace } = this.client;
    const { items, length } = plan.runs;
    const isBusy = !hasFewUpdates(plan) && !channel?.isActive;
    // Under a binding budget, each frame has other entities.
    if (!isBusy || world.tick - regroupedIn < REGROUP_PATCHES || pace.floor > 0) return false;
    return length > 2 || (length === 2 && items[0] > 0);
  }

  detail(): void {
    const { plan, distances } = this.parts;
    if (!plan.isItemized) {
      this.itemize();
      this.priceUpdates();
    }
    distances.measureRows(this.client.view, plan.due, plan.dueCount);
  }

  get reorder(): Prices["reorder"] {
    return this.parts.world.streams.size > 0 ? (rows) => this.streamEntries.byPriority(rows) : undefined;
  }

  /** An entry brings along what it requires. */
  admit(row: number): void {
    if (!this.parts.requirements.exist) this.admitAlone(row);
    else for (const other of this.bundleOf(row)) this.admitAlone(other);
  }

  entryBits(row: number): number {
    if (!this.parts.requirements.exist) return this.entryBitsAlone(row);
    return this.bundleOf(row).reduce((bits, other) => bits + this.entryBitsAlone(other), 0);
  }

  /** The rows that must enter if this one does and are not in the frame yet, this one last. */
  private bundleOf(first: number): number[] {
    const { sighting, plan, requirements } = this.parts;
    if (plan.isEntering(first)) return [];
    const bundle = new Set([first]);
    for (const row of sighting.verdicts[first] === Verdict.Far ? [] : bundle) {
      for (const slot of requirements.of(sighting.slots[row])) {
        const other = sighting.rowOf(slot);
        if (sighting.mayEnter(other) && !plan.isEntering(other)) bundle.add(other);
      }
    }
    return [...bundle].reverse();
  }

  /** Admits what cannot wait, and leaves the rest as candidates. */
  private admitUrgent(): void {
    const { sighting, plan } = this.parts;
    const { urgent, candidates } = sighting;
    for (let i = 0; i < urgent.length; i++) this.admit(urgent.items[i]);
    if (plan.transfers.size > 0) for (const row of plan.transfers.keys()) if (!plan.isEntering(row)) this.admit(row);
    for (let i = 0; i < candidates.length; i++)
      if (!plan.isEntering(candidates.items[i])) plan.candidates.push(candidates.items[i]);
  }

  private hurry({ slot }: Entity): void {
    const { sighting, plan } = this.parts;
    const row = sighting.rowOf(slot);
    if (row >= sighting.knownCount || plan.presenceAt(row) > Presence.Lingering) return;
    plan.hurried.add(row);
    sighting.known.setRest(row, 0);
    sighting.known.setOverdue(row, true);
  }

  private admitAlone(row: number): void {
    const { sighting, plan, replicator, world } = this.parts;
    plan.admit(row);
    if (!world.hasPersonalPlaces) return;
    const entity = world.table.entity(sighting.slots[row]);
    replicator.noteEntering(entity, plan.transfers.has(row));
    if (this.client.budget < Infinity) this.estimator.notePaid(entity);
  }

  private entryBitsAlone(row: number): number {
    const { sighting, world } = this.parts;
    const { costs } = this.client.wire;
    const slot = sighting.slots[row];
    const personal = world.hasPersonalPlaces
      ? this.estimator.entryBits(this.client.replica, world.table.entity(slot))
      : 0;
    return costs.entryBits(slot, this.client) + personal;
  }

  framingBits(bits: number, count?: number): number {
    const { plan, datagrams } = this.parts;
    const { costs } = this.client.wire;
    if (this.client.channel?.isActive) return datagrams?.framingBits(bits) ?? 0;
    if (count === undefined) plan.findRuns();
    return costs.framingBits(this.client.view.known.length, plan, count);
  }

  /** Whether the client shows other values than the entity's lanes. */
  private readonly differsOnClient = (row: number): boolean => {
    const { view, exact } = this.client;
    const { plan, world } = this.parts;
    return exact.has(world.table.entity(view.known.slot(row))) || plan.presenceAt(row) > Presence.Lingering;
  };

  private readonly holds = (node: Node): boolean => node.isAlive && this.parts.replicator.holds(branchOf(node));

  private beginStreams(): void {
    const { replicator } = this.parts;
    const { view, resumption } = this.client;
    for (const stream of replicator.selection.valve.begin(view.viewer, !!resumption, this.additionBits))
      if (this.holds(stream)) replicator.markWhole(stream);
  }

  /** Additions get up to half of the room ahead of the updates, which could starve them, and later what is left. */
  private reserveForStreams(): void {
    const { selection } = this.parts.replicator;
    const { valve } = selection;
    const { replica, budget } = this.client;
    const share = Math.floor((budget * 8 - this.fixedBits) / 2);
    valve.spareBits = share;
    for (const [holder, dirty] of replica.dirtyNodes) {
      if (valve.controls(holder) && this.holds(holder))
        selection.differences(holder, replica.replicaNodes.get(holder), dirty);
    }
    this.fixedBits += share - valve.spareBits;
    valve.spareBits = CLOSED;
  }

  private readonly additionBits = (
    stream: Node,
    { edge, value }: { edge?: Edge; value: unknown },
    earlier: number,
  ): number => {
    const { costs } = this.client.wire;
    const { replica } = this.client;
    const branch = typeof value === "object" ? (value as Node).branch : undefined;
    let bits = costs.changeBits(stream, edge, 0, (replica.replicaNodes.get(stream)?.nextSlot ?? 0) + earlier);
    if (branch && !branch.entity)
      bits += costs.branchBits(branch) + this.estimator.entryBits(replica, { branch } as Entity);
    return bits;
  };

  private branchAt(row: number): Branch {
    return this.parts.world.table.entity(this.client.view.known.slot(row)).branch;
  }

  /** A client that joined between two patches got versions that were still open, and may have been written to since. */
  private settleJoin(): void {
    const {
      journals,
      table: { rows, hot },
    } = this.parts.world;
    const { view, replica } = this.client;
    const { known } = view;
    for (let row = 0; row < known.length; row++) {
      const slot = known.slot(row);
      const isAmended = rows[slot * Row.Stride + Row.AmendedAt] > replica.joinedAt;
      const sentAt = known.get(row, Pair.SentAt) - 1;
      // What it has is older than the patch that it joined in.
      if (known.isInView(row) && (isAmended || journals.texts.changedAfter(slot, sentAt) !== 0))
        known.noteSent(row, sentAt);
      if ((known.get(row, Pair.State) & State.NextKeyMask) !== DeltaKey.Provisional) continue;
      known.setVersion(row, hot[slot * Hot.Stride] - (isAmended ? LONG_AGO : 0));
    }
    replica.joinedAt = 0;
  }

  private itemize(): void {
    const { plan } = this.parts;
    if (plan.isItemized) return;
    plan.isItemized = true;
    // Those that it lists have been spelt out, and the others have not changed.
    if (plan.steadyCount === 0) return;
    this.dueFinder.find(this.client, true, false);
    this.findDeltas();
  }

  private findDeltas(): void {
    const { plan } = this.parts;
    const { deltas } = this.client.wire;
    deltas.findAll(this.client.view.known.pairs, plan, 0, plan.dueCount);
  }

  private review(): void {
    const { replicator, sighting, world } = this.parts;
    const { personalRows } = this.dueFinder;
    const { view, replica } = this.client;
    if (world.table.outgrowsCache) prefetchTurnover(world, sighting, !view.waiting);
    // A client that was held back has missed the news. That comes first, since hidden writes add to `personalRows`.
    if (replica.baseline < world.journals.released)
      for (const branch of [...replica.backlogs.keys()]) replicator.review(branch);
    for (let i = 0; i < personalRows.length; i++) replicator.review(this.branchAt(personalRows.items[i]));
    for (const branch of this.outOfView?.far.personal ?? NONE) replicator.review(branch);
    const { items, length } = sighting.leaving;
    for (let i = 0; i < length; i++) replicator.noteLeaving(world.table.entity(view.known.slot(items[i])));
    for (let i = 0; i < length; i++) replicator.markReferrers(this.branchAt(items[i]));
  }

  /** An entity that has moved to another key, and that enters there, stays the same instance. */
  private findTransfers(): void {
    const { sighting, plan, world } = this.parts;
    const { leaving } = sighting;
    for (let i = 0; i < leaving.length; i++) {
      const slot = this.client.view.known.slot(leaving.items[i]);
      if (!Number.isNaN(world.table.places[slot * Place.Stride])) continue;
      const { entity } = world.table.entity(slot).branch;
      const row = entity?.isAlive ? sighting.rowOf(entity.slot) : -1;
      if (sighting.mayEnter(row)) plan.transfers.set(row, leaving.items[i]);
    }
  }

  private priceUpdates(): void {
    const { plan } = this.parts;
    const { pieces, records } = this.client.wire;
    const { due, deltas, costs, dueCount, recorded } = plan;
    let bits = 0;
    if (!plan.isItemized) bits = plan.steadyDeltas.length;
    else if (this.client.channel?.isActive) for (let i = 0; i < dueCount; i++) bits += costs[i];
    else bits = pieces.measureAll(deltas, dueCount, costs);
    for (let i = 0, at = 0; i < recorded.length; i++) {
      while (due[at] < recorded.items[i]) at++;
      const own = records.bits(this.records.runAt(this.client, due[at]));
      costs[at] += own;
      bits += own;
    }
    this.updateBits = bits;
  }

  private price(isFullState: boolean, isTimed: boolean, probeBits: number): void {
    const { world, sighting, plan, replicator } = this.parts;
    const { records, costs } = this.client.wire;
    const { client } = this;
    const { replica, view } = client;
    this.priceUpdates();
    let bits =
      PREFIX_BITS +
      (isTimed ? TIMING_BITS : 0) +
      costs.frameBits(client) +
      probeBits +
      (this.outOfView?.bits ?? 0) +
      sighting.leaving.length * costs.leaveBits;
    if (view.learnRadius !== client.sentRadius) bits += RADIUS_BITS;
    if (isFullState) bits += costs.fullStateBits + costs.branchBits(world.global);
    for (let i = 0; i < plan.entering.length; i++)
      bits += costs.entryBits(sighting.slots[plan.entering.items[i]], client);
    if (isTimed)
      for (const { values, unsent } of client.exact.values())
        bits += unsent === 0 ? 0 : values.length * EXACT_LANE_BITS;
    bits += records.bits(records.of(replica.journalOf(world.global)));
    for (const branch of replica.changedBranches)
      bits += records.bits(records.of(replica.journalOf(branch), replicator.splitter.missed.has(branch)));
    if (world.hasPersonalPlaces)
      bits += replicator.splitter.shares.length * SHARE_BITS + this.estimator.dirtyBits(replica);
    this.fixedBits = bits;
  }
}

function statusOf({ view, sentRadius }: FrameState): Plan["status"] {
  const { isExpanding, learnRadius } = view;
  const hasSettled = isExpanding && view.isAtFullRadius && !view.waiting;
  if (!hasSettled && learnRadius === sentRadius && isExpanding === view.wasExpanding) return undefined;
  return { radius: learnRadius === sentRadius ? undefined : learnRadius, hasSettled, isExpanding };
}
