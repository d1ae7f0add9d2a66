import { Entry, EXACT, IN_STEP } from "../interest/entry.js";
import type { KnownList } from "../interest/known.js";
import { BitWriter } from "../wire/bits.js";
import { Code } from "../wire/protocol.js";
import type { ScalarValue } from "../wire/scalar.js";
import { IntList } from "../world/arrays.js";
import type { World } from "../world/world.js";
import { Delta, LENGTH_BITS, MAX_DELTA_BITS, NOT_READY } from "./delta-layout.js";
import type { DeltaCache } from "./deltas.js";
import type { Held, WireSink } from "./holdings.js";
import type { Leftover } from "./leftovers.js";
import type { Meter } from "./meter.js";

/** Moving updated entities to the front makes their runs long. It costs a pass over the list, so it is paced. */
export const REGROUP_FRAMES = 8;
const REGROUP_RUNS = 3;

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
  /** Outlives the connection. */
  readonly viewer: object;
  /** Whether an earlier connection or state may have left something on the client. */
  readonly isReturning: boolean;
  /** Until the full state that follows a replaced one is written: all that the client holds under a lasting id. */
  readonly leftovers: Map<number, Leftover> | undefined;
  lastContainer: Held | undefined;
  framesSinceRegroup: number;
  /** The exact value of a lane, if the entity is one that the client gets exactly. */
  exactValues(slot: number): (ScalarValue | undefined)[] | undefined;
}

/** A way for lane updates to reach a client. The budget asks it what they cost. */
export interface UpdateChannel {
  updateBits(index: number): number;
  /** An upper bound on the bits that say how many entities are skipped, and how long a run of updates is. */
  runBits(skipped: number, length: number): number;
  /** An upper bound on the further bits that this many updates of this size need. */
  overheadBits(count: number, bits: number): number;
}

/** Turns "these leave, these enter, these change" into one client's frame. */
export abstract class Encoder implements UpdateChannel {
  readonly out = new BitWriter();
  meter: Meter | undefined = undefined;
  abstract readonly sink: WireSink;
  abstract readonly deltas: DeltaCache;
  connection!: Connection;
  /** The start and end of each run of known-list indexes that `writeDeltas` wrote a delta for. */
  protected readonly runs = new IntList();
  /** Set when a delta came from what this client alone has, rather than from being in step. */
  protected usedOwnBaseline = false;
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
  /** Ends the frame's body. `indexes` ascend; without them, every entity that changed in this patch is due. */
  abstract updates(indexes: IntList | undefined): void;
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

  runBits(_skipped: number, _length: number): number {
    return 0;
  }

  updateBits(index: number): number {
    const { known } = this.connection;
    const slot = known.slot(index);
    const entry = known.entry(index);
    const gap = (this.world.entities.versions[slot] - known.entries[entry + Entry.Version]) | 0;
    if (gap === 0) return 0;
    const at = this.deltas.find(slot, this.deltas.keyFor(gap, known.entries[entry + Entry.Trail]));
    return this.deltas.words[at + Delta.Bits];
  }

  protected regroupIsDue(isTurn: boolean): boolean {
    return isTurn && this.runs.length >= 2 * REGROUP_RUNS;
  }

  protected regroup(): void {
    this.connection.known.moveToFront(this.runs);
    this.connection.framesSinceRegroup = 0;
  }

  /** Writes each entity's delta, records that the client has it, and notes the runs of indexes that had one. */
  protected writeDeltas(out: BitWriter, indexes: IntList | undefined): void {
    const { runs } = this;
    runs.length = 0;
    runs.reserve(this.connection.known.length + 2);
    if (!indexes) {
      this.writeAllDeltas(out);
      return;
    }
    const bounds = runs.items;
    let count = 0;
    for (let i = 0; i < indexes.length; i++) {
      const index = indexes.items[i];
      if (!this.writeDelta(out, index)) continue;
      if (count === 0 || bounds[count - 1] !== index) {
        bounds[count] = index;
        count += 2;
      }
      bounds[count - 1] = index + 1;
    }
    runs.length = count;
  }

  /** The loop that most rooms spend most time in. */
  private writeAllDeltas(out: BitWriter): void {
    const { ready } = this.deltas;
    const { words, length } = this.connection.known;
    const bounds = this.runs.items;
    let count = 0;
    for (let index = this.skipUnchanged(0); index < length; index = this.skipUnchanged(index)) {
      const start = index;
      const delta = ready[words[index]];
      if (delta > 0) index = this.copyShortDeltas(out, index);
      else if (delta !== NOT_READY) index = this.copyLongDeltas(out, index);
      else if (!this.writeOwnDelta(out, index++)) continue;
      if (count === 0 || bounds[count - 1] !== start) {
        bounds[count] = start;
        count += 2;
      }
      bounds[count - 1] = index;
    }
    this.runs.length = count;
  }

  private skipUnchanged(from: number): number {
    const { ready } = this.deltas;
    const { words, length } = this.connection.known;
    let index = from;
    while (index < length && ready[words[index]] === 0) index++;
    return index;
  }

  /** Returns the first index without one. Keeping the writer's state in locals halves the time that this takes. */
  private copyShortDeltas(out: BitWriter, from: number): number {
    const { ready } = this.deltas;
    const { words: knownWords, length } = this.connection.known;
    out.reserve(32 * (length - from));
    const { words } = out;
    let at = out.length >> 5;
    let used = out.length & 31;
    let pending = words[at] & ~(-1 << used);
    let index = from;
    for (; index < length; index = (index + 1) | 0) {
      const delta = ready[knownWords[index]];
      if (delta <= 0) break;
      const code = delta >> LENGTH_BITS;
      pending |= code << used;
      words[at] = pending;
      const end = (used + (delta & 31)) | 0;
      pending = (pending & ((end >> 5) - 1)) | ((code >> 1) >> ~used);
      at = (at + (end >> 5)) | 0;
      used = end & 31;
    }
    words[at] = pending;
    out.length = at * 32 + used;
    return index;
  }

  private copyLongDeltas(out: BitWriter, from: number): number {
    const { ready, words: cache } = this.deltas;
    const { words: knownWords, length } = this.connection.known;
    out.reserve(MAX_DELTA_BITS);
    let { words } = out;
    let position = out.length;
    let index = from;
    for (; index < length && ready[knownWords[index]] < NOT_READY; index++) {
      const at = -ready[knownWords[index]];
      const bits = cache[at + Delta.Bits];
      let to = position >> 5;
      if (to + (MAX_DELTA_BITS >> 5) >= words.length) {
        out.length = position;
        out.reserve(2 * MAX_DELTA_BITS);
        words = out.words;
      }
      let pending = words[to] & ~(-1 << position);
      for (let word = at + Delta.Words, end = word + ((bits + 31) >> 5); word < end; word++) {
        words[to++] = pending | (cache[word] << position);
        pending = (cache[word] >>> 1) >>> ~position;
      }
      words[to] = pending;
      position += bits;
    }
    out.length = position;
    return index;
  }

  private writeOwnDelta(out: BitWriter, index: number): boolean {
    const { known } = this.connection;
    this.usedOwnBaseline = true;
    const entry = known.spellOut(index);
    const wrote = known.entries[entry + Entry.Trail] !== EXACT && this.writeDelta(out, index);
    if (known.entries[entry + Entry.Trail] === IN_STEP) known.words[index] &= ~1;
    return wrote;
  }

  /** Returns false if no lane differs from what the client has. */
  private writeDelta(out: BitWriter, index: number): boolean {
    const { deltas, world } = this;
    const { known } = this.connection;
    const { entries } = known;
    const slot = known.slot(index);
    const entry = known.entry(index);
    const version = world.entities.versions[slot];
    const gap = (version - entries[entry + Entry.Version]) | 0;
    if (gap === 0) return false;
    const key = deltas.keyFor(gap, entries[entry + Entry.Trail]);
    const at = deltas.find(slot, key);
    const { words } = deltas;
    const bits = words[at + Delta.Bits];
    entries[entry + Entry.Version] = version;
    entries[entry + Entry.Trail] = words[at + Delta.Trail];
    if (bits === 0) return false;
    entries[entry + Entry.SentAt] = world.tick;
    if (bits <= 32) out.write(words[at + Delta.Words], bits);
    else out.append(words, at + Delta.Words, bits);
    this.meter?.addDelta(deltas.writer, world.entities.shapes[slot], slot, key);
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
