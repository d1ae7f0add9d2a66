import { Hot, News } from "../capture/entity-table.js";
import { pruneJournal } from "../capture/journals.js";
import type { Lens } from "../capture/lens.js";
import type { Branch } from "../capture/nodes.js";
import type { BitWriter } from "../protocol/bits.js";
import type { IntList } from "../tables/arrays.js";
import { scatterValue } from "../tables/scatter.js";
import { LONG_AGO } from "../visibility/known-list.js";
import { type LaneCopy, PRUNE_PATCHES, type Retained, type Retainee } from "../visibility/retained.js";
import { Verdict } from "../visibility/verdicts.js";
import type { FarPieces } from "./far-pieces.js";
import type { FrameParts, FrameState } from "./parts.js";

/** Of a client's budget, `everywhere` entities' updates take at most this share. */
const BUDGET_SHARE = 0.5;

/** What one frame says about one entity. */
interface Update {
  retainee: Retainee;
  row: number;
  /** A piece, or 0. */
  lanes: number;
  records: readonly number[];
  /** The records that must follow the frame's personal edits. */
  closing: readonly number[];
}

/** Plans and writes what the client at hand gets of entities that are out of view, leave it or return to it. */
export class OutOfView {
  /** An upper bound on what it adds to the frame. */
  bits = 0;
  private readonly far: FarPieces;
  private updates: Update[] = [];
  /** The entities that the ordinary updates leave out, each with its verdict. */
  private skipped: Retainee[] = [];
  private verdicts: number[] = [];
  private forgotten: Branch[] = [];
  /** Those whose backlogs have nothing listed. The frame may still split branches off them. */
  private unchanged: Retainee[] = [];
  private client!: FrameState;

  constructor(private readonly parts: FrameParts) {
    this.far = parts.wire.far;
  }

  /** Call before the due updates are found. */
  begin(client: FrameState): void {
    const { sighting, replicator, world } = this.parts;
    const { replica, view } = client;
    const retained = view.retained as Retained;
    this.client = client;
    this.bits = 0;
    this.updates = [];
    this.skipped = [];
    this.verdicts = [];
    this.forgotten = [];
    this.unchanged = [];
    for (const slot of retained.dropped.keys()) {
      const entity = world.table.entity(slot);
      if (!replica.frozen.has(entity.branch)) continue;
      replicator.freezer.forget(replica, entity);
      this.forgotten.push(entity.branch);
    }
    for (const retainee of retained.awake) {
      const { entity, isKnown, isOut, wasOut, lens } = retainee;
      if (retainee.returnsElsewhere) this.prepareMove(retainee);
      if (!isKnown || (!isOut && !wasOut)) continue;
      const row = sighting.rowOf(entity.slot);
      if (!lens && isOut !== wasOut) this.switchRemembered(retainee, row);
      if (!lens && !isOut) continue;
      this.skipped.push(retainee);
      this.verdicts.push(sighting.verdicts[row]);
      sighting.verdicts[row] = Verdict.Waiting;
    }
    this.setIdleVerdicts(Verdict.Waiting);
    replicator.freezer.prepare(replica);
  }

  /** Call once they are. Adds to `personal` the rows whose personal places changed. */
  plan(personal: IntList): void {
    const { sighting, world, plan } = this.parts;
    const { view, replica } = this.client;
    const { hot } = world.table;
    const optional: Update[] = [];
    this.setIdleVerdicts(Verdict.Lingering);
    for (let i = 0; i < this.skipped.length; i++) {
      const retainee = this.skipped[i];
      const { entity, lens, isOut, wasOut } = retainee;
      const row = sighting.rowOf(entity.slot);
      const news = entity.isAlive ? hot[entity.slot * Hot.Stride + Hot.News] : 0;
      const lags = view.known.lags(row);
      sighting.verdicts[row] = this.verdicts[i];
      if (!lens) {
        // A deleted one has no news of its own, but its instance may live on under another key.
        const hasChanged = entity.isAlive ? news !== 0 : !!replica.journalOf(entity.branch);
        if (hasChanged && !lags) plan.postponed.push(row);
        if (lags && world.tick % PRUNE_PATCHES === 0) pruneJournal(replica.backlogs.get(entity.branch));
        continue;
      }
      if (news & News.Personal) personal.push(row);
      const every = entity.layout.settings.everywhere?.every as number;
      const isTurn = isOut !== wasOut || retainee.waitsSince < Infinity || world.tick % every === 0;
      const update = isTurn ? this.updateOf(retainee, row, lens, lags || news !== 0) : undefined;
      if (!isTurn && (lags || news !== 0)) plan.postponed.push(row);
      else if (update && (!wasOut || this.verdicts[i] === Verdict.Followed || this.verdicts[i] === Verdict.Required))
        this.accept(update);
      else if (update) optional.push(update);
    }
    this.spend(optional);
  }

  /** After the frame's shares and cuts, and before its other records. */
  write(out: BitWriter): void {
    const { encoder, writer, pieces } = this.parts.wire;
    for (const { retainee, row, lanes, records } of this.updates) {
      if (lanes !== 0 || retainee.isOut !== retainee.wasOut) writer.presence(row, !retainee.isOut, lanes);
      this.writeRecords(out, row, records);
      // On the stock wire, the records may bring the lanes' holders.
      if (lanes !== 0 && encoder.inlinesLanes) pieces.copy(lanes, out);
    }
  }

  /** After all other records. */
  writeClosing(out: BitWriter): void {
    for (const { row, closing } of this.updates) this.writeRecords(out, row, closing);
  }

  /** Call before the known list changes. */
  commit(): void {
    const { world, plan, sighting, datagrams } = this.parts;
    const { view, replica, channel } = this.client;
    const { known } = view;
    const { bySlot } = view.retained as Retained;
    for (const retainee of this.unchanged) this.catchUp(retainee, sighting.rowOf(retainee.entity.slot));
    for (const { retainee, row } of this.updates) {
      const { entity, lens, isOut, wasOut } = retainee;
      if (!lens) continue;
      this.catchUp(retainee, row);
      if (!retainee.isKnown) continue;
      retainee.lanes = this.far.copyOf(entity.slot);
      known.noteSent(row, world.tick);
      if (isOut === wasOut) continue;
      const version = world.table.hot[entity.slot * Hot.Stride];
      known.setVersion(row, version);
      if (channel) datagrams?.anchorExact(row, version + LONG_AGO);
      for (const node of (isOut && entity.branch.personalNodes) || []) {
        if (lens.scopeOf(node)) continue;
        replica.replicaNodes.delete(node);
        this.client.setIds?.delete(node);
      }
    }
    for (let i = 0; i < plan.entering.length; i++) {
      const retainee = bySlot.get(sighting.slots[plan.entering.items[i]]);
      if (retainee?.isOut) retainee.lanes = this.far.copyOf(retainee.entity.slot);
    }
    for (const branch of this.forgotten) replica.unfreeze(branch);
  }

  private setIdleVerdicts(verdict: Verdict): void {
    const { items, length } = (this.client.view.retained as Retained).idleRows;
    scatterValue(this.parts.sighting.verdicts, items, length, verdict);
  }

  /** Makes the client's copy whole, so that the entry under the new key can take it over. That brings the lanes. */
  private prepareMove(retainee: Retainee): void {
    const { replicator, sighting } = this.parts;
    const { replica } = this.client;
    const { entity, lens } = retainee;
    if (!lens) {
      replicator.freezer.thaw(replica, entity.branch);
      return;
    }
    const records = [...this.far.ofListed(replica.journalOf(entity.branch), lens), ...this.far.ofReveal(entity, lens)];
    retainee.isOut = false;
    this.accept({ retainee, row: sighting.rowOf(entity.slot), lanes: 0, records, closing: NO_PIECES });
    // The entry says that it is in view.
    retainee.wasOut = false;
  }

  /** Whether this frame's records for the row come from here. */
  updatesListed(row: number): boolean {
    return this.updates.some((update) => update.row === row && !!update.retainee.lens);
  }

  private switchRemembered(retainee: Retainee, row: number): void {
    const { freezer } = this.parts.replicator;
    const { replica, view } = this.client;
    if (retainee.isOut) freezer.freeze(replica, retainee.entity);
    else {
      freezer.thaw(replica, retainee.entity.branch);
      // As overdue, it does not wait for its tier.
      view.known.setOverdue(row, true);
    }
    this.accept({ retainee, row, lanes: 0, records: NO_PIECES, closing: NO_PIECES });
  }

  /** Undefined if the client lacks nothing that is listed. */
  private updateOf(retainee: Retainee, row: number, lens: Lens, hasJournal: boolean): Update | undefined {
    const { far } = this;
    const { entity, isOut, wasOut } = retainee;
    const journal = hasJournal ? this.client.replica.journalOf(entity.branch) : undefined;
    const listed = far.ofListed(journal, lens);
    const all = ~(-1 << entity.layout.lanes.length);
    const mask = isOut === wasOut ? far.changedSince(retainee.lanes as LaneCopy, entity.slot) & lens.lanes : all;
    if (isOut === wasOut && mask === 0 && listed.length === 0) {
      retainee.waitsSince = Infinity;
      if (hasJournal) this.unchanged.push(retainee);
      return undefined;
    }
    return {
      retainee,
      row,
      lanes: mask === 0 ? 0 : far.ofLanes(entity.slot, mask, isOut ? lens : undefined),
      records: isOut ? listed : [...listed, ...far.ofReveal(entity, lens)],
      closing: wasOut ? NO_PIECES : far.ofConceal(entity, lens, journal),
    };
  }

  /** Longest wait first, and returns to view before the rest. One always goes, so none starves. */
  private spend(updates: Update[]): void {
    const { plan, world } = this.parts;
    const limit = this.client.budget * 8 * BUDGET_SHARE;
    const since = ({ retainee }: Update): number => Math.min(retainee.waitsSince, world.tick);
    if (limit < Infinity) updates.sort((a, b) => since(a) - since(b) || +a.retainee.isOut - +b.retainee.isOut);
    let isFull = false;
    for (const update of updates) {
      isFull ||= limit < Infinity && update !== updates[0] && this.bits + this.bitsOf(update) > limit;
      if (!isFull) {
        this.accept(update);
        continue;
      }
      update.retainee.waitsSince = since(update);
      update.retainee.isOut = true;
      if (this.client.replica.journalOf(update.retainee.entity.branch)) plan.postponed.push(update.row);
      plan.deferred++;
    }
  }

  private accept(update: Update): void {
    const { retainee } = update;
    const { entity, lens, isOut, wasOut } = retainee;
    this.updates.push(update);
    this.bits += this.bitsOf(update);
    retainee.waitsSince = Infinity;
    if (!lens || isOut === wasOut) return;
    for (const node of entity.branch.personalNodes ?? []) this.parts.replicator.markWhole(node, !isOut);
  }

  private bitsOf({ lanes, records, closing }: Update): number {
    const { costs, pieces } = this.parts.wire;
    let bits = costs.presenceBits + pieces.bits(lanes);
    for (const piece of records) bits += costs.selectBits + pieces.bits(piece);
    for (const piece of closing) bits += costs.selectBits + pieces.bits(piece);
    return bits;
  }

  private writeRecords(out: BitWriter, row: number, records: readonly number[]): void {
    for (const piece of records) {
      this.parts.wire.encoder.selectBranch(out, true, row);
      this.parts.wire.pieces.copy(piece, out);
    }
  }

  private catchUp({ entity }: Retainee, row: number): void {
    this.client.replica.catchUp(entity.branch);
    this.client.view.known.setLagging(row, false);
  }
}

const NO_PIECES: readonly number[] = [];
