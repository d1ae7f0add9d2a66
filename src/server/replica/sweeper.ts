import { Op } from "../../protocol/constants.js";
import type { Edit } from "../model/edits.js";
import { type Branch, branchOf, childOf, type Node, type ReplicaItem } from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { ClientReplica, ReplicaNode } from "./client-replica.js";
import { isArray } from "./selection.js";

/** The frame that is being decided. */
interface Decisions {
  readonly cuts: Edit[];
  readonly edits: Edit[];
  readonly dropped: Map<Branch, number>;
  holds(branch: Branch): boolean;
  isDelayed(branch: Branch): boolean;
  release(item: ReplicaItem): void;
}

/** Drops from a replica what nothing holds any more. It waits for the end of a frame, so that moves keep identity. */
export class Sweeper {
  isNeeded = false;
  private suspects: Branch[] = [];

  constructor(
    private readonly world: World,
    private readonly frame: Decisions,
  ) {}

  suspect(branch: Branch): void {
    this.suspects.push(branch);
  }

  sweep(replica: ClientReplica): void {
    const { frame } = this;
    this.isNeeded &&= replica.replicaNodes.size > 0;
    if (!this.isNeeded && this.suspects.length === 0) return;
    const gone: [Node, ReplicaNode][] = [];
    const cyclic = new Set<Branch>();
    do {
      const suspects = this.suspects.splice(0).filter((branch) => replica.branches.has(branch));
      const mayBeCycle = (branch: Branch): boolean => !!branch.personalNodes && !!replica.branches.get(branch)?.count;
      const unreachable = suspects.some(mayBeCycle) ? this.unreachable(replica) : [];
      for (const branch of unreachable) cyclic.add(branch);
      for (const branch of [...suspects, ...unreachable]) {
        const held = replica.branches.get(branch);
        if (!held || (held.count > 0 && !cyclic.has(branch))) continue;
        frame.dropped.set(branch, held.handle);
        replica.unsubscribe(branch);
        this.isNeeded ||= !!branch.personalNodes;
      }
      for (const [holder, replicaNode] of this.isNeeded ? replica.replicaNodes : []) {
        if ((holder.isAlive && frame.holds(branchOf(holder))) || replica.frozenBranchOf(holder)) continue;
        replica.replicaNodes.delete(holder);
        gone.push([holder, replicaNode]);
        for (const item of replicaNode.all()) frame.release(item);
      }
      this.isNeeded = false;
    } while (this.suspects.length > 0);
    for (const [holder, replicaNode] of gone) {
      // One that changed its branch while it was frozen has no address that the client knows.
      const branch = branchOf(holder);
      if (branch.entity || replica.branches.has(branch) || frame.dropped.has(branch))
        this.cut(holder, replicaNode, cyclic);
    }
  }

  /** The stock decoder counts references, so it never frees a cycle that nobody has cut open. */
  private cut(holder: Node, replicaNode: ReplicaNode, cyclic: ReadonlySet<Branch>): void {
    const { frame } = this;
    const items = asOnClient(holder, replicaNode);
    if (replicaNode.edit) frame.edits.splice(frame.edits.indexOf(replicaNode.edit), 1);
    const parent = holder.edge?.holder;
    // A delayed client keeps a dead node for a while, and a collection must be empty before it is replaced.
    const isReplaced = !!holder.contents && !!parent?.isAlive && frame.holds(branchOf(parent));
    const cutsAll = !holder.isAlive && (frame.isDelayed(branchOf(holder)) || isReplaced);
    const changes = items.flatMap((previous, index) => {
      const target = childOf(previous)?.branch;
      const isCut = cutsAll || (target && (cyclic.has(target) || (target.entity && !frame.holds(target))));
      return isCut ? { op: Op.Remove, at: isArray(holder) ? index : previous.slot, next: undefined, previous } : [];
    });
    if (changes.length > 0) frame.cuts.push({ holder, changes });
  }

  private unreachable(replica: ClientReplica): Branch[] {
    const { replicaNodes, branches } = replica;
    const targets = new Map<Branch, Branch[]>();
    const reached = new Set([this.world.global]);
    for (const [branch, { references }] of branches) if (references > 0) reached.add(branch);
    for (const [holder, replicaNode] of replicaNodes) {
      const frozen = replica.frozenBranchOf(holder);
      const branch = frozen ?? branchOf(holder);
      if (!frozen && (!holder.isAlive || !this.frame.holds(branch))) continue;
      if (branch.entity) reached.add(branch);
      const held = replicaNode.all().flatMap((item) => childOf(item)?.branch ?? []);
      targets.set(branch, [...(targets.get(branch) ?? []), ...held]);
    }
    for (const branch of reached) for (const target of targets.get(branch) ?? []) reached.add(target);
    return [...branches.keys()].filter((branch) => !reached.has(branch));
  }
}

/** What the client has there before the current frame, whose edit it will not get. */
function asOnClient(holder: Node, replicaNode: ReplicaNode): readonly ReplicaItem[] {
  if (!replicaNode.edit) return replicaNode.all();
  if (isArray(holder)) return replicaNode.formerList;
  const items = new Set(replicaNode.items.values());
  for (const { next, previous } of replicaNode.edit.changes) {
    items.delete(next as ReplicaItem);
    if (previous) items.add(previous as ReplicaItem);
  }
  return [...items];
}
