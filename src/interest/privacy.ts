import { DEFAULT_TAG, streamsArePublic, tagWithholds, type View, viewGrants, viewSees } from "../host/views.js";
import { type Field, Kind } from "../wire/shapes.js";
import { Gate, Mirrored } from "../world/node.js";
import type { World } from "../world/world.js";

export function isFieldGranted(view: View | undefined, holder: Mirrored, field: Field): boolean {
  if (field.info.tag === undefined) return true;
  if (!viewGrants(view, holder.tree, field.info.tag)) return false;
  const child = holder.values[field.rank];
  return !(field.info.tag === DEFAULT_TAG && child instanceof Mirrored && tagWithholds(view, holder.tree, child.tree));
}

export function isItemGranted(world: World, view: View | undefined, collection: Mirrored, item: Mirrored): boolean {
  if (collection.gate === Gate.Open) return true;
  return viewSees(view, item.tree) || (collection.gate === Gate.Stream && streamsArePublic(world.tracker.root));
}

/** Whether the view grants every step from the root down to this node, along a configured path. */
export function isPathGranted(world: World, view: View | undefined, node: Mirrored): boolean {
  if (node.container) {
    return isItemGranted(world, view, node.container, node) && isPathGranted(world, view, node.container);
  }
  if (node === world.root) return true;
  return node.parents.some((parent) => {
    if (!parent.route?.leadsTo(node.route)) return false;
    const isStepGranted =
      parent.shape.kind === Kind.Schema
        ? parent.shape.treeFields.some(
            (field) => parent.values[field.rank] === node && isFieldGranted(view, parent, field),
          )
        : isItemGranted(world, view, parent, node);
    return isStepGranted && isPathGranted(world, view, parent);
  });
}
