import { branchOf, type Edge, type Node } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import type { ClientReplica, Doubt } from "./client-replica.js";

/**
 * Takes the replica's doubts, in an order that depends only on what its client holds. Hidden entities have a say in
 * the order in which doubts come up, which would show in that of the edits and of the handles.
 */
export function takeDoubts({ table }: World, replica: ClientReplica): [Node, Doubt][] {
  const { branches } = replica;
  const taken = replica.takeDoubts();
  if (taken.length < 2) return taken;
  const rankOf = (node: Node): number => {
    const branch = branchOf(node);
    return branch.entity ? table.serials[branch.entity.slot] : (branches.get(branch)?.handle ?? 0) - 2 ** 32;
  };
  return taken.sort(([a], [b]) => rankOf(a) - rankOf(b) || comparePaths(pathTo(a), pathTo(b)));
}

function pathTo(node: Node): number[] {
  const slots: number[] = [];
  for (let step = node; !step.branch; step = (step.edge as Edge).holder) slots.push((step.edge as Edge).slot);
  return slots.reverse();
}

function comparePaths(a: readonly number[], b: readonly number[]): number {
  for (let i = 0; i < a.length && i < b.length; i++) if (a[i] !== b[i]) return a[i] - b[i];
  return a.length - b.length;
}
