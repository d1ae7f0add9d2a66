/** What the plugin keeps on the host's change trees. A lookup table would cost a hash and a cache miss for each write. */
import type { HostTree } from "./instances.js";

/**
 * Adds these properties at once, and `LaneWrites.watch` three more where there are lanes. So trees have few hidden
 * classes, and fill the room that V8 adds for three at a time.
 */
export function annotate(tree: HostTree): void {
  if (tree.interestPatch !== undefined) return;
  tree.interestPatch = 0;
  tree.interestTime = 0;
  tree.interestNode = undefined;
}

export function firstNodeOf(tree: HostTree): object | undefined {
  return tree.interestNode ?? undefined;
}

export function setFirstNode(tree: HostTree, node: object | undefined): void {
  annotate(tree);
  tree.interestNode = node ?? null;
}

export function wasEverMirrored(tree: HostTree): boolean {
  return tree.interestNode !== undefined;
}

/** True for an entity or a part of one, also after its deletion. */
export function wasEverWatched(tree: HostTree): boolean {
  return tree.interestSlot !== undefined;
}
