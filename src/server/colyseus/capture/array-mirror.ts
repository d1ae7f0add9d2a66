import { Op } from "../../../protocol/constants.js";
import { Kind, type ValueType } from "../../../protocol/shapes.js";
import { isUnchanged, matchInstances, matchPrimitives } from "../../model/match.js";
import {
  type ArrayOp,
  ArrayOrder,
  type Contents,
  type Edge,
  type Entity,
  type Node,
  type PreviousValues,
  type Stored,
} from "../../model/nodes.js";
import { elementsOf, treeOf } from "../schema/instances.js";
import { arrayLog, hasRemovals, INSERTS_ANYWHERE, type LoggedOp } from "../schema/logs.js";
import { guardReordering, watchRemovals } from "../schema/reordering.js";
import { type AsSent, isInPlace, replay } from "./array-replay.js";
import { holds, type MirrorContext } from "./mirror.js";
import type { Tracker } from "./tracker.js";

/** Reads the host's arrays into their nodes: by its log where that is right, and otherwise by a comparison. */
export class ArrayMirror {
  /** Set for a capture that a patch's further changes may follow. They are replayed on the patch's first list. */
  isEarly = false;

  constructor(
    private readonly world: MirrorContext,
    private readonly tracker: Tracker,
  ) {}

  read(node: Node, isWhole: boolean): void {
    const { journals } = this.world;
    const contents = node.contents as Contents;
    const live = elementsOf(node.instance);
    const before = contents.raw;
    if (!before) {
      if (contents.members) guardReordering(node.instance);
      if (contents.members) contents.order = new ArrayOrder(watchRemovals(node.instance));
      contents.raw = [];
      this.rebuild(node, live, new Int32Array(live.length).fill(-1));
      return;
    }
    const log = arrayLog(node.tree);
    const earlier = journals.previousValuesOf(node);
    const taken = contents.order?.taken;
    // Hidden entities decide whether a filtered array's log is right, so only its additions go by that.
    const isUsable = !taken || (taken.size === 0 && log.every(({ op }) => op === Op.Add));
    const trustsLog =
      isUsable && !earlier && !contents.hasGaps && !journals.isSilent && node.bornAt <= journals.released;
    if (trustsLog && !isWhole && !this.isEarly && isInPlace(log, before.length, live) && !hasRemovals(node.tree)) {
      this.editInPlace(node, log);
      this.tracker.noteEditedInPlace(node.instance);
      return;
    }

    const holdsInstances = node.shape.item?.kind === Kind.Schema;
    const asSent: AsSent = (raw) => (holdsInstances ? raw : this.world.primitives.read(node.shape.typeAt(0), raw));
    const replayed = trustsLog && !taken ? replay(log, before, live, INSERTS_ANYWHERE, asSent) : undefined;
    const walked =
      taken && !isWhole ? matchAround(before, live, taken, contents.members as Map<unknown, Entity>) : undefined;
    const sources = replayed?.sources ?? walked ?? (holdsInstances ? matchInstances : matchPrimitives)(before, live);
    // A pool may have handed an instance out again, which the log shows as an addition.
    if (holdsInstances && (isWhole || !(replayed || walked))) {
      sources.forEach((source, i) => {
        if (source >= 0 && (taken?.has(live[i]) || !holds(node.values[source], treeOf(live[i])))) sources[i] = -1;
      });
    }
    taken?.clear();
    if (isUnchanged(before, sources) && !replayed?.ops.length) return;
    journals.noteList(node);
    this.rebuild(node, live, sources);
    const old = journals.previousValuesOf(node);
    if (!old) return;
    if (!earlier) old.raw = before;
    old.ops = contents.hasGaps ? undefined : earlier ? replayAgain(node, old, log, asSent) : replayed?.ops;
  }

  /** Puts a new edge in the place of one that has changed its meaning. */
  replace(edge: Edge, next: Edge): void {
    const { holder } = edge;
    const { journals, graph } = this.world;
    journals.noteList(holder);
    if (holder.contents?.isPersonal) journals.notePersonal(holder);
    const old = journals.previousValuesOf(holder);
    if (old) old.ops = undefined;
    holder.values = holder.values.map((stored) => (stored === edge ? next : stored));
    graph.cut(edge);
  }

  private editInPlace(node: Node, log: readonly LoggedOp[]): void {
    const { journals } = this.world;
    const contents = node.contents as Contents;
    const { values } = node;
    const ops: ArrayOp[] = [];
    for (const { op, at, value } of log) {
      const previous = values[at];
      (contents.raw as unknown[])[at] = value;
      if (typeof previous === "object" && holds(previous, treeOf(value))) continue;
      const next = this.store(node, value);
      if (Object.is(previous, next) && at < values.length) continue;
      journals.notePrevious(node, at, previous);
      if (typeof next === "object") next.key = previous ? orderOf(previous) : orderOf(values[at - 1]) + 1;
      values[at] = next;
      this.release(node, previous);
      ops.push({ op, at, position: at });
    }
    if (ops.length === 0) return;
    if (contents.isPersonal) journals.notePersonal(node);
    (journals.previousValuesOf(node) as PreviousValues).ops = contents.hasGaps ? undefined : ops;
  }

  private rebuild(node: Node, live: readonly unknown[], sources: Int32Array): void {
    const contents = node.contents as Contents;
    const { order } = contents;
    const before = node.values;
    const isKept = new Uint8Array(before.length);
    const after = new Array<Stored>(live.length);
    let isReordered = false;
    let last = -1;
    contents.hasGaps = false;
    for (let i = 0; i < live.length; i++) {
      const source = sources[i];
      after[i] = source < 0 ? this.store(node, live[i]) : before[source];
      if (after[i] === undefined) contents.hasGaps = true;
      if (source < 0) continue;
      isKept[source] = 1;
      isReordered ||= source < last;
      last = source;
    }
    for (let i = 0; i < before.length; i++) if (!isKept[i]) this.release(node, before[i]);
    contents.raw = live.slice();
    node.values = after;
    if (node.shape.item?.kind !== Kind.Schema) return;
    if (isReordered && order) order.reorderedIn = this.world.tick;
    if (isReordered || contents.hasGaps || !fitKeys(after as Edge[], sources)) {
      for (let i = 0; i < after.length; i++) if (after[i]) (after[i] as Edge).key = i;
      if (order) order.numbering++;
    }
    if (contents.isPersonal) this.world.journals.notePersonal(node);
  }

  private store(node: Node, raw: unknown): Stored {
    const { graph, members, primitives } = this.world;
    const contents = node.contents as Contents;
    const type = node.shape.item as ValueType;
    const tree = type.kind === Kind.Schema ? treeOf(raw) : undefined;
    const stored =
      type.kind === Kind.Schema
        ? tree && graph.connect(node, -1, contents.nextSlot++, tree)
        : primitives.read(type, raw);
    if (stored === undefined) contents.hasGaps = true;
    else if (contents.members) members.count(stored as Edge, 1);
    return stored;
  }

  private release(node: Node, stored: Stored): void {
    if (typeof stored !== "object") return;
    this.world.graph.cut(stored);
    if (node.contents?.members) this.world.members.count(stored, -1);
  }
}

/**
 * Matches a filtered array from which the game has only taken, and into which it has only put. It visits no other
 * item, which gains 5x on `array`. Undefined if the game has done more, or has put something back where it was.
 */
function matchAround(
  before: readonly unknown[],
  live: readonly unknown[],
  taken: Set<unknown>,
  members: Map<unknown, Entity>,
): Int32Array | undefined {
  const sources = new Int32Array(live.length);
  let expected = 0;
  for (const item of taken) expected += members.get(item)?.places ?? 0;
  let at = 0;
  for (let source = 0; source < before.length; ) {
    // `===` would read each item's type, at a cache miss apiece.
    if (at < live.length && Object.is(before[source], live[at])) sources[at++] = source++;
    else if (taken.has(before[source]) && members.has(before[source])) {
      source++;
      expected--;
    } else if (at < live.length && (taken.has(live[at]) || !members.has(live[at]))) sources[at++] = -1;
    else return undefined;
  }
  return expected === 0 ? sources.fill(-1, at) : undefined;
}

/** Gives the new edges keys between those of the others, which it does not visit. Returns false if there is no room. */
function fitKeys(edges: readonly Edge[], sources: Int32Array): boolean {
  for (let start = sources.indexOf(-1), end = start; start >= 0; start = sources.indexOf(-1, end)) {
    for (end = start; end < edges.length && sources[end] < 0; ) end++;
    const next = end < edges.length ? orderOf(edges[end]) : Infinity;
    const first = start > 0 ? orderOf(edges[start - 1]) + 1 : Math.min(0, next - end);
    if (first + end - start > next) return false;
    for (let i = start; i < end; i++) edges[i].key = first + i - start;
  }
  return true;
}

function orderOf(stored: Stored): number {
  return ((stored as Edge | undefined)?.key as number | undefined) ?? 0;
}

/** For an array that a join has read in part. The log must also agree with the edges that it has got since. */
function replayAgain(
  node: Node,
  { raw, list }: PreviousValues,
  log: readonly LoggedOp[],
  asSent: AsSent,
): ArrayOp[] | undefined {
  const replayed = raw && list && replay(log, raw, elementsOf(node.instance), INSERTS_ANYWHERE, asSent);
  const agrees = replayed?.sources.every((source, i) => source < 0 || Object.is(list?.[source], node.values[i]));
  return agrees ? replayed?.ops : undefined;
}
