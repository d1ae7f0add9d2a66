import { type Memories, Memory } from "../../baselines/memories.js";
import type { CollectionSettings } from "../../model/layout/routes.js";
import { Location } from "../../model/location.js";
import type { World } from "../../model/world.js";
import { grown, type IntList } from "../../tables/arrays.js";
import { Reach } from "../../viewers/reach.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import { SAFETY } from "../edge/margin.js";
import { Extent, type Rules } from "../rules/rules.js";
import { Verdict } from "../rules/verdicts.js";
import type { RetentionState } from "./state.js";

/** Each time its viewpoints have gone this share of the radius, a client lists anew the places that are due soon. */
const HORIZON = 0.5;
const SPARE_ROWS = 16;

/**
 * Finds the remembered entities that a client can no longer believe in. A place cannot come into view before the
 * viewpoints have travelled as far as it is away, so a patch looks at few of them.
 */
export class MemoryWatch {
  private readonly reach: Reach;
  private readonly place = new Location();

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly rules: Rules,
  ) {
    this.reach = new Reach(settings);
  }

  /** Lists in `seen` those whose places are in view, and in `lost` those that the client may not keep at all. */
  look(view: ClientView, state: RetentionState, memories: Memories, seen: IntList, lost: IntList): void {
    const { foci } = view;
    let epoch = this.settings.revision;
    let travel = 0;
    for (let i = 0; i < foci.length; i++) {
      epoch += foci[i].epoch;
      travel += foci[i].travel;
    }
    const { containers, isGuarded, table } = this.world;
    if (isGuarded || view.viewer.seeAll || state.containers !== containers) this.listLost(view, memories, lost);
    const isOutdated = state.epoch !== epoch || state.foci !== foci;
    if (isOutdated) state.dueAt.fill(-Infinity);
    state.epoch = epoch;
    state.foci = foci;
    state.containers = containers;
    const { soon, dueAt } = state;
    if (isOutdated || travel >= state.horizon || soon.length > 2 * memories.count + SPARE_ROWS) {
      state.horizon = travel + HORIZON * Math.min(view.viewer.radius, Number.MAX_SAFE_INTEGER);
      listBelow(dueAt, memories.end, state.horizon, soon);
    }
    const { items, length } = soon;
    const { horizon } = state;
    let kept = 0;
    for (let i = 0; i < length; i++) {
      const row = items[i];
      if (dueAt[row] <= travel) {
        const slot = memories.get(row, Memory.Slot);
        const slack =
          slot < 0 ? Infinity : this.slackOf(view, memories.placeOf(row, this.place), table.layouts[slot].settings);
        const isSeen = slack <= 0 && this.isInSight(view, this.place, table.layouts[slot].settings);
        if (isSeen) seen.push(slot);
        dueAt[row] = isSeen ? Infinity : travel + slack;
      }
      if (dueAt[row] <= horizon) items[kept++] = row;
    }
    soon.length = kept;
  }

  /** For a new row of the memories. */
  watch(state: RetentionState, row: number): void {
    state.dueAt = grown(state.dueAt, row + 1);
    state.dueAt[row] = -Infinity;
    state.soon.push(row);
  }

  isSeen(view: ClientView, place: Location, settings: CollectionSettings): boolean {
    return this.slackOf(view, place, settings) <= 0 && this.isInSight(view, place, settings);
  }

  private isInSight(view: ClientView, place: Location, settings: CollectionSettings): boolean {
    return this.rules.judgeAt(view, undefined, place, settings, Extent.Current) === Verdict.InRange;
  }

  /** A little less than how far the place lies outside all that the client sees once it has expanded. */
  private slackOf({ foci }: ClientView, { x, y, z, size, layer }: Location, { radius }: CollectionSettings): number {
    let least = Infinity;
    for (let j = 0; j < foci.length; j++) {
      const { viewpoints } = foci[j];
      for (let i = 0; i < viewpoints.length; i++) {
        const from = viewpoints[i];
        if (!from.seesLayer(layer)) continue;
        const slack = this.reach.set(from, radius, true).learn.distanceTo(x - from.x, y - from.y, z - from.z, size);
        if (slack < least) least = slack;
      }
    }
    return least * SAFETY - (1 - SAFETY);
  }

  private listLost(view: ClientView, memories: Memories, lost: IntList): void {
    const { table, containers } = this.world;
    for (let row = memories.oldest; row >= 0; row = memories.get(row, Memory.Newer)) {
      const slot = memories.get(row, Memory.Slot);
      const isLost = view.viewer.seeAll || !containers.has(table.containers[slot]);
      if (isLost || this.rules.forbid(view, slot) === Verdict.NotGranted) lost.push(slot);
    }
  }
}

function listBelow(values: Float64Array, count: number, limit: number, list: IntList): void {
  list.length = 0;
  for (let i = 0; i < count; i++) if (values[i] <= limit) list.push(i);
}
