/**
 * A delta's key says which versions of an entity a client has: the gap back to its newest, and how many earlier
 * steps of the same length it has too. A pair's next key is the one that the same gap as last time would have.
 */
export enum DeltaKey {
  /** For an entity that has only records. */
  None = -1,
  /** For a client with no usable version. */
  Absolute = 0,
  /** As a next key: the entity entered between two patches, with a version that was not sealed yet. */
  Provisional = 32,
  GapMask = 31,
  StepsShift = 5,
  MaxSteps = 3,
  /** For a client that got each of the last versions. */
  InStep = 97,
}

/** The version after the newest takes the place of the oldest before it is sealed. */
export function maxGapOf(depth: number): number {
  return depth - 2;
}

export function keyFor(gap: number, nextKey: number, maxGap: number): number {
  if (gap > maxGap || gap <= 0) return DeltaKey.Absolute;
  return (nextKey & DeltaKey.GapMask) === gap ? nextKey : gap;
}

export function nextKeyAfter(key: number, maxGap: number): number {
  const gap = key & DeltaKey.GapMask;
  const steps = Math.min(DeltaKey.MaxSteps, (key >> DeltaKey.StepsShift) + 1);
  return key === DeltaKey.Absolute || (steps + 1) * gap > maxGap ? 0 : gap | (steps << DeltaKey.StepsShift);
}
