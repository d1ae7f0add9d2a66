/** The seed of every property test. `npm run test:long` draws new ones. */
export const SEED = Number(process.env.MODEL_SEED ?? 1);

/** How many games a property test plays. */
export function runs(usual) {
  return Number(process.env.MODEL_RUNS ?? usual);
}

export function seeds(count) {
  return Array.from({ length: count }, (_, index) => SEED + index);
}
