import { type Memories, Memory } from "../../baselines/memories.js";
import { Location, loadLocation, storeLocation } from "../../model/location.js";
import type { World } from "../../model/world.js";
import { grown, IntList } from "../../tables/arrays.js";
import type { Viewpoint } from "../../viewers/focus.js";
import { Reach } from "../../viewers/reach.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import { SAFETY } from "../edge/margin.js";
import type { Rules } from "../rules/rules.js";
import { Verdict } from "../rules/verdicts.js";
import type { RetentionState } from "./state.js";

/** The columns of `RetentionState.near`, after those of a `Place`. An entry may outlast its memory. */
enum Near {
  /** The travel at which it is looked at again. */
  DueAt = 4,
  Row,
  Slot,
  Stride = 8,
}

const SPARE_ENTRIES = 16;
/** More than a float32 is rounded by. */
const ROUNDING = 2 ** -22;

/**
 * Finds the remembered entities that a client can no longer believe in. A place cannot come into view before the
 * viewpoints have travelled as far as it is away, so a patch looks at few of them.
 */
export class MemoryWatch {
  private readonly reach: Reach;
  private readonly place = new Location();
  private readonly found = new IntList();
  /** By row. All are 0 between calls. */
  private isFound: Uint8Array = new Uint8Array(0);
  /** The radii of the collections that have `remember`. */
  private readonly radii: (number | undefined)[];

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly rules: Rules,
  ) {
    this.reach = new Reach(settings);
    this.radii = [...new Set(world.collections.filter(({ remember }) => remember).map(({ radius }) => radius))];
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
    const { containers, isGuarded } = this.world;
    if (isGuarded || view.source.seeAll || view.isForgetting || state.containers !== containers)
      this.listLost(view, memories, lost);
    state.containers = containers;
    if (this.radii.length === 0) return;
    const isCurrent = state.epoch === epoch && state.foci === foci && travel < state.horizon;
    state.epoch = epoch;
    state.foci = foci;
    if (!isCurrent || state.nearEnd > (2 * memories.count + SPARE_ENTRIES) * Near.Stride)
      this.listNear(view, state, memories, travel);
    const { near } = state;
    for (let at = 0; at < state.nearEnd; at += Near.Stride) {
      if (near[at + Near.DueAt] > travel) continue;
      loadLocation(near, at, this.place);
      const slack = this.slackOf(view, this.place);
      if (slack > 0) near[at + Near.DueAt] = travel + slack;
      else if (this.isOver(view, memories, near[at + Near.Row], near[at + Near.Slot], seen))
        near[at + Near.DueAt] = Infinity;
    }
  }

  /** For a new row of the memories. */
  watch(state: RetentionState, row: number, slot: number, place: Location): void {
    const at = state.nearEnd;
    state.nearEnd += Near.Stride;
    if (at === state.near.length) state.near = grown(state.near, at + SPARE_ENTRIES * Near.Stride);
    const { near } = state;
    storeLocation(near, at, place);
    near[at + Near.DueAt] = -Infinity;
    near[at + Near.Row] = row;
    near[at + Near.Slot] = slot;
  }

  isSeen(view: ClientView, slot: number, place: Location): boolean {
    const { remember } = this.world.table.layouts[slot].settings;
    return (!remember || this.slackOf(view, place) <= 0) && this.rules.seesPlace(view, slot, place);
  }

  /** For an entry that is within reach. Returns whether it needs no further look. */
  private isOver(view: ClientView, memories: Memories, row: number, slot: number, seen: IntList): boolean {
    if (memories.get(row, Memory.Slot) !== slot) return true;
    const place = memories.placeOf(row, this.place);
    if (!view.foci.some(({ viewpoints }) => viewpoints.some((from) => from.seesLayer(place.layer)))) return true;
    if (!this.rules.seesPlace(view, slot, place)) return false;
    seen.push(slot);
    return true;
  }

  /** Lists those within a viewer's radius of any viewpoint's reach. */
  private listNear(view: ClientView, state: RetentionState, memories: Memories, travel: number): void {
    const margin = Math.min(view.source.radius, Number.MAX_SAFE_INTEGER);
    this.isFound = grown(this.isFound, memories.end);
    const { found, isFound } = this;
    state.horizon = travel + margin;
    state.nearEnd = 0;
    found.length = 0;
    for (const { viewpoints } of view.foci) {
      for (const from of viewpoints) {
        const reach = this.extentOf(from) + margin + memories.largestSize;
        listWithin(
          memories,
          from.x,
          from.y,
          reach + (Math.abs(from.x) + Math.abs(from.y) + reach) * ROUNDING,
          found,
          isFound,
        );
      }
    }
    for (let i = 0; i < found.length; i++) {
      const row = found.items[i];
      isFound[row] = 0;
      this.watch(state, row, memories.get(row, Memory.Slot), memories.placeOf(row, this.place));
    }
  }

  private extentOf(viewpoint: Viewpoint): number {
    let extent = 0;
    for (const radius of this.radii) {
      const { learn } = this.reach.set(viewpoint, radius, true);
      extent = Math.max(extent, learn.isBox ? Math.hypot(learn.halfWidth, learn.halfHeight) : learn.radius);
    }
    return extent;
  }

  /** A little less than how far the place lies outside the reach of all viewpoints, on any layer and once they have expanded. */
  private slackOf({ foci }: ClientView, { x, y, z, size }: Location): number {
    const { radii } = this;
    let least = Infinity;
    for (let j = 0; j < foci.length; j++) {
      const { viewpoints } = foci[j];
      for (let i = 0; i < viewpoints.length; i++) {
        const from = viewpoints[i];
        for (let n = 0; n < radii.length; n++) {
          const slack = this.reach.set(from, radii[n], true).learn.distanceTo(x - from.x, y - from.y, z - from.z, size);
          if (slack < least) least = slack;
        }
      }
    }
    return least * SAFETY - (1 - SAFETY);
  }

  private listLost(view: ClientView, memories: Memories, lost: IntList): void {
    const { table, containers } = this.world;
    for (let row = memories.oldest; row >= 0; row = memories.get(row, Memory.Newer)) {
      const slot = memories.get(row, Memory.Slot);
      const isLost = view.source.seeAll || view.isForgetting || !containers.has(table.containers[slot]);
      if (isLost || this.rules.forbid(view, slot) === Verdict.NotGranted) lost.push(slot);
    }
  }
}

function listWithin(
  { spots, end }: Memories,
  x: number,
  y: number,
  reach: number,
  found: IntList,
  isFound: Uint8Array,
): void {
  const limit = reach * reach;
  for (let row = 0; row < end; row++) {
    const dx = spots[2 * row] - x;
    const dy = spots[2 * row + 1] - y;
    if (!(dx * dx + dy * dy <= limit) || isFound[row] === 1) continue;
    isFound[row] = 1;
    found.push(row);
  }
}
