import { Op } from "../../protocol/constants.js";
import type { Change, Edit } from "../model/edits.js";
import { Place } from "../model/entity-table.js";
import {
  type Branch,
  childOf,
  type Edge,
  type Link,
  type Node,
  type Reference,
  type ReplicaItem,
  Target,
} from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { Plan } from "../schedule/plan.js";
import { IntList } from "../tables/arrays.js";
import { sortEntities } from "./canonical-order.js";
import type { ClientReplica, ReplicaBranch } from "./client-replica.js";
import type { Selection } from "./selection.js";

/** The frame that is being decided. */
interface Decisions {
  readonly cuts: Edit[];
  readonly edits: Edit[];
  holds(branch: Branch): boolean;
  acquire(branch: Branch): ReplicaBranch;
  release(item: ReplicaItem): void;
}

/**
 * Keeps a client's `Reference`s in step. They need no grant and have an address that lasts, so a client's whole
 * record of one is an entry in a map, and all clients share the item that it points to.
 * Without this short cut, `shared` takes 4 times as long, `crowd-200+mmo` 2.2 times, and `mmo` 1.3 times.
 */
export class ReferenceReplicator {
  /** For each entity whose references may differ from what the client has: the first, and the slot that it goes by. */
  private readonly chains: (Reference | undefined)[] = [];
  private readonly slots = new IntList();
  private readonly order = new IntList();

  constructor(
    private readonly world: World,
    private readonly plan: Plan,
    private readonly selection: Selection,
    private readonly frame: Decisions,
  ) {}

  begin(): void {
    this.slots.length = 0;
  }

  /** `slot` is the one that the client knows the entity by, or is about to. */
  mark(first: Reference | undefined, slot: number): void {
    if (!first) return;
    this.chains[this.slots.length] = first;
    this.slots.push(slot);
  }

  /** Marks the references to an entity, in the other entities that the client holds. */
  markReferrers(link: Link): void {
    for (let referrer = link.firstReferrer; referrer; referrer = referrer.nextReferrer)
      if (this.stays(referrer)) this.mark(referrer.first, referrer.slot);
  }

  /** The holder and the new item of each change that `settle` would make. */
  pending(replica: ClientReplica): [Node, ReplicaItem | undefined][] {
    const changes: [Node, ReplicaItem | undefined][] = [];
    for (const first of new Set(this.chains.slice(0, this.slots.length))) {
      for (let reference = first; reference; reference = reference.next) {
        if (replica.remembers(reference.holder.branch)) break;
        const stays = this.stays(reference);
        const previous = reference.held.get(replica);
        const next = stays ? this.itemOf(reference) : undefined;
        if (stays ? this.differs(reference, previous, next) : this.isLost(previous))
          changes.push([reference.holder, next]);
      }
    }
    return changes;
  }

  settle(replica: ClientReplica): void {
    if (this.slots.length === 0) return;
    const { chains, order, slots, frame } = this;
    order.length = 0;
    for (let i = 0; i < slots.length; i++) order.push(i);
    sortEntities(this.world.table, order, slots.items);
    for (let i = 0; i < order.length; i++) {
      const first = chains[order.items[i]] as Reference;
      chains[order.items[i]] = undefined;
      if (replica.remembers(first.holder.branch)) continue;
      const stays = this.stays(first);
      const changes = this.settleChain(replica, first, stays);
      if (changes) (stays ? frame.edits : frame.cuts).push({ holder: first.holder, changes });
    }
  }

  /** Undefined if the client may not have it. */
  itemOf(reference: Reference): ReplicaItem | undefined {
    const { target, item, holder, index } = reference;
    const { table, hasDoubles } = this.world;
    if (this.plan.hasLenses && this.plan.lensOf(holder.branch?.entity)?.hides(holder, index)) return undefined;
    if (target === Target.Shared) return item;
    const isCurrent =
      target >= 0 &&
      table.serials[target] === reference.targetSerial &&
      !Number.isNaN(table.places[target * Place.Stride]) &&
      !hasDoubles;
    if (isCurrent) return this.plan.knows(target) ? item : undefined;

    const edge = holder.values[index] as Edge | undefined;
    if (edge?.value !== undefined) {
      reference.target = Target.Shared;
      return this.itemFor(reference, edge, edge.value as Node);
    }
    const entities = edge?.link?.entities;
    if (!edge || !entities?.length) return undefined;
    let known = 0;
    while (known < entities.length && !this.plan.knows(entities[known].slot)) known++;
    const { slot, branch } = entities[known % entities.length];
    reference.target = slot;
    reference.targetSerial = table.serials[slot];
    const next = this.itemFor(reference, edge, branch.root);
    return known < entities.length ? next : undefined;
  }

  private itemFor(reference: Reference, edge: Edge, value: Node): ReplicaItem {
    const { item, index } = reference;
    reference.item = item?.edge === edge && item.value === value ? item : { edge, key: index, slot: index, value };
    return reference.item;
  }

  /** Whether the client has its holder after the current frame. */
  private stays({ slot }: Reference): boolean {
    return slot >= 0 && this.plan.knows(slot);
  }

  private differs({ holder }: Reference, previous: ReplicaItem | undefined, next: ReplicaItem | undefined): boolean {
    if (next === previous) return false;
    return next ? next.value !== previous?.value : !this.selection.staysRemembered(holder, previous as ReplicaItem);
  }

  /** The stock decoder counts references, so it would never free two entities that leave holding each other. */
  private isLost(previous: ReplicaItem | undefined): boolean {
    const branch = childOf(previous)?.branch;
    return !!branch?.entity && !this.frame.holds(branch);
  }

  private settleChain(replica: ClientReplica, first: Reference, stays: boolean): Change[] | undefined {
    let changes: Change[] | undefined;
    for (let reference: Reference | undefined = first; reference; reference = reference.next) {
      const previous = reference.held.get(replica);
      const next = stays ? this.itemOf(reference) : undefined;
      if (stays ? !this.differs(reference, previous, next) : !previous) continue;
      if (next) reference.held.set(replica, next);
      else reference.held.delete(replica);
      const branch = childOf(next)?.branch;
      if (branch && !branch.entity) this.count(this.frame.acquire(branch), 1, true);
      const held = replica.heldBranchOf(previous);
      if (held) {
        this.count(held, -1, !replica.frozen.has(first.holder.branch as Branch));
        this.frame.release(previous as ReplicaItem);
      }
      if (!stays && !this.isLost(previous)) continue;
      const change = { op: next ? Op.Add : Op.Remove, at: reference.index, next, previous };
      if (!changes?.push(change)) changes = [change];
    }
    return changes;
  }

  private count(held: ReplicaBranch, change: 1 | -1, isLive: boolean): void {
    held.references += change;
    if (isLive) held.liveReferences += change;
  }
}
