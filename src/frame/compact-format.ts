/**
 * A compact frame, after Colyseus' code byte and optional timing prefix. docs/wire-format.md specifies it.
 *
 *   full state  marker, version, check, type table, frame number, resumed, next entry, deleted entries,
 *               the global state's snapshot, commands
 *   patch       check, updates, commands
 *   updates     0, or 1, which entities (runs or a mask), their deltas, regroup
 *
 *   Record   branch, record
 *   Enter    [container], [layout], [key], former index or snapshot, absolute lanes
 *   Leave    index, departure
 *   Exact    index, (changed [value]) for each lane
 *   Share    branch, path, step, handle
 *   Status   settled or [expanding], changed [radius]
 *   Presence index, in view, has lanes [(changed [absolute]) for each lane]
 *   End
 */
import type { Edit } from "../capture/edits.js";
import { Hot, Row } from "../capture/entity-table.js";
import type { Lens } from "../capture/lens.js";
import { type Branch, branchOf, type Edge, type Entity, type Node } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { type BitWriter, golombBits } from "../protocol/bits.js";
import { writeAbsolute, writeBytes } from "../protocol/codes.js";
import {
  Command,
  checkByte,
  Departure,
  hashOf,
  INDEX_ORDER,
  MARKER,
  SLOT_ORDER,
  SMALL_ORDER,
  WIRE_VERSION,
} from "../protocol/constants.js";
import { LAST_SPECIAL, UNSET } from "../protocol/scalar.js";
import type { Table } from "../protocol/table.js";
import type { Share } from "../replica/splitter.js";
import type { Plan } from "../schedule/plan.js";
import { grown, type IntList } from "../tables/arrays.js";
import { consume, MAX_WANTED, prefetchWanted, prefetchWantedOf, wanted } from "../tables/prefetch.js";
import { CompactRecords, writeBranchNumber, writeKey, writePath, writeScalar, writeStep } from "./compact-records.js";
import { type ExactLanes, type Format, type Frame, payloadBits, type Recipient } from "./format.js";
import { LaneWriter } from "./lane-writer.js";
import type { Meter } from "./meter.js";
import type { Pieces } from "./pieces.js";
import { Runs } from "./runs.js";
import { seal } from "./seal.js";
import { Snapshots } from "./snapshots.js";

/** An upper bound on an index, a slot or a handle. */
const NUMBER_BITS = 2 * 22;

export class CompactFormat implements Format {
  readonly predicts = true;
  readonly inlinesLanes = false;
  readonly deltaWriter: LaneWriter;
  /** The check, no updates, the status that starts or ends an expansion, the end and the padding. */
  readonly frameBits = 8 + 1 + Command.Status + 4 + 1 + 7;
  readonly leaveBits = Command.Leave + 3 + golombBits(1 << 12, INDEX_ORDER);
  readonly selectBits = Command.Record + 2 + golombBits(1 << 12, INDEX_ORDER);
  readonly presenceBits = Command.Presence + 3 + golombBits(1 << 12, INDEX_ORDER);
  private readonly records = new CompactRecords();
  private readonly snapshots = new Snapshots(this.records);
  private readonly runs = new Runs();
  /** By slot: its lanes as absolute values, and the capture that this piece is from. */
  private absolutes: Int32Array = new Int32Array(0);
  /** By slot: this capture's entry for clients that have it out of view. */
  private readonly farEntries = new Map<number, number>();
  private header = { patchMs: Number.NaN, text: "" };
  private frame!: Frame;
  private bodyAt = 0;
  private checkAt = 0;

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly table: Table,
  ) {
    this.deltaWriter = new LaneWriter(world.table, pieces);
  }

  get meter(): Meter | undefined {
    return this.records.meter;
  }

  set meter(meter: Meter | undefined) {
    this.records.meter = meter;
  }

  handshake(): Uint8Array {
    const reflection = this.world.tracker.reflection();
    const header = Buffer.of(MARKER, WIRE_VERSION, 0, 0, 0, 0);
    header.writeUInt32LE(hashOf(reflection), 2);
    return Buffer.concat([header, reflection]);
  }

  refresh(changed: readonly Branch[]): void {
    this.snapshots.refresh(changed, this.world.journals.texts.slots);
    if (this.farEntries.size > 0) this.farEntries.clear();
    this.absolutes = grown(this.absolutes, 2 * this.world.table.entities.length);
  }

  leftoversOf(): undefined {}

  writeRecord(out: BitWriter, edit: Edit, isGlobal: boolean, lens?: Lens): void {
    if (isGlobal) writeSelection(out, false, 0);
    this.records.writeEdit(out, edit);
    this.records.lens = lens;
    for (const node of this.records.introduced) this.records.writeSnapshot(out, node);
    this.records.lens = undefined;
  }

  writeLanes(out: BitWriter, slot: number, mask: number, lens: Lens | undefined): void {
    const { length } = this.world.table.layouts[slot].lanes;
    for (let lane = 0; lane < length; lane++)
      if (out.flag((mask & (1 << lane)) !== 0)) this.writeLane(out, slot, lane, lens);
  }

  open(frame: Frame, plan: Plan, regroups: boolean): void {
    const { out, recipient } = frame;
    this.frame = frame;
    this.bodyAt = out.length;
    recipient.entries.trim(recipient.view.known);
    if (frame.isFullState) out.write(MARKER | (WIRE_VERSION << 8), 16);
    this.checkAt = out.length;
    out.write(0, 8);
    if (frame.isFullState) {
      const text = this.tableText();
      out.write(hashOf(text), 32);
      writeBytes(out, text);
      out.golomb(recipient.frames + 1);
      out.flag(!!recipient.resumption?.isSameState);
      out.golomb(recipient.entries.next);
      const deleted = recipient.deletedEntries().sort((a, b) => a - b);
      out.golomb(deleted.length);
      for (let i = 0; i < deleted.length; i++) out.golomb(deleted[i] - (deleted[i - 1] ?? -1) - 1);
      frame.introduce(this.world.global);
      this.writeBranch(this.world.global);
    } else if (out.flag(this.runs.find(plan) > 0)) {
      this.runs.write(out, plan);
      this.pieces.copyDeltas(plan, out);
      out.flag(regroups);
    }
  }

  share({ edge: { holder, slot }, handle }: Share): void {
    const { out } = this.frame;
    out.unary(Command.Share);
    this.writeAddress(holder);
    writeStep(out, holder, slot);
    out.golomb(handle);
  }

  selectBranch(out: BitWriter, isEntity: boolean, number: number): void {
    writeSelection(out, isEntity, number);
  }

  personal(edit: Edit): void {
    const { frame, records } = this;
    const branch = branchOf(edit.holder);
    writeSelection(frame.out, !!branch.entity, frame.numberOf(branch));
    records.writeEdit(frame.out, edit, frame);
    for (const node of records.introduced) this.writeBranch(node.branch as Branch);
  }

  references(changes: Int32Array, start: number): void {
    const { frame } = this;
    writeSelection(frame.out, true, frame.numberAt(changes[start]));
    this.records.writeReferences(frame, this.world.table.layouts[changes[start]].shape, changes, start);
  }

  leave(row: number, slot: number, departure: Departure): void {
    const { out, recipient } = this.frame;
    if (departure !== Departure.Left) recipient.entries.noteDeletion(slot);
    out.unary(Command.Leave);
    out.golomb(row, INDEX_ORDER);
    out.write(departure === 0 ? 0 : 2 * departure - 1, departure === 0 ? 1 : 2);
  }

  prefetch({ items, length }: IntList, slots: Int32Array): void {
    const { snapshots } = this;
    const { table } = this.world;
    const count = Math.min(length, MAX_WANTED);
    for (let i = 0; i < count; i++) wanted[i] = slots[items[i]];
    prefetchWanted(table.rows, Row.Stride, count);
    prefetchWanted(table.hot, Hot.Stride, count);
    prefetchWanted(this.absolutes, 2, count);
    prefetchWantedOf(table.layouts, count);
    prefetchWantedOf(table.containers, count);
    let sum = 0;
    for (let i = 0; i < count; i++) sum ^= snapshots.lastEntry(wanted[i]) ^ +(table.serials[wanted[i]] < 0);
    consume(sum);
    for (let i = 0; i < count; i++) wanted[i] = table.codesAt(wanted[i], table.hot[wanted[i] << 2]);
    prefetchWanted(table.history, 1, count);
    for (let i = 0; i < count; i++) wanted[i] = Math.max(0, 0 - snapshots.lastEntry(slots[items[i]]));
    prefetchWanted(snapshots.pieces.out.words, 1, count);
  }

  enter(slot: number, formerRow: number, isSurvivor: boolean): void {
    const { frame, meter } = this;
    const { out, recipient } = frame;
    const { table, hasPersonalPlaces } = this.world;
    const container = table.containers[slot];
    const layout = table.layouts[slot].id;
    const isUsual = container === recipient.lastContainer && layout === recipient.lastLayout && formerRow < 0;
    recipient.entries.noteEntry(slot);
    out.write((isUsual ? 0b01 : 0b11) << Command.Enter, Command.Enter + 2);
    if (!isUsual) {
      if (out.flag(container !== recipient.lastContainer)) this.writeAddress(container);
      out.golomb(layout, SMALL_ORDER);
      if (out.flag(formerRow >= 0)) out.golomb(formerRow, INDEX_ORDER);
      recipient.lastContainer = container;
      recipient.lastLayout = layout;
    }
    if (frame.isFullState) out.flag(isSurvivor);
    if (hasPersonalPlaces) frame.introduce(table.entity(slot).branch);
    const lens = recipient.view.retained?.lensOf(table.entity(slot));
    if (lens) {
      this.pieces.copy(this.farEntry(slot, lens), out);
      return;
    }
    if (formerRow >= 0) writeKey(out, table.entity(slot));
    else if (meter) this.writeEntry(out, slot);
    else this.snapshots.pieces.copy(this.entryPiece(slot), out);
    if (meter) this.writeAbsolutes(out, slot);
    else this.pieces.copy(this.absolutesPiece(slot), out);
  }

  exact({ layout }: Entity, index: number, { values, unsent }: ExactLanes): void {
    const { out } = this.frame;
    if (unsent === 0) return;
    out.unary(Command.Exact);
    out.golomb(index, INDEX_ORDER);
    layout.lanes.forEach(({ scalar, label }, lane) => {
      if (!out.flag((unsent & (1 << lane)) !== 0)) return;
      const start = out.length;
      writeScalar(out, scalar.exact, values[lane]);
      this.meter?.add(label, out.length - start);
    });
  }

  presence(index: number, isInView: boolean, lanes: number): void {
    const { out } = this.frame;
    out.unary(Command.Presence);
    out.golomb(index, INDEX_ORDER);
    out.flag(isInView);
    if (out.flag(lanes !== 0)) this.pieces.copy(lanes, out);
  }

  status(radius: number | undefined, hasSettled: boolean, isExpanding: boolean): void {
    const { out } = this.frame;
    out.unary(Command.Status);
    if (!out.flag(hasSettled)) out.flag(isExpanding);
    if (out.flag(radius !== undefined)) out.float64(radius as number);
  }

  close(): boolean {
    const { out, recipient } = this.frame;
    if (out.length === this.checkAt + 9) {
      out.length = this.checkAt;
      return false;
    }
    out.unary(Command.End);
    seal(out, this.bodyAt, this.checkAt, checkByte(recipient.frames + 1));
    return true;
  }

  get fullStateBits(): number {
    return 160 + 7 * this.tableText().length;
  }

  entryBits(slot: number, { lastContainer, lastLayout, view }: Recipient): number {
    const { containers, layouts } = this.world.table;
    const isUsual =
      this.world.layouts.list.length === 1 && containers[slot] === lastContainer && layouts[slot].id === lastLayout;
    const header = Command.Enter + 3 + (isUsual ? 0 : 16 + addressBits(containers[slot]));
    const lens = view.retained?.lensOf(this.world.table.entity(slot));
    if (lens) return header + this.pieces.bits(this.farEntry(slot, lens)) + this.presenceBits;
    return header + this.snapshots.pieces.bits(this.entryPiece(slot)) + this.pieces.bits(this.absolutesPiece(slot));
  }

  branchBits(branch: Branch): number {
    return this.snapshots.pieces.bits(this.snapshots.branch(branch));
  }

  changeBits(holder: Node, edge: Edge | undefined, _length: number, nextSlot: number): number {
    const places = holder.contents ? 2 * golombBits(nextSlot, SLOT_ORDER) + 32 : 12;
    return Command.Record + 7 + addressBits(holder) + places + (edge?.tree ? 32 : 0) + payloadBits(edge);
  }

  framingBits(known: number, plan: Plan, count?: number): number {
    if (count === undefined) return this.runs.find(plan) > 0 ? this.runs.bits + 1 : 0;
    return count === 0 ? 0 : Runs.bound(known, count) + 1;
  }

  private entryPiece(slot: number): number {
    return this.snapshots.entry(this.world.table, slot);
  }

  private farEntry(slot: number, lens: Lens): number {
    const { pieces, records, farEntries } = this;
    const cached = farEntries.get(slot);
    if (cached !== undefined) return cached;
    const start = pieces.begin();
    const { length } = this.world.table.layouts[slot].lanes;
    records.lens = lens;
    this.writeEntry(pieces.out, slot);
    records.lens = undefined;
    for (let lane = 0; lane < length; lane++) this.writeLane(pieces.out, slot, lane, lens);
    const piece = pieces.end(start);
    farEntries.set(slot, piece);
    return piece;
  }

  private writeLane(out: BitWriter, slot: number, lane: number, lens: Lens | undefined): void {
    const { table } = this.world;
    const isHidden = !!lens && (lens.lanes & (1 << lane)) === 0;
    writeAbsolute(out, isHidden ? UNSET : table.code(slot, lane), table.uncodedValue(slot, lane));
  }

  private absolutesPiece(slot: number): number {
    const { absolutes, pieces } = this;
    const { capture } = this.world.journals;
    if (absolutes[2 * slot + 1] === capture) return absolutes[2 * slot];
    const start = pieces.begin();
    this.writeAbsolutes(pieces.out, slot);
    absolutes[2 * slot] = pieces.end(start);
    absolutes[2 * slot + 1] = capture;
    return absolutes[2 * slot];
  }

  private writeEntry(out: BitWriter, slot: number): void {
    const entity = this.world.table.entity(slot);
    const start = out.length;
    writeKey(out, entity);
    this.meter?.add(entity.container.shape.typeAt(0).label, out.length - start);
    this.records.writeSnapshot(out, entity.branch.root);
  }

  private writeAbsolutes(out: BitWriter, slot: number): void {
    const { table } = this.world;
    const { lanes } = table.layouts[slot];
    const codes = table.codesAt(slot, table.newestVersion(slot));
    for (let lane = 0; lane < lanes.length; lane++) {
      const start = out.length;
      const code = table.history[codes + lane];
      writeAbsolute(out, code, code > LAST_SPECIAL ? 0 : table.uncodedValue(slot, lane));
      this.meter?.add(lanes[lane].label, out.length - start);
    }
  }

  private writeBranch(branch: Branch): void {
    const { out } = this.frame;
    if (this.meter) this.records.writeSnapshot(out, branch.root);
    else this.snapshots.pieces.copy(this.snapshots.branch(branch), out);
  }

  private writeAddress(node: Node): void {
    const branch = branchOf(node);
    writeBranchNumber(this.frame.out, !!branch.entity, this.frame.numberOf(branch));
    writePath(this.frame.out, node);
  }

  /** A room often sets its rate after its state. */
  private tableText(): string {
    const { table } = this;
    if (table.patchMs !== this.header.patchMs) this.header = { patchMs: table.patchMs, text: asciiJson(table) };
    return this.header.text;
  }
}

function writeSelection(out: BitWriter, isEntity: boolean, number: number): void {
  out.unary(Command.Record);
  writeBranchNumber(out, isEntity, number);
}

function addressBits(node: Node): number {
  let bits = 2 + (branchOf(node).root.edge?.holder || branchOf(node).entity ? NUMBER_BITS / 2 : 1);
  for (let step = node; !step.branch; step = (step.edge as Edge).holder)
    bits += 3 + golombBits((step.edge as Edge).slot, SMALL_ORDER);
  return bits;
}

function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
