import { Hot, News } from "../capture/entity-table.js";
import { DeltaKey, keyFor, maxGapOf } from "../schedule/delta-keys.js";
import { isTiered, tierAt } from "../schedule/tiers.js";
import { IntList } from "../tables/arrays.js";
import { type KnownList, Pair, State, tierIn } from "../visibility/known-list.js";
import { Verdict } from "../visibility/verdicts.js";
import type { FrameParts } from "./parts.js";
import { copyLong, copyShort, skipUnchanged } from "./steady-rows.js";

/** Goes through a client's known list, and finds the entities that have changed and whose tier has its turn. */
export class DueFinder {
  /** The rows whose personal places changed, which never wait. */
  readonly personalRows = new IntList();

  constructor(private readonly parts: FrameParts) {}

  /** Only a list that is `currentAt` this patch need not be itemized. */
  find({ pairs, length }: KnownList, isItemized: boolean): void {
    const { plan, pieces, deltas, sighting } = this.parts;
    const { leaving } = sighting;
    const { bulletins } = deltas;
    plan.clearUpdates(isItemized);
    this.personalRows.length = 0;
    if (isItemized) {
      this.itemize(pairs, 0, length);
      return;
    }
    for (let row = 0, gone = 0; row < length; gone++, row++) {
      const end = gone < leaving.length ? leaving.items[gone] : length;
      while (row < end) {
        const start = row;
        const bulletin = bulletins[pairs[row * Pair.Stride]];
        if (bulletin === 0) {
          row = skipUnchanged(pairs, bulletins, start, end);
          continue;
        }
        row =
          bulletin > 0
            ? copyShort(pairs, bulletins, start, end, plan.bits, plan.recorded)
            : copyLong(pairs, bulletins, start, end, plan.bits, pieces.out.words);
        if (row === start) {
          this.itemize(pairs, start, ++row);
        } else {
          plan.addRun(start, row);
          plan.steadyCount += row - start;
        }
      }
    }
  }

  /** The loop for everything that is not in step: tiers, delays, first updates and personal changes. */
  private itemize(pairs: Int32Array, from: number, to: number): void {
    const { world, plan, sighting, settings, deltas, pieces } = this.parts;
    const { hot, depth, layouts } = world.table;
    const { verdicts, distances } = sighting;
    const { tick } = world;
    const maxGap = maxGapOf(depth);
    const hasTiers = isTiered(settings);
    for (let row = from; row < to; row++) {
      const at = row * Pair.Stride;
      const entity = pairs[at] * Hot.Stride;
      const gap = (hot[entity] - pairs[at + Pair.Version]) | 0;
      const state = pairs[at + Pair.State];
      const news = hot[entity + Hot.News] | (state & State.Lags);
      if ((gap | news) === 0 || verdicts[row] > Verdict.Lingering) continue;
      const hasRecords = (news & ~News.Personal) !== 0;
      if (news & News.Personal) this.personalRows.push(row);
      if (gap === 0 && !hasRecords) continue;

      const tiers = hasTiers && ((settings.hasCollectionTiers && layouts[pairs[at]].settings.tiers) || settings.tiers);
      if (tiers && tiers.length > 0) {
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
      const piece = plan.isItemized || gap === 0 ? 0 : deltas.find(pairs[at], key);
      plan.due[position] = row;
      plan.keys[position] = key;
      plan.deltas[position] = piece;
      if (piece === 0) continue;
      pieces.copy(piece, plan.bits);
      plan.addRun(row, row + 1);
    }
  }
}
