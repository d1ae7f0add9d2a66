/** How a `KnownList` is laid out. A module without imports, so that the bundler inlines these. */

/** Numbers per entity in `KnownList.entries`. */
export const ENTRY = 8;
/** Subtracted from a version to say that the client's values are of no use as a baseline. */
export const LONG_AGO = 0x100000;
/** The trail of a client that got each of an entity's last versions. */
export const IN_STEP = 0x301;
/** The trail of an entity that the client gets exactly, outside the ordinary updates. */
export const EXACT = -1;

export enum Entry {
  /** The version of the entity's lanes that the client has. */
  Version,
  /** The encoder's note on which earlier versions it has. */
  Trail,
  SentAt,
  /** -1 until the entity first changes. */
  Tier,
  /** Patches for which a due update has waited for the budget. */
  Overdue,
  /** Patches for which a cone or a wall has hidden the entity. */
  HiddenFor,
}
