import type { Tree } from "../../model/handles.js";
import { type ChildEdge, type Entity, Link } from "../../model/nodes.js";
import type { ReferenceRules } from "./reference-rules.js";

/** Keeps a link for each instance that the state refers to as an entity. */
export class References {
  private readonly links = new WeakMap<Tree, Link>();
  private readonly linksOfDeleted: Link[] = [];

  constructor(private readonly rules: ReferenceRules) {}

  get hasReceivers(): boolean {
    return this.linksOfDeleted.length > 0;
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

  /** The link for a new edge, unless it holds ordinary data. */
  resolve(edge: ChildEdge, entities: Entity[]): Link | undefined {
    if (entities.length > 0 || this.rules.isReference(edge)) return this.linkTo(edge.tree, entities);
    this.rules.noteData(edge);
    return undefined;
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
    this.linksOfDeleted.push(link);
  }

  /** The places that got an entity in the patch that took it out of the world. It was moved there, as a pickup is. */
  takeReceivers(tick: number): ChildEdge[] {
    return this.linksOfDeleted
      .splice(0)
      .flatMap(({ entities, edges }) => (entities.length > 0 ? [] : ([...edges] as ChildEdge[])))
      .filter((edge) => edge.tick === tick && !edge.holder.contents?.members && !this.rules.isReference(edge));
  }
}

function noteSlot({ branch }: Entity, slot: number): void {
  for (let reference = branch.firstReference; reference; reference = reference.next) reference.slot = slot;
}
