import type { World } from "../capture/world.js";
import { grown } from "../tables/arrays.js";
import { MAX_WANTED, wanted } from "../tables/prefetch.js";
import { Filed } from "./cells.js";
import type { ClientView } from "./client-view.js";
import type { Viewpoint } from "./focus.js";
import type { Area } from "./reach.js";
import type { Rules } from "./rules.js";
import type { InterestSettings } from "./settings.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/**
 * Applies the rules to what a viewpoint has in range. Each rule has a short loop of its own, in which the CPU can
 * wait for several of the game's objects at once. Each loop leaves in the index's `found` what goes on to the next.
 */
export class Lookout {
  /** By position in `found`. */
  private isAllowed: Uint8Array = new Uint8Array(0);

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly index: SpatialIndex,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {}

  /** For `count` records that the index has found, some perhaps out of reach. Without `learn` none enters, and without `forgets` none leaves. */
  judge(
    view: ClientView,
    viewpoint: Viewpoint,
    count: number,
    learn: Area | undefined,
    forget: Area,
    forgets: boolean,
  ): void {
    const { rules, index, sighting } = this;
    const { fieldOfView } = rules;
    let left = fieldOfView.isNarrow ? fieldOfView.sift(index.found, count, index.store, viewpoint, sighting) : count;
    left = this.keepUndecided(viewpoint, left, learn, forget, forgets);
    if (this.world.isGuarded || this.settings.visible) left = this.keepAllowed(view, viewpoint, left);
    this.lookAt(viewpoint, left);
  }

  /** Also measures those that have a row. */
  private keepUndecided(
    { x, y, z }: Viewpoint,
    count: number,
    learn: Area | undefined,
    forget: Area,
    forgets: boolean,
  ): number {
    const { found } = this.index;
    const { coordinates, sizes, slots } = this.index.store;
    const { marks, base, verdicts, distances, survivorsEnd } = this.sighting;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const dx = coordinates[at] - x;
      const dy = coordinates[at | Filed.Y] - y;
      const dz = coordinates[at | Filed.Z] - z;
      const size = sizes[(at << 1) | Filed.Size];
      const row = (marks[slots[(at << 1) | Filed.Slot]] - base) | 0;
      if (row >= 0) {
        if (!forget.contains(dx, dy, dz, size)) continue;
        const distance = Math.sqrt(dx * dx + dy * dy + dz * dz) - size;
        if (distance < distances[row]) distances[row] = distance;
        if (forgets && row < survivorsEnd && verdicts[row] > Verdict.InRange) found[kept++] = at;
      } else if (learn?.contains(dx, dy, dz, size)) {
        found[kept++] = at;
      }
    }
    return kept;
  }

  /** Asks `@view` and `visible`. */
  private keepAllowed(view: ClientView, viewpoint: Viewpoint, count: number): number {
    this.isAllowed = grown(this.isAllowed, count);
    const { rules, isAllowed } = this;
    const { found } = this.index;
    const { slots } = this.index.store;
    const { table, isGuarded } = this.world;
    const { instances } = table;
    const asks = !!this.settings.visible;
    for (let first = 0; first < count; first += MAX_WANTED) {
      const size = Math.min(count - first, MAX_WANTED);
      for (let i = 0; i < size; i++) wanted[i] = slots[(found[first + i] << 1) | Filed.Slot];
      this.world.lanes.prefetchInstances(size);
    }
    for (let i = 0; i < count; i++) {
      const slot = slots[(found[i] << 1) | Filed.Slot];
      if (isGuarded && rules.forbid(view, slot) !== undefined) isAllowed[i] = 0;
      else isAllowed[i] = asks ? +rules.isVisible(view, instances[slot], viewpoint) : 1;
    }
    const { marks, base, verdicts } = this.sighting;
    let kept = 0;
    for (let i = 0; i < count; i++) {
      if (isAllowed[i] !== 0) {
        found[kept++] = found[i];
        continue;
      }
      const row = marks[slots[(found[i] << 1) | Filed.Slot]] - base;
      if (row >= 0) verdicts[row] = Math.min(verdicts[row], Verdict.NotVisible);
    }
    return kept;
  }

  /** The cone and the walls. */
  private lookAt(viewpoint: Viewpoint, count: number): void {
    const { rules, sighting } = this;
    const { found } = this.index;
    const { coordinates, sizes, slots } = this.index.store;
    const { marks, base, verdicts } = sighting;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const x = coordinates[at];
      const y = coordinates[at | Filed.Y];
      const z = coordinates[at | Filed.Z];
      const size = sizes[(at << 1) | Filed.Size];
      const slot = slots[(at << 1) | Filed.Slot];
      const verdict = rules.passSight(viewpoint, x, y, z, size);
      const row = (marks[slot] - base) | 0;
      if (row >= 0) verdicts[row] = Math.min(verdicts[row], verdict);
      else if (verdict === Verdict.InRange)
        sighting.add(slot, verdict, Math.sqrt(viewpoint.distanceSquared(x, y, z)) - size);
    }
  }
}
