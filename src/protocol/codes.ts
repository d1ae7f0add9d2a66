/** The variable-length codes for numbers and strings, with the predictor that both ends run. */
import { type BitReader, type BitWriter, bitLength, unzigzag, zigzag } from "./bits.js";
import { KEY_ALPHABET } from "./constants.js";
import { LAST_SPECIAL, UNCODED, UNSET } from "./scalar.js";

export const UNARY_STEPS = 3;
/** The order for a lane that was still and now changes. */
export const WAKE_ORDER = 2;
export const RESTART_ORDER_BITS = 4;
/** With more lanes than this, a delta flags them in groups first. */
export const MAX_UNGROUPED_LANES = 6;
export const LANE_GROUP = 4;

/** The next step of a lane, from its last three, newest first. It has no branch: the CPU could predict none. */
export function predictStep(last: number, second: number, third: number): number {
  const recent = (last - second) | 0;
  const earlier = (second - third) | 0;
  const sign = recent >> 31;
  // Half of the smaller change of step, towards zero, if both go the same way.
  const half =
    (smaller(((recent ^ sign) - sign) | 0, ((earlier ^ sign) - sign) | 0) >>> 1) & ~((recent ^ earlier) >> 31);
  // A lone step is a one-off change, such as a turn or a hit.
  const steps = second | third;
  return (last + ((half ^ sign) - sign)) & ((steps | (0 - steps)) >> 31);
}

function smaller(a: number, b: number): number {
  const difference = (a - b) | 0;
  return (b + (difference & (difference >> 31))) | 0;
}

/**
 * The code order for the next miss: the mean of the last two, unless one of them was an outlier.
 * It depends on this entity's own steps alone, so hidden entities cannot influence a client's bytes.
 */
export function missOrder(last: number, second: number, third: number): number {
  const recent = magnitude((last - second) | 0);
  const earlier = magnitude((second - third) | 0);
  return bitLength(smaller((recent + earlier) >> 1, (smaller(recent, earlier) << 2) | 1));
}

/** Cut to 26 bits, which keeps all of the arithmetic in small integers. */
function magnitude(value: number): number {
  return ((value ^ (value >> 31)) - (value >> 31)) & 0x3ffffff;
}

/** A Rice code that turns into Exp-Golomb for outliers. */
export function writeMiss(out: BitWriter, value: number, order: number): void {
  const high = value >>> order;
  const low = value & ~(-1 << order);
  if (high < UNARY_STEPS) {
    out.write(((low << 1) | 1) << high, high + 1 + order);
  } else {
    out.write(0, UNARY_STEPS);
    out.golomb(high - UNARY_STEPS, 1);
    out.write(low, order);
  }
}

export function readMiss(input: BitReader, order: number): number {
  const short = input.rice(order, UNARY_STEPS);
  if (short >= 0) return short;
  let high = input.zeros(UNARY_STEPS);
  if (high === UNARY_STEPS) high += input.golomb(1);
  return ((high << order) | input.read(order)) >>> 0;
}

/** A code with no baseline. `uncoded` is the value, if the code is only a marker for one. */
export function writeAbsolute(out: BitWriter, code: number, uncoded: number): void {
  if (code === 0) {
    out.write(0b10, 2);
  } else if (code > LAST_SPECIAL) {
    const value = zigzag(code);
    const width = bitLength(value) - 1;
    const rest = value ^ (1 << width);
    if (width <= 26) out.write((rest << 6) | (width << 1) | 1, 6 + width);
    else {
      out.write((width << 1) | 1, 6);
      out.write(rest, width);
    }
  } else if (code === UNSET) {
    out.write(0b100, 3);
  } else {
    out.write(0, 3);
    out.float64(uncoded);
  }
}

/** After `UNCODED`, the caller reads the float64. */
export function readAbsolute(input: BitReader): number {
  const form = input.zeros(3);
  if (form > 0) return form === 1 ? 0 : form === 2 ? UNSET : UNCODED;
  const width = input.read(5);
  return unzigzag((1 << width) | input.read(width));
}

const keyCodes = /* @__PURE__ */ Int8Array.from({ length: 256 }, (_, code) =>
  KEY_ALPHABET.indexOf(String.fromCharCode(code)),
);

/** `bytes` holds one byte in each character. */
export function writeBytes(out: BitWriter, bytes: string): void {
  let allBits = 0;
  let allKeyBits = 0;
  for (let i = 0; i < bytes.length; i++) {
    allBits |= bytes.charCodeAt(i);
    allKeyBits |= keyCodes[bytes.charCodeAt(i)];
  }
  out.golomb(bytes.length, 3);
  if (out.flag(allKeyBits >= 0)) {
    for (let i = 0; i < bytes.length; ) {
      let codes = 0;
      let bits = 0;
      for (; bits < 30 && i < bytes.length; bits += 6) codes |= keyCodes[bytes.charCodeAt(i++)] << bits;
      out.write(codes, bits);
    }
  } else {
    out.characters(bytes, out.flag(allBits < 0x80) ? 7 : 8);
  }
}

export function readBytes(input: BitReader): string {
  const length = input.golomb(3);
  if (input.flag()) return input.characters(length, 6, KEY_ALPHABET);
  return input.characters(length, input.flag() ? 7 : 8);
}
