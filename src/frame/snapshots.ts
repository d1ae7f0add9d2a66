import type { Branch } from "../capture/nodes.js";
import type { BitWriter } from "../protocol/bits.js";
import { grown } from "../tables/arrays.js";
import { Pieces } from "./pieces.js";

/** Below this many bits, outdated pieces are not worth starting again for. */
const MIN_GARBAGE = 8 << 20;
const MAX_BITS = 1 << 29;

/** Keeps the encoded contents of branches for as long as they stay the same, so that an entry visits no node. */
export class Snapshots {
  readonly pieces = new Pieces();
  /** By slot: the entity's piece, and the serial that it was made for, plus 1. */
  private entries: Float64Array = new Float64Array(0);
  private others = new WeakMap<Branch, { revision: number; piece: number }>();
  /** A running mean of the bits of an entry, from which the size of all current ones follows. */
  private entryBits = 0;

  /** Call between frames. */
  refresh(changed: readonly Branch[], entityCount: number): void {
    for (const { entity } of changed)
      if (entity?.isAlive && 2 * entity.slot < this.entries.length) this.entries[2 * entity.slot + 1] = 0;
    const { length } = this.pieces.out;
    if (length < Math.min(MAX_BITS, Math.max(MIN_GARBAGE, 3 * this.entryBits * entityCount))) return;
    this.clear();
  }

  clear(): void {
    this.entries.fill(0);
    this.others = new WeakMap();
    this.pieces.out.words = new Int32Array(256);
    this.pieces.clear();
  }

  entry(slot: number, serial: number, write: (out: BitWriter, slot: number) => void): number {
    if (2 * slot >= this.entries.length) this.entries = grown(this.entries, 2 * slot + 2);
    const { entries, pieces } = this;
    if (entries[2 * slot + 1] === serial + 1) return entries[2 * slot] | 0;
    const start = pieces.begin();
    write(pieces.out, slot);
    const piece = pieces.end(start);
    entries[2 * slot] = piece;
    entries[2 * slot + 1] = serial + 1;
    this.entryBits += (Math.min(pieces.bits(piece), MIN_GARBAGE / 1024) + 64 - this.entryBits) / 64;
    return piece;
  }

  branch(branch: Branch, write: (out: BitWriter, branch: Branch) => void): number {
    const cached = this.others.get(branch);
    if (cached?.revision === branch.revision) return cached.piece;
    const start = this.pieces.begin();
    write(this.pieces.out, branch);
    const piece = this.pieces.end(start);
    this.others.set(branch, { revision: branch.revision, piece });
    return piece;
  }
}
