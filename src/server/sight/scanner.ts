import { Place } from "../model/entity-table.js";
import type { Entity } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { CellRecord } from "../spatial/cells.js";
import type { SpatialIndex } from "../spatial/spatial-index.js";
import { Reach } from "../viewers/reach.js";
import type { InterestSettings } from "../viewers/settings.js";
import type { ClientView } from "./client-view.js";
import { FringeKeeper } from "./edge/fringe.js";
import { FrontierKeeper } from "./edge/frontier.js";
import { GroupObserver, Seen } from "./group-observer.js";
import type { GroupSight } from "./group-sight.js";
import { Chain, type Observer, ONLY_IN_RANGE } from "./rules/chain.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Sighting } from "./sighting.js";
import { findEntering, findLeaving } from "./turnover.js";

/** Finds out what leaves and what may enter for one client. */
export class Scanner implements Observer {
  private learns = true;
  private forgets = true;
  private readonly chain: Chain;
  private readonly groups: GroupObserver;
  private readonly fringes: FringeKeeper;
  private readonly frontiers: FrontierKeeper;
  /** Whether a collection has rules of its own for what is known. */
  private readonly hasOtherReasons: boolean;

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly index: SpatialIndex,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {
    this.chain = new Chain(world, settings, index);
    this.groups = new GroupObserver(world, rules, this.chain);
    this.fringes = new FringeKeeper(world.table, index, sighting, new Reach(settings));
    this.frontiers = new FrontierKeeper(world.table, index, sighting, new Reach(settings));
    this.hasOtherReasons = world.collections.some(
      ({ requires, everywhere, remember }) => requires || everywhere || remember,
    );
  }

  scan(view: ClientView): void {
    const isSimple = this.isSimple(view);
    const viewpoint = isSimple ? view.focus.loneViewpoint : undefined;
    if (viewpoint && this.fringes.look(view, viewpoint)) {
      findEntering(this.sighting);
      return;
    }
    view.fringe.drop();
    this.begin(view);
    const isArmy = this.isArmy(view);
    if (isArmy) this.frontiers.look(this, view, isSimple);
    else view.frontier?.drop();
    // These come before the chain, so that no filter is asked about them.
    this.holdAll(view);
    if (view.viewer.seeAll) this.seeAll(view);
    else if (!isArmy && (this.learns || this.forgets)) this.look(view);
    findLeaving(view, this.sighting, this.settings, this.rules, this.forgets);
    findEntering(this.sighting);
    if (viewpoint) this.fringes.list(view, viewpoint);
  }

  /** Gives their distances to the known rows that a viewpoint has in range, and judges nothing. */
  measureInRange(view: ClientView): void {
    this.learns = this.forgets = false;
    this.sighting.markKnown();
    this.look(view);
  }

  /** Leaves the known ones unmeasured. It gains 1.07x on bullets. */
  confirm(count: number): number {
    const { marks, base, verdicts, knownCount, isMeasuredInRange } = this.sighting;
    if (isMeasuredInRange) return count;
    const { found } = this.index;
    const { slots } = this.index.store;
    let others = 0;
    for (let i = 0; i < count; i++) {
      const row = (marks[slots[(found[i] << 1) | CellRecord.Slot]] - base) | 0;
      if (row < 0 || row >= knownCount) found[others++] = found[i];
      else if (verdicts[row] > Verdict.InRange) verdicts[row] = Verdict.InRange;
    }
    return others;
  }

  /** What the client has stays up to the forget radius. */
  offer(slot: number, distance: number, mayEnter: boolean): Verdict {
    const { marks, base, verdicts, distances, knownCount } = this.sighting;
    const row = (marks[slot] - base) | 0;
    if (row < 0) return mayEnter && this.learns ? ONLY_IN_RANGE : Verdict.InRange;
    if (row < knownCount || (this.learns && verdicts[row] >= Verdict.InRange))
      distances[row] = Math.min(distances[row], distance);
    return this.forgets ? verdicts[row] : Verdict.InRange;
  }

  accept(slot: number, distance: number, _mayEnter: boolean, verdict: Verdict): void {
    const { sighting } = this;
    const row = (sighting.marks[slot] - sighting.base) | 0;
    if (row < 0) sighting.add(slot, verdict, distance);
    else if (verdict < sighting.verdicts[row]) sighting.verdicts[row] = verdict;
    else sighting.distances[row] = Math.min(sighting.distances[row], distance);
  }

  /** Whether the viewer's own areas decide everything, as they did in the last patch. */
  private isSimple(view: ClientView): boolean {
    const { learnEvery, forgetEvery } = this.settings;
    if (this.hasOtherReasons || this.rules.filters.all.length > 0 || learnEvery !== 1 || forgetEvery !== 1)
      return false;
    if (view.isExpanding || view.hasNewRadius || view.survivors || view.waiting || view.viewer.seeAll) return false;
    return view.focus.pinned.length === 0 && view.groups.length === 0;
  }

  /** Whether it has several viewpoints of its own, and only distance decides what they see in this patch. */
  private isArmy({ focus, groups, survivors, viewer }: ClientView): boolean {
    if (focus.viewpoints.length < 2 || groups.length > 0 || survivors || viewer.seeAll) return false;
    return this.learns && this.forgets && this.rules.filters.all.length === 0;
  }

  private begin(view: ClientView): void {
    const { sighting } = this;
    const { learnEvery, forgetEvery } = this.settings;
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
  }

  private look(view: ClientView): void {
    const { sighting } = this;
    const { groups } = view;
    const { viewpoints } = view.focus;
    // `Distances` measures from one viewpoint by itself.
    sighting.isMeasuredInRange = viewpoints.length > 1 || groups.length > 0 || this.rules.filters.all.length > 0;
    if (sighting.isMeasuredInRange) sighting.distances.fill(Infinity, 0, sighting.knownCount);
    for (let i = 0; i < viewpoints.length; i++) this.chain.look(this, viewpoints[i], this.rules.filters.all, view);
    for (let i = 0; i < groups.length; i++) this.share(view, groups[i]);
  }

  /** Takes what a group sees through the rest of the chain. */
  private share(view: ClientView, group: GroupSight): void {
    const { chain } = this;
    const { personal } = this.rules.filters;
    this.groups.survey(group, view);
    const { items: seen, length } = group.rows;
    if (personal.length > 0) chain.candidates.reserve(length / Seen.Stride);
    for (let at = 0; at < length; at += Seen.Stride) {
      const distance = group.distances[at >> 2];
      const verdict = seen[at + Seen.Verdict];
      const toBeat = this.offer(seen[at], distance, seen[at + Seen.MayEnter] === 1);
      if (personal.length === 0) {
        if (verdict < toBeat) this.accept(seen[at], distance, true, verdict);
        continue;
      }
      if (verdict < toBeat) chain.candidates.add(seen[at], distance, true, verdict, toBeat);
      const eye = seen[at + Seen.Viewpoint];
      const isLast = at + Seen.Stride === length || seen[at + Seen.Stride + Seen.Viewpoint] !== eye;
      if (isLast) chain.run(this, group.focus.viewpoints[eye], personal, view);
    }
  }

  private seeAll(view: ClientView): void {
    const { sighting, rules } = this;
    const { table, isGuarded } = this.world;
    const { places, entities } = table;
    for (let slot = 0; slot < entities.length; slot++) {
      if (Number.isNaN(places[slot * Place.Stride]) || (isGuarded && rules.forbid(view, slot) !== undefined)) continue;
      const row = sighting.rowOf(slot);
      if (row >= 0 ? sighting.verdicts[row] < Verdict.SeeAll : !this.learns) continue;
      this.hold(view, slot, Verdict.SeeAll);
    }
  }

  private holdAll(view: ClientView): void {
    const { rules } = this;
    const { places } = this.world.table;
    for (let j = 0; j < view.foci.length; j++) {
      const { followed, pinned } = view.foci[j];
      for (let i = 0; i < followed.length; i++) {
        if (rules.forbid(view, followed[i].slot) === undefined) this.hold(view, followed[i].slot, Verdict.Followed);
      }
      // Only a followed entity is known without a position.
      for (const { slot } of pinned) {
        if (!Number.isNaN(places[slot * Place.Stride]) && rules.forbid(view, slot) === undefined)
          this.hold(view, slot, Verdict.Pinned);
      }
    }
  }

  /** For an entity that is known at any distance. */
  private hold(view: ClientView, slot: number, verdict: Verdict): void {
    const { sighting } = this;
    let row = sighting.marks[slot] - sighting.base;
    if (row < 0) row = sighting.add(slot, verdict, Infinity);
    else if (sighting.verdicts[row] < verdict) return;
    sighting.verdicts[row] = verdict;
    if (row >= sighting.knownCount)
      sighting.distances[row] = verdict === Verdict.Followed ? 0 : this.rules.distance(view, slot);
  }
}

const NOTHING: readonly Entity[] = [];
