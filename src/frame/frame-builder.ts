import { type Content, type Edit, valueIn } from "../capture/edits.js";
import { Place, Row } from "../capture/entity-table.js";
import { type Branch, branchOf, type Entity, type Journal, type Node } from "../capture/nodes.js";
import { BitWriter } from "../protocol/bits.js";
import { Code, Departure } from "../protocol/constants.js";
import { DeltaKey } from "../schedule/delta-keys.js";
import { grown, IntList } from "../tables/arrays.js";
import { keyOfFloat, Sorter } from "../tables/sort.js";
import { Pair, State } from "../visibility/known-list.js";
import type { Frame, Timing } from "./format.js";
import { JoinedRecords } from "./joined-records.js";
import type { OutOfView } from "./out-of-view.js";
import type { FrameParts, FrameState } from "./parts.js";
import type { Planner } from "./planner.js";
import { RecordCopier } from "./record-copier.js";
import { Encoded } from "./records.js";
import { END_OF_PATCH, MAX_ORDERED_UPDATES, Moment, Step, Timeline, timeOfEdit } from "./timeline.js";

/** Moving the updated entities to the front makes their runs long. It costs a pass over the list, so it is paced. */
const REGROUP_PATCHES = 3;

/**
 * Writes one client's frame from its plan. What the view caused comes first, then what the game did in the game's
 * order, and last whatever had to wait for the node that it names.
 */
export class FrameBuilder implements Frame {
  /** All frames of a patch, each from the start of a word. */
  readonly out = new BitWriter();
  recipient!: FrameState;
  isFullState = false;
  regroups = false;
  private readonly timeline = new Timeline();
  private readonly copier: RecordCopier;
  private readonly sorter = new Sorter();
  private readonly joined = new Map<Journal, JoinedRecords>();
  /** The rows that enter, and those of the game's own additions and deletions. */
  private readonly arrivals = new IntList();
  private readonly memberships = new IntList();
  /** By row: its index in the client's list once it has entered, or else -1. */
  private indexes: Int32Array = new Int32Array(0);
  /** The rows of the branches whose entities leave, and that have newer ones. */
  private readonly departed = new Map<Branch, number>();
  private readonly introduced = new Set<Branch>();
  private late: (Edit | number)[] = [];
  private global: JoinedRecords | undefined = undefined;
  /** The first of those that is not written yet, and its time. */
  private nextGlobal = 0;
  private nextGlobalTime = 0;

  constructor(
    private readonly parts: FrameParts,
    private readonly planner: Planner,
    private readonly outOfView: OutOfView | undefined,
  ) {
    this.copier = new RecordCopier(this.out, parts.records, parts.format);
  }

  /** Call whenever the pieces are cleared. */
  clear(): void {
    if (this.joined.size > 0) this.joined.clear();
  }

  /** Returns false if the frame has nothing but its prefix. Puts `plan.entering` in the order of the frame. */
  build(client: FrameState, isFullState: boolean, timing: Timing | undefined): boolean {
    const { out, timeline } = this;
    const { format, plan, replicator, world } = this.parts;
    const { hasPersonalPlaces } = world.graph;
    this.recipient = client;
    this.isFullState = isFullState;
    if (this.introduced.size > 0) this.introduced.clear();
    if (this.departed.size > 0) this.departed.clear();
    timeline.length = 0;
    this.memberships.length = 0;
    this.sortArrivals();
    this.listRecords();
    this.regroups = this.isWorthRegrouping();

    out.write((isFullState ? Code.FullState : Code.Patch) | (timing ? Code.Timed : 0), 8);
    if (timing) {
      // A time of 0 makes the SDK's Predict hold its first value for half a second.
      out.write(Math.max(1, timing.now) >>> 0, 32);
      out.write(timing.lastInput >>> 0, 32);
    }
    format.open(this, plan, this.regroups);
    if (format.meter) this.meterDeltas();
    if (hasPersonalPlaces) {
      const { shares, cuts, edits } = replicator;
      for (let i = 0; i < shares.length; i++) format.share(shares[i]);
      for (let i = 0; i < cuts.length; i++) format.personal(cuts[i]);
      for (let i = 0; i < edits.length; i++) timeline.add(Step.Edit, timeOfEdit(world, edits[i]), 0, i);
    }
    this.outOfView?.write(out);
    if (timing) for (const entity of client.exact.keys()) this.writeExact(entity);
    this.writeDepartures();
    this.writeArrivals();
    if (timeline.length > 0 || this.memberships.length > 0) this.writeTimeline();
    if (this.nextGlobalTime <= END_OF_PATCH) this.writeGlobal(END_OF_PATCH);
    if (this.late.length > 0) this.writeLate();
    this.outOfView?.writeClosing(out);
    if (!client.view.isCoasting) this.writeStatus();
    return format.close(plan);
  }

  numberOf(branch: Branch): number {
    const { sighting, replicator } = this.parts;
    if (!branch.entity)
      return this.recipient.replica.branches.get(branch)?.handle ?? (replicator.dropped.get(branch) as number);
    const { frozen } = this.recipient.replica;
    const slot = (frozen.size > 0 ? frozen.get(branch)?.slot : undefined) ?? branch.entity.slot;
    const row = (this.departed.size > 0 ? this.departed.get(branch) : undefined) ?? sighting.rowOf(slot);
    return row < sighting.knownCount ? row : this.indexes[row];
  }

  introduce(branch: Branch): boolean {
    if (!this.isArriving(branch) || this.introduced.has(branch)) return false;
    this.introduced.add(branch);
    return true;
  }

  private isArriving(branch: Branch): boolean {
    const { sighting, replicator, world } = this.parts;
    if (branch === world.global) return this.isFullState;
    if (!branch.entity) return replicator.arriving.has(branch);
    return sighting.rowOf(branch.entity.slot) >= sighting.knownCount && !this.departed.has(branch);
  }

  /** Oldest first, as in the game's own collection. In an expansion, nearest first. */
  private sortArrivals(): void {
    const { arrivals, sorter } = this;
    const { plan, sighting, world, settings } = this.parts;
    const { serials } = world.table;
    const { slots, distances, leaving } = sighting;
    const { length, items } = plan.entering;
    const { view } = this.recipient;
    if (world.graph.hasPersonalPlaces || plan.transfers.size > 0) {
      for (let i = 0; i < leaving.length; i++) {
        const entity = this.entityAt(leaving.items[i]);
        if (entity.branch.entity !== entity) this.departed.set(entity.branch, leaving.items[i]);
      }
    }
    if (sighting.count > this.indexes.length) this.indexes = grown(this.indexes, sighting.count);
    arrivals.length = 0;
    if (length === 0) return;
    this.parts.format.prefetch?.(plan.entering, slots);
    plan.entering.length = 0;
    let oldest = Infinity;
    for (let i = 0; i < length; i++) {
      arrivals.push(items[i]);
      this.indexes[items[i]] = -1;
      oldest = Math.min(oldest, serials[slots[items[i]]]);
    }
    if (length < 2) return;
    for (let i = 0; i < length; i++) sorter.setKey(i, Math.min(serials[slots[items[i]]] - oldest, 0x7fffffff));
    sorter.sort(arrivals);
    if (!view.isExpanding || !settings.teleport) return;
    for (let i = 0; i < length; i++) sorter.setKey(i, keyOfFloat(distances[arrivals.items[i]]));
    sorter.sort(arrivals);
  }

  private listRecords(): void {
    const { plan, records, world, format } = this.parts;
    const { replica, view } = this.recipient;
    const changedBranches =
      replica.changedBranches.length > 1 ? [...new Set(replica.changedBranches)] : replica.changedBranches;
    const global = replica.journalOf(world.global);
    this.global = global && this.joinedRecordsOf(global);
    this.seekGlobal(0);
    for (let i = 0; i < changedBranches.length; i++) {
      const branch = changedBranches[i];
      if (replica.branches.has(branch) && !this.isArriving(branch))
        this.addRecords(records.of(replica.journalOf(branch)), ~this.numberOf(branch));
    }
    if (plan.transfers.size > 0) {
      for (const row of plan.transfers.values()) {
        if (!this.outOfView?.updatesListed(row))
          this.addRecords(records.of(replica.journalOf(this.entityAt(row).branch)), row);
      }
    }

    const isQuiet =
      plan.steadyCount + plan.dueCount <= MAX_ORDERED_UPDATES && replica.baseline === world.journals.sealed;
    if (!isQuiet && !format.inlinesLanes) {
      const { items, length } = plan.recorded;
      const { pairs } = view.known;
      const isCurrent = replica.backlogs.size === 0 && replica.baseline <= world.journals.sealed;
      for (let i = 0; i < length; i++) {
        const row = items[i];
        this.addRecords(isCurrent ? records.ofEntity(pairs[row * Pair.Stride]) : this.planner.recordsAt(row), row);
      }
      return;
    }
    for (let i = 0, next = 0; i < plan.dueCount && (isQuiet || next < plan.recorded.length); i++) {
      const row = plan.due[i];
      const hasRecords = next < plan.recorded.length && plan.recorded.items[next] === row;
      if (hasRecords) next++;
      const whole = isQuiet || hasRecords ? this.recordsWithLanes(i, view.known.slot(row)) : undefined;
      if (whole !== undefined || hasRecords) this.addRecords(whole ?? this.planner.recordsAt(row), row);
    }
  }

  /** For an entity whose delta is this patch's own, so that its numbers can fire where stock's would. */
  private recordsWithLanes(position: number, slot: number): number | undefined {
    const { plan, records, world, format } = this.parts;
    const { view, replica } = this.recipient;
    const key = plan.keys[position];
    const lags =
      (view.known.get(plan.due[position], Pair.State) & State.Lags) !== 0 || replica.baseline > world.journals.sealed;
    const isCurrent = (key & DeltaKey.GapMask) === 1 && world.table.changedLanes(slot, world.tick) !== 0;
    if (plan.deltas[position] === 0 || lags || !isCurrent) return undefined;
    const whole = records.ofEntityWithLanes(slot);
    if (format.inlinesLanes) {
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
    const { items } = this.parts.records.table;
    // A change that comes to nothing does not count, or hidden activity could alter the entity's claim on a budget.
    if (number >= 0 && items[run] > 0)
      this.recipient.view.known.pairs[number * Pair.Stride + Pair.SentAt] = this.parts.world.tick;
    for (let at = run + 1, last = run + items[run]; at <= last; at++)
      this.timeline.add(Step.Record, items[items[at] + Encoded.Time], number, items[at]);
  }

  private joinedRecordsOf(journal: Journal): JoinedRecords {
    const { records } = this.parts;
    let joined = this.joined.get(journal);
    if (!joined) {
      joined = new JoinedRecords(records, records.of(journal));
      this.joined.set(journal, joined);
    }
    return joined;
  }

  private isWorthRegrouping(): boolean {
    const { plan, world } = this.parts;
    const { regroupedIn, channel, pace } = this.recipient;
    const count = plan.steadyCount + plan.dueCount;
    if (world.tick - regroupedIn < REGROUP_PATCHES || count <= MAX_ORDERED_UPDATES || channel?.isActive) return false;
    // Under a binding budget, each frame has other entities.
    if (pace.floor > 0) return false;
    plan.findRuns();
    const { items, length } = plan.runs;
    return length > 2 || (length === 2 && items[0] > 0);
  }

  private writeDepartures(): void {
    const { sighting, world, format } = this.parts;
    const { leaving } = sighting;
    const { known, retained } = this.recipient.view;
    for (let i = 0; i < leaving.length; i++) {
      const row = leaving.items[i];
      const slot = known.slot(row);
      const mayBeDeleted = world.table.hasDeleted && Number.isNaN(world.table.places[slot * Place.Stride]);
      const entity = mayBeDeleted ? world.table.entity(slot) : undefined;
      if (!entity || entity.isAlive || retained?.dropped.get(slot)) format.leave(row, slot, Departure.Left);
      else if (this.isTimed(entity) && world.members.containers.has(entity.container)) this.memberships.push(row);
      else format.leave(row, slot, Departure.Deleted);
    }
  }

  private writeArrivals(): void {
    const { arrivals, isFullState } = this;
    const { sighting, world } = this.parts;
    const { table, tick } = world;
    for (let i = 0; i < arrivals.length; i++) {
      const row = arrivals.items[i];
      const slot = sighting.slots[row];
      const isNew = !isFullState && table.rows[slot * Row.Stride + Row.AddedIn] === tick;
      if (isNew && this.isTimed(table.entity(slot))) this.memberships.push(row);
      else this.enter(row, false);
    }
  }

  /** Whether the game has just added or deleted it in a map, so that its place among the callbacks matters. */
  private isTimed({ key, changedIn }: Entity): boolean {
    return key !== undefined && changedIn === this.parts.world.tick;
  }

  /** Stock fires a map's callbacks together, at its first change. Only the changes that the client gets may count. */
  private addMemberships(): void {
    const { memberships, sorter, timeline } = this;
    const { knownCount } = this.parts.sighting;
    const firsts = new Map<Node, number>();
    for (let i = 0; i < memberships.length; i++) {
      const { container, time, rank } = this.entityAt(memberships.items[i]);
      firsts.set(container, Math.min(time, firsts.get(container) ?? time));
      // A key is free before it is taken again.
      sorter.setKey(i, 2 * rank + +(memberships.items[i] >= knownCount));
    }
    sorter.sort(memberships);
    for (let i = 0; i < memberships.length; i++) {
      const row = memberships.items[i];
      timeline.add(
        row < knownCount ? Step.Leave : Step.Enter,
        firsts.get(this.entityAt(row).container) as number,
        row,
        0,
      );
    }
  }

  private writeTimeline(): void {
    const { timeline, out, copier } = this;
    const { format, records, replicator } = this.parts;
    if (this.memberships.length > 0) this.addMemberships();
    timeline.sort();
    const { moments } = timeline;
    const meter = records.keepsEdits && format.meter;
    for (let i = 0, end = this.endOfTimeline(); i < end; i++) {
      const at = timeline.at(i);
      const step = moments[at];
      const number = moments[at | Moment.Number];
      const subject = moments[at | Moment.Subject];
      if (moments[at | Moment.Time] >= this.nextGlobalTime) this.writeGlobal(moments[at | Moment.Time]);
      if (step === Step.Record && !meter) {
        copier.add(number, subject);
        continue;
      }
      copier.flush();
      if (step === Step.Record) {
        format.selectBranch(out, number >= 0, number >= 0 ? number : ~number);
        format.writeRecord(out, records.editOf(subject), false);
      } else if (step === Step.Edit) {
        if (!this.tryEdit(replicator.edits[subject], false)) this.late.push(replicator.edits[subject]);
      } else if (step === Step.Enter) {
        this.enter(number, false);
      } else {
        const isFollowed = i + 1 < end && moments[timeline.at(i + 1)] === Step.Enter;
        const next = isFollowed ? moments[timeline.at(i + 1) | Moment.Number] : -1;
        const isReplaced =
          next >= 0 && this.entityAt(next).replaced === this.entityAt(number) && this.canEnter(next, false);
        format.leave(number, this.entityAt(number).slot, isReplaced ? Departure.Replaced : Departure.Deleted);
        if (isReplaced) this.enter(next, false, ++i > 0);
      }
    }
    copier.flush();
  }

  /** Numbers that no record places fire last, in the order of the known list. Records that say no more are left out. */
  private endOfTimeline(): number {
    const { moments } = this.timeline;
    const { items } = this.parts.records.table;
    let end = this.timeline.length;
    for (let row = END_OF_PATCH; end > 0; end--) {
      const at = this.timeline.at(end - 1);
      if (moments[at] !== Step.Record || items[moments[at + Moment.Subject] + Encoded.IsImplied] === 0) break;
      if (moments[at + Moment.Number] >= row || (this.global?.times.at(-1) ?? 0) > moments[at + Moment.Time]) break;
      row = moments[at + Moment.Number];
    }
    return end;
  }

  private writeGlobal(time: number): void {
    const { format, records } = this.parts;
    const global = this.global as JoinedRecords;
    const first = this.nextGlobal;
    const end = global.endAt(first, time);
    this.seekGlobal(end);
    this.copier.flush();
    if (!format.meter || !records.keepsEdits) global.copy(first, end, this.out);
    else for (let i = first; i < end; i++) format.writeRecord(this.out, records.editOf(global.records[i]), true);
  }

  private seekGlobal(next: number): void {
    const times = this.global?.times;
    this.nextGlobal = next;
    this.nextGlobalTime = times && next < times.length ? times[next] : END_OF_PATCH + 1;
  }

  private writeLate(): void {
    while (this.late.length > 0) {
      const waiting = this.late;
      this.late = [];
      for (const item of waiting) {
        if (typeof item === "number") this.enter(item, true);
        else if (!this.tryEdit(item, true)) this.late.push(item);
      }
      if (this.late.length === waiting.length) {
        this.late = [];
        throw new Error("A frame names a node that its client does not hold.");
      }
    }
  }

  /** Whether the client has the node at this point of the frame. `isLate` says that all records are written. */
  private isPresent(node: Node, isLate: boolean): boolean {
    const branch = branchOf(node);
    if (this.isArriving(branch)) return this.introduced.has(branch);
    return isLate || node.bornAt < (this.recipient.replica.journalOf(branch)?.opensAt ?? Infinity);
  }

  private tryEdit(edit: Edit, isLate: boolean): boolean {
    const { holder, changes, rewrite } = edit;
    if (!this.isPresent(holder, isLate) || rewrite?.after.some(this.hasYetToEnter, this)) return false;
    for (let i = 0; i < changes.length; i++) if (this.hasYetToEnter(changes[i].next)) return false;
    this.parts.format.personal(edit);
    return true;
  }

  private hasYetToEnter(content: Content): boolean {
    const value = valueIn(content);
    return typeof value === "object" && !!value.branch?.entity && !(this.numberOf(value.branch) >= 0);
  }

  private canEnter(row: number, isLate: boolean): boolean {
    const { world, sighting } = this.parts;
    const container = world.table.containers[sighting.slots[row]];
    return container === this.recipient.lastContainer || this.isPresent(container, isLate);
  }

  private enter(row: number, isLate: boolean, replaces = false): void {
    const { sighting, plan, format, world } = this.parts;
    const { view, exact } = this.recipient;
    if (!this.canEnter(row, isLate)) {
      this.late.push(row);
      return;
    }
    const slot = sighting.slots[row];
    const formerRow = plan.transfers.size > 0 ? (plan.transfers.get(row) ?? -1) : -1;
    this.indexes[row] = sighting.knownCount + plan.entering.length;
    plan.entering.push(row);
    format.enter(slot, formerRow, !!view.survivors && row < sighting.survivorsEnd, replaces);
    if (view.retained?.isOutOfView(slot)) format.presence(this.indexes[row], false, 0);
    if (exact.size > 0) this.writeExact(world.table.entity(slot));
  }

  private writeExact(entity: Entity): void {
    const { sighting, format, datagrams, world } = this.parts;
    const { exact, view, channel } = this.recipient;
    const lanes = exact.get(entity);
    const row = sighting.rowOf(entity.slot);
    const isKnown = row < sighting.knownCount;
    if (!lanes || (!isKnown && this.indexes[row] < 0)) return;
    format.exact(entity, isKnown ? row : this.indexes[row], lanes, !isKnown && !this.parts.plan.transfers.has(row));
    if (isKnown && lanes.unsent !== 0) view.known.pairs[row * Pair.Stride + Pair.SentAt] = world.tick;
    if (isKnown && lanes.unsent !== 0 && channel) datagrams?.anchorExact(row, world.table.newestVersion(entity.slot));
    lanes.unsent = 0;
  }

  private writeStatus(): void {
    const client = this.recipient;
    const { view } = client;
    const hasSettled = view.isExpanding && view.isAtFullRadius && !view.waiting;
    const hasNewRadius = view.learnRadius !== client.sentRadius;
    if (hasSettled || hasNewRadius) this.parts.format.status(hasNewRadius ? view.learnRadius : undefined, hasSettled);
    if (hasSettled) view.isExpanding = false;
    client.sentRadius = view.learnRadius;
  }

  private meterDeltas(): void {
    const { plan, format, world } = this.parts;
    for (let i = 0; i < plan.dueCount; i++) {
      const slot = this.recipient.view.known.slot(plan.due[i]);
      if (plan.deltas[i] !== 0) format.meter?.addDelta(format.deltaWriter, world.table, slot, plan.keys[i]);
    }
  }

  private entityAt(row: number): Entity {
    const { sighting, world } = this.parts;
    return world.table.entity(row < sighting.knownCount ? this.recipient.view.known.slot(row) : sighting.slots[row]);
  }
}
