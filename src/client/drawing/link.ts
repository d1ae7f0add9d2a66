/** Frames count for this long, and the last few until others come. */
const WINDOW_MS = 5000;
const MIN_FRAMES = 40;
const MAX_FRAMES = 600;
/** A frame that is this much later than any lately is a spike. Spikes are waited for once two come within `RECUR_MS`. */
const SPIKE_MS = 40;
const RECUR_MS = 15_000;
const MAX_DRIFT = 0.03;
const DRIFT_NOISE_MS = 3;
/** No wait is worth more than this, and after so long without drawing, time may jump. */
export const LONG_MS = 1000;

/**
 * How late frames come. A lateness is the client's clock at a frame's arrival less the time in the frame, so it includes
 * the difference between the two clocks, and follows their drift.
 */
export interface Link {
  /** The mean, and what hardly any frame exceeds. */
  usual: number;
  safe: number;
  /** Returns false once frames have been far too late for a while. `step` is the time between patches. */
  note(lateness: number, now: number, step: number): boolean;
}

export const meanOf = (values: number[]): number => values.reduce((sum, value) => sum + value) / values.length;
export const highestOf = (values: number[]): number => Math.max.apply(0, values);
const lowestOf = (values: number[]): number => Math.min.apply(0, values);

/** The first frame replaces the guess. */
export function createLink(guess: number): Link {
  const latenesses: number[] = [];
  const arrivals: number[] = [];
  let arrivedAt = -Infinity;
  let spikeAt = -Infinity;
  let window = WINDOW_MS;
  let strays = 0;
  const link: Link = { usual: guess, safe: guess, note };
  return link;

  function note(lateness: number, now: number, step: number): boolean {
    // Frames that queued up behind a stall, or in a sleeping tab, tell no more than the first of them.
    const hasQueued = now - arrivedAt < step / 4;
    arrivedAt = now;
    if (hasQueued && lateness > link.safe) return true;
    if (lateness > link.usual + LONG_MS) return ++strays < 3;
    strays = 0;
    const calm = now - spikeAt;
    if (calm > RECUR_MS) window = WINDOW_MS;
    if (arrivals.length >= MIN_FRAMES && lateness > link.safe + SPIKE_MS) {
      spikeAt = now;
      if (calm > RECUR_MS) return true;
      window = Math.max(window, 1.5 * calm);
    }
    arrivals.push(now);
    let count = latenesses.push(lateness);
    for (; count > (now - arrivals[0] > window ? MIN_FRAMES : MAX_FRAMES); count--) {
      arrivals.shift();
      latenesses.shift();
    }
    // Where the server's clock gains on ours, the older frames seem later than they would be by now.
    const gain = lowestOf(latenesses.slice(0, count / 2)) - lowestOf(latenesses.slice(count / 2)) - DRIFT_NOISE_MS;
    const drift = count < MIN_FRAMES || gain < 0 ? 0 : Math.min(MAX_DRIFT, (2 * gain) / (now - arrivals[0] + 1));
    const current = latenesses.map((value, i) => value - drift * (now - arrivals[i]));
    const highest = highestOf(current);
    link.usual = meanOf(current);
    // The fewer frames there are, the more likely the next is the latest yet.
    link.safe = highest + Math.min(20, (highest - link.usual) * (0.03 + 4 / count));
    return true;
  }
}
