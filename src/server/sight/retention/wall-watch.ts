import type { Memories } from "../../baselines/memories.js";
import { Location } from "../../model/location.js";
import type { World } from "../../model/world.js";
import { grown, type IntList } from "../../tables/arrays.js";
import type { InterestSettings, Tiles } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import type { Rules } from "../rules/rules.js";
import { Shade, staysShaded } from "../rules/walls.js";
import type { Sighting } from "../sighting.js";
import type { RetentionState } from "./state.js";

/** The columns of `RetentionState.walledOff`, after those of a `Shade`. */
enum Walled {
  Slot = 4,
  /** The last patch in which it was in sight. */
  SeenIn,
  Stride,
}

/** Finds the entities that have lingered behind a wall for long enough, or whose last places are in view. */
export class WallWatch {
  private readonly place = new Location();

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {}

  watch(state: RetentionState, slot: number, { x, y, size }: Location, seenIn: number): void {
    const at = state.walledOffEnd;
    state.walledOffEnd += Walled.Stride;
    state.walledOff = grown(state.walledOff, state.walledOffEnd);
    const { walledOff } = state;
    // One tile hides only a point for certain.
    walledOff[at + Shade.X] = size > 0 ? Number.NaN : x;
    walledOff[at + Shade.Y] = y;
    walledOff[at + Shade.Column] = Number.NaN;
    walledOff[at + Walled.Slot] = slot;
    walledOff[at + Walled.SeenIn] = seenIn;
  }

  /** Lists them in `seen`. Call it once those that return have been recalled. */
  look(view: ClientView, state: RetentionState, memories: Memories, seen: IntList): void {
    const { marks, base } = this.sighting;
    const { walls, linger } = this.settings;
    const { walledOff } = state;
    const oldest = this.world.tick - linger;
    const from = view.groups.length === 0 && walls && "blocked" in walls ? view.focus.loneViewpoint : undefined;
    for (let at = state.walledOffEnd - Walled.Stride; at >= 0; at -= Walled.Stride) {
      const slot = walledOff[at + Walled.Slot] | 0;
      if (marks[slot] < base) {
        const isHidden =
          walledOff[at + Walled.SeenIn] >= oldest &&
          ((!!from && staysShaded(walls as Tiles, from, walledOff, at)) ||
            !this.rules.seesPlace(view, slot, memories.placeOf(memories.rowOf(slot), this.place)));
        if (isHidden) continue;
        seen.push(slot);
      }
      remove(state, at);
    }
  }

  /** Call if any entity but those has been recalled since. */
  dropRecalled(state: RetentionState): void {
    const { marks, base } = this.sighting;
    for (let at = state.walledOffEnd - Walled.Stride; at >= 0; at -= Walled.Stride)
      if (marks[state.walledOff[at + Walled.Slot] | 0] >= base) remove(state, at);
  }
}

function remove(state: RetentionState, at: number): void {
  const { walledOff } = state;
  state.walledOffEnd -= Walled.Stride;
  for (let i = 0; i < Walled.Stride; i++) walledOff[at + i] = walledOff[state.walledOffEnd + i];
}
