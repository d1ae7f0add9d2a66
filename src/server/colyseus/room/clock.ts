import type { HostObject } from "../schema/instances.js";

const realNow = globalThis.Performance?.prototype.now;

/** The time of the state that is being sent, in whole milliseconds, and the number of its patch. */
export class PatchClock {
  time = 0;
  patch = 0;
  private lastTick = 0;

  /**
   * A room's clock stands between simulation steps, so it gives the time at which things last moved. Rewind goes by it
   * too. `sNow` is what the room has said of it, and `elapsed` the nominal time since the last patch, or 0 for a join.
   */
  read(roomClock: HostObject, sNow: number | undefined, elapsed: number): void {
    if (elapsed > 0) this.patch++;
    const tick = sNow ?? roomClock?.elapsedTime;
    if (tick === undefined) {
      // Without a room the frames must not depend on the machine's speed. A test's fake timers are safe to follow.
      this.time = Math.round(performance.now === realNow ? this.time + elapsed : performance.now());
      return;
    }
    // Messages move things too, also where the simulation is slower than the patches.
    const sinceTick = tick === this.lastTick && roomClock ? roomClock.now() - roomClock.currentTime : 0;
    this.time = Math.round(tick + sinceTick);
    if (elapsed > 0) this.lastTick = tick;
  }
}
