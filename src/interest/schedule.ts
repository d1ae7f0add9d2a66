import type { IntList } from "../world/arrays.js";
import type { World } from "../world/world.js";
import { Entry } from "./entry.js";
import type { Outlook } from "./outlook.js";
import type { InterestSettings } from "./settings.js";
import type { Sight } from "./sight.js";

/** An entity drops to a slower tier only this far past the border, so that it does not flap. */
const TIER_MARGIN = 1.1;
/** Above zero, so that waiting always pays off in the end. */
const MIN_PRIORITY = 0.001;
/** How much more often the budget serves an entity at the viewer's feet than one at the edge of its radius. */
const NEARNESS_FACTOR = 4;

/** Decides when a known entity's changes are due, and how much they matter. */
export class Schedule {
  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly sight: Sight,
  ) {}

  /** Keeps only the indexes whose tier is due in this patch. */
  keepDue(outlook: Outlook, indexes: IntList): void {
    const { tiers } = this.settings;
    const { known, focus } = outlook;
    const { phases } = this.world.entities;
    const { items, length } = indexes;
    let kept = 0;
    for (let i = 0; i < length; i++) {
      const index = items[i];
      const tier = this.tierOf(outlook, index);
      const { every } = tiers[tier];
      known.entries[known.entry(index) + Entry.Tier] = tier;
      if (every > 1 && known.entries[known.entry(index) + Entry.Overdue] === 0) {
        const slot = known.slot(index);
        if ((this.world.tick + phases[slot]) % every !== 0 && !focus.follows(slot)) continue;
      }
      items[kept++] = index;
    }
    indexes.length = kept;
  }

  tierOf(outlook: Outlook, index: number): number {
    const { tiers } = this.settings;
    const current = outlook.known.entries[outlook.known.entry(index) + Entry.Tier];
    const distance = this.sight.distance(outlook, outlook.known.slot(index));
    let tier = 0;
    for (; tier < tiers.length - 1; tier++) {
      const wouldDrop = current >= 0 && tier >= current;
      if (distance <= tiers[tier].within * (wouldDrop ? TIER_MARGIN : 1)) break;
    }
    return tier;
  }

  /** What one patch of waiting adds to an entity's claim on the budget. */
  urgency(outlook: Outlook, slot: number, priority: number): number {
    const distance = this.sight.distance(outlook, slot);
    const { radius } = outlook.viewer;
    return priority / (distance < radius ? 1 + ((NEARNESS_FACTOR - 1) * distance) / radius : NEARNESS_FACTOR);
  }

  priorityOf(slot: number): number {
    const entity = this.world.entities.node(slot);
    const { priority, path } = this.world.collections[entity.shape.collection];
    if (typeof priority === "number") return Math.max(priority, MIN_PRIORITY);
    if (entity.priorityAt !== this.world.tick) {
      entity.priorityAt = this.world.tick;
      entity.priority = 1;
      try {
        const value = priority(entity.instance);
        if (!Number.isFinite(value)) throw new TypeError(`It returned ${value}, not a finite number.`);
        entity.priority = Math.max(value, MIN_PRIORITY);
      } catch (cause) {
        this.world.reporter.once(`the priority function of "${path}" failed, so the priority is 1.`, cause);
      }
    }
    return entity.priority;
  }
}
