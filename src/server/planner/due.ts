import { lowestBit, Mask } from "../../protocol/bits.js";
import { DeltaKey, keyFor, maxGapOf } from "../baselines/delta-keys.js";
import { type KnownList, Pair, Presence, presenceIn, State } from "../baselines/known-list.js";
import { Hot, News } from "../model/entity-table.js";
import { listAwake, restBitOf } from "../schedule/pace.js";
import { isTiered, keepTurns, takesTurns } from "../schedule/tiers.js";
import { Verdict } from "../sight/rules/verdicts.js";
import { IntList } from "../tables/arrays.js";
import { InStepDelta } from "../wire/deltas.js";
import type { FrameParts, FrameState } from "../wire/parts.js";
import type { Families } from "./families.js";
import { joinSteady, skipUnchanged } from "./steady-rows.js";

/** Goes through a client's known list, and finds the entities that have changed and whose tier has its turn. */
export class DueFinder {
  /** The rows whose personal places changed, which never wait. */
  readonly personalRows = new IntList();

  constructor(
    private readonly parts: FrameParts,
    private readonly families: Families | undefined,
  ) {}

  /** Only a list that is `currentAt` this patch need not be itemized. `isPaced` says that rows may rest. */
  find({ view, wire }: FrameState, isItemized: boolean, isPaced: boolean): void {
    const { plan, world, sighting, settings, distances } = this.parts;
    const { deltas } = wire;
    const { known } = view;
    const { pairs, length } = known;
    const { hot } = world.table;
    const { departing, recalled } = sighting;
    const { inStepDeltas } = deltas;
    plan.clearUpdates(isItemized);
    this.personalRows.length = 0;
    if (isItemized) {
      known.materialize(world.tick);
      const news = world.announced.length > 0 ? hot : undefined;
      let count = isPaced
        ? listAwake(known, sighting.verdictWords, news, restBitOf(world.tick), plan.due)
        : listChanged(pairs, hot, length, plan.due);
      if (isPaced) plan.delayedCount = length - count;
      if (takesTurns(settings, view)) {
        if (isTiered(settings)) distances.measureRows(view, plan.due, count);
        this.families?.exempt(view, count);
        count = keepTurns(world, settings, sighting, view, plan.due, count);
        this.families?.keepTurns(view, count);
      }
      this.itemize(known, 0, count);
      return;
    }
    const firstRecalled = length - recalled.length;
    for (let row = 0, gone = 0; row < firstRecalled; gone++, row++) {
      const end = gone < departing.length ? Math.min(departing.items[gone], firstRecalled) : firstRecalled;
      while (row < end) {
        const start = row;
        const delta = inStepDeltas[pairs[row * Pair.Stride]];
        if (delta === 0) {
          row = skipUnchanged(pairs, inStepDeltas, start, end);
          continue;
        }
        row = joinSteady(pairs, inStepDeltas, start, end, wire.pieces.out.words, plan);
        if (row === start) {
          row = this.itemizeUnusual(known, wire, start, end);
        } else {
          plan.addRun(start, row);
          plan.steadyCount += row - start;
        }
      }
    }
    for (let i = 0; i < recalled.length; i++) plan.due[plan.dueCount + i] = firstRecalled + i;
    if (recalled.length > 0) this.joinItemized(known, wire, plan.dueCount + recalled.length);
    if (world.hasPersonalPlaces) this.sortOutPersonal(pairs);
  }

  /** The rows in step are listed as recorded for news of any kind. */
  private sortOutPersonal(pairs: Readonly<Int32Array>): void {
    const { recorded } = this.parts.plan;
    const { hot } = this.parts.world.table;
    const { items, length } = recorded;
    let kept = 0;
    for (let i = 0; i < length; i++) {
      const news = hot[(pairs[items[i] << 2] << 2) | Hot.News];
      if (news & News.Personal) this.personalRows.push(items[i]);
      if (news !== News.Personal || pairs[(items[i] << 2) | Pair.State] & State.Lags) items[kept++] = items[i];
    }
    recorded.length = kept;
  }

  /** For the row `from`, and those after it up to the next that is in step. Returns that one, or else `to`. */
  private itemizeUnusual(known: KnownList, wire: FrameState["wire"], from: number, to: number): number {
    const { plan, world } = this.parts;
    const { pairs } = known;
    const { inStepDeltas } = wire.deltas;
    const { due } = plan;
    let count = plan.dueCount;
    let row = from;
    for (; row < to; row = skipUnchanged(pairs, inStepDeltas, row + 1, to)) {
      if ((pairs[row * Pair.Stride + Pair.State] & State.NextKeyMask) === DeltaKey.InStep) {
        if (row > from && inStepDeltas[pairs[row * Pair.Stride]] !== InStepDelta.Unusual) break;
        known.materializeRow(row, world.tick);
      }
      due[count++] = row;
    }
    this.joinItemized(known, wire, count);
    return row;
  }

  /** Takes the rows that have been listed past the plan's count, up to `end`, and joins their deltas to the steady ones. */
  private joinItemized(known: KnownList, { deltas, pieces }: FrameState["wire"], end: number): void {
    const { plan } = this.parts;
    const first = plan.dueCount;
    this.itemize(known, first, end);
    deltas.findAll(known.pairs, plan, first, plan.dueCount);
    for (let i = first; i < plan.dueCount; i++) {
      if (plan.deltas[i] === 0) continue;
      pieces.copy(plan.deltas[i], plan.steadyDeltas);
      plan.addRun(plan.due[i], plan.due[i] + 1);
    }
  }

  /**
   * The loop for everything that is not in step: tiers, delays, first updates and personal changes.
   * It reads the rows from those positions of `Plan.due`, and keeps there the ones that are due, each with its key.
   */
  private itemize(known: KnownList, from: number, to: number): void {
    const { pairs } = known;
    const { world, plan, sighting } = this.parts;
    const { hot, depth } = world.table;
    const { verdicts } = sighting;
    const { due, keys } = plan;
    const maxGap = maxGapOf(depth) | 0;
    const restBit = restBitOf(world.tick);
    let count = plan.dueCount | 0;
    for (let i = from; i < to; i++) {
      const listed = due[i];
      const row = listed ^ (listed >> 31);
      const at = row << 2;
      const entity = pairs[at] << 2;
      const gap = (hot[entity] - pairs[at | Pair.Version]) | 0;
      const state = pairs[at | Pair.State];
      const news = hot[entity | Hot.News] | (state & State.Lags);
      const verdict = verdicts[row];
      const rests = (state & restBit) !== 0 && verdict !== Verdict.Followed;
      if (rests) plan.delayedCount++;
      else if ((gap === 0 || verdict > Verdict.Lingering) && (state & State.Rest) !== 0) known.setRest(row, 0);
      // A far entity's return to view brings its values.
      if (verdict > Verdict.Lingering || presenceIn(state) === Presence.Far) continue;
      const hasRecords = (news & ~News.Personal) !== 0;
      if (news & News.Personal) this.personalRows.push(row);
      const waits = rests || listed < 0;
      if (hasRecords) (waits ? plan.postponed : plan.recorded).push(row);
      if (waits || (gap === 0 && !hasRecords)) continue;
      due[count] = row;
      keys[count++] = gap === 0 ? DeltaKey.None : keyFor(gap, state & State.NextKeyMask, maxGap);
    }
    plan.dueCount = count;
  }
}

/** Lists the rows that have anything to send. They go through a mask, because no order makes them predictable. */
function listChanged(pairs: Readonly<Int32Array>, hot: Int32Array, length: number, rows: Int32Array): number {
  let count = 0;
  for (let first = 0; first < length; first = (first + Mask.Bits) | 0) {
    const end = Math.min(length, first + Mask.Bits) << 2;
    let hits = 0;
    let at = first << 2;
    let bit = 0;
    for (; at < ((end - Pair.Stride) | 0); at = (at + 2 * Pair.Stride) | 0, bit = (bit + 2) | 0) {
      const next = +(changeAt(pairs, hot, (at + Pair.Stride) | 0) !== 0);
      hits |= (+(changeAt(pairs, hot, at) !== 0) | (next << 1)) << bit;
    }
    if (at < end) hits |= +(changeAt(pairs, hot, at) !== 0) << bit;
    for (; hits !== 0; hits &= (hits - 1) | 0) rows[count++] = (first + lowestBit(hits)) | 0;
  }
  return count;
}

function changeAt(pairs: Readonly<Int32Array>, hot: Int32Array, at: number): number {
  const entity = pairs[at] << 2;
  return (hot[entity] ^ pairs[at | Pair.Version]) | hot[entity | Hot.News] | (pairs[at | Pair.State] & State.Lags);
}
