import { Hot, News } from "../capture/entity-table.js";
import type { World } from "../capture/world.js";
import type { IntList } from "../tables/arrays.js";
import { type KnownList, Pair, State } from "../visibility/known-list.js";
import type { Tier } from "../visibility/settings.js";
import type { Sighting } from "../visibility/sighting.js";
import { Verdict } from "../visibility/verdicts.js";
import { DeltaKey, keyFor, maxGapOf } from "./delta-keys.js";
import type { Plan } from "./plan.js";
import { tierAt } from "./tiers.js";

/**
 * The one loop over a client's known list: finds the entities that have changed and whose tier has its turn.
 * It lists in `personal` the rows whose personal places changed, which never wait.
 */
export function findDue(
  world: World,
  { pairs, length }: KnownList,
  { verdicts, distances }: Sighting,
  tiers: readonly Tier[],
  plan: Plan,
  personal: IntList,
): void {
  const { hot, depth } = world.table;
  const { tick } = world;
  const { due, keys, deltas } = plan;
  const maxGap = maxGapOf(depth);
  let count = 0;
  for (let row = 0; row < length; row++) {
    const at = row * Pair.Stride;
    const entity = pairs[at] * Hot.Stride;
    const gap = (hot[entity] - pairs[at + Pair.Version]) | 0;
    const state = pairs[at + Pair.State];
    const news = hot[entity + Hot.News] | (state & State.Lags);
    if ((gap | news) === 0 || verdicts[row] > Verdict.Lingering) continue;
    const hasRecords = (news & ~News.Personal) !== 0;
    if (news & News.Personal) personal.push(row);
    if (gap === 0 && !hasRecords) continue;

    if (tiers.length > 0) {
      const current = ((state >> State.TierShift) & State.TierMask) - 1;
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
    due[count] = row;
    keys[count] = key;
    deltas[count++] = key === DeltaKey.InStep ? hot[entity + Hot.Delta] : 0;
  }
  plan.dueCount = count;
}
