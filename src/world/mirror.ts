import { endInheritedGrants } from "../host/grants.js";
import {
  dirtyFields,
  dirtyKeys,
  elementsOf,
  itemsOf,
  keepRestoredKeys,
  readField,
  streamState,
  type Tree,
  toBytes,
  treeOf,
} from "../host/instances.js";
import { DEFAULT_TAG } from "../host/views.js";
import { lowestBit } from "../wire/bits.js";
import type { Key, Value } from "../wire/graph.js";
import { sameValues } from "../wire/match.js";
import { codeOf, delivered } from "../wire/quantize.js";
import { ODD, type Scalar, UNSET } from "../wire/scalar.js";
import { type Field, Kind, type Shape, type ValueType } from "../wire/shapes.js";
import { MAX_ENTITIES } from "./entities.js";
import { IN_COLLECTION, Link } from "./links.js";
import { chain, findTwin, firstTwin, Gate, Mirrored, unchain, wasEverMirrored } from "./node.js";
import { type Route, WILDCARD } from "./routes.js";
import type { World } from "./world.js";

/** Reads host instances into nodes. It works through queues, so that no depth of nesting can overflow the stack. */
export class Mirror {
  /** Each stream, with its `streamState` at the last read. */
  readonly streams = new Map<Mirrored, string>();
  /** Nodes with fields whose writes the host does not queue. */
  readonly unwatched = new Set<Mirrored>();
  routesChanged = false;
  private readonly unread: Mirrored[] = [];
  private readonly orphans: Mirrored[] = [];
  private readonly suspended = new WeakSet<Mirrored>();
  private serial = 0;

  constructor(private readonly world: World) {}

  createRoot(tree: Tree, route: Route): Mirrored {
    const root = this.create(this.world.shapes.plain(0), tree, undefined);
    root.route = route;
    root.isShareable = true;
    root.refId = 0;
    return root;
  }

  readLater(node: Mirrored): void {
    this.unread.push(node);
  }

  readChanges(node: Mirrored): void {
    const { kind } = node.shape;
    if (kind === Kind.Schema) this.readFields(node, dirtyFields(node.tree));
    else this.readCollection(node, kind === Kind.Array ? undefined : dirtyKeys(node.tree, kind === Kind.Map));
  }

  /** Reads new nodes and destroys abandoned ones. Destruction comes last, so that a moved instance keeps its node. */
  settle(): void {
    const { unread, orphans } = this;
    do {
      for (const node of unread) {
        if (!node.alive) continue;
        if (node.shape.kind === Kind.Schema) this.readFields(node, -1);
        else this.readCollection(node, undefined);
      }
      unread.length = 0;
      for (let node = orphans.pop(); node; node = orphans.pop()) {
        if (node.parents.length === 0 && node !== this.world.root) this.destroy(node);
      }
      if (this.world.links.inUse) for (const holder of this.world.links.takeReceivers()) unread.push(holder);
    } while (unread.length > 0);
  }

  suspend(container: Mirrored): void {
    this.suspended.add(container);
    this.destroyMembers(container);
  }

  resume(container: Mirrored): void {
    if (this.suspended.delete(container)) this.readLater(container);
  }

  destroy(node: Mirrored): void {
    if (!node.alive) return;
    node.alive = false;
    unchain(node);
    if (node.container) this.world.entities.remove(node);
    if (node.members) this.destroyMembers(node);
    if (node.shape.kind !== Kind.Schema) this.streams.delete(node);
    if (node.frozen || node.shape.hasDelivery) this.unwatched.delete(node);
    for (const value of node.items?.values() ?? node.values) this.release(node, value, IN_COLLECTION);
  }

  private create(shape: Shape, tree: Tree, holder: Mirrored | undefined, field?: Field): Mirrored {
    if (holder) this.world.tracker.ensureAttached(tree, holder.instance);
    const node = new Mirrored(shape, tree, this.world, this.serial++);
    if (!wasEverMirrored(tree)) node.refId = node.hostId;
    node.frozen = !!holder?.frozen || field?.info.delivery === "fullStateOnly";
    if (node.frozen || shape.hasDelivery) this.unwatched.add(node);
    if (shape.hasDelivery) node.writtenAt = [];
    const entity = this.world.entityOf(node.instance);
    if (entity) this.world.entities.plainTrees[entity.slot] = undefined;
    chain(node);
    this.readLater(node);
    return node;
  }

  private readFields(node: Mirrored, dirty: number): void {
    const { fields } = node.shape;
    let changed = false;
    let left = fields.length < 31 ? dirty & ~(-1 << fields.length) : dirty;
    for (; left !== 0; left &= left - 1) {
      for (let index = lowestBit(left); index < fields.length; index += 32) {
        const field = fields[index];
        if (field === undefined) continue;
        const raw = readField(node.instance, index, field.info.name);
        if (field.axis >= 0) this.world.placement.setCoordinate(node.slot, field.axis, raw);
        if (field.lane >= 0) this.readLane(node.slot, field, raw);
        else if (this.readTreeField(node, field, raw)) changed = true;
      }
    }
    this.finish(node, changed, undefined);
  }

  private readLane(slot: number, field: Field, raw: unknown): void {
    const scalar = field.scalar as Scalar;
    const code = raw === undefined || raw === null ? UNSET : codeOf(scalar, raw as number);
    if (code !== ODD) this.world.entities.setCode(slot, field.lane, code);
    else this.world.entities.setOdd(slot, field.lane, delivered(scalar, raw as number));
  }

  private readTreeField(node: Mirrored, field: Field, raw: unknown): boolean {
    const previous = node.values[field.rank];
    const value = this.resolve(node, field, raw, previous, field);
    if (Object.is(value, previous)) return false;
    node.values[field.rank] = value;
    this.hold(node, value);
    this.release(node, previous, field.index);
    if (node.writtenAt) node.writtenAt[field.rank] = this.world.tick;
    if (field.isPart) this.resetPart(node.slot, field);
    return true;
  }

  /** The new part, if there is one, fills its lanes in again before the collect ends. */
  private resetPart(slot: number, field: Field): void {
    const { entities, placement } = this.world;
    const entity = entities.node(slot);
    entity.shape.lanes.forEach(({ path }, lane) => {
      if (path.startsWith(`${field.path}.`)) entities.setCode(slot, lane, UNSET);
    });
    placement.invalidate(entity);
  }

  /** Reads the given keys, or everything. */
  private readCollection(node: Mirrored, keys: Key[] | undefined): void {
    if (node.shape.kind === Kind.Map) keepRestoredKeys(node.instance);
    if (this.streams.has(node)) this.streams.set(node, streamState(node.instance));
    if (node.members) {
      if (this.suspended.has(node)) return;
      if (node.shape.kind === Kind.Array) this.readMemberList(node, node.members);
      else this.readMembers(node, node.members, keys);
    } else if (node.items) {
      this.readItems(node, node.items, keys);
    } else {
      this.readList(node);
    }
  }

  private readList(node: Mirrored): void {
    const before = node.values;
    const after: Value[] = [];
    for (const raw of elementsOf(node.instance)) {
      const value = this.resolve(node, node.shape.item as ValueType, raw, undefined, undefined);
      if (value !== undefined) after.push(value);
    }
    const changed = !sameValues(before, after);
    if (changed) {
      node.values = after;
      for (const value of after) this.hold(node, value);
      for (const value of before) this.release(node, value, IN_COLLECTION);
    }
    this.finish(node, changed, undefined);
  }

  private readItems(node: Mirrored, items: Map<Key, Value>, keys: Key[] | undefined): void {
    const source = itemsOf(node.instance);
    const changedKeys: Key[] = [];
    const replaced: Value[] = [];
    const store = (key: Key, value: Value): void => {
      if (Object.is(value, items.get(key))) return;
      replaced.push(items.get(key));
      changedKeys.push(key);
      this.hold(node, value);
      if (value === undefined) items.delete(key);
      else items.set(key, value);
    };
    if (!keys) {
      const present = new Set(Array.from(source.keys(), wireKey));
      for (const key of items.keys()) if (!present.has(key)) store(key, undefined);
    }
    for (const hostKey of keys ?? source.keys()) {
      const key = wireKey(hostKey);
      store(key, this.resolve(node, node.shape.item as ValueType, source.get(hostKey), items.get(key), undefined));
    }
    for (const value of replaced) this.release(node, value, IN_COLLECTION);
    this.finish(node, changedKeys.length > 0, changedKeys);
  }

  private readMembers(container: Mirrored, members: Map<unknown, Mirrored>, keys: Key[] | undefined): void {
    const source = itemsOf(container.instance);
    for (const key of keys ?? (members.keys() as Iterable<Key>)) {
      const member = members.get(key);
      if (!member || member.mirrors(treeOf(source.get(key)))) continue;
      this.destroy(member);
      members.delete(key);
    }
    for (const key of keys ?? source.keys()) {
      if (!members.has(key)) this.addEntity(container, key, source.get(key), wireKey(key));
    }
  }

  private readMemberList(container: Mirrored, members: Map<unknown, Mirrored>): void {
    const elements = elementsOf(container.instance);
    const present = new Set(elements);
    for (const [instance, member] of members) {
      if (present.has(instance) && member.mirrors(member.tree)) continue;
      this.destroy(member);
      members.delete(instance);
    }
    elements.forEach((instance, index) => {
      const member = members.get(instance);
      if (member) member.key = index;
      else this.addEntity(container, instance, instance, index);
    });
    container.changed();
  }

  private addEntity(container: Mirrored, identity: unknown, instance: unknown, key: Key): void {
    const { classes, shapes, entities, placement, reporter } = this.world;
    const tree = treeOf(instance);
    if (!tree) return;
    if (entities.count >= MAX_ENTITIES) {
      reporter.once(`a room holds at most ${MAX_ENTITIES} entities, and further ones are hidden. Split the world.`);
      return;
    }
    // Whatever held this instance until now holds a reference to an entity from here on.
    for (let twin = firstTwin(tree); twin; twin = twin.twin) {
      if (twin.world === this.world) for (const holder of twin.parents) this.readLater(holder);
    }
    const classId = classes.idOf(instance, (container.shape.item as ValueType).classId);
    const entity = this.create(shapes.entity((container.route as Route).collection, classId), tree, container);
    endInheritedGrants(tree);
    entity.container = container;
    entity.bornAt = this.world.tick;
    entity.key = key;
    container.members?.set(identity, entity);
    entities.add(entity);
    if (this.world.collections.length > 1) this.world.newKeys.add(identity);
    if (firstTwin(tree) === entity && !this.world.collections[entity.shape.collection].isComputed) {
      tree.interestSlot = entity.slot;
      entities.plainTrees[entity.slot] = tree;
    }
    placement.invalidate(entity);
  }

  private destroyMembers(container: Mirrored): void {
    for (const member of container.members?.values() ?? []) this.destroy(member);
    container.members?.clear();
  }

  private finish(node: Mirrored, changed: boolean, keys: Key[] | undefined): void {
    if (changed && !node.frozen) node.changed(keys);
    if (this.world.placement.hasComputed) this.world.placement.invalidateAround(node);
  }

  /** What to store for a field's or an item's value. */
  private resolve(holder: Mirrored, type: ValueType, raw: unknown, previous: Value, field: Field | undefined): Value {
    const { world } = this;
    if (type.kind < Kind.Schema) return world.primitives.read(holder.shape, type, raw);
    const tree = treeOf(raw);
    if (!tree) return undefined;
    const route = holder.route?.next.get(field ? field.info.name : WILDCARD);
    const isSame = previous instanceof Mirrored && previous.mirrors(tree) && previous.route === route;
    if (type.shape) return isSame ? previous : this.createCollection(holder, field as Field, tree, route);

    const link = world.links.resolve(tree, holder, field ? field.index : IN_COLLECTION);
    if (link && field?.isPart) world.placement.tether(world.entities.node(holder.slot));
    if (link || isSame) return link ?? previous;
    const classId = world.classes.idOf(raw, type.classId);
    if (field?.isPart) {
      const part = this.create(world.shapes.part(holder.shape, field, classId), tree, holder, field);
      part.slot = holder.slot;
      return part;
    }
    const node = findShareable(world, tree, route) ?? this.create(world.shapes.plain(classId), tree, holder, field);
    node.isShareable = true;
    if (route && !node.route) {
      node.route = route;
      this.readLater(node);
    }
    return node;
  }

  private createCollection(holder: Mirrored, field: Field, tree: Tree, route: Route | undefined): Mirrored {
    const node = this.create(field.shape as Shape, tree, holder, field);
    node.route = route;
    if (route && route.collection >= 0) node.members = new Map();
    if (field.info.stream) this.streams.set(node, "");
    if (node.shape.item?.kind !== Kind.Schema) return node;
    const { tag, stream } = field.info;
    if (tag === DEFAULT_TAG) node.gate = Gate.View;
    else if (stream) node.gate = node.members ? Gate.Open : Gate.Stream;
    else if (tag !== undefined) Object.assign(node, { gate: Gate.View, tag });
    return node;
  }

  private hold(holder: Mirrored, value: Value): void {
    if (value instanceof Link) this.world.links.hold(value, holder);
    if (!(value instanceof Mirrored)) return;
    value.parents.push(holder);
    if (value.route) this.routesChanged = true;
  }

  private release(holder: Mirrored, value: Value, place: number): void {
    if (value instanceof Link) this.world.links.release(value, holder, place);
    if (!(value instanceof Mirrored)) return;
    value.parents.splice(value.parents.lastIndexOf(holder), 1);
    if (value.route) this.routesChanged = true;
    if (value.isShareable) this.orphans.push(value);
    else this.destroy(value);
  }
}

function wireKey(key: Key): Key {
  return typeof key === "string" ? toBytes(key) : key;
}

function findShareable(world: World, tree: Tree, route: Route | undefined): Mirrored | undefined {
  const fitsRoute = (node: Mirrored): boolean => !route || !node.route || node.route === route;
  return findTwin(tree, (node) => node.isShareable && node.world === world && node.mirrors(tree) && fitsRoute(node));
}
