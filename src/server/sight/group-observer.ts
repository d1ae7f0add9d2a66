import type { World } from "../model/world.js";
import { grown } from "../tables/arrays.js";
import type { ClientView } from "./client-view.js";
import type { GroupSight } from "./group-sight.js";
import { type Chain, type Observer, ONLY_IN_RANGE } from "./rules/chain.js";
import type { Rules } from "./rules/rules.js";
import { Verdict } from "./rules/verdicts.js";

/** The columns of `GroupSight.rows`: one row for each entity in range, or one for each viewpoint too. */
export enum Seen {
  Slot,
  /** The best one, for a member that knows it. */
  Verdict,
  /** 1 if it is near enough to enter, and nothing is in the way. */
  MayEnter,
  /** Its index, ascending. Always 0 unless a personal filter needs it. */
  Viewpoint,
  Stride,
}

/** Works out each group's sight once, when its first member asks. */
export class GroupObserver implements Observer {
  /** The group at hand, and what its new rows get for `Seen.Viewpoint`. */
  private sight!: GroupSight;
  private eye = 0;
  /** Where the rows with that value start. */
  private first = 0;
  /** By slot: its place in the rows of the group at hand, if that row has the slot. */
  private marks: Int32Array = new Int32Array(0);

  constructor(
    private readonly world: World,

    private readonly rules: Rules,
    private readonly chain: Chain,
  ) {}

  /** Runs the chain up to the personal filters. `view` is any member's. */
  survey(sight: GroupSight, view: ClientView): void {
    const { world } = this;
    if (sight.surveyedAt === world.journals.capture) return;
    sight.surveyedAt = world.journals.capture;
    sight.rows.length = 0;
    this.sight = sight;
    this.marks = grown(this.marks, world.table.entities.length);
    const { viewpoints } = sight.focus;
    const isApart = this.rules.filters.personal.some(({ ignoresViewpoint }) => !ignoresViewpoint);
    for (let i = 0; i < viewpoints.length; i++) {
      this.eye = isApart ? i : 0;
      this.first = isApart ? sight.rows.length : 0;
      this.chain.look(this, viewpoints[i], this.rules.filters.shared, view);
    }
  }

  offer(slot: number, distance: number, mayEnter: boolean): Verdict {
    const { rows, distances } = this.sight;
    const { items } = rows;
    const at = this.marks[slot];
    if (at >= rows.length || at < this.first || items[at] !== slot) {
      this.addRow(slot);
      this.sight.distances[this.marks[slot] >> 2] = distance;
      return Verdict.OutOfRange;
    }
    distances[at >> 2] = Math.min(distances[at >> 2], distance);
    if (items[at | Seen.MayEnter] === 1) return Verdict.InRange;
    return Math.max(items[at | Seen.Verdict], mayEnter ? ONLY_IN_RANGE : Verdict.InRange);
  }

  accept(slot: number, _distance: number, mayEnter: boolean, verdict: Verdict): void {
    const { items } = this.sight.rows;
    const at = this.marks[slot];
    items[at | Seen.Verdict] = Math.min(items[at | Seen.Verdict], verdict);
    if (mayEnter && verdict === Verdict.InRange) items[at | Seen.MayEnter] = 1;
  }

  private addRow(slot: number): void {
    const { sight } = this;
    const { rows } = sight;
    this.marks[slot] = rows.length;
    rows.push(slot);
    rows.push(Verdict.OutOfRange);
    rows.push(0);
    rows.push(this.eye);
    sight.distances = grown(sight.distances, rows.length >> 2);
  }
}
