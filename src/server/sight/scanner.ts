import { Place } from "../model/entity-table.js";
import type { Entity } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { CellRecord } from "../spatial/cells.js";
import type { SpatialIndex } from "../spatial/spatial-index.js";
import type { Viewpoint } from "../viewers/focus.js";
import { Reach } from "../viewers/reach.js";
import type { InterestSettings } from "../viewers/settings.js";
import type { ClientView } from "./client-view.js";
import { FringeKeeper } from "./edge/fringe.js";
import { FrontierKeeper } from "./edge/frontier.js";
import { GroupObserver, Seen } from "./group-observer.js";
import type { GroupSight } from "./group-sight.js";
import type { Limits } from "./limits.js";
import { Candidate, type Candidates } from "./rules/candidates.js";
import { Chain, type Observer, ONLY_IN_RANGE } from "./rules/chain.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";
import type { Sighting } from "./sighting.js";
import { findLeaving, listLeaving } from "./turnover.js";

/** A search within a horizon that proves too near is repeated once at twice that, and then in full. */
const MAX_NARROW_SCANS = 2;

/** Finds out what leaves and what may enter for one client. */
export class Scanner implements Observer {
  private learns = true;
  private forgets = true;
  /** The rows before this one are judged as those of known entities. */
  private heldEnd = 0;
  private readonly chain: Chain;
  private readonly groups: GroupObserver;
  private readonly fringes: FringeKeeper;
  private readonly frontiers: FrontierKeeper;
  private readonly hasRequirements: boolean;

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    index: SpatialIndex,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
    /** Only in a room with `limit`. */
    private readonly limits: Limits | undefined,
  ) {
    this.chain = new Chain(world, settings, index);
    this.groups = new GroupObserver(world, rules, this.chain);
    this.fringes = new FringeKeeper(world.table, index, sighting, new Reach(settings));
    this.frontiers = new FrontierKeeper(world.table, index, sighting, new Reach(settings));
    this.hasRequirements = world.collections.some(({ requires }) => requires);
  }

  scan(view: ClientView): void {
    const { limits, chain } = this;
    const viewpoint = this.isSimple(view) ? view.focus.loneViewpoint : undefined;
    const hasFringe = !!viewpoint && this.fringes.look(view, viewpoint);
    if (hasFringe && view.focus.pinned.length > 0) {
      this.holdAll(view);
      if (this.sighting.leaving.length > 0) listLeaving(this.sighting);
    }
    if (hasFringe) limits?.apply(view, this.sighting.knownCount, false);
    for (let tries = 0; !hasFringe; tries++) {
      // With more viewpoints, the one that is nearest to an entity may not be the one that finds it.
      const narrows = tries < MAX_NARROW_SCANS && view.groups.length === 0 && !!view.focus.loneViewpoint;
      chain.horizons = narrows ? view.horizons : undefined;
      this.search(view);
      if (!this.forgets) limits?.fill(view);
      if (!limits || !this.forgets || limits.apply(view, this.heldEnd, narrows)) break;
    }
    // Both take an entity for known once it is in range.
    if (view.horizons) {
      view.fringe.drop();
      view.frontier?.drop();
    } else if (viewpoint && !hasFringe) this.fringes.list(view, viewpoint);
  }

  private search(view: ClientView): void {
    view.fringe.drop();
    this.begin(view);
    const isArmy = this.isArmy(view);
    if (isArmy) this.frontiers.look(view, this.isSimple(view) && !view.waiting && view.focus.pinned.length === 0);
    else view.frontier?.drop();
    // These come before the chain, so that no filter is asked about them.
    this.holdAll(view);
    if (view.source.seeAll) this.seeAll(view);
    else if (!isArmy && (this.learns || this.forgets)) this.look(view);
    findLeaving(view, this.sighting, this.settings, this.rules, this.forgets);
  }

  /** What the client has stays up to the forget radius. */
  offer(chain: Chain, count: number, candidates: Candidates | undefined): void {
    const { sighting, learns } = this;
    const { marks, base, verdicts } = sighting;
    const { found } = chain.index;
    const { slots } = chain.index.store;
    if (candidates) {
      this.listCandidates(chain, count, candidates);
      return;
    }
    for (let i = 0; i < count; i++) {
      const slot = slots[(found[i] << 1) | CellRecord.Slot];
      const row = (marks[slot] - base) | 0;
      if (row < 0) {
        if (learns && chain.mayEnter(found[i])) sighting.add(slot, Verdict.InRange);
      } else if (verdicts[row] > Verdict.InRange) verdicts[row] = Verdict.InRange;
    }
  }

  /** Behind walls, whether the client has an entity is as good as random, so this has no branch on it. */
  private listCandidates(chain: Chain, count: number, candidates: Candidates): void {
    const { marks, base, verdicts } = this.sighting;
    const { found } = chain.index;
    const { slots } = chain.index.store;
    const { rows } = candidates;
    const learns = +this.learns;
    const forgets = +this.forgets;
    let end = candidates.end | 0;
    for (let i = 0; i < count; i++) {
      const record = found[i];
      const slot = slots[(record << 1) | CellRecord.Slot];
      const row = (marks[slot] - base) | 0;
      const isNew = row >> 31;
      const former = verdicts[row & ~isNew];
      rows[end] = slot;
      rows[end | Candidate.Verdict] = Verdict.InRange;
      rows[end | Candidate.ToBeat] = (former & ~isNew) | (ONLY_IN_RANGE & isNew);
      rows[end | Candidate.Record] = record;
      const isOfUse = (+chain.mayEnter(record) & learns & isNew) | (+(former > Verdict.InRange) & forgets & ~isNew);
      end = (end + (isOfUse << 2)) | 0;
    }
    candidates.end = end;
  }

  accept(_chain: Chain, { rows, end }: Candidates): void {
    const { sighting } = this;
    const { marks, base, verdicts } = sighting;
    for (let at = 0; at < end; at = (at + Candidate.Stride) | 0) {
      const row = (marks[rows[at]] - base) | 0;
      const verdict = rows[at | Candidate.Verdict];
      const isNew = row >> 31;
      const gain = (verdict - verdicts[row & ~isNew]) | 0;
      verdicts[row & ~isNew] += gain & (gain >> 31) & ~isNew;
      if ((isNew & +(verdict === Verdict.InRange)) !== 0) sighting.add(rows[at], verdict);
    }
  }

  /** Whether the viewer's own areas and pins decide everything, as they did in the last patch. */
  private isSimple(view: ClientView): boolean {
    const { learnEvery, forgetEvery } = this.settings;
    if (this.hasRequirements || this.rules.filters.all.length > 0 || learnEvery !== 1 || forgetEvery !== 1)
      return false;
    if (!view.isAtFullRadius || view.hasNewRadius || view.survivors || view.source.seeAll) return false;
    const { focus, foci, groups } = view;
    const { places } = this.world.table;
    for (let i = 0; i < focus.pinned.length; i++)
      if (Number.isNaN(places[focus.pinned[i].slot * Place.Stride])) return false;
    if (foci.length === 1) return !focus.hasNewPins;
    return groups.length === 0 && !focus.hasNewPins && !foci[1].hasNewPins && foci[1].pinned.length === 0;
  }

  /** Whether it has several viewpoints of its own, and only distance decides what they see in this patch. */
  private isArmy({ focus, groups, survivors, source, hasNewSource }: ClientView): boolean {
    if (focus.viewpoints.length < 2 || groups.length > 0 || survivors || hasNewSource || source.seeAll) return false;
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
      if (isAlive && sighting.rowOf(slot) < 0) sighting.add(slot, Verdict.OutOfRange);
    }
    sighting.survivorsEnd = sighting.count;
    if (view.hasNewSource && view.source !== view.viewer) this.inherit(view);
    this.heldEnd = sighting.count;
  }

  /** A new mirror must also get what the other viewer has only by hysteresis. */
  private inherit({ source, shelf }: ClientView): void {
    for (const instance of source.known()) {
      for (const { slot } of this.world.entitiesOf(instance)) {
        if (this.sighting.rowOf(slot) < 0 && (shelf?.handleOf(slot) ?? -1) < 0)
          this.sighting.add(slot, Verdict.OutOfRange);
      }
    }
  }

  private look(view: ClientView): void {
    const { groups } = view;
    const { viewpoints } = view.focus;
    for (let i = 0; i < viewpoints.length; i++) {
      if (!isShared(viewpoints[i], groups)) this.chain.look(this, viewpoints[i], this.rules.filters.all, view);
    }
    for (let i = 0; i < groups.length; i++) {
      this.groups.survey(groups[i], view);
      if (this.rules.filters.personal.length > 0) this.shareFiltered(view, groups[i]);
      else this.share(groups[i]);
    }
  }

  /** Takes what a group sees as it is. */
  private share({ rows: { items, length } }: GroupSight): void {
    const { sighting, learns } = this;
    const { marks, base, verdicts } = sighting;
    for (let at = 0; at < length; at = (at + Seen.Stride) | 0) {
      const row = (marks[items[at]] - base) | 0;
      if (row >= 0) verdicts[row] = Math.min(verdicts[row], items[at | Seen.Verdict]);
      else if (items[at | Seen.MayEnter] === 1 && learns) sighting.add(items[at], Verdict.InRange);
    }
  }

  /** Takes it through the rest of the chain. */
  private shareFiltered(view: ClientView, { rows: { items, length }, focus }: GroupSight): void {
    const { chain, learns, forgets } = this;
    const { marks, base, verdicts } = this.sighting;
    const { personal, shared } = this.rules.filters;
    const { candidates } = chain;
    candidates.reserve(length / Seen.Stride);
    for (let at = 0; at < length; at += Seen.Stride) {
      const row = (marks[items[at]] - base) | 0;
      const verdict = items[at | Seen.Verdict];
      if (row >= 0) {
        if (forgets && verdict < verdicts[row]) candidates.add(items[at], 0, verdict, verdicts[row]);
      } else if (items[at | Seen.MayEnter] === 1 && learns) candidates.add(items[at], 0, verdict, ONLY_IN_RANGE);
      const eye = items[at | Seen.Viewpoint];
      const isLast = at + Seen.Stride === length || items[at + Seen.Stride + Seen.Viewpoint] !== eye;
      if (isLast) chain.run(this, focus.viewpoints[eye], personal, view, shared.length === 0);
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
      this.hold(slot, Verdict.SeeAll);
    }
  }

  private holdAll(view: ClientView): void {
    const { rules } = this;
    const { places } = this.world.table;
    for (let j = 0; j < view.foci.length; j++) {
      const { followed, pinned } = view.foci[j];
      for (let i = 0; i < followed.length; i++) {
        if (rules.forbid(view, followed[i].slot) === undefined) this.hold(followed[i].slot, Verdict.Followed);
      }
      // Only a followed entity is known without a position.
      for (const { slot } of pinned) {
        if (!Number.isNaN(places[slot * Place.Stride]) && rules.forbid(view, slot) === undefined)
          this.hold(slot, Verdict.Pinned);
      }
    }
  }

  /** For an entity that is known at any distance. */
  private hold(slot: number, verdict: Verdict): void {
    const { sighting } = this;
    const row = sighting.marks[slot] - sighting.base;
    if (row < 0) sighting.add(slot, verdict);
    else if (verdict < sighting.verdicts[row]) sighting.verdicts[row] = verdict;
  }
}

/** Whether one of the groups looks from the same target, and as far. A squad's members mostly follow their own. */
function isShared({ target, radius, learnRadius, box, layer }: Viewpoint, groups: readonly GroupSight[]): boolean {
  for (let i = 0; i < groups.length && !box; i++) {
    for (const other of groups[i].focus.viewpoints) {
      if (
        other.target === target &&
        other.layer === layer &&
        other.radius === radius &&
        other.learnRadius >= learnRadius
      )
        return true;
    }
  }
  return false;
}

const NOTHING: readonly Entity[] = [];
