/** Reads the grants in a client's StateView without letting it encode anything. */
import { type HostObject, type Tree, treeOf } from "./instances.js";

export type View = HostObject;

export const DEFAULT_TAG = -1;
const DELETE = 64;
/** Schema 5 sets this on a tree whose visibility flags wait for the stock encoder to refresh them. */
const STALE_FLAGS = 256;

/** A disposed view on schema 5 keeps its bit, which the next new view gets too. */
export function liveView(view: View | undefined): View | undefined {
  return view?.id === -1 ? undefined : view;
}

/** Schema 5 numbers views for each state. One that outlives its state would share its grants with a new one. */
export function inheritViews(root: HostObject, formerRoot: HostObject): void {
  if (!root.activeViews) return;
  root._nextViewId = Math.max(root._nextViewId, formerRoot._nextViewId);
  for (const [id, reference] of formerRoot.activeViews) if (reference.deref()) root.activeViews.set(id, reference);
}

export function viewSees(view: View | undefined, tree: Tree): boolean {
  if (!view) return false;
  const mayInherit = tree.parent !== undefined && !(tree.flags & STALE_FLAGS);
  return mayInherit ? view.isChangeTreeVisible(tree) : view.has(tree.ref);
}

export function viewGrants(view: View | undefined, tree: Tree, tag: number): boolean {
  return tag === DEFAULT_TAG ? viewSees(view, tree) : !!view && view.hasTag(tree.ref, tag);
}

/** On schema 3 a tagged grant puts the instance in the view, but not what its plain `@view()` fields hold. */
export function tagWithholds(view: View, holder: Tree, child: Tree): boolean {
  const tags: unknown = view.tags?.get(holder);
  return tags instanceof Set && tags.size > Number(tags.has(DEFAULT_TAG)) && !view.has(child.ref);
}

/** As in stock Colyseus, a stream goes to everyone until the room uses views. */
export function streamsArePublic(root: HostObject): boolean {
  return root.activeViews.size === 0;
}

/** Empties the view's queues, which only the stock encoder would, and tells whether its grants changed. */
export function drainView(view: View, root: HostObject): boolean {
  let changed = false;
  if (root.streamTrees?.size) changed = admitStreamElements(view, root);
  if (view.changes.size === 0) return changed;
  for (const [refId, operations] of [...view.changes]) revokeLeftoverTags(view, root.changeTrees[refId], operations);
  view.changes.clear();
  return true;
}

/** `view.add` of a stream's element only queues it. */
function admitStreamElements(view: View, root: HostObject): boolean {
  let admitted = false;
  for (const stream of root.streamTrees) {
    const pending: Set<number> | undefined = stream._stream.pendingByView.get(view.id);
    for (const index of pending ?? []) {
      const element = stream.$items.get(stream.getIndex(index));
      if (typeof element === "object") markSubtree(view, treeOf(element));
      admitted = true;
    }
    pending?.clear();
  }
  return admitted;
}

/** What `view.add` grants, without its recursion, which never ends on instances that refer to each other. */
function markSubtree(view: View, top: Tree): void {
  const trees = new Set([top]);
  for (const tree of trees) {
    view.markVisible(tree);
    tree.forEachChild((child: Tree, index: number) => {
      if ((tree.metadata?.[index]?.tag ?? DEFAULT_TAG) === DEFAULT_TAG) trees.add(child);
    });
  }
}

/** `view.remove(instance)` takes away all its private fields, yet some lines leave its tags set. */
function revokeLeftoverTags(view: View, tree: Tree | undefined, operations: HostObject): void {
  if (!tree?.metadata || view.has(tree.ref)) return;
  const entries: [unknown, unknown][] = operations instanceof Map ? [...operations] : Object.entries(operations);
  for (const [index, operation] of entries) {
    const tag = tree.metadata[index as number]?.tag ?? DEFAULT_TAG;
    if (operation !== DELETE || tag === DEFAULT_TAG) continue;
    const tags: Set<number> | number | undefined = view.tags?.get(tree);
    if (view.removeTag) view.removeTag(tree, tag);
    else if (typeof tags === "number") view.tags.set(tree, tags & ~tag);
    else tags?.delete(tag);
  }
}
