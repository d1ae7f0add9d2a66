import { Hot, Row } from "../capture/entity-table.js";
import { branchOf } from "../capture/nodes.js";
import { DeltaKey, maxGapOf, nextKeyAfter } from "../schedule/delta-keys.js";
import { Pair, State } from "../visibility/known-list.js";
import type { FrameParts, FrameState } from "./parts.js";

const RESET = State.NextKeyMask | State.Lags | State.IsOverdue;

/** Records that the client has what its frame brings. */
export function commitBaselines({ world, plan, format, replicator }: FrameParts, client: FrameState): void {
  const { view, replica, channel, lastContainer } = client;
  const { table, tick, journals } = world;
  const { hot } = table;
  const { pairs } = view.known;
  const { due, keys, deltas, dueCount, recorded, postponed } = plan;
  for (let i = 0; i < recorded.length; i++) {
    const at = recorded.items[i] * Pair.Stride;
    if (pairs[at + Pair.State] & State.Lags) replica.catchUp(table.entity(pairs[at]).branch);
  }
  for (let i = 0; i < postponed.length; i++) {
    const at = postponed.items[i] * Pair.Stride;
    if ((pairs[at + Pair.State] & State.Lags) === 0 && replica.postpone(table.entity(pairs[at]).branch))
      pairs[at + Pair.State] |= State.Lags;
  }

  const maxGap = maxGapOf(table.depth);
  const isSentAnyway = !format.predicts || !!channel?.isActive;
  if (plan.steadyCount > 0) view.known.impliesVersions = true;
  for (let i = 0; i < dueCount; i++) {
    const at = due[i] * Pair.Stride;
    const key = keys[i];
    const state = pairs[at + Pair.State];
    let nextKey = key;
    if (key === DeltaKey.None) nextKey = state & State.NextKeyMask;
    else if (!format.predicts) nextKey = DeltaKey.InStep;
    else if (deltas[i] === 0) nextKey = 0;
    else if (key !== DeltaKey.InStep) nextKey = nextKeyAfter(key, maxGap);
    pairs[at + Pair.Version] = hot[pairs[at] * Hot.Stride];
    pairs[at + Pair.State] = (state & ~RESET) | nextKey;
    if (deltas[i] !== 0 || (isSentAnyway && key !== DeltaKey.None)) pairs[at + Pair.SentAt] = tick;
  }

  // A collection that is granted again is a new one to the client.
  if (replicator.dropped.size > 0 && lastContainer && replicator.dropped.has(branchOf(lastContainer)))
    client.lastContainer = undefined;
  replica.catchUpOnBranches();
  replica.baseline = journals.capture;
}

/** Changes the known list as the client does at the end of the frame. */
export function commitKnownList(
  { world, plan, sighting, format }: FrameParts,
  client: FrameState,
  regroups: boolean,
): void {
  const { table, tick } = world;
  const rows: Int32Array = table.rows;
  const { known } = client.view;
  const { leaving, slots } = sighting;
  for (let i = 0; i < leaving.length; i++) {
    const slot = known.slot(leaving.items[i]);
    rows[slot * Row.Stride + Row.Watchers]--;
    if (client.replica.backlogs.size > 0) client.replica.catchUp(table.entity(slot).branch);
  }
  if (regroups) plan.findRuns();
  if (regroups) known.regroup(plan.runs, leaving);
  else if (leaving.length > 0) known.drop(leaving);
  if (regroups) client.regroupedIn = tick;

  const nextKey = format.predicts ? 0 : DeltaKey.InStep;
  if (plan.entering.length > 0) known.reserve(plan.entering.length);
  for (let i = 0; i < plan.entering.length; i++) {
    const slot = slots[plan.entering.items[i]];
    const isOpen = rows[slot * Row.Stride + Row.Open] !== 0;
    rows[slot * Row.Stride + Row.Watchers]++;
    known.push(slot, table.newestVersion(slot), isOpen ? nextKey | State.IsProvisional : nextKey, tick);
  }
}
