/**
 * The order of whatever the game's own writes do not put in order. Changes come up in an order in which hidden
 * entities and other clients have a say, and that would show in a frame. This one depends only on what a client holds:
 * shared and private branches by handle, then entities by age, and within a branch by path and by place.
 */
import type { EntityTable } from "../model/entity-table.js";
import { type Branch, branchOf, type Edge, type Node, type ReplicaItem } from "../model/nodes.js";
import type { IntList } from "../tables/arrays.js";
import { Sorter } from "../tables/sort.js";

type Handles = ReadonlyMap<Branch, { readonly handle: number }>;

/** Puts a rank ahead of all those that are not negative. */
const AHEAD = -(2 ** 32);
const sorter = new Sorter();

/** Sorts a list of positions in `slots`. */
export function sortEntities({ serials }: EntityTable, positions: IntList, slots: Int32Array): void {
  const { items, length } = positions;
  if (length < 2) return;
  let oldest = Infinity;
  for (let i = 0; i < length; i++) oldest = Math.min(oldest, serials[slots[items[i]]]);
  for (let i = 0; i < length; i++) sorter.setKey(i, Math.min(serials[slots[items[i]]] - oldest, 0x7fffffff));
  sorter.sort(positions);
}

export function byHandle(handles: Handles, a: Branch, b: Branch): number {
  return (handles.get(a)?.handle ?? 0) - (handles.get(b)?.handle ?? 0);
}

export function byNode({ serials }: EntityTable, handles: Handles, a: Node, b: Node): number {
  const [first, second] = [branchOf(a), branchOf(b)];
  const ageOf = ({ entity }: Branch): number => (entity ? serials[entity.slot] : AHEAD);
  return ageOf(first) - ageOf(second) || byHandle(handles, first, second) || byPath(a, b);
}

/** For the nodes of one branch. A holder comes before its children. */
export function byPath(a: Node, b: Node): number {
  const [first, second] = [pathTo(a), pathTo(b)];
  for (let i = 0; i < first.length && i < second.length; i++) if (first[i] !== second[i]) return first[i] - second[i];
  return first.length - second.length;
}

/** For the changes to one collection: removals first. */
export function byPlace<Change extends { held?: ReplicaItem; edge?: Edge; value: unknown }>(
  a: Change,
  b: Change,
): number {
  const rankOf = ({ held, edge, value }: Change): number =>
    value === undefined ? (held as ReplicaItem).slot + AHEAD : (edge as Edge).slot;
  return rankOf(a) - rankOf(b);
}

function pathTo(node: Node): number[] {
  const slots: number[] = [];
  for (let step = node; !step.branch; step = (step.edge as Edge).holder) slots.push((step.edge as Edge).slot);
  return slots.reverse();
}
