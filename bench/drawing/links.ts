/** Networks on a virtual clock. */

import type { Random } from "../random.js";

export interface Network {
  /** The time that something sent now takes, in ms. */
  delay(now: number, random: Random): number;
  /** The share of datagrams that is lost. Only with this does the room offer them. */
  loss?: number;
}

const between =
  (low: number, high: number): Network["delay"] =>
  (_, random) =>
    random.between(low, high);

export const NETWORKS = {
  steady: { delay: () => 40 },
  jitter: { delay: between(50, 150) },
  /** Mostly quick, with a long tail. */
  wifi: { delay: (_, random) => 20 - 12 * Math.log(1 - random.next()) },
  /** A resent segment holds up all that follows it, about every three seconds. */
  resends: { delay: (_, random) => random.between(40, 50) + (random.chance(1 / 60) ? 150 : 0) },
  /** Good, with a bad stretch of 15 s in each minute. */
  changing: { delay: (now, random) => (now % 60_000 > 45_000 ? random.between(50, 200) : random.between(30, 40)) },
  datagrams: { delay: between(50, 90), loss: 0.05 },
} satisfies Record<string, Network>;

/** Runs actions in the order of their times, with `performance.now()` showing each. */
export class VirtualClock {
  now = 0;
  private readonly queue: { at: number; action(): void }[] = [];

  at(at: number, action: () => void): void {
    const { queue } = this;
    let index = queue.length;
    while (index > 0 && queue[index - 1].at > at) index--;
    queue.splice(index, 0, { at, action });
  }

  every(next: () => number, action: () => void): void {
    this.at(this.now + next(), () => {
      action();
      this.every(next, action);
    });
  }

  runUntil(end: number): void {
    while (this.queue.length > 0 && this.queue[0].at <= end) {
      const [{ at, action }] = this.queue.splice(0, 1);
      this.now = at;
      action();
    }
    this.now = end;
  }
}
