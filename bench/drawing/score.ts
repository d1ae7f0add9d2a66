/** Compares what was drawn with the true paths. It knows nothing of how they were drawn. */

import type { Mark, Path, Place } from "./session.js";

export interface Score {
  /** The share of frames in which a mover stood that should have moved. */
  still: number;
  /** The root mean square of the drawn speed's error, as a share of the mean speed. */
  deviation: number;
  /** The mean time by which it was drawn behind the server, in ms. */
  lag: number;
  /** The mean distance from its path at that lag. */
  error: number;
}

const WARM_UP_MS = 3000;
/** The lag is fitted to each stretch of this length. */
const STRETCH_MS = 500;
const MAX_LAG_MS = 2500;
const ROUNDING = 0.001;
/** In metres a second. Slower counts as standing, and faster as a teleport. */
const MIN_SPEED = 0.5;
const MAX_SPEED = 45;

const distance = (a: Place, b: Place): number => Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2);

/** It stays at `former` unless another is clearly better, since a mover that hardly moves fits any. */
function fitLag(path: Path, marks: readonly Mark[], former: number): number {
  const missAt = (lag: number): number =>
    marks.reduce((sum, { at, place }) => sum + distance(place, path(at - lag)), 0);
  let [best, least] = [0, Infinity];
  for (const [reach, step] of [
    [MAX_LAG_MS, 50],
    [40, 5],
    [4, 0.5],
  ]) {
    for (let lag = Math.max(0, best - reach), end = best + reach; lag <= end; lag += step) {
      const miss = missAt(lag);
      if (miss < least) [best, least] = [lag, miss];
    }
  }
  return least < missAt(former) - ROUNDING * marks.length ? best : former;
}

export function score(paths: readonly Path[], frames: readonly (readonly Mark[])[]): Score {
  const sums = { count: 0, still: 0, squares: 0, speed: 0, lag: 0, error: 0 };
  paths.forEach((path, index) => {
    const marks = frames[index].filter(({ at }) => at >= WARM_UP_MS);
    const size = Math.ceil(STRETCH_MS / (marks[1].at - marks[0].at));
    for (let first = 0, lag = 0; first + size < marks.length; first += size) {
      lag = fitLag(path, marks.slice(first, first + size), lag);
      const speedAt = (from: number, to: number): number =>
        (1000 * distance(path(from - lag), path(to - lag))) / (to - from);
      const around = Array.from({ length: 30 }, (_, i) => marks[first].at + (i - 10) * 50);
      if (around.some((at) => speedAt(at, at + 50) > MAX_SPEED)) continue;
      for (let i = first; i < first + size; i++) {
        const [{ at, place }, next] = [marks[i], marks[i + 1]];
        const speed = speedAt(at, next.at);
        const drawn = (1000 * distance(place, next.place)) / (next.at - at);
        if (speed < MIN_SPEED) continue;
        sums.count++;
        sums.still += +(drawn < speed / 100);
        sums.squares += (drawn - speed) ** 2;
        sums.speed += speed;
        sums.lag += lag;
        sums.error += distance(place, path(at - lag));
      }
    }
  });
  const { count, still, squares, speed, lag, error } = sums;
  return {
    still: still / count,
    deviation: Math.sqrt(squares / count) / (speed / count),
    lag: lag / count,
    error: error / count,
  };
}
