import { lowestBit } from "../../protocol/bits.js";
import { UNSET } from "../../protocol/scalar.js";
import { type EntityTable, Hot } from "../../server/model/entity-table.js";
import { grown } from "../../server/tables/arrays.js";
import type { Snapshots } from "../host/snapshots.js";
import type { Resident } from "../residents.js";
import { isUncoded, LaneWriter } from "./lanes.js";
import type { Link } from "./link.js";
import type { Entry } from "./ops.js";

/** The columns of a row: what the neighbour has of one entity. */
enum Column {
  /** The last patch that found it in the band, or 0 for a free row. */
  SeenAt,
  Version,
  /** 1 if more than its lanes has changed. */
  IsStale,
  Codes,
}

/** What one neighbour has of this zone. Rows are flat, since an object for each entity would be a cache miss. */
export class Outlet {
  /** By slot of the entity table: the entity's number, or 0. */
  numbers: Int32Array = new Int32Array(0);
  private readonly byResident = new Map<Resident, number>();
  private readonly residents: (Resident | undefined)[] = [undefined];
  private readonly free: number[] = [];
  private rows: Int32Array = new Int32Array(0);
  private readonly stride: number;
  private readonly entries: Entry[] = [];
  private readonly changed = new LaneWriter();
  private readonly lanes = new LaneWriter();
  private patch = 1;

  constructor(
    readonly link: Link,
    private readonly snapshots: Snapshots,
    mostLanes: number,
  ) {
    this.stride = Column.Codes + mostLanes;
  }

  numberOf(resident: Resident): number {
    return this.byResident.get(resident) ?? 0;
  }

  add(resident: Resident): number {
    const number = this.free.pop() ?? this.residents.length;
    this.rows = grown(this.rows, (number + 1) * this.stride);
    this.residents[number] = resident;
    this.byResident.set(resident, number);
    this.numbers[resident.slot] = number;
    this.markStale(number);
    return number;
  }

  drop(number: number): void {
    const resident = this.residents[number];
    if (!resident) return;
    if (this.numbers[resident.slot] === number) this.numbers[resident.slot] = 0;
    this.byResident.delete(resident);
    this.residents[number] = undefined;
    this.rows[number * this.stride + Column.SeenAt] = 0;
    this.free.push(number);
  }

  dropAll(): void {
    for (const number of this.byResident.values()) this.drop(number);
  }

  markStale(number: number): void {
    if (this.residents[number]) this.rows[number * this.stride + Column.IsStale] = 1;
  }

  /** Keeps the entity in the band, and puts its changes into the frame. */
  update(number: number, table: EntityTable, slot: number): void {
    const row = number * this.stride;
    const version = table.hot[slot * Hot.Stride + Hot.Version];
    const { rows } = this;
    rows[row + Column.SeenAt] = this.patch;
    if (version === rows[row + Column.Version] && rows[row + Column.IsStale] === 0) return;
    rows[row + Column.Version] = version;
    this.write(number, table, slot, table.codesAt(slot, version));
  }

  sendFrame(): void {
    const { entries, changed, lanes } = this;
    if (changed.length > 0)
      this.link.send({ is: "frame", entries: entries.splice(0), numbers: changed.take(), lanes: lanes.take() });
  }

  /** Ends a patch that had a frame. */
  sendRemovals(): void {
    const { rows, stride, patch } = this;
    const numbers: number[] = [];
    for (let number = 1; number < this.residents.length; number++) {
      const seenAt = rows[number * stride + Column.SeenAt];
      if (seenAt !== 0 && seenAt !== patch) numbers.push(number);
    }
    for (const number of numbers) this.drop(number);
    if (numbers.length > 0) this.link.send({ is: "left", numbers });
    this.patch = 3 - patch;
  }

  private write(number: number, table: EntityTable, slot: number, at: number): void {
    const { rows, lanes } = this;
    const { history } = table;
    const row = number * this.stride;
    const codes = row + Column.Codes;
    const layout = table.layouts[slot];
    const count = layout.lanes.length;
    let isStale = rows[row + Column.IsStale] !== 0;
    let mask = 0;
    for (let lane = 0; lane < count; lane++) {
      const code = history[at + lane];
      if (code === rows[codes + lane] && !isUncoded(code)) continue;
      mask |= 1 << lane;
      // A lane is also unset where its number travels in another way, as a shared instance's does. A snapshot tells.
      if (code === UNSET) isStale = true;
    }
    if (isStale) {
      const { uid, collection, key, term, instance } = this.residents[number] as Resident;
      const snapshot = this.snapshots.take(instance, false);
      this.entries.push({ number, layout: layout.id, uid, collection, key, term, snapshot });
      rows.fill(0, row + Column.IsStale, codes + count);
      mask = 2 ** count - 1;
    }
    this.changed.unsigned(number);
    lanes.unsigned(mask);
    for (; mask !== 0; mask &= mask - 1) {
      const lane = lowestBit(mask);
      const code = history[at + lane];
      lanes.signed((code - rows[codes + lane]) | 0);
      rows[codes + lane] = code;
      if (isUncoded(code)) lanes.double(table.uncodedValue(slot, lane));
    }
  }
}
