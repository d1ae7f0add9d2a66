import type { Tree } from "../../model/handles.js";
import { branchOf, type ChildEdge, type Node } from "../../model/nodes.js";
import { Deletions } from "../entities/lives.js";
import { firstTwin } from "../entities/twins.js";
import { fieldAt, isCollection } from "../schema/homes.js";

/** What the instances of a class have had in one field at the end of a patch. */
enum Use {
  Reference = 1,
  Data = 2,
}

/**
 * Tells what a deleted entity is in a place that gets it: a reference, which reads `undefined`, or data that has moved
 * there, as a pickup does. It learns only at the end of a patch, so that a join in between changes no answer, and it
 * goes by the host's objects, so that it outlives nodes and states.
 */
export class ReferenceRules {
  readonly deletions = new Deletions();
  /** By instance and index: what the field refers to, or null if it only has in the past. */
  private readonly fields = new WeakMap<Tree, (Tree | null)[]>();
  /** By collection: all that it has referred to. */
  private readonly items = new WeakMap<Tree, WeakSet<Tree>>();
  /** By the host's description of a field, which subclasses share. */
  private readonly uses = new WeakMap<object, number>();
  /** This patch's edges that there may be something to learn from. */
  private lessons: ChildEdge[] = [];

  /** Call when a reference is made or cut. */
  noteReference(edge: ChildEdge): void {
    if (!edge.holder.contents?.members) this.lessons.push(edge);
  }

  noteData(edge: ChildEdge): void {
    const isKnown = this.useOf(edge.holder.tree, edge.key as number) & Use.Data;
    if (!isKnown || this.deletions.isDeleted(edge.tree)) this.lessons.push(edge);
  }

  /** For an edge to what is no entity now. */
  isReference({ holder, key, tree }: ChildEdge): boolean {
    if (this.holdsReference(holder.tree, key as number, tree)) return true;
    return this.deletions.isDeleted(tree) && this.takesReferences(holder.tree, key as number, holder);
  }

  /** The same between two patches, when no capture may have seen the place or the deletion. */
  refersTo(holder: Tree, index: number, tree: Tree): boolean {
    if (this.holdsReference(holder, index, tree)) return true;
    const isDeleted = this.deletions.isDeleted(tree) || !!firstTwin(tree)?.branch?.entity;
    return isDeleted && this.takesReferences(holder, index, firstTwin(holder));
  }

  endPatch(): void {
    if (this.lessons.length === 0) return;
    for (const edge of this.lessons) if (edge.holder.isAlive) this.learn(edge);
    this.lessons = [];
  }

  private learn({ holder, key, tree, link, isCut }: ChildEdge): void {
    const index = key as number;
    if (link && !holder.contents) {
      const targets = this.fields.get(holder.tree) ?? [];
      if (!isCut) targets[index] = tree;
      else if (targets[index] === tree) targets[index] = null;
      this.fields.set(holder.tree, targets);
    }
    if (isCut) return;
    const field = fieldAt(holder.tree, index);
    // A single field may have taken a dead target for a pickup, which must not settle what it is for.
    const isTelling = !!link || !!holder.contents || !this.deletions.isDeleted(tree);
    if (field && isTelling) this.uses.set(field, this.useOf(holder.tree, index) | (link ? Use.Reference : Use.Data));
    if (!link) this.deletions.noteMoved(tree);
    else if (holder.contents) this.items.set(holder.tree, (this.items.get(holder.tree) ?? new WeakSet()).add(tree));
  }

  private holdsReference(holder: Tree, index: number, tree: Tree): boolean {
    return this.fields.get(holder)?.[index] === tree || !!this.items.get(holder)?.has(tree);
  }

  private takesReferences(holder: Tree, index: number, node: Node | undefined): boolean {
    if (this.useOf(holder, index) === Use.Reference) return true;
    if (isCollection(holder)) return false;
    return this.fields.get(holder)?.[index] !== undefined || (!!node && isGlobal(node));
  }

  private useOf(holder: Tree, index: number): number {
    return this.uses.get(fieldAt(holder, index) as object) ?? 0;
  }
}

/** Whether the root leads to the node without passing through an entity. */
function isGlobal(node: Node): boolean {
  const branches = new Set([branchOf(node)]);
  for (const { entity, edges, root } of branches) {
    if (entity) continue;
    if (!root.edge?.holder) return true;
    for (const { holder } of edges) branches.add(branchOf(holder));
  }
  return false;
}
