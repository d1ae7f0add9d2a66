import { BitWriter } from "../wire/bits.js";
import { grown, IntList } from "../world/arrays.js";
import type { Entities } from "../world/entities.js";

/**
 * A delta's key says which versions the client has: the low byte is the gap back to its newest,
 * and the rest counts the earlier steps of the same length that it has too.
 */
export const GAP_MASK = 0xff;
export const STEPS_SHIFT = 8;
export const MAX_STEPS = 3;
/** The key for a client with no usable version. */
export const ABSOLUTE = 0;

/** Offsets within a cached delta. */
export enum Delta {
  Key,
  Bits,
  /** The next delta of the same entity. */
  Next,
  /** The client's trail once it has this delta: the key that the same gap would then have. */
  Trail,
  Words,
}

export interface DeltaWriter {
  /** Writes nothing if no lane differs. With `sizes`, adds each lane's bits to it. */
  write(out: BitWriter, slot: number, key: number, sizes?: Int32Array): void;
}

/** Encodes an entity's delta at most once per patch and key, and only when some client needs it. */
export class DeltaCache {
  private readonly arena = new BitWriter();
  private heads: Int32Array = new Int32Array(0);
  private readonly used = new IntList();

  constructor(
    private readonly entities: Entities,
    readonly writer: DeltaWriter,
    private readonly predicts: boolean,
  ) {}

  /** Valid until the next `find`. */
  get words(): Int32Array {
    return this.arena.words;
  }

  startPatch(): void {
    const { heads, used } = this;
    for (let i = 0; i < used.length; i++) heads[used.items[i]] = 0;
    used.length = 0;
    this.heads = grown(heads, this.entities.nodes.length);
    // Offset 0 means none. Its key matches nothing.
    this.arena.length = 0;
    this.arena.write(-1, 32);
  }

  keyFor(gap: number, trail: number): number {
    if (gap >= this.entities.depth || gap <= 0) return ABSOLUTE;
    return (trail & GAP_MASK) === gap ? trail : gap;
  }

  /** The delta's offset in `words`. */
  find(slot: number, key: number): number {
    const at = this.heads[slot];
    return this.arena.words[at + Delta.Key] === key ? at : this.search(slot, key);
  }

  private search(slot: number, key: number): number {
    const { arena, heads } = this;
    const head = heads[slot];
    for (let at = head; at !== 0; at = arena.words[at + Delta.Next]) if (arena.words[at + Delta.Key] === key) return at;

    arena.reserve((Delta.Words + 2) * 32);
    const at = (arena.length + 31) >>> 5;
    const start = (at + Delta.Words) * 32;
    arena.length = start;
    this.writer.write(arena, slot, key);
    const { words } = arena;
    const bits = arena.length - start;
    words[at + Delta.Key] = key;
    words[at + Delta.Bits] = bits;
    words[at + Delta.Trail] = bits > 0 && this.predicts ? this.trailAfter(key) : 0;

    // Most clients are in step, so the key with a full trail goes first.
    if (head === 0) this.used.push(slot);
    if (head === 0 || key >> STEPS_SHIFT === MAX_STEPS) {
      words[at + Delta.Next] = head;
      heads[slot] = at;
    } else {
      words[at + Delta.Next] = words[head + Delta.Next];
      words[head + Delta.Next] = at;
    }
    return at;
  }

  private trailAfter(key: number): number {
    const gap = key & GAP_MASK;
    const steps = Math.min(MAX_STEPS, (key >> STEPS_SHIFT) + 1);
    return key === ABSOLUTE || (steps + 1) * gap >= this.entities.depth ? 0 : gap | (steps << STEPS_SHIFT);
  }
}
