import type { Primitive } from "../../protocol/stock.js";
import type { Entity, Node } from "./nodes.js";

/** A public number, boolean or string of a deleted entity, or of an object in it. */
export interface LastValue {
  readonly holder: Node;
  readonly index: number;
  /** Or -1. */
  readonly lane: number;
  readonly value: Primitive | undefined;
  /** Unset if the last capture before the deletion had the same. */
  readonly isChanged: boolean;
}

/** An entity that an event is about, with what it held when it was deleted. That is nothing while it lives. */
export interface Ending {
  readonly entity: Entity;
  values: LastValue[];
}

/** What an event asks of the frame that comes before it. */
export interface Hearing {
  /** A snap has none. */
  readonly bytes: Uint8Array | undefined;
  /** For a snap: the game has only taken the entity out and put it back, so it may be a new one or the same. */
  readonly isDoubtful?: boolean;
  /** The entities whose delayed updates it brings, and those that stay until it has been heard. */
  readonly about: Entity[];
  readonly endings: Ending[];
}
