/**
 * Keeps the host's counts right when a filtered array is reordered. Left alone, the next removal may detach another
 * item, schema 3 and 4 do not attach what is unshifted, and schema 5 reverses by detaching everything.
 * An entity that is detached loses the order of its writes, and hidden items would decide which one does.
 */
import { StockOp } from "../../../protocol/stock.js";
import { type HostObject, type HostTree, hostTreeOf, IS_SCHEMA_5, refIdOf } from "./instances.js";
import { hasRemovals } from "./logs.js";

export function guardReordering(array: HostObject): void {
  for (const [name, value] of Object.entries(IS_SCHEMA_5 ? { reverse, sort } : { reverse, sort, unshift }))
    Object.defineProperty(array, name, { value, configurable: true, writable: true });
}

/** The host notes removed items by index, and does not move those notes along. Nothing relies on this array's log. */
function forgetRemoved(array: HostObject): void {
  if (!hasRemovals(hostTreeOf(array))) return;
  array.tmpItems = array.items.slice();
  array.deletedIndexes = Array.isArray(array.deletedIndexes) ? [] : {};
}

function reverse(this: HostObject): HostObject {
  forgetRemoved(this);
  hostTreeOf(this).operation(StockOp.Reverse);
  this.items.reverse();
  this.tmpItems.reverse();
  this.$reindexChildren?.(0);
  return this;
}

function sort(this: HostObject, compare?: unknown): HostObject {
  forgetRemoved(this);
  return Object.getPrototypeOf(this).sort.call(this, compare);
}

function unshift(this: HostObject, ...items: unknown[]): number {
  const { root } = hostTreeOf(this);
  const trees: (HostTree | undefined)[] = items.map(hostTreeOf);
  const countOf = (tree: HostTree | undefined): number => (tree && root?.refCount[refIdOf(tree)]) ?? 0;
  const counts = trees.map(countOf);
  forgetRemoved(this);
  const length: number = Object.getPrototypeOf(this).unshift.apply(this, items);
  trees.forEach((tree, index) => {
    if (countOf(tree) === counts[index]) tree?.setParent(this, root, index);
  });
  return length;
}

/** The set gets each item that the game takes out. The host's log cannot tell that once the array has been sorted. */
export function watchRemovals(array: HostObject): Set<unknown> {
  const taken = new Set<unknown>();
  const note = (items: readonly unknown[]): void => {
    for (const item of items) taken.add(item);
  };
  for (const name of ["pop", "shift", "splice", "clear"]) {
    const original = Object.getPrototypeOf(array)[name];
    const value = function (this: HostObject, ...args: unknown[]): unknown {
      if (name === "clear") note(this.items);
      const result = original.apply(this, args);
      note(name === "splice" ? result : [result]);
      return result;
    };
    Object.defineProperty(array, name, { value, configurable: true, writable: true });
  }
  return taken;
}
