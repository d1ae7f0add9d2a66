/** How many versions of each lane a room keeps. */

import { Hot } from "../capture/entity-table.js";
import type { TableWriter } from "../capture/table-writer.js";
import type { Settings } from "../options/settings.js";
import { BASELINE_PATCHES } from "../protocol/constants.js";
import { maxGapOf } from "../schedule/delta-keys.js";
import { isTiered } from "../schedule/tiers.js";
import type { ClientView } from "../visibility/client-view.js";
import { LONG_AGO, Pair } from "../visibility/known-list.js";

/** Enough for the predictor, which looks four updates back, while every update goes out at once. */
const SHORT_HISTORY = 8;

export function historyDepthFor(settings: Settings): number {
  return isTiered(settings) || settings.bytesPerTick < Infinity || settings.hasViewerBudgets || settings.packetBytes
    ? BASELINE_PATCHES
    : SHORT_HISTORY;
}

/** For a running room that has begun to delay updates. With a short history, those would travel as whole values. */
export function deepenIfNeeded(table: TableWriter, settings: Settings, clients: readonly { view: ClientView }[]): void {
  if (historyDepthFor(settings) <= table.depth) return;
  const maxGap = maxGapOf(table.depth);
  for (const { view } of clients) {
    const { known } = view;
    for (let row = 0; row < known.length && !known.impliesVersions; row++) {
      const version = known.get(row, Pair.Version);
      // The longer rings do not bring back what the short ones lost.
      if (((table.hot[known.slot(row) * Hot.Stride] - version) | 0) > maxGap) known.setVersion(row, version - LONG_AGO);
    }
  }
  table.deepen(BASELINE_PATCHES);
}
