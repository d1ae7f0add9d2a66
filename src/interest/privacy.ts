import type { Tree } from "../host/instances.js";
import {
  streamsArePublic,
  type View,
  viewGrants,
  viewGrantsChild,
  viewGrantsItem,
  viewGrantsReference,
} from "../host/views.js";
import { type Field, Kind } from "../wire/shapes.js";
import { Gate, Mirrored } from "../world/node.js";
import type { World } from "../world/world.js";

export function isFieldGranted(view: View | undefined, holder: Mirrored, field: Field): boolean {
  if (field.info.tag === undefined) return true;
  if (!viewGrants(view, holder.tree, field.info.tag)) return false;
  const child = holder.values[field.rank];
  return !(child instanceof Mirrored) || viewGrantsChild(view, child.tree);
}

export function isItemGranted(
  world: World,
  view: View | undefined,
  collection: Mirrored,
  item: Tree,
  isReference = false,
): boolean {
  if (collection.gate === Gate.Open) return true;
  if (collection.gate === Gate.Stream && streamsArePublic(world.tracker.root)) return true;
  return (isReference ? viewGrantsReference : viewGrantsItem)(view, collection.tree, item, collection.tag);
}

/** Whether the view grants every step from the root down to this node, along a configured path. */
export function isPathGranted(world: World, view: View | undefined, node: Mirrored): boolean {
  if (node.container) {
    return isItemGranted(world, view, node.container, node.tree) && isPathGranted(world, view, node.container);
  }
  if (node === world.root) return true;
  return node.parents.some((parent) => {
    if (!parent.route?.leadsTo(node.route)) return false;
    const isStepGranted =
      parent.shape.kind === Kind.Schema
        ? parent.shape.treeFields.some(
            (field) => parent.values[field.rank] === node && isFieldGranted(view, parent, field),
          )
        : isItemGranted(world, view, parent, node.tree);
    return isStepGranted && isPathGranted(world, view, parent);
  });
}
