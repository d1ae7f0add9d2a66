import { type Branch, branchOf, type Edge, type Entity, type Node, type ReplicaItem } from "../model/nodes.js";
import type { ClientReplica, DirtyPlaces } from "./client-replica.js";
import { listingOf, mayRewrite } from "./listing.js";
import type { Replicator } from "./replicator.js";
import { type Difference, isArray } from "./selection.js";

/** Upper bounds, in bits, from the wire's format. */
export interface PersonalPrices {
  changeBits(holder: Node, edge: Edge | undefined, length: number, nextSlot: number): number;
  rewriteBits(length: number): number;
  branchBits(branch: Branch): number;
}

const FIRST_TIME: DirtyPlaces = { places: undefined, members: [], isNew: true, since: 0 };

/** Tells the budget what personal data will cost, before any of it is decided. */
export class Estimator {
  /** The arrays whose rewriting the frame's price has so far. However many items change, each is rewritten once. */
  private readonly rewritten = new Set<Node>();

  constructor(
    private readonly replicator: Replicator,
    private readonly prices: () => PersonalPrices,
  ) {}

  dirtyBits(replica: ClientReplica): number {
    this.replicator.spreadDirty();
    if (this.rewritten.size > 0) this.rewritten.clear();
    // What leaves is hidden already, so a write to it must not change the price.
    const stays = ([holder]: [Node, DirtyPlaces]): boolean => holder.isAlive && this.replicator.holds(branchOf(holder));
    const dirtyNodes = replica.dirtyNodes.size > 0 ? [...replica.dirtyNodes].filter(stays) : [];
    return this.bitsOf(replica, dirtyNodes, this.replicator.references.pending(replica), this.rewritten);
  }

  entryBits(replica: ClientReplica, { branch }: Entity): number {
    const items: [Node, ReplicaItem][] = [];
    for (let reference = branch.firstReference; reference; reference = reference.next) {
      const item = this.replicator.references.itemOf(reference);
      if (item) items.push([reference.holder, item]);
    }
    let bits = branch.personalNodes || items.length > 0 ? this.bitsOf(replica, nodesOf(branch), items) : 0;
    for (const edge of this.replicator.heldReferrers(branch)) {
      bits += this.changeBits(replica, edge.holder, edge);
      if (this.startsRewrite(edge)) bits += this.rewriteBits(replica, edge.holder);
    }
    return bits;
  }

  /** For an entry whose price the budget has paid. */
  notePaid({ branch }: Entity): void {
    for (const edge of this.replicator.heldReferrers(branch))
      if (this.startsRewrite(edge)) this.rewritten.add(edge.holder);
  }

  private startsRewrite(edge: Edge): boolean {
    return isArray(edge.holder) && mayRewrite(edge) && !this.rewritten.has(edge.holder);
  }

  private rewriteBits(replica: ClientReplica, array: Node): number {
    return this.prices().rewriteBits(replica.replicaNodes.get(array)?.list.length ?? 0);
  }

  /** `dirtyNodes` grows by those of the branches that would arrive. */
  private bitsOf(
    replica: ClientReplica,
    dirtyNodes: [Node, DirtyPlaces][],
    references: [Node, ReplicaItem | undefined][],
    rewritten?: Set<Node>,
  ): number {
    const { selection } = this.replicator;
    let arriving: Set<Branch> | undefined;
    let bits = 0;
    const add = (holder: Node, item: Difference | ReplicaItem | undefined): void => {
      bits += this.changeBits(replica, holder, item?.value === undefined ? undefined : item.edge);
      const branch = typeof item?.value === "object" ? item.value.branch : undefined;
      if (!branch || branch.entity || arriving?.has(branch)) return;
      if (replica.branches.has(branch) && !replica.frozen.has(branch)) return;
      arriving = (arriving ?? new Set<Branch>()).add(branch);
      bits += this.prices().branchBits(branch);
      dirtyNodes.push(...nodesOf(branch));
    };
    for (const [holder, item] of references) add(holder, item);
    for (const [holder, dirty] of dirtyNodes) {
      const replicaNode = replica.replicaNodes.get(holder);
      if (!isArray(holder)) {
        for (const difference of selection.differences(holder, replicaNode, dirty)) add(holder, difference);
        continue;
      }
      const { items, added, removed, isReordered } = listingOf(selection, holder, replicaNode, dirty);
      bits += (removed.length + +isReordered) * this.changeBits(replica, holder, undefined);
      for (const at of added) add(holder, items[at]);
      if (!isReordered && !added.some((at) => mayRewrite(items[at].edge as Edge))) continue;
      bits += this.rewriteBits(replica, holder);
      rewritten?.add(holder);
    }
    return bits;
  }

  private changeBits(replica: ClientReplica, holder: Node, edge: Edge | undefined): number {
    const replicaNode = replica.replicaNodes.get(holder);
    return this.prices().changeBits(holder, edge, replicaNode?.list.length ?? 0, replicaNode?.nextSlot ?? 0);
  }
}

function nodesOf({ personalNodes }: Branch): [Node, DirtyPlaces][] {
  return personalNodes ? Array.from(personalNodes, (node) => [node, FIRST_TIME]) : [];
}
