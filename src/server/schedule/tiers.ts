import { Pair, State, tierIn } from "../baselines/known-list.js";
import { Hot, News } from "../model/entity-table.js";
import type { World } from "../model/world.js";
import type { ClientView } from "../sight/client-view.js";
import { Verdict } from "../sight/rules/verdicts.js";
import type { Sighted } from "../sight/sighting.js";
import type { InterestSettings, Tier } from "../viewers/settings.js";
import { restBitOf } from "./pace.js";

/** An entity drops to a slower tier only this far past the border, so that it does not flap. */
const TIER_MARGIN = 1.1;

/** `current` is -1 for an entity that has none yet. */
export function tierAt(tiers: readonly Tier[], distance: number, current: number): number {
  let tier = 0;
  for (; tier < tiers.length - 1; tier++) {
    const wouldDrop = current >= 0 && tier >= current;
    if (distance <= tiers[tier].within * (wouldDrop ? TIER_MARGIN : 1)) break;
  }
  return tier;
}

export function isTiered({ tiers, hasCollectionTiers }: InterestSettings): boolean {
  return tiers.length > 0 || hasCollectionTiers;
}

/** Whether some of the client's entities may have to wait for their turns. */
export function takesTurns(settings: InterestSettings, { hasRates }: ClientView): boolean {
  return hasRates || isTiered(settings);
}

/**
 * Moves the first `count` of `rows` to their tiers, and drops those that must wait for their turn. One that has more
 * news than its lanes stays, as its complement. Returns how many are left.
 */
export function keepTurns(
  { table: { hot, layouts }, tick }: World,
  { tiers: usual, hasCollectionTiers }: InterestSettings,
  { verdicts, distances }: Sighted,
  view: ClientView,
  rows: Int32Array,
  count: number,
): number {
  const { known, hasRates } = view;
  const { pairs } = known;
  const now = tick | 0;
  const restBit = restBitOf(now);
  let kept = 0;
  for (let i = 0; i < count; i++) {
    const row = rows[i];
    const at = row << 2;
    const slot = pairs[at];
    const state = pairs[at | Pair.State];
    const news = hot[(slot << 2) | Hot.News] | (state & State.Lags);
    const verdict = verdicts[row];
    const tiers = hasCollectionTiers === true ? (layouts[slot].settings.tiers ?? usual) : usual;
    const rests = (state & restBit) !== 0 && verdict !== Verdict.Followed;
    const isSame = hot[slot << 2] === pairs[at | Pair.Version] && (news & ~News.Personal) === 0;
    rows[kept++] = row;
    if (rests || isSame || verdict > Verdict.Lingering) continue;

    let every = hasRates === true && verdict < Verdict.InRange ? view.rateOf(slot) : 0;
    if (every === 0) {
      if (tiers.length === 0) continue;
      const distance = distances[row];
      const current = tierIn(state);
      let tier = tiers[current >>> 0 < tiers.length ? current : 0];
      if (current >>> 0 >= tiers.length || distance <= tier.beyond || distance > tier.within * TIER_MARGIN) {
        const next = tierAt(tiers, distance, current);
        known.setTier(row, next);
        tier = tiers[next];
      }
      every = tier.every;
    }
    // A row that rests may have slept through its tier's turn.
    const hasMissed = (state & State.Rest) !== 0 && now - pairs[at | Pair.SentAt] >= every;
    if (hasMissed || (state & State.IsOverdue) !== 0 || verdict === Verdict.Followed) continue;
    const turn = (now + hot[(slot << 2) | Hot.Phase]) | 0;
    // A division takes as long as the rest of the loop, and whose turn it is cannot be predicted.
    const waits = +(((every & (every - 1)) === 0 ? turn & (every - 1) : turn % every) !== 0);
    if (news === 0) kept = (kept - waits) | 0;
    else rows[kept - 1] = row ^ (0 - waits);
  }
  return kept;
}
