/** Finds the nodes of a host instance. */

import type { Tree } from "../../model/handles.js";
import { type Entity, NONE, type Node } from "../../model/nodes.js";
import { firstNodeOf, setFirstNode } from "../schema/annotations.js";
import { refIdOf, treeOf } from "../schema/instances.js";

export function firstTwin(tree: Tree | undefined): Node | undefined {
  return tree && (firstNodeOf(tree) as Node | undefined);
}

/** Whether the node is a copy of this instance in its present life. */
export function mirrors(node: Node | undefined, tree: Tree | undefined): boolean {
  return !!node?.isAlive && node.tree === tree && node.hostId === refIdOf(tree);
}

export function chain(node: Node): void {
  let last = firstTwin(node.tree);
  while (last?.twin) last = last.twin;
  if (last) last.extend().twin = node;
  else setFirstNode(node.tree, node);
}

/** Leaves `node.twin` alone, so that a walk along the chain can go on. */
export function unchain(node: Node): void {
  let previous = firstTwin(node.tree);
  if (previous === node) setFirstNode(node.tree, node.twin);
  while (previous && previous.twin !== node) previous = previous.twin;
  if (previous) previous.extend().twin = node.twin;
}

export function twinsOf(owner: object, tree: Tree | undefined): Node[] {
  const twins: Node[] = [];
  for (let node = firstTwin(tree); node; node = node.twin) if (node.owner === owner) twins.push(node);
  return twins;
}

/** The living entities of an instance: one for each filtered collection or key that holds it. */
export function entitiesOf(owner: object, instance: unknown): Entity[] {
  let entities: Entity[] = NONE;
  for (let node = firstTwin(treeOf(instance)); node; node = node.twin) {
    if (node.owner === owner && node.branch?.entity?.isAlive)
      entities = entities.length === 0 ? [node.branch.entity] : [...entities, node.branch.entity];
  }
  return entities;
}
