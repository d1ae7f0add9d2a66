import { IN_STEP } from "../interest/entry.js";
import { BitWriter } from "../wire/bits.js";
import { grown, IntList } from "../world/arrays.js";
import type { Entities } from "../world/entities.js";
import {
  ABSOLUTE,
  Delta,
  GAP_MASK,
  LENGTH_BITS,
  MAX_SHORT_BITS,
  MAX_STEPS,
  NOT_READY,
  STEPS_SHIFT,
} from "./delta-layout.js";

export interface DeltaWriter {
  /** Writes nothing if no lane differs. With `sizes`, adds each lane's bits to it. */
  write(out: BitWriter, slot: number, key: number, sizes?: Int32Array): void;
  /** The delta for clients in step as a short ready delta, or `NOT_READY` if `write` must make it. */
  short(slot: number): number;
}

/** Encodes an entity's delta at most once per patch and key, and only when some client needs it. */
export class DeltaCache {
  /** By word of a known list: the ready delta, which frames copy without a search. */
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

  startPatch(mostAreInStep: boolean): void {
    const { heads, used } = this;
    for (let i = 0; i < used.length; i++) heads[used.items[i]] = 0;
    used.length = 0;
    this.heads = grown(heads, this.entities.nodes.length);
    this.ready = grown(this.ready, this.entities.nodes.length * 2);
    // Offset 0 means none. Its key matches nothing.
    this.arena.length = 0;
    this.arena.write(-1, 32);
    this.arena.write(0, 32);
    if (mostAreInStep) this.prepare();
  }

  endPatch(): void {
    const { ready } = this;
    const { items, length } = this.entities.changed;
    for (let i = 0; i < length; i++) {
      ready[items[i] * 2] = 0;
      ready[items[i] * 2 + 1] = 0;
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

  /** One pass in the order of the changes misses the cache far less than encoding on demand does. */
  private prepare(): void {
    const { changed, watchers, versions, patchVersions } = this.entities;
    const { ready, writer } = this;
    for (let i = 0; i < changed.length; i++) {
      const slot = changed.items[i];
      let delta = NOT_READY;
      if (watchers[slot] > 0 && versions[slot] === patchVersions[slot] + 1) {
        delta = writer.short(slot);
        if (delta === NOT_READY) delta = this.readyForm(this.search(slot, IN_STEP));
      }
      ready[slot * 2] = delta;
      ready[slot * 2 + 1] = NOT_READY;
    }
  }

  private readyForm(at: number): number {
    const { words } = this.arena;
    const bits = words[at + Delta.Bits];
    if (bits === 0) return NOT_READY;
    return bits <= MAX_SHORT_BITS ? (words[at + Delta.Words] << LENGTH_BITS) | bits : -at;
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
    words[at + Delta.Trail] = this.trailAfter(key, bits);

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

  private trailAfter(key: number, bits: number): number {
    if (!this.predicts) return IN_STEP;
    if (bits === 0) return 0;
    const gap = key & GAP_MASK;
    const steps = Math.min(MAX_STEPS, (key >> STEPS_SHIFT) + 1);
    return key === ABSOLUTE || (steps + 1) * gap >= this.entities.depth ? 0 : gap | (steps << STEPS_SHIFT);
  }
}
