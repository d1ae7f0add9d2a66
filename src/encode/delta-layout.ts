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
/** The key of a client that got each of the last versions. */
export const IN_STEP = 0x301;
/** Numbers per slot in `DeltaCache.ready`. */
export const READY = 4;

/** Offsets within a slot's ready delta. */
export enum Ready {
  /** The version that the delta starts from. */
  From,
  /** 1 to 64, or 0 if there is no such delta. */
  Bits,
  Low,
  High,
}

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
