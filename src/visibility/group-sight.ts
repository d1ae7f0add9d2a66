import type { Entity } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { grown, IntList } from "../tables/arrays.js";
import { Filed, type Grid } from "./cells.js";
import { Focus, type Viewpoint } from "./focus.js";
import type { GroupState } from "./group.js";
import { Reach } from "./reach.js";
import type { InterestSettings } from "./settings.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/** The columns of `GroupSight.rows`: one row for each entity that any of the group's viewpoints has in range. */
export enum Seen {
  Slot,
  /** The best verdict of the cone and the walls, for a member that knows it. */
  Verdict,
  /** 1 if it is near enough to enter, and nothing is in the way. */
  MayEnter,
  /** Its latest glimpse, or -1. */
  Glimpse,
  Stride,
}

/** The columns of `GroupSight.glimpses`: what one viewpoint makes of one entity. */
export enum Glimpse {
  Viewpoint,
  Verdict,
  MayEnter,
  /** The entity's glimpse before this one, or -1. */
  Next,
  Stride,
}

/** The cone and the walls: the rules that need no viewer. */
interface SightRules {
  aim(viewpoint: Viewpoint): void;
  passSight(viewpoint: Viewpoint, x: number, y: number, z: number, size: number): Verdict;
}

/** What one group sees, before the rules that depend on the viewer. */
export class GroupSight {
  readonly rows = new IntList();
  distances: Float64Array = new Float64Array(0);
  /** Kept only for `visible`, which asks about each member and target. */
  readonly glimpses = new IntList();
  /** The entities that it followed before this patch. */
  formerly: readonly Entity[] = [];
  /** The captures that `focus` and `rows` are from, and the patch that last aged the viewpoints. */
  focusedAt = -1;
  surveyedAt = -1;
  agedIn = -1;

  constructor(readonly focus: Focus) {}
}

/** Works out each group's sight once, when its first member asks. */
export class GroupSurveyor {
  private readonly sights = new WeakMap<GroupState, GroupSight>();
  private readonly reach: Reach;
  /** By slot: its place in the rows of the group at hand, if that row has the slot. */
  private marks: Int32Array = new Int32Array(0);

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly index: SpatialIndex,
    private readonly rules: SightRules,
  ) {
    this.reach = new Reach(settings);
  }

  /** Brings the group's viewpoints up to date. */
  sightOf(group: GroupState, isPatchedByHand: boolean): GroupSight {
    const { world } = this;
    const { teleport, radius } = this.settings;
    let sight = this.sights.get(group);
    if (!sight) {
      sight = new GroupSight(new Focus(world, group, undefined));
      this.sights.set(group, sight);
    }
    if (sight.focusedAt === world.journals.capture) return sight;
    const { focus } = sight;
    const isNewPatch = sight.agedIn !== world.tick;
    if (isNewPatch) sight.formerly = focus.followed;
    // A group without members is not updated, and a deleted target's slot may have gone to another entity since.
    if (focus.followed.some(({ isAlive }) => !isAlive)) focus.invalidate();
    focus.update(teleport?.distance ?? Infinity, isNewPatch ? 1 : 0);
    focus.spread(radius, undefined, teleport?.isDefault && isPatchedByHand ? undefined : teleport);
    // A first member's full state is a step of the expansion, as it is for a viewer.
    if (sight.focusedAt >= 0) sight.agedIn = world.tick;
    sight.focusedAt = world.journals.capture;
    return sight;
  }

  survey(sight: GroupSight): void {
    const { index, world } = this;
    if (sight.surveyedAt === world.journals.capture) return;
    sight.surveyedAt = world.journals.capture;
    sight.rows.length = 0;
    sight.glimpses.length = 0;
    this.marks = grown(this.marks, world.table.entities.length);
    const { viewpoints } = sight.focus;
    for (let i = 0; i < viewpoints.length; i++) {
      const { unlayered } = index;
      const layered = index.gridsOf(viewpoints[i].layer);
      this.rules.aim(viewpoints[i]);
      for (let j = 0; j < unlayered.length; j++) this.look(sight, i, unlayered[j]);
      for (let j = 0; j < layered.length; j++) this.look(sight, i, layered[j]);
    }
  }

  private look(sight: GroupSight, eye: number, grid: Grid): void {
    const { index, rules, marks } = this;
    const { visible, cone, walls } = this.settings;
    const viewpoint = sight.focus.viewpoints[eye];
    const { x, y, z } = viewpoint;
    const { learn, forget } = this.reach.set(viewpoint, grid.radius);
    const count = index.searchAround(grid, viewpoint, forget);
    const { found, store } = index;
    const { coordinates, sizes, slots } = store;
    sight.rows.reserve(sight.rows.length + count * Seen.Stride);
    sight.distances = grown(sight.distances, Math.ceil(sight.rows.items.length / Seen.Stride));
    const { distances, glimpses } = sight;
    const rows = sight.rows.items;
    let end = sight.rows.length;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const dx = coordinates[at] - x;
      const dy = coordinates[at + Filed.Y] - y;
      const dz = coordinates[at + Filed.Z] - z;
      const size = sizes[2 * at + Filed.Size];
      const slot = slots[2 * at + Filed.Slot];
      const distance = Math.sqrt(dx * dx + dy * dy + dz * dz) - size;
      let row = marks[slot];
      if (row < end && rows[row] === slot) {
        distances[row >> 2] = Math.min(distances[row >> 2], distance);
        if (rows[row + Seen.MayEnter] === 1 && !visible) continue;
      } else {
        row = end;
        end += Seen.Stride;
        marks[slot] = row;
        rows[row] = slot;
        rows[row + Seen.Verdict] = Verdict.OutOfRange;
        rows[row + Seen.MayEnter] = 0;
        rows[row + Seen.Glimpse] = -1;
        distances[row >> 2] = distance;
      }
      const verdict =
        cone || walls
          ? rules.passSight(viewpoint, coordinates[at], coordinates[at + Filed.Y], coordinates[at + Filed.Z], size)
          : Verdict.InRange;
      const mayEnter = +(verdict === Verdict.InRange && learn.contains(dx, dy, dz, size));
      rows[row + Seen.Verdict] = Math.min(rows[row + Seen.Verdict], verdict);
      rows[row + Seen.MayEnter] |= mayEnter;
      if (!visible) continue;
      glimpses.push(eye);
      glimpses.push(verdict);
      glimpses.push(mayEnter);
      glimpses.push(rows[row + Seen.Glimpse]);
      rows[row + Seen.Glimpse] = glimpses.length - Glimpse.Stride;
    }
    sight.rows.length = end;
  }
}
