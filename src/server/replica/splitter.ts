import { offshootOf } from "../model/journals.js";
import {
  type Branch,
  branchOf,
  childOf,
  type Edge,
  type Journal,
  type ReplicaItem,
  type Sharing,
} from "../model/nodes.js";
import type { ClientReplica } from "./client-replica.js";
import { isArray } from "./selection.js";

/** Tells a client that a child which it has is a branch of its own from now on. */
export interface Share {
  edge: Edge;
  handle: number;
}

/** Makes branches of the children that a client got as public data, and that have since become personal. */
export class Splitter {
  /** Those of the current frame. */
  shares: Share[] = [];
  /**
   * Those of them on whose holders the client was behind. Their changes are merged, even if all are this patch's: the
   * journal's age cannot decide that, because a private write may have opened it.
   */
  readonly missed = new Set<Branch>();

  begin(): void {
    if (this.shares.length === 0) return;
    this.shares = [];
    this.missed.clear();
  }

  /** Returns the branches that the client did not have as such. */
  splitOff(replica: ClientReplica, journal: Journal, { holder, edges }: Sharing, isBehind: boolean): Branch[] {
    const branches: Branch[] = [];
    for (const edge of edges) {
      const branch = childOf(edge)?.branch;
      if (branch && replica.branches.has(branch)) continue;
      const replicaNode = replica.replicaNodeOf(holder);
      const item: ReplicaItem = { edge, key: edge.key, slot: edge.slot, value: edge.value };
      if (!isArray(holder)) replicaNode.items.set(edge.key, item);
      else (replicaNode.list as ReplicaItem[]).push(item);
      replicaNode.nextSlot = Math.max(replicaNode.nextSlot, edge.slot + 1);
      if (!branch) continue;
      const held = replica.subscribe(branch);
      held.count = 1;
      this.shares.push({ edge, handle: held.handle });
      replica.postpone(branch, offshootOf(journal, branch));
      if (isBehind) this.missed.add(branch);
      branches.push(branch);
    }
    return branches;
  }

  /**
   * For a branch that the client is to get. If it has the instance inside a frozen branch, that is split off, frozen.
   * It cannot get a second copy: a replica has one record for each node, and the stock wire one id.
   */
  extract(replica: ClientReplica, branch: Branch): void {
    const path: Branch[] = [];
    let owner = branch;
    for (; !isKnownBranch(replica, owner); owner = ownerOf(owner)) path.unshift(owner);
    const frozenBranch = replica.frozen.get(owner);
    if (!frozenBranch || path.length === 0) return;
    const steps: [Journal, Sharing][] = [];
    let journal = replica.missedBy(frozenBranch);
    for (const part of path) {
      const sharing = journal?.sharings?.find(
        ({ at, edges }) => at > frozenBranch.baseline && edges.some((edge) => childOf(edge) === part.root),
      );
      if (!journal || !sharing) return;
      steps.push([journal, sharing]);
      journal = offshootOf(journal, part);
    }
    for (const [journal, sharing] of steps) {
      replica.frozenHolders.set(sharing.holder, frozenBranch);
      for (const part of this.splitOff(replica, journal, sharing, true)) replica.freeze(part, frozenBranch.baseline);
    }
    for (const holder of replica.replicaNodes.keys()) {
      if (replica.frozenHolders.get(holder) !== frozenBranch) continue;
      let part = branchOf(holder);
      while (!isKnownBranch(replica, part)) part = ownerOf(part);
      replica.frozenHolders.set(holder, replica.frozen.get(part) ?? frozenBranch);
    }
  }
}

function isKnownBranch(replica: ClientReplica, branch: Branch): boolean {
  return !!branch.entity || replica.branches.has(branch);
}

/** The branch of the place in which this one's instance was first stored. */
function ownerOf({ root }: Branch): Branch {
  return branchOf((root.edge as Edge).holder);
}
