import { BUDGET, TIERS } from "../scenarios.js";
import type { Simulation } from "../simulation.js";
import { interestSystem } from "./interest.js";
import { nengiSystem } from "./nengi.js";
import { stockSystem } from "./stock.js";
import type { System } from "./system.js";

/** Each builds the game's state, and returns a function that starts the system on it. */
export const SYSTEMS: Record<string, (simulation: Simulation) => () => System> = {
  interest: (simulation) => interestSystem(simulation),
  "interest-schema": (simulation) => interestSystem(simulation, { wire: "schema" }),
  "interest-lossless": (simulation) => interestSystem(simulation, { collections: { entities: {} } }),
  "interest-tiers": (simulation) => interestSystem(simulation, { tiers: TIERS }),
  "interest-no-expansion": (simulation) => interestSystem(simulation, { teleport: false }),
  "interest-budget": (simulation) => interestSystem(simulation, { bytesPerTick: BUDGET }),
  "interest-tight-budget": (simulation) => interestSystem(simulation, { bytesPerTick: BUDGET / 2 }),
  stateview: (simulation) => stockSystem(simulation, { isFiltered: true }),
  "stateview-quantized": (simulation) => stockSystem(simulation, { isFiltered: true, isQuantized: true }),
  stream: (simulation) => stockSystem(simulation, { isFiltered: true, isStreamed: true }),
  broadcast: (simulation) => stockSystem(simulation, {}),
  nengi: nengiSystem,
};
