import { Place } from "../model/entity-table.js";
import { NONE } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { CellRecord } from "../spatial/cells.js";
import type { SpatialIndex } from "../spatial/spatial-index.js";
import type { InterestSettings } from "../viewers/settings.js";
import type { ClientView } from "./client-view.js";
import { Chain, type Observer } from "./rules/chain.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Sighting } from "./sighting.js";

/** With more viewpoints, each has so few of the known entities around it that the index finds them sooner. */
const MAX_DIRECT_VIEWPOINTS = 8;

/** Measures how far the entities of a sighting are, which only tiers, a budget and an expansion ask. */
export class Distances implements Observer {
  private readonly chain: Chain;

  constructor(
    private readonly world: World,
    settings: InterestSettings,
    index: SpatialIndex,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {
    this.chain = new Chain(world, settings, index);
  }

  /** For the rows that the client lacks. The order of far entities' entries must not tell how far away they are. */
  measureNew(view: ClientView): void {
    const { distances, verdicts, slots, knownCount, count } = this.sighting;
    for (let row = knownCount; row < count; row++) {
      if (verdicts[row] === Verdict.Far) distances[row] = Number.MAX_SAFE_INTEGER;
      else distances[row] = verdicts[row] === Verdict.Followed ? 0 : this.rules.distance(view, slots[row]);
    }
  }

  /** For all that the client knows. */
  measure(view: ClientView): void {
    this.measureRows(view, undefined, view.known.length);
    this.sighting.hasDistances = true;
  }

  /** For the first `count` of `rows` at least. */
  measureRows(view: ClientView, rows: Int32Array | undefined, count: number): void {
    const { sighting } = this;
    if (sighting.hasDistances) return;
    const { distances, verdicts } = sighting;
    const { known, groups, focus } = view;
    const viewpoint = groups.length === 0 && !this.world.placement.hasLayers ? focus.loneViewpoint : undefined;
    if (!viewpoint && view.foci.reduce((sum, { viewpoints }) => sum + viewpoints.length, 0) > MAX_DIRECT_VIEWPOINTS) {
      this.measureBySearch(view);
      return;
    }
    const { places } = this.world.table;
    const { pairs } = known;
    for (let i = 0; i < count; i++) {
      const row = rows ? rows[i] : i;
      if (verdicts[row] === Verdict.Followed) distances[row] = 0;
      else if (!viewpoint) distances[row] = this.rules.distance(view, pairs[row << 2]);
      else {
        const at = pairs[row << 2] << 2;
        const squared = viewpoint.distanceSquared(places[at], places[at | Place.Y], places[at | Place.Z]);
        distances[row] = squared < Infinity ? Math.sqrt(squared) - places[at | Place.Size] : Infinity;
      }
    }
  }

  offer({ index, viewpoint }: Chain, count: number): void {
    const { marks, base, distances, knownCount } = this.sighting;
    const { found } = index;
    const { coordinates, sizes, slots } = index.store;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const row = (marks[slots[(at << 1) | CellRecord.Slot]] - base) | 0;
      if (row < 0 || row >= knownCount) continue;
      const squared = viewpoint.distanceSquared(
        coordinates[at],
        coordinates[at | CellRecord.Y],
        coordinates[at | CellRecord.Z],
      );
      distances[row] = Math.min(distances[row], Math.sqrt(squared) - sizes[(at << 1) | CellRecord.Size]);
    }
  }

  accept(): void {}

  private measureBySearch(view: ClientView): void {
    const { sighting } = this;
    const { distances, verdicts, knownCount } = sighting;
    sighting.markKnown();
    distances.fill(Infinity, 0, knownCount);
    for (const { viewpoints } of view.foci)
      for (const viewpoint of viewpoints) this.chain.look(this, viewpoint, NONE, view);
    for (let row = 0; row < knownCount; row++) {
      if (verdicts[row] === Verdict.Followed) distances[row] = 0;
      else if (distances[row] === Infinity) distances[row] = this.rules.distance(view, view.known.slot(row));
    }
    sighting.hasDistances = true;
  }
}
