/** Frames closer than this came in a bunch, or are packets of one patch. */
export const BUNCH_MS = 4;
/** Gaps within this share of each other differ by network jitter only. */
export const JITTER = 0.4;
/** Longer gaps could be rest, so they must be this much alike to count as a rate. */
const REGULAR = 0.2;

/** Some mini-game platforms have no `performance`. */
export function now(): number {
  return typeof performance === "undefined" ? Date.now() : performance.now();
}

/** The time between patches. A room can change its rate, or patch by hand, so the frames correct what it declared. */
export class PatchRate {
  patchMs = 0;
  declaredMs = 0;
  frameAt = -Infinity;
  private patchAt = -Infinity;
  private gap = Infinity;
  private gapBefore = Infinity;

  /** The time between updates in the slowest tier. Rare frames may mean that nothing but that tier moves. */
  slowestMs(patches: number): number {
    const { patchMs, declaredMs } = this;
    const mayBeTier = patchMs > declaredMs && patchMs < declaredMs * patches * (1 + JITTER);
    return mayBeTier ? Math.max(patchMs, declaredMs * patches) : patchMs * patches;
  }

  noteFrame(): void {
    this.frameAt = now();
    const gap = this.frameAt - this.patchAt;
    // A wall clock can be set back.
    if (gap >= 0 && gap < BUNCH_MS) return;
    this.patchAt = this.frameAt;
    this.gapBefore = this.gap;
    this.gap = gap < 0 ? Infinity : gap;
    const early = this.patchMs * (1 - JITTER);
    if (this.gap >= early) return;
    if (this.gapBefore < early) this.patchMs = Math.max(gap, this.gapBefore);
    else this.patchMs = Math.min(this.patchMs, this.declaredMs);
  }

  /** Only movement shows a slower rate: a still room with a countdown gets a frame a second at any rate. */
  noteMovement(): void {
    const shorter = Math.min(this.gap, this.gapBefore);
    if (shorter > this.patchMs * (1 + JITTER) && Math.abs(this.gap - this.gapBefore) < shorter * REGULAR) {
      this.patchMs = shorter;
    }
  }
}
