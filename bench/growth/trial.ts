/** The kinds of trial in the growth probe. */
import { timeOf } from "../statistics.js";
import { type Setting, Stage } from "./stage.js";

/** Returns the milliseconds of what it is about. */
type Step = (turn: number) => number;

export interface Growth {
  /** Whether the work may follow the size. Otherwise the size is beside the point. */
  isProportional: boolean;
  /** The smaller of the two. */
  size: number;
  prepare(size: number): Step;
}

export function same(size: number, prepare: Growth["prepare"]): Growth {
  return { isProportional: false, size, prepare };
}

export function proportional(size: number, prepare: Growth["prepare"]): Growth {
  return { isProportional: true, size, prepare };
}

/** Times the patch that follows each change. */
export function patches(stage: Stage, change: (turn: number, stage: Stage) => void): Step {
  return (turn) => {
    change(turn, stage);
    return stage.patch();
  };
}

/** Times the calls, and the patch that takes them in. */
export function calls(
  setting: Setting,
  count: number,
  call: (stage: Stage, index: number, turn: number) => void,
): Step {
  const stage = new Stage(setting);
  return (turn) =>
    timeOf(() => {
      for (let i = 0; i < count; i++) call(stage, i, turn);
      stage.patch();
    });
}

export function walk(turn: number, { units }: Stage, count = 20): void {
  for (let i = 0; i < count; i++) units[i].x += turn % 2 ? 1 : -1;
}
