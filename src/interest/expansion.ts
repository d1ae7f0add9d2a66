import type { Focus } from "./focus.js";
import type { InterestSettings } from "./settings.js";

/** Grows the radius after a join or a teleport, so that near entities arrive first. */
export class Expansion {
  /** From its start until everything within the full radius has been sent. */
  isRunning = false;
  /** Patches since the start. */
  age = 0;
  private hasStarted = false;
  private wasRequested = false;

  /** A resync must not make entities blink, so its first frame has the full radius. */
  constructor(
    private readonly teleport: InterestSettings["teleport"],
    private skipsFirst: boolean,
    private readonly room: { readonly isPatchedByHand: boolean },
  ) {}

  get isAtFullRadius(): boolean {
    return this.age >= (this.teleport?.ticks ?? 1) - 1;
  }

  update(focus: Focus, seesAll: boolean, requested: boolean): void {
    if (this.isRunning) this.age++;
    const isFirst = !this.hasStarted && (seesAll || focus.eyes.length > 0);
    // Without a patch timer, the rest of the radius might never come.
    const isAutomatic = !!this.teleport && !(this.teleport.isDefault && this.room.isPatchedByHand);
    if (isFirst || requested || (isAutomatic && !seesAll && focus.hasJumped)) {
      this.wasRequested = requested;
      this.hasStarted = true;
      this.isRunning = true;
      this.age = seesAll || this.skipsFirst ? (this.teleport?.ticks ?? 0) : 0;
    }
    if (!isAutomatic && !this.wasRequested) this.age = Math.max(this.age, this.teleport?.ticks ?? 0);
    this.skipsFirst = false;
    focus.hasJumped = false;
  }

  radius(full: number): number {
    if (!this.isRunning || !this.teleport || this.isAtFullRadius) return full;
    const { ticks, minRadius = full / ticks } = this.teleport;
    if (minRadius >= full) return full;
    return this.age === 0 ? minRadius : minRadius + ((full - minRadius) * this.age) / (ticks - 1);
  }
}
