/**
 * This folder owns the answers to the game's questions: `near`, `viewersOf`, `known` and the hooks. It takes the model
 * and the known lists, which it only reads. It gives entities and clients, as the game's own objects.
 */

import { treeOf } from "../colyseus/schema/instances.js";
import { Location } from "../model/location.js";
import { failure, show } from "../model/report.js";
import type { World } from "../model/world.js";
import { CellRecord, type Grid } from "../spatial/cells.js";
import type { SpatialIndex } from "../spatial/spatial-index.js";
import { isPoint, layerOf } from "../viewers/watchlist.js";
import { ChangeWatch } from "./change-watch.js";
import { CurrentIndex } from "./current-index.js";
import { Ranking } from "./ranking.js";

/** Answers `near` from the state as it is now. */
export class Neighbours {
  private index: CurrentIndex | undefined = undefined;
  private changes: ChangeWatch | undefined = undefined;
  private readonly origin = new Location();
  private readonly ranking = new Ranking();

  constructor(
    private readonly world: World,
    private readonly roomIndex: SpatialIndex,
  ) {}

  near(at: object, radius: number, path: string | undefined): object[] {
    if (typeof radius !== "number" || !(radius >= 0)) {
      throw failure(`near() got the radius ${show(radius)}. Pass a number from 0 up.`);
    }
    const { world, ranking } = this;
    const collection = path === undefined ? -1 : this.collectionAt(path);
    this.index ??= new CurrentIndex(world, this.roomIndex.cellSize);
    const { index } = this;
    this.roomIndex.follower = index;
    index.hash.fit(this.roomIndex.cellSize);
    if (!this.changes?.isCurrent) this.changes = new ChangeWatch(world, index);
    this.changes.update();
    if (!this.locate(at, index, this.changes)) return [];

    this.search(index, radius, collection);
    let hasMoved = false;
    for (let i = 0; world.placement.hasComputed && i < ranking.length; i++)
      if (index.askFunctions(ranking.ids[i])) hasMoved = true;
    if (hasMoved) this.search(index, radius, collection);

    const sorted = ranking.sort();
    const { ids, length } = ranking;
    const near = new Array<object>(length);
    let count = 0;
    for (let i = 0, last = -1; i < length; i++) {
      const id = ids[sorted[i]];
      const instance = index.instanceOf(id);
      // A search may list an entity twice.
      if (instance !== at && id !== last) near[count++] = instance;
      last = id;
    }
    while (near.length > count) near.pop();
    return this.changes.hasDoubles || world.hasDoubles ? [...new Set(near)] : near;
  }

  private collectionAt(path: string): number {
    const { collections } = this.world;
    for (let i = 0; i < collections.length; i++) if (collections[i].path === path) return i;
    const paths = collections.map((collection) => `"${collection.path}"`).join(", ");
    throw failure(`near() got the collection ${show(path)}. Pass one of ${paths}, or nothing.`);
  }

  /** Sets `origin`. Returns false for an entity without a position. */
  private locate(at: object, index: CurrentIndex, changes: ChangeWatch): boolean {
    const { world, origin } = this;
    const tree = treeOf(at);
    if (tree) {
      const id = changes.newcomers.get(tree)?.[0] ?? world.entitiesOf(at)[0]?.slot;
      const collection = id === undefined ? world.collectionFor(at) : index.collectionOf(id);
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

  private search(index: CurrentIndex, radius: number, collection: number): void {
    const { hash } = index;
    const { layer } = this.origin;
    index.file();
    this.ranking.length = 0;
    for (const grid of hash.unlayered) this.searchGrid(index, grid, radius, collection);
    for (const grid of layer === undefined ? hash.layeredGrids() : hash.gridsOf(layer))
      this.searchGrid(index, grid, radius, collection);
  }

  private searchGrid(index: CurrentIndex, grid: Grid, radius: number, collection: number): void {
    const { ranking } = this;
    const { x, y, z } = this.origin;
    const count = index.hash.search(grid, x, y, z, radius);
    ranking.reserve(ranking.length + count);
    const { ids, distances } = ranking;
    const { found, store } = index.hash;
    const { coordinates, sizes, slots } = store;
    let { length } = ranking;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const id = slots[2 * at + CellRecord.Slot];
      if (collection >= 0 && index.collectionOf(id) !== collection) continue;
      const dx = coordinates[at] - x;
      const dy = coordinates[at + CellRecord.Y] - y;
      const dz = coordinates[at + CellRecord.Z] - z;
      distances[length] = Math.sqrt(dx * dx + dy * dy + dz * dz) - sizes[2 * at + CellRecord.Size];
      ids[length++] = id;
    }
    ranking.length = length;
  }
}
