import { DeltaKey } from "../baselines/delta-keys.js";
import { Pair } from "../baselines/known-list.js";
import type { Planned } from "../schedule/plan.js";
import { MAX_ORDERED_UPDATES } from "../wire/frame/timeline.js";
import type { FrameParts, FrameState } from "../wire/parts.js";

/** A row without a delta does not count, since a private write may be all that has made it due. */
export function hasFewUpdates({ steadyCount, dueCount, keys }: Planned): boolean {
  let count = steadyCount;
  for (let i = 0; i < dueCount && count <= MAX_ORDERED_UPDATES; i++) count += +(keys[i] !== DeltaKey.None);
  return count <= MAX_ORDERED_UPDATES;
}

/** Picks the public records that a frame brings of the entities that its client knows. */
export class RecordPlanner {
  constructor(private readonly parts: FrameParts) {}

  /** The run of records that the client lacks of a known entity. */
  runAt({ view: { known }, replica, wire }: FrameState, row: number): number {
    const { table, journals } = this.parts.world;
    const slot = known.slot(row);
    if (known.lags(row)) {
      const journal = known.mayLackJournal(row) ? replica.lastingJournalOf(table.entity(slot).branch) : undefined;
      return wire.records.ofMissed(slot, known.get(row, Pair.SentAt), journal);
    }
    const isInStep = replica.baseline <= journals.released;
    return isInStep ? wire.records.ofEntity(slot) : wire.records.of(replica.journalOf(table.entity(slot).branch));
  }

  /** Call once the due rows are final. */
  plan(client: FrameState): void {
    const { plan, world } = this.parts;
    const { items, length } = plan.recorded;
    const isQuiet = hasFewUpdates(plan) && client.replica.baseline === world.journals.released;
    if (!plan.isItemized && client.wire.encoder.inlinesLanes) {
      this.planInline(client);
      return;
    }
    if (!isQuiet && !client.wire.encoder.inlinesLanes) {
      for (let i = 0; i < length; i++) this.add(items[i], this.runAt(client, items[i]), client);
      return;
    }
    for (let i = 0, next = 0; i < plan.dueCount && (isQuiet || next < length); i++) {
      const row = plan.due[i];
      const hasRecords = next < length && items[next] === row;
      if (hasRecords) next++;
      const whole = isQuiet || hasRecords ? this.runWithLanes(client, i) : undefined;
      if (whole !== undefined || hasRecords) this.add(row, whole ?? this.runAt(client, row), client);
    }
  }

  /** For a wire whose records can hold lanes. Those of the rows in step do, and the others have had their deltas. */
  private planInline(client: FrameState): void {
    const { recorded, due, dueCount } = this.parts.plan;
    for (let i = 0, next = 0; i < recorded.length; i++) {
      const row = recorded.items[i];
      while (next < dueCount && due[next] < row) next++;
      const isListed = next < dueCount && due[next] === row;
      this.add(
        row,
        isListed ? this.runAt(client, row) : client.wire.records.ofEntityWithLanes(client.view.known.slot(row)),
        client,
      );
    }
  }

  /** A change that comes to nothing does not count, or hidden activity could alter the entity's claim on a budget. */
  private add(row: number, run: number, { wire }: FrameState): void {
    if (wire.records.table.items[run] === 0) return;
    this.parts.plan.recordRuns.push(row);
    this.parts.plan.recordRuns.push(run);
  }

  /** For an entity whose delta is this patch's own, so that its numbers can fire where stock's would. */
  private runWithLanes({ view: { known }, replica, wire }: FrameState, position: number): number | undefined {
    const { plan, world } = this.parts;
    const row = plan.due[position];
    // A private write makes one that returns to view lag, so none of those may count as in step.
    const lags = known.lags(row) || !known.isInView(row) || replica.baseline > world.journals.released;
    const isCurrent =
      (plan.keys[position] & DeltaKey.GapMask) === 1 && world.table.changedLanes(known.slot(row), world.tick) !== 0;
    if (plan.deltas[position] === 0 || lags || !isCurrent) return undefined;
    const whole = wire.records.ofEntityWithLanes(known.slot(row));
    if (wire.encoder.inlinesLanes) {
      plan.deltas[position] = 0;
      return whole;
    }
    const bits = wire.records.bits(whole);
    if (bits > plan.spareBits) return undefined;
    plan.spareBits -= bits;
    return whole;
  }
}
