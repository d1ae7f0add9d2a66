import { hashOf } from "../../../protocol/constants.js";
import { Hot, Place } from "../../model/entity-table.js";
import { type CollectionSettings, MAX_PARENTS } from "../../model/layout/routes.js";
import { isStored, Location, storeLocation } from "../../model/location.js";
import { collectionOf, type Entity } from "../../model/nodes.js";
import { type Reporter, show } from "../../model/report.js";
import type { Lanes, Places, World } from "../../model/world.js";
import { grown, IntList } from "../../tables/arrays.js";
import { wanted } from "../../tables/prefetch.js";
import { type Instance, treeOf } from "../schema/instances.js";
import type { TableWriter } from "./table-writer.js";

const BATCH = 64;

/** Keeps each entity's position, size and layer in the entity table. */
export class Placement implements Places {
  readonly moved = new IntList();
  readonly placed = new IntList();
  /** Set while the game may still be setting up. None of its functions is called then, and nothing is reported. */
  isTentative = false;
  readonly hasLayers: boolean;
  readonly hasComputed: boolean;
  readonly hasParents: boolean;
  /** Between captures, a parent may be an entity that none has seen yet. */
  private isCapturing = false;
  private children: Map<unknown, number[]> | undefined = undefined;
  /** The most coordinates that any position has, as far as is known. */
  private axes: number;
  private readonly pending = new IntList();
  private isPending: Uint8Array = new Uint8Array(0);
  readonly tethered = new Set<Entity>();
  /** The placed entities whose collection has a function. It may read anything, so each capture asks it. */
  private readonly computed = new IntList();
  private readonly location = new Location();

  constructor(
    private readonly table: TableWriter,
    collections: readonly CollectionSettings[],
    private readonly reporter: Reporter,
    private readonly world: Pick<World, "entitiesOf" | "recentContainerOf" | "collections">,
  ) {
    this.hasParents = collections.some(({ parent }) => parent);
    this.hasComputed = collections.some((collection) => collection.isComputed);
    this.hasLayers = collections.some(({ layer }) => layer !== undefined);
    this.axes = Math.max(...collections.map(({ position }) => position.length));
  }

  checkDepth(z: number | undefined): void {
    if (!z || this.axes !== 2) return;
    this.reporter.once(
      "a point has a z, but positions have two coordinates, so it lies that far off the ground. " +
        'Pass the two as x and y: with position: ["x", "z"], that is { x: point.x, y: point.z }.',
    );
  }

  invalidate(slot: number): void {
    this.isPending = grown(this.isPending, slot + 1);
    if (this.isPending[slot] === 0) this.pending.push(slot);
    this.isPending[slot] = 1;
  }

  /** For an entity whose position may lie in another entity, as a rider's in its mount. It is placed in each capture. */
  tether(entity: Entity): void {
    this.tethered.add(entity);
  }

  update(lanes: Lanes): void {
    for (const entity of this.tethered) {
      if (entity.isAlive) this.invalidate(entity.slot);
      else this.tethered.delete(entity);
    }
    const { pending } = this;
    this.children = undefined;
    this.isCapturing = true;
    this.askFunctions(lanes);
    let kept = 0;
    for (let i = 0; i < pending.length; i++) {
      const slot = pending.items[i];
      if (this.isTentative && !this.isPlain(slot)) pending.items[kept++] = slot;
      else this.place(slot);
    }
    pending.length = kept;
    this.isCapturing = false;
  }

  private askFunctions(lanes: Lanes): void {
    const { computed, isPending, location } = this;
    const { layouts, instances, places, layers } = this.table;
    const { items, length } = computed;
    let kept = 0;
    for (let i = 0; i < length; i++) {
      if (i % BATCH === 0) {
        const count = Math.min(length - i, BATCH);
        for (let j = 0; j < count; j++) wanted[j] = items[i + j];
        lanes.prefetchInstances(count);
      }
      const slot = items[i];
      // Placing lists it again, unless it has been deleted.
      if (isPending[slot] !== 0) continue;
      items[kept++] = slot;
      const { settings } = layouts[slot];
      const at = slot * Place.Stride;
      const hadPlace = !Number.isNaN(places[at]);
      if (hadPlace && settings.position.length > 0 && !settings.parent && this.keepsSizeAndLayer(slot, settings))
        continue;
      const hasPlace = this.measure(instances[slot] as Instance, settings, location);
      if (hasPlace ? isStored(places, at, location, layers[slot]) : !hadPlace) continue;
      const hasOnlyMoved =
        hasPlace && hadPlace && location.size === places[at + Place.Size] && location.layer === layers[slot];
      (hasOnlyMoved ? this.moved : this.placed).push(slot);
      this.store(slot, hasPlace);
    }
    computed.length = kept;
  }

  /** Spares reading a position from paths, which the lanes have kept up to date. That gains 1.3x on `sizes`. */
  private keepsSizeAndLayer(slot: number, { size, layer, layerPath }: CollectionSettings): boolean {
    const { instances, places, layers } = this.table;
    try {
      if (layer && !layerPath && (layer(instances[slot]) ?? null) !== layers[slot]) return false;
      if (typeof size === "number") return true;
      const value = size(instances[slot]);
      return value >= 0 && Math.fround(value) === places[slot * Place.Stride + Place.Size];
    } catch {
      // Measuring it reports that.
      return false;
    }
  }

  private isPlain(slot: number): boolean {
    const { isComputed, locate } = this.table.layouts[slot].settings;
    return !isComputed && Array.prototype.every.call(locate(this.table.instances[slot]), Number.isFinite);
  }

  measure(instance: Instance, settings: CollectionSettings, location: Location): boolean {
    const { path, size: sizeOf } = settings;
    try {
      let top = instance;
      let own = settings;
      for (let depth = 0; own.parent; depth++) {
        const parent = this.askParent(top, own);
        const next = parent && this.settingsOf(parent);
        if (!next) break;
        if (depth === MAX_PARENTS) throw new RangeError("Its parents form a circle.");
        top = parent;
        own = next;
      }
      const { layer } = own;
      const position = own.locate(top) as ArrayLike<number>;
      if (typeof position?.length !== "number") {
        throw new TypeError(`The position is ${show(position)}. Return [x, y].`);
      }
      const size = typeof sizeOf === "number" ? sizeOf : sizeOf(instance);
      if (position.length > this.axes) this.axes = position.length;
      const x = position[0];
      const y = position[1];
      const z = position.length > 2 ? position[2] : 0;
      if (Number.isFinite(x) && Number.isFinite(y) && Number.isFinite(z) && size >= 0) {
        location.layer = layer ? (layer(top) ?? null) : undefined;
        location.x = x;
        location.y = y;
        location.z = z;
        // The spatial index has room for no more.
        location.size = Math.fround(size);
        return true;
      }
      this.reporter.once(
        `an entity in "${path}" is hidden, because its position is not finite or its size is not a number from 0 up.`,
        `It is at (${Array.from(position).map(String).join(", ")}) with size ${size}.`,
      );
    } catch (cause) {
      this.reporter.once(
        `an entity in "${path}" is hidden, because its position, size${settings.parent ? ", parent" : ""} or layer function threw.`,
        cause,
      );
    }
    return false;
  }

  parentOf({ instance, layout }: Entity): Entity | undefined {
    try {
      return this.world.entitiesOf(this.askParent(instance, layout.settings))[0];
    } catch {
      // Measuring it reports that.
      return undefined;
    }
  }

  childrenOf(instance: object): readonly number[] {
    if (!this.children) {
      this.children = new Map();
      for (const slot of this.computed.view()) {
        const parent = this.table.entities[slot] && this.parentOf(this.table.entity(slot))?.instance;
        if (parent && !this.children.get(parent)?.push(slot)) this.children.set(parent, [slot]);
      }
    }
    return this.children.get(instance) ?? [];
  }

  private askParent(instance: Instance, { parent }: CollectionSettings): Instance {
    const answer = parent?.(instance) ?? undefined;
    if (answer === undefined || treeOf(answer)) return answer;
    throw new TypeError(`Its parent is ${show(answer)}. Return an entity, or undefined.`);
  }

  /** Undefined for what is no entity, as a mount that has been deleted. */
  private settingsOf(instance: Instance): CollectionSettings | undefined {
    const { world } = this;
    const [entity] = world.entitiesOf(instance);
    const container = entity?.container ?? (this.isCapturing ? undefined : world.recentContainerOf(instance));
    return container && world.collections[collectionOf(container)];
  }

  private place(slot: number): void {
    const { table } = this;
    this.isPending[slot] = 0;
    this.placed.push(slot);
    // Only an entity without a place can be a deleted one, which spares the others a visit.
    if (Number.isNaN(table.places[slot * Place.Stride]) && !table.entity(slot).isAlive) return;
    const { settings } = table.layouts[slot];
    if (settings.isComputed) this.computed.push(slot);
    this.store(slot, this.measure(table.instances[slot] as Instance, settings, this.location));
  }

  /** Takes over what was last measured. */
  private store(slot: number, hasPlace: boolean): void {
    const { table, location } = this;
    const { places, hot } = table;
    const at = slot * Place.Stride;
    if (!hasPlace) {
      places[at] = Number.NaN;
      return;
    }
    storeLocation(places, at, location);
    table.layers[slot] = location.layer;
    if (hot[slot * Hot.Stride + Hot.Phase] >= 0) return;
    // From the entity alone: a counter would tell clients how many hidden ones were created.
    hot[slot * Hot.Stride + Hot.Phase] = hashOf(table.entity(slot).key ?? `${location.x} ${location.y}`) >>> 8;
  }
}
