/** What the plugin keeps on the host's change trees. A lookup table would cost a hash and a cache miss for each write. */
import type { Tree } from "./instances.js";

/** Adds all properties at once, so that every tree has one hidden class. */
export function annotate(tree: Tree): void {
  if (tree.interestPatch !== undefined) return;
  tree.interestWrites = undefined;
  tree.interestLanes = undefined;
  tree.interestSlot = 0;
  tree.interestPatch = 0;
  tree.interestTime = 0;
  tree.interestQueue = 0;
  tree.interestRemovedAt = 0;
  tree.interestNode = undefined;
}

export function firstNodeOf(tree: Tree): object | undefined {
  return tree.interestNode ?? undefined;
}

export function setFirstNode(tree: Tree, node: object | undefined): void {
  annotate(tree);
  tree.interestNode = node ?? null;
}

export function wasEverRemoved(tree: Tree): boolean {
  return tree.interestRemovedAt > 0;
}

export function wasEverMirrored(tree: Tree): boolean {
  return tree.interestNode !== undefined;
}
