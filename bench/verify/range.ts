/** Brute force: which entities a client must hold, and which it may. */
import { HYSTERESIS, radiiOf } from "../scenarios.js";
import { type Gaze, gazeFor, isVisible, LINGER, WALL_GRACE } from "../sight.js";
import type { Moment, Simulation } from "../simulation.js";

/** A system may measure distances between rounded positions. */
const SLACK = 0.02;

/** Patches of the past that `wasLatelyInSight` looks at. */
export const SIGHT_MEMORY = LINGER + 2;

export class Range {
  private readonly targets: number[];
  readonly pinned: number[];
  /** With a limit: how far away the last entity is that it would let through without hysteresis. */
  private readonly cutoff: number = Infinity;
  private readonly radius: number;
  private readonly forgetRadius: number;
  readonly gaze: Gaze | undefined;

  /** `past` is newest first. */
  constructor(
    private readonly simulation: Simulation,
    private readonly past: readonly Moment[],
    client: number,
  ) {
    this.targets = simulation.targetsOf(client);
    this.gaze = gazeFor(simulation.scenario);
    ({ radius: this.radius, forgetRadius: this.forgetRadius } = radiiOf(simulation.scenario));
    this.pinned = simulation.partyOf(client);
    const { limit } = simulation.scenario;
    if (limit) this.cutoff = simulation.x.map((_, slot) => this.distance(slot)).sort()[limit] ?? Infinity;
  }

  /** From the nearest followed entity to this one's edge. */
  distance(slot: number, { x, y }: Moment = this.past[0]): number {
    const { layer, size } = this.simulation;
    let nearest = Infinity;
    for (const own of this.targets) {
      if (layer[own] === layer[slot]) nearest = Math.min(nearest, (x[own] - x[slot]) ** 2 + (y[own] - y[slot]) ** 2);
    }
    return Math.sqrt(nearest) - size[slot];
  }

  /** Whether it has been in range and visible for `patches` before this one too. The cone and walls are left out. */
  isDue(slot: number, patches: number): boolean {
    if (this.pinned.includes(slot)) return true;
    if (this.cutoff < Infinity && this.distance(slot) > this.cutoff / HYSTERESIS - SLACK) return false;
    for (let age = 0; age <= patches && age < this.past.length; age++) {
      const moment = this.past[age];
      if (moment.id[slot] !== this.past[0].id[slot]) return false;
      if (!(this.remoteness(slot, moment) < this.radius - SLACK) || this.hides(slot, moment)) return false;
    }
    return true;
  }

  isAmongNearest(slot: number): boolean {
    return this.cutoff * HYSTERESIS > this.radius || this.distance(slot) < this.cutoff * HYSTERESIS + 2 * SLACK;
  }

  isAllowed(slot: number): boolean {
    if (this.pinned.includes(slot)) return true;
    return this.remoteness(slot, this.past[0]) < this.forgetRadius + SLACK && !this.hides(slot, this.past[0]);
  }

  wasAlwaysInSight(slot: number, patches: number): boolean {
    return this.past.slice(0, patches + 1).every((moment) => this.isInSight(slot, moment, this.radius - SLACK));
  }

  /** Behind a wall, only an entity that `isFrozen` may have been out of sight for long. */
  wasLatelyInSight(slot: number, isFrozen = false): boolean {
    const patches = isFrozen || this.simulation.scenario.hasCone ? SIGHT_MEMORY : WALL_GRACE;
    return this.past.slice(0, patches + 1).some((moment) => this.isInSight(slot, moment, Infinity));
  }

  /** The distance, or with a box the radius at which it would reach the entity if its sides grew in proportion. */
  private remoteness(slot: number, moment: Moment): number {
    const { box } = this.simulation.scenario;
    if (!box) return this.distance(slot, moment);
    const { x, y } = moment;
    const [own] = this.targets;
    return 2 * this.radius * Math.max(Math.abs(x[own] - x[slot]) / box.width, Math.abs(y[own] - y[slot]) / box.height);
  }

  hides(slot: number, { hp }: Moment = this.past[0]): boolean {
    return !!this.simulation.scenario.hides && !this.targets.includes(slot) && !isVisible(hp[slot]);
  }

  private isInSight(slot: number, moment: Moment, radius: number): boolean {
    const { gaze, targets } = this;
    const { x, y } = moment;
    const size = this.simulation.size[slot];
    const sees = (own: number): boolean =>
      Math.hypot(x[own] - x[slot], y[own] - y[slot]) - size < radius &&
      !!gaze?.from(moment, own).reaches(slot, x[slot], y[slot], size);
    return !gaze || this.pinned.includes(slot) || targets.some(sees);
  }
}
