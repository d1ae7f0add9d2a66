import type { BitWriter } from "../../../protocol/bits.js";
import { writeAbsolute } from "../../../protocol/codes.js";
import { hashOf, MARKER, WIRE_VERSION } from "../../../protocol/constants.js";
import { LAST_SPECIAL, UNSET } from "../../../protocol/scalar.js";
import type { Table } from "../../../protocol/table.js";
import type { Edit } from "../../model/edits.js";
import { Hot, Row } from "../../model/entity-table.js";
import type { Lens } from "../../model/lens.js";
import type { World } from "../../model/world.js";
import type { ReadonlyList } from "../../tables/arrays.js";
import { consume, MAX_WANTED, prefetchWanted, prefetchWantedOf, wanted } from "../../tables/prefetch.js";
import type { Encoder } from "../format.js";
import type { Pieces, SlotCache } from "../pieces.js";
import { Snapshots } from "../snapshots.js";
import { CompactRecords, writeSelection } from "./compact-records.js";
import { LaneWriter } from "./lane-writer.js";

export class CompactEncoder implements Encoder {
  readonly predicts = true;
  readonly inlinesLanes = false;
  readonly deltaWriter: LaneWriter;
  readonly records = new CompactRecords();
  readonly snapshots: Snapshots;
  private readonly absolutes: SlotCache;
  private readonly farEntries: SlotCache;
  private header = { patchMs: Number.NaN, text: "" };

  constructor(
    private readonly world: World,
    private readonly pieces: Pieces,
    readonly table: Table,
  ) {
    this.deltaWriter = new LaneWriter(world.table, pieces);
    this.snapshots = new Snapshots(world, this.records);
    this.absolutes = pieces.bySlot();
    this.farEntries = pieces.bySlot();
  }

  handshake(): Uint8Array {
    const reflection = this.world.tracker.reflection();
    const header = Buffer.of(MARKER, WIRE_VERSION, 0, 0, 0, 0);
    header.writeUInt32LE(hashOf(reflection), 2);
    return Buffer.concat([header, reflection]);
  }

  refresh(): void {
    this.snapshots.refresh(this.pieces.isCounted);
  }

  selectBranch(out: BitWriter, number: number): void {
    writeSelection(out, number);
  }

  writeRecord(out: BitWriter, edit: Edit, isGlobal: boolean, lens?: Lens): void {
    if (isGlobal) writeSelection(out, ~0);
    this.records.writeEdit(out, edit);
    for (const node of this.records.introduced) this.records.writeSnapshots(out, [node], lens);
  }

  writeLanes(out: BitWriter, slot: number, mask: number, lens: Lens | undefined): void {
    const { length } = this.world.table.layouts[slot].lanes;
    for (let lane = 0; lane < length; lane++)
      if (out.flag((mask & (1 << lane)) !== 0)) this.writeLane(out, slot, lane, lens);
  }

  prefetch({ items, length }: ReadonlyList, slots: Int32Array): void {
    const { snapshots } = this;
    const { table } = this.world;
    const count = Math.min(length, MAX_WANTED);
    for (let i = 0; i < count; i++) wanted[i] = slots[items[i]];
    prefetchWanted(table.rows, Row.Stride, count);
    prefetchWanted(table.hot, Hot.Stride, count);
    prefetchWanted(this.absolutes.values, 1, count);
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

  /** A room often sets its rate after its state. */
  tableText(): string {
    const { table } = this;
    if (table.patchMs !== this.header.patchMs) this.header = { patchMs: table.patchMs, text: asciiJson(table) };
    return this.header.text;
  }

  /** The entry for clients that have the entity out of view. */
  farEntry(slot: number, lens: Lens): number {
    const { pieces, farEntries } = this;
    const { table } = this.world;
    if (farEntries.values[slot] !== 0) return farEntries.values[slot];
    const start = pieces.begin();
    this.records.writeEntry(pieces.out, table.entity(slot), lens);
    for (let lane = 0; lane < table.layouts[slot].lanes.length; lane++) this.writeLane(pieces.out, slot, lane, lens);
    return farEntries.set(slot, pieces.end(start));
  }

  /** The entity's lanes, with no baseline. */
  absolutesOf(slot: number): number {
    const { absolutes, pieces } = this;
    if (absolutes.values[slot] !== 0 || this.world.table.layouts[slot].lanes.length === 0)
      return absolutes.values[slot];
    const start = pieces.begin();
    this.writeAbsolutes(pieces.out, slot);
    return absolutes.set(slot, pieces.end(start));
  }

  private writeLane(out: BitWriter, slot: number, lane: number, lens: Lens | undefined): void {
    const { table } = this.world;
    const isHidden = !!lens && (lens.lanes & (1 << lane)) === 0;
    writeAbsolute(out, isHidden ? UNSET : table.code(slot, lane), table.uncodedValue(slot, lane));
  }

  private writeAbsolutes(out: BitWriter, slot: number): void {
    const { table } = this.world;
    const { lanes } = table.layouts[slot];
    const codes = table.codesAt(slot, table.newestVersion(slot));
    for (let lane = 0; lane < lanes.length; lane++) {
      const start = out.length;
      const code = table.history[codes + lane];
      writeAbsolute(out, code, code > LAST_SPECIAL ? 0 : table.uncodedValue(slot, lane));
      out.count(lanes[lane], start);
    }
  }
}

function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
