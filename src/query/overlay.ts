import type { Capture } from "../capture/capture.js";
import { Place } from "../capture/entity-table.js";
import { isStored, Location, storeLocation } from "../capture/location.js";
import type { Entity } from "../capture/nodes.js";
import { firstTwin, twinsOf } from "../capture/twins.js";
import { Homes, holdersOf, isCollection } from "../host/homes.js";
import type { HostTree as Tree } from "../host/instances.js";
import { collectionKindOf, type HostObject, isAttached, streamState, treeOf } from "../host/instances.js";
import type { CollectionSettings } from "../layout/routes.js";
import { Kind } from "../protocol/shapes.js";
import { grown, IntList } from "../tables/arrays.js";
import { SpatialIndex } from "../visibility/spatial-index.js";
import { type MemberListener, MemberWatch } from "./member-watch.js";

const KINDS = { map: Kind.Map, array: Kind.Array, other: Kind.Set };

/**
 * Where the entities are that the game has changed, added or deleted since the last capture. An early capture would
 * tell too, but would alter ids, orders and journals, and so the clients' bytes. It lasts until the next capture.
 */
export class Overlay implements MemberListener {
  /** By id, as the entity table has them by slot. An instance is undefined once it is deleted. */
  readonly entities: (object | undefined)[] = [];
  readonly collections: number[] = [];
  readonly layers: unknown[] = [];
  readonly layouts = [];
  places: Float64Array = new Float64Array(64 * Place.Stride);
  readonly index: SpatialIndex;
  /** Whether an instance may be listed twice. */
  hasDoubles = false;
  /** Whether it holds the unchanged entities too. */
  isComplete = false;

  /** By slot: 1 more than its id here, or 0 if the room's own index is right about it. */
  readonly ids: Int32Array;
  private readonly newcomers = new Map<Tree, number[]>();
  private readonly placed = new IntList();
  private readonly location = new Location();
  private readonly touched = new Set<Tree>();
  /** Those whose writes the host does not report, and riders, whose position lies in another entity. */
  private readonly unwatched = new Set<number>();
  /** By collection: the fields that lead to each object which holds a coordinate or the layer. */
  private readonly waysToPlace: string[][][];
  private homes: Homes[] = [];
  private readonly memberWatches = new Map<Tree, MemberWatch>();
  /** The collections that a path leads to, with the last seen state of those that are streams. */
  private onPath = new Set<Tree>();
  private readonly streams = new Map<Tree, string>();

  /** `ids` must be zeros, one for each slot. */
  constructor(
    private readonly world: Capture,
    cellSize: number,
    ids: Int32Array,
  ) {
    const { tracker, containers, table } = world;
    this.ids = ids;
    this.waysToPlace = world.collections.map(({ position, layerPath }) => {
      const holders = new Set([...position, layerPath ?? ""].map((path) => path.replace(/\.?[^.]*$/, "")));
      return [...holders].filter(Boolean).map((path) => path.split("."));
    });
    this.index = new SpatialIndex(this, { placed: this.placed, moved: new IntList() }, cellSize, []);
    for (const { tree } of containers) this.onPath.add(tree);
    this.followPaths();
    const { items, length } = tracker.writes.slots;
    for (let i = 0; i < length; i++) if (table.entities[items[i]]?.isAlive) this.placeSlot(items[i]);
    for (const tree of tracker.unread()) this.touched.add(tree);
    tracker.writes.touched = this.touched;
  }

  get isCurrent(): boolean {
    return this.world.tracker.writes.touched === this.touched;
  }

  /** Takes in what the game did since the last call. */
  update(): void {
    const { touched, streams, unwatched } = this;
    if (streams.size > 0) {
      for (const [tree, seen] of streams) {
        if (streamState(tree.ref) === seen) continue;
        streams.set(tree, streamState(tree.ref));
        touched.add(tree);
      }
    }
    if (touched.size > 0) {
      // The set grows on the way, with the holders of what is in it.
      for (const tree of touched) this.read(tree);
      touched.clear();
    }
    if (unwatched.size > 0) for (const id of unwatched) this.place(id);
    if (this.placed.length === 0) return;
    for (const { slot, isAlive } of this.world.placement.tethered) if (isAlive) this.placeSlot(slot);
    this.index.update();
  }

  /** Call before `update`. */
  complete(): void {
    if (this.isComplete) return;
    this.isComplete = true;
    const { places, layers, entities } = this.world.table;
    for (let slot = 0; slot < entities.length; slot++) {
      if (this.ids[slot] !== 0 || Number.isNaN(places[slot * Place.Stride])) continue;
      const id = this.idOf(slot);
      for (let i = 0; i < Place.Stride; i++) this.places[id * Place.Stride + i] = places[slot * Place.Stride + i];
      this.layers[id] = layers[slot];
      this.placed.push(id);
    }
  }

  /** Asks a captured entity's functions again, which may read what no write reports. Call `update` if it returns true. */
  recheckSlot(slot: number): boolean {
    const { entities, layouts, instances, places, layers } = this.world.table;
    if (this.ids[slot] !== 0) return this.recheck(this.ids[slot] - 1);
    const { settings } = layouts[slot];
    if (!settings.isComputed || !entities[slot]?.isAlive) return false;
    if (this.isAt(instances[slot] as object, settings, places, slot, layers[slot])) return false;
    this.placeSlot(slot);
    return true;
  }

  /** The same by id. */
  recheck(id: number): boolean {
    const instance = this.entities[id];
    const settings = this.world.collections[this.collections[id]];
    if (!instance || !settings.isComputed || this.isAt(instance, settings, this.places, id, this.layers[id]))
      return false;
    this.place(id);
    return true;
  }

  private isAt(
    instance: object,
    settings: CollectionSettings,
    places: Float64Array,
    row: number,
    layer: unknown,
  ): boolean {
    const at = row * Place.Stride;
    const hasPlace = this.world.placement.measure(instance, settings, this.location);
    return hasPlace ? isStored(places, at, this.location, layer) : Number.isNaN(places[at]);
  }

  /** Gives a captured entity's current place, without reading the instance. Returns false if it has none. */
  recall(slot: number, location: Location): boolean {
    const id = this.ids[slot] - 1;
    const places = id < 0 ? this.world.table.places : this.places;
    const at = (id < 0 ? slot : id) * Place.Stride;
    location.x = places[at];
    location.y = places[at + Place.Y];
    location.z = places[at + Place.Z];
    location.layer = id < 0 ? this.world.table.layers[slot] : this.layers[id];
    return !Number.isNaN(location.x);
  }

  /** The collection of an instance that has come since the last capture. */
  collectionOfNewcomer(instance: object): number | undefined {
    return this.collections[this.newcomers.get(treeOf(instance))?.[0] ?? -1];
  }

  setPresent({ slot, instance }: Entity, isPresent: boolean): void {
    const id = this.idOf(slot);
    this.entities[id] = isPresent ? instance : undefined;
    this.placeChecked(id);
  }

  addNewcomer(instance: object, collection: number): number {
    const id = this.add(instance, collection);
    const tree = treeOf(instance);
    const others = this.newcomers.get(tree) ?? [];
    this.hasDoubles ||= others.length > 0 || !!firstTwin(tree);
    this.newcomers.set(tree, [id, ...others]);
    this.placeChecked(id);
    return id;
  }

  removeNewcomer(id: number): void {
    this.entities[id] = undefined;
    this.place(id);
  }

  private read(tree: Tree): void {
    const { writes } = this.world.tracker;
    const newcomers = this.newcomers.size > 0 ? this.newcomers.get(tree) : undefined;
    if (newcomers) for (const id of newcomers) this.placeChecked(id);
    const slot = writes.slotOf(tree);
    if (slot >= 0 && this.world.table.instances[slot] === tree.ref) {
      this.placeChecked(this.idOf(slot));
    } else if (this.onPath.has(tree)) {
      this.watchOf(tree).update(false);
    } else if (this.homes.some((homes) => homes.isOnPath(tree))) {
      this.followPaths();
    } else {
      const entities = this.world.entitiesOf(tree.ref);
      for (const entity of entities) this.placeChecked(this.idOf(entity.slot));
      // A newcomer may have riders, who had it for a part until now.
      if (entities.length > 0) return;
      for (const { holder } of holdersOf(tree)) if (holder && !this.onPath.has(holder)) this.touched.add(holder);
    }
  }

  private followPaths(): void {
    const { state, collections } = this.world;
    const before = this.onPath;
    for (const tree of before) this.watchOf(tree);
    this.homes = collections.map(({ path }) => new Homes(state, [path]));
    this.onPath = new Set(this.homes.flatMap((homes) => [...homes.collections].filter(isCollection)));
    for (const tree of before) {
      if (this.onPath.has(tree)) continue;
      this.watchOf(tree).empty();
      this.streams.delete(tree);
    }
    for (const tree of this.onPath) {
      if (!before.has(tree)) this.watchOf(tree).update(true);
      if (tree.isStreamCollection && !this.streams.has(tree)) this.streams.set(tree, "");
    }
  }

  private watchOf(tree: Tree): MemberWatch {
    let memberWatch = this.memberWatches.get(tree);
    if (!memberWatch) {
      const { tracker, containers } = this.world;
      const node = twinsOf(tracker.writes, tree).find((twin) => containers.has(twin));
      const collection = node?.route?.collection ?? this.homes.findIndex((homes) => homes.collections.has(tree));
      memberWatch = new MemberWatch(tree, KINDS[collectionKindOf(tree.ref)], node, collection, this);
      this.memberWatches.set(tree, memberWatch);
    }
    return memberWatch;
  }

  private idOf(slot: number): number {
    const { instances, layouts } = this.world.table;
    this.ids[slot] ||= this.add(instances[slot] as object, layouts[slot].collection) + 1;
    return this.ids[slot] - 1;
  }

  private add(instance: object, collection: number): number {
    const id = this.entities.push(instance) - 1;
    this.collections.push(collection);
    this.layers.push(undefined);
    if (id * Place.Stride >= this.places.length) this.places = grown(this.places, 2 * this.places.length);
    return id;
  }

  private placeSlot(slot: number): void {
    this.place(this.idOf(slot));
  }

  private placeChecked(id: number): void {
    const instance = this.entities[id];
    if (instance && (!isAttached(treeOf(instance)) || this.isRider(instance, id))) this.unwatched.add(id);
    else if (this.unwatched.size > 0) this.unwatched.delete(id);
    this.place(id);
  }

  private isRider(instance: HostObject, id: number): boolean {
    const ways = this.waysToPlace[this.collections[id]];
    for (let i = 0; i < ways.length; i++) {
      let part = instance;
      for (const name of ways[i]) {
        part = part?.[name];
        if (part && this.world.entitiesOf(part).length > 0) return true;
      }
    }
    return false;
  }

  private place(id: number): void {
    const { places, location } = this;
    const { placement, collections } = this.world;
    const instance = this.entities[id];
    const at = id * Place.Stride;
    this.placed.push(id);
    if (!instance || !placement.measure(instance, collections[this.collections[id]], location)) {
      places[at] = Number.NaN;
      return;
    }
    storeLocation(places, at, location);
    this.layers[id] = location.layer;
  }
}
