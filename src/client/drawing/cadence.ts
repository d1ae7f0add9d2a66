/**
 * Finds the patches between an entity's updates. A frame does not say why it leaves an entity out, so this tells a rest
 * from a wait for a tier, the budget or a lost packet.
 */

import type { TierInfo } from "../../protocol/table.js";
import { highestOf } from "./link.js";
import { isCrowded, type Timeline } from "./timeline.js";

/** Updates at equal gaps up to this long are a movement at the game's own rate. Slower ones are single steps. */
const MAX_BEAT_MS = 450;
/** Up to this long they may be uneven too, as where messages move an entity. Only such gaps count for one's own. */
const MAX_STUTTER_MS = 160;
/** The most patches that an entity is taken to have waited for the budget. */
const MAX_CROWDED_GAP = 60;
/** An entity drops to a slower tier somewhere up to this far past the border. */
const BORDER_ZONE = 1.2;

export class Cadence {
  every = 1;
  tiers: readonly TierInfo[] = [];
  /** The client's own entity waits for nothing. */
  isOwn = false;
  /** From that entity, or NaN. */
  distance = Number.NaN;
  /** The last gap, or 0 before the first, and how many before it were the same. */
  gap = 0;
  repeats = 0;
  /** The gaps in a row that were shorter than `every`. */
  shorter = 0;

  constructor(readonly timeline: Timeline) {}
}

function tierAt({ tiers, distance }: Cadence, scale: number): number {
  for (const { within, every } of tiers) if (!within || !(distance > within * scale)) return every;
  return 1;
}

/** For an entity that has no recent updates to go by. What it had holds where its distance tells nothing. */
export function guessRate(cadence: Cadence): void {
  const limit = isCrowded(cadence.timeline) ? MAX_CROWDED_GAP : cadence.distance >= 0 ? 1 : 4;
  cadence.every = Math.max(tierAt(cadence, 1), Math.min(cadence.every, limit));
}

/**
 * For an update that comes this long after the last. Returns whether the entity was moving all that time.
 * `isOnCourse` says that it is where its last velocity would have taken it.
 */
export function noteGap(cadence: Cadence, elapsed: number, isOnCourse: boolean): boolean {
  const { timeline, isOwn, every } = cadence;
  const expected = tierAt(cadence, 1);
  const gap = elapsed <= timeline.gap + 1 ? 1 : Math.ceil(elapsed / timeline.step - 0.4);
  const mayWait = isCrowded(timeline) && !isOwn;
  const hasLoss = timeline.lostAt > timeline.time - elapsed;
  const usual = Math.max(every, cadence.gap ? expected : highestOf(cadence.tiers.map(({ every }) => every)));
  const longest = mayWait
    ? Math.min(MAX_CROWDED_GAP, 1.5 * Math.max(usual, cadence.gap || Infinity) + 3)
    : hasLoss
      ? 2 * usual + 2
      : usual;
  const stutters = cadence.gap > 0 && Math.max(gap, cadence.gap) * timeline.step < MAX_STUTTER_MS;
  cadence.repeats = gap === cadence.gap ? cadence.repeats + 1 : 0;
  cadence.gap = gap;
  const isBeat = stutters || (cadence.repeats > 1 && !isOwn && elapsed <= MAX_BEAT_MS);
  if (gap > longest && !isOnCourse && !isBeat) {
    guessRate(cadence);
    return false;
  }
  // Events bring updates out of turn, and a budget's gaps vary, so it takes several to show a quicker rate.
  if (gap >= every || ++cadence.shorter > (mayWait ? 12 : 3)) {
    cadence.shorter = 0;
    if (mayWait) cadence.every = Math.min(MAX_CROWDED_GAP, Math.max(gap, 0.8 * every));
    else if (gap <= usual || ((stutters || cadence.repeats > 0) && !hasLoss)) cadence.every = gap;
  }
  if (expected > tierAt(cadence, BORDER_ZONE)) cadence.every = Math.max(cadence.every, expected);
  return true;
}
