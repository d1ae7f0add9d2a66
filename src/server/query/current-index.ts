import { Place } from "../model/entity-table.js";
import { isStored, Location, storeLocation } from "../model/location.js";
import type { World } from "../model/world.js";
import { SpatialIndex } from "../spatial/spatial-index.js";
import { grown, IntList, type ReadonlyList } from "../tables/arrays.js";

/**
 * A second spatial hash, which runs ahead of the last capture. An early capture would alter ids, orders and journals,
 * and so the clients' bytes. An id is an entity's slot or, past the slots, stands for an instance that has come since.
 */
export class CurrentIndex {
  readonly hash: SpatialIndex;
  /** By id, in the form in which the hash reads the entity table. Of `entities` it reads only the length. */
  places: Float64Array = new Float64Array(0);
  readonly layers: unknown[] = [];
  readonly entities = this.layers;
  readonly layouts = [];

  private slots = 0;
  private readonly newcomers: { instance: object; collection: number }[] = [];
  /** The ids that their collection has lost since the last capture. */
  private readonly absent = new Set<number>();
  private readonly placed = new IntList();
  private readonly location = new Location();
  /** The ids that may differ from the entity table, or undefined if any may. */
  private unsure: IntList | undefined = undefined;

  constructor(
    private readonly world: World,
    cellSize: number,
  ) {
    this.hash = new SpatialIndex(this, { placed: this.placed, moved: new IntList() }, cellSize, []);
  }

  /** Goes back to the last capture. Only what differs is filed again. */
  reset(): void {
    const { table, placement } = this.world;
    this.slots = table.entities.length;
    this.newcomers.length = 0;
    this.absent.clear();
    this.reserve(this.slots);
    this.noteMoves(placement.placed);
    this.noteMoves(placement.moved);
    const { unsure } = this;
    this.unsure = undefined;
    if (unsure) for (let i = 0; i < unsure.length; i++) this.restore(unsure.items[i]);
    else for (let id = 0; id < this.layers.length; id++) this.restore(id);
    this.unsure = unsure ?? new IntList();
    this.unsure.length = 0;
  }

  /** For the slots that a capture has given another place. */
  noteMoves({ items, length }: ReadonlyList): void {
    const { unsure } = this;
    if (!unsure || unsure.length + length > this.slots) this.unsure = undefined;
    else for (let i = 0; i < length; i++) unsure.push(items[i]);
  }

  instanceOf(id: number): object {
    return id < this.slots ? (this.world.table.instances[id] as object) : this.newcomers[id - this.slots].instance;
  }

  collectionOf(id: number): number {
    return id < this.slots ? this.world.table.layouts[id].collection : this.newcomers[id - this.slots].collection;
  }

  /** Returns its id. */
  add(instance: object, collection: number): number {
    const count = this.slots + this.newcomers.push({ instance, collection });
    this.reserve(count);
    return count - 1;
  }

  isPresent(id: number): boolean {
    return this.absent.size === 0 || !this.absent.has(id);
  }

  /** Call `measure` next. */
  setPresent(id: number, isPresent: boolean): void {
    if (isPresent) this.absent.delete(id);
    else this.absent.add(id);
  }

  /** Reads an instance's place. Returns whether that has changed. */
  measure(id: number): boolean {
    const { placement, collections } = this.world;
    if (!this.isPresent(id)) return this.store(id, false);
    const instance = this.instanceOf(id);
    const hasChanged = this.store(id, placement.measure(instance, collections[this.collectionOf(id)], this.location));
    if (hasChanged && placement.hasParents) for (const slot of placement.childrenOf(instance)) this.measure(slot);
    return hasChanged;
  }

  /** The same if its collection has a function, which may read what no write reports. */
  askFunctions(id: number): boolean {
    return this.world.collections[this.collectionOf(id)].isComputed && this.measure(id);
  }

  /** Call before a search. */
  file(): void {
    if (this.placed.length > 0) this.hash.update();
  }

  private restore(id: number): void {
    const { places, layers } = this.world.table;
    const { location } = this;
    const at = id * Place.Stride;
    const hasPlace = id < this.slots && !Number.isNaN(places[at]);
    if (hasPlace) {
      location.x = places[at];
      location.y = places[at + Place.Y];
      location.z = places[at + Place.Z];
      location.size = places[at + Place.Size];
      location.layer = layers[id];
    }
    this.store(id, hasPlace);
  }

  private reserve(count: number): void {
    this.places = grown(this.places, count * Place.Stride);
    for (let id = this.layers.length; id < count; id++) {
      this.places[id * Place.Stride] = Number.NaN;
      this.layers.push(undefined);
    }
  }

  /** Takes over `location`. Returns whether that is a change. */
  private store(id: number, hasPlace: boolean): boolean {
    const { places, layers, location } = this;
    const at = id * Place.Stride;
    if (hasPlace ? isStored(places, at, location, layers[id]) : Number.isNaN(places[at])) return false;
    if (hasPlace) storeLocation(places, at, location);
    else places[at] = Number.NaN;
    layers[id] = hasPlace ? location.layer : undefined;
    this.placed.push(id);
    this.unsure?.push(id);

    return true;
  }
}
