import type { Handles } from "../baselines/handles.js";
import { type Edit, hasPublicChanges } from "../model/edits.js";
import type { Journals } from "../model/journals.js";
import { lastingSince } from "../model/journals.js";
import {
  type Branch,
  childOf,
  type Edge,
  type Journal,
  type Key,
  NONE,
  type Node,
  type ReplicaItem,
  referencesOf,
  type Subscriber,
} from "../model/nodes.js";
import { byHandle } from "./canonical-order.js";
import type { ListIndex } from "./list-index.js";

/** Stands for the maps that most clients never need. Each patch asks for their sizes, at two cache misses apiece. */
const EMPTY: ReadonlyMap<never, never> = new Map<never, never>();

function withEntry<K, V>(map: ReadonlyMap<K, V>, key: K, value: V): ReadonlyMap<K, V> {
  return (map === EMPTY ? new Map<K, V>() : (map as Map<K, V>)).set(key, value);
}

/** What a client has in the personal places of one node. */
export class ReplicaNode {
  /** For an instance, a map or a set. */
  readonly items = new Map<Key, ReplicaItem>();
  /** For an array. It is replaced, never edited. */
  list: readonly ReplicaItem[] = [];
  /** For a filtered array. Unset until it is needed. */
  index: ListIndex | undefined = undefined;
  nextSlot = 0;
  /** What the current frame does to it, and for an array, the list that this starts from. */
  edit: Edit | undefined = undefined;
  formerList: readonly ReplicaItem[] = this.list;

  all(): ReplicaItem[] {
    return [...this.items.values(), ...this.list];
  }
}

/** A private or shared instance that a client has. */
export interface ReplicaBranch {
  /** A small number, reused. The global state has 0. */
  handle: number;
  /** The places that hold it, how many of them are `Reference`s, and how many of those are not frozen. */
  count: number;
  references: number;
  liveReferences: number;
}

/** Marks a branch of which a client hears nothing for now: a remembered entity, or what only those hold. */
export interface FrozenBranch {
  readonly branch: Branch;
  /** The capture of the frame that froze it. */
  baseline: number;
  /** The entity that the client knows it as, or -1. */
  slot: number;
  isOver: boolean;
  /** The entities that it referred to when it froze. The state no longer tells. */
  targets: Branch[];
}

export type PersonalPlace = Key | Edge;

/** Personal places that may differ from what the client has. */
export interface DirtyPlaces {
  /** The fields or items, or undefined for all. */
  places: Set<PersonalPlace> | undefined;
  /** Those of a filtered array go by their entities' roots instead. */
  members: Node[];
  /** Whether the client is getting the node for the first time. */
  isNew: boolean;
  /** Patch-only values from before this patch are not replayed. */
  since: number;
}

/**
 * All that the server keeps for one client apart from its known list: private data, references, shared instances,
 * and the journals of what it has yet to get. Public data needs nothing here.
 */
export class ClientReplica implements Subscriber {
  readonly replicaNodes = new Map<Node, ReplicaNode>();
  readonly branches = new Map<Branch, ReplicaBranch>();
  dirtyNodes: ReadonlyMap<Node, DirtyPlaces> = EMPTY;
  /** Apart from entities and the global state. */
  changedBranches: Branch[] = NONE;
  backlogs: ReadonlyMap<Branch, Journal> = EMPTY;
  /** The capture that the client's last frame was made from. */
  baseline = 0;
  /** The capture of its full state, until its first patch. */
  joinedAt = 0;
  /** Set when grants changed, or the client missed patches: the first patch that it did not get, or else -1. */
  allDirtySince = -1;
  /** After a reconnection: what the last connection had. Items that are still there keep their slots. */
  former: ReadonlyMap<Node, ReplicaNode> | undefined = undefined;
  frozen: ReadonlyMap<Branch, FrozenBranch> = EMPTY;
  /** Whether its remembered entities are among those. They are not until the room has a personal place. */
  hasFrozenMemories = false;
  /** A node may die or change its branch while it is frozen. */
  readonly frozenHolders = new WeakMap<Node, FrozenBranch>();
  /** By entity: the frozen ones that have it among their `targets`. */
  frozenReferrers: ReadonlyMap<Branch, Set<Branch>> = EMPTY;

  constructor(
    private readonly journals: Journals,
    private readonly global: Branch,
    private readonly handles: Handles,
  ) {}

  noteChanged(branch: Branch): void {
    if (this.changedBranches === NONE) this.changedBranches = [branch];
    else this.changedBranches.push(branch);
  }

  /** Returns `changedBranches`, each once and in canonical order. */
  orderChanged(): Branch[] {
    if (this.changedBranches.length > 1)
      this.changedBranches = [...new Set(this.changedBranches)].sort((a, b) => byHandle(this.branches, a, b));
    return this.changedBranches;
  }

  markAllDirty(tick: number): void {
    if (this.allDirtySince < 0) this.allDirtySince = tick;
  }

  addDirty(holder: Node, dirty: DirtyPlaces): void {
    this.dirtyNodes = withEntry(this.dirtyNodes, holder, dirty);
  }

  takeDirty(): [Node, DirtyPlaces][] {
    const taken = [...this.dirtyNodes];
    this.dirtyNodes = EMPTY;
    return taken;
  }

  /** What the client has yet to get of a branch that it holds. */
  journalOf(branch: Branch): Journal | undefined {
    return (this.backlogs.size > 0 && this.backlogs.get(branch)) || this.journals.since(branch, this.baseline);
  }

  /** The same, if that can be kept for a later frame. */
  lastingJournalOf(branch: Branch): Journal | undefined {
    return (this.backlogs.size > 0 && this.backlogs.get(branch)) || lastingSince(branch, this.baseline);
  }

  /** For a frozen branch. A remembered entity's journal becomes a backlog only when it returns. */
  missedBy({ branch, baseline }: FrozenBranch): Journal | undefined {
    return this.backlogs.get(branch) ?? lastingSince(branch, branch.entity ? baseline : this.baseline);
  }

  /** For a journal that counts the client among its users already. */
  adoptBacklog(journal: Journal): void {
    this.backlogs = withEntry(this.backlogs, journal.branch, journal);
  }

  /** Keeps the branch's changes for a later frame. False if it lacks none, as after a join that followed them. */
  postpone(branch: Branch, journal = this.lastingJournalOf(branch)): boolean {
    if (!journal || this.backlogs.has(branch)) return !!journal;
    journal.users++;
    this.backlogs = withEntry(this.backlogs, branch, journal);
    return true;
  }

  /** For a patch in which the client gets no frame. */
  postponeBranches(): void {
    for (const branch of [this.global, ...this.orderChanged()]) {
      const journal = this.journalOf(branch);
      // A hidden edit must not make it count as delayed, which would show in how later edits are encoded.
      if (journal && (journal.sharings || hasPublicChanges(journal))) this.postpone(branch);
    }
  }

  /** Call after each frame. */
  catchUpOnBranches(): void {
    if (this.backlogs.size > 0) {
      this.catchUp(this.global);
      for (const branch of this.changedBranches) this.catchUp(branch);
    }
    this.changedBranches = NONE;
  }

  catchUp(branch: Branch): void {
    const journal = this.backlogs.get(branch);
    if (!journal) return;
    journal.users--;
    (this.backlogs as Map<Branch, Journal>).delete(branch);
  }

  /** Whether the client keeps this entity's branch, frozen, after the current frame. */
  remembers(branch: Branch | undefined): boolean {
    return this.frozen.size > 0 && !!branch?.entity && this.frozen.get(branch)?.isOver === false;
  }

  /** The frozen branch in which the client has this node, if any. */
  frozenBranchOf(holder: Node): Branch | undefined {
    const frozenBranch = this.frozen.size > 0 ? this.frozenHolders.get(holder) : undefined;
    return frozenBranch && !frozenBranch.isOver ? frozenBranch.branch : undefined;
  }

  freeze(branch: Branch, baseline: number, slot = -1): void {
    this.frozen = withEntry(this.frozen, branch, { branch, baseline, slot, isOver: false, targets: NONE });
  }

  noteFrozenReferrer(target: Branch, referrer: Branch): void {
    const frozenBranch = this.frozen.get(referrer) as FrozenBranch;
    frozenBranch.targets = [...frozenBranch.targets, target];
    this.frozenReferrers = withEntry(
      this.frozenReferrers,
      target,
      (this.frozenReferrers.get(target) ?? new Set<Branch>()).add(referrer),
    );
  }

  unfreeze(branch: Branch): void {
    const frozenBranch = this.frozen.get(branch);
    if (!frozenBranch) return;
    frozenBranch.isOver = true;
    for (const target of frozenBranch.targets) {
      const referrers = this.frozenReferrers.get(target);
      if (referrers?.delete(branch) && referrers.size === 0)
        (this.frozenReferrers as Map<Branch, unknown>).delete(target);
    }
    (this.frozen as Map<Branch, FrozenBranch>).delete(branch);
  }

  /** What it has of the item's value, unless that is an entity or a primitive. */
  heldBranchOf(item: ReplicaItem | undefined): ReplicaBranch | undefined {
    const branch = childOf(item)?.branch;
    return branch && !branch.entity ? this.branches.get(branch) : undefined;
  }

  /** Whether the client has a value in this personal field after the current frame. */
  hasField(holder: Node, index: number): boolean {
    const reference = holder.referenceAt(index);
    return reference ? reference.held.has(this) : !!this.replicaNodes.get(holder)?.items.has(index);
  }

  replicaNodeOf(holder: Node): ReplicaNode {
    let replicaNode = this.replicaNodes.get(holder);
    if (!replicaNode) {
      replicaNode = new ReplicaNode();
      replicaNode.nextSlot = this.former?.get(holder)?.nextSlot ?? 0;
      this.replicaNodes.set(holder, replicaNode);
    }
    return replicaNode;
  }

  /** For a set that goes on counting from an earlier state's. Call it before the frame names any of its items. */
  renumber(set: Node, first: number): void {
    const replicaNode = this.replicaNodeOf(set);
    replicaNode.nextSlot += first;
    for (const item of replicaNode.items.values()) item.slot += first;
    for (const change of replicaNode.edit?.changes ?? []) change.at += first;
  }

  subscribe(branch: Branch): ReplicaBranch {
    const held = { handle: this.handles.take(), count: 0, references: 0, liveReferences: 0 };
    this.branches.set(branch, held);
    if (!branch.subscribers?.push(this)) branch.subscribers = [this];
    return held;
  }

  unsubscribe(branch: Branch): void {
    this.handles.give((this.branches.get(branch) as ReplicaBranch).handle);
    this.branches.delete(branch);
    branch.subscribers?.splice(branch.subscribers.lastIndexOf(this), 1);
    this.unfreeze(branch);
    this.catchUp(branch);
  }

  /** `known` are the branches of its entities. */
  dispose(known: readonly Branch[]): void {
    for (const { held } of known.flatMap(referencesOf)) held.delete(this);
    for (const branch of this.branches.keys()) this.unsubscribe(branch);
    for (const branch of this.backlogs.keys()) this.catchUp(branch);
  }
}
