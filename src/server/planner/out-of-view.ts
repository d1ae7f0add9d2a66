import { LONG_AGO, Pair, Presence } from "../baselines/known-list.js";
import { Memory } from "../baselines/memories.js";
import type { RosterEntry } from "../baselines/roster.js";
import type { Shelf, Straggler } from "../baselines/shelf.js";
import { Hot, News, Place } from "../model/entity-table.js";
import { Location } from "../model/location.js";
import { type Entity, NONE } from "../model/nodes.js";
import { sortEntities } from "../replica/canonical-order.js";
import type { PresenceUpdate } from "../schedule/plan.js";
import type { Retainer } from "../sight/retention/retainer.js";
import type { RetentionState } from "../sight/retention/state.js";
import { Verdict } from "../sight/rules/verdicts.js";
import { grown, IntList } from "../tables/arrays.js";
import type { FrameParts, FrameState } from "../wire/parts.js";
import { FarPlanner, type FarUpdate } from "./far-planner.js";

/** Of a client's budget, `everywhere` entities' updates take at most this share. */
const BUDGET_SHARE = 0.5;
const NO_PIECES: readonly number[] = [];

/** Plans what the client at hand gets of entities that are out of view, leave it or return to it. */
export class OutOfView {
  /** Under a budget: an upper bound on what it adds to the frame. */
  bits = 0;
  readonly far: FarPlanner;
  private readonly dropped = new IntList();
  private readonly place = new Location();
  private client!: FrameState;
  private shelf!: Shelf;

  constructor(
    private readonly parts: FrameParts,
    private readonly retainer: Retainer,
  ) {
    this.far = new FarPlanner(parts);
  }

  /** Freezes and thaws. Call it before the due updates are found. */
  begin(client: FrameState): void {
    const { sighting, plan, replicator, world } = this.parts;
    const { known, leaving, retained, recalled, verdicts } = sighting;
    const { freezer } = replicator;
    const { replica } = client;
    const freezes = world.hasPersonalPlaces;
    this.client = client;
    this.shelf = client.view.shelf as Shelf;
    this.bits = recalled.length * client.wire.costs.presenceBits;
    for (const journal of sighting.backlogs) replica.adoptBacklog(journal);
    if (freezes && !replica.hasFrozenMemories) this.freezeMemories();
    for (let i = 0; freezes && i < leaving.length; i++) {
      if (known.presence(leaving.items[i]) === Presence.Remembered)
        freezer.forget(replica, this.entityAt(leaving.items[i]));
    }
    if (plan.transfers.size > 0)
      for (const row of plan.transfers.values()) if (!known.isInView(row)) this.prepareMove(row);
    for (let i = 0; i < retained.length; i++) {
      const row = retained.items[i];
      const isInView = known.presence(row) === Presence.Remembered;
      if (!isInView && verdicts[row] !== Verdict.Remembered) continue;
      if (isInView) known.setOverdue(row, true);
      else known.materializeRow(row, world.tick);
      if (freezes && isInView) freezer.thaw(replica, this.entityAt(row).branch);
      else if (freezes) freezer.freeze(replica, this.entityAt(row));
      this.accept({ row, isInView, switches: true, lanes: 0, records: NO_PIECES, closing: NO_PIECES });
    }
    if (freezes) freezer.prepare(replica);
  }

  /** Call once they are. */
  plan(): void {
    const { sighting, world, plan } = this.parts;
    const { known, retained, verdicts } = sighting;
    const { far, shelf } = this;
    far.plan(this.client, shelf);
    if (shelf.roster.entries.length === 0) return;
    let returns: PresenceUpdate[] = NONE;
    for (let i = 0; i < retained.length; i++) {
      const row = retained.items[i];
      const entry = shelf.roster.entryOf(known.slot(row));
      if (!entry) continue;
      if (world.table.hot[entry.slot * Hot.Stride + Hot.News] & News.Personal) far.personal.push(entry.entity.branch);
      const isUrgent =
        known.isInView(row) ||
        verdicts[row] === Verdict.Followed ||
        verdicts[row] === Verdict.Required ||
        plan.hurried.has(row);
      if (isUrgent || this.client.budget === Infinity) this.acceptSwitch(this.switchOf(row, entry));
      else returns = [...returns, this.switchOf(row, entry)];
    }
    if (this.client.budget < Infinity) this.spend(returns);
  }

  /** Call once the entries are decided, and before any handle is given up. */
  assignHandles(): void {
    const { plan, sighting, world } = this.parts;
    const { retained, recalled, knownCount, verdicts } = sighting;
    const { handles } = this.shelf;
    const { view } = this.client;
    plan.handles = grown(plan.handles, sighting.count);
    for (let i = 0; i < recalled.length; i++) plan.handles[knownCount - recalled.length + i] = recalled.items[i];
    for (let i = 0; i < retained.length && retained.items[i] < knownCount - recalled.length; i++)
      plan.handles[retained.items[i]] = handles.take();
    const { dropped } = this;
    dropped.length = 0;
    for (let i = 0; i < plan.entering.length; i++)
      if (verdicts[plan.entering.items[i]] === Verdict.Far) dropped.push(plan.entering.items[i]);
    if (dropped.length > 1) sortEntities(world.table, dropped, sighting.slots as Int32Array);
    for (let i = 0; i < dropped.length; i++) plan.handles[dropped.items[i]] = handles.take();
    if (plan.putOff.size === 0) return;
    dropped.length = 0;
    for (const row of [...sighting.departing.items.subarray(0, sighting.departing.length), ...plan.putOff])
      dropped.push(row);
    dropped.view().sort();
    plan.dropped = dropped;
    view.waiting ??= new IntList();
    for (const row of plan.putOff) {
      view.waiting.push(sighting.slotAt(row));
      view.waiting.push(world.tick);
    }
  }

  /** Fills the shelf. Call it before the baselines and the known list change. */
  commit(): void {
    const { world, plan, sighting } = this.parts;
    const { known, leaving, retained, recalled, knownCount } = sighting;
    const { shelf } = this;
    const { replica, view } = this.client;
    const state = view.retention as RetentionState;
    if (shelf.roster.entries.length > 0) this.far.commit();
    for (let i = 0; i < retained.length; i++) {
      const row = retained.items[i];
      const entry = shelf.roster.entryOf(known.slot(row));
      if (entry) this.commitFar(row, entry);
      else if (plan.presenceAt(row) === Presence.Remembered) this.commitMemory(row, state);
    }
    for (let i = 0; i < plan.entering.length; i++) {
      const row = plan.entering.items[i];
      if (plan.presenceAt(row) !== Presence.Far) continue;
      const entry = shelf.roster.entryOf(sighting.slots[row]) as RosterEntry;
      shelf.addFar(entry, plan.handles[row], world.tick);
      shelf.noteCurrent(entry);
    }
    for (let row = knownCount - recalled.length; row < knownCount; row++) {
      const presence = plan.presenceAt(row);
      if (presence !== Presence.Far) shelf.handles.give(plan.handles[row]);
      if (presence !== Presence.Far && shelf.stragglers.size > 0) shelf.stragglers.delete(known.slot(row));
      if (presence === Presence.Absent && replica.frozen.size > 0) replica.unfreeze(this.entityAt(row).branch);
    }
    for (let i = 0; i < leaving.length && state.shownPlaces.size > 0; i++)
      state.shownPlaces.delete(known.slot(leaving.items[i]));
    if (this.retainer.lastPlaces?.tracksDelays) this.noteHeld(state);
  }

  /** For a patch in which the client gets no frame. */
  holdBack({ view, replica }: FrameState): void {
    const { journals } = this.parts.world;
    const shelf = view.shelf as Shelf;
    const noted = new Set(shelf.roster.noted);
    for (const entry of shelf.roster.entries) {
      if (shelf.handleAt(entry) < 0) continue;
      const { branch, isAlive } = entry.entity;
      if (entry.steppedIn === this.parts.world.tick) shelf.stragglerAt(entry);
      if ((noted.has(entry) || !isAlive) && journals.hasChanged(branch) && replica.postpone(branch))
        shelf.stragglerAt(entry);
    }
    this.retainer.lastPlaces?.noteDelays(view.retention as RetentionState, view.known, true);
  }

  private commitMemory(row: number, state: RetentionState): void {
    const { world, plan, sighting } = this.parts;
    const { known } = sighting;
    const { replica } = this.client;
    const slot = known.slot(row);
    const hasBacklog =
      (known.mayLackJournal(row) || Number.isNaN(world.table.places[slot * Place.Stride])) &&
      replica.postpone(world.table.entity(slot).branch);
    this.retainer.lastPlaces?.read(state, slot, this.place);
    if (state.shownPlaces.size > 0) state.shownPlaces.delete(slot);
    if (this.client.channel) this.parts.datagrams?.handBack(row);
    const memory = this.shelf.remember(known, row, plan.handles[row], hasBacklog, this.place);
    this.retainer.watch(this.client.view, row, memory, this.place);
  }

  private commitFar(row: number, entry: RosterEntry): void {
    const { world, plan, sighting, datagrams } = this.parts;
    const { replica, channel } = this.client;
    const { known } = sighting;
    const { branch } = entry.entity;
    const version = world.table.hot[entry.slot * Hot.Stride];
    const isPutOff = plan.putOff.has(row);
    if (plan.presenceAt(row) === Presence.Far)
      this.shelf.addFar(entry, plan.handles[row], isPutOff ? known.get(row, Pair.SentAt) : world.tick);
    if (isPutOff) return;
    replica.catchUp(branch);
    if (!known.isInView(row)) {
      known.noteUpdate(row, version, 0);
      known.noteSent(row, world.tick);
      if (channel) datagrams?.anchorExact(row, version + LONG_AGO);
      return;
    }
    this.shelf.noteCurrent(entry);
    for (const node of branch.personalNodes ?? NONE) {
      if (entry.lens.scopeOf(node)) continue;
      replica.replicaNodes.delete(node);
      this.client.setIds?.delete(node);
    }
  }

  private noteHeld({ held }: RetentionState): void {
    const { sighting } = this.parts;
    const { verdicts, count } = sighting;
    held.length = 0;
    for (let row = 0; row < count; row++) if (verdicts[row] < Verdict.InRange) held.push(sighting.slotAt(row));
  }

  /** While a room has no personal places, there is nothing to freeze. */
  private freezeMemories(): void {
    const { sighting, world } = this.parts;
    const { known, knownCount, recalled } = sighting;
    const { replica } = this.client;
    const { memories } = this.shelf;
    replica.hasFrozenMemories = true;
    for (let row = memories.oldest; row >= 0; row = memories.get(row, Memory.Newer)) {
      const slot = memories.get(row, Memory.Slot);
      replica.freeze(world.table.entity(slot).branch, Math.max(0, memories.get(row, Memory.Baseline)), slot);
    }
    for (let row = knownCount - recalled.length; row < knownCount; row++)
      if (known.presence(row) === Presence.Remembered) replica.freeze(this.entityAt(row).branch, 0, known.slot(row));
  }

  /** Makes the client's copy whole, so that the entry under the new key can take it over. That brings the lanes. */
  private prepareMove(row: number): void {
    const { plan, world, replicator, sighting } = this.parts;
    const { replica, wire } = this.client;
    const entity = this.entityAt(row);
    const lens = plan.formerLensAt(row);
    sighting.known.setLagging(row, true);
    if (!lens) {
      if (world.hasPersonalPlaces) replicator.freezer.thaw(replica, entity.branch);
      return;
    }
    const records = [...wire.far.ofListed(replica.journalOf(entity.branch), lens), ...wire.far.ofReveal(entity, lens)];
    // The entry says that it is in view.
    this.acceptSwitch({ row, isInView: true, switches: false, lanes: 0, records, closing: NO_PIECES });
  }

  /** For an entity of `everywhere` that leaves view, or returns. */
  private switchOf(row: number, { entity, lens, slot }: RosterEntry): PresenceUpdate {
    const { far } = this.client.wire;
    const isInView = !this.parts.sighting.known.isInView(row);
    const journal = this.client.replica.journalOf(entity.branch);
    const listed = far.ofListed(journal, lens);
    const { length } = entity.layout.lanes;
    return {
      row,
      isInView,
      switches: true,
      lanes: length === 0 ? 0 : far.ofLanes(slot, ~(-1 << length), isInView ? undefined : lens),
      records: isInView ? [...listed, ...far.ofReveal(entity, lens)] : listed,
      closing: isInView ? NO_PIECES : far.ofConceal(entity, lens, journal),
    };
  }

  /** Longest wait first, and returns to view before the rest. One always goes, so none starves. */
  private spend(returns: readonly PresenceUpdate[]): void {
    const { plan, world, sighting } = this.parts;
    const { far, shelf } = this;
    const limit = this.client.budget * 8 * BUDGET_SHARE;
    const farBits = far.bits(limit);
    if (returns.reduce((sum, update) => sum + this.bitsOf(update), this.bits + farBits) <= limit) {
      this.bits += farBits;
      for (const update of returns) this.acceptSwitch(update);
      return;
    }
    const stragglerOf = ({ row }: PresenceUpdate): Straggler =>
      shelf.stragglerAt(shelf.roster.entryOf(sighting.slotAt(row)) as RosterEntry);
    const updates: (FarUpdate | (FarUpdate & PresenceUpdate))[] = [
      ...returns.map((update) => ({ ...update, straggler: stragglerOf(update) })),
      ...far.withdraw(),
    ];
    const since = ({ straggler }: FarUpdate): number => Math.min(straggler.waitsSince, world.tick);
    let isFull = false;
    for (const update of updates.sort((a, b) => since(a) - since(b))) {
      isFull ||= update !== updates[0] && this.bits + this.bitsOf(update) > limit;
      if (isFull) {
        far.putOff(update.straggler);
        if ("row" in update) plan.putOff.add(update.row);
        plan.deferred++;
      } else if ("row" in update) this.acceptSwitch(update);
      else {
        far.accept(update);
        this.bits += this.bitsOf(update);
      }
    }
  }

  private accept(update: PresenceUpdate): void {
    this.parts.plan.presenceUpdates.push(update);
    if (this.client.budget < Infinity) this.bits += this.bitsOf(update);
  }

  private acceptSwitch(update: PresenceUpdate): void {
    this.accept(update);
    if (this.parts.world.hasPersonalPlaces)
      this.parts.replicator.markPlaces(this.entityAt(update.row).branch, update.isInView);
  }

  private bitsOf(update: PresenceUpdate | FarUpdate): number {
    const { costs, pieces } = this.client.wire;
    let bits = costs.presenceBits + pieces.bits(update.lanes);
    for (const piece of [...update.records, ...("row" in update ? update.closing : NO_PIECES)])
      bits += costs.presenceBits + pieces.bits(piece);
    return bits;
  }

  private entityAt(row: number): Entity {
    return this.parts.world.table.entity(this.parts.sighting.known.slot(row));
  }
}
