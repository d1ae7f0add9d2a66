/** How many versions of each lane a room keeps. */

import { BASELINE_PATCHES } from "../../protocol/constants.js";
import { maxGapOf } from "../baselines/delta-keys.js";
import type { TableWriter } from "../colyseus/entities/table-writer.js";
import type { Settings } from "../options/settings.js";
import { isTiered } from "../schedule/tiers.js";
import type { ClientView } from "../sight/client-view.js";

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
  // The longer rings do not bring back what the short ones lost.
  for (const { view } of clients) {
    view.known.forgetBefore(maxGapOf(table.depth));
    view.shelf?.forgetBefore(maxGapOf(table.depth));
  }
  table.deepen(BASELINE_PATCHES);
}
