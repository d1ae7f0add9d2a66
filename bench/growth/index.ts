/** Tries ten times the size on each axis of a room and under each public call. */
import { median, medianRatio } from "../statistics.js";
import { AXES } from "./axes.js";
import { CALLS } from "./calls.js";
import type { Growth } from "./trial.js";

const WARM_UP_MS = 250;
const MIN_WARM_UP_TURNS = 4;
const TURNS = 21;

export const GROWTH: Record<string, Growth> = { ...AXES, ...CALLS };

/** The two sizes take turns. */
export function measureGrowth({ size, prepare }: Growth): Record<"smallMs" | "largeMs" | "ratio", number> {
  const steps = [prepare(size), prepare(10 * size)];
  let turn = 0;
  for (const end = performance.now() + WARM_UP_MS; turn < MIN_WARM_UP_TURNS || performance.now() < end; turn++)
    for (const step of steps) step(turn);
  const turns = Array.from({ length: TURNS }, (_, i) => steps.map((step) => step(turn + i)));
  const [small, large] = steps.map((_, i) => turns.map((times) => times[i]));
  return { smallMs: median(small), largeMs: median(large), ratio: medianRatio(large, small) };
}
