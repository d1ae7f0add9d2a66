import type { InterestSettings, Tier } from "../visibility/settings.js";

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
