import { Classes, hasShadowedFields } from "../host/classes.js";
import { type HostObject, streamState, type Tree, treeOf } from "../host/instances.js";
import type { Reporter } from "../host/report.js";
import { Tracker } from "../host/tracker.js";
import { inheritViews } from "../host/views.js";
import type { Value } from "../wire/graph.js";
import { Kind, Shapes, type ValueType } from "../wire/shapes.js";
import type { ClassInfo, Table } from "../wire/table.js";
import { Entities } from "./entities.js";
import { Links } from "./links.js";
import { Mirror } from "./mirror.js";
import { entityIn, firstTwin, Mirrored } from "./node.js";
import { Placement } from "./placement.js";
import { Primitives } from "./primitives.js";
import { readLanesQuickly } from "./quick.js";
import { type CollectionSettings, Route, WILDCARD } from "./routes.js";

export interface WorldSettings {
  collections: readonly CollectionSettings[];
  /** Versions kept of each entity: a power of two. */
  historyDepth: number;
  /** Checks the options against the user's classes and completes the type table. */
  describe(classes: ClassInfo[]): { table: Table; isGuarded: boolean };
}

/** The stored copy of one state, kept current from the host's change queues. */
export class World {
  readonly tracker: Tracker;
  readonly classes: Classes;
  readonly shapes: Shapes;
  readonly collections: readonly CollectionSettings[];
  readonly entities: Entities;
  readonly placement: Placement;
  readonly primitives: Primitives;
  readonly links: Links = new Links(this);
  readonly root: Mirrored;
  /** Whether `@view` fields or streams lie on the path to any filtered collection. */
  readonly isGuarded: boolean;
  /** The filtered collections that a configured path leads to right now. */
  containers = new Set<Mirrored>();
  /** The keys of the entities that this patch added, if there are several collections. */
  readonly newKeys = new Set<unknown>();
  /** The patch that is being prepared. */
  tick = 0;
  private readonly mirror: Mirror;

  constructor(
    readonly state: HostObject,
    settings: WorldSettings,
    readonly reporter: Reporter,
  ) {
    this.tracker = new Tracker(state);
    if (hasShadowedFields(state)) {
      reporter.once('Colyseus cannot see changes to the state. Set "useDefineForClassFields": false in tsconfig.json.');
    }
    this.classes = new Classes(this.tracker.context, reporter);
    const { table, isGuarded } = settings.describe(this.classes.list);
    this.shapes = new Shapes(table);
    this.isGuarded = isGuarded;
    this.collections = settings.collections;
    this.entities = new Entities(settings.historyDepth);
    this.placement = new Placement(this.entities, settings.collections, reporter);
    this.primitives = new Primitives(reporter);
    this.mirror = new Mirror(this);
    this.root = this.mirror.createRoot(treeOf(state), Route.of(settings.collections));
  }

  /** Takes over what outlives a replaced state. Call it before the first collect. */
  succeed(former: World): void {
    inheritViews(this.tracker.root, former.tracker.root);
    this.links.inherit(former.links);
    this.primitives.ignoresPrecision = former.primitives.ignoresPrecision;
  }

  /** The entity that stands for this instance, if it is in a filtered collection. */
  entityOf(instance: unknown): Mirrored | undefined {
    return entityIn(this, treeOf(instance));
  }

  /** The first configured collection that could hold this instance, or -1. */
  collectionFor(instance: object): number {
    for (const { shape, route } of this.containers) {
      if (this.classes.isA(instance, (shape.item as ValueType).classId)) return (route as Route).collection;
    }
    return -1;
  }

  /** Reads what changed. A full state also needs the fields whose writes the host never queues. */
  collect(forFullState: boolean): void {
    const { mirror, tracker } = this;
    this.entities.collect++;
    mirror.settle();
    tracker.forEachChanged(this);
    for (const [stream, seen] of mirror.streams) {
      if (streamState(stream.instance) !== seen) mirror.readLater(stream);
    }
    if (forFullState) for (const node of mirror.unwatched) mirror.readLater(node);
    mirror.settle();
    for (const tree of tracker.detached) this.recover(tree);
    mirror.settle();
    while (mirror.routesChanged) this.followRoutes();
    this.placement.update();
    tracker.discard();
  }

  endPatch(): void {
    // Not in each collect: a join between the two halves of a pickup would make a reference of it.
    this.links.settle();
    this.tracker.endPatch();
    if (this.newKeys.size > 0) this.newKeys.clear();
    this.entities.endPatch(this.tick++);
  }

  visit(tree: Tree): void {
    if (readLanesQuickly(this.entities, tree)) return;
    for (let node = firstTwin(tree); node; node = node.twin) {
      if (node.world === this && node.alive) this.mirror.readChanges(node);
    }
  }

  /** Lets go of the instances, some of which may live on in the next state. */
  dispose(): void {
    this.mirror.destroy(this.root);
    this.mirror.settle();
  }

  /** A node that outlived its detachment was put back, or detached by mistake. Writes may have gone unqueued. */
  private recover(tree: Tree): void {
    for (let node = firstTwin(tree); node; node = node.twin) {
      if (node.world !== this || !node.alive) continue;
      this.tracker.ensureAttached(tree, (node.container ?? node.parents[0])?.instance);
      this.mirror.readLater(node);
    }
  }

  /** A collection that is off its path but still held elsewhere stays empty, so that it reveals nothing. */
  private followRoutes(): void {
    const before = this.containers;
    const found: Mirrored[] = [];
    const follow = (node: Value, route: Route | undefined): void => {
      if (!route || !(node instanceof Mirrored)) return;
      if (node.members) found.push(node);
      else if (node.shape.kind === Kind.Schema) {
        for (const field of node.shape.treeFields) follow(node.values[field.rank], route.next.get(field.info.name));
      } else {
        for (const item of node.items?.values() ?? node.values) follow(item, route.next.get(WILDCARD));
      }
    };
    follow(this.root, this.root.route);
    const rank = (container: Mirrored): number => (container.route as Route).collection;
    this.containers = new Set(found.sort((a, b) => rank(a) - rank(b)));

    this.mirror.routesChanged = false;
    for (const container of before) if (!this.containers.has(container)) this.mirror.suspend(container);
    for (const container of this.containers) this.mirror.resume(container);
    this.mirror.settle();
  }
}
