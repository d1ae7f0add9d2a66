import type { Tree, View } from "../../model/handles.js";
import { childOf, type Edge, Gate, type Node } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { viewGrants, viewGrantsChild, viewGrantsItem, viewGrantsReference } from "./views.js";

/** Whether the view grants what is in this field, or this item of a collection. */
export function isEdgeGranted(world: World, view: View | undefined, edge: Edge): boolean {
  const { holder, key, tree, link } = edge;
  if (holder.contents)
    return tree === undefined || isItemGranted(world, view, holder, tree, !!link && !holder.contents.members);
  const { tag } = holder.shape.typeAt(key as number).info;
  if (tag === undefined) return true;
  return viewGrants(view, holder.tree, tag) && (!childOf(edge) || viewGrantsChild(view, tree));
}

export function isItemGranted(
  world: World,
  view: View | undefined,
  { contents, tree }: Node,
  item: Tree,
  isReference = false,
): boolean {
  if (!contents || contents.gate === Gate.Open) return true;
  if (contents.gate === Gate.Stream && world.tracker.streamsArePublic) return true;
  return (isReference ? viewGrantsReference : viewGrantsItem)(view, tree, item, contents.tag);
}

/** Whether the view grants every step from the root down to this node, along a configured path. */
export function isPathGranted(world: World, view: View | undefined, node: Node): boolean {
  if (node === world.root) return true;
  return (node.branch?.edges ?? [node.edge as Edge]).some(
    (edge) =>
      !!edge.holder.route?.leadsTo(node.route) &&
      isEdgeGranted(world, view, edge) &&
      isPathGranted(world, view, edge.holder),
  );
}
