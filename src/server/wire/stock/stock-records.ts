/** Records and snapshots in Colyseus' own format. */

import { type BitWriter, lowestBit } from "../../../protocol/bits.js";
import { Op } from "../../../protocol/constants.js";
import { LAST_SPECIAL, type ScalarValue, Storage } from "../../../protocol/scalar.js";
import { Kind, type ValueType } from "../../../protocol/shapes.js";
import { type Primitive, StockOp, StockWriter } from "../../../protocol/stock.js";
import { COUNTS_SET_ITEMS, PRUNES_MAPS } from "../../colyseus/schema/logs.js";
import { type Change, type Content, type Edit, valueIn } from "../../model/edits.js";
import { delivered } from "../../model/layout/quantize.js";
import type { Lens } from "../../model/lens.js";
import { branchOf, childOf, type Edge, type Entity, type Item, type Node, storedIn } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { Frame } from "../format.js";
import type { StockIds } from "./stock-ids.js";
import { type Leftover, slotsOf } from "./stock-leftovers.js";

/** A "number" that precision has rounded would take nine bytes. The stock encoder's own rounding makes it five. */
export function forStock<T>({ scalar }: ValueType, value: T): T {
  return scalar?.storage === Storage.Number && value !== undefined ? (delivered(scalar, value as number) as T) : value;
}

/**
 * A full state may land on a client that reconnected with its old state, and nothing tells the server so.
 * It therefore overwrites: it deletes the empty fields that were once sent, clears collections and releases what
 * fields held. After a replaced state the client's replicaNodes are known, and only those are removed.
 * A later entry overwrites too if the client may have kept it as a stray.
 */
export class StockRecords extends StockWriter<Node> {
  declare out: BitWriter;
  /** Set while what is written is for one client. */
  frame: Frame | undefined = undefined;
  /** The nodes that have been mentioned, and whose contents have yet to follow. */
  readonly introduced: Node[] = [];
  /** While set, snapshots have only the fields that it lists. */
  lens: Lens | undefined = undefined;
  /** While set, lanes are left out. It gets the offset in bytes and the index of each. */
  gaps: number[] | undefined = undefined;
  private opensAt = 0;

  constructor(
    out: BitWriter,
    private readonly world: World,
    private readonly ids: StockIds,
  ) {
    super(out);
  }

  /** Most ids have 16 bits, and take one write. */
  override select(refId: number): void {
    if (refId < 0x100 || refId >= 0x10000) super.select(refId);
    else if (refId !== this.selected) this.out.write(StockOp.Select | (0xcd << 8) | (refId << 16), 32);
    this.selected = refId;
  }

  /** Starts something that may be copied to any place in a frame. */
  begin(out: BitWriter, frame: Frame | undefined, lens?: Lens): void {
    this.lens = lens;
    this.out = out;
    this.frame = frame;
    this.selected = -1;
    this.opensAt = 0;
  }

  idOf(node: Node): number {
    return this.frame?.recipient.setIds?.get(node) ?? this.ids.of(node);
  }

  /** Whether the client may hold an older copy of this node, which the frame brings. */
  overwrites(node: Node): boolean {
    const { frame } = this;
    if (!frame || frame.isFullState) return !!frame;
    const branch = branchOf(node);
    return this.ids.strays.mayInclude(frame.recipient.view.viewer, branch) && frame.isArriving(branch);
  }

  writeEdit(edit: Edit): void {
    const { holder, changes, rewrite, journal } = edit;
    const { shape } = holder;
    const refId = this.idOf(holder);
    this.opensAt = journal?.opensAt ?? 0;
    if (this.frame && !holder.contents?.members) this.noteHeld(rewrite?.after ?? changes.map(({ next }) => next));
    for (const change of changes) {
      const start = this.out.length;
      const { op, at, next } = change;
      const type = shape.typeAt(at);
      if (holder.contents) this.editItem(refId, shape, op, at, contentOf(type, next), (next as Item)?.key as string);
      else if (op === Op.Lane) this.setField(refId, at, type, this.laneValue(holder, at));
      else this.changeField(edit, type, change);
      this.out.count(type, start);
    }
    if (rewrite) {
      const start = this.out.length;
      const type = shape.item as ValueType;
      const [before, after] = [rewrite.before, rewrite.after].map((list) => list.map((item) => contentOf(type, item)));
      this.rewrite(refId, shape, before as Node[], after as Node[], rewrite.sources);
      this.out.count(type, start);
    }
    this.opensAt = 0;
  }

  /** The contents of the node and of its children, in the order in which the host would attach them. */
  writeSnapshot(top: Node): void {
    const outer = this.introduced.splice(0);
    for (let stack = [top], node = stack.pop(); node; node = stack.pop()) {
      if (node.contents) this.writeItems(node);
      else this.writeFields(node);
      while (this.introduced.length > 0) stack.push(this.introduced.pop() as Node);
    }
    for (const node of outer) this.introduced.push(node);
  }

  /** Puts an entity into its map, and leaves its contents to the caller. */
  place(map: Node, slot: number, root: Node, key: string): void {
    this.editItem(this.ids.of(map), map.shape, Op.Add, slot, root, key);
  }

  /** Returns the children, and leaves their contents to the caller. */
  writeOwnFields(node: Node): Node[] {
    this.writeFields(node);
    return this.introduced.splice(0);
  }

  writeLanes(slot: number, lanes: number, exact?: readonly (ScalarValue | undefined)[]): void {
    const { table } = this.world;
    const layout = table.layouts[slot];
    const codes = table.codesAt(slot, table.newestVersion(slot));
    let lastPart = -1;
    let refId = -1;
    for (let left = lanes; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const { part, type, index, scalar } = layout.lanes[lane];
      if (part !== lastPart) refId = this.ids.ofHolder(slot, part);
      lastPart = part;
      if (refId < 0) continue;
      const code = table.history[codes + lane];
      const value = code > LAST_SPECIAL ? scalar.value(code) : table.value(slot, lane);
      this.select(refId);
      const start = this.out.length;
      this.setField(refId, index, type, exact ? exact[lane] : forStock(type, value));
      this.out.count(layout.lanes[lane], start);
    }
  }

  protected mention(node: Node): number {
    const { frame } = this;
    const isNew = node.branch ? frame?.introduce(node.branch) : node.bornAt >= this.opensAt;
    if (!isNew) return this.idOf(node);
    this.introduced.push(node);
    if (COUNTS_SET_ITEMS && node.shape.kind === Kind.Set && this.overwrites(node)) {
      // An old client's count is unknown, unless the full state has just named the set.
      if (!frame?.isFullState || !frame.recipient.setIds?.has(node)) this.useId(node, this.ids.fresh());
    }
    return this.idOf(node);
  }

  protected typeIdOf(classId: number): number {
    return classId;
  }

  private get leftovers(): Map<number, Leftover> | undefined {
    return this.frame?.recipient.resumption?.leftovers as Map<number, Leftover> | undefined;
  }

  private get isJoin(): boolean {
    return !!this.frame?.isFullState && !this.frame.recipient.resumption;
  }

  private noteHeld(contents: readonly Content[]): void {
    const { viewer } = (this.frame as Frame).recipient.view;
    for (const content of contents) this.ids.strays.noteHeld(viewer, childOf(content)?.branch);
  }

  private useId(set: Node, id: number): void {
    const { recipient } = this.frame as Frame;
    recipient.setIds = (recipient.setIds ?? new WeakMap<Node, number>()).set(set, id);
  }

  private changeField({ holder, journal }: Edit, type: ValueType, { at, next, previous }: Change): void {
    const { frame } = this;
    const replaced = childOf(previous);
    if (frame && next !== undefined) this.ids.noteSent(holder, at, frame.recipient.view.viewer);
    if (replaced?.contents && next !== undefined) {
      const missed = frame ? this.world.journals.since(branchOf(replaced), frame.recipient.replica.baseline) : journal;
      this.empty(this.idOf(replaced), type.kind, slotsOf(replaced, missed));
    }
    if (childOf(next) && this.overwrites(holder)) this.overwriteChild(holder, type, childOf(next) as Node);
    else this.setField(this.idOf(holder), at, type, contentOf(type, next), !!replaced);
  }

  private writeFields(node: Node): void {
    const refId = this.idOf(node);
    const overwrites = this.overwrites(node);
    // A template cannot know whether any lane will be set, and must be no longer than its price.
    if (node.laneBits) this.select(refId);
    for (const type of node.shape.fields) {
      if (!type) continue;
      const { index } = type;
      if (this.lens?.hides(node, index)) {
        // A client that reconnects may have had the instance whole, in any place.
        if (overwrites && !this.isJoin) this.setField(refId, index, type, undefined);
        continue;
      }
      if (this.gaps && node.laneBits?.[index]) {
        this.select(refId);
        this.gaps.push(this.out.length >> 3, lowestBit(node.laneBits[index]));
        continue;
      }
      const start = this.out.length;
      const isPersonal = node.isPersonalAt(index);
      const stored = isPersonal ? undefined : node.values[index];
      const value = node.laneBits?.[index] ? this.laneValue(node, index) : contentOf(type, stored);
      if (overwrites && typeof value === "object") this.overwriteChild(node, type, value);
      else if (value !== undefined) this.setField(refId, index, type, value);
      else if (overwrites && !this.frame?.recipient.replica.hasField(node, index)) this.clearField(node, type);
      this.out.count(type, start);
    }
  }

  private writeItems(node: Node): void {
    const { shape } = node;
    const type = shape.item as ValueType;
    const refId = this.idOf(node);
    const start = this.out.length;
    if (this.overwrites(node)) this.clearItems(node, refId);
    const items = node.contents?.isPersonal ? [] : storedIn(node).filter((stored) => stored !== undefined);
    items.forEach((item, index) => {
      const at = shape.kind === Kind.Array ? index : (item as Edge).slot;
      this.editItem(refId, shape, Op.Add, at, contentOf(type, item), (item as Edge).key as string);
    });
    this.out.count(type, start);
  }

  private laneValue({ entity, laneBits, shape }: Node, index: number): ScalarValue | undefined {
    const lane = lowestBit((laneBits as Int32Array)[index]);
    const exact = this.frame?.recipient.exact.get(entity as Entity);
    return exact
      ? exact.values[lane]
      : forStock(shape.typeAt(index), this.world.table.value((entity as Entity).slot, lane));
  }

  /** A child that the client is known to hold is not named again, or Unity would attach its callbacks again. */
  private overwriteChild(holder: Node, type: ValueType, child: Node): void {
    const { leftovers } = this;
    const former = leftovers?.get(this.idOf(holder))?.fields[type.index];
    if (typeof former === "object" && !child.branch?.entity) {
      // The set's count is known here, so it needs no new id.
      if (type.kind === Kind.Set && COUNTS_SET_ITEMS) this.useId(child, former.id);
      if (this.idOf(child) === former.id) {
        this.mention(child);
        return;
      }
      this.empty(former.id, former.kind, former.slots);
    }
    this.setField(this.idOf(holder), type.index, type, child, !leftovers || former !== undefined);
  }

  private clearField(node: Node, { index, info }: ValueType): void {
    const { recipient } = this.frame as Frame;
    const { leftovers } = this;
    if (this.isJoin || info.delivery === "patchOnly") return;
    const former = leftovers?.get(this.idOf(node))?.fields[index];
    const lane = node.laneBits?.[index] ?? 0;
    const wasSent = lane
      ? (this.world.table.everSet((node.entity as Entity).slot) & lane) !== 0
      : this.ids.wasSent(node, index, recipient.view.viewer);
    if (!(leftovers ? former : wasSent || this.ids.isRestored(node))) return;
    if (typeof former === "object") this.empty(former.id, former.kind, former.slots);
    this.setField(this.idOf(node), index, node.shape.typeAt(index), undefined);
  }

  private clearItems(node: Node, refId: number): void {
    const { kind } = node.shape;
    const { leftovers } = this;
    if (leftovers) {
      const leftover = leftovers.get(refId);
      if (leftover) this.empty(refId, kind, leftover.slots);
      if (leftover && kind === Kind.Set) this.frame?.recipient.replica.renumber(node, leftover.nextSlot);
      return;
    }
    // Schema 5 prunes a full state's maps, which spares their survivors an onRemove and an onAdd. It skips streams.
    const isPruned = kind === Kind.Map && PRUNES_MAPS && !!this.frame?.isFullState && !isInStream(node);
    if (!isPruned && !(kind === Kind.Set && COUNTS_SET_ITEMS)) this.editItem(refId, node.shape, Op.Clear, 0);
  }
}

function contentOf(type: ValueType, content: Content): Primitive | Node | undefined {
  return forStock(type, valueIn(content));
}

function isInStream(node: Node): boolean {
  for (let step: Node | undefined = node; step; step = step.branch?.entity?.container ?? step.edge?.holder) {
    const { holder, key } = step.edge ?? {};
    if (holder && !holder.contents && holder.shape.typeAt(key as number).name === "stream") return true;
  }
  return false;
}
