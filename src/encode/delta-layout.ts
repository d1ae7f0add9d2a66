// A module without imports, so that the bundler inlines these.

/**
 * A delta's key says which versions the client has: the low byte is the gap back to its newest,
 * and the rest counts the earlier steps of the same length that it has too.
 */
export const GAP_MASK = 0xff;
export const STEPS_SHIFT = 8;
export const MAX_STEPS = 3;
/** The key for a client with no usable version. */
export const ABSOLUTE = 0;

/**
 * A ready delta is 0 if the entity did not change. A short one is its bits above its length.
 * A long one is minus its offset in the cache. This value means that the client's own baseline decides.
 */
export const NOT_READY = -1;
export const LENGTH_BITS = 5;
export const MAX_SHORT_BITS = 26;
/** Above any delta on either wire: 30 lanes, each a float64 in a part of its own. */
export const MAX_DELTA_BITS = 4096;

/** Offsets within a cached delta. */
export enum Delta {
  Key,
  Bits,
  /** The next delta of the same entity. */
  Next,
  /** The client's trail once it has this delta: the key that the same gap would then have. */
  Trail,
  Words,
}
