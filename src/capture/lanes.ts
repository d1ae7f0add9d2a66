import { type FieldSource, fieldSourceOf, readField, readSource, touchSource } from "../host/instances.js";
import type { LaneWrites } from "../host/writes.js";
import { codeOf, delivered } from "../layout/quantize.js";
import { lowestBit } from "../protocol/bits.js";
import { ODD, UNSET } from "../protocol/scalar.js";

import { consume } from "../tables/prefetch.js";
import { type EntityTable, Row } from "./entity-table.js";
import type { Node } from "./nodes.js";
import type { Placement } from "./placement.js";

const PREFETCHED = 64;
const MAX_GUESSED_DEPTH = 8;

/** Reads the numbers that the game wrote into the entity table. It visits no node unless a value is unusual. */
export class LaneReader {
  /** By part and then by slot: where the fields are. Part 0 is the entity itself, which needs no holder. */
  private readonly sources: (FieldSource | undefined)[][] = [[]];
  private readonly holders: (Node | undefined)[][] = [[]];

  constructor(
    private readonly table: EntityTable,
    private readonly writes: LaneWrites,
    private readonly placement: Placement,
  ) {}

  /** Makes the node's numbers the lanes of this part. Without a node they are unset. */
  setHolder(slot: number, part: number, node: Node | undefined): void {
    while (this.sources.length <= part) {
      this.sources.push([]);
      this.holders.push([]);
    }
    put(this.sources[part], slot, node && fieldSourceOf(node.instance));
    if (part > 0) put(this.holders[part], slot, node);
  }

  holder(slot: number, part: number): Node | undefined {
    return part === 0 ? this.table.entity(slot).branch.root : this.holders[part]?.[slot];
  }

  release(slot: number): void {
    for (let part = 0; part < this.sources.length; part++) this.setHolder(slot, part, undefined);
    this.writes.dirty[slot] = 0;
  }

  /** What the lane's field holds right now. */
  liveValue(slot: number, lane: number): unknown {
    const { part, type, index, name } = this.table.layouts[slot].lanes[lane];
    const source = this.sources[part]?.[slot];
    const quick = source === undefined ? undefined : readSource(source, index, name);
    if (quick !== undefined && quick !== null) return quick;
    const holder = this.holder(slot, part);
    return holder && readField(holder.instance, type.index, type.info.name);
  }

  read(capture: number): void {
    const { table, placement, sources } = this;
    const { layouts, hot, rows, places, history, opened } = table;
    const { dirty, slots } = this.writes;
    const { items, length } = slots;
    const wrap = table.depth - 1;
    for (let i = 0; i < length; i++) {
      if (i % PREFETCHED === 0) this.prefetch(i, Math.min(i + PREFETCHED, length));
      const slot = items[i];
      const written = dirty[slot];
      if (written === 0) continue;
      dirty[slot] = 0;
      const row = Math.imul(slot, Row.Stride);
      if (rows[(row + Row.AmendedAt) | 0] < 0) {
        this.readFirst(slot, capture);
        continue;
      }
      const { lanes, placingLanes, axisLanes } = layouts[slot];
      const own = sources[0][slot];
      const version = hot[slot << 2];
      const isOpen = rows[(row + Row.IsOpen) | 0] !== 0;
      const active = rows[(row + Row.Active) | 0];
      const sealed = (rows[row] + Math.imul(version & wrap, lanes.length)) | 0;
      const next = (rows[row] + Math.imul((version + 1) & wrap, lanes.length)) | 0;
      let needsPlacing = (written & placingLanes) !== 0 || Number.isNaN(places[slot << 2]);
      let changed = isOpen ? rows[row + Row.Changed] & ~written : 0;
      let isAmended = false;
      for (let left = written; left !== 0; left &= (left - 1) | 0) {
        const index = lowestBit(left);
        const lane = lanes[index];
        const source = lane.part === 0 ? own : sources[lane.part]?.[slot];
        const value = source === undefined ? undefined : readSource(source, lane.index, lane.name);
        let code = ODD;
        if (typeof value === "number" && value - value === 0) {
          code = codeOf(lane.scalar, value);
          if (lane.axis >= 0 && !needsPlacing) places[(slot << 2) | lane.axis] = value;
        } else if (lane.axis >= 0) {
          needsPlacing = true;
        }
        if (code === ODD) code = this.unusualCode(slot, index, false);
        if (code !== history[(sealed + index) | 0]) changed |= 1 << index;
        if (isOpen && code !== history[next + index]) isAmended = true;
        history[(next + index) | 0] = code;
      }
      if (!isOpen && changed !== 0) {
        for (let left = active & ~written; left !== 0; left &= (left - 1) | 0) {
          history[(next + lowestBit(left)) | 0] = history[(sealed + lowestBit(left)) | 0];
        }
        rows[(row + Row.IsOpen) | 0] = 1;
        opened.push(slot);
        isAmended = true;
      }
      if (isAmended) {
        rows[(row + Row.Active) | 0] = active | changed;
        rows[(row + Row.AmendedAt) | 0] = capture;
        rows[(row + Row.Changed) | 0] = changed;
      }
      if ((written & (placingLanes | axisLanes)) === 0) continue;
      if (needsPlacing) placement.invalidate(slot);
      else placement.moved.push(slot);
    }
    slots.length = 0;
  }

  private prefetch(from: number, to: number): void {
    const [own, first] = this.sources;
    const { items } = this.writes.slots;
    let sum = 0;
    for (let i = from; i < to; i++) sum += touchSource(own[items[i]]) + touchSource(first?.[items[i]]);
    const { table } = this;
    // Long rings lie too far apart for the CPU to guess the next.
    for (let i = from; table.depth > MAX_GUESSED_DEPTH && i < to; i++) {
      const slot = items[i];
      if (table.layouts[slot].lanes.length > 0) sum ^= table.history[table.codesAt(slot, table.hot[slot << 2] + 1)];
    }
    consume(sum);
  }

  /** Fills the ring of an entity that is new. */
  private readFirst(slot: number, capture: number): void {
    const { history, rows, depth, layouts } = this.table;
    const { length } = layouts[slot].lanes;
    const start = rows[slot * Row.Stride + Row.History];
    for (let lane = 0; lane < length; lane++) {
      const code = this.unusualCode(slot, lane, true);
      for (let at = start + lane, end = start + depth * length; at < end; at += length) history[at] = code;
    }
    rows[slot * Row.Stride + Row.AmendedAt] = capture;
  }

  /** For a first read, booleans, empty fields, wrapped accessors, and numbers that have no 32-bit code. */
  private unusualCode(slot: number, lane: number, isFirst: boolean): number {
    const raw = this.liveValue(slot, lane);
    if (raw === undefined || raw === null) return UNSET;
    const { scalar } = this.table.layouts[slot].lanes[lane];
    const code = codeOf(scalar, raw as number);
    return code === ODD ? this.table.oddCode(slot, lane, delivered(scalar, raw as number), isFirst) : code;
  }
}

/** Leaves no holes, which would make the column a dictionary. */
function put<T>(column: (T | undefined)[], slot: number, value: T | undefined): void {
  while (column.length < slot) column.push(undefined);
  column[slot] = value;
}
