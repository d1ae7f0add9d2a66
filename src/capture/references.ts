import type { Tree } from "../host/instances.js";
import { type Edge, type Entity, type Key, Link } from "./nodes.js";
import { firstTwin } from "./twins.js";

/** Tells which places refer to entities, and which hold ordinary data. */
export class References {
  private links = new WeakMap<Tree, Link>();
  /** By holder that has left the state: the entities that it referred to. It must not reveal them when it returns. */
  private former = new WeakMap<Tree, Set<Tree>>();
  /** New edges that only carry on an older reference. A join may read one before its target is deleted. */
  private readonly carriedOn = new WeakSet<Edge>();
  private readonly bereft: Link[] = [];

  get hasReceivers(): boolean {
    return this.bereft.length > 0;
  }

  inherit(previous: References): void {
    this.former = previous.former;
  }

  linkOf(tree: Tree): Link | undefined {
    return this.links.get(tree);
  }

  /** Links are made on demand, because most entities are never referred to. */
  linkTo(tree: Tree, entities: Entity[]): Link {
    let link = this.links.get(tree);
    if (!link) {
      link = new Link();
      link.entities = entities;
      for (const { branch } of entities) branch.link = link;
      this.links.set(tree, link);
    }
    return link;
  }

  /** The link for a new edge, if its instance is an entity, or was one when this holder got it. */
  resolve(edge: Edge, entities: Entity[], isNew: boolean, cut: readonly Edge[] | undefined): Link | undefined {
    const { holder, tree } = edge;
    const isSettled =
      (isNew && this.former.get(holder.tree)?.has(tree)) ||
      (!!holder.contents && !!cut?.some((other) => other.holder === holder));
    if (isSettled) this.carriedOn.add(edge);
    return entities.length > 0 || isSettled ? this.linkTo(tree, entities) : undefined;
  }

  /** A place that got the entity in this patch does not count: if the entity is deleted, it has moved there. */
  refersTo(holder: Tree, tree: Tree, tick: number, key?: Key): boolean {
    for (const edge of this.links.get(tree)?.edges ?? [])
      if (edge.holder.tree === holder && (key ?? edge.key) === edge.key && this.isSettled(edge, tick)) return true;
    return !firstTwin(holder) && !!this.former.get(holder)?.has(tree);
  }

  /** Whether the place had its entity before this patch. */
  isSettled(edge: Edge, tick: number): boolean {
    return edge.tick < tick || this.carriedOn.has(edge);
  }

  noteDeparture(edge: Edge): void {
    const { holder, tree } = edge;
    this.former.set(holder.tree, (this.former.get(holder.tree) ?? new Set()).add(tree));
  }

  addEntity(entity: Entity): void {
    const link = this.links.get(entity.branch.root.tree);
    entity.branch.link = link;
    noteSlot(entity, entity.slot);
    if (link) link.entities = [...link.entities, entity];
  }

  removeEntity(entity: Entity): void {
    const { link } = entity.branch;
    noteSlot(entity, -1);
    if (!link) return;
    link.entities = link.entities.filter((other) => other !== entity);
    this.bereft.push(link);
  }

  /** The places that got an entity in the patch that took it out of the world. It was moved there, as a pickup is. */
  takeReceivers(tick: number): Edge[] {
    return this.bereft
      .splice(0)
      .flatMap(({ entities, edges }) => (entities.length > 0 ? [] : [...edges]))
      .filter((edge) => !this.isSettled(edge, tick) && !edge.holder.contents?.members);
  }
}

function noteSlot({ branch }: Entity, slot: number): void {
  for (let reference = branch.firstReference; reference; reference = reference.next) reference.slot = slot;
}
