/** Writes what a StateView keeps for one tree. Each line stores it differently. */
import type { HostObject, HostTree } from "../schema/instances.js";

export type HostView = HostObject;

export function mark(view: HostView, tree: HostTree): void {
  if (view.markVisible) view.markVisible(tree);
  else view.visible.add(tree);
}

export function unmark(view: HostView, tree: HostTree): void {
  if (view.unmarkVisible) view.unmarkVisible(tree);
  else view.visible.delete(tree);
}

export function untag(view: HostView, tree: HostTree, tag: number): void {
  const tags: Set<number> | number | undefined = view.tags?.get(tree);
  if (view.removeTag) view.removeTag(tree, tag);
  else if (typeof tags === "number") view.tags.set(tree, tags & ~tag);
  else tags?.delete(tag);
}

export function untagAll(view: HostView, tree: HostTree): void {
  if (view.removeAllTagsOnTree) view.removeAllTagsOnTree(tree);
  else view.tags?.delete(tree);
}
