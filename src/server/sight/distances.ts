import { Place } from "../model/entity-table.js";
import type { World } from "../model/world.js";
import type { ClientView } from "./client-view.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Scanner } from "./scanner.js";
import type { Sighting } from "./sighting.js";

/** With more viewpoints, each has so few of the known entities around it that the index finds them sooner. */
const MAX_DIRECT_VIEWPOINTS = 4;

/** Measures how far the known entities are, which only tiers and a tight budget ask. */
export class Distances {
  constructor(
    private readonly world: World,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
    private readonly scanner: Scanner,
  ) {}

  /** For all that the client at hand knows. */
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
    const isDirect = groups.length === 0 && focus.viewpoints.length <= MAX_DIRECT_VIEWPOINTS;
    if (!isDirect && !sighting.isMeasuredInRange) this.scanner.measureInRange(view);
    const isMeasured = sighting.isMeasuredInRange && (!isDirect || !!focus.loneViewpoint);
    const viewpoint = isDirect && !this.world.placement.hasLayers ? focus.loneViewpoint : undefined;
    const { places } = this.world.table;
    const { pairs } = known;
    for (let i = 0; i < count; i++) {
      const row = rows ? rows[i] : i;
      if (verdicts[row] === Verdict.Followed) distances[row] = 0;
      else if (isMeasured && distances[row] < Infinity) continue;
      else if (!viewpoint) distances[row] = this.rules.distance(view, known.slot(row));
      else {
        const at = pairs[row << 2] << 2;
        const squared = viewpoint.distanceSquared(places[at], places[at | Place.Y], places[at | Place.Z]);
        distances[row] = squared < Infinity ? Math.sqrt(squared) - places[at | Place.Size] : Infinity;
      }
    }
  }
}
