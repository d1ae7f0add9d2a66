import type { BitWriter } from "../../protocol/bits.js";
import type { Branch, Entity, Journal, Node } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { grown } from "../tables/arrays.js";
import { Pieces } from "./pieces.js";

/** Below this many bits, outdated pieces are not worth a pass over the others. */
const MIN_GARBAGE = 2 << 20;
/** Past this many bits, all pieces are forgotten. */
const MAX_BITS = 1 << 28;

/** The columns of `Snapshots.entries`. */
enum Entry {
  Piece,
  /** The serial of the entity that it was made for, plus 1. Negative once its own values have changed, and 0 after any other change. */
  Serial,
  /** How many children it has, and the bits that they take at the piece's end. */
  Children,
  BitsBelow,
  Stride,
}

/** A wire's way of writing what a node holds apart from its lanes. */
export interface SnapshotWriter {
  /** An entity's key and own fields. Returns the children, whose snapshots must follow. */
  writeTop(out: BitWriter, entity: Entity): Node[];
  writeSnapshots(out: BitWriter, nodes: Node[]): void;
}

/** Keeps the encoded contents of branches for as long as they stay the same, so that an entry visits no node. */
export class Snapshots {
  pieces = new Pieces();
  private entries: Float64Array = new Float64Array(0);
  private others = new WeakMap<Branch, { revision: number; piece: number }>();
  /** The bits of the pieces that have been replaced, and of those in `others`, which may vanish unnoticed. */
  private garbage = 0;

  constructor(
    private readonly world: World,
    private readonly records: SnapshotWriter,
  ) {}

  /** Call between frames. */
  refresh(isCounted: boolean): void {
    const { table, journals } = this.world;
    const { slots } = journals.texts;
    this.entries = grown(this.entries, table.entities.length * Entry.Stride);
    const { entries } = this;
    for (let i = 0; i < slots.length; i++) {
      const at = slots.items[i] * Entry.Stride + Entry.Serial;
      entries[at] = -Math.abs(entries[at]);
    }
    for (const { entity, journals: open } of journals.changed) {
      if (!entity?.isAlive) continue;
      const at = entity.slot * Entry.Stride + Entry.Serial;
      entries[at] = entries[at] !== 0 && open.every(sparesChildren) ? -Math.abs(entries[at]) : 0;
    }
    const { length } = this.pieces.out;
    // Only a piece that is encoded while bytes are counted has its bits by field.
    const forgets = isCounted || length > MAX_BITS;
    if (forgets) entries.fill(0);
    if (forgets || this.garbage > Math.max(MIN_GARBAGE, length >> 1)) this.compact();
    this.pieces.isCounted = isCounted;
  }

  /** Moves the entries to a new arena. */
  private compact(): void {
    const { entries, pieces: former } = this;
    const pieces = new Pieces();
    for (let at = 0; at < entries.length; at += Entry.Stride) {
      if (entries[at] >= 0) continue;
      const start = pieces.begin();
      former.copy(entries[at] | 0, pieces.out);
      entries[at] = pieces.end(start);
    }
    this.pieces = pieces;
    this.others = new WeakMap();
    this.garbage = 0;
  }

  /** The entity's key and snapshot. */
  entry(slot: number): number {
    const at = slot * Entry.Stride;
    if (this.entries[at + Entry.Serial] !== this.world.table.serials[slot] + 1) this.encodeEntry(slot, at);
    return this.entries[at] | 0;
  }

  /** Children that have not changed are copied from the former piece, which spares `mmo` a twentieth of its time. */
  private encodeEntry(slot: number, at: number): void {
    const { entries, pieces, records } = this;
    const { table } = this.world;
    const { out } = pieces;
    const former = entries[at] | 0;
    const serial = table.serials[slot] + 1;
    const start = pieces.begin();
    const children = records.writeTop(out, table.entity(slot));
    const { length } = out;
    const hasSameChildren = entries[at + Entry.Serial] === -serial && entries[at + Entry.Children] === children.length;
    entries[at + Entry.Children] = children.length;
    if (former < 0 && hasSameChildren) {
      const bits = entries[at + Entry.BitsBelow];
      out.append(out.words, (1 - former) * 32 + pieces.bits(former) - bits, bits);
      out.write(0, 0);
    } else {
      records.writeSnapshots(out, children);
    }
    this.discard(former);
    entries[at + Entry.BitsBelow] = out.length - length;
    entries[at + Entry.Serial] = serial;
    entries[at] = pieces.end(start);
  }

  /** The piece that `entry` last gave for the slot, or 0. It may be out of date. */
  lastEntry(slot: number): number {
    return this.entries[slot * Entry.Stride] | 0;
  }

  branch(branch: Branch): number {
    const cached = this.others.get(branch);
    if (cached?.revision === branch.revision) return cached.piece;
    const start = this.pieces.begin();
    this.records.writeSnapshots(this.pieces.out, [branch.root]);
    const piece = this.pieces.end(start);
    this.discard(piece);
    this.others.set(branch, { revision: branch.revision, piece });
    return piece;
  }

  /** Only a long piece lies in the arena, where its length and its padding take up to two words more. */
  private discard(piece: number): void {
    if (piece < 0) this.garbage += this.pieces.bits(piece) + 64;
  }
}

/** Whether it has no changes but to the root's primitive values and references. */
function sparesChildren({ branch: { root }, byNode, personal, sharings }: Journal): boolean {
  const own = byNode.get(root)?.previous;
  if (sharings || byNode.size > +!!own || (personal && personal.size > +personal.has(root))) return false;
  for (let i = 0; own && i < own.size; i++)
    if (typeof own.valueAt(i) === "object" || typeof root.values[own.keyAt(i) as number] === "object") return false;
  return true;
}
