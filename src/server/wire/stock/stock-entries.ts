import { BitWriter } from "../../../protocol/bits.js";
import { LAST_SPECIAL, UNSET } from "../../../protocol/scalar.js";
import type { Entity, Node } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { Snapshots, type SnapshotWriter } from "../snapshots.js";
import type { StockIds } from "./stock-ids.js";
import { forStock, type StockRecords } from "./stock-records.js";

/** In a template, each run of bytes has its length before it, and after it the lane that follows or this. */
const NO_LANE = 0xff;
const MAX_RUN = 0xff;

/**
 * Writes entities that enter. The stock format has their numbers among their other fields, so what is kept of an entity
 * is a template with a gap for each lane. That gains 1.6x on `fast+stock`.
 */
export class StockEntries implements SnapshotWriter {
  readonly snapshots: Snapshots;
  private readonly draft = new BitWriter();

  constructor(
    private readonly world: World,
    private readonly records: StockRecords,
    private readonly ids: StockIds,
  ) {
    this.snapshots = new Snapshots(world, this);
  }

  /** For a client that holds nothing of it. In a map, this also puts it under its key. */
  write(out: BitWriter, slot: number): void {
    const { records, snapshots } = this;
    const { table } = this.world;
    const piece = snapshots.entry(slot);
    const { words } = snapshots.pieces.out;
    const codes = table.codesAt(slot, table.newestVersion(slot));
    const { lanes } = table.layouts[slot];
    records.begin(out, undefined);
    for (let at = 4 * (1 - piece), end = at + (snapshots.pieces.bits(piece) >> 3); at < end; ) {
      const length = byteAt(words, at++);
      if (length > 0) out.append(words, 8 * at, 8 * length);
      const lane = byteAt(words, at + length);
      at += length + 1;
      const code = lane === NO_LANE ? UNSET : table.history[codes + lane];
      if (code === UNSET) continue;
      const { type, scalar } = lanes[lane];
      records.setField(
        records.selected,
        type.index,
        type,
        forStock(type, code > LAST_SPECIAL ? scalar.value(code) : table.value(slot, lane)),
      );
    }
  }

  writeTop(out: BitWriter, entity: Entity): Node[] {
    const { records, ids } = this;
    const { container, key, branch } = entity;
    this.begin();
    const { root } = branch;
    if (key !== undefined) records.place(container, ids.slotOf(entity), root, key);

    const children = records.writeOwnFields(root);
    this.end(out);
    return children;
  }

  writeSnapshots(out: BitWriter, nodes: Node[]): void {
    this.begin();
    for (const node of nodes) this.records.writeSnapshot(node);
    this.end(out);
  }

  private begin(): void {
    this.draft.length = 0;
    this.records.begin(this.draft, undefined);
    this.records.gaps = [];
  }

  private end(out: BitWriter): void {
    const { draft, records } = this;
    const gaps = [...(records.gaps as number[]), draft.length >> 3, NO_LANE];
    records.gaps = undefined;
    for (let i = 0, at = 0; i < gaps.length; ) {
      const length = Math.min(gaps[i] - at, MAX_RUN);
      out.write(length, 8);
      out.append(draft.words, 8 * at, 8 * length);
      at += length;
      out.write(at === gaps[i] ? gaps[i + 1] : NO_LANE, 8);
      if (at === gaps[i]) i += 2;
    }
  }
}

function byteAt(words: Int32Array, at: number): number {
  return (words[at >> 2] >> (at << 3)) & 0xff;
}
