import type { Tree } from "../host/instances.js";
import { Node } from "../wire/graph.js";
import { Kind, Shape } from "../wire/shapes.js";
import { entityIn, type Mirrored } from "./node.js";

const NO_SHAPE = new Shape(Kind.Schema, -1, "link");

/** Stands for an entity wherever the state refers to it. Each client sees the entity, or nothing. */
export class Link extends Node {
  readonly holders = new Map<Mirrored, number>();
  /** By holder, the places that pointed at the entity while it was one. They stay empty after its deletion. */
  readonly settled = new WeakMap<Tree, Set<number>>();

  constructor(readonly tree: Tree) {
    super(NO_SHAPE);
  }
}

/** A place is a field's index, or this for the items of a collection. */
export const IN_COLLECTION = -1;

export class Links {
  /** False until the state first refers to an entity, which spares most games all lookups. */
  inUse = false;
  private byTree = new WeakMap<Tree, Link>();
  private readonly unsettled: { holder: Mirrored; link: Link; place: number }[] = [];

  constructor(private readonly world: object) {}

  /** An instance that is carried into a new state must not reveal the deleted entities that it refers to. */
  inherit(former: Links): void {
    this.byTree = former.byTree;
    this.inUse = former.inUse;
  }

  to(tree: Tree): Link | undefined {
    return this.inUse ? this.byTree.get(tree) : undefined;
  }

  /** The link to store in this place, if the instance is an entity or was one when it was put there. */
  resolve(tree: Tree, holder: Mirrored, place: number): Link | undefined {
    let link = this.to(tree);
    if (link?.settled.get(holder.tree)?.has(place)) return link;
    if (!entityIn(this.world, tree)) return undefined;
    if (!link) {
      link = new Link(tree);
      this.byTree.set(tree, link);
      this.inUse = true;
    }
    this.unsettled.push({ holder, link, place });
    return link;
  }

  hold(link: Link, holder: Mirrored): void {
    link.holders.set(holder, (link.holders.get(holder) ?? 0) + 1);
  }

  release(link: Link, holder: Mirrored, place: number): void {
    const count = (link.holders.get(holder) as number) - 1;
    if (count > 0) link.holders.set(holder, count);
    else link.holders.delete(holder);
    if (holder.alive && (count === 0 || place !== IN_COLLECTION)) link.settled.get(holder.tree)?.delete(place);
  }

  /** Holders that got an entity in the patch that took it out of the world. It was moved there, as a pickup is. */
  takeReceivers(): Mirrored[] {
    const receivers: Mirrored[] = [];
    let kept = 0;
    for (const edge of this.unsettled) {
      if (entityIn(this.world, edge.link.tree)) this.unsettled[kept++] = edge;
      else receivers.push(edge.holder);
    }
    this.unsettled.length = kept;
    return receivers;
  }

  settle(): void {
    for (const { holder, link, place } of this.unsettled) {
      if (!link.holders.has(holder)) continue;
      link.settled.set(holder.tree, (link.settled.get(holder.tree) ?? new Set<number>()).add(place));
    }
    this.unsettled.length = 0;
  }
}
