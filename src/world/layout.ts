/** How the typed arrays of `Entities` are laid out. A module without imports, so that the bundler inlines these. */

/** Numbers per slot in `places`: three coordinates and the size. */
export const PLACE = 4;
export const SIZE = 3;
/** Numbers per slot in `records`. */
export const RECORD = 4;

/** Offsets within a slot's record. */
export enum Stored {
  /** Where the entity's history starts. */
  History,
  LaneCount,
  /** Lanes that ever changed. The encoder looks at no others. */
  ActiveLanes,
  /** The collect that last gave the entity a new version. */
  ChangedIn,
}
