/** Reads what the host has logged for one instance or collection since the last patch. */
import { Op } from "../../../protocol/constants.js";
import { StockOp } from "../../../protocol/stock.js";
import { type HostTree, IS_SCHEMA_5 } from "./instances.js";

export interface LoggedOp {
  /** `Op.Rewrite` stands for an operation that has no equivalent. */
  op: Op;
  at: number;
  value: unknown;
}

const MOVE = 32;
const OPS = new Map<number, Op>([
  [StockOp.Add, Op.Add],
  [StockOp.Replace, Op.Replace],
  [MOVE, Op.Replace],
  [StockOp.Delete, Op.Remove],
  [StockOp.DeleteAndAdd, Op.Swap],
  [StockOp.Clear, Op.Clear],
  [StockOp.Reverse, Op.Reverse],
]);

/** Whether the stock decoder inserts an added item at any occupied index, and not only at the front. */
export const INSERTS_ANYWHERE: boolean = IS_SCHEMA_5;
/** Whether the stock decoder numbers the items of a set by itself. */
export const COUNTS_SET_ITEMS: boolean = !IS_SCHEMA_5;
/** Whether the stock decoder drops the map items that a second full state lacks. */
export const PRUNES_MAPS: boolean = IS_SCHEMA_5;
/** Whether the stock encoder sends an instance's fields in the order of their writes, and not of their indexes. */
export const KEEPS_WRITE_ORDER: boolean = !IS_SCHEMA_5;

/** The indexes of fields or items, in the order in which the stock encoder sends them. Negative ones are operations. */
export function loggedIndexes(tree: HostTree): number[] {
  const indexes: number[] = [];
  if (IS_SCHEMA_5) {
    tree.forEachWithCtx(indexes, collect);
    tree.unreliableRecorder?.forEachWithCtx(indexes, collect);
  } else {
    for (const index of tree.changes.operations) if (index !== undefined) indexes.push(index);
    for (const index of tree.filteredChanges?.operations ?? NOTHING) if (index !== undefined) indexes.push(index);
  }
  return indexes;
}

const NOTHING: readonly number[] = [];

function collect(indexes: number[], index: number): void {
  indexes.push(index);
}

/** False for an instance of which the game has written only `@view` fields. */
export function hasPublicWrites(tree: HostTree): boolean {
  const { metadata } = tree;
  if (!metadata?.["~__viewFieldIndexes"] || (!IS_SCHEMA_5 && tree.changes.operations.length > 0)) return true;
  return loggedIndexes(tree).some((index) => metadata[index]?.tag === undefined);
}

/** The host's own lookup skips a staged item that is falsy. */
function stagedItem(tree: HostTree, index: number): unknown {
  const staged = tree.ref.tmpItems[index];
  return staged || staged === undefined || tree.ref.deletedIndexes[index] ? tree.getValue(index) : staged;
}

/** After a removal, schema 3 and 4 may log an edit under another item's index. */
export function hasRemovals({ ref }: HostTree): boolean {
  for (const _ in ref.deletedIndexes) return true;
  return false;
}

export function arrayLog(tree: HostTree): LoggedOp[] {
  const log: LoggedOp[] = [];
  for (const index of loggedIndexes(tree)) {
    const code: number | undefined = index < 0 ? -index : tree.getChange(index);
    if (code === undefined) continue;
    const op = OPS.get(code) ?? Op.Rewrite;
    log.push({
      op,
      at: Math.max(index, 0),
      value: index < 0 || op === Op.Remove ? undefined : stagedItem(tree, index),
    });
  }
  return log;
}

export interface KeyedLog {
  /** Undefined if any key may have changed. */
  keys: (string | number)[] | undefined;
  /** Those that were deleted and set again. */
  swapped: (string | number)[];
  wasCleared: boolean;
}

export function keyedLog(tree: HostTree, isMap: boolean): KeyedLog {
  const log: KeyedLog = { keys: tree.isStreamCollection ? undefined : [], swapped: [], wasCleared: false };
  const indexes = loggedIndexes(tree);
  // Schema 3 and 4 split the log of a collection that was once private. A set's value must go before it comes again.
  if (!IS_SCHEMA_5 && tree.changes.operations.length > 0 && tree.filteredChanges?.operations.length > 0)
    indexes.sort((a, b) => +(tree.getChange(b) === StockOp.Delete) - +(tree.getChange(a) === StockOp.Delete));
  for (const index of indexes) {
    const key: string | number | undefined = isMap ? tree.ref.$indexes.get(index) : index;
    log.wasCleared ||= index === -StockOp.Clear;
    if (index < 0 || key === undefined) log.keys = undefined;
    else if (tree.getChange(index) === StockOp.DeleteAndAdd) log.swapped.push(key);
    log.keys?.push(key as string | number);
  }
  return log;
}
