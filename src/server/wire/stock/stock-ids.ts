import type { Tree } from "../../model/handles.js";
import { childOf, type Entity, type Node, Trait } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { grown } from "../../tables/arrays.js";
import { Strays } from "./stock-strays.js";

/** How many ids may be given out between pricing an entry and writing it, for its price to hold. */
const DRAFT_LEAD = 1 << 14;

/**
 * The numbers of the stock wire, which outlive its clients' connections. All share them, so that they can share records
 * and deltas too. Each is given out when it is first encoded: the host's own would count hidden instances.
 */
export class StockIds {
  readonly strays = new Strays();
  /** While set, what lacks a number gets a stand-in that is at least as long. These are the ids'. */
  drafted: Map<Node, number> | undefined = undefined;
  private nextId = 1;
  private readonly ids = new WeakMap<Node, number>();
  /** The ids from before a dev-mode reload. */
  private restored: WeakMap<Tree, number> | undefined = undefined;
  /** An entity's slot in its map, and a map's next one. */
  private readonly slots = new WeakMap<Entity | Node, number>();
  /** By field: the viewers that were ever sent a personal value in it. Its deletion would tell others of it. */
  private readonly sentTo = new WeakMap<Node, (WeakSet<object> | undefined)[]>();
  /** By instance: the fields that had a value in an earlier state. */
  private readonly onceSet = new Map<Node, number[]>();
  /** By slot: one more than an entity's serial, and its id. It saves three cache misses, and up to 1.5x on `budget`. */
  private entityIds: Float64Array = new Float64Array(0);
  private entitySlots: Float64Array = new Float64Array(0);

  constructor(private readonly world: World) {
    this.ids.set(world.root, 0);
  }

  /** Call once the new state has been read. Clients still hold the earlier one's ids. */
  succeed(previous: StockIds): this {
    this.inherit(previous, previous.world.root, this.world.root, new Set());
    this.nextId = previous.nextId;
    return this;
  }

  restore(ids: WeakMap<Tree, number>, nextId: number): this {
    this.restored = ids;
    this.nextId = nextId;
    return this;
  }

  /** Nothing tells what clients hold of such a node. */
  isRestored(node: Node): boolean {
    return !!this.restored && (node === this.world.root || this.restored.has(node.tree));
  }

  /** Undefined for a node that no client has had. */
  find(node: Node): number | undefined {
    return this.ids.get(node) ?? (node.has(Trait.NeedsOwnId) ? undefined : this.restored?.get(node.tree));
  }

  of(node: Node): number {
    const { drafted } = this;
    let id = this.find(node) ?? drafted?.get(node);
    if (id === undefined) {
      id = drafted ? this.nextId + DRAFT_LEAD + drafted.size : this.fresh();
      (drafted ?? this.ids).set(node, id);
    }
    return id;
  }

  /** Pricing must number nothing: it covers what may never be sent, in an order that hidden entities affect. */
  draft(encode: () => number): number {
    this.drafted = new Map();
    try {
      return encode();
    } finally {
      this.drafted = undefined;
    }
  }

  /** For an entity of a map. One that takes another's key takes its slot too. */
  slotOf(entity: Entity): number {
    const { slots } = this;
    let slot = slots.get(entity);
    if (slot !== undefined) return slot;
    slot = entity.replaced && slots.get(entity.replaced);
    if (slot === undefined) {
      slot = slots.get(entity.container) ?? 0;
      if (this.drafted) return slot + DRAFT_LEAD;
      slots.set(entity.container, slot + 1);
    }
    slots.set(entity, slot);
    return slot;
  }

  /** The same by the entity's slot in the table, without visiting it. */
  slotAt(slot: number): number {
    const { table } = this.world;
    if (this.entitySlots[2 * slot] === table.serials[slot] + 1) return this.entitySlots[2 * slot + 1] | 0;
    this.entitySlots = grown(this.entitySlots, 2 * table.serials.length);
    this.entitySlots[2 * slot] = table.serials[slot] + 1;
    this.entitySlots[2 * slot + 1] = this.slotOf(table.entity(slot));
    return this.entitySlots[2 * slot + 1] | 0;
  }

  /** The id of what holds the lanes of an entity's part, or -1 if nothing does. */
  ofHolder(slot: number, part: number): number {
    const { table, lanes } = this.world;
    if (part === 0 && this.entityIds[2 * slot] === table.serials[slot] + 1) return this.entityIds[2 * slot + 1] | 0;
    const holder = lanes.holder(slot, part);
    if (!holder) return -1;
    const id = this.of(holder);
    if (part > 0) return id;
    this.entityIds = grown(this.entityIds, 2 * table.serials.length);
    this.entityIds[2 * slot] = table.serials[slot] + 1;
    this.entityIds[2 * slot + 1] = id;
    return id;
  }

  fresh(): number {
    return this.nextId++;
  }

  noteSent(node: Node, index: number, viewer: object): void {
    const fields = this.sentTo.get(node) ?? [];
    this.sentTo.set(node, fields);
    fields[index] = (fields[index] ?? new WeakSet()).add(viewer);
  }

  /** A dropped connection loses an unknown number of frames, so the client may hold whatever it was once sent. */
  wasSent(node: Node, index: number, viewer: object): boolean {
    if (this.sentTo.get(node)?.[index]?.has(viewer)) return true;
    return this.emptiedFields(node).includes(index) && node.shape.typeAt(index).info.tag === undefined;
  }

  private emptiedFields(node: Node): number[] {
    return [...(node.extras?.unsetFields ?? []), ...(this.onceSet.get(node) ?? [])];
  }

  /** Keeps the ids along the root's own fields, and with them the callbacks that clients put there. */
  private inherit(previous: StockIds, before: Node, after: Node, taken: Set<Node>): void {
    // Only the clients that were sent a reference may hear of its end.
    const hadValue = before.values.flatMap((stored, index) =>
      stored === undefined || (typeof stored === "object" && stored.link) ? [] : index,
    );
    this.onceSet.set(after, [...new Set([...previous.emptiedFields(before), ...hadValue])]);
    this.sentTo.set(after, previous.sentTo.get(before) ?? []);
    after.values.forEach((stored, index) => {
      const [from, to] = [childOf(before.values[index]), childOf(stored)];
      if (
        !from ||
        !to ||
        taken.has(from) ||
        taken.has(to) ||
        from.shape.classId !== to.shape.classId ||
        to === this.world.root
      )
        return;
      // After a failure, collections are replaced unemptied, and schema 3 then releases their items twice.
      if (from.branch && !from.contents && previous.world.state === this.world.state) return;
      taken.add(from).add(to);
      const id = previous.find(from);
      if (id !== undefined) this.ids.set(to, id);
      if (!to.contents) this.inherit(previous, from, to, taken);
    });
  }
}
