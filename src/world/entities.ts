import { LAST_SPECIAL, ODD, type Scalar, type ScalarValue, UNSET } from "../wire/scalar.js";
import type { Shape } from "../wire/shapes.js";
import { grown, IntList } from "./arrays.js";
import { PLACE, RECORD, Stored } from "./layout.js";
import type { Mirrored } from "./node.js";

export const MAX_ENTITIES = 1 << 22;

/** The hot data of all entities, in typed arrays indexed by slot. */
export class Entities {
  readonly nodes: (Mirrored | undefined)[] = [];
  /** The same as each node's, without the cache miss. */
  readonly shapes: Shape[] = [];
  /** The change tree of each entity that has one node, and no placement function. */
  readonly plainTrees: unknown[] = [];
  /** The first coordinate is NaN for an entity that is deleted or has no finite position. */
  places: Float64Array = new Float64Array(64 * PLACE);
  /** Goes up by one in each patch that changes a lane's code. */
  versions: Int32Array = new Int32Array(64);
  /** The versions at the end of the last patch, and the patches that made them. */
  patchVersions: Int32Array = new Int32Array(64);
  changedAt: Int32Array = new Int32Array(64);
  records: Int32Array = new Int32Array(64 * RECORD);
  /** For each entity, a ring of its last `depth` versions, each a row of lane codes. */
  history: Int32Array = new Int32Array(1024);
  /** Fixes the patches on which a tier updates the entity, so that all clients in that tier share its encoded bits. */
  phases: Int32Array = new Int32Array(64);
  /** Undefined for an entity that is on every layer. */
  readonly layers: unknown[] = [];
  /** Slots whose place changed in the current collect. */
  readonly moved = new IntList();
  /** Slots that got a new version since the last patch. */
  readonly changed = new IntList();
  /** How many clients know each entity. */
  watchers: Int32Array = new Int32Array(64);
  count = 0;
  /** Counts collects. A join runs one between patches. */
  collect = 0;

  private readonly oddValues = new Map<number, number[]>();
  private readonly freeSlots: number[] = [];
  private readonly freeHistory: number[][] = [];
  private historyEnd = 0;
  private deleted: Mirrored[] = [];

  /** `depth` is a power of two. */
  constructor(readonly depth: number) {}

  node(slot: number): Mirrored {
    return this.nodes[slot] as Mirrored;
  }

  add(node: Mirrored): void {
    const slot = this.freeSlots.pop() ?? this.nodes.length;
    const laneCount = node.shape.lanes.length;
    const size = laneCount * this.depth;
    let start = this.freeHistory[laneCount]?.pop();
    if (start === undefined) {
      start = this.historyEnd;
      this.historyEnd += size;
      this.history = grown(this.history, this.historyEnd);
    }
    this.places = grown(this.places, (slot + 1) * PLACE);
    this.versions = grown(this.versions, slot + 1);
    this.watchers = grown(this.watchers, slot + 1);
    this.patchVersions = grown(this.patchVersions, slot + 1);
    this.changedAt = grown(this.changedAt, slot + 1);
    this.phases = grown(this.phases, slot + 1);
    this.records = grown(this.records, (slot + 1) * RECORD);

    node.slot = slot;
    this.nodes[slot] = node;
    this.shapes[slot] = node.shape;
    this.plainTrees[slot] = undefined;
    this.layers[slot] = undefined;
    this.versions[slot] = 0;
    this.patchVersions[slot] = 0;
    this.phases[slot] = -1;
    this.history.fill(UNSET, start, start + laneCount);
    this.records[slot * RECORD + Stored.History] = start;
    this.records[slot * RECORD + Stored.LaneCount] = laneCount;
    this.records[slot * RECORD + Stored.ActiveLanes] = 0;
    this.records[slot * RECORD + Stored.ChangedIn] = this.collect;
    this.count++;
  }

  remove(node: Mirrored): void {
    this.places[node.slot * PLACE] = Number.NaN;
    this.plainTrees[node.slot] = undefined;
    this.moved.push(node.slot);
    this.deleted.push(node);
    this.count--;
  }

  /** The deleted entities of this instance whose deletion some client has yet to hear of. */
  deletedAs(instance: object): Mirrored[] {
    return this.deleted.filter((node) => node.instance === instance);
  }

  endPatch(tick: number): void {
    const { versions, patchVersions, changedAt } = this;
    const { items, length } = this.changed;
    for (let i = 0; i < length; i++) {
      patchVersions[items[i]] = versions[items[i]];
      changedAt[items[i]] = tick;
    }
    this.changed.length = 0;
    this.recycle();
  }

  /** A slot is free once every client has been told of the deletion, so a known slot never changes meaning. */
  private recycle(): void {
    if (this.deleted.length === 0) return;
    this.deleted = this.deleted.filter((node) => {
      if (node.copies.length > 0) return true;
      const laneCount = node.shape.lanes.length;
      this.freeHistory[laneCount] ??= [];
      this.freeHistory[laneCount].push(this.records[node.slot * RECORD + Stored.History]);
      this.freeSlots.push(node.slot);
      this.nodes[node.slot] = undefined;
      this.layers[node.slot] = undefined;
      this.oddValues.delete(node.slot);
      return false;
    });
  }

  /** Where the codes of the version `back` before the current one start in `history`. */
  row(slot: number, back: number): number {
    const record = slot * RECORD;
    const ringIndex = (this.versions[slot] - back) & (this.depth - 1);
    return this.records[record + Stored.History] + ringIndex * this.records[record + Stored.LaneCount];
  }

  oddValue(slot: number, lane: number): number {
    return this.oddValues.size === 0 ? 0 : (this.oddValues.get(slot)?.[lane] ?? 0);
  }

  /** A lane's current value as a client will hold it. */
  value(slot: number, lane: number, scalar: Scalar): ScalarValue | undefined {
    const code = this.history[this.row(slot, 0) + lane];
    if (code > LAST_SPECIAL) return scalar.value(code);
    return code === UNSET ? undefined : this.oddValue(slot, lane);
  }

  /** Stores a code that is not odd. Only a different one makes a new version. */
  setCode(slot: number, lane: number, code: number): void {
    if (this.history[this.row(slot, 0) + lane] === code) return;
    this.history[this.revise(slot) + lane] = code;
    this.activate(slot, 1 << lane);
  }

  /** Returns the row to write changes to. The first call in a collect starts a new version. */
  revise(slot: number): number {
    const { history, records, versions } = this;
    const record = slot * RECORD;
    const previous = this.row(slot, 0);
    if (records[record + Stored.ChangedIn] === this.collect) return previous;
    records[record + Stored.ChangedIn] = this.collect;
    this.changed.push(slot);
    const laneCount = records[record + Stored.LaneCount];
    const row = (++versions[slot] & (this.depth - 1)) === 0 ? records[record + Stored.History] : previous + laneCount;
    for (let i = 0; i < laneCount; i++) history[row + i] = history[previous + i];
    return row;
  }

  activate(slot: number, lanes: number): void {
    if (this.versions[slot] !== 0) this.records[slot * RECORD + Stored.ActiveLanes] |= lanes;
  }

  setOdd(slot: number, lane: number, value: number): void {
    const values = this.oddValues.get(slot) ?? [];
    const code = this.history[this.row(slot, 0) + lane];
    if (code !== UNSET && code <= LAST_SPECIAL && Object.is(values[lane], value)) return;
    values[lane] = value;
    this.oddValues.set(slot, values);
    // A code that no other version in the ring has, so that comparing codes still finds the change.
    const isNewVersion = this.records[slot * RECORD + Stored.ChangedIn] !== this.collect;
    this.setCode(slot, lane, ODD + ((this.versions[slot] + Number(isNewVersion)) & (LAST_SPECIAL - ODD)));
  }
}
