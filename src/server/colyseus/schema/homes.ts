/** Tells from the host's own objects which instances are entities, so the answer is right between patches too. */
import type { Tree } from "../../model/handles.js";
import type { Node } from "../../model/nodes.js";
import { firstNodeOf } from "./annotations.js";
import { type HostObject, type HostTree, hostTreeOf, IS_SCHEMA_5, schema } from "./instances.js";
import { loggedIndexes } from "./logs.js";

/** A place in the state: a field of an instance, or a slot of a collection. */
export interface HostEdge {
  holder: HostTree;
  index: number;
}

/** The host's own iteration, whatever `grants.ts` hides from a view. */
export function childrenOf(tree: HostTree): Map<HostTree, number> {
  const children = new Map<HostTree, number>();
  (tree.interestForEachChild ?? tree.forEachChild).call(tree, (child: HostTree, index: number) =>
    children.set(child, index),
  );
  return children;
}

export function isCollection(tree: HostTree): boolean {
  return tree.ref[schema.$childType] !== undefined;
}

/** Newest first. The host keeps holders that have let go, and their indexes can be wrong. */
export function holdersOf(tree: HostTree): HostEdge[] {
  return tree.getAllParents().map(({ ref, index }: HostObject) => ({ holder: hostTreeOf(ref), index }));
}

export function holderTreesOf(tree: Tree): (Tree | undefined)[] {
  return holdersOf(tree).map(({ holder }) => holder);
}

/** A collection's places all count as the field that holds it. */
export function fieldAt(holder: HostTree, index: number): object | undefined {
  return isCollection(holder) ? hostTreeOf(holder.parent)?.metadata?.[holder.parentIndex] : holder.metadata[index];
}

function itemAt({ holder: { ref }, index }: HostEdge): unknown {
  return ref.$items ? ref.$items.get(ref.getIndex?.(index) ?? index) : ref.items[index];
}

/** The indexes at which a collection may hold the instance, by the last capture and the log since. Undefined for any. */
function likelyIndexes(holder: HostTree, tree: HostTree): number[] | undefined {
  if (!firstNodeOf(holder) || holder.isStreamCollection) return undefined;
  const indexes = loggedIndexes(holder);
  for (let node = firstNodeOf(tree) as Node | undefined; node; node = node.twin) {
    const entity = node.branch?.entity;
    if (!entity?.isAlive || entity.container.tree !== holder) continue;
    if (entity.key === undefined) return undefined;
    indexes.push(IS_SCHEMA_5 ? holder.ref.journal.indexOf(entity.key) : holder.indexes[entity.key]);
  }
  return holder.ref.$items || indexes.length === 0 ? indexes : undefined;
}

/** The filtered collections of a state at one moment. Make a new one after the state has changed. */
export class Homes {
  readonly collections = new Set<Tree>();
  /** Everything that the configured paths run through, with its place on them. */
  private readonly steps = new Map<HostTree, HostEdge | undefined>();
  private readonly members = new Map<HostTree, Map<HostTree, number>>();

  constructor(state: HostObject, paths: readonly string[]) {
    this.steps.set(hostTreeOf(state), undefined);
    for (const path of paths) this.follow(hostTreeOf(state), path.split("."));
  }

  isOnPath(tree: HostTree): boolean {
    return this.steps.has(tree);
  }

  /** An entity's place in its collection, or undefined for anything else. */
  homeOf(tree: HostTree): HostEdge | undefined {
    if (!this.couldHold(tree.ref)) return undefined;
    const home = holdersOf(tree).find((edge) => this.collections.has(edge.holder) && itemAt(edge) === tree.ref);
    if (home) return home;
    for (const holder of this.collections as Set<HostTree>) {
      const index = this.indexIn(holder, tree);
      if (index >= 0) return { holder, index };
    }
    return undefined;
  }

  /** Where an entity or a step of a path belongs. Any other holder only refers to it. */
  ownerOf(tree: HostTree): HostEdge | undefined {
    return this.steps.get(tree) ?? this.homeOf(tree);
  }

  couldHold(instance: object): boolean {
    for (const { ref } of this.collections as Set<HostTree>)
      if (instance instanceof ref[schema.$childType]) return true;
    return false;
  }

  /** For where the host's own note is missing or wrong. */
  private indexIn(holder: HostTree, tree: HostTree): number {
    const likely = likelyIndexes(holder, tree);
    if (likely) return likely.find((index) => index >= 0 && itemAt({ holder, index }) === tree.ref) ?? -1;
    if (!holder.ref.$items) return holder.ref.items.indexOf(tree.ref);
    if (!this.members.has(holder)) this.members.set(holder, childrenOf(holder));
    return this.members.get(holder)?.get(tree) ?? -1;
  }

  private follow(holder: HostTree, names: readonly string[]): void {
    if (names.length === 0) {
      this.collections.add(holder);
      return;
    }
    const takesAll = isCollection(holder);
    for (const [child, index] of childrenOf(holder)) {
      if (!takesAll && holder.metadata[index].name !== names[0]) continue;
      if (!this.steps.has(child)) this.steps.set(child, { holder, index });
      this.follow(child, names.slice(1));
    }
  }
}
