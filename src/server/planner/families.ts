import { Pair, State, tierIn } from "../baselines/known-list.js";
import { Hot } from "../model/entity-table.js";
import { tierAt } from "../schedule/tiers.js";
import type { ClientView } from "../sight/client-view.js";
import { Verdict } from "../sight/rules/verdicts.js";
import type { FrameParts, FrameState } from "../wire/parts.js";

/** What it takes at most to say that one more row is updated. */
const FRAMING_BITS = 24;

/**
 * The collection option `parent`: an entity and all that hangs on it are updated in the same patches. They go by the
 * tier of the topmost, and the budget takes or leaves them as one.
 */
export class Families {
  /** For each of the client's rows that is in one: its family. */
  private readonly byRow = new Map<number, Family>();

  constructor(private readonly parts: FrameParts) {}

  /** Call before the due updates are found. */
  begin({ view }: FrameState): void {
    const { known } = view;
    const { sighting, requirements, plan } = this.parts;
    const { byRow } = this;
    byRow.clear();
    for (let row = 0; row < known.length; row++) {
      const top = sighting.verdicts[row] <= Verdict.Lingering ? requirements.topOf(known.slot(row)) : -1;
      const topRow = top < 0 ? -1 : sighting.rowOf(top);
      if (topRow < 0 || topRow >= known.length || topRow === row) continue;
      const family = byRow.get(topRow) ?? { top: topRow, urgent: -1, isDue: undefined, bearer: -1 };
      byRow.set(topRow, family).set(row, family);
    }
    for (const [row, family] of byRow) {
      known.setRest(row, 0);
      if (sighting.verdicts[row] === Verdict.Followed || plan.hurried.has(row)) family.urgent = row;
      if (family.urgent >= 0 || known.get(row, Pair.State) & State.IsOverdue) family.isDue = true;
      const every = view.hasRates ? view.rateOf(known.slot(row)) : 0;
      if (every > 0 && this.isTurnOf(known.slot(family.top), every)) family.isDue = true;
    }
  }

  /** Of the first `count` rows of the plan, lets those of families pass their own tiers. */
  exempt({ known }: ClientView, count: number): void {
    const { due } = this.parts.plan;
    for (let i = 0; i < count; i++) if (this.byRow.has(due[i])) known.setOverdue(due[i], true);
  }

  /** Then has them wait for their family's turn, as complements. */
  keepTurns(view: ClientView, count: number): void {
    const { due } = this.parts.plan;
    for (let i = 0; i < count; i++) {
      const family = this.byRow.get(due[i]);
      if (!family) continue;
      family.isDue ??= this.hasTurn(view, family.top);
      view.known.setOverdue(due[i], false);
      if (!family.isDue) due[i] = ~due[i];
    }
  }

  /** Call once the updates are priced. One member bears the whole cost, and the budget lets the others pass. */
  pool(): void {
    const { due, costs, dueCount } = this.parts.plan;
    for (let i = 0; i < dueCount; i++) {
      const family = this.byRow.get(due[i]);
      if (family && family.urgent >= 0) this.parts.plan.hurried.add(due[i]);
      if (!family || family.urgent >= 0 || costs[i] === 0) continue;
      if (family.bearer < 0) {
        family.bearer = i;
        continue;
      }
      costs[family.bearer] += costs[i] + FRAMING_BITS;
      costs[i] = 0;
    }
    for (const family of new Set(this.byRow.values())) if (family.bearer >= 0) family.bearer = due[family.bearer];
  }

  /** Call once the budget is spent. Those whose bearer it has turned away wait too. */
  part({ view: { known } }: FrameState): void {
    const { plan } = this.parts;
    const { due, deltas, keys, costs, dueCount, recorded, postponed } = plan;
    const kept = new Set(due.subarray(0, dueCount).filter((row) => this.byRow.has(row)));
    const waits = (row: number): boolean => {
      const bearer = this.byRow.get(row)?.bearer ?? -1;
      return bearer >= 0 && !kept.has(bearer);
    };
    plan.dueCount = 0;
    for (let i = 0; i < dueCount; i++) {
      if (waits(due[i])) {
        known.setOverdue(due[i], true);
        continue;
      }
      const to = plan.dueCount++;
      [due[to], deltas[to], keys[to], costs[to]] = [due[i], deltas[i], keys[i], costs[i]];
    }
    plan.deferred += dueCount - plan.dueCount;
    const rows = recorded.view().slice();
    recorded.length = 0;
    for (const row of rows) (waits(row) ? postponed : recorded).push(row);
  }

  private hasTurn(view: ClientView, row: number): boolean {
    const { world, settings, rules } = this.parts;
    const { known } = view;
    const slot = known.slot(row);
    const tiers = world.table.layouts[slot].settings.tiers ?? settings.tiers;
    // `begin` has seen to the turns of pins.
    if (view.hasRates && view.rateOf(slot) > 0) return false;
    if (tiers.length === 0) return true;
    const tier = tierAt(tiers, rules.distance(view, slot), tierIn(known.get(row, Pair.State)));
    known.setTier(row, tier);
    return this.isTurnOf(slot, tiers[tier].every);
  }

  private isTurnOf(slot: number, every: number): boolean {
    const { tick, table } = this.parts.world;
    return (tick + table.hot[slot * Hot.Stride + Hot.Phase]) % every === 0;
  }
}

interface Family {
  /** The row of the entity that has no parent. */
  readonly top: number;
  /** A row that waits for nothing, or -1. */
  urgent: number;
  isDue: boolean | undefined;
  /** The row that competes for the budget, or -1. */
  bearer: number;
}
