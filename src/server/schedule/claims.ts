/** A claim on a budget is the logarithm of a score, as a small integer. Adding claims multiplies their scores. */
export enum Claim {
  Doubling = 8,
  /** That of a score of 1. Nothing is lower than 0. */
  One = 13 * Doubling,
  Highest = 48 * Doubling - 1,
  /** For an update that cannot wait, or that costs nothing. */
  Granted = Highest + 1,
}

const score = new Float32Array(1);
const scoreBits = new Int32Array(score.buffer);

export function claimOf(value: number): number {
  score[0] = value;
  return Math.max(0, Math.min(Claim.Highest, ((scoreBits[0] >> 20) - 127 * Claim.Doubling + Claim.One) | 0));
}

/** What multiplying a score by a whole number adds to its claim. */
export function claimFactor(count: number): number {
  const zeros = Math.clz32(count);
  return ((31 - zeros) << 3) | (((count << zeros) >> 28) & 7);
}
