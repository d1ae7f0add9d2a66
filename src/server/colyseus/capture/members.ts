import { Kind, type ValueType } from "../../../protocol/shapes.js";
import { Hot, MAX_ENTITIES } from "../../model/entity-table.js";
import type { Tree } from "../../model/handles.js";
import {
  type ArrayOrder,
  Branch,
  childOf,
  collectionOf,
  type Edge,
  Entity,
  type Key,
  NONE,
  type Node,
  storedIn,
} from "../../model/nodes.js";
import type { Reporter } from "../../model/report.js";
import type { LaneReader } from "../entities/lanes.js";
import type { Deletions } from "../entities/lives.js";
import type { TableWriter } from "../entities/table-writer.js";
import type { TextReader } from "../entities/texts.js";
import { mirrors, twinsOf } from "../entities/twins.js";
import { instanceOf, itemsOf, toBytes, treeOf } from "../schema/instances.js";
import { KeyTimes } from "../schema/key-times.js";
import { endInheritedGrants } from "../views/grants.js";
import { type Graph, type GraphContext, routeOf } from "./graph.js";

export interface MemberContext extends GraphContext {
  table: TableWriter;
  lanes: LaneReader;
  texts: TextReader;
  deletions: Deletions;
  graph: Graph;
  reporter: Reporter;
  containers: Set<Node>;
  newKeys: Set<unknown>;
  returned: Entity[];
  hasDoubles: boolean;
  hasMoves: boolean;
}

interface Arrival {
  container: Node;
  /** The map key, or else the instance. */
  identity: unknown;
  tree: Tree;
  replaced: Entity | undefined;
  time: number;
  rank: number;
}

/** Keeps the entities of the filtered collections. */
export class Members {
  /** Places whose instance has just become an entity, so that they refer to it now. */
  readonly overtaken: Edge[] = [];
  private readonly arrivals: Arrival[] = [];
  /** Entities of arrays and sets that lost a place. */
  private readonly doubtful: Entity[] = [];
  private readonly rearranged = new Set<ArrayOrder>();
  private readonly keyTimes = new WeakMap<Node, KeyTimes>();
  private ranks = 0;

  constructor(private readonly world: MemberContext) {}

  get hasWork(): boolean {
    return this.arrivals.length > 0 || this.doubtful.length > 0;
  }

  /** Reads the given keys of a filtered map, or all. */
  readMap(container: Node, keys: readonly Key[] | undefined, wasCleared: boolean): void {
    const times = this.keyTimes.get(container) ?? this.watchKeys(container);
    if (!this.world.containers.has(container)) {
      times.reset();
      return;
    }
    const members = membersOf(container);
    const source = itemsOf(container.instance);
    for (const key of keys ? [] : (members.keys() as Iterable<Key>)) {
      if (wasCleared || !source.has(key)) this.remove(members.get(key) as Entity, key, times.emptiedAt(key as string));
    }
    for (const key of keys ?? source.keys()) {
      const member = members.get(key);
      const tree = treeOf(source.get(key));
      if (member && mirrors(member.branch.root, tree)) {
        if (times.wasRefilled(key as string)) this.world.returned.push(member);
        continue;
      }
      if (member) this.remove(member, key, times.emptiedAt(key as string));
      if (!tree) continue;
      const time = times.filledAt(key as string);
      this.arrivals.push({ container, identity: key, tree, replaced: member, time, rank: this.ranks++ });
    }
    times.reset();
  }

  /** For a filtered array or set: call with each edge that it gains or loses. */
  count(edge: Edge, change: 1 | -1): void {
    const { holder } = edge;
    const tree = edge.tree as Tree;
    if (!this.world.containers.has(holder)) return;
    const member = membersOf(holder).get(instanceOf(tree));
    if (member && change > 0) this.world.returned.push(member);
    if (member) member.places += change;
    if (member && change > 0) this.noteRearranged(member);
    if (member && (change < 0 || !mirrors(member.branch.root, tree))) this.doubtful.push(member);
    if (change > 0 && !mirrors(member?.branch.root, tree)) {
      this.arrivals.push({
        container: holder,
        identity: instanceOf(tree),
        tree,
        replaced: undefined,
        time: 0,
        rank: 0,
      });
    }
  }

  /** Additions wait for all removals, so that an entity that moves keeps its branch. */
  settle(): void {
    for (const entity of this.doubtful.splice(0)) {
      const { root } = entity.branch;
      if (entity.isAlive && (entity.places === 0 || !mirrors(root, root.tree))) this.remove(entity, root.instance);
      else if (entity.isAlive) this.noteRearranged(entity);
    }
    for (const arrival of this.arrivals.splice(0)) if (this.world.containers.has(arrival.container)) this.add(arrival);
  }

  /** A collection that is off its path but still held elsewhere stays empty, so that it reveals nothing. */
  followRoutes(root: Node): void {
    const before = this.world.containers;
    const onPath = new Set([root]);
    const found: Node[] = [];
    for (const node of onPath) {
      if (node.contents?.members) found.push(node);
      else
        for (const edge of storedIn(node))
          if (childOf(edge) && routeOf(edge as Edge)) onPath.add(childOf(edge) as Node);
    }
    this.world.containers = new Set(found.sort((a, b) => collectionOf(a) - collectionOf(b)));
    for (const container of before) {
      if (!this.world.containers.has(container))
        for (const [key, entity] of membersOf(container)) this.remove(entity, key);
    }
    for (const container of this.world.containers) {
      if (before.has(container)) continue;
      if (container.shape.kind === Kind.Map) this.readMap(container, undefined, false);
      else for (const edge of storedIn(container)) if (edge) this.count(edge as Edge, 1);
    }
  }

  endPatch(): void {
    this.ranks = 0;
    for (const order of this.rearranged) order.rearranged = NONE;
    this.rearranged.clear();
    if (this.world.newKeys.size > 0) this.world.newKeys.clear();
  }

  private noteRearranged(entity: Entity): void {
    const order = entity.container.contents?.order;
    if (!order) return;
    if (!this.rearranged.has(order)) order.rearranged = [];
    this.rearranged.add(order);
    order.rearranged.push(entity);
  }

  private watchKeys(container: Node): KeyTimes {
    const times = new KeyTimes(container.instance, this.world.tracker.writes);
    this.keyTimes.set(container, times);
    return times;
  }

  private add({ container, identity, tree, replaced, time, rank }: Arrival): void {
    const { tracker, classes, layouts, table, parts, placement, graph, reporter } = this.world;
    const present = membersOf(container).get(identity);
    if (present) {
      present.places++;
      return;
    }
    if (table.count >= MAX_ENTITIES) {
      reporter.once(`a room holds at most ${MAX_ENTITIES} entities, and further ones are hidden. Split the world.`);
      return;
    }
    const layout = layouts.of(
      collectionOf(container),
      classes.idOf(instanceOf(tree), (container.shape.item as ValueType).classId),
    );
    let branch: Branch | undefined;
    for (const twin of twinsOf(container.owner, tree)) {
      this.world.hasDoubles ||= !!twin.branch?.entity?.isAlive;
      if (!twin.branch?.entity) for (const edge of twin.branch?.edges ?? [twin.edge as Edge]) this.overtaken.push(edge);
      else if (!twin.branch.entity.isAlive && mirrors(twin, tree) && twin.shape === layout.shape) branch = twin.branch;
    }
    const former = branch?.entity;
    const hasMoved = former !== undefined;
    this.world.hasMoves ||= hasMoved;
    if (former) this.world.journals.noteMove(former);
    branch ??= new Branch(graph.create(layout.shape, tree, container));
    const isMap = container.shape.kind === Kind.Map;
    const entity = new Entity(branch, container, layout, isMap ? toBytes(identity as string) : undefined);
    entity.places = 1;
    entity.replaced = replaced;
    this.stamp(entity, time || tracker.writes.timeOf(tree), rank);
    branch.root.branch = branch;
    branch.entity = entity;
    membersOf(container).set(identity, entity);
    table.add(entity, this.world.tick, former);
    if (hasMoved && this.world.hasStockClients) table.inheritEverSet(entity, former);
    tracker.writes.reserve(entity.slot + 1);
    this.world.deletions.noteMoved(tree);
    graph.references.addEntity(entity);
    endInheritedGrants(tree);
    const bound = parts.bindEntity(entity);
    // Its new collection may round other fields.
    if (hasMoved) graph.unread.push(...bound);
    if (isMap && this.world.containers.size > 1) this.world.newKeys.add(identity);
    placement.invalidate(entity.slot);
  }

  private remove(entity: Entity, identity: unknown, time = 0): void {
    const { table, lanes, texts, placement, graph } = this.world;
    const { root } = entity.branch;
    this.world.deletions.note(root.tree, root.hostId);
    entity.isAlive = false;
    entity.replaced = undefined;
    this.stamp(entity, time, this.ranks++);
    membersOf(entity.container).delete(identity);
    table.remove(entity);
    table.hot[entity.slot * Hot.Stride + Hot.News] = 0;
    lanes.release(entity.slot);
    texts.release(entity.slot);
    placement.invalidate(entity.slot);
    graph.references.removeEntity(entity);
    graph.orphans.push(root);
  }

  private stamp(entity: Entity, time: number, rank: number): void {
    entity.changedIn = this.world.tracker.writes.patch;
    entity.time = time || this.world.tracker.writes.timeOf(entity.container.tree);
    entity.rank = rank;
  }
}

function membersOf(container: Node): Map<unknown, Entity> {
  return container.contents?.members as Map<unknown, Entity>;
}
