import { Hot, News } from "../capture/entity-table.js";
import type { World } from "../capture/world.js";
import type { IntList } from "../tables/arrays.js";
import { type KnownList, Pair, State, tierIn } from "../visibility/known-list.js";
import type { InterestSettings } from "../visibility/settings.js";
import type { Sighting } from "../visibility/sighting.js";
import { Verdict } from "../visibility/verdicts.js";
import { DeltaKey, keyFor, maxGapOf } from "./delta-keys.js";
import type { Plan } from "./plan.js";
import { tierAt } from "./tiers.js";

const STEADY_MASK = State.TrailMask | (State.CountMask << State.OverdueShift);

/**
 * Passes over the rows that are unchanged or in step, which are most, and returns the first that is neither.
 * V8 hoists no checks out of a loop and runs out of registers early, so this one stands alone and does little.
 */
function passSteady(
  pairs: Int32Array,
  hot: Int32Array,
  verdicts: Uint8Array,
  plan: Plan,
  from: number,
  length: number,
): number {
  const { due, deltas } = plan;
  const end = length | 0;
  let count = plan.dueCount | 0;
  let row = from | 0;
  for (; row < end; row = (row + 1) | 0) {
    const at = row << 2;
    const entity = pairs[at] << 2;
    const state = pairs[at | Pair.State];
    const gap = (hot[entity] - pairs[at | Pair.Version]) | 0;
    if ((hot[entity | Hot.News] | (state & State.Lags)) !== 0) break;
    if (gap === 0) continue;
    const delta = hot[entity | Hot.Delta];
    if (gap !== 1 || (state & STEADY_MASK) !== DeltaKey.InStep || delta === 0 || verdicts[row] > Verdict.Lingering)
      break;
    due[count] = row;
    deltas[count] = delta;
    count = (count + 1) | 0;
  }
  plan.dueCount = count;
  return row;
}

/**
 * The one loop over a client's known list: finds the entities that have changed and whose tier has its turn.
 * It lists in `personal` the rows whose personal places changed, which never wait.
 */
export function findDue(
  world: World,
  { pairs, length }: KnownList,
  { verdicts, distances }: Sighting,
  { tiers: roomTiers, hasCollectionTiers }: InterestSettings,
  plan: Plan,
  personal: IntList,
  /** False where hardly any row is in step. */
  mayBeSteady: boolean,
): void {
  const { hot, depth, layouts } = world.table;
  const { tick } = world;
  const { due, keys, deltas } = plan;
  const maxGap = maxGapOf(depth);
  keys.fill(DeltaKey.InStep, 0, length);
  for (let row = plan.leadCount; row < length; row++) {
    if (mayBeSteady) row = passSteady(pairs, hot, verdicts, plan, row, length);
    if (row === length) break;
    const at = row * Pair.Stride;
    const entity = pairs[at] * Hot.Stride;
    const gap = (hot[entity] - pairs[at + Pair.Version]) | 0;
    const state = pairs[at + Pair.State];
    const news = hot[entity + Hot.News] | (state & State.Lags);
    if ((gap | news) === 0 || verdicts[row] > Verdict.Lingering) continue;
    const hasRecords = (news & ~News.Personal) !== 0;
    if (news & News.Personal) personal.push(row);
    if (gap === 0 && !hasRecords) continue;

    const tiers = hasCollectionTiers ? (layouts[pairs[at]].settings.tiers ?? roomTiers) : roomTiers;
    if (tiers.length > 0) {
      const current = tierIn(state);
      const tier = tierAt(tiers, distances[row], current);
      const { every } = tiers[tier];
      if (tier !== current) pairs[at + Pair.State] = state + ((tier - current) << State.TierShift);
      const isTurn = every === 1 || ((tick + hot[entity + Hot.Phase]) | 0) % every === 0;
      const isOverdue = (state & (State.CountMask << State.OverdueShift)) !== 0;
      if (!isTurn && !isOverdue && verdicts[row] !== Verdict.Followed) {
        if (hasRecords) plan.postponed.push(row);
        continue;
      }
    }
    if (hasRecords) plan.recorded.push(row);
    const key = gap === 0 ? DeltaKey.None : keyFor(gap, state & State.TrailMask, maxGap);
    const position = plan.dueCount++;
    plan.irregular.push(position);
    due[position] = row;
    keys[position] = key;
    deltas[position] = key === DeltaKey.InStep ? hot[entity + Hot.Delta] : 0;
  }
}
