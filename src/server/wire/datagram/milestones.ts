import { Place } from "../../model/entity-table.js";
import type { World } from "../../model/world.js";
import { grown } from "../../tables/arrays.js";
import type { InterestSettings } from "../../viewers/settings.js";

/**
 * Marks the versions of a `remember` entity that must arrive: one for each half of the hysteresis that it travels.
 * Whichever packets are lost before it leaves view, a client then remembers it near where the server believes.
 */
export class Milestones {
  /** By slot: the place and the version of its last one. */
  private places: Float64Array;
  private versions: Int32Array = new Int32Array(0);

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
  ) {
    this.places = Float64Array.from(world.table.places);
  }

  /** Call before the index takes in a capture. */
  noteMoves(): void {
    const { placement, table } = this.world;
    this.places = grown(this.places, table.places.length);
    this.versions = grown(this.versions, table.entities.length);
    for (const slot of placement.placed.view()) this.mark(slot);
    const { items, length } = placement.moved;
    for (let i = 0; i < length; i++) {
      const { remember, radius = this.settings.radius } = table.layouts[items[i]].settings;
      if (remember && this.hasGone(items[i], (radius * (this.settings.forgetFactor - 1)) / 2)) this.mark(items[i]);
    }
  }

  /** Whether a client that is sure of this version lacks the last one. */
  isAfter(slot: number, version: number): boolean {
    return this.world.table.layouts[slot].settings.remember && ((this.versions[slot] - version) | 0) > 0;
  }

  private hasGone(slot: number, distance: number): boolean {
    const { places } = this.world.table;
    let squared = 0;
    for (let at = slot * Place.Stride; at < slot * Place.Stride + Place.Size; at++)
      squared += (places[at] - this.places[at]) ** 2;
    return !(squared <= distance * distance);
  }

  private mark(slot: number): void {
    const { table } = this.world;
    for (let at = slot * Place.Stride; at < slot * Place.Stride + Place.Size; at++) this.places[at] = table.places[at];
    this.versions[slot] = table.newestVersion(slot);
  }
}
