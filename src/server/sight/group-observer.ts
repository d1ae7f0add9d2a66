import type { World } from "../model/world.js";
import { CellRecord } from "../spatial/cells.js";
import { grown } from "../tables/arrays.js";
import type { ClientView } from "./client-view.js";
import type { GroupSight } from "./group-sight.js";
import { Candidate, type Candidates } from "./rules/candidates.js";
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

  offer(chain: Chain, count: number, candidates: Candidates | undefined): void {
    const { rows } = this.sight;
    rows.reserve(rows.length + count * Seen.Stride);
    const { marks, first, eye } = this;
    const { items } = rows;
    const { found } = chain.index;
    const { slots } = chain.index.store;
    let { length } = rows;
    for (let i = 0; i < count; i++) {
      const record = found[i];
      const slot = slots[(record << 1) | CellRecord.Slot];
      let at = marks[slot];
      if (at >= length || at < first || items[at] !== slot) {
        at = length;
        length = (length + Seen.Stride) | 0;
        marks[slot] = at;
        items[at] = slot;
        items[at | Seen.Verdict] = Verdict.OutOfRange;
        items[at | Seen.Viewpoint] = eye;
      } else if (items[at | Seen.MayEnter] === 1) continue;
      const mayEnter = +chain.mayEnter(record);
      items[at | Seen.MayEnter] = candidates ? 0 : mayEnter;
      if (!candidates) items[at | Seen.Verdict] = Verdict.InRange;
      else if (mayEnter === 1 || items[at | Seen.Verdict] > Verdict.InRange)
        candidates.add(slot, record, Verdict.InRange, Math.max(items[at | Seen.Verdict], ONLY_IN_RANGE));
    }
    rows.length = length;
  }

  accept(chain: Chain, { rows, end }: Candidates): void {
    const { items } = this.sight.rows;
    for (let i = 0; i < end; i += Candidate.Stride) {
      const at = this.marks[rows[i]];
      const verdict = rows[i | Candidate.Verdict];
      if (verdict >= rows[i | Candidate.ToBeat]) continue;
      items[at | Seen.Verdict] = verdict;
      if (verdict === Verdict.InRange && chain.mayEnter(rows[i | Candidate.Record])) items[at | Seen.MayEnter] = 1;
    }
  }
}
