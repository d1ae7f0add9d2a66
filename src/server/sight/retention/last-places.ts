import type { KnownList } from "../../baselines/known-list.js";
import { Place, Row } from "../../model/entity-table.js";
import { usesRemember } from "../../model/layout/routes.js";
import { Location, loadLocation } from "../../model/location.js";
import type { World } from "../../model/world.js";
import { grown, IntList } from "../../tables/arrays.js";
import type { RetentionState } from "./state.js";

/** Tells where a client shows an entity that it has in view. For most that is where the last patch left it. */
export class LastPlaces {
  private places: Float64Array = new Float64Array(0);
  private readonly layers: unknown[] = [];
  private readonly moved = new IntList();

  /** Only `remember` goes by the place that a delayed client shows. Behind a wall, that would be in plain sight. */
  readonly tracksDelays: boolean;

  constructor(private readonly world: World) {
    this.tracksDelays = usesRemember(world.collections);
    for (let slot = 0; slot < world.table.entities.length; slot++) this.moved.push(slot);
    this.endPatch();
  }

  /** Call before the index takes in a capture. */
  noteMoves(): void {
    const { moved } = this;
    for (const { items, length } of [this.world.placement.moved, this.world.placement.placed]) {
      moved.reserve(moved.length + length);
      moved.items.set(items.subarray(0, length), moved.length);
      moved.length += length;
    }
  }

  endPatch(): void {
    const { table, placement } = this.world;
    const { places, layers } = table;
    const { items, length } = this.moved;
    this.places = grown(this.places, places.length);
    const last = this.places;
    for (let i = 0; i < length; i++) {
      const at = items[i] << 2;
      last[at] = places[at];
      last[at | Place.Y] = places[at | Place.Y];
      last[at | Place.Z] = places[at | Place.Z];
      last[at | Place.Size] = places[at | Place.Size];
    }
    while (placement.hasLayers && this.layers.length < layers.length) this.layers.push(undefined);
    for (let i = 0; placement.hasLayers && i < length; i++) this.layers[items[i]] = layers[items[i]];
    this.moved.length = 0;
  }

  /** Returns false if the client shows it nowhere. */
  read({ shownPlaces }: RetentionState, slot: number, location: Location): boolean {
    const shown = shownPlaces.size > 0 ? shownPlaces.get(slot) : undefined;
    if (shown) Object.assign(location, shown);
    else this.load(this.places, this.layers, slot, location);
    return !Number.isNaN(location.x);
  }

  /** Call after a patch that may have left some of the client's entities behind, or that follows one that did. */
  noteDelays({ shownPlaces }: RetentionState, known: KnownList, isHeldBack: boolean): void {
    const { rows, layouts } = this.world.table;
    for (let row = 0; this.tracksDelays && row < known.length; row++) {
      const slot = known.slot(row);
      if (!isHeldBack && rows[slot * Row.Stride + Row.ChangedIn] <= known.lastSentAt(row)) shownPlaces.delete(slot);
      else if (!shownPlaces.has(slot) && layouts[slot].settings.remember)
        shownPlaces.set(slot, this.load(this.places, this.layers, slot, new Location()));
    }
  }

  /** A full state may come between two patches. */
  noteFullState({ shownPlaces }: RetentionState, known: KnownList): void {
    const { places, layers, layouts } = this.world.table;
    for (let row = 0; row < known.length; row++) {
      const slot = known.slot(row);
      if (layouts[slot].settings.remember) shownPlaces.set(slot, this.load(places, layers, slot, new Location()));
    }
  }

  private load(places: Readonly<Float64Array>, layers: readonly unknown[], slot: number, location: Location): Location {
    loadLocation(places, slot * Place.Stride, location);
    location.layer = layers.length > 0 ? layers[slot] : undefined;
    return location;
  }
}
