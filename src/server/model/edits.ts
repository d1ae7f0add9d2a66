/** Turns what a journal has of a node into the operations that bring its clients up to date. */
import { Op } from "../../protocol/constants.js";
import { Kind } from "../../protocol/shapes.js";
import type { Primitive } from "../../protocol/stock.js";
import { isUnchanged, matchInstances, matchPrimitives } from "./match.js";
import {
  childOf,
  type Edge,
  type Item,
  type Journal,
  NONE,
  type Node,
  type PreviousValues,
  storedIn,
} from "./nodes.js";

export type Content = Primitive | Item | undefined;

export interface Change {
  op: Op;
  /** A field's index, an item's slot, or an index in an array. */
  at: number;
  next: Content;
  previous: Content;
}

/** The changes to one node, whatever the wire. */
export interface Edit {
  holder: Node;
  changes: Change[];
  /** For an array, in place of changes. `sources` gives each item's index in `before`, or -1. */
  rewrite?: { before: readonly Content[]; after: readonly Content[]; sources: Int32Array };
  /** For a public edit: its children from before this journal are on the client already. */
  journal?: Journal;
}

export function valueIn(content: Content): Primitive | Node | undefined {
  return typeof content === "object" ? content.value : content;
}

export function isEmpty({ changes, rewrite }: Edit): boolean {
  return changes.length === 0 && !rewrite;
}

export function hasPublicChanges({ byNode }: Journal): boolean {
  for (let i = 0; i < byNode.size; i++) {
    const node = byNode.keyAt(i);
    if (!node.isAlive || node.contents?.isPersonal) continue;
    const { list, wasCleared, previous } = byNode.valueAt(i);
    if (list || wasCleared) return true;
    for (let n = 0; n < previous.size; n++) {
      const key = previous.keyAt(n);
      if (!node.isPersonalAt(key) && !Object.is(previous.valueAt(n), node.storedAt(key))) return true;
    }
  }
  return false;
}

export const NO_LANES: readonly number[] = [];

/** `lanes` are the indexes of further fields, which changed as lanes. `order` is that of the game's writes. */
export function fieldEdit(
  holder: Node,
  journal: Journal | undefined,
  lanes: readonly number[],
  order: readonly number[] | undefined,
): Edit {
  let changes: Change[] = NONE;
  for (let i = 0; i < lanes.length; i++)
    changes = inserted(changes, { op: Op.Lane, at: lanes[i], next: undefined, previous: undefined }, order);
  const fields = journal?.byNode.get(holder)?.previous;
  for (let i = 0; fields && i < fields.size; i++) {
    const at = fields.keyAt(i) as number;
    const previous = fields.valueAt(i);
    const next = holder.values[at];
    if (Object.is(valueIn(next), valueIn(previous)) || holder.isPersonalAt(at)) continue;
    changes = inserted(changes, { op: next === undefined ? Op.Remove : Op.Add, at, next, previous }, order);
  }
  return { holder, changes, journal };
}

/** An instance has few changes, for which a call of the native sort costs far more than this. */
function inserted(changes: Change[], change: Change, order: readonly number[] | undefined): Change[] {
  if (changes.length === 0) return [change];
  let at = changes.length;
  for (; at > 0; at--) {
    const other = changes[at - 1];
    if (((order ? order.indexOf(other.at) - order.indexOf(change.at) : 0) || other.at - change.at) <= 0) break;
    changes[at] = other;
  }
  changes[at] = change;
  return changes;
}

/** With `replays`, the journal holds one patch, and the edit repeats the game's own operations. */
export function collectionEdit(holder: Node, journal: Journal, replays: boolean): Edit {
  const old = journal.byNode.get(holder) as PreviousValues;
  const edit: Edit = { holder, changes: [], journal };
  if (holder.shape.kind === Kind.Array) editArray(edit, old, replays);
  else if (replays && old.wasCleared) refill(edit, old);
  else editKeyed(edit, old, replays);
  return edit;
}

function refill({ holder, changes }: Edit, old: PreviousValues): void {
  if (storedIn(holder, old).length > 0) changes.push({ op: Op.Clear, at: 0, next: undefined, previous: undefined });
  for (const next of storedIn(holder) as Edge[]) changes.push({ op: Op.Add, at: next.slot, next, previous: undefined });
}

function editKeyed({ holder, changes }: Edit, old: PreviousValues, replays: boolean): void {
  for (let i = 0; i < old.previous.size; i++) {
    const key = old.previous.keyAt(i);
    const previous = old.previous.valueAt(i) as Edge | undefined;
    const next = holder.storedAt(key) as Edge | undefined;
    if (previous && next && previous.slot === next.slot) {
      if (Object.is(previous.value, next.value)) continue;
      const isSwap = !!childOf(next) || (replays && !!old.swapped?.has(key));
      changes.push({ op: isSwap ? Op.Swap : Op.Replace, at: next.slot, next, previous });
      continue;
    }
    if (previous) changes.push({ op: Op.Remove, at: previous.slot, next: undefined, previous });
    if (next) changes.push({ op: Op.Add, at: next.slot, next, previous: undefined });
  }
  // A stock set ignores a value that it still holds, and a map keeps the order of its additions.
  if (!replays) changes.sort((a, b) => +(a.op === Op.Add) - +(b.op === Op.Add) || a.at - b.at);
}

function editArray(edit: Edit, old: PreviousValues, replays: boolean): void {
  const { holder, changes } = edit;
  const { values } = holder;
  if (replays && old.ops) {
    for (const { op, at, position } of old.ops) changes.push({ op, at, next: values[position], previous: undefined });
    return;
  }
  if (!old.list && !holder.contents?.hasGaps) {
    for (const [at, previous] of old.previous.entries().sort(([a], [b]) => (a as number) - (b as number))) {
      const next = values[at as number];
      if (Object.is(next, previous)) continue;
      const op = previous === undefined ? Op.Add : typeof next === "object" ? Op.Swap : Op.Replace;
      changes.push({ op, at: at as number, next, previous });
    }
    // An instance that has moved would overwrite itself.
    if (changes.every(({ next }) => (childOf(next)?.bornAt ?? Infinity) >= (edit.journal as Journal).opensAt)) return;
    changes.length = 0;
  }
  const before = storedIn(holder, old).filter(isDefined);
  const after = values.filter(isDefined);
  const sources = (holder.shape.item?.kind === Kind.Schema ? matchInstances : matchPrimitives)(before, after);
  if (!isUnchanged(before, sources)) edit.rewrite = { before, after, sources };
}

function isDefined(content: Content): boolean {
  return content !== undefined;
}
