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

import { bitLength, lowestBit, zigzag } from "../../../protocol/bits.js";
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
} from "../../../protocol/codes.js";
import { LAST_SPECIAL } from "../../../protocol/scalar.js";
import { DeltaKey } from "../../baselines/delta-keys.js";
import { type EntityTable, Row } from "../../model/entity-table.js";
import { MAX_LANES } from "../../model/layout/layouts.js";
import type { DeltaWriter } from "../deltas.js";
import { Piece, type Pieces } from "../pieces.js";

const MAX_RESTART_ORDER = (1 << RESTART_ORDER_BITS) - 1;
/** For each lane of the delta at hand, a symbol and its order. */
const misses = new Int32Array(2 * MAX_LANES);

function step(newer: number, older: number, shift: number): number {
  return newer <= LAST_SPECIAL || older <= LAST_SPECIAL ? 0 : ((newer - older) << shift) >> shift;
}

/** The same bits as `writeMiss`, as a short piece, or 0 if they are too many. */
function missPiece(symbol: number, order: number): number {
  const high = symbol >>> order;
  const low = symbol & ~(-1 << order);
  if (high < UNARY_STEPS) {
    const length = (high + 1 + order) | 0;
    return length > Piece.MaxShort ? 0 : (((low << 1) | 1) << (high + Piece.LengthBits)) | length;
  }
  const excess = (high - UNARY_STEPS) | 0;
  const width = 31 - Math.clz32((excess >>> 1) + 1);
  const length = UNARY_STEPS + 2 * width + 2 + order;
  if (length > Piece.MaxShort) return 0;
  const golomb = ((((excess >>> 1) + 1) ^ (1 << width)) << 1) | 1 | ((excess & 1) << (width + 1));
  return ((golomb | (low << (width + 2))) << (UNARY_STEPS + width + Piece.LengthBits)) | length;
}

export class LaneWriter implements DeltaWriter {
  constructor(
    private readonly table: EntityTable,
    private readonly pieces: Pieces,
  ) {}

  encode(slot: number, key: number): number {
    const { table } = this;
    const { history, rows } = table;
    const { lanes, wrappingLanes } = table.layouts[slot];
    const { length: width } = lanes;
    if (key === DeltaKey.Absolute) return width === 0 ? 0 : this.flagged(slot, true, ~(-1 << width), 0, 0);

    const gap = key & DeltaKey.GapMask;
    const steps = key >> DeltaKey.StepsShift;
    const row = Math.imul(slot, Row.Stride);
    const start = rows[row];
    const version = table.hot[slot << 2];
    const wrap = (table.depth - 1) | 0;
    const codes = (start + Math.imul(version & wrap, width)) | 0;
    const bases = (start + Math.imul((version - gap) & wrap, width)) | 0;
    const seconds = steps > 0 ? (start + Math.imul((version - (gap << 1)) & wrap, width)) | 0 : bases;
    const thirds = (start + Math.imul((version - Math.imul(gap, 3)) & wrap, width)) | 0;
    const fourths = (start + Math.imul((version - (gap << 2)) & wrap, width)) | 0;
    let changed = 0;
    let moving = 0;
    let absolute = 0;
    // Most deltas are steady and short, and are then complete when the loop ends.
    let word = 0;
    let length = 1;
    for (
      let left = rows[(row + (gap === 1 ? Row.RecentlyChanged : Row.Active)) | 0];
      left !== 0;
      left &= (left - 1) | 0
    ) {
      const lane = lowestBit(left);
      const bit = left & (0 - left);
      const code = history[(codes + lane) | 0];
      const base = history[(bases + lane) | 0];
      const second = history[(seconds + lane) | 0];
      if (code !== base) {
        changed |= bit;
        if (code <= LAST_SPECIAL || base <= LAST_SPECIAL) {
          absolute |= bit;
          continue;
        }
      } else if (base === second) {
        continue;
      }
      const shift = (wrappingLanes & bit) === 0 ? 0 : lanes[lane].scalar.shift;
      const current = ((code - base) << shift) >> shift;
      const last = step(base, second, shift);
      if (last === 0) {
        misses[lane << 1] = zigzag(current) - 1;
        continue;
      }
      // After a restart, the client takes the first step for the ones it lacks.
      const third = history[(thirds + lane) | 0];
      const middle = steps > 1 ? step(second, third, shift) : last;
      const oldest = steps > 2 ? step(third, history[(fourths + lane) | 0], shift) : middle;
      const miss = ((current - predictStep(last, middle, oldest)) << shift) >> shift;
      const symbol = (miss << 1) ^ (miss >> 31);
      const order = missOrder(last, middle, oldest);
      const piece = missPiece(symbol, order);
      moving |= bit;
      misses[lane << 1] = symbol;
      misses[(lane << 1) | 1] = order;
      word |= (piece >> Piece.LengthBits) << length;
      length = (length + (piece === 0 ? Piece.MaxShort : piece & Piece.LengthMask)) | 0;
    }

    if (changed === 0) return 0;
    if ((changed & ~moving) !== 0) return this.flagged(slot, steps === 0, absolute, moving, changed);
    return length <= Piece.MaxShort && !this.pieces.isCounted
      ? (word << Piece.LengthBits) | length
      : this.steady(slot, moving);
  }

  private steady(slot: number, moving: number): number {
    const { pieces } = this;
    const { out } = pieces;
    const start = pieces.begin();
    const { lanes } = this.table.layouts[slot];
    out.write(0, 1);
    for (let left = moving; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const before = out.length;
      writeMiss(out, misses[2 * lane], misses[2 * lane + 1]);
      out.count(lanes[lane], before);
    }
    return pieces.end(start);
  }

  private flagged(slot: number, restarts: boolean, absolute: number, moving: number, changed: number): number {
    const { table, pieces } = this;
    const { out } = pieces;
    const start = pieces.begin();
    const { lanes } = table.layouts[slot];
    const laneCount = lanes.length;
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
      if (absolute & bit) writeAbsolute(out, table.code(slot, lane), table.uncodedValue(slot, lane));
      else if (moving & bit) writeMiss(out, misses[2 * lane], misses[2 * lane + 1]);
      else if (hasFlags && out.flag((woken & bit) !== 0)) writeMiss(out, misses[2 * lane], order);
      if ((absolute | moving | woken) & bit) out.count(lanes[lane], before);
    }
    return pieces.end(start);
  }

  private restartOrder(lanes: number): number {
    let widths = 0;
    let count = 0;
    for (let left = lanes; left !== 0; left &= left - 1, count++) widths += bitLength(misses[2 * lowestBit(left)]);
    return count === 0 ? 0 : Math.max(0, Math.min(MAX_RESTART_ORDER, Math.round(widths / count) - 1));
  }
}
