import { Place } from "../capture/entity-table.js";
import type { Entity } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { Filed, type Grid } from "./cells.js";
import type { ClientView } from "./client-view.js";
import type { Viewpoint } from "./focus.js";
import { Pair, State } from "./known-list.js";
import type { Rules } from "./rules.js";
import type { InterestSettings } from "./settings.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/** A known entity stays known for this many patches behind a wall or outside the cone, so that it cannot flicker. */
const LINGER_PATCHES = 20;

/** Finds out what leaves and what may enter for one client. */
export class Scanner {
  private learns = true;
  private forgets = true;

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly index: SpatialIndex,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {}

  /** `needsDistances` says that tiers or a budget will ask how far each entity is. */
  scan(view: ClientView, needsDistances: boolean): void {
    const { sighting, index } = this;
    const { learnEvery, forgetEvery } = this.settings;
    const { viewpoints, followed, pinned } = view.focus;
    const turn = this.world.tick + view.phase;
    const cannotWait = view.isExpanding || view.hasNewRadius || !!view.survivors;
    this.learns = learnEvery === 1 || cannotWait || !!view.waiting || turn % learnEvery === 0;
    this.forgets = forgetEvery === 1 || cannotWait || turn % forgetEvery === 0;

    sighting.begin(view.known, Verdict.OutOfRange);
    // With a row of its own, a survivor is judged as a known entity is.
    for (const { slot, isAlive } of view.survivors ?? NOTHING) {
      if (isAlive && sighting.rowOf(slot) < 0) sighting.add(slot, Verdict.OutOfRange, Infinity);
    }
    sighting.survivorsEnd = sighting.count;
    if (view.viewer.seeAll) {
      this.seeAll(view, needsDistances);
    } else if (this.learns || this.forgets || needsDistances) {
      for (let i = 0; i < viewpoints.length; i++) {
        const viewpoint = viewpoints[i];
        const { unlayered } = index;
        const layered = index.gridsOf(viewpoint.layer);
        this.rules.aim(viewpoint);
        for (let j = 0; j < unlayered.length; j++) this.look(view, viewpoint, unlayered[j]);
        for (let j = 0; j < layered.length; j++) this.look(view, viewpoint, layered[j]);
      }
    }
    for (let i = 0; i < pinned.length; i++) this.hold(view, pinned[i].slot, Verdict.Pinned);
    for (let i = 0; i < followed.length; i++) this.hold(view, followed[i].slot, Verdict.Followed);
    this.findLeaving(view);
    this.findEntering();
  }

  /** The one loop over what is in range. What the client has stays up to the forget radius. */
  private look(view: ClientView, viewpoint: Viewpoint, grid: Grid): void {
    const { sighting, rules, learns, forgets } = this;
    const { x, y, z, learnRadius } = viewpoint;
    const count = this.index.search(grid, x, y, z, view.forgetRadius);
    const { found } = this.index;
    const { coordinates, sizes, slots } = this.index.store;
    const { marks, base, verdicts, distances, survivorsEnd } = sighting;
    const hasRules = rules.exist;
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
        distances[row] = Math.min(distances[row], Math.sqrt(squared) - size);
        if (row >= survivorsEnd) continue;
        if (!hasRules) verdicts[row] = Verdict.InRange;
        else if (forgets && verdicts[row] !== Verdict.InRange) {
          verdicts[row] = Math.min(verdicts[row], this.judge(view, viewpoint, at));
        }
      } else if (squared <= (learnRadius + size) * (learnRadius + size) && learns) {
        if (hasRules && this.judge(view, viewpoint, at) !== Verdict.InRange) continue;
        sighting.add(slot, Verdict.InRange, Math.sqrt(squared) - size);
      }
    }
  }

  private judge(view: ClientView, viewpoint: Viewpoint, at: number): Verdict {
    const { rules } = this;
    const { coordinates, sizes, slots } = this.index.store;
    const { table, isGuarded } = this.world;
    const slot = slots[2 * at + Filed.Slot];
    if (isGuarded && rules.forbid(view, slot) !== undefined) return Verdict.NotVisible;
    const { subject } = rules;
    subject.x = coordinates[at];
    subject.y = coordinates[at + Filed.Y];
    subject.z = coordinates[at + Filed.Z];
    subject.size = sizes[2 * at + Filed.Size];
    return rules.pass(view, viewpoint, table.instances[slot]);
  }

  private seeAll(view: ClientView, needsDistances: boolean): void {
    const { sighting, rules } = this;
    const { table, isGuarded } = this.world;
    const { places, entities } = table;
    for (let slot = 0; slot < entities.length; slot++) {
      if (Number.isNaN(places[slot * Place.Stride]) || (isGuarded && rules.forbid(view, slot) !== undefined)) continue;
      const row = sighting.rowOf(slot);
      const distance = row < 0 || needsDistances ? rules.distance(view, slot) : 0;
      if (row >= 0) {
        sighting.verdicts[row] = Verdict.SeeAll;
        sighting.distances[row] = distance;
      } else if (this.learns) {
        sighting.add(slot, Verdict.SeeAll, distance);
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
    sighting.verdicts[row] = verdict;
    sighting.distances[row] = isFollowed ? 0 : rules.distance(view, slot);
  }

  private findLeaving(view: ClientView): void {
    const { pairs, length } = view.known;
    const { verdicts, leaving } = this.sighting;
    const { cone, walls, forgetEvery } = this.settings;
    const lingers = this.forgets && !!(cone || walls);
    for (let row = 0; row < length; row++) {
      const verdict = verdicts[row];
      if (verdict <= Verdict.InRange && !lingers) continue;
      let stays = verdict <= Verdict.InRange;
      if (lingers) {
        const at = row * Pair.Stride + Pair.State;
        const mayLinger = verdict === Verdict.OutsideFieldOfView || verdict === Verdict.NoLineOfSight;
        const hidden = mayLinger ? Math.min((pairs[at] >>> State.HiddenShift) + forgetEvery, State.CountMask) : 0;
        pairs[at] = (pairs[at] & ~(State.CountMask << State.HiddenShift)) | (hidden << State.HiddenShift);
        stays ||= mayLinger && hidden <= LINGER_PATCHES;
      } else if (!this.forgets) {
        stays = this.rules.forbid(view, pairs[row * Pair.Stride]) === undefined;
      }
      if (!stays) leaving.push(row);
      else if (verdict > Verdict.InRange) verdicts[row] = Verdict.Lingering;
    }
  }

  private findEntering(): void {
    const { verdicts, knownCount, survivorsEnd, count, urgent, candidates } = this.sighting;
    for (let row = knownCount; row < count; row++) {
      if (verdicts[row] > Verdict.InRange) continue;
      if (row < survivorsEnd || verdicts[row] === Verdict.Followed) urgent.push(row);
      else {
        verdicts[row] = Verdict.Waiting;
        candidates.push(row);
      }
    }
  }
}

const NOTHING: readonly Entity[] = [];
