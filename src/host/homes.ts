/** Tells from the host's own objects which instances are entities, so the answer is right between patches too. */
import { type HostObject, schema, type Tree, treeOf } from "./instances.js";

/** A place in the state: a field of an instance, or a slot of a collection. */
export interface Edge {
  holder: Tree;
  index: number;
}

/** The host's own iteration, whatever `grants.ts` hides from a view. */
export function childrenOf(tree: Tree): Map<Tree, number> {
  const children = new Map<Tree, number>();
  (tree.interestForEachChild ?? tree.forEachChild).call(tree, (child: Tree, index: number) =>
    children.set(child, index),
  );
  return children;
}

export function isCollection(tree: Tree): boolean {
  return tree.ref[schema.$childType] !== undefined;
}

/** Newest first. The host keeps holders that have let go, and their indexes can be wrong. */
export function holdersOf(tree: Tree): Edge[] {
  return tree.getAllParents().map(({ ref, index }: HostObject) => ({ holder: treeOf(ref), index }));
}

function itemAt({ holder: { ref }, index }: Edge): unknown {
  return ref.$items ? ref.$items.get(ref.getIndex?.(index) ?? index) : ref.items[index];
}

/** The filtered collections of a state at one moment. Make a new one after the state has changed. */
export class Homes {
  readonly collections = new Set<Tree>();
  /** Everything that the configured paths run through, with its place on them. */
  private readonly steps = new Map<Tree, Edge | undefined>();
  private members: Map<Tree, Edge> | undefined;

  constructor(state: HostObject, paths: readonly string[]) {
    this.steps.set(treeOf(state), undefined);
    for (const path of paths) this.follow(treeOf(state), path.split("."));
  }

  isOnPath(tree: Tree): boolean {
    return this.steps.has(tree);
  }

  /** An entity's place in its collection, or undefined for anything else. */
  homeOf(tree: Tree): Edge | undefined {
    if (!this.couldHold(tree.ref)) return undefined;
    const home = holdersOf(tree).find((edge) => this.collections.has(edge.holder) && itemAt(edge) === tree.ref);
    return home ?? this.allMembers().get(tree);
  }

  /** Where an entity or a step of a path belongs. Any other holder only refers to it. */
  ownerOf(tree: Tree): Edge | undefined {
    return this.steps.get(tree) ?? this.homeOf(tree);
  }

  couldHold(instance: object): boolean {
    for (const { ref } of this.collections) if (instance instanceof ref[schema.$childType]) return true;
    return false;
  }

  private allMembers(): Map<Tree, Edge> {
    if (this.members) return this.members;
    this.members = new Map();
    for (const holder of this.collections) {
      for (const [child, index] of childrenOf(holder)) this.members.set(child, { holder, index });
    }
    return this.members;
  }

  private follow(holder: Tree, names: readonly string[]): void {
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
