import { Place } from "../../model/entity-table.js";
import type { World } from "../../model/world.js";
import { CellRecord, type Grid } from "../../spatial/cells.js";
import type { SpatialIndex } from "../../spatial/spatial-index.js";
import { MAX_WANTED, wanted } from "../../tables/prefetch.js";
import type { Viewpoint } from "../../viewers/focus.js";
import { Reach } from "../../viewers/reach.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import { Candidate, Candidates } from "./candidates.js";
import type { Filter } from "./filters.js";
import { Verdict } from "./verdicts.js";

/** The answer to an offer for which a hidden entity is of no use. */
export const ONLY_IN_RANGE: Verdict = Verdict.InRange + 1;

/** A client or a group: it keeps the best verdict that any of its viewpoints gives an entity. */
export interface Observer {
  /** Where only distance decides, it may settle some of the index's `found` at once. Returns how many it has left. */
  confirm?(count: number): number;
  /** For each entity within the forget radius. Only a verdict below the result is of use, so `InRange` asks for none. */
  offer(slot: number, distance: number, mayEnter: boolean): Verdict;
  /** For each verdict that is of use. */
  accept(slot: number, distance: number, mayEnter: boolean, verdict: Verdict): void;
}

/** Takes what one viewpoint has in range through the filters, to an observer. */
export class Chain {
  private readonly reach: Reach;
  readonly candidates = new Candidates();

  constructor(
    private readonly world: World,
    settings: InterestSettings,
    private readonly index: SpatialIndex,
  ) {
    this.reach = new Reach(settings);
  }

  look(observer: Observer, viewpoint: Viewpoint, filters: readonly Filter[], view: ClientView): void {
    const { unlayered } = this.index;
    const layered = this.index.gridsOf(viewpoint.layer);
    for (let i = 0; i < unlayered.length; i++) this.search(observer, viewpoint, unlayered[i], filters.length > 0);
    for (let i = 0; i < layered.length; i++) this.search(observer, viewpoint, layered[i], filters.length > 0);
    this.run(observer, viewpoint, filters, view);
  }

  /** Takes the candidates through the filters, and empties them. */
  run(observer: Observer, viewpoint: Viewpoint, filters: readonly Filter[], view: ClientView): void {
    const { candidates } = this;
    for (let i = 0; i < filters.length; i++) {
      candidates.ask(filters[i].verdict);
      if (filters[i].isPersonal) this.prefetchAsked();
      if (candidates.askedCount > 0) filters[i].judge(candidates, viewpoint, view);
    }
    candidates.ask(Verdict.NotAnEntity);
    const { rows, distances, asked, askedCount } = candidates;
    for (let i = 0; i < askedCount; i++) {
      const at = asked[i];
      observer.accept(rows[at], distances[at], rows[at | Candidate.MayEnter] === 1, rows[at | Candidate.Verdict]);
    }
    candidates.end = 0;
  }

  private search(observer: Observer, viewpoint: Viewpoint, grid: Grid, hasFilters: boolean): void {
    const { forget } = this.reach.set(viewpoint, grid.radius);
    let count = this.index.searchRoughly(grid, viewpoint, forget);
    const isExact = grid.largestSize === 0 && !forget.isBox;
    if (isExact && !hasFilters && observer.confirm) count = observer.confirm(count);
    this.offerFound(observer, viewpoint, count, isExact, hasFilters);
  }

  /** A function of its own, so that V8 inlines all that it calls. A call would allocate for each fraction. */
  private offerFound(
    observer: Observer,
    viewpoint: Viewpoint,
    count: number,
    isExact: boolean,
    hasFilters: boolean,
  ): void {
    const { learn, forget } = this.reach;
    const { found } = this.index;
    const { coordinates, sizes, slots } = this.index.store;
    const { x, y, z } = viewpoint;
    const { candidates } = this;
    if (hasFilters) candidates.reserve(count);
    const { places } = candidates;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const dx = coordinates[at] - x;
      const dy = coordinates[at | CellRecord.Y] - y;
      const dz = coordinates[at | CellRecord.Z] - z;
      const size = sizes[(at << 1) | CellRecord.Size];
      if (!isExact && !forget.contains(dx, dy, dz, size)) continue;
      const slot = slots[(at << 1) | CellRecord.Slot];
      const distance = Math.sqrt(dx * dx + dy * dy + dz * dz) - size;
      const mayEnter = learn.contains(dx, dy, dz, size);
      const toBeat = observer.offer(slot, distance, mayEnter);
      if (toBeat <= Verdict.InRange) continue;
      if (!hasFilters) {
        observer.accept(slot, distance, mayEnter, Verdict.InRange);
        continue;
      }
      const added = candidates.add(slot, distance, mayEnter, Verdict.InRange, toBeat);
      places[added] = coordinates[at];
      places[added | Place.Y] = coordinates[at | CellRecord.Y];
      places[added | Place.Z] = coordinates[at | CellRecord.Z];
      places[added | Place.Size] = size;
    }
  }

  /** A personal filter reads the game's objects, for which the CPU can wait all at once. */
  private prefetchAsked(): void {
    const { rows, asked, askedCount } = this.candidates;
    for (let first = 0; first < askedCount; first += MAX_WANTED) {
      const count = Math.min(askedCount - first, MAX_WANTED);
      for (let i = 0; i < count; i++) wanted[i] = rows[asked[first + i]];
      this.world.lanes.prefetchInstances(count);
    }
  }
}
