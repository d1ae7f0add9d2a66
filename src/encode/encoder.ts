import { ENTRY, Entry, type KnownList } from "../interest/known.js";
import { BitWriter } from "../wire/bits.js";
import { Code } from "../wire/protocol.js";
import type { ScalarValue } from "../wire/scalar.js";
import { IntList } from "../world/arrays.js";
import type { World } from "../world/world.js";
import { Delta, type DeltaCache } from "./deltas.js";
import type { Held, WireSink } from "./holdings.js";
import type { Meter } from "./meter.js";

/** The prefix of frames in rooms that called `defineInput()`. */
export interface Timing {
  now: number;
  lastInput: number;
}

/** What an encoder keeps for one connection. */
export interface Connection {
  readonly known: KnownList;
  /** Reliable frames with a body sent to this session, over all its connections. */
  readonly frames: number;
  /** The number of the full state that the client may still hold, if `formerOrdinals` is set. */
  readonly formerFullState: number | undefined;
  lastContainer: Held | undefined;
  framesSinceRegroup: number;
  /** The exact value of a lane, if the entity is one that the client gets exactly. */
  exactValues(slot: number): (ScalarValue | undefined)[] | undefined;
}

/** A way for lane updates to reach a client. The budget asks it what they cost. */
export interface UpdateChannel {
  updateBits(index: number): number;
  /** An upper bound on the further bits that this many updates of this size need. */
  overheadBits(count: number, bits: number): number;
}

/** Turns "these leave, these enter, these change" into one client's frame. */
export abstract class Encoder implements UpdateChannel {
  readonly out = new BitWriter();
  meter: Meter | undefined = undefined;
  abstract readonly sink: WireSink;
  abstract readonly deltas: DeltaCache;
  protected connection!: Connection;
  /** The known-list indexes of the updates that have content, and where each is in the delta cache. */
  protected readonly updated = new IntList();
  protected readonly offsets = new IntList();
  private bodyStart = 0;

  constructor(protected readonly world: World) {}

  get hasBody(): boolean {
    return this.out.length > this.bodyStart;
  }

  abstract handshake(): Uint8Array;
  abstract leave(indexes: IntList, entities: readonly Held[]): void;
  abstract enter(entity: Held): void;
  /** `changed` is a mask of lanes. */
  abstract exact(entity: Held, values: readonly (ScalarValue | undefined)[], changed: number): void;
  abstract status(radius: number | undefined, settled: boolean): void;
  /** Ends the frame's body. `indexes` ascend. */
  abstract updates(indexes: IntList): void;
  abstract overheadBits(count: number, bits: number): number;

  begin(connection: Connection, isFullState: boolean, timing: Timing | undefined): void {
    const { out } = this;
    this.connection = connection;
    out.length = 0;
    out.write((isFullState ? Code.FullState : Code.Patch) | (timing ? Code.Timed : 0), 8);
    if (timing) {
      // A time of 0 makes the SDK's Predict hold its first value for half a second.
      out.write(Math.max(1, timing.now) >>> 0, 32);
      out.write(timing.lastInput >>> 0, 32);
    }
    this.bodyStart = out.length;
  }

  /** Takes back what was written after this point. */
  rewind(bits: number): void {
    this.out.length = bits;
  }

  updateBits(index: number): number {
    const { entries } = this.connection.known;
    const slot = entries[index * ENTRY + Entry.Slot];
    const gap = (this.world.entities.versions[slot] - entries[index * ENTRY + Entry.Version]) | 0;
    if (gap === 0) return 0;
    const at = this.deltas.find(slot, this.deltas.keyFor(gap, entries[index * ENTRY + Entry.Trail]));
    return this.deltas.words[at + Delta.Bits];
  }

  /** Finds each entity's delta and records that the client has it. */
  protected takeDeltas(indexes: IntList): void {
    const { deltas, updated, offsets } = this;
    const { entries } = this.connection.known;
    const { tick, entities } = this.world;
    const { versions } = entities;
    const { items, length } = indexes;
    updated.reserve(length);
    offsets.reserve(length);
    const updatedItems = updated.items;
    const offsetItems = offsets.items;
    let count = 0;
    for (let i = 0; i < length; i++) {
      const entry = items[i] * ENTRY;
      const slot = entries[entry + Entry.Slot];
      const version = versions[slot];
      const gap = (version - entries[entry + Entry.Version]) | 0;
      if (gap === 0) continue;
      const at = deltas.find(slot, deltas.keyFor(gap, entries[entry + Entry.Trail]));
      const { words } = deltas;
      entries[entry + Entry.Version] = version;
      entries[entry + Entry.Trail] = words[at + Delta.Trail];
      if (words[at + Delta.Bits] === 0) continue;
      entries[entry + Entry.SentAt] = tick;
      updatedItems[count] = items[i];
      offsetItems[count++] = at;
    }
    updated.length = count;
    offsets.length = count;
    if (this.meter) this.meterDeltas(this.meter);
  }

  /** Copies the deltas that `takeDeltas` found, from one position in `offsets` up to another. */
  protected appendDeltas(from: number, to: number): void {
    const { out } = this;
    const { words } = this.deltas;
    const offsets = this.offsets.items;
    for (let i = from; i < to; i++) out.append(words, offsets[i] + Delta.Words, words[offsets[i] + Delta.Bits]);
  }

  private meterDeltas(meter: Meter): void {
    for (let i = 0; i < this.updated.length; i++) {
      const slot = this.connection.known.slot(this.updated.items[i]);
      const key = this.deltas.words[this.offsets.items[i] + Delta.Key];
      meter.addDelta(this.deltas.writer, this.world.entities.shapes[slot], slot, key);
    }
  }
}

/** Copies a frame out of its writer. The ws transport keeps the buffer it is given, so none is ever reused. */
export function toFrame(out: BitWriter): Buffer {
  const size = (out.length + 7) >>> 3;
  const frame = Buffer.allocUnsafe(size);
  if (size > 256) {
    frame.set(out.bytes());
    return frame;
  }
  out.write(0, 0);
  const { words } = out;
  for (let i = 0; i < size; i++) frame[i] = words[i >> 2] >> ((i & 3) << 3);
  return frame;
}
