/**
 * This folder owns what is due and what may wait: tiers, the budget and the streams' limits. It takes a sighting, and
 * the price of each update and entry. It gives a `Plan`, which Assemble and Commit only read.
 */

import { BitWriter } from "../../protocol/bits.js";
import { Presence } from "../baselines/known-list.js";
import type { Shelf } from "../baselines/shelf.js";
import type { Lens } from "../model/lens.js";
import { lensOf } from "../model/lens.js";
import type { Branch, Entity } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { Verdict } from "../sight/rules/verdicts.js";
import type { Sighted } from "../sight/sighting.js";
import { type Frozen, grown, IntList, type ReadonlyList } from "../tables/arrays.js";

/** What a frame says of a known entity that leaves view or returns to it. All are pieces. */
export interface PresenceUpdate {
  readonly row: number;
  readonly isInView: boolean;
  readonly switches: boolean;
  /** 0 for none. */
  readonly lanes: number;
  readonly records: readonly number[];
  /** The records that must follow the frame's personal edits. */
  readonly closing: readonly number[];
}

/** By verdict, for a row that the client has or gets. */
const PRESENCES: readonly Presence[] = [
  ...Array.from({ length: Verdict.Lingering }, () => Presence.InView),
  Presence.Lingering,
  Presence.Far,
  Presence.Remembered,
  Presence.InView,
];

/** How far a row that the client lacks has got. */
enum Admission {
  None,
  /** It cannot wait, though `entering` does not list it yet. */
  Certain,
  Listed,
}

/** What goes into the frame of the client at hand. One object serves all clients in turn. */
export class Plan {
  /** The rows whose changes are due, ascending. Until the plan is itemized, those that are in step are left out. */
  due: Int32Array = new Int32Array(0);
  dueCount = 0;
  /** For each of those, its delta as a piece, and the `DeltaKey` of that. */
  deltas: Int32Array = new Int32Array(0);
  keys: Int32Array = new Int32Array(0);
  /** Under a budget or with packets: an upper bound on its bits. */
  costs: Int32Array = new Int32Array(0);
  /** How many rows rest (see `Pace`), or have an update that the budget turned away. */
  delayedCount = 0;
  /** Whether each update is listed, so that it can be priced, turned away or sent another way. */
  isItemized = false;
  /** The start and the end of each run of rows that have a delta, and for a plan that is not itemized, those deltas. */
  readonly runs = new IntList();
  readonly steadyDeltas = new BitWriter();
  /** How many rows the runs have that `due` lacks. */
  steadyCount = 0;
  /** The rows of the due entities that have records, and of those whose records must wait. */
  readonly recorded = new IntList();
  readonly postponed = new IntList();
  /** Pairs of a row and its run of records. */
  readonly recordRuns = new IntList();
  /** Whether both ends move the updated rows to the front of the list. */
  regroups = false;
  /** What the frame says of the view, if anything. The radius is undefined unless it has changed. */
  status: { radius: number | undefined; hasSettled: boolean; isExpanding: boolean } | undefined = undefined;
  /** The rows that enter. */
  readonly entering = new IntList();
  /** For a row that enters: the row that the client knows its instance by, if it has moved. */
  readonly transfers = new Map<number, number>();

  /** Entries and updates that the budget turned away. */
  deferred = 0;
  /** What the budget has left. */
  spareBits = Infinity;

  /** The rows that compete for the budget. */
  readonly candidates = new IntList();
  /** The known rows that an event is about. They wait for nothing, and go reliably. */
  readonly hurried = new Set<number>();
  /** The far rows whose return to view the budget has put off. */
  readonly putOff = new Set<number>();
  readonly presenceUpdates: PresenceUpdate[] = [];
  /** For entities on the shelf: pairs of a handle and its lanes, and of a handle and one of its records. */
  readonly farLanes = new IntList();
  readonly farRecords = new IntList();
  /** The branches of far entities whose records must wait. */
  readonly withheld: Branch[] = [];
  /** By row, for those that are out of view after this frame: the handle that each has on the shelf. */
  handles: Int32Array = new Int32Array(0);
  /** Ascending: the rows that the known list loses. */
  dropped!: ReadonlyList;
  private shelf: Shelf | undefined = undefined;
  sighting!: Sighted;
  private admissions: Uint8Array = new Uint8Array(0);
  /** By layout. Empty in a room without `everywhere`. */
  private readonly lenses: (Lens | undefined)[] = [];

  constructor(private readonly world: Pick<World, "table" | "layouts">) {
    for (const layout of world.layouts.list) if (layout.settings.everywhere) this.lenses[layout.id] = lensOf(layout);
  }

  /** How the client has the row's entity after this frame, as far as that has been decided. */
  presenceAt(row: number): Presence {
    const { verdicts, knownCount } = this.sighting;
    if (row < 0 || (row >= knownCount && this.admissions[row] === Admission.None)) return Presence.Absent;
    if (this.putOff.size > 0 && this.putOff.has(row)) return Presence.Far;
    return verdicts[row] <= Verdict.Accompanying ? PRESENCES[verdicts[row]] : Presence.Absent;
  }

  /** Whether the client has the entity after this frame. */
  knows(slot: number): boolean {
    const { sighting } = this;
    const row = sighting.rowOf(slot);
    if (row < 0) return !!this.shelf && this.shelf.handleOf(slot) >= 0;
    return row < sighting.knownCount
      ? sighting.verdicts[row] <= Verdict.Remembered
      : this.admissions[row] !== Admission.None;
  }

  get hasLenses(): boolean {
    return this.lenses.length > 0;
  }

  /** Undefined unless the client has only the listed fields after this frame, or would if the entity entered. */
  lensOf(entity: Entity | undefined): Lens | undefined {
    const lens = this.lenses.length > 0 && entity ? this.lenses[entity.layout.id] : undefined;
    if (!lens || !entity || this.world.table.entities[entity.slot] !== entity) return undefined;
    const row = this.sighting.rowOf(entity.slot);
    const isFar =
      row < 0 ? this.knows(entity.slot) : this.sighting.verdicts[row] === Verdict.Far || this.putOff.has(row);
    return isFar ? lens : undefined;
  }

  /** The same for before this frame. */
  formerLensAt(row: number): Lens | undefined {
    const { known, knownCount } = this.sighting;
    const wasFar = row >= 0 && row < knownCount && known.presence(row) === Presence.Far;
    return wasFar ? this.lenses[this.world.table.layouts[known.slot(row)].id] : undefined;
  }

  /** The frame may remove the branch's entity, or give the branch to another. */
  formerLensOf(branch: Branch): Lens | undefined {
    if (this.lenses.length === 0 || !branch.entity) return undefined;
    const { sighting } = this;
    const { items, length } = sighting.leaving;
    const left = items
      .subarray(0, length)
      .find((row) => this.world.table.entity(sighting.slotAt(row)).branch === branch);
    const row = left ?? sighting.rowOf(branch.entity.slot);
    return row < 0 ? this.lensOf(branch.entity) : this.formerLensAt(row);
  }

  isEntering(row: number): boolean {
    return this.admissions[row] === Admission.Listed;
  }

  admit(row: number): void {
    this.admissions[row] = Admission.Listed;
    this.entering.push(row);
  }

  begin(sighting: Sighted, shelf: Shelf | undefined): void {
    const { knownCount, count, urgent } = sighting;
    this.sighting = sighting;
    this.shelf = shelf;
    this.dropped = sighting.departing;
    if (this.withheld.length > 0) this.withheld.length = 0;
    this.farLanes.length = 0;
    this.farRecords.length = 0;
    if (count > this.admissions.length) this.admissions = grown(this.admissions, count);
    for (let row = knownCount; row < count; row++) this.admissions[row] = Admission.None;
    for (let i = 0; i < urgent.length; i++) this.admissions[urgent.items[i]] = Admission.Certain;
    if (this.hurried.size > 0) this.hurried.clear();
    if (this.putOff.size > 0) this.putOff.clear();
    this.candidates.length = 0;
    this.recordRuns.length = 0;
    if (this.presenceUpdates.length > 0) this.presenceUpdates.length = 0;
    if (knownCount > this.due.length) {
      this.due = grown(this.due, knownCount);
      this.deltas = new Int32Array(this.due.length);

      this.keys = new Int32Array(this.due.length);
      this.costs = new Int32Array(this.due.length);
    }
    this.entering.length = 0;
    if (this.transfers.size > 0) this.transfers.clear();
    this.deferred = 0;
    this.spareBits = Infinity;
  }

  clearUpdates(isItemized: boolean): void {
    this.isItemized = isItemized;
    this.dueCount = 0;
    this.steadyCount = 0;
    this.delayedCount = 0;
    this.runs.length = 0;
    this.steadyDeltas.length = 0;
    this.recorded.length = 0;
    this.postponed.length = 0;
  }

  addRun(start: number, end: number): void {
    const { runs } = this;
    if (runs.length > 0 && runs.items[runs.length - 1] === start) {
      runs.items[runs.length - 1] = end;
    } else {
      runs.push(start);
      runs.push(end);
    }
  }

  /** For an itemized plan, whose deltas may have changed since the last call. */
  findRuns(): void {
    if (!this.isItemized) return;
    const { due, deltas, dueCount, runs } = this;
    runs.reserve(2 * dueCount);
    const { items } = runs;
    let length = 0;
    for (let i = 0, end = -1; i < dueCount; i++) {
      if (deltas[i] === 0) continue;
      if (due[i] !== end) {
        items[length] = due[i];
        length += 2;
      }
      end = due[i] + 1;
      items[length - 1] = end;
    }
    runs.length = length;
  }
}

/** A plan as the later phases get it. */
export type Planned = Frozen<Omit<Plan, "begin" | "admit" | "clearUpdates" | "addRun" | "findRuns">>;
