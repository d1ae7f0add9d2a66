import { createLink, highestOf, type Link, LONG_MS, meanOf } from "./link.js";

/** Time runs this much faster or slower to make up a small difference, which no eye notices. */
const GENTLE_RATE = 0.035;
/** A difference of more than this is made up faster: sooner where waiting would leave entities standing. */
export const RELAXED_MS = 150;
export const URGENT_MS = 15;
/** A longer time between two patches is a pause, unless things move and the one before was as long. */
const PAUSE_MS = 250;
const KEPT_STEPS = 24;
const RECENT_STEPS = 4;
const WARM_UP_MS = 2000;

/** What a frame or a packet says of the server's time, in milliseconds. */
export interface Stamp {
  time: number;
  /** The mean time between the patches since the last stamp. */
  step: number;
  /** Whether the budget has held back updates. */
  isCrowded?: boolean;
  /** The time before `time - step` that lost packets would have covered. */
  lost: number;
}

/**
 * The server's time as it is drawn. `localTime - behind` is the newest time that has surely arrived. An entity is
 * drawn a `lag` before that, which is the time between its updates, so that it always has one ahead.
 */
export class Timeline {
  /** The client's time that is being drawn, and the latest so far. */
  localTime = -Infinity;
  drawnAt = -Infinity;
  behind = 0;
  /** The least lag of any entity. */
  lag = 0;
  /** The delay that the game has set. */
  fixed?: number;
  /** How many frames and packets have been read, and the time of the last. */
  frames = 0;
  time = -Infinity;
  /** What is added to the server's clock, so that the timeline goes on when that clock is another. */
  clockShift = 0;
  link: Link;
  /** The recent times between patches, their mean and the longest, and the last one even if it was a pause. */
  steps: number[];
  longestStep: number;
  gap = 0;
  /** The last time at which the budget held back updates, and for which a packet was lost. */
  crowdedAt = -Infinity;
  lostAt = -Infinity;
  /** In a room with inputs: the patches between updates of the slowest tier in which something has moved, and when. */
  slowest = 1;
  slowAt = 0;
  readonly startedAt = localNow();

  constructor(
    time: number,
    public step: number,
  ) {
    this.link = createLink(this.startedAt - time);
    this.steps = [step];
    this.longestStep = step;
  }
}

/** Some mini-game platforms have no `performance`. */
export function localNow(): number {
  return (typeof performance === "undefined" ? Date : performance).now();
}

export function isCrowded({ time, crowdedAt }: Timeline): boolean {
  return time - crowdedAt < LONG_MS;
}

/** How much of a difference is made up in `elapsed`. Beyond `calm`, the rest goes faster. */
export function catchUp(difference: number, elapsed: number, calm: number): number {
  const most = elapsed * Math.min(0.5, GENTLE_RATE + Math.max(0, Math.abs(difference) - calm) / 600);
  return Math.max(-most, Math.min(most, difference));
}

/** Takes this time as being as late as frames usually are, so that what is drawn does not jump. */
function changeClock(timeline: Timeline, time: number): void {
  timeline.clockShift = localNow() - time - timeline.link.usual;
  timeline.link = createLink(timeline.link.usual);
}

/** A full state's time may be of another clock: a restarted server's, or another process's. */
export function noteFullState(timeline: Timeline, time: number): void {
  if (Math.abs(localNow() - time - timeline.clockShift - timeline.link.usual) > PAUSE_MS) changeClock(timeline, time);
  timeline.time = time + timeline.clockShift;
  timeline.gap = 0;
}

export function noteStamp(timeline: Timeline, { time, step, isCrowded, lost }: Stamp, hasMoves: boolean): void {
  const { steps, gap } = timeline;
  const now = localNow();
  const lateness = now - time - timeline.clockShift + lost;
  if (lateness < timeline.link.usual - LONG_MS) timeline.link = createLink(lateness);
  if (step < 0 || !timeline.link.note(lateness, now, timeline.step)) changeClock(timeline, time);
  timeline.time = time + timeline.clockShift;
  // Nothing has moved before the first patch, so the guess from the full state can go unseen.
  if (timeline.frames < 3) timeline.drawnAt = -Infinity;
  if (isCrowded) timeline.crowdedAt = timeline.time;
  if (lost > 0) timeline.lostAt = timeline.time - step;
  if (step <= 0) return;
  timeline.gap = step;
  // A full state comes between two patches, so the step after it is short.
  if (!gap || (step > PAUSE_MS && !(hasMoves && Math.abs(step - gap) < step / 5))) return;
  steps.push(step);
  const hasNewRate = Math.abs(meanOf(steps.slice(-RECENT_STEPS)) - timeline.step) > timeline.step / 3;
  timeline.steps = steps.slice(hasNewRate ? -RECENT_STEPS : -KEPT_STEPS);
  timeline.step = meanOf(timeline.steps);
  timeline.longestStep = highestOf(timeline.steps);
}

/** Call after setting `localTime`. */
export function advance(timeline: Timeline): void {
  const { localTime: now, link, fixed } = timeline;
  const difference = (fixed === undefined ? link.safe : link.usual) - timeline.behind;
  const lag = fixed ?? timeline.longestStep + (timeline.slowest - 1) * timeline.step;
  const elapsed = now - timeline.drawnAt;
  if (elapsed > LONG_MS || Math.abs(difference) > LONG_MS) {
    timeline.behind += difference;
    timeline.lag = lag;
    // A time that has yet to come must not stop the frames before it.
    timeline.drawnAt = Math.min(now, localNow());
  } else if (elapsed > 0) {
    const span = now - timeline.startedAt < WARM_UP_MS ? 2 * elapsed : elapsed;
    // The link's figures waver, and the speed must not waver with them.
    const damping = Math.min(1, Math.abs(difference) / 10);
    timeline.behind += catchUp(difference, span * damping, difference > 0 ? URGENT_MS : RELAXED_MS);
    timeline.lag += catchUp(lag - timeline.lag, span, RELAXED_MS);
    timeline.drawnAt = now;
  }
}
