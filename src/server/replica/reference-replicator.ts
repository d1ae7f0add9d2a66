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
} from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { Plan } from "../schedule/plan.js";
import { IntList } from "../tables/arrays.js";
import { sortEntities } from "./canonical-order.js";
import type { ClientReplica } from "./client-replica.js";
import type { Selection } from "./selection.js";

/** The frame that is being decided. */
interface Decisions {
  readonly cuts: Edit[];
  readonly edits: Edit[];
  holds(branch: Branch): boolean;
  markWhole(holder: Node): void;
}

/**
 * Keeps a client's `Reference`s in step. They need no grant, bring no branch and have an address that lasts, so a
 * client's whole record of one is an entry in a map, and all clients share the item that it points to.
 * Without this short cut, `mmo-crowd` takes 2.2 times as long, and `mmo` 1.3 times.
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
  mark(replica: ClientReplica, first: Reference | undefined, slot: number): void {
    if (!first) return;
    this.chains[this.slots.length] = first;
    this.slots.push(slot);
    for (let reference: Reference | undefined = first; reference; reference = reference.next)
      if (reference.isRetired) this.handOver(replica, reference);
  }

  /** Marks the references to an entity, in the other entities that the client holds. */
  markReferrers(replica: ClientReplica, link: Link): void {
    for (let referrer = link.firstReferrer; referrer; referrer = referrer.nextReferrer)
      if (this.stays(referrer)) this.mark(replica, referrer.first, referrer.slot);
  }

  /** The holder and the new edge of each change that `settle` would make. */
  pending(replica: ClientReplica): [Node, Edge | undefined][] {
    const changes: [Node, Edge | undefined][] = [];
    for (const first of new Set(this.chains.slice(0, this.slots.length))) {
      for (let reference = first; reference; reference = reference.next) {
        if (reference.isRetired) continue;
        const stays = this.stays(reference);
        const previous = reference.held.get(replica);
        const next = stays ? this.itemOf(reference) : undefined;
        if (stays ? this.differs(reference, previous, next) : this.isLost(previous))
          changes.push([reference.holder, next?.edge]);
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
      const stays = this.stays(first);
      const changes = this.settleChain(replica, first, stays);
      if (changes) (stays ? frame.edits : frame.cuts).push({ holder: first.holder, changes });
    }
  }

  /** Undefined if the client may not have it. */
  itemOf(reference: Reference): ReplicaItem | undefined {
    const { target, item } = reference;
    const { table, hasDoubles } = this.world;
    const isCurrent =
      target >= 0 &&
      table.serials[target] === reference.targetSerial &&
      !Number.isNaN(table.places[target * Place.Stride]) &&
      !hasDoubles;
    if (isCurrent) return this.plan.knows(target) ? item : undefined;

    const edge = reference.holder.values[reference.index] as Edge | undefined;
    const entities = edge?.link?.entities;
    if (!edge || !entities?.length) return undefined;
    let known = 0;
    while (known < entities.length && !this.plan.knows(entities[known].slot)) known++;
    const { slot, branch } = entities[known % entities.length];
    reference.target = slot;
    reference.targetSerial = table.serials[slot];
    if (item?.edge !== edge || item.value !== branch.root)
      reference.item = { edge, key: reference.index, slot: reference.index, value: branch.root };
    return known < entities.length ? reference.item : undefined;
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
    return !!previous && !this.frame.holds(childOf(previous)?.branch as Branch);
  }

  private settleChain(replica: ClientReplica, first: Reference, stays: boolean): Change[] | undefined {
    let changes: Change[] | undefined;
    for (let reference: Reference | undefined = first; reference; reference = reference.next) {
      if (reference.isRetired) continue;
      const previous = reference.held.get(replica);
      const next = stays ? this.itemOf(reference) : undefined;
      if (stays ? !this.differs(reference, previous, next) : !previous) continue;
      if (next) reference.held.set(replica, next);
      else reference.held.delete(replica);
      if (!stays && !this.isLost(previous)) continue;
      const change = { op: next ? Op.Add : Op.Remove, at: reference.index, next, previous };
      if (!changes?.push(change)) changes = [change];
    }
    return changes;
  }

  /** A field that has been given ordinary data is a personal place like any other from then on. */
  private handOver(replica: ClientReplica, reference: Reference): void {
    const item = reference.held.get(replica);
    if (!item) return;
    reference.held.delete(replica);
    replica.replicaNodeOf(reference.holder).items.set(reference.index, item);
    this.frame.markWhole(reference.holder);
  }
}
