import type { Capture } from "../capture/capture.js";
import { Location } from "../capture/location.js";
import { treeOf } from "../host/instances.js";
import { failure, show } from "../host/report.js";
import { grown } from "../tables/arrays.js";
import { Filed, type Grid } from "../visibility/cells.js";
import type { SpatialIndex } from "../visibility/spatial-index.js";
import { isPoint, layerOf } from "../visibility/watchlist.js";
import { Overlay } from "./overlay.js";
import { Ranking } from "./ranking.js";

const MAX_QUERY = 1 << 30;
/** From one query for this many entities, it pays to file them all in the overlay, and to search only that. */
const ENTITIES_PER_QUERY = 16;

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
  /** Its hits are positions in `takenBy`. */
  private readonly ranking = new Ranking();
  private queriesOfOverlay = 0;

  constructor(
    private readonly world: Capture,
    private readonly index: SpatialIndex,
  ) {}

  near(at: object, radius: number, path: string | undefined): object[] {
    if (typeof radius !== "number" || !(radius >= 0)) {
      throw failure(`near() got the radius ${show(radius)}. Pass a number from 0 up.`);
    }
    const collection = path === undefined ? -1 : this.collectionAt(path);
    const overlay = this.currentOverlay(radius);
    if (!this.locate(at, overlay)) return [];

    const { instances, entities } = this.world.table;
    const slots = entities.length;
    const { ranking } = this;
    this.rank(overlay, radius, collection);
    if (this.world.placement.hasComputed && this.recheckHits(overlay)) this.rank(overlay, radius, collection);

    ranking.sort();
    const { hits, length } = ranking;
    const near = new Array<object>(length);
    let count = 0;
    for (let i = 0; i < length; i++) {
      const hit = hits[i];
      const instance = (hit < slots ? instances[hit] : overlay.entities[hit - slots]) as object;
      if (instance !== at) near[count++] = instance;
    }
    while (near.length > count) near.pop();
    return overlay.hasDoubles || this.world.hasDoubles ? [...new Set(near)] : near;
  }

  private rank(overlay: Overlay, radius: number, collection: number): void {
    this.takenBy = grown(this.takenBy, this.world.table.entities.length + overlay.entities.length);
    if (++this.query > MAX_QUERY) {
      this.takenBy.fill(0);
      this.query = 1;
    }
    this.ranking.length = 0;
    if (!overlay.isComplete) this.searchLayers(this.index, radius, collection, undefined);
    if (overlay.entities.length > 0) this.searchLayers(overlay.index, radius, collection, overlay);
  }

  /** Returns whether a function has put any of those found elsewhere. */
  private recheckHits(overlay: Overlay): boolean {
    const { hits, length } = this.ranking;
    const slots = this.world.table.entities.length;
    let hasChanged = false;
    for (let i = 0; i < length; i++) {
      if (hits[i] < slots ? overlay.recheckSlot(hits[i]) : overlay.recheck(hits[i] - slots)) hasChanged = true;
    }
    if (hasChanged) overlay.update();
    return hasChanged;
  }

  private collectionAt(path: string): number {
    const { collections } = this.world;
    for (let i = 0; i < collections.length; i++) if (collections[i].path === path) return i;
    const paths = collections.map((collection) => `"${collection.path}"`).join(", ");
    throw failure(`near() got the collection ${show(path)}. Pass one of ${paths}, or nothing.`);
  }

  private currentOverlay(radius: number): Overlay {
    if (!this.overlay?.isCurrent) {
      this.ids = grown(this.ids, this.world.table.entities.length).fill(0);
      const { cellSize } = this.index;
      this.overlay = new Overlay(this.world, Math.max(cellSize / 2, Math.min(cellSize, 2 * radius)), this.ids);
      this.queriesOfOverlay = 0;
      if (this.world.placement.hasComputed) {
        // Deletions come first, so that no function is asked about an entity that is gone.
        this.overlay.update();
        for (let slot = 0; slot < this.world.table.entities.length; slot++) this.overlay.recheckSlot(slot);
      }
    }
    if (++this.queriesOfOverlay * ENTITIES_PER_QUERY > this.world.table.count) this.overlay.complete();
    this.overlay.update();
    return this.overlay;
  }

  /** Sets `origin`. Returns false for an entity without a position. */
  private locate(at: object, overlay: Overlay): boolean {
    const { world, origin } = this;
    const tree = treeOf(at);
    if (tree) {
      const slot = world.tracker.writes.slotOf(tree);
      const isWatched =
        slot >= 0 && world.table.instances[slot] === at && !world.table.layouts[slot].settings.isComputed;
      if (isWatched && overlay.recall(slot, origin)) return true;
      const collection =
        overlay.collectionOfNewcomer(at) ?? world.entitiesOf(at)[0]?.layout.collection ?? world.collectionFor(at);
      if (collection >= 0) return world.placement.measure(at, world.collections[collection], origin);
    }
    if (!isPoint(at)) throw failure(`near() got ${show(at)}. Pass an entity, or a point such as { x: 0, y: 0 }.`);
    world.placement.checkDepth(at.z);
    origin.x = at.x;
    origin.y = at.y;
    origin.z = at.z ?? 0;
    origin.layer = layerOf(at, world.placement.hasLayers, "near");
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
    const { ids, takenBy, query, ranking } = this;
    ranking.reserve(count);
    const { hits, distances } = ranking;
    const { found } = index;
    const { coordinates, sizes, slots } = index.store;
    const { layouts, entities } = this.world.table;
    const first = overlay ? entities.length : 0;
    let { length } = ranking;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const slot = slots[2 * at + Filed.Slot];
      if ((!overlay && ids[slot] !== 0) || takenBy[first + slot] === query) continue;
      if (collection >= 0 && (overlay ? overlay.collections[slot] : layouts[slot].collection) !== collection) continue;
      takenBy[first + slot] = query;
      const dx = coordinates[at] - x;
      const dy = coordinates[at + Filed.Y] - y;
      const dz = coordinates[at + Filed.Z] - z;
      distances[length] = Math.sqrt(dx * dx + dy * dy + dz * dz) - sizes[2 * at + Filed.Size];
      hits[length++] = first + slot;
    }
    ranking.length = length;
  }
}
