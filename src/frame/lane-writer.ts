/**
 * An entity's delta on the compact wire:
 *
 *   0                         steady: a miss for each moving lane
 *   1 0                       some lanes wake: each lane is a miss if it is moving, or else a changed flag and a step
 *   1 1 0 order               a restart: the client forgets its steps first, so that no lane is moving
 *   1 1 1 restart mask [order]  either of those, with the lanes in the mask as absolute values
 *
 * With many lanes, each group of four has a flag that says whether any of them has a changed flag.
 */
import { type EntityTable, Hot, Row } from "../capture/entity-table.js";
import { MAX_LANES } from "../layout/layouts.js";
import { type BitWriter, bitLength, lowestBit, zigzag } from "../protocol/bits.js";
import {
  LANE_GROUP,
  MAX_UNGROUPED_LANES,
  missOrder,
  predictStep,
  RESTART_ORDER_BITS,
  UNARY_STEPS,
  WAKE_ORDER,
  writeAbsolute,
  writeMiss,
} from "../protocol/codes.js";
import { LAST_SPECIAL } from "../protocol/scalar.js";
import { DeltaKey } from "../schedule/delta-keys.js";
import type { DeltaWriter } from "./deltas.js";

const MAX_RESTART_ORDER = (1 << RESTART_ORDER_BITS) - 1;

function step(newer: number, older: number, shift: number): number {
  return newer <= LAST_SPECIAL || older <= LAST_SPECIAL ? 0 : ((newer - older) << shift) >> shift;
}

export class LaneWriter implements DeltaWriter {
  private readonly symbols = new Int32Array(MAX_LANES);
  private readonly orders = new Int32Array(MAX_LANES);

  constructor(private readonly table: EntityTable) {}

  write(out: BitWriter, slot: number, key: number, sizes?: Int32Array): void {
    const { table, symbols, orders } = this;
    const { history, rows, depth } = table;
    const { lanes } = table.layouts[slot];
    if (key === DeltaKey.Absolute) {
      if (lanes.length > 0) this.writeFlagged(out, slot, true, ~(-1 << lanes.length), 0, 0, sizes);
      return;
    }

    const gap = key & DeltaKey.GapMask;
    const steps = key >> DeltaKey.StepsShift;
    const start = rows[slot * Row.Stride];
    const version = table.hot[slot * Hot.Stride];
    const wrap = depth - 1;
    let changed = 0;
    let moving = 0;
    let absolute = 0;
    for (let left = rows[slot * Row.Stride + Row.Active]; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const ring = (start + Math.imul(lane, depth)) | 0;
      const code = history[ring + (version & wrap)];
      const base = history[ring + ((version - gap) & wrap)];
      const second = steps > 0 ? history[ring + ((version - 2 * gap) & wrap)] : base;
      if (code === base && base === second) continue;
      if (code !== base) {
        changed |= 1 << lane;
        if (code <= LAST_SPECIAL || base <= LAST_SPECIAL) {
          absolute |= 1 << lane;
          continue;
        }
      }
      const { shift } = lanes[lane].scalar;
      const current = ((code - base) << shift) >> shift;
      const last = step(base, second, shift);
      if (last === 0) {
        symbols[lane] = zigzag(current) - 1;
        continue;
      }
      // After a restart, the client takes the first step for the ones it lacks.
      const third = history[ring + ((version - 3 * gap) & wrap)];
      const middle = steps > 1 ? step(second, third, shift) : last;
      const oldest = steps > 2 ? step(third, history[ring + ((version - 4 * gap) & wrap)], shift) : middle;
      const miss = ((current - predictStep(last, middle, oldest)) << shift) >> shift;
      moving |= 1 << lane;
      symbols[lane] = (miss << 1) ^ (miss >> 31);
      orders[lane] = missOrder(last, middle, oldest);
    }

    if (changed === 0) return;
    if ((changed & ~moving) !== 0) {
      this.writeFlagged(out, slot, steps === 0, absolute, moving, changed, sizes);
      return;
    }
    // Most deltas fit in one word, which then takes one write.
    let word = 0;
    let length = 1;
    for (let left = moving; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const order = orders[lane];
      const high = symbols[lane] >>> order;
      const before = out.length + length;
      if (high < UNARY_STEPS && length + order < 32 - UNARY_STEPS) {
        word |= (((symbols[lane] & ~(-1 << order)) << 1) | 1) << (length + high);
        length += high + 1 + order;
      } else {
        out.write(word, length);
        writeMiss(out, symbols[lane], order);
        word = 0;
        length = 0;
      }
      if (sizes) sizes[lane] += out.length + length - before;
    }
    out.write(word, length);
  }

  private writeFlagged(
    out: BitWriter,
    slot: number,
    restarts: boolean,
    absolute: number,
    moving: number,
    changed: number,
    sizes: Int32Array | undefined,
  ): void {
    const { table, symbols, orders } = this;
    const laneCount = table.layouts[slot].lanes.length;
    const woken = changed & ~moving & ~absolute;
    const order = restarts ? this.restartOrder(woken) : WAKE_ORDER;
    if (absolute !== 0) {
      out.write(restarts ? 0b1111 : 0b0111, 4);
      out.write(absolute, laneCount);
    } else {
      out.write(restarts ? 0b011 : 0b01, restarts ? 3 : 2);
    }
    if (restarts) out.write(order, RESTART_ORDER_BITS);
    let hasFlags = true;
    for (let lane = 0; lane < laneCount; lane++) {
      if (laneCount > MAX_UNGROUPED_LANES && lane % LANE_GROUP === 0) {
        hasFlags = out.flag(((woken >> lane) & ~(-1 << LANE_GROUP)) !== 0);
      }
      const bit = 1 << lane;
      const before = out.length;
      if (absolute & bit) writeAbsolute(out, table.code(slot, lane), table.oddValue(slot, lane));
      else if (moving & bit) writeMiss(out, symbols[lane], orders[lane]);
      else if (hasFlags && out.flag((woken & bit) !== 0)) writeMiss(out, symbols[lane], order);
      if (sizes && (absolute | moving | woken) & bit) sizes[lane] += out.length - before;
    }
  }

  private restartOrder(lanes: number): number {
    let widths = 0;
    let count = 0;
    for (let left = lanes; left !== 0; left &= left - 1, count++) widths += bitLength(this.symbols[lowestBit(left)]);
    return count === 0 ? 0 : Math.max(0, Math.min(MAX_RESTART_ORDER, Math.round(widths / count) - 1));
  }
}
