import { DeltaKey } from "../schedule/delta-keys.js";
import type { FrameParts, OpenFrame } from "./parts.js";
import type { Planner } from "./planner.js";
import { MAX_ORDERED_UPDATES, type Timeline } from "./timeline.js";

export interface BuilderParts extends Omit<FrameParts, "wire"> {
  readonly planner: Planner;
}

/** Puts the public records that a client lacks on its frame's timeline, apart from the global state's. */
export class RecordLister {
  constructor(
    private readonly parts: BuilderParts,
    private readonly timeline: Timeline,
    private readonly frame: OpenFrame,
  ) {}

  list(): void {
    const { plan, world } = this.parts;
    const { records, encoder } = this.frame.wire;
    const { replica, view } = this.frame.recipient;
    const changedBranches = replica.orderChanged();
    for (let i = 0; i < changedBranches.length; i++) {
      const branch = changedBranches[i];
      if (replica.branches.has(branch) && !this.frame.isArriving(branch))
        this.addRecords(records.of(replica.journalOf(branch)), ~this.frame.numberOf(branch));
    }
    if (plan.transfers.size > 0) {
      const first = this.timeline.length;
      for (const row of plan.transfers.values()) {
        if (!plan.formerLensAt(row))
          this.addRecords(records.of(replica.journalOf(this.frame.entityAt(row).branch)), row);
      }
      // A moved entity's numbers come with its entry. A new part that came before that would show the old part's.
      this.timeline.putLast(first);
    }

    const isQuiet =
      plan.steadyCount + plan.dueCount <= MAX_ORDERED_UPDATES && replica.baseline === world.journals.released;
    if (!isQuiet && !encoder.inlinesLanes) {
      const { items, length } = plan.recorded;
      if (replica.backlogs.size === 0 && replica.baseline <= world.journals.released) this.addCurrent(items, length);
      else for (let i = 0; i < length; i++) this.addRecords(this.parts.planner.recordsAt(items[i]), items[i]);
      return;
    }
    for (let i = 0, next = 0; i < plan.dueCount && (isQuiet || next < plan.recorded.length); i++) {
      const row = plan.due[i];
      const hasRecords = next < plan.recorded.length && plan.recorded.items[next] === row;
      if (hasRecords) next++;
      const whole = isQuiet || hasRecords ? this.recordsWithLanes(i, view.known.slot(row)) : undefined;
      if (whole !== undefined || hasRecords) this.addRecords(whole ?? this.parts.planner.recordsAt(row), row);
    }
  }

  /** For a client that has everything as of the last patch. */
  private addCurrent(rows: Int32Array, count: number): void {
    const { timeline } = this;
    const { world } = this.parts;
    const { records } = this.frame.wire;
    const { known } = this.frame.recipient.view;
    const { tick } = world;
    for (let i = 0; i < count; i++) {
      const row = rows[i];
      const run = records.ofEntity(known.slot(row));
      if (timeline.addRun(records.table.items, run, row)) known.noteSent(row, tick);
    }
  }

  /** For an entity whose delta is this patch's own, so that its numbers can fire where stock's would. */
  private recordsWithLanes(position: number, slot: number): number | undefined {
    const { plan, world } = this.parts;
    const { records, encoder } = this.frame.wire;
    const { view, replica } = this.frame.recipient;
    const key = plan.keys[position];
    const lags = view.known.lags(plan.due[position]) || replica.baseline > world.journals.released;
    const isCurrent = (key & DeltaKey.GapMask) === 1 && world.table.changedLanes(slot, world.tick) !== 0;
    if (plan.deltas[position] === 0 || lags || !isCurrent) return undefined;
    const whole = records.ofEntityWithLanes(slot);
    if (encoder.inlinesLanes) {
      plan.deltas[position] = 0;
      return whole;
    }
    const bits = records.bits(whole);
    if (bits > plan.spareBits) return undefined;
    plan.spareBits -= bits;
    return whole;
  }

  /** `number` is an entity's row, or the complement of a handle. */
  private addRecords(run: number, number: number): void {
    // A change that comes to nothing does not count, or hidden activity could alter the entity's claim on a budget.
    if (this.timeline.addRun(this.frame.wire.records.table.items, run, number) && number >= 0)
      this.frame.recipient.view.known.noteSent(number, this.parts.world.tick);
  }
}
