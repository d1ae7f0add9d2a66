import { collectionEdit, type Edit, fieldEdit, isEmpty } from "../capture/edits.js";
import type { Branch, Journal, Node } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { KEEPS_WRITE_ORDER } from "../host/logs.js";
import { lowestBit } from "../protocol/bits.js";
import { IntList } from "../tables/arrays.js";
import type { Format } from "./format.js";
import type { Pieces } from "./pieces.js";

/** The changes to one node, encoded. */
export interface EncodedRecord {
  /** When the game first wrote to the node, within the patch. 0 for a merged record. */
  readonly time: number;
  readonly piece: number;
  readonly edit: Edit;
  /** Whether it holds nothing but lanes, in the order in which they fire without it. */
  readonly isImplied: boolean;
}

const NO_RECORDS: readonly EncodedRecord[] = [];

/** Encodes a branch's public changes at most once per patch and baseline, and only when some client needs them. */
export class Records {
  private readonly byJournal = new Map<Journal, readonly EncodedRecord[]>();
  private readonly withLanes = new Map<Branch, readonly EncodedRecord[]>();
  /** Repeats `byJournal` for this patch's changes to entities, which spares clients a visit to their branches. */
  private readonly bySlot: (readonly EncodedRecord[] | undefined)[] = [];
  private readonly usedSlots = new IntList();

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly format: Format,
  ) {}

  /** Call whenever the pieces are cleared. */
  clear(): void {
    if (this.byJournal.size > 0) this.byJournal.clear();
    if (this.withLanes.size > 0) this.withLanes.clear();
    for (let i = 0; i < this.usedSlots.length; i++) this.bySlot[this.usedSlots.items[i]] = undefined;
    this.usedSlots.length = 0;
    while (this.bySlot.length < this.world.table.entities.length) this.bySlot.push(undefined);
  }

  /** Whether the journal holds this patch and nothing more, so that its records are the game's own operations. */
  replays(journal: Journal): boolean {
    const { journals } = this.world;
    return journal === journals.since(journal.branch, journals.sealed);
  }

  /** For a client that has the entity as of the last patch. */
  ofEntity(slot: number): readonly EncodedRecord[] {
    let records = this.bySlot[slot];
    if (!records) {
      const { journals, table } = this.world;
      records = this.of(journals.since(table.entity(slot).branch, journals.sealed));
      this.bySlot[slot] = records;
      this.usedSlots.push(slot);
    }
    return records;
  }

  of(journal: Journal | undefined): readonly EncodedRecord[] {
    if (!journal) return NO_RECORDS;
    let records = this.byJournal.get(journal);
    if (!records) {
      const { entity } = journal.branch;
      const namesLanes = !this.format.inlinesLanes && !!entity?.isAlive && this.replays(journal);
      records = this.encode(journal.branch, journal, namesLanes ? this.changedLanes(entity.slot) : undefined, false);
      this.byJournal.set(journal, records);
    }
    return records;
  }

  /** The same as `ofEntity`, with a record also for each node that changed nothing but lanes. */
  ofEntityWithLanes(slot: number): readonly EncodedRecord[] {
    const { journals, table } = this.world;
    const { branch } = table.entity(slot);
    let records = this.withLanes.get(branch);
    if (!records) {
      records = this.encode(branch, journals.since(branch, journals.sealed), this.changedLanes(slot), true);
      this.withLanes.set(branch, records);
    }
    return records;
  }

  /** By holder, the indexes of the fields whose lanes changed in this patch. */
  private changedLanes(slot: number): Map<Node, number[]> {
    const { table, lanes, tick } = this.world;
    const holders = new Map<Node, number[]>();
    for (let left = table.changedLanes(slot, tick); left !== 0; left &= left - 1) {
      const { part, index } = table.layouts[slot].lanes[lowestBit(left)];
      const holder = lanes.holder(slot, part);
      const indexes = holder && holders.get(holder);
      if (indexes) indexes.push(index);
      else if (holder) holders.set(holder, [index]);
    }
    return holders;
  }

  private encode(
    branch: Branch,
    journal: Journal | undefined,
    lanes: Map<Node, number[]> | undefined,
    includesLanes: boolean,
  ): EncodedRecord[] {
    const { pieces, format, world } = this;
    const replays = !journal || this.replays(journal);
    const opensAt = journal?.opensAt ?? Infinity;
    const nodes = includesLanes
      ? new Set([...(journal?.images.keys() ?? []), ...(lanes?.keys() ?? [])])
      : journal?.images.keys();
    const records: EncodedRecord[] = [];
    // An entity's records with and without its lanes are mostly the same ones.
    const other = journal && replays && (includesLanes ? this.byJournal.get(journal) : this.withLanes.get(branch));
    const encoded = other ? new Map(other.map((record) => [record.edit.holder, record])) : undefined;
    const { meter } = format;
    format.meter = undefined;
    for (const node of nodes ?? []) {
      if (!node.isAlive || node.bornAt >= opensAt || node.contents?.isPersonal) continue;
      const ownLanes = lanes?.get(node) ?? [];
      const edit = node.contents
        ? collectionEdit(node, journal as Journal, replays)
        : fieldEdit(node, journal, ownLanes, replays ? node.writeOrder : undefined);
      const hasOnlyLanes = !node.contents && edit.changes.length === ownLanes.length;
      if (isEmpty(edit) || (hasOnlyLanes && !includesLanes)) continue;
      const same = encoded?.get(node);
      if (same?.edit.changes.length === edit.changes.length) {
        records.push(same);
        continue;
      }
      const start = pieces.begin();
      format.writeRecord(pieces.out, edit, branch === world.global);
      const isInOrder = !KEEPS_WRITE_ORDER || edit.changes.every(({ at }, i) => at === ownLanes[i]);
      const isImplied = hasOnlyLanes && lanes?.size === 1 && isInOrder && !format.inlinesLanes;
      records.push({
        time: replays ? world.tracker.writes.timeOf(node.tree) : 0,
        piece: pieces.end(start),
        edit,
        isImplied,
      });
    }
    format.meter = meter;
    return records.length > 1 ? records.sort((a, b) => a.time - b.time) : records;
  }
}
