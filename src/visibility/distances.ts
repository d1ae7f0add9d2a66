import { Place } from "../capture/entity-table.js";
import type { World } from "../capture/world.js";
import { Filed, type Grid } from "./cells.js";
import type { ClientView } from "./client-view.js";
import type { Viewpoint } from "./focus.js";
import { type GroupSight, type GroupSurveyor, Seen } from "./group-sight.js";
import { Pair } from "./known-list.js";
import { Reach } from "./reach.js";
import type { Rules } from "./rules.js";
import type { InterestSettings } from "./settings.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/** With more viewpoints, each has so few of the known entities around it that the index finds them sooner. */
const MAX_DIRECT_VIEWPOINTS = 4;

/** Measures how far the known entities are, which only tiers and a tight budget ask. */
export class Distances {
  private readonly reach: Reach;

  constructor(
    private readonly world: World,
    settings: InterestSettings,
    private readonly index: SpatialIndex,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
    private readonly surveyor: GroupSurveyor,
  ) {
    this.reach = new Reach(settings);
  }

  /** For the client at hand, unless it is done already. */
  measure(view: ClientView): void {
    const { sighting, index } = this;
    if (sighting.hasDistances) return;
    sighting.hasDistances = true;
    const { known, groups } = view;
    const { viewpoints } = view.focus;
    const { distances, verdicts } = sighting;
    if (!sighting.isMeasuredInRange) {
      distances.fill(Infinity, 0, known.length);
      if (groups.length === 0 && viewpoints.length <= MAX_DIRECT_VIEWPOINTS) {
        for (let i = 0; i < viewpoints.length; i++) this.toAll(view, viewpoints[i]);
        return;
      }
      sighting.markKnown();
      for (const viewpoint of viewpoints) {
        for (const grid of index.unlayered) this.toNear(viewpoint, grid);
        for (const grid of index.gridsOf(viewpoint.layer)) this.toNear(viewpoint, grid);
      }
    }
    for (const group of groups) this.fromGroup(group);
    for (let row = 0; row < known.length; row++) {
      if (verdicts[row] === Verdict.Followed) distances[row] = 0;
      else if (distances[row] === Infinity) distances[row] = this.rules.distance(view, known.slot(row));
    }
  }

  /** For the first `count` of `rows` at least. */
  measureRows(view: ClientView, rows: Int32Array, count: number): void {
    const viewpoint = view.groups.length === 0 ? view.loneViewpoint : undefined;
    if (!viewpoint || this.sighting.hasDistances || this.sighting.isMeasuredInRange) {
      this.measure(view);
      return;
    }
    const { x, y, z, layer } = viewpoint;
    const { pairs } = view.known;
    const { distances, verdicts } = this.sighting;
    const { places, layers } = this.world.table;
    const { hasLayers } = this.world.placement;
    for (let i = 0; i < count; i++) {
      const row = rows[i];
      const slot = pairs[row << 2];
      const at = slot << 2;
      const dx = places[at] - x;
      const dy = places[at | Place.Y] - y;
      const dz = places[at | Place.Z] - z;
      const distance = Math.sqrt(dx * dx + dy * dy + dz * dz) - places[at | Place.Size];
      const isOnLayer = !hasLayers || layers[slot] === undefined || layers[slot] === layer;
      distances[row] = verdicts[row] === Verdict.Followed ? 0 : isOnLayer && distance < Infinity ? distance : Infinity;
    }
  }

  private toAll({ known: { pairs, length } }: ClientView, { x, y, z, layer }: Viewpoint): void {
    const { distances, verdicts } = this.sighting;
    const { places, layers } = this.world.table;
    for (let row = 0; row < length; row++) {
      const slot = pairs[row * Pair.Stride];
      const at = slot * Place.Stride;
      const dx = places[at] - x;
      const dy = places[at + Place.Y] - y;
      const dz = places[at + Place.Z] - z;
      const distance = Math.sqrt(dx * dx + dy * dy + dz * dz) - places[at + Place.Size];
      if (verdicts[row] === Verdict.Followed) distances[row] = 0;
      else if (distance < distances[row] && (layers[slot] === undefined || layers[slot] === layer))
        distances[row] = distance;
    }
  }

  private toNear(viewpoint: Viewpoint, grid: Grid): void {
    const { index } = this;
    const count = index.searchAround(grid, viewpoint, this.reach.set(viewpoint, grid.radius).forget);
    const { coordinates, sizes, slots } = index.store;
    const { marks, base, distances, knownCount } = this.sighting;
    for (let i = 0; i < count; i++) {
      const at = index.found[i];
      const row = marks[slots[2 * at + Filed.Slot]] - base;
      if (row < 0 || row >= knownCount) continue;
      const squared = viewpoint.distanceSquared(coordinates[at], coordinates[at + Filed.Y], coordinates[at + Filed.Z]);
      distances[row] = Math.min(distances[row], Math.sqrt(squared) - sizes[2 * at + Filed.Size]);
    }
  }

  private fromGroup(group: GroupSight): void {
    this.surveyor.survey(group);
    const { marks, base, distances, knownCount } = this.sighting;
    const { items, length } = group.rows;
    for (let at = 0, i = 0; at < length; at += Seen.Stride, i++) {
      const row = marks[items[at]] - base;
      if (row >= 0 && row < knownCount) distances[row] = Math.min(distances[row], group.distances[i]);
    }
  }
}
