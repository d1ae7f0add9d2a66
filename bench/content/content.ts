import type { Fields, Host, Kit } from "../classes.js";
import type { Random } from "../random.js";
import type { Simulation } from "../simulation.js";

export interface Setting {
  kit: Kit;
  simulation: Simulation;
  random: Random;
  /** A reference to an entity is its id, because StateView cannot hide an instance that a field refers to. */
  holdsIds: boolean;
}

export type Edit = () => void;

/** State that a scenario adds to the flat entities, and the game's writes to it. */
export interface Content {
  rootFields?: Fields;
  entityFields?(Entity: Host): Fields;
  /** Entity fields that only the owner's client gets. */
  ownerFields?: string[];
  /** Entity fields that refer to another entity. */
  referenceFields?: string[];
  /** The entity field that holds `x` and `y`, if the entity itself does not. */
  placeField?: string;
  fillRoot?(state: Host): void;
  fillEntity?(entity: Host, slot: number): void;
  /** Chooses a step's writes, so that only making them is timed. */
  plan(state: Host, entities: readonly Host[], later: (edit: Edit) => void): void;
}
