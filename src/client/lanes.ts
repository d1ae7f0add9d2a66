import { type BitReader, lowestBit, unzigzag } from "../wire/bits.js";
import { missOrder, predictStep, RESTART_ORDER_BITS, readAbsolute, readMiss, WAKE_ORDER } from "../wire/codes.js";
import { LAST_SPECIAL, ODD, type Scalar, type ScalarValue, UNSET } from "../wire/scalar.js";
import type { Lane } from "../wire/shapes.js";

/** Numbers per lane: its code and its last three steps. */
const STRIDE = 4;

export function readScalar(input: BitReader, scalar: Scalar): ScalarValue | undefined {
  const code = readAbsolute(input);
  return code === UNSET ? undefined : code === ODD ? input.float64() : scalar.value(code);
}

/** An entity's lane codes, with the steps that predict the next ones. */
export class LaneReader {
  private readonly state: Int32Array;
  private odd: number[] | undefined = undefined;
  /** The lanes whose last step was not zero. */
  private moving = 0;
  /** The lanes with a step among their last two. The others have nothing to shift along. */
  private recent = 0;

  constructor(private readonly lanes: readonly Lane[]) {
    this.state = new Int32Array(lanes.length * STRIDE);
  }

  /** The same codes with no steps, as the baseline of a datagram. */
  fork(): LaneReader {
    const fork = new LaneReader(this.lanes);
    fork.state.set(this.state);
    fork.odd = this.odd?.slice();
    return fork;
  }

  value(lane: number): ScalarValue | undefined {
    const code = this.state[lane * STRIDE];
    if (code > LAST_SPECIAL) return this.lanes[lane].scalar.value(code);
    return code === UNSET ? undefined : this.odd?.[lane];
  }

  readAll(input: BitReader): void {
    for (let lane = 0; lane < this.lanes.length; lane++) this.readAbsolute(input, lane);
  }

  /** Returns the mask of the lanes that it set. */
  readDelta(input: BitReader): number {
    const wasMoving = this.moving;
    if (!input.flag()) {
      for (let left = wasMoving; left !== 0; left &= left - 1) this.readMoving(input, lowestBit(left));
      for (let left = this.recent & ~wasMoving; left !== 0; left &= left - 1) this.advance(lowestBit(left), 0);
      return this.moving;
    }

    const restart = input.flag();
    const absolute = input.flag() ? input.read(this.lanes.length) : 0;
    const order = restart ? input.read(RESTART_ORDER_BITS) : WAKE_ORDER;
    for (let lane = 0; lane < this.lanes.length; lane++) {
      const at = lane * STRIDE;
      if (absolute & (1 << lane)) {
        this.advance(lane, 0);
        this.readAbsolute(input, lane);
      } else if (!restart && wasMoving & (1 << lane)) {
        this.readMoving(input, lane);
      } else {
        this.advance(lane, input.flag() ? unzigzag(readMiss(input, order) + 1) : 0);
      }
      if (restart) this.state.fill(this.state[at + 1], at + 2, at + STRIDE);
    }
    return this.moving | absolute;
  }

  private readAbsolute(input: BitReader, lane: number): void {
    const code = readAbsolute(input);
    this.state[lane * STRIDE] = code;
    if (code !== ODD) return;
    this.odd ??= [];
    this.odd[lane] = input.float64();
  }

  private readMoving(input: BitReader, lane: number): void {
    const { state } = this;
    const last = state[lane * STRIDE + 1];
    const second = state[lane * STRIDE + 2];
    const third = state[lane * STRIDE + 3];
    this.advance(lane, predictStep(last, second, third) + unzigzag(readMiss(input, missOrder(last, second, third))));
  }

  private advance(lane: number, rawStep: number): void {
    const { state } = this;
    const { shift } = this.lanes[lane].scalar;
    const at = lane * STRIDE;
    const step = (rawStep << shift) >> shift;
    const last = state[at + 1];
    if (step !== 0) state[at] = ((state[at] + step) << shift) >> shift;
    state[at + 3] = state[at + 2];
    state[at + 2] = last;
    state[at + 1] = step;
    this.moving = step !== 0 ? this.moving | (1 << lane) : this.moving & ~(1 << lane);
    this.recent = (step | last) !== 0 ? this.recent | (1 << lane) : this.recent & ~(1 << lane);
  }
}
