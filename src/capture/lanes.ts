import { type FieldSource, fieldSourceOf, readField, readSource } from "../host/instances.js";
import type { LaneWrites } from "../host/writes.js";
import { codeOf, delivered } from "../layout/quantize.js";
import { lowestBit } from "../protocol/bits.js";
import { ODD, UNSET } from "../protocol/scalar.js";
import { grown } from "../tables/arrays.js";
import { type EntityTable, Hot, Place, Row } from "./entity-table.js";
import type { Node } from "./nodes.js";
import type { Placement } from "./placement.js";

/** Entities read at a time: few enough that their objects stay in the cache for the slow cases. */
const BATCH = 256;

/** Reads the numbers that the game wrote into the entity table. It visits no node unless a value is unusual. */
export class LaneReader {
  /** By slot: where the entity's own fields are, and where its parts' are. */
  private readonly sources: (FieldSource | undefined)[] = [];
  private readonly partSources: ((FieldSource | undefined)[] | undefined)[] = [];
  private readonly holders: (Node | undefined)[][] = [];
  private numbers: Float64Array = new Float64Array(0);

  constructor(
    private readonly table: EntityTable,
    private readonly writes: LaneWrites,
    private readonly placement: Placement,
  ) {}

  /** Makes the node's numbers the lanes of this part. Without a node they are unset. */
  setHolder(slot: number, part: number, node: Node | undefined): void {
    while (this.sources.length <= slot) {
      this.sources.push(undefined);
      this.partSources.push(undefined);
      this.holders.push(NO_PARTS);
    }
    if (part === 0) {
      this.sources[slot] = node && fieldSourceOf(node.instance);
      return;
    }
    if (this.holders[slot] === NO_PARTS) this.holders[slot] = [];
    this.holders[slot][part] = node;
    const sources = this.partSources[slot] ?? [];
    sources[part] = node && fieldSourceOf(node.instance);
    this.partSources[slot] = sources;
  }

  holder(slot: number, part: number): Node | undefined {
    return part === 0 ? this.table.entity(slot).branch.root : this.holders[slot]?.[part];
  }

  release(slot: number): void {
    this.setHolder(slot, 0, undefined);
    this.partSources[slot] = undefined;
    this.holders[slot] = NO_PARTS;
    this.writes.dirty[slot] = 0;
  }

  /** What the lane's field holds right now. */
  liveValue(slot: number, lane: number): unknown {
    const { part, type } = this.table.layouts[slot].lanes[lane];
    const holder = this.holder(slot, part);
    return holder && readField(holder.instance, type.index, type.info.name);
  }

  read(capture: number): void {
    const { slots } = this.writes;
    this.numbers = grown(this.numbers, BATCH * 32);
    for (let from = 0; from < slots.length; from += BATCH) {
      const to = Math.min(from + BATCH, slots.length);
      this.fetch(from, to);
      this.store(from, to, capture);
    }
    slots.length = 0;
  }

  /** A loop of its own, short enough for the CPU to wait for several entities' objects at once. */
  private fetch(from: number, to: number): void {
    const { sources, partSources, numbers } = this;
    const { layouts } = this.table;
    const { dirty, slots } = this.writes;
    const { items } = slots;
    let count = 0;
    for (let i = from; i < to; i++) {
      const slot = items[i];
      const { lanes } = layouts[slot];
      for (let left = dirty[slot]; left !== 0; left &= left - 1) {
        const lane = lanes[lowestBit(left)];
        const source = lane.part === 0 ? sources[slot] : partSources[slot]?.[lane.part];
        const value = source === undefined ? undefined : readSource(source, lane.index, lane.name);
        numbers[count++] = typeof value === "number" ? value : Number.NaN;
      }
    }
  }

  private store(from: number, to: number, capture: number): void {
    const { table, numbers, placement } = this;
    const { layouts, hot, rows, places, history, depth } = table;
    const { dirty, slots } = this.writes;
    const { items } = slots;
    let count = 0;
    for (let i = from; i < to; i++) {
      const slot = items[i];
      const mask = dirty[slot];
      if (mask === 0) continue;
      dirty[slot] = 0;
      const { lanes, placingLanes } = layouts[slot];
      const row = slot * Row.Stride;
      const isFirst = rows[row + Row.AmendedAt] < 0;
      const version = hot[slot * Hot.Stride];
      let isOpen = rows[row + Row.IsOpen];
      let changed = 0;
      let hasMoved = false;
      let needsPlacing = (mask & placingLanes) !== 0;
      for (let left = mask; left !== 0; left &= left - 1) {
        const index = lowestBit(left);
        const { scalar, axis } = lanes[index];
        const value = numbers[count++];
        let code = value - value === 0 ? codeOf(scalar, value) : ODD;
        if (code === ODD) code = this.unusualCode(slot, index, isFirst);
        if (axis >= 0) {
          if (value - value === 0 && !Number.isNaN(places[slot * Place.Stride]))
            places[slot * Place.Stride + axis] = value;
          else needsPlacing = true;
          hasMoved = true;
        }
        const ring = rows[row] + index * depth;
        if (isFirst) {
          for (let at = ring; at < ring + depth; at++) history[at] = code;
        } else if (history[ring + ((version + isOpen) & (depth - 1))] !== code) {
          if (isOpen === 0) table.open(slot);
          isOpen = 1;
          history[ring + ((version + 1) & (depth - 1))] = code;
          changed |= 1 << index;
        }
      }
      rows[row + Row.Active] |= changed;
      if (isFirst || changed !== 0) rows[row + Row.AmendedAt] = capture;
      if (needsPlacing) placement.invalidate(slot);
      else if (hasMoved) placement.moved.push(slot);
    }
  }

  /** For booleans, empty fields, wrapped accessors, and numbers that have no 32-bit code. */
  private unusualCode(slot: number, lane: number, isFirst: boolean): number {
    const raw = this.liveValue(slot, lane);
    if (raw === undefined || raw === null) return UNSET;
    const { scalar } = this.table.layouts[slot].lanes[lane];
    const code = codeOf(scalar, raw as number);
    return code === ODD ? this.table.oddCode(slot, lane, delivered(scalar, raw as number), isFirst) : code;
  }
}

const NO_PARTS: (Node | undefined)[] = [];
