/** In input rooms the reconciler replays inputs on a client's own entity, so that entity skips precision. */

import { LONG_AGO, Pair } from "../baselines/known-list.js";
import { Hot } from "../model/entity-table.js";
import { rounded } from "../model/layout/quantize.js";
import type { FrameParts, FrameState } from "../wire/parts.js";

/** Reads the followed entities' exact values, and takes those entities out of the ordinary updates. */
export function readExactLanes(
  { world, sighting, plan, datagrams }: FrameParts,
  { view, exact, channel }: FrameState,
): void {
  const { table, lanes } = world;
  const { known, focus } = view;
  for (const entity of exact.keys()) {
    if (focus.followed.includes(entity) && plan.knows(entity.slot)) continue;
    exact.delete(entity);
    const row = sighting.rowOf(entity.slot);
    if (row < 0 || row >= known.length) continue;
    // Exact values leave the client's codes behind, so no delta can build on those.
    known.setVersion(row, table.hot[entity.slot * Hot.Stride] - LONG_AGO);
    known.currentAt = -1;
    datagrams?.noteVersion(channel, row, known.get(row, Pair.Version));
  }
  for (const entity of focus.followed) {
    const { slot, layout } = entity;
    if (layout.lanes.length === 0 || !plan.knows(slot)) continue;
    let state = exact.get(entity);
    if (!state) {
      state = { values: [], unsent: ~(-1 << layout.lanes.length) };
      exact.set(entity, state);
    }
    for (let lane = 0; lane < layout.lanes.length; lane++) {
      const raw = lanes.liveValue(slot, lane);
      const value =
        raw === undefined || raw === null ? undefined : rounded(layout.lanes[lane].scalar.exact, raw as number);
      if (Object.is(value, state.values[lane])) continue;
      state.unsent |= 1 << lane;
      state.values[lane] = value;
    }
    const row = sighting.rowOf(slot);
    if (row < known.length) known.setVersion(row, table.hot[slot * Hot.Stride]);
  }
}

export function commitExactLanes({ world, sighting, datagrams }: FrameParts, { exact, channel }: FrameState): void {
  for (const [{ slot }, lanes] of exact) {
    const row = sighting.rowOf(slot);
    if (row < sighting.knownCount && lanes.unsent !== 0) {
      sighting.known.noteSent(row, world.tick);
      if (channel) datagrams?.anchorExact(row, world.table.newestVersion(slot));
    }
    lanes.unsent = 0;
  }
}
