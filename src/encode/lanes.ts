/**
 * An entity's lane delta on the compact wire:
 *
 *   0                        steady: a miss for each lane whose last step was not zero
 *   1 restart:1 some:1       then, if `some`, a mask of the lanes sent as absolute values;
 *                            then, if `restart`, a code order; then for each lane in turn
 *                            its absolute value, or its miss if it is moving, or a changed bit and its step
 *
 * A restart makes the client forget its steps first.
 */
import { type BitWriter, bitLength, lowestBit, zigzag } from "../wire/bits.js";
import {
  missOrder,
  predictStep,
  RESTART_ORDER_BITS,
  UNARY_STEPS,
  WAKE_ORDER,
  writeAbsolute,
  writeMiss,
} from "../wire/codes.js";
import { LAST_SPECIAL } from "../wire/scalar.js";
import { MAX_LANES } from "../wire/shapes.js";
import type { Entities } from "../world/entities.js";
import { RECORD, Stored } from "../world/layout.js";
import { ABSOLUTE, GAP_MASK, LENGTH_BITS, MAX_SHORT_BITS, NOT_READY, STEPS_SHIFT } from "./delta-layout.js";
import type { DeltaWriter } from "./deltas.js";

const MAX_RESTART_ORDER = (1 << RESTART_ORDER_BITS) - 1;

function step(newer: number, older: number, shift: number): number {
  return newer <= LAST_SPECIAL || older <= LAST_SPECIAL ? 0 : ((newer - older) << shift) >> shift;
}

export class LaneWriter implements DeltaWriter {
  private readonly symbols = new Uint32Array(MAX_LANES);
  private readonly orders = new Int32Array(MAX_LANES);

  constructor(private readonly entities: Entities) {}

  /** The steady form alone, in registers. Most deltas take this path, at a third of the cost of `write`. */
  short(slot: number): number {
    const { history, records, versions, shapes, depth } = this.entities;
    const { lanes } = shapes[slot];
    const start = records[slot * RECORD + Stored.History];
    const laneCount = records[slot * RECORD + Stored.LaneCount];
    const version = versions[slot];
    const wrap = depth - 1;
    const now = (start + Math.imul(version & wrap, laneCount)) | 0;
    const first = (start + Math.imul((version - 1) & wrap, laneCount)) | 0;
    const second = (start + Math.imul((version - 2) & wrap, laneCount)) | 0;
    const third = (start + Math.imul((version - 3) & wrap, laneCount)) | 0;
    const fourth = (start + Math.imul((version - 4) & wrap, laneCount)) | 0;
    let bits = 0;
    let length = 1;
    let changes = 0;
    for (let left = records[slot * RECORD + Stored.ActiveLanes]; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const code = history[now + lane];
      const base = history[first + lane];
      const previous = history[second + lane];
      if (base === previous) {
        if (code !== base) return NOT_READY;
        continue;
      }
      const earlier = history[third + lane];
      const earliest = history[fourth + lane];
      if (Math.min(code, base, previous, earlier, earliest) <= LAST_SPECIAL) return NOT_READY;
      const { shift } = lanes[lane].scalar;
      const last = ((base - previous) << shift) >> shift;
      const middle = ((previous - earlier) << shift) >> shift;
      const oldest = ((earlier - earliest) << shift) >> shift;
      const miss = ((code - base - predictStep(last, middle, oldest)) << shift) >> shift;
      const symbol = (miss << 1) ^ (miss >> 31);
      const order = missOrder(last, middle, oldest);
      const high = symbol >> order;
      if (high < 0 || length > MAX_SHORT_BITS) return NOT_READY;
      if (high < UNARY_STEPS) {
        bits |= 1 << (length + high);
        length += high + 1;
      } else {
        const rest = high - UNARY_STEPS + 2;
        const width = bitLength(rest) - 2;
        const top = (((rest >> 1) ^ (1 << width)) << 1) | 1;
        bits |= (top | ((rest & 1) << (width + 1))) << (length + UNARY_STEPS + width);
        length += UNARY_STEPS + 2 * width + 2;
      }
      bits |= (symbol & ~(-1 << order)) << length;
      length += order;
      changes |= code ^ base;
    }
    return changes === 0 || length > MAX_SHORT_BITS ? NOT_READY : (bits << LENGTH_BITS) | length;
  }

  write(out: BitWriter, slot: number, key: number, sizes?: Int32Array): void {
    const { entities, symbols, orders } = this;
    const { history, records } = entities;
    const laneCount = records[slot * RECORD + Stored.LaneCount];
    if (key === ABSOLUTE) {
      if (laneCount > 0) this.writeMasked(out, slot, true, ~(-1 << laneCount), 0, 0, sizes);
      return;
    }

    const { lanes } = entities.shapes[slot];
    const gap = key & GAP_MASK;
    const steps = key >> STEPS_SHIFT;
    const start = records[slot * RECORD + Stored.History];
    const version = entities.versions[slot];
    const wrap = entities.depth - 1;
    const now = start + (version & wrap) * laneCount;
    const first = start + ((version - gap) & wrap) * laneCount;
    const second = start + ((version - 2 * gap) & wrap) * laneCount;
    const third = start + ((version - 3 * gap) & wrap) * laneCount;
    const fourth = start + ((version - 4 * gap) & wrap) * laneCount;
    let changed = 0;
    let moving = 0;
    let absolute = 0;
    for (let left = records[slot * RECORD + Stored.ActiveLanes]; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const { shift } = lanes[lane].scalar;
      const code = history[now + lane];
      const base = history[first + lane];
      if (code !== base) {
        changed |= 1 << lane;
        if (code <= LAST_SPECIAL || base <= LAST_SPECIAL) {
          absolute |= 1 << lane;
          continue;
        }
      }
      const current = ((code - base) << shift) >> shift;
      const last = steps > 0 ? step(base, history[second + lane], shift) : 0;
      if (last === 0) {
        symbols[lane] = zigzag(current) - 1;
        continue;
      }
      // After a restart, the client takes the first step for the ones it lacks.
      const middle = steps > 1 ? step(history[second + lane], history[third + lane], shift) : last;
      const oldest = steps > 2 ? step(history[third + lane], history[fourth + lane], shift) : middle;
      moving |= 1 << lane;
      symbols[lane] = zigzag(((current - predictStep(last, middle, oldest)) << shift) >> shift);
      orders[lane] = missOrder(last, middle, oldest);
    }

    if (changed === 0) return;
    if ((changed & ~moving) !== 0 || sizes) {
      this.writeMasked(out, slot, steps === 0, absolute, moving, changed, sizes);
      return;
    }
    out.write(0, 1);
    for (let left = moving; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      writeMiss(out, symbols[lane], orders[lane]);
    }
  }

  private writeMasked(
    out: BitWriter,
    slot: number,
    restart: boolean,
    absolute: number,
    moving: number,
    changed: number,
    sizes: Int32Array | undefined,
  ): void {
    const { entities, symbols, orders } = this;
    const laneCount = entities.records[slot * RECORD + Stored.LaneCount];
    const row = entities.row(slot, 0);
    const order = restart ? this.restartOrder(changed & ~absolute) : WAKE_ORDER;
    out.write(1 | (restart ? 2 : 0) | (absolute !== 0 ? 4 : 0), 3);
    if (absolute !== 0) out.write(absolute, laneCount);
    if (restart) out.write(order, RESTART_ORDER_BITS);
    for (let lane = 0; lane < laneCount; lane++) {
      const bit = 1 << lane;
      const before = out.length;
      if (absolute & bit) writeAbsolute(out, entities.history[row + lane], entities.oddValue(slot, lane));
      else if (moving & bit) writeMiss(out, symbols[lane], orders[lane]);
      else if (out.flag((changed & bit) !== 0)) writeMiss(out, symbols[lane], order);
      if (sizes && (absolute | moving | changed) & bit) sizes[lane] += out.length - before;
    }
  }

  private restartOrder(lanes: number): number {
    let widths = 0;
    let count = 0;
    for (let left = lanes; left !== 0; left &= left - 1, count++) widths += bitLength(this.symbols[lowestBit(left)]);
    return count === 0 ? 0 : Math.max(0, Math.min(MAX_RESTART_ORDER, Math.round(widths / count) - 1));
  }
}
