/** The rules that hide an entity which a viewpoint has in range. A new one is a filter in `listFilters`, and a `Verdict`. */

import type { Instance } from "../../colyseus/schema/instances.js";
import { show } from "../../model/report.js";
import type { World } from "../../model/world.js";
import { DOUBLE } from "../../tables/arrays.js";
import type { Viewpoint } from "../../viewers/focus.js";
import type { Cone, InterestSettings, Walls } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import { Verdict } from "./verdicts.js";
import { isLineClear } from "./walls.js";

/** What a filter is asked about. */
export interface Subject {
  readonly x: number;
  readonly y: number;
  readonly z: number;
  readonly size: number;
  /** -1 for what is not in the entity table: an instance, or without one a bare place. */
  readonly slot: number;
  readonly instance?: Instance;
}

export interface Filter {
  /** For what it hides. Where several hide an entity, the highest counts, so they may be asked in any order. */
  readonly verdict: Verdict;
  /** Whether it depends on the viewer. Then each member of a group asks it, and gives it no position. */
  readonly isPersonal: boolean;
  /** For a personal one: lets a member ask once, and not for each of the group's viewpoints. */
  readonly ignoresViewpoint?: boolean;
  /** Called before each run of `passes`. Returns false if it hides nothing from there. */
  aim?(viewpoint: Viewpoint): boolean;
  passes(subject: Subject, viewpoint: Viewpoint, view: ClientView): boolean;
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
    walls && wallFilter(world, walls),
  ].filter((filter) => !!filter);
}

function grantFilter(rules: Rules): Filter {
  return {
    verdict: Verdict.NotVisible,
    isPersonal: true,
    ignoresViewpoint: true,
    passes: ({ slot }, _viewpoint, view) => slot < 0 || rules.forbid(view, slot) === undefined,
  };
}

function visibleFilter({ table }: World, rules: Rules): Filter {
  return {
    verdict: Verdict.NotVisible,
    isPersonal: true,
    passes(subject, viewpoint, view) {
      const instance = subject.slot < 0 ? subject.instance : table.instances[subject.slot];
      return !instance || rules.isVisible(view, instance, viewpoint);
    },
  };
}

function coneFilter({ reporter }: World, cone: Cone): Filter {
  const { angle, exceptWithin } = cone;
  const cosine = angle < 2 * Math.PI ? Math.cos(angle / 2) : -1;
  const sine = angle < 2 * Math.PI ? Math.sin(angle / 2) : 0;
  const ahead = { x: DOUBLE, y: DOUBLE };
  return {
    verdict: Verdict.OutsideFieldOfView,
    isPersonal: false,
    aim({ slot, target }) {
      if (slot < 0) return false;
      try {
        const heading = cone.heading(target);
        if (!Number.isFinite(heading)) throw new TypeError(`It is ${show(heading)}.`);
        ahead.x = Math.cos(heading as number);
        ahead.y = Math.sin(heading as number);
      } catch (cause) {
        reporter.once("a followed entity's heading is not finite, so its field of view is empty.", cause);
        ahead.x = ahead.y = Number.NaN;
      }
      return true;
    },
    // Whether the cone reaches the entity's edge, without a branch to mispredict.
    passes({ x, y, z, size }, viewpoint) {
      const dx = x - viewpoint.x;
      const dy = y - viewpoint.y;
      const dz = z - viewpoint.z;
      const along = dx * ahead.x + dy * ahead.y;
      const across = Math.abs(dy * ahead.x - dx * ahead.y);
      const flat = dx * dx + dy * dy;
      const near = exceptWithin + size;
      const touchesSide = +(across * cosine - along * sine <= size);
      // The lines along the sides of a narrow cone go on behind its tip.
      const isAhead = +(along * cosine + across * sine >= 0) | +(cosine <= 0);
      return ((touchesSide & isAhead) | +(flat + dz * dz <= near * near) | +(flat <= size * size)) !== 0;
    },
  };
}

function wallFilter({ reporter }: World, walls: Walls): Filter {
  return {
    verdict: Verdict.NoLineOfSight,
    isPersonal: false,
    passes({ x, y }, viewpoint) {
      try {
        return isLineClear(walls, viewpoint.x, viewpoint.y, x, y);
      } catch (cause) {
        reporter.once("the lineOfSight.blocked function threw, so that tile counts as a wall.", cause);
        return false;
      }
    },
  };
}
