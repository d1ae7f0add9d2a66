import type { RosterEntry } from "../baselines/roster.js";
import type { Shelf, Straggler } from "../baselines/shelf.js";
import { Hot, News } from "../model/entity-table.js";
import type { Branch } from "../model/nodes.js";
import type { FrameParts, FrameState } from "../wire/parts.js";

/** What a straggler is due. All are pieces. */
export interface FarUpdate {
  readonly straggler: Straggler;
  readonly lanes: number;
  readonly records: readonly number[];
}

const NO_PIECES: readonly number[] = [];

/** Plans the updates of the far entities on a client's shelf. Most are in step, and get the roster's. */
export class FarPlanner {
  /** The branches whose personal places may have changed. */
  readonly personal: Branch[] = [];

  /** Oldest first: the stragglers whose turn it is. Some may turn out to lack nothing. */
  private due: FarUpdate[] = [];
  private readonly current: FarUpdate[] = [];
  private client!: FrameState;
  private shelf!: Shelf;

  constructor(private readonly parts: FrameParts) {}

  /** Puts into the plan all that is due. */
  plan(client: FrameState, shelf: Shelf): void {
    const { hot } = this.parts.world.table;
    const { stepped, noted } = shelf.roster;
    this.client = client;
    this.shelf = shelf;
    if (this.personal.length + this.due.length > 0) this.personal.length = this.due.length = this.current.length = 0;
    for (const entry of noted) {
      if (shelf.handleAt(entry) < 0) continue;
      shelf.stragglerAt(entry);
      if (hot[entry.slot * Hot.Stride + Hot.News] & News.Personal) this.personal.push(entry.entity.branch);
    }
    if (shelf.stragglers.size > 0) this.findDue();
    if (stepped.length === 0 && this.due.length === 0) return;
    const step = client.wire.far.ofStep(stepped);
    let next = 0;
    for (const update of this.due) {
      const { entry } = update.straggler;
      const position = this.positionOf(entry, stepped);
      shelf.translate(step, 2 * next, 2 * position, this.parts.plan.farLanes);
      next = position + +(stepped[position] === entry);
      this.accept(update);
    }
    shelf.translate(step, 2 * next, step.length, this.parts.plan.farLanes);
  }

  /** An upper bound on what the plan has so far. It stops counting past `limit`. */
  bits(limit: number): number {
    const { costs, pieces } = this.client.wire;
    const { farLanes, farRecords } = this.parts.plan;
    let bits = 0;
    for (let i = 1; i < farLanes.length && bits <= limit; i += 2)
      bits += costs.presenceBits + pieces.bits(farLanes.items[i]);
    for (let i = 1; i < farRecords.length; i += 2) bits += costs.presenceBits + pieces.bits(farRecords.items[i]);
    return bits;
  }

  /** For a budget that cannot take them all: takes the updates out of the plan, and returns them one by one. */
  withdraw(): FarUpdate[] {
    const { shelf } = this;
    const { plan } = this.parts;
    plan.farLanes.length = plan.farRecords.length = plan.withheld.length = this.current.length = this.due.length = 0;
    for (const entry of shelf.roster.stepped) if (shelf.handleAt(entry) >= 0) shelf.stragglerAt(entry);
    this.findDue();
    for (const update of this.due) if (isBlank(update)) this.accept(update);
    return this.due.filter((update) => !isBlank(update));
  }

  accept(update: FarUpdate): void {
    const { farLanes, farRecords } = this.parts.plan;
    const handle = this.shelf.handleAt(update.straggler.entry);
    this.current.push(update);
    if (update.lanes !== 0) farLanes.push(handle);
    if (update.lanes !== 0) farLanes.push(update.lanes);
    for (const piece of update.records) {
      farRecords.push(handle);
      farRecords.push(piece);
    }
  }

  /** For one that the budget has turned away. */
  putOff(straggler: Straggler): void {
    straggler.waitsSince = Math.min(straggler.waitsSince, this.parts.world.tick);
    this.withhold(straggler.entry.entity.branch);
  }

  commit(): void {
    const { replica } = this.client;
    for (const branch of this.parts.plan.withheld) replica.postpone(branch);
    for (const update of this.current) {
      const { entry } = update.straggler;
      replica.catchUp(entry.entity.branch);
      this.shelf.noteCurrent(entry);
      if (!isBlank(update)) this.shelf.noteSent(entry, this.parts.world.tick);
    }
  }

  private findDue(): void {
    const { shelf, client } = this;
    const { tick, table } = this.parts.world;
    const { far } = client.wire;
    for (const straggler of shelf.stragglers.values()) {
      const { entry, copy, waitsSince } = straggler;
      const { entity, lens, slot } = entry;
      if (shelf.handleAt(entry) < 0) continue;
      if (waitsSince === Infinity && tick % (entity.layout.settings.everywhere?.every as number) !== 0) {
        this.withhold(entity.branch);
        continue;
      }
      const journal = client.replica.journalOf(entity.branch);
      const mask = shelf.roster.changedSince(entry, copy);
      this.due.push({
        straggler,
        lanes: mask === 0 ? 0 : far.ofLanes(slot, mask, lens),
        records: journal ? far.ofListed(journal, lens) : NO_PIECES,
      });
    }
    this.due.sort((a, b) => table.serials[a.straggler.entry.slot] - table.serials[b.straggler.entry.slot]);
  }

  private withhold(branch: Branch): void {
    if (this.client.replica.journalOf(branch)) this.parts.plan.withheld.push(branch);
  }

  /** That of the first of these entries that is not older. */
  private positionOf({ slot }: RosterEntry, entries: readonly RosterEntry[]): number {
    const { serials } = this.parts.world.table;
    let low = 0;
    for (let high = entries.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (serials[entries[middle].slot] < serials[slot]) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function isBlank({ lanes, records }: FarUpdate): boolean {
  return lanes === 0 && records.length === 0;
}
