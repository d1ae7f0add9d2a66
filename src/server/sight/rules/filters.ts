/** The rules that hide an entity which a viewpoint has in range. A new one is a filter in `listFilters`, and a `Verdict`. */

import type { Instance } from "../../colyseus/schema/instances.js";
import type { Ignorable } from "../../model/layout/routes.js";
import { type Reporter, show } from "../../model/report.js";
import type { World } from "../../model/world.js";
import { CellRecord } from "../../spatial/cells.js";
import type { Viewpoint } from "../../viewers/focus.js";
import type { Cone, InterestSettings, RayTest, Tiles } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import type { Candidates } from "./candidates.js";
import { Candidate } from "./candidates.js";
import { Rays } from "./rays.js";
import { Verdict } from "./verdicts.js";
import { isClear } from "./walls.js";

export interface Filter {
  /** For what it hides. Where several hide an entity, the highest counts, so they may be asked in any order. */
  readonly verdict: Verdict;
  /** The name by which a collection `ignores` it, and by layout a 1 for those that do, if any. */
  readonly option?: Ignorable;
  readonly exempt?: Uint8Array;
  /** Whether it depends on the viewer, or is too costly for what no member needs. Each member of a group asks it, with no position. */
  readonly isPersonal: boolean;
  /** For a personal one: lets a member ask once, and not for each of the group's viewpoints. */
  readonly ignoresViewpoint?: boolean;
  /** Calls `answer` for each of the asked ones. Each filter has this loop, because a call for each takes 1.1x on `everything`. */
  judge(candidates: Candidates, viewpoint: Viewpoint, view: ClientView): void;
}

/** What the personal filters ask, as others do at any distance. */
interface Rules {
  forbid(view: ClientView, slot: number): Verdict | undefined;
  isVisible(view: ClientView, instance: Instance, viewpoint: Viewpoint): boolean;
}

/** Those that the room uses, the cheapest first. */
export function listFilters(world: World, { cone, visible, walls }: InterestSettings, rules: Rules): Filter[] {
  return [
    cone && coneFilter(world, cone),
    world.isGuarded && grantFilter(rules),
    visible && visibleFilter(world, rules),
    walls && ("test" in walls ? rayFilter(world, walls) : tileFilter(world, walls)),
  ]
    .filter((filter) => !!filter)
    .map((filter) => withExemptions(world, filter));
}

/** All filters get one shape, which keeps the chain's loop monomorphic. */
function withExemptions({ layouts }: World, { verdict, option, isPersonal, ignoresViewpoint, judge }: Filter): Filter {
  const exempt = Uint8Array.from(layouts.list, ({ settings }) => +(!!option && settings.ignores.includes(option)));
  return { verdict, option, exempt: exempt.includes(1) ? exempt : undefined, isPersonal, ignoresViewpoint, judge };
}

function grantFilter(rules: Rules): Filter {
  return {
    verdict: Verdict.NotVisible,
    isPersonal: true,
    ignoresViewpoint: true,
    judge(candidates, _viewpoint, view) {
      const { rows, asked, askedCount } = candidates;
      for (let i = 0; i < askedCount; i++) {
        const slot = rows[asked[i]];
        candidates.answer(asked[i], slot < 0 || rules.forbid(view, slot) === undefined);
      }
    },
  };
}

function visibleFilter({ table }: World, rules: Rules): Filter {
  return {
    verdict: Verdict.NotVisible,
    option: "visible",
    isPersonal: true,
    judge(candidates, viewpoint, view) {
      const { rows, asked, askedCount } = candidates;
      for (let i = 0; i < askedCount; i++) {
        const instance = rows[asked[i]] < 0 ? candidates.instance : table.instances[rows[asked[i]]];
        candidates.answer(asked[i], !instance || rules.isVisible(view, instance, viewpoint));
      }
    },
  };
}

function coneFilter({ reporter }: World, cone: Cone): Filter {
  const { angle, exceptWithin } = cone;
  const cosine = angle < 2 * Math.PI ? Math.cos(angle / 2) : -1;
  const sine = angle < 2 * Math.PI ? Math.sin(angle / 2) : 0;
  return {
    verdict: Verdict.OutsideFieldOfView,
    option: "fieldOfView",
    isPersonal: false,
    judge(candidates, { x, y, z, slot, target }) {
      if (slot < 0) return;
      const { rows, asked, askedCount } = candidates;
      const { coordinates, sizes } = candidates.store;
      const heading = headingOf(cone, target, reporter);
      const aheadX = Math.cos(heading);
      const aheadY = Math.sin(heading);
      // Whether the cone reaches the entity's edge, without a branch to mispredict.
      for (let i = 0; i < askedCount; i++) {
        const at = asked[i];
        const record = rows[at | Candidate.Record];
        const dx = coordinates[record] - x;
        const dy = coordinates[record | CellRecord.Y] - y;
        const dz = coordinates[record | CellRecord.Z] - z;
        const size = sizes[(record << 1) | CellRecord.Size];
        const along = dx * aheadX + dy * aheadY;
        const across = Math.abs(dy * aheadX - dx * aheadY);
        const flat = dx * dx + dy * dy;
        const near = exceptWithin + size;
        const touchesSide = +(across * cosine - along * sine <= size);
        // The lines along the sides of a narrow cone go on behind its tip.
        const isAhead = +(along * cosine + across * sine >= 0) | +(cosine <= 0);
        const isClose = +(flat + dz * dz <= near * near) | +(flat <= size * size);
        candidates.answerEither(at, ((touchesSide & isAhead) | isClose) !== 0);
      }
    },
  };
}

function headingOf(cone: Cone, target: object, reporter: Reporter): number {
  try {
    const heading = cone.heading(target);
    if (!Number.isFinite(heading)) throw new TypeError(`It is ${show(heading)}.`);
    return heading as number;
  } catch (cause) {
    reporter.once("a followed entity's heading is not finite, so its field of view is empty.", cause);
    return Number.NaN;
  }
}

function tileFilter({ reporter }: World, tiles: Tiles): Filter {
  return {
    verdict: Verdict.NoLineOfSight,
    option: "lineOfSight",
    isPersonal: false,
    judge(candidates, viewpoint) {
      const { rows, asked, askedCount } = candidates;
      const { coordinates, sizes } = candidates.store;
      for (let i = 0; i < askedCount; i++) {
        const at = asked[i];
        const record = rows[at | Candidate.Record];
        try {
          candidates.answer(at, isClear(tiles, viewpoint, coordinates, record, sizes[(record << 1) | CellRecord.Size]));
        } catch (cause) {
          reporter.once("the lineOfSight.blocked function threw, so that tile counts as a wall.", cause);
          candidates.answer(at, false);
        }
      }
    },
  };
}

function rayFilter(world: World, option: RayTest): Filter {
  const rays = new Rays(world, option);
  return {
    verdict: Verdict.NoLineOfSight,
    option: "lineOfSight",
    isPersonal: true,
    judge: (candidates, viewpoint) => rays.judge(candidates, viewpoint),
  };
}
