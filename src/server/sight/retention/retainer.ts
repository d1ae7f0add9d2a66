/**
 * This folder owns what `everywhere` and `remember` keep out of view. It takes the sighting of a finished scan. It
 * gives its verdicts `Far` and `Remembered`.
 */

import { Pair } from "../../baselines/known-list.js";
import { fromBytes } from "../../colyseus/schema/instances.js";
import { Hot, Place } from "../../model/entity-table.js";
import type { Entity } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { InterestSettings } from "../../viewers/settings.js";
import { type ClientView, LastSeen } from "../client-view.js";
import { Extent, type Rules } from "../rules/rules.js";
import { Verdict } from "../rules/verdicts.js";
import type { Sighting } from "../sighting.js";
import { ViewBounds } from "./view-bounds.js";

/** For each client. Past it, the entity that left its view first is forgotten. */
const MAX_REMEMBERED = 4096;

/** Runs after a scan, and gives what `everywhere` and `remember` keep the verdicts `Far` and `Remembered`. */
export class Retainer {
  private readonly bounds: ViewBounds;
  private everywhere: Entity[] = [];
  private listedAt = -1;

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {
    this.bounds = new ViewBounds(settings, world.collections);
  }

  /** The scan gives all that the client knows hysteresis, which one that returns must do without. */
  judgeReturns(view: ClientView): void {
    const { sighting, bounds } = this;
    const { verdicts, knownCount } = sighting;
    const { places } = this.world.table;
    const returns = (slot: number): boolean => {
      const at = slot * Place.Stride;
      const isNear = bounds.reaches(places[at], places[at + Place.Y], places[at + Place.Size]);
      return isNear && this.rules.judge(view, slot, Extent.Current) <= Verdict.InRange;
    };
    bounds.set(view);
    for (let row = 0; row < knownCount; row++) {
      if (verdicts[row] < Verdict.InRange || verdicts[row] > Verdict.Lingering || view.known.isInView(row)) continue;
      verdicts[row] = returns(view.known.slot(row)) ? Verdict.InRange : Verdict.OutOfRange;
    }
    for (const { slot } of view.survivorsOutOfView ?? []) {
      const row = sighting.rowOf(slot);
      if (verdicts[row] !== Verdict.InRange || returns(slot)) continue;
      verdicts[row] = Verdict.OutOfRange;
      sighting.urgent.remove(row);
    }
  }

  /** Call once it is decided what is in view. */
  retain(view: ClientView): void {
    const { verdicts, knownCount, retained } = this.sighting;
    const { layouts } = this.world.table;
    const { known } = view;
    let remembered = 0;
    this.offerEverywhere(view);
    for (let row = 0; row < knownCount; row++) {
      if (verdicts[row] <= Verdict.Lingering) {
        if (!known.isInView(row)) retained.push(row);
        continue;
      }
      const slot = known.slot(row);
      const { everywhere, remember } = layouts[slot].settings;
      if (everywhere ? this.isShown(view, slot) : remember && this.remembers(view, slot, known.isInView(row))) {
        verdicts[row] = everywhere ? Verdict.Far : Verdict.Remembered;
        remembered += +remember;
        retained.push(row);
      } else {
        view.lastSeen?.delete(slot);
        this.delayMove(slot);
      }
    }
    if (remembered > MAX_REMEMBERED) this.evict(view, remembered - MAX_REMEMBERED);
  }

  /** Call after the commit. A client whose update is delayed still shows the entity where it was. */
  notePlaces(view: ClientView): void {
    const { places, layers, hot, layouts } = this.world.table;
    const { known } = view;
    for (let row = 0; row < known.length; row++) {
      const slot = known.slot(row);
      if (!known.isInView(row) || !layouts[slot].settings.remember) continue;
      const at = slot * Place.Stride;
      view.lastSeen ??= new Map();
      let seen = view.lastSeen.get(slot);
      const isDelayed = !!seen && known.get(row, Pair.Version) !== hot[slot * Hot.Stride];
      if (!isDelayed && !Number.isNaN(places[at])) {
        seen ??= view.lastSeen.set(slot, new LastSeen()).get(slot) as LastSeen;
        seen.x = places[at];
        seen.y = places[at + Place.Y];
        seen.z = places[at + Place.Z];
        seen.size = places[at + Place.Size];
        seen.layer = layers[slot];
      }
      if (seen) seen.wasHeld = this.sighting.verdicts[this.sighting.rowOf(slot)] < Verdict.InRange;
    }
  }

  private offerEverywhere(view: ClientView): void {
    const { sighting } = this;
    for (const { slot } of this.listEverywhere()) {
      let row = sighting.rowOf(slot);
      if ((row >= 0 && (row < sighting.knownCount || sighting.mayEnter(row))) || !this.isShown(view, slot)) continue;
      const isSurvivor = row >= 0 && row < sighting.survivorsEnd;
      if (row < 0) row = sighting.add(slot, Verdict.Far);
      sighting.verdicts[row] = Verdict.Far;
      (isSurvivor ? sighting.urgent : sighting.candidates).push(row);
    }
  }

  private listEverywhere(): readonly Entity[] {
    const { journals, containers, collections } = this.world;
    if (this.listedAt === journals.capture) return this.everywhere;
    this.listedAt = journals.capture;
    this.everywhere = [...containers].flatMap(({ route, contents }) =>
      route && collections[route.collection].everywhere ? [...(contents?.members?.values() ?? [])] : [],
    );
    return this.everywhere;
  }

  private isShown(view: ClientView, slot: number): boolean {
    const { rules } = this;
    if (rules.forbid(view, slot) !== undefined) return false;
    if (!this.settings.visible) return true;
    const instance = this.world.table.instances[slot];
    if (view.foci.every(({ viewpoints }) => viewpoints.length === 0)) return rules.isVisible(view, instance, undefined);
    return view.foci.some(({ viewpoints }) => viewpoints.some((from) => rules.isVisible(view, instance, from)));
  }

  /** Once it is out of view, nothing that happens to the entity may decide this. */
  private remembers(view: ClientView, slot: number, wasInView: boolean): boolean {
    const { rules, world } = this;
    const seen = view.lastSeen?.get(slot);
    const verdict = rules.forbid(view, slot);
    if (!seen || view.viewer.seeAll || verdict === Verdict.NotGranted) return false;
    const { settings } = world.table.layouts[slot];
    if (verdict === Verdict.NotAnEntity) {
      const entity = world.table.entity(slot);
      if (!world.containers.has(entity.container) || this.isSucceeded(entity)) return false;
      if (
        wasInView &&
        (seen.wasHeld || rules.judgeAt(view, undefined, seen, settings, Extent.Forget) < Verdict.OutOfRange)
      )
        return false;
    }
    // The map keeps the order in which they left view.
    if (wasInView && view.lastSeen?.delete(slot)) view.lastSeen.set(slot, seen);
    const isNear = this.bounds.reaches(seen.x, seen.y, seen.size);
    return !isNear || rules.judgeAt(view, undefined, seen, settings, Extent.Current) !== Verdict.InRange;
  }

  /** Whether an entity is about to enter that has the instance of this deleted one, or its key. */
  private isSucceeded({ branch, container, key }: Entity): boolean {
    const heir = key === undefined ? undefined : container.contents?.members?.get(fromBytes(key));
    return [branch.entity, heir].some(
      (other) => other?.isAlive && this.sighting.mayEnter(this.sighting.rowOf(other.slot)),
    );
  }

  private evict({ lastSeen }: ClientView, count: number): void {
    const { sighting } = this;
    for (const slot of lastSeen?.keys() ?? []) {
      const row = sighting.rowOf(slot);
      if (sighting.evicted.size === count) return;
      if (sighting.verdicts[row] !== Verdict.Remembered) continue;
      sighting.verdicts[row] = Verdict.OutOfRange;
      sighting.retained.remove(row);
      sighting.evicted.add(row);
      lastSeen?.delete(slot);
      this.delayMove(slot);
    }
  }

  /** An instance that moves to another key stays the same only if it is in view there. Else it enters a patch later. */
  private delayMove(slot: number): void {
    const { sighting } = this;
    const { entity } = this.world.table.entity(slot).branch;
    const row = entity?.isAlive ? sighting.rowOf(entity.slot) : -1;
    if (row < sighting.knownCount || sighting.verdicts[row] !== Verdict.Far) return;
    for (const list of [sighting.candidates, sighting.urgent]) list.remove(row);
    sighting.verdicts[row] = Verdict.OutOfRange;
  }
}
