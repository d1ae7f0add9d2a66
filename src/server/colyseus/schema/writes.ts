/** Notes writes to entities' numbers and strings as bits, which spares them the host's change queue. */
import { grown, IntList } from "../../tables/arrays.js";
import { baseOf } from "./copies.js";
import { type HostObject, type HostTree, schema } from "./instances.js";
import { KEEPS_WRITE_ORDER } from "./logs.js";
import { noteWrite } from "./write-order.js";

let patches = 0;

/** The lowest bit of a tree's `interestTime`. Its time is above that. */
const QUEUED = 1;

/** The columns of `LaneWrites.texts`. */
export enum TextWrite {
  /** The indexes of the strings that may have changed, as bits. */
  Fields,
  Time,
  Stride,
}

/** One room's writes since its last capture, and the clock that puts all of its changes in order. */
export class LaneWrites {
  /** By entity slot: the lanes that may have changed. */
  dirty: Int32Array = new Int32Array(64);
  readonly slots = new IntList();
  /** The same for the entities' own strings. */
  texts: Int32Array = new Int32Array(64);
  readonly textSlots = new IntList();
  /** From a call of `near` until the next capture: what has been written to or removed. */
  touched: Set<HostTree> | undefined = undefined;
  /** Likewise the keys of the filtered maps that have a set here. `clear` takes a map's set away. */
  readonly touchedKeys = new Map<object, Set<string>>();

  /** No other patch of any room has this number. */
  patch = ++patches;
  private clock = 0;

  reserve(slots: number): void {
    this.dirty = grown(this.dirty, slots);
    this.texts = grown(this.texts, slots * TextWrite.Stride);
  }

  mark(slot: number, lanes: number): void {
    const before = this.dirty[slot];
    if (before === 0) this.slots.push(slot);
    this.dirty[slot] = before | lanes;
  }

  markText(slot: number, index: number, tree: HostTree): void {
    const { texts } = this;
    const at = slot * TextWrite.Stride;
    if (texts[at] === 0) this.textSlots.push(slot);
    texts[at] |= 1 << index;
    texts[at + TextWrite.Time] = this.timeOf(tree);
  }

  /** Forgets an instance's writes, as the host has forgotten those in its own log. */
  discard(tree: HostTree): void {
    const slot: number = tree.interestSlot;
    for (const lane of tree.interestLanes as Int32Array) {
      if (lane < 0) this.texts[slot * TextWrite.Stride] = 0;
      else this.dirty[slot] &= ~lane;
    }
    if (KEEPS_WRITE_ORDER) tree.interestOrder = 0;
  }

  /** The stock encoder sends instances in the order of their first writes. */
  stamp(tree: HostTree): void {
    if (this.touched !== undefined) this.touched.add(tree);
    if (tree.interestPatch !== this.patch) {
      tree.interestPatch = this.patch;
      tree.interestTime = this.now() << 1;
    } else if (tree.interestTime <= QUEUED) {
      tree.interestTime |= this.now() << 1;
    }
  }

  /** Returns false if the tree is marked as queued already. */
  markQueued(tree: HostTree): boolean {
    const before = tree.interestPatch === this.patch ? tree.interestTime : 0;
    tree.interestPatch = this.patch;
    tree.interestTime = before | QUEUED;
    return (before & QUEUED) === 0;
  }

  unmarkQueued(tree: HostTree): void {
    tree.interestTime &= ~QUEUED;
  }

  now(): number {
    return ++this.clock;
  }

  /** 0 if the game has not written to it in this patch. */
  timeOf(tree: HostTree): number {
    return tree.interestPatch === this.patch ? tree.interestTime >> 1 : 0;
  }

  endPatch(): void {
    this.patch = ++patches;
    this.clock = 0;
  }

  /** `lanes` is a `Binding.writeBits`. Without it, the instance's writes go to the host's queue again. */
  watch(tree: HostTree, slot: number, lanes: Int32Array | undefined): void {
    if (!lanes && !tree.interestWrites) return;
    tree.interestWrites = lanes && this;
    tree.interestLanes = lanes;
    tree.interestSlot = slot;
  }
}

const stockTrack = schema.Schema[schema.$track];

function track(this: HostObject, tree: HostTree, index: number, operation: number): void {
  const writes: LaneWrites | undefined = tree.interestWrites;
  const lane = writes === undefined ? 0 : (tree.interestLanes[index] ?? 0);
  if (lane === 0 || !writes || tree.paused || (KEEPS_WRITE_ORDER && !noteWrite(tree, index, writes.patch))) {
    stockTrack.call(this, tree, index, operation);
    return;
  }
  writes.stamp(tree);
  if (lane > 0) writes.mark(tree.interestSlot, lane);
  else writes.markText(tree.interestSlot, index, tree);
}

/** `$track` is the host's own extension point, and a class that uses it keeps its own. */
export function trackLanesOf(schemaClass: HostObject): void {
  const base = baseOf(schemaClass);
  if (schemaClass !== base && schemaClass[schema.$track] === base[schema.$track]) schemaClass[schema.$track] = track;
}
