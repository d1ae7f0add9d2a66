import type { Change, Edit } from "../capture/edits.js";
import { type Branch, branchOf, childOf, type Entity, type Node, type ReplicaItem } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { Op } from "../protocol/constants.js";
import type { ClientReplica, Frost, ReplicaNode } from "./client-replica.js";
import { isArray } from "./selection.js";

/** The frame that is being decided. */
interface Decisions {
  readonly cuts: Edit[];
  holds(branch: Branch): boolean;
  review(branch: Branch): void;
  resume(branch: Branch, baseline: number): void;
  doubtWhole(holder: Node): void;
}

/**
 * Stops the personal data of remembered entities, and the private and shared instances that nothing else holds.
 * Only references change, since a client must not keep an entity that it does not know.
 */
export class Freezer {
  private readonly fresh = new Set<Branch>();

  constructor(
    private readonly world: World,
    private readonly frame: Decisions,
  ) {}

  freeze(replica: ClientReplica, { branch, slot }: Entity): void {
    if (this.world.graph.hasPersonalPlaces) this.frame.review(branch);
    this.add(replica, branch, slot);
  }

  thaw(replica: ClientReplica, branch: Branch): void {
    const frost = replica.frozen.get(branch) as Frost;
    replica.unfreeze(branch);
    replica.needsRefreezing = true;
    if (!this.world.graph.hasPersonalPlaces) return;
    this.frame.resume(branch, frost.baseline);
    if (branch.entity) this.doubtPlace(branch.entity);
    else replica.noteChanged(branch);
  }

  /** For one that leaves. It stays frozen until its last frame is written, so that this tells nothing new of it. */
  forget(replica: ClientReplica, entity: Entity): void {
    (replica.frozen.get(entity.branch) as Frost).isOver = true;
    this.doubtPlace(entity);
  }

  /** Call after this frame's freezing and thawing. */
  settle(replica: ClientReplica): void {
    const { fresh } = this;
    if (replica.frozen.size > 0 && replica.needsRefreezing && replica.branches.size > 1) this.refreeze(replica);
    replica.needsRefreezing = false;
    const { frozen, changedBranches } = replica;
    if (frozen.size > 0 && changedBranches.length > 0) {
      for (const branch of changedBranches) if (frozen.has(branch)) replica.postpone(branch);
      replica.changedBranches = changedBranches.filter((branch) => !frozen.has(branch));
    }
    if (fresh.size === 0) return;
    for (const [holder, doubt] of replica.takeDoubts())
      if (!fresh.has(branchOf(holder))) replica.addDoubt(holder, doubt);
    for (const [holder, replicaNode] of replica.replicaNodes) {
      const branch = branchOf(holder);
      if (!fresh.has(branch)) continue;
      replica.frozenHolders.set(holder, frozen.get(branch) as Frost);
      // Only an entity itself has an address that is sure to last, so deeper references could not be cut later.
      if (holder !== branch.entity?.branch.root) this.cut(holder, replicaNode, () => true);
    }
    fresh.clear();
  }

  /** Call for a frame in which entities leave, once its entries are decided. */
  cutLostTargets(replica: ClientReplica): void {
    const isLost = (target: Branch): boolean => !this.frame.holds(target) && !replica.remembers(target);
    for (const branch of replica.frozen.keys()) {
      const replicaNode = replica.remembers(branch) && replica.replicaNodes.get(branch.root);
      if (replicaNode) this.cut(branch.root, replicaNode, isLost);
    }
  }

  private add(replica: ClientReplica, branch: Branch, slot: number): void {
    replica.freeze(branch, { baseline: this.world.journals.capture, slot, isOver: false });
    replica.needsRefreezing = true;
    this.fresh.add(branch);
  }

  /** In an array or a set, the client may have the entity in a place that no longer exists. */
  private doubtPlace({ container }: Entity): void {
    if (container.contents?.isPersonal && container.isAlive) this.frame.doubtWhole(container);
  }

  private refreeze(replica: ClientReplica): void {
    const { frozen, replicaNodes, branches } = replica;
    const holdersOf = new Map<Branch, Node[]>();
    const live = new Set([this.world.global]);
    for (const holder of replicaNodes.keys()) {
      const branch = branchOf(holder);
      if (!holdersOf.get(branch)?.push(holder)) holdersOf.set(branch, [holder]);
      if (branch.entity && !frozen.has(branch)) live.add(branch);
    }
    for (const branch of live) {
      for (const item of holdersOf.get(branch)?.flatMap((holder) => (replicaNodes.get(holder) as ReplicaNode).all()) ??
        []) {
        const target = childOf(item)?.branch;
        if (target && !target.entity) live.add(target);
      }
    }
    for (const branch of [...branches.keys()]) {
      if (live.has(branch) && frozen.has(branch)) this.thaw(replica, branch);
      else if (!live.has(branch) && !frozen.has(branch)) this.add(replica, branch, -1);
    }
  }

  private cut(holder: Node, replicaNode: ReplicaNode, isLost: (target: Branch) => boolean): void {
    const changes = replicaNode.all().flatMap((previous, index): Change | [] => {
      const target = childOf(previous)?.branch;
      if (!target?.entity || !isLost(target)) return [];
      return { op: Op.Remove, at: isArray(holder) ? index : previous.slot, next: undefined, previous };
    });
    if (changes.length === 0) return;
    const lost = new Set(changes.map(({ previous }) => previous as ReplicaItem));
    for (const { key } of lost) replicaNode.items.delete(key);
    replicaNode.list = replicaNode.list.filter((item) => !lost.has(item));
    replicaNode.formerList = replicaNode.list;
    this.frame.cuts.push({ holder, changes });
  }
}
