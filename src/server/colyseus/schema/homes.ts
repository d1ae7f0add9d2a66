/** Tells from the host's own objects which instances are entities, so the answer is right between patches too. */
import type { Tree } from "../../model/handles.js";
import { type HostObject, type HostTree, hostTreeOf, schema } from "./instances.js";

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

/** The filtered collections of a state at one moment. Make a new one after the state has changed. */
export class Homes {
  readonly collections = new Set<Tree>();
  /** Everything that the configured paths run through, with its place on them. */
  private readonly steps = new Map<HostTree, HostEdge | undefined>();
  private members: Map<HostTree, HostEdge> | undefined;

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
    return home ?? this.allMembers().get(tree);
  }

  /** The same without the place. It asks only the instance's own holders, so it visits no other entity. */
  collectionOf(tree: HostTree): Tree | undefined {
    const holds = (edge: HostEdge): boolean => itemAt(edge) === tree.ref || !!edge.holder.ref.items?.includes(tree.ref);
    return holdersOf(tree).find((edge) => this.collections.has(edge.holder) && holds(edge))?.holder;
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

  private allMembers(): Map<HostTree, HostEdge> {
    if (this.members) return this.members;
    this.members = new Map();
    for (const holder of this.collections) {
      for (const [child, index] of childrenOf(holder)) this.members.set(child, { holder, index });
    }
    return this.members;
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
