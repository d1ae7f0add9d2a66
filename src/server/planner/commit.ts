import { DeltaKey, maxGapOf, nextKeyAfter } from "../baselines/delta-keys.js";
import { Pair, Presence, State } from "../baselines/known-list.js";
import { Hot, News, Row } from "../model/entity-table.js";
import { branchOf } from "../model/nodes.js";
import { Verdict } from "../sight/rules/verdicts.js";
import type { ReadonlyList } from "../tables/arrays.js";
import type { FrameParts, FrameState } from "../wire/parts.js";

/** Records that the client has what its frame brings. */
export function commitBaselines({ world, plan, replicator }: FrameParts, client: FrameState): void {
  const { view, replica, channel, lastContainer } = client;
  const { table, tick, journals } = world;
  const { hot } = table;
  const { known } = view;
  const { pairs } = known;
  const { due, keys, deltas, dueCount, recorded, postponed } = plan;
  for (let i = 0; i < recorded.length && replica.backlogs.size > 0; i++) {
    const row = recorded.items[i];
    if (known.lags(row) && known.mayLackJournal(row)) replica.catchUp(table.entity(known.slot(row)).branch);
  }
  for (let i = 0; i < postponed.length; i++) {
    const row = postponed.items[i];
    const slot = known.slot(row);
    if (hot[slot * Hot.Stride + Hot.News] & News.Public) replica.postpone(table.entity(slot).branch);
    known.setLagging(row, true);
  }
  const maxGap = maxGapOf(table.depth);
  const isSentAnyway = !client.wire.encoder.predicts || !!channel?.isActive;
  if (plan.steadyCount > 0) known.noteStep();
  for (let i = 0; i < dueCount; i++) {
    const row = due[i];
    const key = keys[i];
    let nextKey = key;
    if (key === DeltaKey.None) nextKey = pairs[(row << 2) | Pair.State] & State.NextKeyMask;
    else if (!client.wire.encoder.predicts) nextKey = DeltaKey.InStep;
    else if (deltas[i] === 0) nextKey = 0;
    else if (key !== DeltaKey.InStep) nextKey = nextKeyAfter(key, maxGap);
    known.noteUpdate(row, hot[pairs[row << 2] * Hot.Stride], nextKey);
    if (deltas[i] !== 0 || (isSentAnyway && key !== DeltaKey.None)) known.noteSent(row, tick);
  }
  if (plan.hurried.size > 0) for (const row of plan.hurried) if (!plan.putOff.has(row)) known.setOverdue(row, false);
  for (let i = 0; i < plan.recordRuns.length; i += 2) known.noteSent(plan.recordRuns.items[i], tick);
  if (plan.status) {
    view.wasExpanding = view.isExpanding &&= !plan.status.hasSettled;
    client.sentRadius = view.learnRadius;
  }
  // A collection that is granted again is a new one to the client.
  if (replicator.dropped.size > 0 && lastContainer && replicator.dropped.has(branchOf(lastContainer)))
    client.lastContainer = undefined;
  replica.catchUpOnBranches();
  replica.baseline = journals.capture;
}

/** Changes the known list as the client does at the end of the frame. */
export function commitKnownList(
  { world, plan, sighting }: FrameParts,
  client: FrameState,
  entered: ReadonlyList,
): void {
  const { table, tick } = world;
  const { rows } = table;
  const { known } = client.view;
  const { leaving, slots, lingering, retained, verdicts } = sighting;
  for (let i = 0; i < lingering.length; i += 2) {
    const row = lingering.items[i];
    if (verdicts[row] <= Verdict.Lingering) known.setPresence(row, plan.presenceAt(row), lingering.items[i + 1]);
  }
  for (let i = 0; i < retained.length; i++) known.setPresence(retained.items[i], Presence.InView);
  for (let i = 0; i < leaving.length && client.replica.backlogs.size > 0; i++)
    client.replica.catchUp(table.entity(known.slot(leaving.items[i])).branch);
  const { regroups } = plan;
  known.remove(plan.dropped, regroups ? plan.runs : undefined);
  if (regroups) client.regroupedIn = tick;
  const nextKey = client.wire.encoder.predicts ? 0 : DeltaKey.InStep;
  for (let i = 0; i < entered.length; i++) {
    const row = entered.items[i];
    const slot = slots[row];
    if (verdicts[row] !== Verdict.Far)
      known.add(
        slot,
        table.newestVersion(slot),
        rows[slot * Row.Stride + Row.Open] === 0 ? nextKey : DeltaKey.Provisional,
        tick,
      );
  }
}
