import { firstTwin } from "../colyseus/entities/twins.js";
import { Homes, holderTreesOf, isCollection } from "../colyseus/schema/homes.js";
import { instanceOf, isAttached, isStream, pathReader, streamState, treeOf } from "../colyseus/schema/instances.js";
import type { Tree } from "../model/handles.js";
import type { CollectionSettings } from "../model/layout/routes.js";
import type { Node } from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { CurrentIndex } from "./current-index.js";
import { type MemberListener, MemberWatch } from "./member-watch.js";

/** Tells the index what the game has changed, added or deleted since one capture. It only reads the state. */
export class ChangeWatch implements MemberListener {
  /** Whether an instance that has come since may have two ids. */
  hasDoubles = false;
  readonly newcomers = new Map<Tree, number[]>();
  private readonly touched: Set<Tree>;
  /** The ids whose writes the host does not report, and riders, whose position lies in another entity. */
  private readonly unwatched = new Set<number>();
  /** By collection. */
  private readonly holderReaders: ((entity: object) => unknown)[][];
  private homes: Homes[] = [];
  private readonly memberWatches = new Map<Tree, MemberWatch>();
  /** The host reports no change to a stream, so this has what each was like at the last look. */
  private readonly streams = new Map<Tree, string>();

  constructor(
    private readonly world: World,
    private readonly index: CurrentIndex,
  ) {
    const { tracker, containers, table, collections, placement } = world;
    this.holderReaders = collections.map((settings) => holderPathsOf(settings).map(pathReader));
    index.reset();
    for (const node of containers) this.watchMembers(node.tree, node, node.route?.collection as number);

    this.touched = tracker.watch();
    // Deletions come first, so that no function is asked about an entity that is gone.
    this.followPaths();
    this.update();
    for (const slot of tracker.writes.slots.view()) if (table.entities[slot]?.isAlive) index.measure(slot);
    this.measureRiders();
    for (let slot = 0; placement.hasComputed && slot < table.entities.length; slot++)
      if (table.entities[slot]?.isAlive) index.askFunctions(slot);
  }

  /** False after the next capture. */
  get isCurrent(): boolean {
    return this.world.tracker.writes.touched === this.touched;
  }

  /** Takes in what the game did since the last call. */
  update(): void {
    const { touched, streams, unwatched } = this;
    if (streams.size > 0) {
      for (const [tree, seen] of streams) {
        streams.set(tree, streamState(instanceOf(tree)));
        if (streams.get(tree) !== seen) touched.add(tree);
      }
    }
    if (touched.size > 0) {
      // The set grows on the way, with the holders of what is in it.
      for (const tree of touched) this.read(tree);
      touched.clear();
      this.measureRiders();
    }
    if (unwatched.size > 0) for (const id of unwatched) this.index.measure(id);
  }

  add(instance: object, collection: number): number {
    const id = this.index.add(instance, collection);
    const tree = treeOf(instance) as Tree;
    const others = this.newcomers.get(tree) ?? [];
    this.hasDoubles ||= others.length > 0 || !!firstTwin(tree);
    this.newcomers.set(tree, [id, ...others]);
    this.measure(id);
    return id;
  }

  setPresent(id: number, isPresent: boolean): void {
    this.index.setPresent(id, isPresent);
    this.measure(id);
  }

  private read(tree: Tree): void {
    const entities = this.world.entitiesOf(instanceOf(tree));
    for (const { slot } of entities) this.measure(slot);
    for (const id of this.newcomers.get(tree) ?? []) this.measure(id);
    if (entities.length > 0) return;
    const memberWatch = this.memberWatches.get(tree);
    if (memberWatch?.isOnPath) memberWatch.update(true);
    else if (this.homes.some((homes) => homes.isOnPath(tree))) this.followPaths();
    else {
      // It is a part, or a newcomer whose riders took it for one.
      for (const holder of holderTreesOf(tree)) if (holder && !this.memberWatches.has(holder)) this.touched.add(holder);
    }
  }

  private followPaths(): void {
    const { memberWatches, streams } = this;
    this.homes = this.world.collections.map(({ path }) => new Homes(this.world.state, [path]));
    this.homes.forEach(({ collections }, collection) => {
      for (const tree of collections) {
        if (!memberWatches.has(tree) && isCollection(tree)) this.watchMembers(tree, undefined, collection);
      }
    });
    for (const [tree, memberWatch] of memberWatches) {
      const isOnPath = this.homes.some(({ collections }) => collections.has(tree));
      if (isOnPath !== memberWatch.isOnPath) memberWatch.update(isOnPath);
      if (isStream(tree) && !streams.has(tree)) streams.set(tree, "");
    }
  }

  private watchMembers(tree: Tree, node: Node | undefined, collection: number): void {
    this.memberWatches.set(tree, new MemberWatch(tree, node, collection, this, this.world.tracker.writes.touchedKeys));
  }

  private measure(id: number): void {
    const { index, world, unwatched } = this;
    const instance = index.instanceOf(id);
    const isRider = this.holderReaders[index.collectionOf(id)].some((read) => world.entitiesOf(read(instance)).length);
    if (index.isPresent(id) && (isRider || !isAttached(treeOf(instance)))) unwatched.add(id);
    else unwatched.delete(id);
    index.measure(id);
  }

  /** Those that the last capture found. */
  private measureRiders(): void {
    for (const { slot, isAlive } of this.world.placement.tethered) if (isAlive) this.index.measure(slot);
  }
}

/** The paths of the objects on the way to a coordinate or to the layer. */
function holderPathsOf({ position, layerPath = "" }: CollectionSettings): string[] {
  const holders = [...position, layerPath].flatMap((path) =>
    Array.from(path.matchAll(/\./g), (dot) => path.slice(0, dot.index)),
  );
  return [...new Set(holders)];
}
