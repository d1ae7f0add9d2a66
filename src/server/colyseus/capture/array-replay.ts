/**
 * Checks the host's log of an array by playing it as the stock decoder would. The log is sometimes wrong,
 * and is used only if it leads to the live items and leaves the decoder's reference counts right.
 */

import { Op } from "../../../protocol/constants.js";
import type { ArrayOp } from "../../model/nodes.js";
import type { LoggedOp } from "../schema/logs.js";

export interface Replay {
  ops: ArrayOp[];
  /** For each live item, its index before, or -1 if an operation put it there. */
  sources: Int32Array;
}

/** Gives an item as the decoder gets it. */
export type AsSent = (item: unknown) => unknown;

const HOLE = -1;

/** Whether the log only overwrites and appends, so that nothing but the items it names needs a look. */
export function isInPlace(log: readonly LoggedOp[], length: number, live: readonly unknown[]): boolean {
  let end = length;
  for (const { op, at, value } of log) {
    const fits =
      op === Op.Add ? at === end++ : op === (typeof value === "object" ? Op.Swap : Op.Replace) && at < length;
    if (!fits || value === undefined || !Object.is(live[at], value)) return false;
  }
  return end === live.length;
}

/** `insertsAnywhere` is false for the lines whose decoder inserts only at the front, and overwrites elsewhere. */
export function replay(
  log: readonly LoggedOp[],
  before: readonly unknown[],
  live: readonly unknown[],
  insertsAnywhere: boolean,
  asSent: AsSent,
): Replay | undefined {
  // A cell is an index into `before`, a hole, or for the value of `ops[n]`, -2 - n.
  // An operation may skip a place that another one has yet to fill or to shift.
  const cells = new Int32Array(before.length + 2 * log.length).fill(HOLE);
  let length = before.length;
  for (let i = 0; i < length; i++) cells[i] = i;
  const ops: ArrayOp[] = [];
  const values: unknown[] = [];
  const valueIn = (cell: number): unknown => (cell === HOLE ? undefined : cell < 0 ? values[-2 - cell] : before[cell]);
  /** By instance: the places that it has gained, less the references that the decoder has counted for it. */
  const miscounts = new Map<unknown, number>();
  const count = (value: unknown, change: number): void => {
    if (typeof value === "object") miscounts.set(value, (miscounts.get(value) ?? 0) + change);
  };
  let hasInserted = false;

  for (const logged of log) {
    const { at, value } = logged;
    let { op } = logged;
    if (at >= cells.length || length === cells.length) return undefined;
    const previous = valueIn(cells[at] ?? HOLE);
    if (op === Op.Clear) {
      cells.fill(HOLE);
      length = 0;
    } else if (op === Op.Reverse) {
      if (cells.subarray(0, length).includes(HOLE)) return undefined;
      cells.subarray(0, length).reverse();
    } else if (hasInserted && !insertsAnywhere && at < before.length) {
      // These decoders would take the previous item from where it stood before.
      return undefined;
    } else if (op === Op.Remove) {
      if (previous === undefined) continue;
      cells[at] = HOLE;
    } else if (value === undefined || op === Op.Rewrite) {
      return undefined;
    } else if (previous === value) {
      continue;
    } else {
      if (op === Op.Add && previous !== undefined) {
        // The decoder ignores an item that equals the one in its place, which rounding may have made it do.
        if ((at > 0 && !insertsAnywhere) || asSent(previous) === asSent(value)) return undefined;
        op = Op.Insert;
        cells.copyWithin(at + 1, at, length++);
        hasInserted = true;
      } else if (op === Op.Replace) {
        count(value, 1);
        count(previous, -1);
      }
      cells[at] = -2 - ops.length;
      length = Math.max(length, at + 1);
    }
    ops.push({ op, at, position: -1 });
    values.push(value);
  }

  const sources = new Int32Array(live.length);
  let index = 0;
  for (let i = 0; i < length; i++) {
    const cell = cells[i];
    if (cell === HOLE) continue;
    if (index === live.length || !Object.is(valueIn(cell), live[index])) return undefined;
    if (cell < 0) ops[-2 - cell].position = index;
    sources[index++] = Math.max(cell, -1);
  }
  if (index < live.length || [...miscounts.values()].some((miscount) => miscount !== 0)) return undefined;
  if (ops.some(({ position }, n) => position < 0 && values[n] !== undefined)) return undefined;
  return findMoved(ops, before, live, sources) ? { ops, sources } : undefined;
}

/** An instance that replaces another is a survivor in a new position, as after a sort. */
function findMoved(ops: ArrayOp[], before: readonly unknown[], live: readonly unknown[], sources: Int32Array): boolean {
  const moves = ops.filter(({ op, position }) => op === Op.Replace && typeof live[position] === "object");
  if (moves.length === 0) return true;
  const stayed = new Set(sources);
  const origins = new Map<unknown, number[]>();
  before.forEach((value, index) => {
    if (!stayed.has(index)) origins.set(value, [index, ...(origins.get(value) ?? [])]);
  });
  for (const { position } of moves) sources[position] = origins.get(live[position])?.pop() ?? -1;
  return moves.every(({ position }) => sources[position] >= 0);
}
