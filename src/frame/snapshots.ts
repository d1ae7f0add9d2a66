import type { Branch } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { grown } from "../tables/arrays.js";
import type { CompactRecords } from "./compact-records.js";
import { Pieces } from "./pieces.js";

/** Below this many bits, outdated pieces are not worth a pass over the others. */
const MIN_GARBAGE = 2 << 20;
/** Past this many bits of current pieces, all are forgotten. */
const MAX_BITS = 1 << 28;

/** The columns of `Snapshots.entries`. */
enum Entry {
  Piece,
  /** The serial of the entity that it was made for, plus 1, or 0 once that has changed. */
  Serial,
  Stride,
}

/** Keeps the encoded contents of branches for as long as they stay the same, so that an entry visits no node. */
export class Snapshots {
  pieces = new Pieces();
  private entries: Float64Array = new Float64Array(0);
  private others = new WeakMap<Branch, { revision: number; piece: number }>();
  private compactsAt = MIN_GARBAGE;

  constructor(
    private readonly world: World,
    private readonly records: CompactRecords,
  ) {}

  /** Call between frames. */
  refresh(isCounted: boolean): void {
    const { table, journals } = this.world;
    const { slots } = journals.texts;
    this.entries = grown(this.entries, table.entities.length * Entry.Stride);
    const { entries } = this;
    for (let i = 0; i < slots.length; i++) entries[slots.items[i] * Entry.Stride + Entry.Serial] = 0;
    for (const { entity } of journals.changed)
      if (entity?.isAlive) entries[entity.slot * Entry.Stride + Entry.Serial] = 0;
    // Only a piece that is encoded while bytes are counted has its bits by field.
    if (isCounted) entries.fill(0);
    if (isCounted || this.pieces.out.length > this.compactsAt) this.compact();
    this.pieces.isCounted = isCounted;
  }

  /** The entity's key and snapshot. */
  entry(slot: number): number {
    const { entries, pieces } = this;
    const { table } = this.world;
    const at = slot * Entry.Stride;
    if (entries[at + Entry.Serial] !== table.serials[slot] + 1) {
      const start = pieces.begin();
      this.records.writeEntry(pieces.out, table.entity(slot));
      entries[at] = pieces.end(start);
      entries[at + Entry.Serial] = table.serials[slot] + 1;
    }
    return entries[at] | 0;
  }

  /** The piece that `entry` last gave for the slot, or 0. It may be out of date. */
  lastEntry(slot: number): number {
    return this.entries[slot * Entry.Stride] | 0;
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

  /** Moves the entries to a new arena, which has room for half as much again. */
  private compact(): void {
    const { entries, pieces: former } = this;
    const pieces = new Pieces();
    let bits = 0;
    for (let at = 0; at < entries.length; at += Entry.Stride) {
      if (entries[at + Entry.Serial] === 0) entries[at] = 0;
      if (entries[at] < 0) bits += former.bits(entries[at]) + 64;
    }
    if (bits > MAX_BITS) {
      entries.fill(0);
      bits = 0;
    }
    this.compactsAt = bits + Math.max(MIN_GARBAGE, bits >> 1);
    pieces.out.reserve(bits + (bits >> 1));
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
