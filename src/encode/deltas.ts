import { BitWriter } from "../wire/bits.js";
import { grown, IntList } from "../world/arrays.js";
import type { Entities } from "../world/entities.js";
import { ABSOLUTE, Delta, GAP_MASK, IN_STEP, MAX_STEPS, READY, Ready, STEPS_SHIFT } from "./delta-layout.js";

export interface DeltaWriter {
  /** Writes nothing if no lane differs. With `sizes`, adds each lane's bits to it. */
  write(out: BitWriter, slot: number, key: number, sizes?: Int32Array): void;
}

const scratch = new BitWriter();

/** Encodes an entity's delta at most once per patch and key, and only when some client needs it. */
export class DeltaCache {
  /** By slot: the short delta for clients in step. Frames copy it without a search. */
  ready: Int32Array = new Int32Array(0);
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
    this.ready = grown(this.ready, this.entities.nodes.length * READY);
    // Offset 0 means none. Its key matches nothing.
    this.arena.length = 0;
    this.arena.write(-1, 32);
  }

  /** One pass in the order of the changes misses the cache far less than encoding on demand does. */
  prepareInStep(): void {
    const { changed, watchers, versions } = this.entities;
    const { ready, writer } = this;
    for (let i = 0; i < changed.length; i++) {
      const slot = changed.items[i];
      scratch.length = 0;
      if (watchers[slot] > 0) writer.write(scratch, slot, IN_STEP);
      ready[slot * READY + Ready.From] = versions[slot] - 1;
      ready[slot * READY + Ready.Bits] = scratch.length <= 64 ? scratch.length : 0;
      ready[slot * READY + Ready.Low] = scratch.words[0];
      ready[slot * READY + Ready.High] = scratch.words[1];
    }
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
