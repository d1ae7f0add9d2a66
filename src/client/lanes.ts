import { type BitReader, lowestBit, unzigzag } from "../protocol/bits.js";
import {
  LANE_GROUP,
  MAX_UNGROUPED_LANES,
  missOrder,
  predictStep,
  RESTART_ORDER_BITS,
  readAbsolute,
  readMiss,
  WAKE_ORDER,
} from "../protocol/codes.js";
import { LAST_SPECIAL, type Scalar, type ScalarValue, UNCODED, UNSET } from "../protocol/scalar.js";
import type { Lane } from "./layouts.js";

/** Numbers per lane: its code and its last three steps. */
const STRIDE = 4;
/** Copying is several times quicker than filling a new array. */
const ZEROS = Array.from({ length: 32 * STRIDE }, () => 0);

export function readScalar(input: BitReader, scalar: Scalar): ScalarValue | undefined {
  const code = readAbsolute(input);
  return code === UNSET ? undefined : code === UNCODED ? input.float64() : scalar.value(code);
}

/** An entity's lane codes, with the steps that predict the next ones. */
export class LaneReader {
  private history: number[];
  private uncoded: number[] | undefined = undefined;
  /** The lanes whose last step was not zero. */
  private moving = 0;
  /** The lanes with a step among their last two. The others have nothing to shift along. */
  private recent = 0;

  constructor(readonly lanes: readonly Lane[]) {
    this.history = ZEROS.slice(0, lanes.length * STRIDE);
  }

  /** The same codes with no steps, as the baseline of a datagram. */
  fork(): LaneReader {
    const fork = new LaneReader(this.lanes);
    fork.history = this.history.slice();
    fork.uncoded = this.uncoded?.slice();
    return fork;
  }

  value(lane: number): ScalarValue | undefined {
    const code = this.history[lane * STRIDE];
    if (code > LAST_SPECIAL) return this.lanes[lane].scalar.value(code);
    return code === UNSET ? undefined : this.uncoded?.[lane];
  }

  readAll(input: BitReader): void {
    for (let lane = 0; lane < this.lanes.length; lane++) this.readAbsolute(input, lane);
  }

  /** Returns the mask of the lanes that it set. The next delta restarts, so their steps no longer matter. */
  readSome(input: BitReader): number {
    let mask = 0;
    for (let lane = 0; lane < this.lanes.length; lane++) {
      if (!input.flag()) continue;
      this.readAbsolute(input, lane);
      mask |= 1 << lane;
    }
    return mask;
  }

  /** Returns the mask of the lanes that it set. */
  readDelta(input: BitReader): number {
    if (input.flag()) return this.readChanges(input);
    const resting = this.recent & ~this.moving;
    this.readMoving(input, this.moving);
    for (let left = resting; left !== 0; left &= left - 1) this.advance(lowestBit(left), 0);
    return this.moving;
  }

  /** The long form of a delta, in which lanes may wake, restart or jump. */
  private readChanges(input: BitReader): number {
    const wasMoving = this.moving;
    const { length } = this.lanes;
    const isPlain = !input.flag();
    const hasAbsolutes = !isPlain && input.flag();
    const restart = hasAbsolutes ? input.flag() : !isPlain;
    const absolute = hasAbsolutes ? input.read(length) : 0;
    const order = restart ? input.read(RESTART_ORDER_BITS) : WAKE_ORDER;
    const isGrouped = length > MAX_UNGROUPED_LANES;
    const size = isGrouped ? LANE_GROUP : length;
    for (let first = 0; first < length; first += size) {
      const hasFlags = !isGrouped || input.flag();
      const group = (~(-1 << size) << first) & ~(-1 << length);
      for (let left = hasFlags ? group : group & (absolute | this.recent); left !== 0; left &= left - 1) {
        const lane = lowestBit(left);
        const at = lane * STRIDE;
        if (absolute & (1 << lane)) {
          this.advance(lane, 0);
          this.readAbsolute(input, lane);
        } else if (!restart && wasMoving & (1 << lane)) {
          this.readMoving(input, 1 << lane);
        } else {
          this.advance(lane, hasFlags && input.flag() ? unzigzag(readMiss(input, order) + 1) : 0);
        }
        if (restart) this.history[at + 2] = this.history[at + 3] = this.history[at + 1];
      }
    }
    return this.moving | absolute;
  }

  private readAbsolute(input: BitReader, lane: number): void {
    const code = readAbsolute(input);
    this.history[lane * STRIDE] = code;
    if (code !== UNCODED) return;
    this.uncoded ??= [];
    this.uncoded[lane] = input.float64();
  }

  /** Most of what a client decodes passes through this loop. A moving lane is a recent one, and stays so. */
  private readMoving(input: BitReader, mask: number): void {
    const { history, lanes } = this;
    for (let left = mask; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const { shift } = lanes[lane].scalar;
      const at = lane * STRIDE;
      const last = history[at + 1];
      const second = history[at + 2];
      const third = history[at + 3];
      const miss = unzigzag(readMiss(input, missOrder(last, second, third)));
      const step = ((predictStep(last, second, third) + miss) << shift) >> shift;
      history[at + 3] = second;
      history[at + 2] = last;
      history[at + 1] = step;
      if (step === 0) this.moving &= ~(1 << lane);
      else history[at] = ((history[at] + step) << shift) >> shift;
    }
  }

  private advance(lane: number, rawStep: number): void {
    const { history } = this;
    const { shift } = this.lanes[lane].scalar;
    const at = lane * STRIDE;
    const step = (rawStep << shift) >> shift;
    const last = history[at + 1];
    if (step !== 0) history[at] = ((history[at] + step) << shift) >> shift;
    history[at + 3] = history[at + 2];
    history[at + 2] = last;
    history[at + 1] = step;
    this.moving = step !== 0 ? this.moving | (1 << lane) : this.moving & ~(1 << lane);
    this.recent = (step | last) !== 0 ? this.recent | (1 << lane) : this.recent & ~(1 << lane);
  }
}
