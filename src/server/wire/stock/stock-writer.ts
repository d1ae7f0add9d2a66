/**
 * This folder owns Colyseus' own format, for clients with no plugin. It takes edits, lanes and pieces. It gives a
 * `Format`, whose frames the stock decoder reads.
 */

import { Departure, Op } from "../../../protocol/constants.js";
import { Kind } from "../../../protocol/shapes.js";
import type { Edit } from "../../model/edits.js";
import type { Branch, Entity } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { Planned } from "../../schedule/plan.js";
import type { ReadonlyList } from "../../tables/arrays.js";
import type { ExactLanes, Frame, FrameWriter, Recipient } from "../format.js";
import type { Pieces } from "../pieces.js";
import type { StockEncoder } from "./stock-encoder.js";
import { leftoversOf } from "./stock-leftovers.js";
import type { StockRecords } from "./stock-records.js";

export class StockFrameWriter implements FrameWriter {
  private readonly records: StockRecords;
  /** Lanes that this frame sends apart from the deltas. They come last, when their holders are sure to exist. */
  private readonly late: { slot: number; lanes: number; exact?: ExactLanes["values"] }[] = [];
  private frame!: Frame;
  private bodyAt = 0;

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    private readonly encoder: StockEncoder,
  ) {
    this.records = encoder.records;
  }

  leftoversOf(recipient: Recipient): object {
    return leftoversOf(this.world, recipient, this.encoder.ids);
  }

  open(frame: Frame): void {
    const { records, world } = this;
    this.frame = frame;
    this.bodyAt = frame.out.length;
    if (!frame.isFullState) return;
    if (frame.recipient.resumption) this.encoder.ids.strays.noteResumed(frame.recipient.view.viewer);
    frame.introduce(world.global);
    records.begin(frame.out, frame);
    // The plugin's decoder knows a stock full state by its first byte, so that must be a selection.
    records.select(0);
    records.writeSnapshot(world.root);
  }

  share(): void {}

  personal(edit: Edit): void {
    this.records.begin(this.frame.out, this.frame);
    this.records.writeEdit(edit);
    this.writeIntroduced();
  }

  /** The entities of arrays and sets are references, which personal edits remove and add. */
  leave(_row: number, slot: number, departure: Departure): void {
    const { ids } = this.encoder;
    const container = this.world.table.containers[slot];
    if (container.shape.kind !== Kind.Map || departure === Departure.Replaced) return;
    this.records.begin(this.frame.out, this.frame);
    this.records.editItem(ids.of(container), container.shape, Op.Remove, ids.slotAt(slot));
  }

  enter(slot: number, formerRow: number, _isSurvivor: boolean, replaces: boolean): void {
    const { records, frame } = this;
    const { ids } = this.encoder;
    const { table, hasPersonalPlaces } = this.world;
    if (formerRow < 0 && !replaces && table.containers[slot].shape.kind === Kind.Map && this.isPlain(slot)) {
      if (hasPersonalPlaces) frame.introduce(table.entity(slot).branch);
      this.encoder.entries.write(frame.out, slot);
      return;
    }
    const entity = table.entity(slot);
    const { container, key, branch } = entity;
    if (formerRow >= 0) this.late.push({ slot, lanes: this.world.table.everSet(slot) });
    if (key === undefined) return;
    records.begin(frame.out, frame);
    const op = replaces ? Op.Swap : Op.Add;
    records.editItem(ids.of(container), container.shape, op, ids.slotOf(entity), branch.root, key);
    this.writeIntroduced();
  }

  exact({ slot, layout }: Entity, _index: number, { values, unsent }: ExactLanes, isNew: boolean): void {
    if (isNew) return;
    const { table, lanes: holders } = this.world;
    const opensAt = this.frame.recipient.replica.journalOf(table.entity(slot).branch)?.opensAt ?? Infinity;
    let lanes = unsent & table.everSet(slot);
    // A replaced part comes with rounded values.
    layout.lanes.forEach(({ part }, lane) => {
      if (values[lane] !== undefined && (holders.holder(slot, part)?.bornAt ?? -1) >= opensAt) lanes |= 1 << lane;
    });
    this.late.push({ slot, lanes, exact: values });
  }

  presence(): void {}

  farLanes({ items, length }: ReadonlyList): void {
    for (let i = 1; i < length; i += 2) this.pieces.copy(items[i], this.frame.out);
  }

  status(): void {}

  close(plan: Planned | undefined): boolean {
    const { records, frame } = this;
    records.begin(frame.out, frame);
    if (this.late.length > 0)
      for (const { slot, lanes, exact } of this.late.splice(0)) records.writeLanes(slot, lanes, exact);
    if (plan) this.pieces.copyDeltas(plan, frame.out);
    return frame.out.length > this.bodyAt;
  }

  /** Whether the entity comes as it would to any client that has never had it. */
  private isPlain(slot: number): boolean {
    const { recipient, isFullState, out } = this.frame;
    const { table } = this.world;
    if (isFullState || out.tally || recipient.setIds || this.encoder.ids.strays.mayHaveAny(recipient.view.viewer))
      return false;
    const mayDiffer = recipient.exact.size > 0 || !!table.layouts[slot].settings.everywhere;
    return !mayDiffer || !(recipient.exact.has(table.entity(slot)) || recipient.lensOf(table.entity(slot)));
  }

  private writeIntroduced(): void {
    const { records, frame } = this;
    for (const node of records.introduced.splice(0)) {
      const branch = node.branch as Branch;
      if (branch.entity && branch.entity.key === undefined && this.isPlain(branch.entity.slot)) {
        this.encoder.entries.write(frame.out, branch.entity.slot);
        continue;
      }
      // A branch that comes back names its sets by their shared ids.
      for (const set of frame.isFullState ? [] : (branch.personalNodes ?? [])) {
        if (set !== node) frame.recipient.setIds?.delete(set);
      }
      records.begin(frame.out, frame);
      const isOwn = records.overwrites(node) || frame.recipient.exact.has(branch.entity as Entity);
      const lens = frame.recipient.lensOf(branch.entity);
      const piece = isOwn ? 0 : this.encoder.snapshotOf(branch, lens);
      records.begin(frame.out, frame, lens);
      if (isOwn) records.writeSnapshot(node);
      else this.pieces.copy(piece, frame.out);
    }
  }
}
