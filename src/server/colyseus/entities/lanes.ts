import { lowestBit } from "../../../protocol/bits.js";
import { CODE_LIMIT, Coding, UNCODED, UNSET } from "../../../protocol/scalar.js";
import { OPEN, Row } from "../../model/entity-table.js";
import type { Lane } from "../../model/layout/layouts.js";
import { codeOf, delivered } from "../../model/layout/quantize.js";
import type { Node } from "../../model/nodes.js";
import type { Reporter } from "../../model/report.js";
import { consume, wanted } from "../../tables/prefetch.js";
import { type FieldSource, fieldSourceOf, readSource, touchSource } from "../schema/instances.js";
import type { LaneWrites } from "../schema/writes.js";
import type { Placement } from "./placement.js";
import type { Primitives } from "./primitives.js";
import type { TableWriter } from "./table-writer.js";

const BATCH = 64;
const PREFETCHED_PARTS = 2;

/** Reads the numbers that the game wrote into the entity table. It visits no node unless a value is unusual. */
export class LaneReader {
  /** By part and then by slot: where the fields are. Part 0 is the entity itself, which needs no holder. */
  private readonly sources: (FieldSource | undefined)[][] = [[]];
  private readonly holders: (Node | undefined)[][] = [[]];
  private readonly reportedLanes = new Set<Lane>();

  constructor(
    private readonly table: TableWriter,
    private readonly writes: LaneWrites,
    private readonly placement: Placement,
    private readonly primitives: Primitives,
    private readonly reporter: Reporter,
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

  liveValue(slot: number, lane: number): unknown {
    const { part, type, index, name } = this.table.layouts[slot].lanes[lane];
    const source = this.sources[part]?.[slot];
    const quick = source === undefined ? undefined : readSource(source, index, name);
    if (typeof quick === "number" || typeof quick === "boolean") return quick;
    const holder = this.holder(slot, part);
    const raw = holder && this.primitives.fieldOf(holder.instance, type);
    return this.primitives.read(type, raw) === undefined ? undefined : raw;
  }

  prefetchInstances(count: number): void {
    const { instances } = this.table;
    const [own] = this.sources;
    let sum = 0;
    for (let i = 0; i < count; i++) sum ^= +(instances[wanted[i]] === own[wanted[i]]);
    for (let i = 0; i < count; i++) sum ^= +(typeof instances[wanted[i]] === "object") ^ +Array.isArray(own[wanted[i]]);
    for (let i = 0; i < count; i++) sum ^= touchSource(own[wanted[i]]);
    consume(sum);
  }

  read(capture: number): void {
    const { slots } = this.writes;
    const { opened } = this.table;
    const { moved } = this.placement;
    const { length } = slots;
    opened.reserve(opened.length + length);
    moved.reserve(moved.length + length);
    for (let from = 0; from < length; from += BATCH) {
      if (this.table.outgrowsCache) this.prefetch(from, Math.min(from + BATCH, length));
      this.readBatch(from, Math.min(from + BATCH, length), capture | 0);
    }
    slots.length = 0;
  }

  private readBatch(from: number, to: number, capture: number): void {
    const { table, placement, sources } = this;
    const { layouts, hot, rows, places, history } = table;
    const { dirty } = this.writes;
    const { items } = this.writes.slots;
    const owns = sources[0];
    const wrap = (table.depth - 1) | 0;
    const now = capture | 0;
    let { items: opened, length: openedCount } = table.opened;
    let { items: moved, length: movedCount } = placement.moved;
    for (let i = from; i < to; i++) {
      const slot = items[i];
      const written = dirty[slot];
      if (written === 0) continue;
      dirty[slot] = 0;
      const row = Math.imul(slot, Row.Stride);
      if (rows[(row + Row.AmendedAt) | 0] < 0) {
        this.readFirst(slot, now);
        continue;
      }
      const { lanes, placingLanes, axisLanes } = layouts[slot];
      const own = owns[slot];
      const version = hot[slot << 2];
      const open = rows[(row + Row.Open) | 0];
      const active = rows[(row + Row.Active) | 0];
      const sealed = (rows[row] + Math.imul(version & wrap, lanes.length)) | 0;
      const next = (rows[row] + Math.imul((version + 1) & wrap, lanes.length)) | 0;
      let needsPlacing = (written & placingLanes) !== 0 || Number.isNaN(places[slot << 2]);
      let changed = open & ~written & ~OPEN;
      let isAmended = false;
      for (let left = written; left !== 0; left &= (left - 1) | 0) {
        const index = lowestBit(left);
        const lane = lanes[index];
        const source = lane.part === 0 ? own : sources[lane.part]?.[slot];
        const value = source === undefined ? undefined : readSource(source, lane.index, lane.name);
        let code = UNCODED;
        if (typeof value === "number" && value - value === 0) {
          code = codeOf(lane.scalar, value);
          if (lane.axis >= 0 && !needsPlacing) places[(slot << 2) | lane.axis] = value;
        } else if (lane.axis >= 0) {
          needsPlacing = true;
        }
        if (code === UNCODED) code = this.unusualCode(slot, index, false);
        if (code !== history[(sealed + index) | 0]) changed |= 1 << index;
        if (open !== 0 && code !== history[next + index]) isAmended = true;
        history[(next + index) | 0] = code;
      }
      if (open === 0 && changed !== 0) {
        for (let left = active & ~written; left !== 0; left &= (left - 1) | 0) {
          history[(next + lowestBit(left)) | 0] = history[(sealed + lowestBit(left)) | 0];
        }
        opened[openedCount++] = slot;
        isAmended = true;
      }
      if (isAmended) {
        rows[(row + Row.Open) | 0] = changed | OPEN;
        rows[(row + Row.Active) | 0] = active | changed;
        rows[(row + Row.AmendedAt) | 0] = now;
      }
      if ((written & (placingLanes | axisLanes)) === 0) continue;
      if (needsPlacing) placement.invalidate(slot);
      else moved[movedCount++] = slot;
    }
    table.opened.length = openedCount;
    placement.moved.length = movedCount;
  }

  private prefetch(from: number, to: number): void {
    const { sources } = this;
    const { items } = this.writes.slots;
    let sum = 0;
    for (let part = 0; part < Math.min(sources.length, PREFETCHED_PARTS); part++) {
      const column = sources[part];
      for (let i = from; i < to; i++) sum ^= touchSource(column[items[i]]);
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
    if (code !== UNCODED) return code;
    if (!isFirst && scalar.coding !== Coding.Plain) this.reportRange(slot, lane, raw as number);
    return this.table.markerFor(slot, lane, delivered(scalar, raw as number), isFirst);
  }

  /** Only a number that moves about out there costs much. One that stands for "never" or "none" does not. */
  private reportRange(slot: number, index: number, value: number): void {
    const { lanes, settings } = this.table.layouts[slot];
    const lane = lanes[index];
    const range = CODE_LIMIT / lane.scalar.codesPerUnit;
    const move = Math.abs(value - (this.table.value(slot, index) as number));
    if (!(move > 0 && move < range / 2) || this.reportedLanes.has(lane)) return;
    this.reportedLanes.add(lane);
    const step = 10 ** Math.ceil(Math.log10(Math.abs(value) / CODE_LIMIT));
    this.reporter.once(
      `"${lane.path}" of an entity in "${settings.path}" is beyond ±${Math.floor(range)}, ` +
        "the range of its precision, so each change is sent whole, at many times the bytes.",
      lane.scalar.coding === Coding.Angle
        ? `It is ${value}. Keep the angle within a turn.`
        : `It is ${value}. Keep it nearer to 0, or give it a precision of ${Number(step.toPrecision(1))} or more.`,
    );
  }
}

/** Leaves no holes, which would make the column a dictionary. */
function put<T>(column: (T | undefined)[], slot: number, value: T | undefined): void {
  while (column.length < slot) column.push(undefined);
  column[slot] = value;
}
