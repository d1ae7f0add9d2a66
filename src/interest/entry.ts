/** How a `KnownList` is laid out. A module without imports, so that the bundler inlines these. */

export const ENTRY = 4;
/** Subtracted from a version to say that the client's values are of no use as a baseline. */
export const LONG_AGO = 1 << 20;

/** Offsets within an entry of `KnownList.entries`. Every patch reads these. */
export enum Entry {
  Slot,
  /** The version of the entity's lanes that the client has. */
  Version,
  /** The encoder's note on which earlier versions it has. */
  Trail,
  SentAt,
}

/** Offsets within an entry of `KnownList.details`. Few patches read these. */
export enum Detail {
  Handle,
  /** -1 until the entity first changes. */
  Tier,
  /** Patches for which a due update has waited for the budget. */
  Overdue,
  /** Patches for which a cone or a wall has hidden the entity. */
  HiddenFor,
}
