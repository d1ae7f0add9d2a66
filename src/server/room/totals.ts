import type { PhaseTimes } from "./phase-clock.js";

/** Counters for the whole room. They only grow, also through reconnections and replaced states. */
export interface RoomTotals {
  patches: number;
  /** These five are the sums of what `ClientStats` counts, over all clients that the room has had. */
  bytes: number;
  entered: number;
  left: number;
  heldBack: number;
  overBudget: number;
  /** Full states that clients asked for, after a lost or damaged frame. */
  resyncs: number;
  ms: PhaseTimes;
}

export class Totals implements RoomTotals {
  patches = 0;
  bytes = 0;
  entered = 0;
  left = 0;
  heldBack = 0;
  overBudget = 0;
  resyncs = 0;
  readonly ms: PhaseTimes = { collect: 0, index: 0, interest: 0, encode: 0, send: 0, total: 0 };

  addPatch(times: PhaseTimes): void {
    const { ms } = this;
    this.patches++;
    ms.collect += times.collect;
    ms.index += times.index;
    ms.interest += times.interest;
    ms.encode += times.encode;
    ms.send += times.send;
    ms.total += times.total;
  }

  copy(): RoomTotals {
    return { ...this, ms: { ...this.ms } };
  }
}
