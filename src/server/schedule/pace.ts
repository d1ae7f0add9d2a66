/**
 * While a budget binds, an entity rests between its updates, and nothing looks at it. It wakes in every second, fourth
 * or eighth patch, whichever is the first in which its claim could be good enough. Those patches follow from the
 * entity's phase, so clients have the same baselines and share its deltas.
 */

import { lowestBit, Mask } from "../../protocol/bits.js";
import { type KnownList, Pair, State } from "../baselines/known-list.js";
import { Hot } from "../model/entity-table.js";
import { Verdict } from "../sight/rules/verdicts.js";
import { Claim } from "./claims.js";

/** A pace is kept in these parts of a claim. */
const FRACTIONS = 16;

/** The bit of `Pair.State` that says that a row rests in this patch. */
export function restBitOf(tick: number): number {
  return 1 << (State.RestShift + (tick & 7));
}

/** The patches of rest for an entity whose claim falls this far short after one patch. */
export function restFor(shortfall: number, phase: number): number {
  const doublings = +(shortfall > 0) + +(shortfall > Claim.Doubling) + +(shortfall > 2 * Claim.Doubling);
  // A byte for each period, with a bit for each patch in which an entity with phase 0 is awake.
  const awake = ((0x011155ff >> (doublings << 3)) & 0xff) << ((0 - phase) & ~(-1 << doublings));
  return ~awake & 0xff;
}

/** What a client's budget has lately been able to serve. */
export class Pace {
  /** Entities wake once they could claim this much. It is 0 while none rests. */
  floor = 0;
  /** Patches in a row in which the budget did not let the best claim through. */
  blockedFor = 0;
  private usualCutoff = 0;

  /** For a frame with `count` updates, that turned away claims up to `cutoff`. */
  adapt(cutoff: number, count: number): void {
    const distance = cutoff * FRACTIONS - this.usualCutoff;
    this.usualCutoff += this.floor === 0 ? distance : distance >> 2;
    // How many are awake varies by chance, and more so among few. Some spare ones keep the frames full.
    const margin = Math.round((3 * Claim.Doubling) / Math.sqrt(count + 1));
    this.floor = Math.max(1, Math.round(this.usualCutoff / FRACTIONS) - margin);
  }

  wakeAll(known: KnownList): void {
    if (this.floor === 0) return;
    this.floor = 0;
    for (let row = 0; row < known.length; row++) known.setRest(row, 0);
  }
}

/**
 * Lists the rows that are awake, and those that cannot rest undisturbed. `hot` is needed only in a patch with news.
 * It collects them in a mask, so that neither a branch nor the address of a store depends on a row.
 */
export function listAwake(
  { pairs, length }: KnownList,
  verdictWords: Int32Array,
  hot: Int32Array | undefined,
  restBit: number,
  rows: Int32Array,
): number {
  const rests = restBit | 0;
  const tested = rests | State.Lags;
  let count = 0;
  for (let first = 0; first < length; first = (first + Mask.Bits) | 0) {
    const size = Math.min(length - first, Mask.Bits) | 0;
    let hits = 0;
    // The list's storage has room for a whole number of fours.
    for (let i = 0; i < size; i = (i + 4) | 0) {
      const at = ((first + i) << 2) | Pair.State;
      const verdicts = verdictWords[at >> 4];
      let four = +((pairs[at] & tested) !== rests) | (+((pairs[at | 4] & tested) !== rests) << 1);
      four |= (+((pairs[at | 8] & tested) !== rests) << 2) | (+((pairs[at | 12] & tested) !== rests) << 3);
      // Only a followed row's verdict is 0, and none is near 128.
      if (((verdicts + 0x7f7f7f7f) & 0x80808080) !== (0x80808080 | 0)) four |= followedAmong(verdicts);
      hits |= four << i;
    }
    if (hot) for (let i = 0; i < size; i++) hits |= +(hot[(pairs[(first + i) << 2] << 2) | Hot.News] !== 0) << i;
    for (hits &= ~(-1 << size); hits !== 0; hits &= (hits - 1) | 0) rows[count++] = (first + lowestBit(hits)) | 0;
  }
  return count;
}

function followedAmong(verdicts: number): number {
  let mask = 0;
  for (let i = 0; i < 4; i++) mask |= +(((verdicts >> (8 * i)) & 0xff) === Verdict.Followed) << i;
  return mask;
}
