import { Op } from "../../protocol/constants.js";
import type { Change, Edit } from "../model/edits.js";
import {
  type Branch,
  branchOf,
  childOf,
  type Entity,
  type Node,
  type ReplicaItem,
  referencesOf,
} from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { ClientReplica, FrozenBranch, ReplicaNode } from "./client-replica.js";
import { isArray, type Selection } from "./selection.js";

/** The frame that is being decided. */
interface Decisions {
  readonly cuts: Edit[];
  readonly selection: Selection;
  holds(branch: Branch): boolean;
  review(branch: Branch): void;
  resume(branch: Branch, baseline: number): void;
  markWhole(holder: Node): void;
  markMember(entity: Entity): void;
  settleDirty(live: ReadonlySet<Branch>): void;
}

/**
 * Stops the personal data of remembered entities, and the private and shared instances that nothing else holds.
 * Only references change, since a client must not keep an entity that it does not know.
 */
export class Freezer {
  private readonly fresh = new Set<Branch>();
  /** Whether an entity has frozen or thawed in this frame. */
  private hasSwitched = false;

  constructor(
    private readonly world: World,
    private readonly frame: Decisions,
  ) {}

  freeze(replica: ClientReplica, { branch, slot }: Entity): void {
    this.frame.review(branch);
    this.add(replica, branch, slot);
    this.hasSwitched = true;
    for (let reference = branch.firstReference; reference; reference = reference.next) {
      const item = reference.held.get(replica);
      const held = replica.heldBranchOf(item);
      if (held) held.liveReferences--;
      else if (item) replica.noteFrozenReferrer(childOf(item)?.branch as Branch, branch);
    }
  }

  thaw(replica: ClientReplica, branch: Branch): void {
    const frozenBranch = replica.frozen.get(branch) as FrozenBranch;
    replica.unfreeze(branch);
    this.hasSwitched ||= !!branch.entity;

    this.frame.resume(branch, frozenBranch.baseline);
    for (let reference = branch.firstReference; reference; reference = reference.next) {
      const item = reference.held.get(replica);
      const held = replica.heldBranchOf(item);
      const target = childOf(item)?.branch as Branch;
      if (held) held.liveReferences++;
      if (held && !item?.edge.isCut && replica.frozen.has(target)) this.thaw(replica, target);
    }
    if (branch.entity) this.markPlace(branch.entity);
    else replica.noteChanged(branch);
  }

  /** For one that leaves. It stays frozen until its last frame is written, so that this tells nothing new of it. */
  forget(replica: ClientReplica, entity: Entity): void {
    (replica.frozen.get(entity.branch) as FrozenBranch).isOver = true;
    this.markPlace(entity);
  }

  /** Call after this frame's entities have frozen and thawed, so that what they hold is priced as it will be sent. */
  prepare(replica: ClientReplica): void {
    if (this.hasSwitched && replica.frozen.size > 0 && !this.isAllLive(replica)) {
      const { selection } = this.frame;
      const isCurrent = ({ edge }: ReplicaItem): boolean => !edge.isCut && selection.valueAt(edge) !== undefined;
      const live = new Set([
        ...this.rootsOf(replica),
        ...referencedIn(replica).filter((branch) => !replica.frozen.has(branch)),
      ]);
      for (let level = [...live]; level.length > 0; ) level = this.descend(replica, level, live, isCurrent);
      this.freezeRemainder(replica, live);
    }
    this.hasSwitched = false;
    this.holdBack(replica);
  }

  /**
   * Thaws the branches that something in view holds after this frame, and freezes those that only frozen ones do.
   * Call it once the dirty places of entities are settled. It settles the others from above, so none that is hidden is edited.
   */
  refreeze(replica: ClientReplica): void {
    const referenced = referencedIn(replica);
    for (const branch of referenced) if (replica.frozen.has(branch)) this.thaw(replica, branch);
    const live = new Set([...this.rootsOf(replica).filter((branch) => this.frame.holds(branch)), ...referenced]);
    for (let level = [...live]; level.length > 0; ) {
      this.frame.settleDirty(live);
      level = this.descend(replica, level, live, () => true);
    }
    this.freezeRemainder(replica, live);
    dropDirty(replica, (branch) => !branch.entity && !live.has(branch));
    this.holdBack(replica);
  }

  /** Whether none of the client's private and shared instances is frozen, or could be held by frozen places alone. */
  isAllLive(replica: ClientReplica): boolean {
    let hasGeneralPlaces = false;
    for (const [branch, { references, liveReferences }] of replica.branches) {
      if (branch === this.world.global) continue;
      if (replica.frozen.has(branch) || (references > 0 && liveReferences === 0)) return false;
      hasGeneralPlaces ||= references === 0;
    }
    if (!hasGeneralPlaces) return true;
    for (const holder of replica.replicaNodes.keys())
      if (replica.frozenBranchOf(holder) || this.fresh.has(branchOf(holder))) return false;
    return true;
  }

  /** Call for each entity that leaves, once the frame's entries are decided. */
  cutReferencesTo(replica: ClientReplica, target: Branch): void {
    const referrers = replica.frozenReferrers.get(target);
    if (!referrers || this.frame.holds(target) || replica.remembers(target)) return;

    for (const branch of referrers) {
      if (!replica.remembers(branch)) continue;
      const { root } = branch;
      const replicaNode = replica.replicaNodes.get(root);
      if (replicaNode) this.cut(root, replicaNode, (other) => other === target);
      for (const { held, index } of referencesOf(branch)) {
        const previous = held.get(replica);
        if (childOf(previous)?.branch !== target) continue;
        held.delete(replica);
        this.frame.cuts.push({ holder: root, changes: [{ op: Op.Remove, at: index, next: undefined, previous }] });
      }
    }
  }

  private add(replica: ClientReplica, branch: Branch, slot: number): void {
    replica.freeze(branch, this.world.journals.capture, slot);
    this.fresh.add(branch);
  }

  /** In an array or a set, the client may have the entity in a place that no longer exists. */
  private markPlace(entity: Entity): void {
    const { container } = entity;
    if (isArray(container)) this.frame.markMember(entity);
    else if (container.contents?.isPersonal && container.isAlive) this.frame.markWhole(container);
  }

  private rootsOf({ replicaNodes, frozen }: ClientReplica): Branch[] {
    const entities = Array.from(replicaNodes.keys(), branchOf).filter((branch) => branch.entity && !frozen.has(branch));
    return [this.world.global, ...entities];
  }

  /** Adds to `live` what these branches hold, and returns the additions. */
  private descend(
    replica: ClientReplica,
    level: readonly Branch[],
    live: Set<Branch>,
    mayThaw: (item: ReplicaItem) => boolean,
  ): Branch[] {
    const next: Branch[] = [];
    const holders = level.flatMap(({ personalNodes = [] }) => [...personalNodes]);
    for (const item of holders.flatMap((holder) => itemsIn(replica, holder))) {
      const target = childOf(item)?.branch;
      if (!target || target.entity || live.has(target)) continue;
      if (replica.frozen.has(target)) {
        if (!mayThaw(item)) continue;
        this.thaw(replica, target);
      }
      live.add(target);
      next.push(target);
    }
    return next;
  }

  /** What no frozen holder reaches either is about to be dropped. */
  private freezeRemainder(replica: ClientReplica, live: ReadonlySet<Branch>): void {
    const holders: Node[] = [];
    const undecided = new Map<Branch, Node[]>();
    for (const holder of replica.replicaNodes.keys()) {
      const branch = branchOf(holder);
      if (replica.frozenBranchOf(holder) || this.fresh.has(branch)) holders.push(holder);
      else if (!live.has(branch) && !undecided.get(branch)?.push(holder)) undecided.set(branch, [holder]);
    }
    const freeze = (target: Branch | undefined): void => {
      if (!target || target.entity || live.has(target) || replica.frozen.has(target)) return;
      this.add(replica, target, -1);
      for (const inner of undecided.get(target) ?? []) holders.push(inner);
    };
    for (const [branch, { references }] of replica.branches) if (references > 0) freeze(branch);
    for (const holder of holders) for (const item of itemsIn(replica, holder)) freeze(childOf(item)?.branch);
  }

  /** Keeps the changes of frozen branches out of the frame. */
  private holdBack(replica: ClientReplica): void {
    const { fresh } = this;
    const { frozen, changedBranches } = replica;
    if (frozen.size > 0 && changedBranches.length > 0) {
      for (const branch of changedBranches) if (frozen.has(branch)) replica.postpone(branch);
      replica.changedBranches = changedBranches.filter((branch) => !frozen.has(branch));
    }
    if (fresh.size === 0) return;
    dropDirty(replica, (branch) => fresh.has(branch));
    for (const [holder, replicaNode] of replica.replicaNodes) {
      const branch = branchOf(holder);
      if (!fresh.has(branch)) continue;
      replica.frozenHolders.set(holder, frozen.get(branch) as FrozenBranch);
      // Only an entity itself has an address that is sure to last, so deeper references could not be cut later.
      if (holder !== branch.entity?.branch.root) this.cut(holder, replicaNode, () => true);
      else
        for (const { edge, value } of replicaNode.all())
          if (edge.link) replica.noteFrozenReferrer((value as Node).branch as Branch, branch);
    }
    fresh.clear();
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
    replicaNode.index = undefined;
    replicaNode.formerList = replicaNode.list;
    this.frame.cuts.push({ holder, changes });
  }
}

/** The private and shared instances that a `Reference` in view holds. */
function referencedIn({ branches }: ClientReplica): Branch[] {
  return [...branches].flatMap(([branch, { liveReferences }]) => (liveReferences > 0 ? branch : []));
}

function itemsIn(replica: ClientReplica, holder: Node): ReplicaItem[] {
  return replica.replicaNodes.get(holder)?.all() ?? [];
}

function dropDirty(replica: ClientReplica, isMoot: (branch: Branch) => boolean): void {
  for (const [holder, dirty] of replica.takeDirty()) if (!isMoot(branchOf(holder))) replica.addDirty(holder, dirty);
}
