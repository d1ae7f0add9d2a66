/**
 * This folder owns the Assemble phase, for either wire. It takes a plan, the pieces and the client's `FrameWriter`. It
 * gives the bytes of one frame.
 */

import type { BitWriter } from "../../../protocol/bits.js";
import { Code, Departure } from "../../../protocol/constants.js";
import { Presence } from "../../baselines/known-list.js";
import type { Shelf } from "../../baselines/shelf.js";
import { Place, Row } from "../../model/entity-table.js";
import type { Branch, Entity } from "../../model/nodes.js";
import { sortEntities } from "../../replica/canonical-order.js";
import type { Planned, PresenceUpdate } from "../../schedule/plan.js";
import { grown, IntList } from "../../tables/arrays.js";
import { keyOfFloat, Sorter } from "../../tables/sort.js";
import type { Timing } from "../format.js";
import type { BuilderParts, Encodings, FrameState, OpenFrame } from "../parts.js";
import { Epilogue } from "./epilogue.js";
import { Timeline } from "./timeline.js";
import { TimelineWriter } from "./timeline-writer.js";

/**
 * Writes one client's frame from its plan. What the view caused comes first, then what the game did in the game's
 * order, and last whatever had to wait for the node that it names.
 */
export class FrameBuilder implements OpenFrame {
  readonly out: BitWriter;
  recipient!: FrameState;
  isFullState = false;
  /** The rows that have entered, in the order of the frame. Both ends add them to the known list like that. */
  readonly entered = new IntList();
  readonly epilogue: Epilogue;
  private readonly timeline = new Timeline();
  private readonly ordered: TimelineWriter;
  private readonly sorter = new Sorter();
  /** The rows that enter. */
  private readonly arrivals = new IntList();
  /** By row: its index in the client's list once it has entered, or else -1. */
  private indexes: Int32Array = new Int32Array(0);
  /** The rows of the branches whose entities leave, and that have newer ones. */
  private readonly departed = new Map<Branch, number>();
  private readonly introduced = new Set<Branch>();

  constructor(
    private readonly parts: BuilderParts,
    readonly wire: Encodings,
  ) {
    this.out = parts.out;
    this.epilogue = new Epilogue(parts, this);
    this.ordered = new TimelineWriter(parts, this.timeline, this, this.epilogue);
  }

  /** Returns false if the frame has nothing but its prefix.  */
  build(client: FrameState, plan: Planned, timing: Timing | undefined): boolean {
    const isFullState = client.needsFullState;
    const { out, ordered } = this;
    const { replicator, world } = this.parts;
    const { writer } = this.wire;
    const { hasPersonalPlaces } = world;
    this.recipient = client;
    this.isFullState = isFullState;
    if (this.introduced.size > 0) this.introduced.clear();
    if (this.departed.size > 0) this.departed.clear();
    ordered.begin();
    this.sortArrivals();
    this.listRecords();

    out.write((isFullState ? Code.FullState : Code.Patch) | (timing ? Code.Timed : 0), 8);
    if (timing) {
      // A time of 0 makes the SDK's Predict hold its first value for half a second.
      out.write(Math.max(1, timing.now) >>> 0, 32);
      out.write(timing.lastInput >>> 0, 32);
    }
    writer.open(this, plan, plan.regroups);
    if (hasPersonalPlaces) {
      const { cuts } = replicator;
      const { shares } = replicator.splitter;
      for (let i = 0; i < shares.length; i++) writer.share(shares[i]);
      for (let i = 0; i < cuts.length; i++) writer.personal(cuts[i]);
    }
    for (let i = 0; i < plan.presenceUpdates.length; i++) this.writePresence(plan.presenceUpdates[i]);
    if (plan.farLanes.length + plan.farRecords.length > 0) this.writeFar(plan);
    if (timing) for (const entity of client.exact.keys()) this.writeExact(entity);
    if (client.snaps)
      for (const slot of client.snaps)
        writer.snap?.(this.numberOf(world.table.entity(slot < 0 ? ~slot : slot).branch), slot < 0);
    if (client.endings) this.epilogue.begin(client.endings);
    this.writeDepartures();
    for (let i = 0; i < this.arrivals.length; i++) ordered.enter(this.arrivals.items[i], false);
    ordered.write();
    for (let i = 0; i < plan.presenceUpdates.length; i++)
      this.writeRecords(plan.presenceUpdates[i].row, plan.presenceUpdates[i].closing);
    if (plan.status) writer.status(plan.status.radius, plan.status.hasSettled, plan.status.isExpanding);
    return writer.close(plan, this.epilogue.exists);
  }

  /** Call after `build` if the epilogue exists. It is a patch of its own. */
  buildEpilogue(): void {
    const { writer } = this.wire;
    this.out.write(Code.Patch, 8);
    writer.resume?.();
    this.ordered.writeLate(this.epilogue.write());
    writer.close(undefined, false);
  }

  numberOf(branch: Branch): number {
    const { sighting, replicator } = this.parts;
    const { replica, view } = this.recipient;
    if (!branch.entity) return ~(replica.branches.get(branch)?.handle ?? (replicator.dropped.get(branch) as number));
    const row = this.rowOf(branch);
    if (row < 0) return ~(view.shelf as Shelf).handleOf(this.slotOf(branch));
    return row < sighting.knownCount ? row : this.indexes[row];
  }

  hasEntered(branch: Branch): boolean {
    const row = this.rowOf(branch);
    return row < 0 ? !!this.recipient.view.shelf : row < this.parts.sighting.knownCount || this.indexes[row] >= 0;
  }

  private rowOf(branch: Branch): number {
    return (
      (this.departed.size > 0 ? this.departed.get(branch) : undefined) ?? this.parts.sighting.rowOf(this.slotOf(branch))
    );
  }

  /** A remembered entity's instance may have become another entity since. */
  private slotOf(branch: Branch): number {
    const { frozen } = this.recipient.replica;
    return (frozen.size > 0 ? frozen.get(branch)?.slot : undefined) ?? (branch.entity as Entity).slot;
  }

  introduce(branch: Branch): boolean {
    if (!this.isArriving(branch) || this.introduced.has(branch)) return false;
    this.introduced.add(branch);
    return true;
  }

  isIntroduced(branch: Branch): boolean {
    return this.introduced.has(branch);
  }

  isArriving(branch: Branch): boolean {
    const { sighting, replicator, world } = this.parts;
    if (branch === world.global) return this.isFullState;
    if (!branch.entity) return replicator.arriving.has(branch);
    return sighting.rowOf(branch.entity.slot) >= sighting.knownCount && !this.departed.has(branch);
  }

  /** Oldest first, as in the game's own collection. In an expansion, nearest first. */
  private sortArrivals(): void {
    const { arrivals, sorter } = this;
    const { plan, sighting, world, settings } = this.parts;
    const { table, tick } = world;
    const { slots, distances, leaving } = sighting;
    const { length, items } = plan.entering;
    const { view } = this.recipient;
    if (world.hasMoves && (world.hasPersonalPlaces || plan.transfers.size > 0)) {
      for (let i = 0; i < leaving.length; i++) {
        const entity = this.entityAt(leaving.items[i]);
        if (entity.branch.entity !== entity) this.departed.set(entity.branch, leaving.items[i]);
      }
    }
    if (sighting.count > this.indexes.length) this.indexes = grown(this.indexes, sighting.count);
    arrivals.length = 0;
    this.entered.length = 0;
    if (length === 0) return;
    if (table.outgrowsCache) this.wire.encoder.prefetch?.(plan.entering, slots);

    for (let i = 0; i < length; i++) {
      const row = items[i];
      const slot = slots[row];
      this.indexes[row] = -1;
      // What the game has just added enters in the game's order.
      const isNew = !this.isFullState && table.rows[slot * Row.Stride + Row.AddedIn] === tick;
      if (isNew && this.isTimed(table.entity(slot))) {
        this.ordered.addMembership(row, table.entity(slot));
      } else {
        arrivals.push(row);
      }
    }
    sortEntities(table, arrivals, slots);
    if (!view.isExpanding || !settings.teleport) return;
    for (let i = 0; i < arrivals.length; i++) sorter.setKey(i, keyOfFloat(distances[arrivals.items[i]]));
    sorter.sort(arrivals);
  }

  /** Puts the public records on the timeline, apart from the global state's. */
  private listRecords(): void {
    const { timeline } = this;
    const { plan } = this.parts;
    const { records } = this.wire;
    const { replica } = this.recipient;
    const changed = replica.orderChanged();
    for (let i = 0; i < changed.length; i++) {
      if (replica.branches.has(changed[i]) && !this.isArriving(changed[i]))
        this.listBranch(changed[i], this.numberOf(changed[i]));
    }
    if (plan.transfers.size > 0) {
      const first = timeline.length;
      for (const row of plan.transfers.values()) {
        const { branch } = this.entityAt(row);
        if (!plan.formerLensAt(row)) this.listBranch(branch, row);
        const texts = plan.sighting.known.lags(row) ? records.ofTexts(branch) : undefined;
        if (texts) timeline.addRun(records.table.items, texts, row);
      }
      // A moved entity's numbers come with its entry. A new part that came before that would show the old part's.
      timeline.putLast(first);
    }
    const { items, length } = plan.recordRuns;
    for (let i = 0; i < length; i += 2) timeline.addRun(records.table.items, items[i + 1], items[i]);
  }

  /** `number` is an entity's row, or the complement of a handle. */
  private listBranch(branch: Branch, number: number): void {
    const { records } = this.wire;
    const run = records.of(this.recipient.replica.journalOf(branch), this.parts.replicator.splitter.missed.has(branch));
    this.timeline.addRun(records.table.items, run, number);
  }

  private writePresence({ row, isInView, switches, lanes, records }: PresenceUpdate): void {
    const { writer, encoder, pieces } = this.wire;
    if (lanes !== 0 || switches) writer.presence(row, isInView ? -1 : this.parts.plan.handles[row], lanes);
    this.writeRecords(row, records);
    // On the stock wire, the records may bring the lanes' holders.
    if (lanes !== 0 && encoder.inlinesLanes) pieces.copy(lanes, this.out);
  }

  private writeFar({ farLanes, farRecords: { items, length } }: Planned): void {
    const { writer, encoder, pieces } = this.wire;
    if (!encoder.inlinesLanes && farLanes.length > 0) writer.farLanes(farLanes);
    for (let i = 0; i < length; i += 2) {
      encoder.selectBranch(this.out, ~items[i]);
      pieces.copy(items[i + 1], this.out);
    }
    if (encoder.inlinesLanes) writer.farLanes(farLanes);
  }

  private writeRecords(row: number, records: readonly number[]): void {
    for (const piece of records) {
      this.wire.encoder.selectBranch(this.out, row);
      this.wire.pieces.copy(piece, this.out);
    }
  }

  private writeDepartures(): void {
    const { sighting, world } = this.parts;
    const { writer } = this.wire;
    const { leaving, known, evicted } = sighting;
    for (let i = 0; i < leaving.length; i++) {
      const row = leaving.items[i];
      const slot = known.slot(row);
      if (this.epilogue.holds(row)) continue;
      const mayBeDeleted = world.table.hasDeleted && Number.isNaN(world.table.places[slot * Place.Stride]);
      const entity = mayBeDeleted ? world.table.entity(slot) : undefined;
      if (!entity || entity.isAlive || (evicted.size > 0 && evicted.has(row))) writer.leave(row, slot, Departure.Left);
      else if (this.isTimed(entity) && world.containers.has(entity.container)) this.ordered.addMembership(row, entity);
      else writer.leave(row, slot, Departure.Deleted);
    }
  }

  /** Whether the game has just added or deleted it in a map, so that its place among the callbacks matters. */
  private isTimed({ key, changedIn }: Entity): boolean {
    return key !== undefined && changedIn === this.parts.world.tracker.writes.patch;
  }

  writeEntry(row: number, replaces: boolean): void {
    const { sighting, plan, world } = this.parts;
    const { writer } = this.wire;
    const { view, exact } = this.recipient;
    const slot = sighting.slots[row];
    const formerRow = plan.transfers.size > 0 ? (plan.transfers.get(row) ?? -1) : -1;
    this.indexes[row] = sighting.knownCount + this.entered.length;
    this.entered.push(row);
    writer.enter(slot, formerRow, !!view.survivors && row < sighting.survivorsEnd, replaces);
    if (plan.presenceAt(row) === Presence.Far) writer.presence(this.indexes[row], plan.handles[row], 0);
    if (exact.size > 0) this.writeExact(world.table.entity(slot));
  }

  private writeExact(entity: Entity): void {
    const { sighting } = this.parts;
    const { writer } = this.wire;
    const { exact } = this.recipient;
    const lanes = exact.get(entity);
    const row = sighting.rowOf(entity.slot);
    const isKnown = row < sighting.knownCount;
    if (!lanes || (!isKnown && this.indexes[row] < 0)) return;
    writer.exact(entity, isKnown ? row : this.indexes[row], lanes, !isKnown && !this.parts.plan.transfers.has(row));
  }

  entityAt(row: number): Entity {
    const { sighting, world } = this.parts;
    return world.table.entity(sighting.slotAt(row));
  }
}
