/** Writes what a StateView keeps for one tree. Each line stores it differently. */
import type { HostObject, Tree } from "./instances.js";

export type View = HostObject;

export const DEFAULT_TAG = -1;

export function mark(view: View, tree: Tree): void {
  if (view.markVisible) view.markVisible(tree);
  else view.visible.add(tree);
}

export function unmark(view: View, tree: Tree): void {
  if (view.unmarkVisible) view.unmarkVisible(tree);
  else view.visible.delete(tree);
}

export function untag(view: View, tree: Tree, tag: number): void {
  const tags: Set<number> | number | undefined = view.tags?.get(tree);
  if (view.removeTag) view.removeTag(tree, tag);
  else if (typeof tags === "number") view.tags.set(tree, tags & ~tag);
  else tags?.delete(tag);
}

export function untagAll(view: View, tree: Tree): void {
  if (view.removeAllTagsOnTree) view.removeAllTagsOnTree(tree);
  else view.tags?.delete(tree);
}
