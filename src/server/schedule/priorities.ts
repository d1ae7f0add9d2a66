import type { World } from "../model/world.js";
import type { ClientView } from "../sight/client-view.js";
import type { Sighted } from "../sight/sighting.js";
import { grown } from "../tables/arrays.js";
import { Claim, claimOf } from "./claims.js";

/** Above zero, so that waiting always pays off in the end. */
const MIN_PRIORITY = 0.001;
/** How much more often the budget serves an entity at the viewer's feet than one at the edge of its radius. */
const NEARNESS_FACTOR = 4;

/** Distances are told apart in this many steps up to the radius. */
enum Remoteness {
  Steps = 64,
}

/** What each step takes from a claim. */
const REMOTENESS_CLAIMS = Int32Array.from({ length: Remoteness.Steps + 1 }, (_, step) =>
  Math.round(Claim.Doubling * Math.log2(1 + ((NEARNESS_FACTOR - 1) * step) / Remoteness.Steps)),
);

/** Tells how much an entity's changes matter to a client. */
export class Priorities {
  /** By slot: its priority function's result, and the capture that it is from. */
  private results: Float64Array = new Float64Array(0);

  /** The weight of all entities, or NaN if they differ. */
  private readonly commonWeight: number;

  constructor(private readonly world: World) {
    const [first, ...others] = world.collections.map(({ priority }) => priority);
    this.commonWeight =
      typeof first === "number" && others.every((other) => other === first)
        ? Math.max(first, MIN_PRIORITY)
        : Number.NaN;
  }

  /** What one patch of waiting adds to an entity's claim. */
  urgency(slot: number, distance: number, radius: number): number {
    const weight = this.commonWeight > 0 ? this.commonWeight : this.weightOf(slot);
    const remoteness =
      distance < radius ? 1 + ((NEARNESS_FACTOR - 1) * Math.max(0, distance)) / radius : NEARNESS_FACTOR;
    return weight / remoteness;
  }

  /** The same as claims, for the first `count` of `rows`. The sighting must have their distances. */
  claimAll(
    { known, source }: ClientView,
    { distances }: Sighted,
    rows: Int32Array,
    count: number,
    claims: Int32Array,
  ): void {
    const common = this.commonWeight > 0 ? claimOf(this.commonWeight) : 0;
    const stepsPerUnit = Remoteness.Steps / source.radius;
    const losses = REMOTENESS_CLAIMS;
    for (let i = 0; i < count; i++) {
      const step = distances[rows[i]] * stepsPerUnit;
      claims[i] = (common - losses[step < Remoteness.Steps ? (step > 0 ? step | 0 : 0) : Remoteness.Steps]) | 0;
    }
    if (this.commonWeight > 0) return;
    for (let i = 0; i < count; i++) claims[i] = Math.max(0, claims[i] + claimOf(this.weightOf(known.slot(rows[i]))));
  }

  weightOf(slot: number): number {
    const { priority } = this.world.table.layouts[slot].settings;
    return typeof priority === "number" ? Math.max(priority, MIN_PRIORITY) : this.computed(slot);
  }

  private computed(slot: number): number {
    const { table, journals, reporter } = this.world;
    this.results = grown(this.results, 2 * slot + 2);
    const { results } = this;
    if (results[2 * slot + 1] === journals.capture) return results[2 * slot];
    const { priority, path } = table.layouts[slot].settings;
    results[2 * slot + 1] = journals.capture;
    results[2 * slot] = 1;
    try {
      const value = (priority as (entity: unknown) => number)(table.instances[slot]);
      if (!Number.isFinite(value)) throw new TypeError(`It returned ${value}, not a finite number.`);
      results[2 * slot] = Math.max(value, MIN_PRIORITY);
    } catch (cause) {
      reporter.once(`the priority function of "${path}" failed, so the priority is 1.`, cause);
    }
    return results[2 * slot];
  }
}
