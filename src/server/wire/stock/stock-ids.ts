import type { Tree } from "../../model/handles.js";
import { childOf, type Node, Trait } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { grown } from "../../tables/arrays.js";

/** Reference ids for the stock wire. All clients share them, so that they can share records and deltas too. */
export class StockIds {
  /** A replaced state numbers its instances from zero again, while clients still hold the old ones. */
  private offset = 0;
  private readonly inherited = new Map<Node, number>();
  /** The ids from before a dev-mode reload. */
  private restored: WeakMap<Tree, number> | undefined = undefined;
  /** By field: the viewers that were ever sent a personal value in it. Its deletion would tell others of it. */
  private readonly sentTo = new WeakMap<Node, (WeakSet<object> | undefined)[]>();
  /** By instance: the fields that had a value in an earlier state. */
  private readonly onceSet = new Map<Node, number[]>();
  /** For the nodes that cannot use the host's id. */
  private readonly ownIds = new WeakMap<Node, number>();
  /** By slot: one more than an entity's serial, and its id. It saves three cache misses, and up to 1.5x on `budget`. */
  private entityIds: Float64Array = new Float64Array(0);

  constructor(private readonly world: World) {}

  /** Call once the new state has been read. */
  succeed(previous: StockIds): void {
    this.inherit(previous, previous.world.root, this.world.root, new Set());
    this.offset = previous.world.tracker.root === this.world.tracker.root ? previous.offset : previous.fresh();
  }

  /** Call before any client has joined. */
  restore(ids: WeakMap<Tree, number>, offset: number): void {
    this.restored = ids;
    this.offset = offset;
    this.entityIds.fill(0);
  }

  /** Nothing tells what clients hold of such a node. */
  isRestored(node: Node): boolean {
    return !!this.restored && (node === this.world.root || this.restored.has(node.tree));
  }

  of(node: Node): number {
    if (node === this.world.root) return 0;
    const ownId = node.has(Trait.NeedsOwnId) ? this.ownIdOf(node) : undefined;
    const inherited = this.inherited.size > 0 ? this.inherited.get(node) : undefined;
    const restored = ownId === undefined ? this.restored?.get(node.tree) : undefined;
    return inherited ?? restored ?? (ownId ?? node.hostId) + this.offset;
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
    return this.world.tracker.nextRefId() + this.offset;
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

  private ownIdOf(node: Node): number {
    if (!this.ownIds.has(node)) this.ownIds.set(node, this.world.tracker.nextRefId());
    return this.ownIds.get(node) as number;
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
      this.inherited.set(to, previous.of(from));
      if (!to.contents) this.inherit(previous, from, to, taken);
    });
  }
}
