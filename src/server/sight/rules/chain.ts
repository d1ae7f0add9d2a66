import type { World } from "../../model/world.js";
import { CellRecord, type Grid } from "../../spatial/cells.js";
import type { SpatialIndex } from "../../spatial/spatial-index.js";
import { DOUBLE, IntList } from "../../tables/arrays.js";
import { MAX_WANTED, wanted } from "../../tables/prefetch.js";
import type { Viewpoint } from "../../viewers/focus.js";
import { Reach } from "../../viewers/reach.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import type { Filter, Subject } from "./filters.js";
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

class Candidate implements Subject {
  x = DOUBLE;
  y = DOUBLE;
  z = DOUBLE;
  size = DOUBLE;
  slot = 0;
  distance = DOUBLE;
  mayEnter = false;
  verdict = Verdict.InRange;
  /** What the observer answered to the offer. */
  toBeat = Verdict.InRange;
}

/** Takes what one viewpoint has in range through the filters, to an observer. */
export class Chain {
  private readonly reach: Reach;
  private readonly candidates: Candidate[] = [];
  /** Indexes of the candidates whose verdicts are still of use. */
  private readonly open = new IntList();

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

  /** Lists a candidate for the next `run`, with the verdict that it has so far. */
  add(slot: number, distance: number, mayEnter: boolean, verdict: Verdict, toBeat: Verdict): Candidate {
    const { candidates, open } = this;
    if (open.length === candidates.length) candidates.push(new Candidate());
    const candidate = candidates[open.length];
    open.push(open.length);
    candidate.slot = slot;
    candidate.distance = distance;
    candidate.mayEnter = mayEnter;
    candidate.verdict = verdict;
    candidate.toBeat = toBeat;
    return candidate;
  }

  run(observer: Observer, viewpoint: Viewpoint, filters: readonly Filter[], view: ClientView): void {
    const { candidates, open } = this;
    for (let i = 0; i < filters.length && open.length > 0; i++) {
      if (filters[i].aim?.(viewpoint) !== false) this.apply(filters[i], viewpoint, view);
    }
    for (let i = 0; i < open.length; i++) {
      const { slot, distance, mayEnter, verdict } = candidates[open.items[i]];
      observer.accept(slot, distance, mayEnter, verdict);
    }
    open.length = 0;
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
      const candidate = this.add(slot, distance, mayEnter, Verdict.InRange, toBeat);
      candidate.x = coordinates[at];
      candidate.y = coordinates[at | CellRecord.Y];
      candidate.z = coordinates[at | CellRecord.Z];
      candidate.size = size;
    }
  }

  private apply(filter: Filter, viewpoint: Viewpoint, view: ClientView): void {
    const { candidates, open } = this;
    const { items, length } = open;
    // A personal filter reads the game's objects, for which the CPU can wait all at once.
    for (let first = 0; filter.isPersonal && first < length; first += MAX_WANTED) {
      const count = Math.min(length - first, MAX_WANTED);
      for (let i = 0; i < count; i++) wanted[i] = candidates[items[first + i]].slot;
      this.world.lanes.prefetchInstances(count);
    }
    const { verdict } = filter;
    let kept = 0;
    for (let i = 0; i < length; i++) {
      const item = items[i];
      const candidate = candidates[item];
      const former = candidate.verdict;
      // What a filter answers cannot be predicted, so no branch depends on it.
      const hides = former < verdict ? +!filter.passes(candidate, viewpoint, view) : 0;
      candidate.verdict = former + hides * (verdict - former);
      items[kept] = item;
      kept += +(candidate.verdict < candidate.toBeat);
    }
    open.length = kept;
  }
}
