import { localNow } from "../drawing/timeline.js";
import type { Transcoder } from "../transcoder.js";

/** A frame that is later than its place by up to this share of a patch still takes it. */
const SLACK = 0.25;

/**
 * Call before the next zone's full state. That zone has another clock and patches at other moments, and its own entities
 * are a patch ahead of their ghosts. So its full state and its first patch both take the place of the old zone's next
 * patch: nothing then moves further in less time, and the timeline makes up the difference as it does any other.
 */
export function joinTimelines({ motion, frames }: Transcoder): void {
  const timeline = frames?.values.known.find(({ figure }) => figure)?.figure?.timeline;
  if (!motion || !timeline) return;
  const { take } = motion;
  const { time: last, step } = timeline;
  motion.take = (next, stamp, entered, hasInputs): void => {
    const patches = Math.max(1, Math.ceil((localNow() - timeline.link.usual - last) / step - SLACK));
    timeline.clockShift = last + patches * step - (stamp === "full" ? next.stamp : stamp).time;
    if (stamp !== "full") motion.take = take;
    take(next, stamp, entered, hasInputs);
  };
}
