/**
 * This folder owns the compact wire. It takes edits, lanes and pieces. It gives a `Format`, whose frames the plugin's
 * decoder reads.
 *
 * A compact frame, after Colyseus' code byte and optional timing prefix. docs/wire-format.md specifies it.
 *
 *   full state  marker, version, check, type table, frame number, time, resumed, next entry, deleted entries,
 *               the global state's snapshot, commands
 *   patch       check, time, [recalls], updates, commands
 *   updates     0, or 1, which entities (runs or a mask), their deltas, regroup, crowded
 *
 *   Record   branch, record
 *   Enter    [container], [layout], [key], former index or snapshot, absolute lanes
 *   Leave    index, departure
 *   Exact    index, (changed [value]) for each lane
 *   Share    branch, path, step, handle
 *   Status   settled or [expanding], changed [radius]
 *   Presence index, in view or handle, has lanes [(changed [absolute]) for each lane]
 *   Snap     branch, doubtful
 *   Far      count, (handle, lanes)*
 *   End, or Pause if the commands go on in the next frame, after its check
 */

import { writeBytes } from "../../../protocol/codes.js";
import {
  Command,
  checkByte,
  Departure,
  hashOf,
  INDEX_ORDER,
  MARKER,
  SMALL_ORDER,
  WIRE_VERSION,
} from "../../../protocol/constants.js";
import type { Edit } from "../../model/edits.js";
import { type Branch, branchOf, type Entity, type Node } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { Share } from "../../replica/splitter.js";
import type { Planned } from "../../schedule/plan.js";
import type { ReadonlyList } from "../../tables/arrays.js";
import { fillCheck } from "../check-byte.js";
import type { ExactLanes, Frame, FrameWriter } from "../format.js";
import type { Pieces } from "../pieces.js";
import type { CompactEncoder } from "./compact-encoder.js";
import { writeBranchNumber, writeKey, writePath, writeScalar, writeSelection, writeStep } from "./compact-records.js";
import { Runs } from "./runs.js";

export class CompactFrameWriter implements FrameWriter {
  private readonly runs = new Runs();
  private frame!: Frame;
  private bodyAt = 0;
  private checkAt = 0;
  /** Where the frame ends if it has nothing to say. */
  private emptyAt = 0;

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly encoder: CompactEncoder,
  ) {}

  open(frame: Frame, plan: Planned, regroups: boolean): void {
    const { out, recipient } = frame;
    this.frame = frame;
    this.bodyAt = out.length;
    if (plan.entering.length > 0) recipient.entries.trim(recipient.view);
    if (frame.isFullState) out.write(MARKER | (WIRE_VERSION << 8), 16);
    this.checkAt = out.length;
    out.write(0, 8);
    if (frame.isFullState) {
      const text = this.encoder.tableText();
      out.write(hashOf(text), 32);
      writeBytes(out, text);
      out.golomb(recipient.frames + 1);
      recipient.stamps.writeToFullState(out, this.encoder.table.patchMs);
      out.flag(!!recipient.resumption?.isSameState);
      out.golomb(recipient.entries.next);
      const deleted = recipient.deletedEntries().sort((a, b) => a - b);
      out.golomb(deleted.length);
      for (let i = 0; i < deleted.length; i++) out.golomb(deleted[i] - (deleted[i - 1] ?? -1) - 1);
      frame.introduce(this.world.global);
      this.writeBranch(this.world.global);
      return;
    }
    recipient.stamps.write(out);
    const { items, length } = plan.sighting.recalled;
    const hasShelf = length + (recipient.view.shelf?.count ?? 0) > 0;
    this.emptyAt = out.length + (hasShelf ? 2 : 1);
    if (hasShelf) out.golomb(length);
    for (let i = 0; i < length; i++) out.golomb(items[i], INDEX_ORDER);
    if (!out.flag(this.runs.find(plan) > 0)) return;
    this.runs.write(out, plan);
    this.pieces.copyDeltas(plan, out);
    out.flag(regroups);
    out.flag(plan.delayedCount > 0);
  }

  share({ edge: { holder, slot }, handle }: Share): void {
    const { out } = this.frame;
    out.unary(Command.Share);
    this.writeAddress(holder);
    writeStep(out, holder, slot);
    out.golomb(handle);
  }

  personal(edit: Edit): void {
    const { frame } = this;
    const { records } = this.encoder;
    const branch = branchOf(edit.holder);
    writeSelection(frame.out, frame.numberOf(branch));
    records.writeEdit(frame.out, edit, frame);
    for (const node of records.introduced) this.writeBranch(node.branch as Branch);
  }

  leave(row: number, slot: number, departure: Departure): void {
    const { out, recipient } = this.frame;
    if (departure !== Departure.Left) recipient.entries.noteDeletion(slot);
    out.unary(Command.Leave);
    out.golomb(row, INDEX_ORDER);
    out.write(departure === 0 ? 0 : 2 * departure - 1, departure === 0 ? 1 : 2);
  }

  enter(slot: number, formerRow: number, isSurvivor: boolean): void {
    const { frame } = this;
    const { out, recipient } = frame;
    const { table, hasPersonalPlaces } = this.world;
    const container = table.containers[slot];
    const { id: layout, settings } = table.layouts[slot];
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
    const lens = settings.everywhere && recipient.lensOf(table.entity(slot));
    if (lens) {
      this.pieces.copy(this.encoder.farEntry(slot, lens), out);
      return;
    }
    if (formerRow >= 0) writeKey(out, table.entity(slot));
    else this.encoder.snapshots.pieces.copy(this.encoder.snapshots.entry(slot), out);
    this.pieces.copy(this.encoder.absolutesOf(slot), out);
  }

  exact({ layout }: Entity, index: number, { values, unsent }: ExactLanes): void {
    const { out } = this.frame;
    if (unsent === 0) return;
    out.unary(Command.Exact);
    out.golomb(index, INDEX_ORDER);
    layout.lanes.forEach((field, lane) => {
      if (!out.flag((unsent & (1 << lane)) !== 0)) return;
      const start = out.length;
      writeScalar(out, field.scalar.exact, values[lane]);
      out.count(field, start);
    });
  }

  presence(index: number, handle: number, lanes: number): void {
    const { out } = this.frame;
    out.unary(Command.Presence);
    out.golomb(index, INDEX_ORDER);
    if (!out.flag(handle < 0)) out.golomb(handle, INDEX_ORDER);
    if (out.flag(lanes !== 0)) this.pieces.copy(lanes, out);
  }

  farLanes({ items, length }: ReadonlyList): void {
    const { out } = this.frame;
    out.unary(Command.Far);
    out.golomb(length / 2 - 1);
    for (let i = 0; i < length; i += 2) {
      out.golomb(items[i], INDEX_ORDER);
      this.pieces.copy(items[i + 1], out);
    }
  }

  snap(number: number, isDoubtful: boolean): void {
    const { out } = this.frame;
    out.unary(Command.Snap);
    writeBranchNumber(out, number);
    out.flag(isDoubtful);
  }

  resume(): void {
    const { out } = this.frame;
    this.bodyAt = this.checkAt = out.length;
    out.write(0, 8);
  }

  status(radius: number | undefined, hasSettled: boolean, isExpanding: boolean): void {
    const { out } = this.frame;
    out.unary(Command.Status);
    if (!out.flag(hasSettled)) out.flag(isExpanding);
    if (out.flag(radius !== undefined)) out.float64(radius as number);
  }

  close(plan: Planned | undefined, hasEpilogue: boolean): boolean {
    const { out, recipient, isFullState } = this.frame;
    const hasTime = !!plan && !isFullState;
    if (hasTime && !hasEpilogue && out.length === this.emptyAt) {
      out.length = this.checkAt;
      return false;
    }
    if (hasTime) recipient.stamps.commit();
    out.unary(hasEpilogue ? Command.Pause : Command.End);
    fillCheck(out, this.bodyAt, this.checkAt, checkByte(recipient.frames + 1));
    return true;
  }

  private writeBranch(branch: Branch): void {
    const piece = this.encoder.snapshots.branch(branch);
    this.encoder.snapshots.pieces.copy(piece, this.frame.out);
  }

  private writeAddress(node: Node): void {
    const branch = branchOf(node);
    writeBranchNumber(this.frame.out, this.frame.numberOf(branch));
    writePath(this.frame.out, node);
  }
}
