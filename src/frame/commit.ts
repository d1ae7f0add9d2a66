import { Hot, Row } from "../capture/entity-table.js";
import { DeltaKey, maxGapOf, trailAfter } from "../schedule/delta-keys.js";
import { Pair, State } from "../visibility/known-list.js";
import type { FrameParts, FrameState } from "./parts.js";

const RESET = State.TrailMask | State.Lags | (State.CountMask << State.OverdueShift);

/** For the positions in `due` from `from` up to `to`, which are in step. */
function advance(pairs: Int32Array, due: Int32Array, from: number, to: number, tick: number): void {
  const sentAt = tick | 0;
  let at = -1;
  for (let i = from | 0, end = to | 0; i < end; i = (i + 1) | 0) {
    // A predicted branch gives the stores their addresses earlier than the load would.
    at = (at + Pair.Stride) | 0;
    if (due[i] << 2 !== at) at = due[i] << 2;
    pairs[at | Pair.Version] = (pairs[at | Pair.Version] + 1) | 0;
    pairs[at | Pair.SentAt] = sentAt;
  }
}

/** Records that the client has what its frame brings. */
export function commitBaselines({ world, plan, format }: FrameParts, { view, replica, channel }: FrameState): void {
  const { table, tick, journals } = world;
  const { hot } = table;
  const { pairs } = view.known;
  const { due, keys, deltas, dueCount, recorded, postponed } = plan;
  for (let i = 0; i < recorded.length; i++) {
    const at = recorded.items[i] * Pair.Stride;
    if (pairs[at + Pair.State] & State.Lags) replica.catchUp(table.entity(pairs[at]).branch);
    pairs[at + Pair.SentAt] = tick;
  }
  for (let i = 0; i < postponed.length; i++) {
    const at = postponed.items[i] * Pair.Stride;
    if ((pairs[at + Pair.State] & State.Lags) === 0) replica.postpone(table.entity(pairs[at]).branch);
    pairs[at + Pair.State] |= State.Lags;
  }

  const maxGap = maxGapOf(table.depth);
  const isSentAnyway = !format.predicts || !!channel?.isActive;
  const { items, length } = plan.irregular;
  let steady = 0;
  for (let next = 0; next < length; next++) {
    const i = items[next];
    if (i > steady) advance(pairs, due, steady, i, tick);
    steady = i + 1;
    const at = due[i] * Pair.Stride;
    const key = keys[i];
    const state = pairs[at + Pair.State];
    let trail = key;
    if (key === DeltaKey.None) trail = state & State.TrailMask;
    else if (!format.predicts) trail = DeltaKey.InStep;
    else if (deltas[i] === 0) trail = 0;
    else if (key !== DeltaKey.InStep) trail = trailAfter(key, maxGap);
    pairs[at + Pair.Version] = hot[pairs[at] * Hot.Stride];
    pairs[at + Pair.State] = (state & ~RESET) | trail;
    if (deltas[i] !== 0 || (isSentAnyway && key !== DeltaKey.None)) pairs[at + Pair.SentAt] = tick;
  }
  advance(pairs, due, steady, dueCount, tick);

  if (replica.changedBranches.length > 0) {
    if (replica.backlogs.size > 0) for (const branch of replica.changedBranches) replica.catchUp(branch);
    replica.changedBranches.length = 0;
  }
  replica.baseline = journals.capture;
}

/** Changes the known list as the client does at the end of the frame. */
export function commitKnownList(
  { world, plan, sighting, format }: FrameParts,
  client: FrameState,
  regroups: boolean,
): void {
  const { table, tick } = world;
  const { rows } = table;
  const { known } = client.view;
  const { leaving, slots } = sighting;
  for (let i = 0; i < leaving.length; i++) {
    const slot = known.slot(leaving.items[i]);
    rows[slot * Row.Stride + Row.Watchers]--;
    if (client.replica.backlogs.size > 0) client.replica.catchUp(table.entity(slot).branch);
  }
  if (regroups) plan.findUpdated();
  known.rearrange(leaving, plan.leadCount, plan.updated, regroups ? plan.updatedCount : 0);
  if (plan.sortsByKey) known.sort((slot) => table.entity(slot).key ?? "");
  if (regroups) client.regroupedIn = tick;
  if (leaving.length > 0 || plan.entering.length > 0) known.changedIn = tick;
  if (regroups || plan.entering.length > 0) known.isSorted = plan.sortsByKey;
  const trail = format.predicts ? 0 : DeltaKey.InStep;
  for (let i = 0; i < plan.entering.length; i++) {
    const slot = slots[plan.entering.items[i]];
    const isOpen = rows[slot * Row.Stride + Row.IsOpen] !== 0;
    rows[slot * Row.Stride + Row.Watchers]++;
    known.push(slot, table.newestVersion(slot), isOpen ? trail | State.IsProvisional : trail, tick);
  }
}
