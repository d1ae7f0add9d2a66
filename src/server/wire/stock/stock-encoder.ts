import { type BitWriter, lowestBit } from "../../../protocol/bits.js";
import { DeltaKey } from "../../baselines/delta-keys.js";
import { KEEPS_WRITE_ORDER } from "../../colyseus/schema/logs.js";
import type { Edit } from "../../model/edits.js";
import { Hot, Row } from "../../model/entity-table.js";
import type { Lens } from "../../model/lens.js";
import type { Branch } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { DeltaWriter } from "../deltas.js";
import type { Encoder } from "../format.js";
import type { Pieces } from "../pieces.js";
import { StockEntries } from "./stock-entries.js";
import type { StockIds } from "./stock-ids.js";
import { forStock, StockRecords } from "./stock-records.js";

export class StockEncoder implements Encoder, DeltaWriter {
  readonly predicts = false;
  readonly inlinesLanes = true;
  readonly deltaWriter: DeltaWriter = this;
  readonly records: StockRecords;
  readonly entries: StockEntries;
  /** They hold lanes, so they last for one capture. */
  private readonly snapshots: Map<Branch, number>;
  private readonly farSnapshots: Map<Branch, number>;

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    readonly ids: StockIds,
  ) {
    this.records = new StockRecords(pieces.out, world, ids);
    this.entries = new StockEntries(world, this.records, ids);
    this.snapshots = pieces.map();
    this.farSnapshots = pieces.map();
  }

  handshake(): Uint8Array {
    return Buffer.from(this.world.tracker.reflection());
  }

  refresh(): void {
    this.entries.snapshots.refresh(false);
  }

  encode(slot: number, key: number): number {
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
    this.records.writeLanes(slot, lanes);
    return pieces.end(start);
  }

  selectBranch(): void {}

  writeRecord(out: BitWriter, edit: Edit, _isGlobal: boolean, lens?: Lens): void {
    const { records } = this;
    records.begin(out, undefined, lens);
    records.writeEdit(edit);
    for (const node of records.introduced.splice(0)) records.writeSnapshot(node);
  }

  writeTextAmongLanes(out: BitWriter, slot: number, index: number, text: string, lanes: number): boolean {
    const { records } = this;
    const layout = this.world.table.layouts[slot];
    let earlier = 0;
    for (let left = lanes; left !== 0; left &= left - 1) {
      const lane = layout.lanes[lowestBit(left)];
      if (lane.part !== 0 || KEEPS_WRITE_ORDER) return false;
      if (lane.index < index) earlier |= left & -left;
    }
    records.begin(out, undefined);
    records.writeLanes(slot, earlier);
    records.setField(this.ids.ofHolder(slot, 0), index, layout.shape.typeAt(index), text);
    records.writeLanes(slot, lanes & ~earlier);
    return true;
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

  snapshotOf(branch: Branch, lens?: Lens): number {
    const snapshots = lens ? this.farSnapshots : this.snapshots;
    let piece = snapshots.get(branch);
    if (piece === undefined) {
      const start = this.pieces.begin();
      this.records.begin(this.pieces.out, undefined, lens);
      this.records.writeSnapshot(branch.root);
      piece = this.pieces.end(start);
      // With stand-ins for ids, it serves only as a price.
      if (!this.ids.drafted?.size) snapshots.set(branch, piece);
    }
    return piece;
  }
}
