import { LONG_AGO, Pair, Presence, State } from "../baselines/known-list.js";
import { Hot, News, Place } from "../model/entity-table.js";
import { pruneJournal } from "../model/journals.js";
import type { Lens } from "../model/lens.js";
import type { Entity } from "../model/nodes.js";
import type { PresenceUpdate } from "../schedule/plan.js";
import { Verdict } from "../sight/rules/verdicts.js";
import { IntList } from "../tables/arrays.js";
import type { FarCopy } from "../wire/far-pieces.js";
import type { FrameParts, FrameState } from "../wire/parts.js";

/** Of a client's budget, `everywhere` entities' updates take at most this share. */
const BUDGET_SHARE = 0.5;
/** Keys that came and went are cleared from the journals of remembered entities this often. */
const PRUNE_PATCHES = 64;
const NO_PIECES: readonly number[] = [];

/** Plans what the client at hand gets of entities that are out of view, leave it or return to it. */
export class OutOfView {
  /** An upper bound on what it adds to the frame. */
  bits = 0;

  /** The far rows that lack nothing that is listed. The frame may still split branches off their backlogs. */
  private readonly unchanged = new IntList();
  private client!: FrameState;

  constructor(private readonly parts: FrameParts) {}

  /** Freezes and thaws. Call it before the due updates are found. */
  begin(client: FrameState): void {
    const { sighting, plan, replicator } = this.parts;
    const { known, leaving, retained, verdicts } = sighting;
    const { freezer } = replicator;
    const { replica } = client;
    this.client = client;
    this.bits = 0;
    this.unchanged.length = 0;
    for (let i = 0; i < leaving.length; i++) {
      if (known.presence(leaving.items[i]) === Presence.Remembered)
        freezer.forget(replica, this.entityAt(leaving.items[i]));
    }
    for (const row of plan.transfers.values()) if (!known.isInView(row)) this.prepareMove(row);
    for (let i = 0; i < retained.length; i++) {
      const row = retained.items[i];
      const freezes = verdicts[row] === Verdict.Remembered;
      if (freezes === (known.presence(row) === Presence.Remembered)) continue;
      if (freezes) freezer.freeze(replica, this.entityAt(row));
      else freezer.thaw(replica, this.entityAt(row).branch);
      if (!freezes) known.setOverdue(row, true);
      this.accept({ row, isInView: !freezes, switches: true, lanes: 0, records: NO_PIECES, closing: NO_PIECES });
    }
    freezer.prepare(replica);
  }

  /** Call once they are. Adds to `personal` the rows whose personal places changed. */
  plan(personal: IntList): void {
    const { sighting, world, plan } = this.parts;
    const { known, retained, verdicts } = sighting;
    const { hot, layouts } = world.table;
    const optional: PresenceUpdate[] = [];
    for (let i = 0; i < retained.length; i++) {
      const row = retained.items[i];
      const slot = known.slot(row);
      const { everywhere } = layouts[slot].settings;
      const news = hot[slot * Hot.Stride + Hot.News];
      if (verdicts[row] === Verdict.Remembered) this.holdChanges(row, news);
      if (!everywhere) continue;
      const wasFar = !known.isInView(row);
      const switches = !wasFar || verdicts[row] !== Verdict.Far;
      const hasJournal = news !== 0 || known.lags(row);
      const isOverdue = (known.get(row, Pair.State) & State.IsOverdue) !== 0;
      const hasChanged = hasJournal || known.get(row, Pair.Version) !== hot[slot * Hot.Stride];
      if (news & News.Personal) personal.push(row);
      if (switches || isOverdue || (hasChanged && world.tick % everywhere.every === 0)) {
        const update = this.updateOf(row, switches, hasJournal);
        const isUrgent =
          !wasFar || verdicts[row] === Verdict.Followed || verdicts[row] === Verdict.Required || plan.hurried.has(row);
        if (!update) this.unchanged.push(row);
        else if (isUrgent) this.accept(update);
        else optional.push(update);
      } else if (hasJournal) {
        plan.postponed.push(row);
      }
    }
    if (optional.length > 0) this.spend(optional);
  }

  /** Call before the known list changes. */
  commit(): void {
    const { world, plan, sighting } = this.parts;
    const { known, leaving } = sighting;
    const { replica, farCopies } = this.client;
    for (const row of this.unchanged.view()) this.noteCurrent(row);
    for (const update of plan.presenceUpdates)
      if (this.entityAt(update.row).layout.settings.everywhere) this.commitFar(update);
    for (const row of plan.entering.view())
      if (plan.presenceAt(row) === Presence.Far) this.keepCopy(sighting.slots[row]);
    for (let i = 0; i < leaving.length; i++) {
      const slot = known.slot(leaving.items[i]);
      farCopies.delete(slot);
      if (known.presence(leaving.items[i]) === Presence.Remembered) replica.unfreeze(world.table.entity(slot).branch);
    }
  }

  private commitFar({ row, isInView, switches }: PresenceUpdate): void {
    const { world, plan, sighting, datagrams } = this.parts;
    const { replica, channel, farCopies } = this.client;
    const entity = this.entityAt(row);
    const lens = plan.lensOf(entity);
    this.noteCurrent(row);
    sighting.known.noteSent(row, world.tick);
    if (isInView) farCopies.delete(entity.slot);
    else this.keepCopy(entity.slot);
    if (!switches) return;
    if (channel) datagrams?.anchorExact(row, world.table.hot[entity.slot * Hot.Stride] + LONG_AGO);
    for (const node of (lens && entity.branch.personalNodes) || []) {
      if (lens?.scopeOf(node)) continue;
      replica.replicaNodes.delete(node);
      this.client.setIds?.delete(node);
    }
  }

  private holdChanges(row: number, news: number): void {
    const { world, plan, sighting } = this.parts;
    const { replica } = this.client;
    if (sighting.known.lags(row)) {
      if (world.tick % PRUNE_PATCHES === 0) pruneJournal(replica.backlogs.get(this.entityAt(row).branch));
      return;
    }
    // A deleted one has no news of its own, but its instance may live on under another key.
    const mayBeDeleted = Number.isNaN(world.table.places[sighting.known.slot(row) * Place.Stride]);
    const hasMoved = mayBeDeleted && !this.entityAt(row).isAlive && !!replica.journalOf(this.entityAt(row).branch);
    if (news !== 0 || hasMoved) plan.postponed.push(row);
  }

  /** Makes the client's copy whole, so that the entry under the new key can take it over. That brings the lanes. */
  private prepareMove(row: number): void {
    const { replica } = this.client;
    const entity = this.entityAt(row);
    const lens = this.parts.plan.formerLensAt(row);
    if (!lens) {
      this.parts.replicator.freezer.thaw(replica, entity.branch);
      return;
    }
    const records = [
      ...this.client.wire.far.ofListed(replica.journalOf(entity.branch), lens),
      ...this.client.wire.far.ofReveal(entity, lens),
    ];
    // The entry says that it is in view.
    this.accept({ row, isInView: true, switches: false, lanes: 0, records, closing: NO_PIECES });
  }

  /** Undefined if the client lacks nothing that is listed. */
  private updateOf(row: number, switches: boolean, hasJournal: boolean): PresenceUpdate | undefined {
    const { far } = this.client.wire;
    const { plan } = this.parts;
    const entity = this.entityAt(row);
    const [before, after] = [plan.formerLensAt(row), plan.lensOf(entity)];
    const lens = (before ?? after) as Lens;
    const journal = hasJournal ? this.client.replica.journalOf(entity.branch) : undefined;
    const listed = far.ofListed(journal, lens);
    const mask = switches
      ? ~(-1 << entity.layout.lanes.length)
      : far.changedSince(this.copyAt(row).lanes, entity.slot) & lens.lanes;
    if (!switches && mask === 0 && listed.length === 0) {
      this.copyAt(row).waitsSince = Infinity;
      return undefined;
    }
    return {
      row,
      isInView: !after,
      switches,
      lanes: mask === 0 ? 0 : far.ofLanes(entity.slot, mask, after),
      records: after ? listed : [...listed, ...far.ofReveal(entity, lens)],
      closing: before ? NO_PIECES : far.ofConceal(entity, lens, journal),
    };
  }

  /** Longest wait first, and returns to view before the rest. One always goes, so none starves. */
  private spend(updates: PresenceUpdate[]): void {
    const { plan, world, sighting } = this.parts;
    const limit = this.client.budget * 8 * BUDGET_SHARE;
    const since = ({ row }: PresenceUpdate): number => Math.min(this.copyAt(row).waitsSince, world.tick);
    if (limit < Infinity) updates.sort((a, b) => since(a) - since(b) || +b.isInView - +a.isInView);
    let isFull = false;
    for (const update of updates) {
      const { row } = update;
      isFull ||= limit < Infinity && update !== updates[0] && this.bits + this.bitsOf(update) > limit;
      if (!isFull) {
        this.accept(update);
        continue;
      }
      this.copyAt(row).waitsSince = since(update);
      sighting.known.setOverdue(row, true);
      if (update.isInView) plan.putOff.add(row);
      if (this.client.replica.journalOf(this.entityAt(row).branch)) plan.postponed.push(row);
      plan.deferred++;
    }
  }

  private accept(update: PresenceUpdate): void {
    const { branch, layout } = this.entityAt(update.row);
    this.parts.plan.presenceUpdates.push(update);
    this.bits += this.bitsOf(update);
    if (!layout.settings.everywhere || !(update.switches || update.isInView)) return;
    if (this.parts.world.hasPersonalPlaces) this.parts.replicator.markPlaces(branch, update.isInView);
  }

  private bitsOf({ lanes, records, closing }: PresenceUpdate): number {
    const { costs, pieces } = this.client.wire;
    let bits = costs.presenceBits + pieces.bits(lanes);
    for (const piece of [...records, ...closing]) bits += costs.selectBits + pieces.bits(piece);
    return bits;
  }

  /** A far row's version is the one that its copy was last compared with. */
  private noteCurrent(row: number): void {
    const { branch, slot } = this.entityAt(row);
    this.client.replica.catchUp(branch);
    this.parts.sighting.known.noteUpdate(row, this.parts.world.table.hot[slot * Hot.Stride], 0);
  }

  private keepCopy(slot: number): void {
    this.client.farCopies.set(slot, { lanes: this.client.wire.far.copyOf(slot), waitsSince: Infinity });
  }

  private copyAt(row: number): FarCopy {
    return this.client.farCopies.get(this.parts.sighting.known.slot(row)) as FarCopy;
  }

  private entityAt(row: number): Entity {
    return this.parts.world.table.entity(this.parts.sighting.known.slot(row));
  }
}
