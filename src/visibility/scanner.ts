import { Place } from "../capture/entity-table.js";
import type { Entity } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { grown } from "../tables/arrays.js";
import { scatterValue } from "../tables/scatter.js";
import { Filed, type Grid } from "./cells.js";
import type { ClientView } from "./client-view.js";
import type { Viewpoint } from "./focus.js";
import { FringeKeeper } from "./fringe.js";
import { Frontier, FrontierKeeper } from "./frontier.js";
import { Glimpse, type GroupSight, type GroupSurveyor, Seen } from "./group-sight.js";
import type { KnownList } from "./known-list.js";
import { Lookout } from "./lookout.js";
import { type Area, Reach } from "./reach.js";
import type { Rules } from "./rules.js";
import type { InterestSettings } from "./settings.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Sweep } from "./sweep.js";
import { findEntering, findLeaving } from "./turnover.js";
import { Verdict } from "./verdicts.js";

/** More than these are likely to overlap. */
const MAX_LONE_VIEWPOINTS = 4;

/** Finds out what leaves and what may enter for one client. */
export class Scanner {
  private learns = true;
  private forgets = true;
  private readonly reach: Reach;
  private readonly sweep: Sweep;
  private readonly lookout: Lookout;
  private readonly fringes: FringeKeeper;
  private readonly frontiers: FrontierKeeper;
  /** Whether a collection has rules of its own for what is known. */
  private readonly hasOtherReasons: boolean;
  private readonly hasOwnRadii: boolean;
  private confirmed: Int32Array = new Int32Array(0);

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly index: SpatialIndex,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
    private readonly surveyor: GroupSurveyor,
  ) {
    this.reach = new Reach(settings);
    this.lookout = new Lookout(world, settings, index, rules, sighting);
    this.sweep = new Sweep(index, sighting);
    this.fringes = new FringeKeeper(world.table, index, sighting, new Reach(settings));
    this.frontiers = new FrontierKeeper(world.table, settings, index, sighting);
    this.hasOtherReasons = world.collections.some(
      ({ requires, everywhere, remember }) => requires || everywhere || remember,
    );
    this.hasOwnRadii = world.collections.some(({ radius }) => radius !== undefined);
  }

  scan(view: ClientView): void {
    const { fringe, known } = view;
    const isSimple = this.isSimple(view);
    const viewpoint = isSimple ? view.loneViewpoint : undefined;
    if (viewpoint && this.fringes.advance(fringe, viewpoint, known)) {
      this.checkFringe(view, viewpoint);
      return;
    }
    fringe.drop();
    const { viewpoints } = view.focus;
    const isArmy = isSimple && !this.hasOwnRadii && !view.viewer.box && viewpoints.length > MAX_LONE_VIEWPOINTS;
    if (isArmy && view.frontier && this.frontiers.holds(view.frontier, viewpoints)) {
      this.checkFrontier(view, view.frontier);
      return;
    }
    view.frontier?.drop();
    this.scanAll(view);
    if (isArmy) {
      view.frontier ??= new Frontier();
      this.frontiers.list(view.frontier, viewpoints, view.phase);
    } else if (viewpoint) {
      this.fringes.list(fringe, viewpoint, view.phase);
    }
  }

  /** Whether the viewer's own areas decide everything, as they did in the last patch. */
  private isSimple(view: ClientView): boolean {
    const { learnEvery, forgetEvery } = this.settings;
    if (this.hasOtherReasons || this.rules.exist || learnEvery !== 1 || forgetEvery !== 1) return false;
    if (view.isExpanding || view.hasNewRadius || view.survivors || view.waiting || view.viewer.seeAll) return false;
    return view.focus.pinned.length === 0 && view.groups.length === 0;
  }

  private checkFrontier(view: ClientView, frontier: Frontier): void {
    const { sighting } = this;
    sighting.begin(view.known, Verdict.InRange);
    sighting.markKnown();
    sighting.survivorsEnd = sighting.count;
    this.frontiers.check(frontier);
    this.holdAll(view);
    findLeaving(view, this.sighting, this.settings, this.rules, this.forgets);
    findEntering(this.sighting);
  }

  private checkFringe({ fringe, known, phase }: ClientView, { slot }: Viewpoint): void {
    const { sighting } = this;
    sighting.begin(known, Verdict.InRange);
    sighting.survivorsEnd = sighting.count;
    this.fringes.check(fringe, known, phase);
    findEntering(this.sighting);
    if (slot < 0) return;
    if (fringe.ownRow >= known.length || known.slot(fringe.ownRow) !== slot) fringe.ownRow = known.indexOf(slot);
    sighting.verdicts[fringe.ownRow] = Verdict.Followed;
  }

  private scanAll(view: ClientView): void {
    const { sighting, index } = this;
    const { learnEvery, forgetEvery } = this.settings;
    const { groups } = view;
    const { viewpoints } = view.focus;
    const turn = this.world.tick + view.phase;
    const cannotWait = view.isExpanding || view.hasNewRadius || !!view.survivors;
    this.learns = learnEvery === 1 || cannotWait || !!view.waiting || turn % learnEvery === 0;
    this.forgets = forgetEvery === 1 || cannotWait || turn % forgetEvery === 0;

    sighting.begin(view.known, Verdict.OutOfRange);
    sighting.markKnown();
    // With a row of its own, a survivor is judged as a known entity is.
    for (const { slot, isAlive } of view.survivors ?? NOTHING) {
      if (isAlive && sighting.rowOf(slot) < 0) sighting.add(slot, Verdict.OutOfRange, Infinity);
    }
    sighting.survivorsEnd = sighting.count;
    // No rule is asked about these. Without rules, the loops below overwrite their verdicts.
    if (this.rules.exist) {
      sighting.isMeasuredInRange = !view.viewer.seeAll && (this.learns || this.forgets);
      for (let row = 0; row < sighting.knownCount; row++) sighting.distances[row] = Infinity;
      this.holdAll(view);
    }
    if (view.viewer.seeAll) {
      this.seeAll(view);
    } else if (this.learns || this.forgets) {
      this.sweep.begin();
      for (let i = 0; i < viewpoints.length; i++) {
        const viewpoint = viewpoints[i];
        const { unlayered } = index;
        const layered = index.gridsOf(viewpoint.layer);
        this.rules.aim(viewpoint);
        for (let j = 0; j < unlayered.length; j++) this.look(view, viewpoint, unlayered[j]);
        for (let j = 0; j < layered.length; j++) this.look(view, viewpoint, layered[j]);
      }
      for (let i = 0; i < groups.length; i++) this.share(view, groups[i]);
    }
    this.holdAll(view);
    findLeaving(view, this.sighting, this.settings, this.rules, this.forgets);
    findEntering(this.sighting);
  }

  /** The one loop over what is in range. What the client has stays up to the forget radius. */
  private look(view: ClientView, viewpoint: Viewpoint, grid: Grid): void {
    const { sighting, rules, learns, forgets } = this;
    const { x, y, z } = viewpoint;
    const { learn, forget } = this.reach.set(viewpoint, grid.radius);
    if (rules.exist) {
      const found = this.index.searchRoughly(grid, viewpoint, forget);
      this.lookout.judge(view, viewpoint, found, learns ? learn : undefined, forget, forgets);
      return;
    }
    const sweeps = !forget.isBox && view.focus.viewpoints.length > MAX_LONE_VIEWPOINTS;
    // Early in an expansion, few are known and most of the range is of no interest.
    const isNarrow = viewpoint.learnRadius < viewpoint.radius && viewpoint === view.loneViewpoint && !view.survivors;
    const count = sweeps
      ? this.sweep.confirm(grid, viewpoint, forget)
      : this.confirm(this.index.searchAround(grid, viewpoint, isNarrow ? learn : forget));
    if (isNarrow) this.confirmOthers(view.known, viewpoint, grid, forget);
    if (count === 0) return;
    const { found } = this.index;
    const { coordinates, sizes, slots } = this.index.store;
    const { marks, base, verdicts, distances, knownCount, survivorsEnd } = sighting;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const dx = coordinates[at] - x;
      const dy = coordinates[at + Filed.Y] - y;
      const dz = coordinates[at + Filed.Z] - z;
      const squared = dx * dx + dy * dy + dz * dz;
      const size = sizes[2 * at + Filed.Size];
      const slot = slots[2 * at + Filed.Slot];
      const row = marks[slot] - base;
      if (row >= 0) {
        if (row >= knownCount) distances[row] = Math.min(distances[row], Math.sqrt(squared) - size);
        if (row < survivorsEnd) verdicts[row] = Verdict.InRange;
      } else if (learns && learn.contains(dx, dy, dz, size)) {
        sighting.add(slot, Verdict.InRange, Math.sqrt(squared) - size);
      }
    }
  }

  /** Where only distance decides: settles the known ones among those found, and returns how many others are left. */
  private confirm(count: number): number {
    const { found } = this.index;
    const { slots } = this.index.store;
    const { marks, verdicts } = this.sighting;
    const base = this.sighting.base | 0;
    const knownCount = this.sighting.knownCount >>> 0;
    if (count > this.confirmed.length) this.confirmed = grown(this.confirmed, count);
    const { confirmed } = this;
    let others = 0;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const row = (marks[slots[((at << 1) + Filed.Slot) | 0]] - base) | 0;
      if (row >>> 0 < knownCount) confirmed[i - others] = row;
      else found[others++] = at;
    }
    scatterValue(verdicts, confirmed, count - others, Verdict.InRange);
    return others;
  }

  /** Settles the grid's known entities that the search has not reached. */
  private confirmOthers({ pairs, length }: KnownList, { x, y, z }: Viewpoint, grid: Grid, forget: Area): void {
    const { places } = this.world.table;
    const { verdicts } = this.sighting;
    for (let row = 0; row < length; row++) {
      if (verdicts[row] === Verdict.InRange) continue;
      const slot = pairs[row << 2];
      const at = slot << 2;
      const size = places[at | Place.Size];
      const isNear = forget.contains(places[at] - x, places[at | Place.Y] - y, places[at | Place.Z] - z, size);
      if (isNear && this.index.gridOf(slot) === grid) verdicts[row] = Verdict.InRange;
    }
  }

  /** Takes over what a group sees. Only `@view` and `visible` are left to ask. */
  private share(view: ClientView, group: GroupSight): void {
    const { sighting, learns, forgets } = this;
    this.surveyor.survey(group);
    const { marks, base, verdicts, distances, knownCount, survivorsEnd } = sighting;
    const { items: seen, length } = group.rows;
    const shared = group.distances;
    const isPersonal = this.world.isGuarded || !!this.settings.visible;
    const isPlain = !this.rules.exist;
    if (shared.length > this.confirmed.length) this.confirmed = grown(this.confirmed, shared.length);
    const { confirmed } = this;
    let confirmedCount = 0;
    for (let at = 0, i = 0; at < length; at += Seen.Stride, i++) {
      const row = marks[seen[at]] - base;
      if (isPlain && row >>> 0 < knownCount) {
        confirmed[confirmedCount++] = row;
      } else if (row >= 0) {
        if (row >= knownCount) distances[row] = Math.min(distances[row], shared[i]);
        if (row >= survivorsEnd) continue;
        if (!isPersonal) verdicts[row] = Math.min(verdicts[row], seen[at + Seen.Verdict]);
        else if (forgets && verdicts[row] > Verdict.InRange) {
          verdicts[row] = Math.min(verdicts[row], this.judgeShared(view, group, at, false));
        }
      } else if (learns && seen[at + Seen.MayEnter] === 1) {
        if (isPersonal && this.judgeShared(view, group, at, true) !== Verdict.InRange) continue;
        sighting.add(seen[at], Verdict.InRange, shared[i]);
      }
    }
    scatterValue(verdicts, confirmed, confirmedCount, Verdict.InRange);
  }

  private judgeShared(view: ClientView, group: GroupSight, at: number, isEntering: boolean): Verdict {
    const { rules } = this;
    const { table, isGuarded } = this.world;
    const seen = group.rows.items;
    const glimpses = group.glimpses.items;
    if (isGuarded && rules.forbid(view, seen[at]) !== undefined) return Verdict.NotVisible;
    if (!this.settings.visible) return seen[at + Seen.Verdict];
    let best = Verdict.NotVisible;
    for (let i = seen[at + Seen.Glimpse]; i >= 0 && best !== Verdict.InRange; i = glimpses[i + Glimpse.Next]) {
      if (glimpses[i + Glimpse.Verdict] >= best || (isEntering && glimpses[i + Glimpse.MayEnter] === 0)) continue;
      const viewpoint = group.focus.viewpoints[glimpses[i + Glimpse.Viewpoint]];
      if (rules.isVisible(view, table.instances[seen[at]], viewpoint)) best = glimpses[i + Glimpse.Verdict];
    }
    return best;
  }

  private seeAll(view: ClientView): void {
    const { sighting, rules } = this;
    const { table, isGuarded } = this.world;
    const { places, entities } = table;
    for (let slot = 0; slot < entities.length; slot++) {
      if (Number.isNaN(places[slot * Place.Stride]) || (isGuarded && rules.forbid(view, slot) !== undefined)) continue;
      const row = sighting.rowOf(slot);
      const distance = row < 0 || row >= sighting.knownCount ? rules.distance(view, slot) : 0;
      if (row >= 0) {
        sighting.verdicts[row] = Verdict.SeeAll;
        sighting.distances[row] = distance;
      } else if (this.learns) {
        sighting.add(slot, Verdict.SeeAll, distance);
      }
    }
  }

  private holdAll(view: ClientView): void {
    const { marks, base, verdicts, knownCount } = this.sighting;
    const { isGuarded } = this.world;
    for (let j = 0; j < view.foci.length; j++) {
      const { followedSlots, pinned } = view.foci[j];
      for (let i = 0; i < pinned.length; i++) this.hold(view, pinned[i].slot, Verdict.Pinned);
      for (let i = 0; i < followedSlots.length; i++) {
        const slot = followedSlots[i];
        const row = marks[slot] - base;
        // Without `@view`, nothing can forbid one that a viewpoint has just found.
        if (row >>> 0 < knownCount && verdicts[row] === Verdict.InRange && !isGuarded) verdicts[row] = Verdict.Followed;
        else this.hold(view, slot, Verdict.Followed);
      }
    }
  }

  /** For a followed or a pinned entity. Only a followed one is known without a position. */
  private hold(view: ClientView, slot: number, verdict: Verdict): void {
    const { sighting, rules } = this;
    if (rules.forbid(view, slot) !== undefined) return;
    const isFollowed = verdict === Verdict.Followed;
    if (!isFollowed && Number.isNaN(this.world.table.places[slot * Place.Stride])) return;
    let row = sighting.rowOf(slot);
    if (row < 0) row = sighting.add(slot, verdict, Infinity);
    else if (sighting.verdicts[row] === Verdict.Followed) return;
    sighting.verdicts[row] = verdict;
    sighting.distances[row] = isFollowed ? 0 : rules.distance(view, slot);
  }
}

const NOTHING: readonly Entity[] = [];
