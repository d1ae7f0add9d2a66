import { Location } from "../capture/placement.js";
import type { World } from "../capture/world.js";
import { treeOf } from "../host/instances.js";
import { failure, show } from "../host/report.js";
import { grown, IntList } from "../tables/arrays.js";
import { keyOfFloat, Sorter } from "../tables/sort.js";
import { Filed, type Grid } from "../visibility/cells.js";
import type { SpatialIndex } from "../visibility/spatial-index.js";
import { isPoint } from "../visibility/viewer.js";
import { Overlay } from "./overlay.js";

const MAX_QUERY = 1 << 30;

/** Answers `near` from the room's index, and from an overlay for what has changed since. */
export class Neighbours {
  private overlay: Overlay | undefined = undefined;
  private ids: Int32Array = new Int32Array(0);
  /** A search may list an entity twice. By slot, and after those by overlay id: the last query that took it. */
  private takenBy: Int32Array = new Int32Array(0);
  private query = 0;
  /** The index's own buffer may be in use, because `visible` may ask. */
  private found: Int32Array = new Int32Array(256);
  private readonly origin = new Location();
  /** The hits: each a position in `takenBy`, and a distance. */
  private readonly hits = new IntList();
  private distances: Float64Array = new Float64Array(256);
  private readonly order = new IntList();
  private readonly sorter = new Sorter();

  constructor(
    private readonly world: World,
    private readonly index: SpatialIndex,
  ) {}

  near(at: object, radius: number, path: string | undefined): object[] {
    if (typeof radius !== "number" || !(radius >= 0)) {
      throw failure(`near() got the radius ${show(radius)}. Pass a number from 0 up.`);
    }
    const collection = path === undefined ? -1 : this.collectionAt(path);
    const overlay = this.currentOverlay();
    if (!this.locate(at, overlay)) return [];

    const { instances, entities } = this.world.table;
    const slots = entities.length;
    this.takenBy = grown(this.takenBy, slots + overlay.entities.length);
    if (++this.query > MAX_QUERY) {
      this.takenBy.fill(0);
      this.query = 1;
    }
    this.hits.length = 0;
    this.searchLayers(this.index, radius, collection, undefined);
    if (overlay.entities.length > 0) this.searchLayers(overlay.index, radius, collection, overlay);

    const { items, length } = this.sorted();
    const hits = this.hits.items;
    const near: object[] = [];
    for (let i = 0; i < length; i++) {
      const hit = hits[items[i]];
      const instance = (hit < slots ? instances[hit] : overlay.entities[hit - slots]) as object;
      if (instance !== at) near.push(instance);
    }
    return overlay.hasDoubles || this.world.members.hasDoubles ? [...new Set(near)] : near;
  }

  private collectionAt(path: string): number {
    const { collections } = this.world;
    for (let i = 0; i < collections.length; i++) if (collections[i].path === path) return i;
    const paths = collections.map((collection) => `"${collection.path}"`).join(", ");
    throw failure(`near() got the collection ${show(path)}. Pass one of ${paths}, or nothing.`);
  }

  private currentOverlay(): Overlay {
    if (!this.overlay?.isCurrent) {
      this.ids = grown(this.ids, this.world.table.entities.length).fill(0);
      this.overlay = new Overlay(this.world, this.index.cellSize, this.ids);
    }
    this.overlay.update();
    return this.overlay;
  }

  /** Sets `origin`. Returns false for an entity without a position. */
  private locate(at: object, overlay: Overlay): boolean {
    const { world, origin } = this;
    const tree = treeOf(at);
    if (tree) {
      const slot = world.tracker.writes.slotOf(tree);
      const collection =
        overlay.collectionOfNewcomer(at) ??
        (slot >= 0 && world.table.instances[slot] === at
          ? world.table.layouts[slot].collection
          : (world.entitiesOf(at)[0]?.layout.collection ?? world.collectionFor(at)));
      if (collection >= 0) return world.placement.measure(at, world.collections[collection], origin);
    }
    if (!isPoint(at)) throw failure(`near() got ${show(at)}. Pass an entity, or a point such as { x: 0, y: 0 }.`);
    world.placement.checkDepth(at.z);
    origin.x = at.x;
    origin.y = at.y;
    origin.z = at.z ?? 0;
    origin.layer = at.layer;
    return true;
  }

  /** `overlay` is given for its own index. */
  private searchLayers(index: SpatialIndex, radius: number, collection: number, overlay: Overlay | undefined): void {
    const { layer } = this.origin;
    const { found, unlayered } = index;
    const layered = layer === undefined ? index.layeredGrids() : index.gridsOf(layer);
    index.found = this.found;
    for (let i = 0; i < unlayered.length; i++) this.search(index, unlayered[i], radius, collection, overlay);
    for (let i = 0; i < layered.length; i++) this.search(index, layered[i], radius, collection, overlay);
    this.found = index.found;
    index.found = found;
  }

  private search(index: SpatialIndex, grid: Grid, radius: number, collection: number, overlay?: Overlay): void {
    const { x, y, z } = this.origin;
    const count = index.search(grid, x, y, z, radius);
    this.hits.reserve(this.hits.length + count);
    this.distances = grown(this.distances, this.hits.length + count);
    const { ids, takenBy, query, distances } = this;
    const { items } = this.hits;
    const { found } = index;
    const { coordinates, sizes, slots } = index.store;
    const { layouts, entities } = this.world.table;
    const first = overlay ? entities.length : 0;
    let { length } = this.hits;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const slot = slots[2 * at + Filed.Slot];
      if (takenBy[first + slot] === query) continue;
      if (collection >= 0 && (overlay ? overlay.collections[slot] : layouts[slot].collection) !== collection) continue;
      takenBy[first + slot] = query;
      const dx = coordinates[at] - x;
      const dy = coordinates[at + Filed.Y] - y;
      const dz = coordinates[at + Filed.Z] - z;
      distances[length] = Math.sqrt(dx * dx + dy * dy + dz * dz) - sizes[2 * at + Filed.Size];
      items[length] = first + slot;
      length += overlay ? 1 : +(ids[slot] === 0);
    }
    this.hits.length = length;
  }

  /** The positions in `hits`, nearest first. */
  private sorted(): IntList {
    const { order, sorter, distances } = this;
    const { length } = this.hits;
    order.reserve(length);
    order.length = length;
    const { items } = order;
    for (let i = 0; i < length; i++) {
      items[i] = i;
      sorter.setKey(i, keyOfFloat(distances[i]));
    }
    sorter.sort(order);
    // The keys are rounded, which leaves a few neighbours to swap.
    for (let i = 1; i < length; i++) {
      const item = items[i];
      let at = i;
      for (; at > 0 && distances[items[at - 1]] > distances[item]; at--) items[at] = items[at - 1];
      items[at] = item;
    }
    return order;
  }
}
