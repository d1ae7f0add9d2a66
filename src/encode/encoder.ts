import { ENTRY, Entry } from "../interest/entry.js";
import type { KnownList } from "../interest/known.js";
import { BitWriter } from "../wire/bits.js";
import { Code } from "../wire/protocol.js";
import type { ScalarValue } from "../wire/scalar.js";
import { IntList } from "../world/arrays.js";
import type { World } from "../world/world.js";
import { Delta, IN_STEP, READY, Ready } from "./delta-layout.js";
import type { DeltaCache } from "./deltas.js";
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
  /** The start and end of each run of known-list indexes that `writeDeltas` wrote a delta for. */
  protected readonly runs = new IntList();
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

  /** Writes each entity's delta, records that the client has it, and notes the runs of indexes that had one. */
  protected writeDeltas(out: BitWriter, indexes: IntList): void {
    const { runs } = this;
    const { ready } = this.deltas;
    const { entries } = this.connection.known;
    const { tick } = this.world;
    const { items, length } = indexes;
    const inStep = this.meter ? -1 : IN_STEP;
    runs.length = 0;
    runs.reserve(2 * length + 2);
    out.reserve(64 * length);
    const bounds = runs.items;
    let boundCount = 0;
    let next = -1;
    // The writer's state lives in locals here, which makes this loop three times as fast as calling it.
    out.write(0, 0);
    let { words, length: position } = out;
    let pending = words[position >> 5];
    for (let i = 0; i < length; i++) {
      const index = items[i];
      const entry = index * ENTRY;
      const at = entries[entry + Entry.Slot] * READY;
      const version = entries[entry + Entry.Version];
      let bits = ready[at + Ready.Bits];
      if (bits !== 0 && entries[entry + Entry.Trail] === inStep && version === ready[at + Ready.From]) {
        entries[entry + Entry.Version] = version + 1;
        let code = ready[at + Ready.Low];
        if (bits > 32) {
          words[position >> 5] = pending | (code << position);
          pending = (code >>> 1) >>> ~position;
          position += 32;
          bits -= 32;
          code = ready[at + Ready.High];
        }
        pending |= code << position;
        words[position >> 5] = pending;
        const overflows = ((position & 31) + bits) >> 5;
        pending = (pending & (overflows - 1)) | ((code >>> 1) >>> ~position);
        position += bits;
      } else {
        words[position >> 5] = pending;
        out.length = position;
        if (!this.writeDelta(out, entry, 64 * (length - i))) continue;
        ({ words, length: position } = out);
        pending = words[position >> 5];
      }
      entries[entry + Entry.SentAt] = tick;
      if (index !== next) {
        if (next >= 0) bounds[boundCount++] = next;
        bounds[boundCount++] = index;
      }
      next = index + 1;
    }
    words[position >> 5] = pending;
    out.length = position;
    if (next >= 0) bounds[boundCount++] = next;
    runs.length = boundCount;
  }

  /** Returns false if no lane differs from what the client has. Leaves room for `spareBits` more. */
  private writeDelta(out: BitWriter, entry: number, spareBits: number): boolean {
    const { deltas } = this;
    const { entries } = this.connection.known;
    const { versions, shapes } = this.world.entities;
    const slot = entries[entry + Entry.Slot];
    const gap = (versions[slot] - entries[entry + Entry.Version]) | 0;
    if (gap === 0) return false;
    const key = deltas.keyFor(gap, entries[entry + Entry.Trail]);
    const at = deltas.find(slot, key);
    const { words } = deltas;
    const bits = words[at + Delta.Bits];
    entries[entry + Entry.Version] = versions[slot];
    entries[entry + Entry.Trail] = words[at + Delta.Trail];
    if (bits === 0) return false;
    out.reserve(bits + spareBits);
    out.append(words, at + Delta.Words, bits);
    this.meter?.addDelta(deltas.writer, shapes[slot], slot, key);
    return true;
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
