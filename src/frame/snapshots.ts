import type { EntityTable } from "../capture/entity-table.js";
import type { Branch } from "../capture/nodes.js";
import { grown, type IntList } from "../tables/arrays.js";
import { type CompactRecords, writeKey } from "./compact-records.js";
import { Pieces } from "./pieces.js";

/** Below this many bits, outdated pieces are not worth a pass over the others. */
const MIN_GARBAGE = 2 << 20;
/** Past this many bits of current pieces, all are forgotten. */
const MAX_BITS = 1 << 28;

/** The columns of `Snapshots.entries`. */
enum Entry {
  Piece,
  /** The serial of the entity that it was made for, plus 1. Negative once the entity has changed. */
  Serial,
  Stride,
}

/** Keeps the encoded contents of branches for as long as they stay the same, so that an entry visits no node. */
export class Snapshots {
  pieces = new Pieces();
  private entries: Float64Array = new Float64Array(0);
  private others = new WeakMap<Branch, { revision: number; piece: number }>();
  private compactsAt = MIN_GARBAGE;

  constructor(private readonly records: CompactRecords) {}

  /** Call between frames. `changedSlots` are those of further entities. */
  refresh(changed: readonly Branch[], changedSlots: IntList): void {
    const { entries } = this;
    for (let i = 0; i < changedSlots.length; i++) {
      const at = changedSlots.items[i] * Entry.Stride + Entry.Serial;
      if (at < entries.length) entries[at] = -Math.abs(entries[at]);
    }
    for (let i = 0; i < changed.length; i++) {
      const { entity } = changed[i];
      const at = entity?.isAlive ? entity.slot * Entry.Stride + Entry.Serial : entries.length;
      if (at < entries.length) entries[at] = -Math.abs(entries[at]);
    }
    if (this.pieces.out.length > this.compactsAt) this.compact();
  }

  /** The entity's key and snapshot. */
  entry(table: EntityTable, slot: number): number {
    const at = slot * Entry.Stride;
    if (at >= this.entries.length) this.entries = grown(this.entries, at + Entry.Stride);
    const { entries } = this;
    const serial = table.serials[slot] + 1;
    if (entries[at + Entry.Serial] !== serial) {
      entries[at] = this.encodeEntry(table, slot, entries[at + Entry.Serial] === -serial ? entries[at] | 0 : 0);
      entries[at + Entry.Serial] = serial;
    }
    return entries[at] | 0;
  }

  /** The piece that `entry` last gave for the slot, or 0. It may be out of date. */
  lastEntry(slot: number): number {
    return slot * Entry.Stride < this.entries.length ? this.entries[slot * Entry.Stride] | 0 : 0;
  }

  branch(branch: Branch): number {
    const cached = this.others.get(branch);
    if (cached?.revision === branch.revision) return cached.piece;
    const start = this.pieces.begin();
    this.records.writeSnapshot(this.pieces.out, branch.root);
    const piece = this.pieces.end(start);
    this.others.set(branch, { revision: branch.revision, piece });
    return piece;
  }

  /** Most changes are to the entity's own fields. What lies below it then comes from its `former` piece. */
  private encodeEntry(table: EntityTable, slot: number, former: number): number {
    const { pieces, records } = this;
    const { out } = pieces;
    const entity = table.entity(slot);
    const { branch } = entity;
    const start = pieces.begin();
    writeKey(out, entity);
    const children = records.writeTop(out, branch.root);
    const { length } = out;
    const { bitsBelow } = branch;
    if (former < 0 && bitsBelow >= 0) {
      // The arena may move while it grows.
      out.reserve(bitsBelow + 64);
      out.append(out.words, (1 - former) * 32 + pieces.bits(former) - bitsBelow, bitsBelow);
      out.write(0, 0);
    } else {
      records.writeBelow(out, children);
    }
    branch.bitsBelow = out.length - length;
    return pieces.end(start);
  }

  /** Moves the entries to a new arena, which has room for half as much again. */
  private compact(): void {
    const { entries, pieces: former } = this;
    const pieces = new Pieces();
    let bits = 0;
    for (let at = 0; at < entries.length; at += Entry.Stride)
      if (entries[at] < 0) bits += former.bits(entries[at]) + 64;
    if (bits > MAX_BITS) {
      entries.fill(0);
      bits = 0;
    }
    this.compactsAt = bits + Math.max(MIN_GARBAGE, bits >> 1);
    pieces.out.reserve(this.compactsAt + (MIN_GARBAGE >> 1));
    for (let at = 0; at < entries.length; at += Entry.Stride) {
      if (entries[at] >= 0) continue;
      const start = pieces.begin();
      former.copy(entries[at] | 0, pieces.out);
      entries[at] = pieces.end(start);
    }
    this.pieces = pieces;
    this.others = new WeakMap();
  }
}
