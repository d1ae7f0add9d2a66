import { Kind } from "../../protocol/shapes.js";
import type { Primitive } from "../../protocol/stock.js";
import { isEdgeGranted } from "../colyseus/views/privacy.js";
import {
  branchOf,
  childOf,
  type Edge,
  Gate,
  type Key,
  type Link,
  type Node,
  type ReplicaItem,
} from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { Plan } from "../schedule/plan.js";
import type { ClientView } from "../sight/client-view.js";
import { byPlace } from "./canonical-order.js";
import type { ClientReplica, DirtyPlaces, PersonalPlace, ReplicaNode } from "./client-replica.js";
import { StreamValve } from "./stream-valve.js";

/** A place whose value the client must be sent, or be told to drop. */
export interface Difference {
  held: ReplicaItem | undefined;
  edge: Edge | undefined;
  value: Primitive | Node | undefined;
}

/** Works out what one client may have in a node's personal places. It leaves the replica as it is. */
export class Selection {
  view!: ClientView;
  replica!: ClientReplica;
  isFullState = false;
  readonly valve: StreamValve;

  constructor(
    private readonly world: World,
    private readonly plan: Plan,
  ) {
    this.valve = new StreamValve(world);
  }

  /** For an instance, a map or a set. With `refills`, whatever the client has counts as gone. */
  differences(holder: Node, replicaNode: ReplicaNode | undefined, dirty: DirtyPlaces, refills = false): Difference[] {
    const differences: Difference[] = [];
    for (const key of this.keysOf(holder, replicaNode, refills ? undefined : dirty.places, refills)) {
      const held = refills ? undefined : replicaNode?.items.get(key);
      const stored = holder.storedAt(key) as Edge | undefined;
      const edge = holder.contents ? stored : this.deliverable(holder, key as number, stored, held, dirty);
      const value = edge && this.valueAt(edge);
      if (value === undefined ? !held : value === held?.value && (edge === held.edge || typeof value === "object"))
        continue;
      if (value === undefined && held && this.staysRemembered(holder, held)) continue;
      // A remembered entity keeps the place that it had in its set, and gets its new one when it returns.
      if (!held && holder.contents?.members && this.replica.remembers((value as Node).branch)) continue;
      differences.push({ held, edge, value });
    }
    if (canHide(holder) && !refills) differences.sort(byPlace);
    if (!this.valve.controls(holder)) return differences;
    const additions = differences.filter(({ held }) => !held);
    return differences.filter(({ held }) => held).concat(this.valve.pass(holder, additions, this.view.grants));
  }

  get hasMemories(): boolean {
    return this.replica.frozen.size > 0;
  }

  /** Whether this collection lies outside the listed fields of an entity that is out of view. */
  conceals(collection: Node): boolean {
    return !!this.plan.lensOf(branchOf(collection).entity)?.hides(collection, 0);
  }

  /** Undefined if the client may not have it. */
  valueAt(edge: Edge): Primitive | Node | undefined {
    const { link, holder } = edge;
    if (this.plan.lensOf(branchOf(holder).entity)?.hides(holder, edge.key)) return undefined;
    const value = link ? this.targetOf(edge) : edge.value;
    return value !== undefined && isEdgeGranted(this.world, this.view.grants, edge) ? value : undefined;
  }

  /** For an edge with a link: the entity that the client knows its instance as, if any. */
  targetOf({ link, holder }: Edge): Node | undefined {
    const { entities } = link as Link;
    for (let i = 0; i < entities.length; i++) {
      const { container, slot, branch } = entities[i];
      if ((!holder.contents?.members || container === holder) && this.plan.knows(slot)) return branch.root;
    }
    return undefined;
  }

  /** A remembered entity keeps its places when it is deleted, or the client would learn of that. */
  staysRemembered(holder: Node, item: ReplicaItem): boolean {
    const { edge } = item;
    if (!this.replica.remembers(childOf(item)?.branch)) return false;
    if (holder.contents?.members) return true;
    const isHidden = this.plan.lensOf(branchOf(holder).entity)?.hides(holder, edge.key);
    return !edge.isCut && !isHidden && isEdgeGranted(this.world, this.view.grants, edge);
  }

  private keysOf(
    holder: Node,
    replicaNode: ReplicaNode | undefined,
    places: DirtyPlaces["places"],
    refills: boolean,
  ): Iterable<Key> {
    const { contents } = holder;
    // Most instances have one personal field, which must then be the dirty one.
    if (!contents && (!places || (places.size > 0 && holder.personalFields?.length === 1)))
      return holder.personalFields ?? NOTHING;
    // A field may be dirty both by its key and by its edge.
    if (!contents) return [...new Set(Array.from(places ?? [], keyOf))].sort(ascending);
    if (places) return new Set([...places].map(keyOf));
    const current = contents.members ? this.memberEdges(holder).map(keyOf) : contents.items?.keys();
    return new Set([...((!refills && replicaNode?.items.keys()) || []), ...(current as Iterable<Key>)]);
  }

  /** Those that the client has after this frame. */
  knownSlots(withMemories: boolean): number[] {
    const { sighting } = this.plan;
    const { shelf } = this.view;
    const slots = (withMemories ? shelf?.slots() : shelf?.farSlots()) ?? [];
    for (let row = 0; row < sighting.count; row++)
      if (this.plan.knows(sighting.slotAt(row))) slots.push(sighting.slotAt(row));
    return slots;
  }

  /** A filtered collection may be huge, so its places are found from the entities that the client knows. */
  memberEdges(holder: Node): Edge[] {
    const { world } = this;
    const edges: Edge[] = [];
    for (const slot of this.knownSlots(true)) {
      if (world.table.containers[slot] !== holder) continue;
      const { link } = world.table.entity(slot).branch;
      for (const edge of link?.edges ?? NOTHING) if (edge.holder === holder) edges.push(edge);
    }
    return edges;
  }

  /** Schema 5's delivery flags. */
  private deliverable(
    holder: Node,
    index: number,
    edge: Edge | undefined,
    held: ReplicaItem | undefined,
    { isNew, since }: DirtyPlaces,
  ): Edge | undefined {
    const { delivery, tag } = holder.shape.typeAt(index).info;
    if (delivery === "fullStateOnly") return isNew || edge?.link || (!held && tag !== undefined) ? edge : held?.edge;
    if (delivery !== "patchOnly" || !edge) return edge;
    if (this.isFullState) return undefined;
    // A late child or collection is sent all the same, or its later changes would have nothing to apply to.
    return edge.tree || edge.tick >= since ? edge : held?.edge;
  }
}

const NOTHING: readonly never[] = [];

function keyOf(place: PersonalPlace): Key {
  return typeof place === "object" ? (place as Edge).key : place;
}

/** Whether a client may get only some of the items. */
export function canHide({ contents }: Node): boolean {
  return !!contents && (contents.gate !== Gate.Open || contents.hasHeldLinks);
}

function ascending(a: Key, b: Key): number {
  return (a as number) - (b as number);
}

export function isArray(node: Node): boolean {
  return node.shape.kind === Kind.Array;
}
