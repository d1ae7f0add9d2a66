// The sections "Prediction" and "Deltas" of docs/wire-format.md.
import { numberOf, signed } from "./bits.js";

export const newLane = (info, number) => ({ info, number, shown: numberOf(number, info), a: 0, b: 0, c: 0 });

function predictedStep(bits, { a, b, c }) {
  const [recent, earlier] = [(a - b) | 0, (b - c) | 0];
  const nearer = Math.abs(recent) < Math.abs(earlier) ? recent : earlier;
  const prediction = b === 0 && c === 0 ? 0 : recent < 0 !== earlier < 0 ? a : a + Math.trunc(nearer / 2);
  const [p, q] = [Math.abs(recent) % 2 ** 26, Math.abs(earlier) % 2 ** 26];
  const order = 32 - Math.clz32(Math.min((p + q) >> 1, 4 * Math.min(p, q) + 1));
  return prediction + signed(bits.miss(order));
}

function takeStep(lane, unwrapped) {
  const { precision, quantized } = lane.info;
  const wrap = (n) => Number(BigInt.asIntN(precision?.angleBits ?? (quantized?.wrap ? quantized.bits : 32), BigInt(n)));
  const step = wrap(unwrapped);
  Object.assign(lane, { a: step, b: lane.a, c: lane.b });
  if (step === 0) return;
  lane.number = { code: wrap(lane.number.code + step) };
  lane.shown = numberOf(lane.number, lane.info);
}

export function readDelta(bits, lanes) {
  if (!bits.flag()) {
    for (const lane of lanes) takeStep(lane, lane.a === 0 ? 0 : predictedStep(bits, lane));
    return;
  }
  let restarts = false;
  let mask = [];
  if (bits.flag()) {
    const hasMask = bits.flag();
    restarts = !hasMask || bits.flag();
    if (hasMask) mask = lanes.map(() => bits.flag());
  }
  const k = restarts ? bits.u(4) : 2;
  let isQuiet = false;
  lanes.forEach((lane, index) => {
    if (lanes.length > 6 && index % 4 === 0) isQuiet = !bits.flag();
    if (mask[index]) {
      takeStep(lane, 0);
      lane.number = bits.absolute();
      lane.shown = numberOf(lane.number, lane.info);
    } else if (lane.a !== 0 && !restarts) takeStep(lane, predictedStep(bits, lane));
    else takeStep(lane, !isQuiet && bits.flag() ? signed(bits.miss(k) + 1) : 0);
    if (restarts) lane.b = lane.c = lane.a;
  });
}
