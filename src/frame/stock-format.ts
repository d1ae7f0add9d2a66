/** Frames in Colyseus' own format, for clients with no plugin. */
import type { Edit } from "../capture/edits.js";
import { Hot, Row } from "../capture/entity-table.js";
import type { Lens } from "../capture/lens.js";
import type { Branch, Edge, Entity, Node } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { type BitWriter, lowestBit } from "../protocol/bits.js";
import { Departure, Op } from "../protocol/constants.js";
import { DeltaKey } from "../schedule/delta-keys.js";
import type { Plan } from "../schedule/plan.js";
import type { DeltaWriter } from "./deltas.js";
import { type ExactLanes, type Format, type Frame, payloadBits, type Recipient } from "./format.js";
import type { Meter } from "./meter.js";
import type { Pieces } from "./pieces.js";
import type { StockIds } from "./stock-ids.js";
import { leftoversOf } from "./stock-leftovers.js";
import { forStock, StockRecords } from "./stock-records.js";

/** An upper bound on an operation with a slot or an id. */
const OP_BITS = 48;

export class StockFormat implements Format, DeltaWriter {
  readonly predicts = false;
  readonly inlinesLanes = true;
  readonly deltaWriter: DeltaWriter = this;
  readonly frameBits = 0;
  readonly leaveBits = 2 * OP_BITS;
  readonly selectBits = 0;
  readonly presenceBits = 0;
  readonly fullStateBits = 4 * OP_BITS;
  private readonly records: StockRecords;
  /** The snapshots of this capture. They hold lanes, so they last no longer. */
  private readonly snapshots = new Map<Branch, number>();
  private readonly farSnapshots = new Map<Branch, number>();
  /** Lanes that this frame sends apart from the deltas. They come last, when their holders are sure to exist. */
  private readonly late: { slot: number; lanes: number; exact?: ExactLanes["values"] }[] = [];
  private frame!: Frame;
  private bodyAt = 0;

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    readonly ids: StockIds,
  ) {
    this.records = new StockRecords(pieces.out, world, ids);
  }

  get meter(): Meter | undefined {
    return this.records.meter;
  }

  set meter(meter: Meter | undefined) {
    this.records.meter = meter;
  }

  handshake(): Uint8Array {
    return Buffer.from(this.world.tracker.reflection());
  }

  refresh(): void {
    this.snapshots.clear();
    this.farSnapshots.clear();
  }

  leftoversOf(recipient: Recipient): object | undefined {
    return leftoversOf(this.world, recipient, (node) => recipient.setIds?.get(node) ?? this.ids.of(node));
  }

  encode(slot: number, key: number, sizes?: Int32Array): number {
    const { pieces } = this;
    const { table } = this.world;
    const { history } = table;
    const version = table.hot[slot * Hot.Stride];
    const codes = table.codesAt(slot, version);
    const bases = table.codesAt(slot, version - (key & DeltaKey.GapMask));
    let lanes = key === DeltaKey.Absolute ? table.everSet(slot) : 0;
    for (let left = table.rows[slot * Row.Stride + Row.Active]; left !== 0; left &= left - 1) {
      if (history[codes + lowestBit(left)] !== history[bases + lowestBit(left)]) lanes |= 1 << lowestBit(left);
    }
    const start = pieces.begin();
    this.records.begin(pieces.out, undefined);
    this.records.writeLanes(slot, lanes, undefined, sizes);
    return pieces.end(start);
  }

  writeRecord(out: BitWriter, edit: Edit, _isGlobal: boolean, lens?: Lens): void {
    const { records } = this;
    records.begin(out, undefined, lens);
    records.writeEdit(edit);
    for (const node of records.introduced.splice(0)) records.writeSnapshot(node);
  }

  writeLanes(out: BitWriter, slot: number, mask: number, lens: Lens | undefined): void {
    const { table, lanes } = this.world;
    let sent = mask & table.everSet(slot);
    const values = table.layouts[slot].lanes.map(({ type, part }, lane) => {
      if (!lens || lens.lanes & (1 << lane)) return forStock(type, table.value(slot, lane));
      const holder = lanes.holder(slot, part);
      if (!holder || !lens.scopeOf(holder)) sent &= ~(1 << lane);
      return undefined;
    });
    this.records.begin(out, undefined);
    this.records.writeLanes(slot, sent, values);
  }

  open(frame: Frame): void {
    const { records, world } = this;
    this.frame = frame;
    this.bodyAt = frame.out.length;
    if (!frame.isFullState) return;
    if (frame.recipient.resumption) records.strays.noteResumed(frame.recipient.view.viewer);
    frame.introduce(world.global);
    records.begin(frame.out, frame);
    // The plugin's decoder knows a stock full state by its first byte, so that must be a selection.
    records.select(0);
    records.writeSnapshot(world.root);
  }

  share(): void {}

  selectBranch(): void {}

  personal(edit: Edit): void {
    this.records.begin(this.frame.out, this.frame);
    this.records.writeEdit(edit);
    this.writeIntroduced();
  }

  references(changes: Int32Array, start: number): void {
    this.records.begin(this.frame.out, this.frame);
    this.records.writeReferences(changes, start);
    this.writeIntroduced();
  }

  /** The entities of arrays and sets are references, which personal edits remove and add. */
  leave(_row: number, slot: number, departure: Departure): void {
    const { container, key, itemSlot } = this.world.table.entity(slot);
    if (key === undefined || departure === Departure.Replaced) return;
    this.records.begin(this.frame.out, this.frame);
    this.records.editItem(this.ids.of(container), container.shape, Op.Remove, itemSlot);
  }

  enter(slot: number, formerRow: number, _isSurvivor: boolean, replaces: boolean): void {
    const { records, frame } = this;
    const { container, key, itemSlot, branch } = this.world.table.entity(slot);
    if (formerRow >= 0) this.late.push({ slot, lanes: this.world.table.everSet(slot) });
    if (key === undefined) return;
    records.begin(frame.out, frame);
    records.editItem(this.ids.of(container), container.shape, replaces ? Op.Swap : Op.Add, itemSlot, branch.root, key);
    this.writeIntroduced();
  }

  exact({ slot, layout }: Entity, _index: number, { values, unsent }: ExactLanes, isNew: boolean): void {
    if (isNew) return;
    // A replaced part comes with rounded values.
    const parts = layout.lanes.reduce(
      (mask, { part }, lane) => (part > 0 && values[lane] !== undefined ? mask | (1 << lane) : mask),
      0,
    );
    const hasRecords = this.frame.recipient.replica.journalOf(this.world.table.entity(slot).branch) !== undefined;
    const lanes = (unsent & this.world.table.everSet(slot)) | (hasRecords ? parts : 0);
    this.late.push({ slot, lanes, exact: values });
  }

  presence(): void {}

  status(): void {}

  close(plan: Plan): boolean {
    const { records, frame } = this;
    records.begin(frame.out, frame);
    if (this.late.length > 0)
      for (const { slot, lanes, exact } of this.late.splice(0)) records.writeLanes(slot, lanes, exact);
    this.pieces.copyDeltas(plan, frame.out);
    return frame.out.length > this.bodyAt;
  }

  entryBits(slot: number, { needsFullState, view }: Recipient): number {
    const { records, pieces } = this;
    const { branch, key, container, itemSlot, layout } = this.world.table.entity(slot);
    const start = pieces.begin();
    records.begin(pieces.out, undefined);
    records.editItem(this.ids.of(container), container.shape, Op.Add, itemSlot, branch.root, key ?? "");
    const placing = pieces.bits(pieces.end(start));
    // An entry that overwrites also clears each collection.
    const overwrites = needsFullState || records.strays.mayInclude(view.viewer, branch);
    const factor = overwrites && layout.shape.fields.some((type) => type?.shape) ? 1.25 : 1;
    const snapshot = this.snapshotOf(branch, view.retained?.lensOf(branch.entity));
    return placing + Math.ceil(factor * pieces.bits(snapshot));
  }

  branchBits(branch: Branch): number {
    return this.pieces.bits(this.snapshotOf(branch));
  }

  /** An insertion rewrites the items after it. */
  changeBits(_holder: Node, edge: Edge | undefined, length: number): number {
    return (3 + 2 * length) * OP_BITS + payloadBits(edge);
  }

  framingBits(): number {
    return 0;
  }

  private writeIntroduced(): void {
    const { records, frame } = this;
    for (const node of records.introduced.splice(0)) {
      const branch = node.branch as Branch;
      // A branch that comes back names its sets by their shared ids.
      for (const set of frame.isFullState ? [] : (branch.personalNodes ?? [])) {
        if (set !== node) frame.recipient.setIds?.delete(set);
      }
      records.begin(frame.out, frame);
      const isOwn = records.overwrites(node) || !!this.meter || frame.recipient.exact.has(branch.entity as Entity);
      const lens = frame.recipient.view.retained?.lensOf(branch.entity);
      const piece = isOwn ? 0 : this.snapshotOf(branch, lens);
      records.begin(frame.out, frame, lens);
      if (isOwn) records.writeSnapshot(node);
      else this.pieces.copy(piece, frame.out);
    }
  }

  private snapshotOf(branch: Branch, lens?: Lens): number {
    const snapshots = lens ? this.farSnapshots : this.snapshots;
    let piece = snapshots.get(branch);
    if (piece === undefined) {
      const start = this.pieces.begin();
      this.records.begin(this.pieces.out, undefined, lens);
      this.records.writeSnapshot(branch.root);
      piece = this.pieces.end(start);
      snapshots.set(branch, piece);
    }
    return piece;
  }
}
