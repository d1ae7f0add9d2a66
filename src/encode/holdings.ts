import { readField } from "../host/instances.js";
import type { View } from "../host/views.js";
import { isFieldGranted, isItemGranted } from "../interest/privacy.js";
import type { PlainWriter } from "../wire/bits.js";
import { Copy, type Item, type Key, type Node, type Value } from "../wire/graph.js";
import { Replica, type Sink } from "../wire/replica.js";
import { type Field, Kind } from "../wire/shapes.js";
import { Link } from "../world/links.js";
import { findTwin, firstTwin, Gate, Mirrored } from "../world/node.js";
import type { World } from "../world/world.js";

/** What one client holds of one node. */
export class Held extends Copy {
  declare node: Mirrored;
  declare readonly replica: Holdings;
  /** A small number, reused. Entities and other nodes count separately. */
  handle = 0;
  /** How many nodes this connection had been sent before this one. */
  ordinal = 0;
  /** The patch in which the client got it. */
  since = 0;
  /** For an entity: the last patch that sent one of its nodes outside any schedule. */
  sentAt = 0;
  /** For an entity: its slot in its map or set, on the stock wire. */
  itemSlot = 0;
  /** For an entity: its changed nodes, waiting for its turn. For a filtered array: the entities that just entered. */
  waiting: Held[] | undefined = undefined;
}

/** Hands out the lowest numbers it can. The client runs the same scheme for entities, so their handles are implied. */
class Handles {
  private readonly free: number[] = [];
  private count = 0;

  take(): number {
    return this.free.pop() ?? this.count++;
  }

  give(handle: number): void {
    this.free.push(handle);
  }
}

type Snapshot = Pick<Held, "values" | "parents" | "nextSlot" | "revision" | "dirty" | "waiting"> & {
  items: Map<Key, Item> | undefined;
};

export interface WireSink extends Sink {
  readonly out: PlainWriter;
  idOf(held: Held): number;
}

/** The server's record of what one client holds, with that client's view of private fields and references. */
export class Holdings extends Replica {
  /** By handle. */
  readonly entities: (Held | undefined)[] = [];
  /** Entities that have nodes waiting. */
  readonly waitingEntities: Held[] = [];
  /** The ordinals of the previous connection's nodes, by serial, while its successor's full state is written. */
  formerOrdinals: Map<number, number> | undefined = undefined;
  isWritingFullState = false;
  view: View | undefined = undefined;
  /** Changes when a view is disposed and used again. */
  viewId: number | undefined = undefined;
  announced = 0;

  private listsEntities = false;
  private readonly due: Held[] = [];
  private readonly entityHandles = new Handles();
  private readonly nodeHandles = new Handles();
  private readonly privateNodes = new Set<Held>();
  /** Holders of references to entities that just entered. */
  private readonly relinked: Held[] = [];
  private trial: { snapshots: Map<Held, Snapshot | undefined>; announced: number } | undefined = undefined;

  constructor(
    private readonly world: World,
    protected override readonly sink: WireSink,
    /** Whether tiers or a budget may delay an entity's nodes. */
    private readonly isScheduled: boolean,
  ) {
    super(sink);
  }

  /** Most games never look an entity up, and listing them all would add a third to the cost of each entry. */
  override find(node: Node): Held | undefined {
    if (!this.isListed(node as Mirrored)) {
      this.listsEntities = true;
      for (const entity of this.entities) if (entity) this.copies.set(entity.node, entity);
    }
    return this.copies.get(node) as Held | undefined;
  }

  override copyOf(node: Node): Held {
    return this.find(node) as Held;
  }

  all(): Held[] {
    const listed = [...this.copies.values()] as Held[];
    return this.listsEntities ? listed : listed.concat(this.entities.filter((entity) => entity !== undefined));
  }

  override sync(held: Held): void {
    const start = this.sink.out.length;
    super.sync(held);
    if (held.owner && !this.isScheduled && this.sink.out.length > start) (held.owner as Held).sentAt = this.world.tick;
  }

  entity(handle: number): Held {
    return this.entities[handle] as Held;
  }

  markDirty(held: Held): void {
    if (held.dirty) return;
    held.dirty = true;
    const owner = this.isScheduled ? (held.owner as Held | undefined) : undefined;
    if (!owner || owner.gone) {
      this.due.push(held);
    } else if (owner.waiting) {
      owner.waiting.push(held);
    } else {
      owner.waiting = [held];
      this.waitingEntities.push(owner);
    }
  }

  /** Whether a changed node can turn out to have nothing to send. */
  get hidesChanges(): boolean {
    return this.privateNodes.size > 0 || this.world.links.inUse;
  }

  grantsChanged(): void {
    for (const held of this.privateNodes) {
      held.revision = -2;
      this.markDirty(held);
    }
  }

  sendRoot(): void {
    const root = this.create(this.world.root) as Held;
    root.anchored = true;
    root.announced = true;
    root.ordinal = this.announced++;
    this.sync(root);
  }

  /** Sends the changes that follow no entity's schedule. */
  sendDue(): void {
    if (this.due.length === 0) return;
    const due = this.due.splice(0);
    this.flush(this.isScheduled ? withAncestors(due) : due);
  }

  /** The caller announces the entity and calls `sync` on it, or leaves both to `sendLinks`. */
  admit(entity: Mirrored): Held {
    const held = this.create(entity) as Held;
    held.anchored = true;
    held.owner = held;
    held.depth = 1;
    this.entities[held.handle] = held;
    const container = this.copyOf(entity.container as Mirrored);
    this.touch(container);
    if (container.items) {
      held.itemSlot = container.nextSlot++;
    } else {
      if (!container.waiting) this.relinked.push(container);
      container.waiting ??= [];
      container.waiting.push(held);
    }
    this.relinkHolders(entity);
    return held;
  }

  /** Completes the references to the entities that just entered. */
  sendLinks(): void {
    if (this.relinked.length === 0) return;
    const holders = this.relinked.splice(0).filter((holder) => holder.filled);
    for (const holder of holders) {
      this.touch(holder);
      holder.revision = -2;
      holder.dirty = true;
    }
    this.flush(withAncestors(holders));
  }

  /** Clears the references to entities that are about to leave. Only links and filtered arrays hold any. */
  unlink(entities: readonly Held[]): void {
    if (this.world.links.inUse || entities.some(({ node }) => !node.container?.items)) this.forget(entities);
  }

  dismiss(entity: Held): void {
    this.drop(entity);
    // Some of these may be shared with what stays.
    if (entity.waiting) for (const held of entity.waiting) this.due.push(held);
    entity.waiting = undefined;
    const { tree } = entity.node;
    // One instance can be in two filtered collections, and references then move to the other entity.
    if (this.world.links.inUse && firstTwin(tree) && this.knownEntity(tree)) this.relinkHolders(entity.node);
  }

  /** Starts recording, so that what does not fit in the budget can be taken back. */
  beginTrial(): void {
    this.trial = { snapshots: new Map(), announced: this.announced };
  }

  endTrial(keep: boolean): void {
    const { trial } = this;
    this.trial = undefined;
    if (keep || !trial) return;
    this.announced = trial.announced;
    for (const [held, snapshot] of [...trial.snapshots].reverse()) {
      if (snapshot) Object.assign(held, snapshot);
      else this.unregister(held);
    }
  }

  dispose(): void {
    for (const held of this.all()) this.unregister(held);
  }

  protected override isListed(node: Mirrored): boolean {
    return this.listsEntities || node.container === undefined;
  }

  protected newCopy(node: Mirrored): Held {
    const held = new Held(node, this);
    held.handle = (node.container ? this.entityHandles : this.nodeHandles).take();
    if (node.container) this.world.entities.watchers[node.slot]++;
    held.id = this.sink.idOf(held);
    held.since = this.world.tick;
    if (node.shape.hasTags || (node.gate !== Gate.Open && !node.members)) this.privateNodes.add(held);
    this.trial?.snapshots.set(held, undefined);
    return held;
  }

  protected override unregister(held: Held): void {
    super.unregister(held);
    const { container, slot } = held.node;
    if (container) {
      this.entities[held.handle] = undefined;
      this.world.entities.watchers[slot]--;
    }
    (container ? this.entityHandles : this.nodeHandles).give(held.handle);
    if (this.privateNodes.size > 0) this.privateNodes.delete(held);
  }

  protected override touch(held: Held): void {
    const snapshots = this.trial?.snapshots;
    if (!snapshots || snapshots.has(held)) return;
    const { values, items, parents, nextSlot, revision, dirty, waiting } = held;
    snapshots.set(held, {
      values: held.node.shape.kind === Kind.Schema ? values.slice() : values,
      items: items && new Map(items),
      parents: parents.slice(),
      nextSlot,
      revision,
      dirty,
      waiting: waiting?.slice(),
    });
  }

  protected override wantedField(held: Held, field: Field): Value {
    const { node } = held;
    if (!isFieldGranted(this.view, node, field)) return undefined;
    const value = field.info.delivery ? this.deliveredField(held, field) : node.values[field.rank];
    return value instanceof Link ? this.knownEntity(value.tree) : value;
  }

  protected override wantedItem(held: Held, value: Value): Value {
    const item = value instanceof Link ? this.knownEntity(value.tree) : value;
    if (!(item instanceof Mirrored)) return item;
    return isItemGranted(this.world, this.view, held.node, item.tree, value instanceof Link) ? item : undefined;
  }

  protected override wantedList(held: Held): Value[] {
    const { node, waiting } = held;
    if (node.members) {
      held.waiting = undefined;
      const entities = [...(held.values as Mirrored[]), ...(waiting ?? []).map((entity) => entity.node)];
      return entities.sort((a, b) => (a.key as number) - (b.key as number));
    }
    if (node.shape.item?.kind !== Kind.Schema) return node.values;
    return node.values.map((value) => this.wantedItem(held, value)).filter((value) => value !== undefined);
  }

  private deliveredField(held: Held, field: Field): Value {
    const { node } = held;
    const value = node.values[field.rank];
    const isPrimitive = field.kind < Kind.Schema;
    if (field.info.delivery === "fullStateOnly") {
      const current = held.values[field.rank];
      if (held.filled && (current !== undefined || field.info.tag === undefined) && !(value instanceof Link))
        return current;
      if (!isPrimitive) return value;
      return this.world.primitives.read(node.shape, field, readField(node.instance, field.index, field.info.name));
    }
    if (this.isWritingFullState) return undefined;
    // A late child or collection is sent all the same, or its later changes would have nothing to apply to.
    return !isPrimitive || (node.writtenAt as number[])[field.rank] >= held.since ? value : undefined;
  }

  private knownEntity(tree: Link["tree"]): Mirrored | undefined {
    return findTwin(tree, (node) => node.container !== undefined && this.find(node) !== undefined);
  }

  private relinkHolders(entity: Mirrored): void {
    const link = this.world.links.to(entity.tree);
    if (!link) return;
    for (const holder of link.holders.keys()) {
      const held = this.find(holder);
      if (held) this.relinked.push(held);
    }
  }
}

/** Adds the changed holders of these nodes: one may have let go of a node that must now stay silent. */
function withAncestors(nodes: readonly Held[]): Copy[] {
  const all = new Set<Copy>(nodes);
  for (const held of all) if (!held.anchored) for (const parent of held.parents) all.add(parent);
  return [...all];
}
