/**
 * This folder owns all that touches a `StateView`, which is never allowed to encode anything. It takes a client's
 * view. It gives what it grants, and what has changed in that.
 */

import { DEFAULT_TAG, type View } from "../../model/handles.js";
import type { Reporter } from "../../model/report.js";
import { childrenOf, holdersOf, isCollection } from "../schema/homes.js";
import { type HostObject, type HostTree, schema } from "../schema/instances.js";
import { coverViews, grantReaches, STALE_FLAGS, takeChange, viewSees } from "./grants.js";
import { type HostView, untag } from "./marks.js";
import { grantQueuedItems } from "./streams.js";

const DELETE = 64;

/** A disposed view on schema 5 keeps its bit, which the next new view gets too. */
export function liveView(view: HostView | undefined): View | undefined {
  return view?.id === -1 ? undefined : view;
}

/** Changes when a disposed view is used again. */
export function viewIdOf(view: HostView | undefined): number | undefined {
  return view?.id;
}

/** Schema 5 numbers views for each state. One that outlives its state would share its grants with a new one. */
export function inheritViews(root: HostObject, formerRoot: HostObject): void {
  if (!root.activeViews) return;
  root._nextViewId = Math.max(root._nextViewId, formerRoot._nextViewId);
  for (const [id, reference] of formerRoot.activeViews) if (reference.deref()) root.activeViews.set(id, reference);
}

/** Whether the view has a field with this tag. A child in that field must pass `viewGrantsChild` too. */
export function viewGrants(view: HostView | undefined, holder: HostTree, tag: number): boolean {
  return tag === DEFAULT_TAG ? viewSees(view, holder) : !!view && view.hasTag(holder.ref, tag);
}

/** For the value of a granted private field, unless it is an entity. One that came after the grant needs its own. */
export function viewGrantsChild(view: HostView | undefined, child: HostTree): boolean {
  const isJudgedByItem = typeof child.ref[schema.$childType] === "function";
  return isJudgedByItem || viewSees(view, child) || isPublic(child);
}

/** For an instance in a collection whose field has this tag. */
export function viewGrantsItem(view: HostView | undefined, collection: HostTree, item: HostTree, tag: number): boolean {
  return viewSees(view, item) || (!!(item.flags & STALE_FLAGS) && coversItems(view, collection, tag));
}

/** The same for a reference to an entity, which a grant can reach without granting the entity. */
export function viewGrantsReference(
  view: HostView | undefined,
  collection: HostTree,
  entity: HostTree,
  tag: number,
): boolean {
  if (!view) return false;
  if (viewSees(view, entity) || coversItems(view, collection, tag)) return true;
  return grantReaches(view, collection, entity) || !!view.isSubscribed?.(collection);
}

function coversItems(view: HostView | undefined, collection: HostTree, tag: number): boolean {
  return tag !== DEFAULT_TAG && viewSees(view, collection);
}

/** Whether the instance also lies where everybody gets it. */
function isPublic(tree: HostTree): boolean {
  if (!(tree.flags & STALE_FLAGS)) return !tree.isFiltered;
  return holdersOf(tree).some(({ holder }) => {
    const index = holder.root === tree.root && !holder.isFiltered ? childrenOf(holder).get(tree) : undefined;
    return index !== undefined && (isCollection(holder) || holder.metadata[index].tag === undefined);
  });
}

/** Empties the view's queues, which only the stock encoder would, and tells whether its grants changed. */
export function drainView(view: HostView, root: HostObject, reporter: Reporter): boolean {
  if (!coverViews(view)) {
    reporter.once(
      "a StateView comes from a second copy of @colyseus/schema, so its first grants ran through references. " +
        "Check `npm ls @colyseus/schema`, and do not mix require and import.",
    );
  }
  const admitted = root.streamTrees?.size > 0 && grantQueuedItems(view, root);
  const changed = takeChange(view) || admitted;
  if (view.changes.size === 0) return changed;
  for (const [refId, operations] of [...view.changes]) revokeLeftoverTags(view, root.changeTrees[refId], operations);
  view.changes.clear();
  return true;
}

/** `view.remove(instance)` takes away all its private fields, yet some lines leave its tags set. */
function revokeLeftoverTags(view: HostView, tree: HostTree | undefined, operations: HostObject): void {
  if (!tree?.metadata || view.has(tree.ref)) return;
  const entries: [unknown, unknown][] = operations instanceof Map ? [...operations] : Object.entries(operations);
  for (const [index, operation] of entries) {
    const tag = tree.metadata[index as number]?.tag ?? DEFAULT_TAG;
    if (operation === DELETE && tag !== DEFAULT_TAG) untag(view, tree, tag);
  }
}
