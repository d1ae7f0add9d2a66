import { type Branch, type Edge, type Entity, type Node, referencesOf } from "../model/nodes.js";
import type { ClientReplica, DirtyPlaces } from "./client-replica.js";
import type { Replicator } from "./replicator.js";
import { isArray } from "./selection.js";

/** Upper bounds, in bits, from the wire's format. */
export interface PersonalPrices {
  changeBits(holder: Node, edge: Edge | undefined, length: number, nextSlot: number): number;
  branchBits(branch: Branch): number;
}

const FIRST_TIME: DirtyPlaces = { places: undefined, isNew: true, since: 0 };

/** Tells the budget what personal data will cost, before any of it is decided. */
export class Estimator {
  constructor(
    private readonly replicator: Replicator,
    private readonly prices: () => PersonalPrices,
  ) {}

  dirtyBits(replica: ClientReplica): number {
    this.replicator.spreadDirty();
    const dirtyNodes = [...replica.dirtyNodes].filter(([holder]) => holder.isAlive);
    let bits = this.bitsOf(replica, dirtyNodes);
    for (const [holder, edge] of this.replicator.references.pending(replica))
      bits += this.changeBits(replica, holder, edge);
    return bits;
  }

  entryBits(replica: ClientReplica, { branch }: Entity): number {
    let bits = branch.personalNodes ? this.bitsOf(replica, nodesOf(branch)) : 0;
    for (const reference of referencesOf(branch)) {
      const item = !reference.isRetired && this.replicator.references.itemOf(reference);
      if (item) bits += this.changeBits(replica, reference.holder, item.edge);
    }
    for (const edge of this.replicator.heldReferrers(branch)) bits += this.changeBits(replica, edge.holder, edge);
    return bits;
  }

  private bitsOf(replica: ClientReplica, dirtyNodes: [Node, DirtyPlaces][]): number {
    const { selection } = this.replicator;
    const arriving = new Set<Branch>();
    let bits = 0;
    for (const [holder, dirty] of dirtyNodes) {
      const replicaNode = replica.replicaNodes.get(holder);
      const items = isArray(holder)
        ? selection.list(holder, replicaNode, dirty)
        : selection.differences(holder, replicaNode, dirty);
      const kept = items.filter((item) => "slot" in item);
      const isRearranged =
        kept.some((item, i) => item !== replicaNode?.list[i]) || kept.length < (replicaNode?.list.length ?? 0);
      if (isRearranged)
        bits += (1 + (replicaNode?.list.length ?? 0) - kept.length) * this.changeBits(replica, holder, undefined);
      for (const item of items) {
        if ("slot" in item) continue;
        bits += this.changeBits(replica, holder, item.value === undefined ? undefined : item.edge);
        const branch = typeof item.value === "object" ? item.value.branch : undefined;
        if (!branch || branch.entity || arriving.has(branch)) continue;
        if (replica.branches.has(branch) && !replica.frozen.has(branch)) continue;
        arriving.add(branch);
        bits += this.prices().branchBits(branch);
        dirtyNodes.push(...nodesOf(branch));
      }
    }
    return bits;
  }

  private changeBits(replica: ClientReplica, holder: Node, edge: Edge | undefined): number {
    const replicaNode = replica.replicaNodes.get(holder);
    return this.prices().changeBits(holder, edge, replicaNode?.list.length ?? 0, replicaNode?.nextSlot ?? 0);
  }
}

function nodesOf({ personalNodes }: Branch): [Node, DirtyPlaces][] {
  return Array.from(personalNodes ?? [], (node) => [node, FIRST_TIME]);
}
