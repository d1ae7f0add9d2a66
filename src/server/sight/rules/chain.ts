import type { World } from "../../model/world.js";
import { CellRecord, type Grid } from "../../spatial/cells.js";
import type { SpatialIndex } from "../../spatial/spatial-index.js";
import { MAX_WANTED, wanted } from "../../tables/prefetch.js";
import type { Viewpoint } from "../../viewers/focus.js";
import { type Area, Reach } from "../../viewers/reach.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import { Candidates } from "./candidates.js";
import type { Filter } from "./filters.js";
import { Verdict } from "./verdicts.js";

/** As `Candidate.ToBeat`, for an entity that is of no use if anything hides it. */
export const ONLY_IN_RANGE: Verdict = Verdict.InRange + 1;

/** A client or a group: it keeps the best verdict that any of its viewpoints gives an entity. */
export interface Observer {
  /** Takes what a search has found. Without filters all of it is in range, and otherwise it lists the candidates. */
  offer(chain: Chain, count: number, candidates: Candidates | undefined): void;
  /** Takes the candidates' verdicts. */
  accept(chain: Chain, candidates: Candidates): void;
}

/** Takes what one viewpoint has in range through the filters, to an observer. */
export class Chain {
  readonly candidates: Candidates;
  /** That of the search at hand. */
  viewpoint!: Viewpoint;
  /** While set, by collection: how far the entities of one with a limit are searched for at most. */
  horizons: Float64Array | undefined = undefined;
  private readonly reach: Reach;

  constructor(
    private readonly world: World,
    settings: InterestSettings,
    /** Its `found` has what the search at hand found within the forget radius. */
    readonly index: SpatialIndex,
  ) {
    this.reach = new Reach(settings);
    this.candidates = new Candidates(index.store);
  }

  look(observer: Observer, viewpoint: Viewpoint, filters: readonly Filter[], view: ClientView): void {
    const { index, candidates } = this;
    const grids = index.gridsSeenFrom(viewpoint.layer);
    this.viewpoint = viewpoint;
    for (let i = 0; i < grids.length; i++) {
      const count = this.search(grids[i]);
      if (filters.length > 0) candidates.reserve(count);
      observer.offer(this, count, filters.length > 0 ? candidates : undefined);
      if (candidates.end > 0) this.run(observer, viewpoint, filters, view, true);
    }
  }

  /** Takes the candidates through the filters, and empties them. `areFresh` says that none has a verdict yet. */
  run(observer: Observer, viewpoint: Viewpoint, filters: readonly Filter[], view: ClientView, areFresh: boolean): void {
    const { candidates } = this;
    for (let i = 0; i < filters.length; i++) {
      if (i === 0 && areFresh) candidates.askAll(filters[i].verdict);
      else candidates.ask(filters[i].verdict);
      const { exempt } = filters[i];
      if (exempt) candidates.exempt(this.world.table.layouts, exempt);
      if (filters[i].isPersonal && this.world.table.outgrowsCache) this.prefetchAsked();
      if (candidates.askedCount > 0) filters[i].judge(candidates, viewpoint, view);
    }
    observer.accept(this, candidates);
    candidates.end = 0;
  }

  /** For a record that the search at hand has found: whether it is near enough to enter. */
  mayEnter(record: number): boolean {
    return this.isWithin(this.reach.learn, record);
  }

  private isWithin(area: Area, record: number): boolean {
    const { coordinates, sizes } = this.index.store;
    const { x, y, z } = this.viewpoint;
    const size = sizes[(record << 1) | CellRecord.Size];
    return area.contains(
      coordinates[record] - x,
      coordinates[record | CellRecord.Y] - y,
      coordinates[record | CellRecord.Z] - z,
      size,
    );
  }

  private search(grid: Grid): number {
    const { forget } = this.reach.set(this.viewpoint, grid.radius);
    const horizon = this.horizons && grid.limited >= 0 ? this.horizons[grid.limited] : Infinity;
    const isNarrowed = horizon < (forget.isBox ? Math.max(forget.halfWidth, forget.halfHeight) : forget.radius);
    const { x, y, z } = this.viewpoint;
    const count = isNarrowed
      ? this.index.search(grid, x, y, z, horizon, this.index.updates)
      : this.index.searchRoughly(grid, this.viewpoint, forget);
    if (grid.largestSize === 0 && !forget.isBox) return count;
    const { found } = this.index;
    let kept = 0;
    for (let i = 0; i < count; i++) if (this.isWithin(forget, found[i])) found[kept++] = found[i];
    return kept;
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
