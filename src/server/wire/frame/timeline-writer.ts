import { Departure } from "../../../protocol/constants.js";
import { Kind } from "../../../protocol/shapes.js";
import { type Change, type Content, type Edit, valueIn } from "../../model/edits.js";
import { branchOf, childOf, type Entity, type Journal, type Node } from "../../model/nodes.js";
import { IntList } from "../../tables/arrays.js";
import { Sorter } from "../../tables/sort.js";
import type { BuilderParts, OpenFrame } from "../parts.js";
import { Encoded } from "../records.js";
import type { Epilogue } from "./epilogue.js";
import { JoinedRecords } from "./joined-records.js";
import { RecordCopier } from "./record-copier.js";
import { END_OF_PATCH, Moment, Step, type Timeline, timeOfEdit } from "./timeline.js";

/** The time of a map's first change that a frame has. */
interface First {
  readonly container: Node;
  time: number;
  frame: number;
}

/** Writes what the game did, in the game's order, and last whatever had to wait for the node that it names. */
export class TimelineWriter {
  private readonly copier: RecordCopier;
  private readonly sorter = new Sorter();
  private readonly joined: Map<Journal, JoinedRecords>;
  /** The rows of the game's own additions and deletions. */
  private readonly memberships = new IntList();
  private readonly firsts: Map<Node, First>;
  private lastFirst: First | undefined = undefined;
  private frames = 0;
  /** Edits, and rows that enter. */
  private late: (Edit | number)[] = [];
  private global: JoinedRecords | undefined = undefined;
  /** The first of those that is not written yet, and its time. */
  private nextGlobal = 0;
  private nextGlobalTime = 0;
  /** In a room with `parent`: the arrays and sets that have had their edit, unless parents have stopped coming first. */
  private edited: Set<Node> | undefined = undefined;

  constructor(
    private readonly parts: BuilderParts,
    private readonly timeline: Timeline,
    private readonly frame: OpenFrame,
    private readonly epilogue: Epilogue,
  ) {
    this.copier = new RecordCopier(frame.out, frame.wire);
    this.joined = frame.wire.pieces.map();
    this.firsts = frame.wire.pieces.map();
  }

  begin(): void {
    const global = this.frame.recipient.replica.journalOf(this.parts.world.global);
    this.timeline.length = 0;
    this.memberships.length = 0;
    this.frames++;
    if (this.parts.world.placement.hasParents) this.edited = new Set();
    this.lastFirst = undefined;
    this.global = global && this.joinedRecordsOf(global);
    this.seekGlobal(0);
  }

  /** For an entity that the game has just added to a map, or deleted from one. */
  addMembership(row: number, { container, time, rank }: Entity): void {
    const first = this.firstOf(container);
    first.time = first.frame === this.frames ? Math.min(first.time, time) : time;
    first.frame = this.frames;
    // A key is free before it is taken again.
    this.sorter.setKey(this.memberships.length, 2 * rank + +(row >= this.parts.sighting.knownCount));
    this.memberships.push(row);
  }

  /** Writes the entry now, or else once the client has its collection. */
  enter(row: number, isLate: boolean): void {
    if (this.canEnter(row, isLate)) this.frame.writeEntry(row, false);
    else this.late.push(row);
  }

  write(): void {
    const { timeline } = this;
    const { world, replicator } = this.parts;
    const { edits } = replicator;
    for (let i = 0; i < edits.length; i++) timeline.add(Step.Edit, timeOfEdit(world, edits[i]), 0, i);
    if (timeline.length > 0 || this.memberships.length > 0) this.writeTimeline();
    if (this.nextGlobalTime <= END_OF_PATCH) this.writeGlobal(END_OF_PATCH);
    if (this.late.length > 0) this.writeLate([]);
  }

  private joinedRecordsOf(journal: Journal): JoinedRecords {
    const { records, pieces } = this.frame.wire;
    let joined = this.joined.get(journal);
    if (!joined) {
      joined = new JoinedRecords(pieces, records, records.of(journal));
      this.joined.set(journal, joined);
    }
    return joined;
  }

  /** Stock fires a map's callbacks together, at its first change. Only the changes that the client gets may count. */
  private addMemberships(): void {
    const { memberships, sorter, timeline, firsts, frame } = this;
    const { items, length } = memberships;
    sorter.sort(memberships);
    for (let start = 0, end = 0; start < length; start = end) {
      const { container } = frame.entityAt(items[start]);
      end = firsts.size === 1 ? length : start + 1;
      while (end < length && frame.entityAt(items[end]).container === container) end++;
      timeline.add(Step.Memberships, this.firstOf(container).time, end, start);
    }
  }

  private writeMemberships(start: number, end: number): void {
    const { frame } = this;
    const { sighting } = this.parts;
    const { writer } = this.frame.wire;
    const { knownCount } = sighting;
    const { items } = this.memberships;
    for (let i = start; i < end; i++) {
      const row = items[i];
      if (row >= knownCount) {
        this.enter(row, false);
        continue;
      }
      const entity = frame.entityAt(row);
      const next = i + 1 < end ? items[i + 1] : -1;
      const isReplaced = next >= knownCount && frame.entityAt(next).replaced === entity && this.canEnter(next, false);
      writer.leave(row, entity.slot, isReplaced ? Departure.Replaced : Departure.Deleted);
      if (isReplaced) frame.writeEntry(items[++i], true);
    }
  }

  private firstOf(container: Node): First {
    if (this.lastFirst?.container === container) return this.lastFirst;
    this.lastFirst = this.firsts.get(container) ?? { container, time: 0, frame: -1 };
    this.firsts.set(container, this.lastFirst);
    return this.lastFirst;
  }

  private writeTimeline(): void {
    const { timeline } = this;
    const { replicator } = this.parts;
    if (this.memberships.length > 0) this.addMemberships();
    timeline.sort();
    const { moments } = timeline;
    for (let i = 0, end = this.endOfTimeline(); i < end; i++) {
      const at = timeline.at(i);
      const step = moments[at];
      const number = moments[at | Moment.Number];
      const subject = moments[at | Moment.Subject];
      if (moments[at | Moment.Time] >= this.nextGlobalTime) this.writeGlobal(moments[at | Moment.Time]);
      if (step === Step.Record) {
        i = this.copier.copy(timeline, i, end, this.nextGlobalTime) - 1;
      } else if (step === Step.Edit) {
        const edit = this.epilogue.exists ? this.epilogue.split(replicator.edits[subject]) : replicator.edits[subject];
        if (edit && !this.tryEdit(edit, false)) this.late.push(edit);
        else if (!edit) this.edited?.add(replicator.edits[subject].holder);
      } else {
        this.writeMemberships(subject, number);
      }
    }
  }

  /** Numbers that no record places fire last, in the order of the known list. Records that say no more are left out. */
  private endOfTimeline(): number {
    const { moments } = this.timeline;
    const { items } = this.frame.wire.records.table;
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
    const global = this.global as JoinedRecords;
    const first = this.nextGlobal;
    const end = global.endAt(first, time);
    this.seekGlobal(end);
    global.copy(first, end, this.frame.out);
  }

  private seekGlobal(next: number): void {
    const times = this.global?.times;
    this.nextGlobal = next;
    this.nextGlobalTime = times && next < times.length ? times[next] : END_OF_PATCH + 1;
  }

  /** What needs the epilogue stays for it. */
  writeLate(edits: readonly Edit[]): void {
    this.late = [...this.late, ...edits].flatMap<Edit | number>((item) =>
      typeof item === "number" ? item : pathsFirst(item),
    );
    while (this.late.length > 0) {
      const waiting = this.late;
      this.late = [];
      for (const item of waiting) {
        if (typeof item === "number") this.enter(item, true);
        else if (!this.tryEdit(item, true)) this.late.push(item);
      }
      if (this.late.length < waiting.length) continue;
      if (this.epilogue.exists) return;
      if (!this.edited) {
        this.late = [];
        throw new Error("A frame names a node that its client does not hold.");
      }
      // Two arrays may each hold a parent of the other's children.
      this.edited = undefined;
    }
  }

  /** Whether the client has the node at this point of the frame. `isLate` says that all records are written. */
  private isPresent(node: Node, isLate: boolean): boolean {
    const branch = branchOf(node);
    if (this.frame.isArriving(branch)) return this.frame.isIntroduced(branch);
    if (isLate || node.branch?.entity) return true;
    return node.bornAt < (this.frame.recipient.replica.journalOf(branch)?.opensAt ?? Infinity);
  }

  private tryEdit(edit: Edit, isLate: boolean): boolean {
    const { holder, changes, rewrite } = edit;
    if (!this.isPresent(holder, isLate) || rewrite?.after.some(this.hasYetToEnter, this)) return false;
    for (let i = 0; i < changes.length; i++) if (this.hasYetToEnter(changes[i].next)) return false;
    this.frame.wire.writer.personal(edit);
    this.edited?.add(holder);
    return true;
  }

  private hasYetToEnter(content: Content): boolean {
    const value = valueIn(content);
    return typeof value === "object" && !!value.branch?.entity && !this.frame.hasEntered(value.branch);
  }

  private canEnter(row: number, isLate: boolean): boolean {
    const { world, sighting } = this.parts;
    const container = world.table.containers[sighting.slots[row]];
    if (this.epilogue.holds(row) || (this.edited && this.awaitsParent(sighting.slots[row], this.edited))) return false;
    return container === this.frame.recipient.lastContainer || this.isPresent(container, isLate);
  }

  /** An array or a set adds all its entities in one edit, in its own order. */
  private awaitsParent(slot: number, edited: ReadonlySet<Node>): boolean {
    const { world, sighting, plan, requirements } = this.parts;
    const parentSlot = requirements.parentOf(slot);
    const row = parentSlot < 0 ? -1 : sighting.rowOf(parentSlot);
    if (row < sighting.knownCount || !plan.isEntering(row)) return false;
    const { branch, container, key } = world.table.entity(parentSlot);
    const awaitsEdit = key === undefined && container !== world.table.containers[slot] && !edited.has(container);
    return awaitsEdit || !(this.frame.numberOf(branch) >= 0);
  }
}

/** An edit may bring a filtered collection, and also refer to an entity that can only enter once that is there. */
function pathsFirst(edit: Edit): Edit[] {
  const isPath = ({ next }: Change): boolean => !!childOf(next)?.route;
  const paths = edit.holder.shape.kind === Kind.Array ? [] : edit.changes.filter(isPath);
  if (paths.length === 0 || paths.length === edit.changes.length) return [edit];
  return [
    { ...edit, changes: paths },
    { ...edit, changes: edit.changes.filter((change) => !isPath(change)) },
  ];
}
