import { Encoder, type MapSchema, type Schema } from "@colyseus/schema";
import { WorldState } from "./state.js";

const PATCHES_BETWEEN_SAMPLES = 20;
/** Room for a patch in which every entity changes. Rooms take turns, so one buffer serves them all. */
const scratch = new Uint8Array(1024 * 1024);

function copyCollection<Entity extends Schema>(
  from: MapSchema<Entity>,
  to: MapSchema<Entity>,
  fields: readonly (keyof Entity)[],
): void {
  for (const key of [...to.keys()]) if (!from.has(key)) to.delete(key);
  from.forEach((entity, key) => {
    const twin = to.get(key);
    if (twin) for (const field of fields) twin[field] = entity[field];
    else to.set(key, entity.clone());
  });
}

/**
 * Measures the patch that stock Colyseus would broadcast, by running its Encoder on a copy of the state.
 * A second Encoder on the room's own state would take changes away from the first.
 */
export class BroadcastMeter {
  bytesPerPatch: number | undefined;
  private readonly copy = new WorldState();
  private readonly encoder = new Encoder(this.copy);
  private patches = 0;

  constructor(private readonly state: WorldState) {}

  /** Call before every patch. Copying costs more than the plugin does, so only one patch in twenty is measured. */
  update(): void {
    const phase = this.patches++ % PATCHES_BETWEEN_SAMPLES;
    if (phase > 1) return;
    // Phase 0 catches up, so that phase 1 finds the changes of exactly one step.
    this.catchUp();
    if (phase === 1) this.bytesPerPatch = this.encoder.encode({ offset: 0 }, undefined, scratch).length;
    this.encoder.discardChanges();
  }

  /** Call when patches have gone by without `update`. */
  restart(): void {
    this.patches = 0;
  }

  private catchUp(): void {
    const { state, copy } = this;
    copyCollection(state.players, copy.players, ["x", "y", "heading", "health", "name", "score"]);
    copyCollection(state.monsters, copy.monsters, ["x", "y", "heading", "health"]);
    copyCollection(state.loot, copy.loot, ["x", "y", "kind"]);
    copyCollection(state.towers, copy.towers, ["owner"]);
  }
}
