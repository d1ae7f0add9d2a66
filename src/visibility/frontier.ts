/**
 * The fringe of an army's view. While everything moves slowly, an entity deep inside any one circle stays in view,
 * and the others can only meet the circles that they are close to. The result is the same as a scan's.
 */
import { type EntityTable, Place } from "../capture/entity-table.js";
import { grown, IntList } from "../tables/arrays.js";
import { Filed, type Grid } from "./cells.js";
import type { Viewpoint } from "./focus.js";
import { MIN_USES, PAUSE_PATCHES, SAFETY } from "./fringe.js";
import { Area, Reach } from "./reach.js";
import type { InterestSettings } from "./settings.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/** As a share of the room's radius. Clients get different ones up to twice this, so that they do not all scan at once. */
const MIN_MARGIN = 0.14;

/** The columns of `Frontier.circles`. */
enum Circle {
  X,
  Y,
  Z,
  Learn,
  Forget,
  Stride,
}

/** One client's list. */
export class Frontier {
  /** Undefined while there is no list. */
  viewpoints: readonly Viewpoint[] | undefined = undefined;
  /** For each viewpoint, as it was. */
  circles: Float64Array = new Float64Array(0);
  /** Each a slot, and the index of a viewpoint that is close to it. */
  readonly pairs = new IntList();
  layer: unknown = undefined;
  margin = 0.5;
  /** The index's `travel` when it was made, and the update that the client last looked after. */
  travel = 0.5;
  lookedAfter = 0;
  uses = 0;
  pause = 0;

  drop(): void {
    if (this.viewpoints && this.uses < MIN_USES) this.pause = PAUSE_PATCHES;
    this.viewpoints = undefined;
  }
}

export class FrontierKeeper {
  private readonly reach: Reach;
  private readonly around = new Area();
  private readonly close = new IntList();
  /** By row. */
  private isDeep: Uint8Array = new Uint8Array(0);

  constructor(
    private readonly table: EntityTable,
    private readonly settings: InterestSettings,
    private readonly index: SpatialIndex,
    private readonly sighting: Sighting,
  ) {
    this.reach = new Reach(settings);
  }

  /** Call after a scan. */
  list(frontier: Frontier, viewpoints: readonly Viewpoint[], phase: number): void {
    const { index, sighting, close } = this;
    const { layer } = viewpoints[0];
    const margin = this.settings.radius * MIN_MARGIN * (1 + (phase % 8) / 8);
    if (frontier.pause > 0) {
      frontier.pause--;
      return;
    }
    if (margin === Infinity || viewpoints.some((viewpoint) => viewpoint.layer !== layer)) return;
    Object.assign(frontier, { viewpoints, layer, margin, travel: index.travel, lookedAfter: index.updates, uses: 0 });
    frontier.circles = grown(frontier.circles, viewpoints.length * Circle.Stride);
    this.isDeep = grown(this.isDeep, sighting.count).fill(0, 0, sighting.count);
    close.length = 0;
    const grids = [...index.unlayered, ...index.gridsOf(layer)];
    viewpoints.forEach((viewpoint, i) => {
      const { learn, forget } = this.reach.set(viewpoint, undefined);
      frontier.circles.set([viewpoint.x, viewpoint.y, viewpoint.z, learn.radius, forget.radius], i * Circle.Stride);
      for (const grid of grids) this.listIn(grid, viewpoint, i, forget.radius, margin);
    });
    frontier.pairs.length = 0;
    for (let i = 0; i < close.length; i += 2) {
      const row = sighting.rowOf(close.items[i]);
      if (row >= 0 && this.isDeep[row] === 1) continue;
      frontier.pairs.push(close.items[i]);
      frontier.pairs.push(close.items[i + 1]);
    }
  }

  /** Whether nothing but the listed entities can have crossed the edge. */
  holds(frontier: Frontier, viewpoints: readonly Viewpoint[]): boolean {
    const { index } = this;
    const { circles, layer, margin, lookedAfter } = frontier;
    if (frontier.viewpoints !== viewpoints || index.continuousSince > lookedAfter) return false;
    const spare = margin * SAFETY - (index.travel - frontier.travel);
    for (let i = 0, at = 0; i < viewpoints.length; i++, at += Circle.Stride) {
      const moved = viewpoints[i].distanceSquared(circles[at], circles[at + Circle.Y], circles[at + Circle.Z]);
      if (!(spare > 0 && moved < spare * spare) || viewpoints[i].layer !== layer) return false;
    }
    return index.disturbances.count === 0 || this.isCalm(frontier, viewpoints.length);
  }

  /** In place of looking from each viewpoint. The known rows must all be marked and in range to begin with. */
  check(frontier: Frontier): void {
    const { sighting } = this;
    const { places } = this.table;
    const { marks, base, verdicts, distances, knownCount } = sighting;
    const { circles, pairs } = frontier;
    const { items, length } = pairs;
    const viewpoints = frontier.viewpoints as readonly Viewpoint[];
    frontier.uses++;
    frontier.lookedAfter = this.index.updates;
    for (let i = 0; i < length; i += 2) {
      const row = marks[items[i]] - base;
      if (row >= 0) verdicts[row] = Verdict.OutOfRange;
    }
    for (let i = 0; i < length; i += 2) {
      const slot = items[i];
      const at = slot * Place.Stride;
      const row = marks[slot] - base;
      const squared = viewpoints[items[i + 1]].distanceSquared(places[at], places[at + Place.Y], places[at + Place.Z]);
      const size = places[at + Place.Size];
      const reach = circles[items[i + 1] * Circle.Stride + (row < 0 ? Circle.Learn : Circle.Forget)] + size;
      if (squared > reach * reach) continue;
      if (row < 0) sighting.add(slot, Verdict.InRange, Math.sqrt(squared) - size);
      else if (row < knownCount) verdicts[row] = Verdict.InRange;
      else distances[row] = Math.min(distances[row], Math.sqrt(squared) - size);
    }
  }

  private listIn(grid: Grid, viewpoint: Viewpoint, eye: number, forget: number, margin: number): void {
    const { index, close, isDeep } = this;
    const count = index.search(grid, viewpoint.x, viewpoint.y, viewpoint.z, forget + margin);
    const { found } = index;
    const { coordinates, sizes, slots } = index.store;
    const { marks, base } = this.sighting;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const slot = slots[2 * at + Filed.Slot];
      const row = marks[slot] - base;
      if (row >= 0 && isDeep[row] === 1) continue;
      const squared = viewpoint.distanceSquared(coordinates[at], coordinates[at + Filed.Y], coordinates[at + Filed.Z]);
      if (row >= 0 && Math.sqrt(squared) - sizes[2 * at + Filed.Size] <= forget - margin) {
        isDeep[row] = 1;
      } else {
        close.push(slot);
        close.push(eye);
      }
    }
  }

  /** Whether nothing has come, gone or jumped in a circle around all the circles. */
  private isCalm({ circles, layer, margin }: Frontier, count: number): boolean {
    const { index } = this;
    const centre = [0, 0, 0];
    const end = count * Circle.Stride;
    for (let at = 0; at < end; at += Circle.Stride) {
      for (let axis = 0; axis < 3; axis++) centre[axis] += circles[at + axis] / count;
    }
    const { around } = this;
    around.radius = 0;
    for (let at = 0; at < end; at += Circle.Stride) {
      const offset = Math.hypot(...centre.map((middle, axis) => circles[at + axis] - middle));
      around.radius = Math.max(around.radius, offset + circles[at + Circle.Forget] + 2 * margin);
    }
    const isCalm = (grid: Grid): boolean =>
      index.searchDisturbances(grid, centre[0], centre[1], centre[2], around) === 0;
    return index.unlayered.every(isCalm) && index.gridsOf(layer).every(isCalm);
  }
}
