import type { Simulation } from "../simulation.js";
import { interestSystem } from "./interest.js";
import { nengiSystem } from "./nengi.js";
import { stockSystem } from "./stock.js";
import type { Setup } from "./system.js";

export interface SystemKind {
  setUp(simulation: Simulation): Setup;
  needsNewestLine?: boolean;
  /** It runs only the scenarios that list it in the survey, because it knows nothing but flat entities. */
  isFlatOnly?: boolean;
}

export const SYSTEMS: Record<string, SystemKind> = {
  interest: { setUp: interestSystem },
  stateview: { setUp: (simulation) => stockSystem(simulation, { isFiltered: true }) },
  "stateview-quantized": {
    setUp: (simulation) => stockSystem(simulation, { isFiltered: true, isQuantized: true }),
    needsNewestLine: true,
    isFlatOnly: true,
  },
  stream: {
    setUp: (simulation) => stockSystem(simulation, { isFiltered: true, isStreamed: true }),
    needsNewestLine: true,
    isFlatOnly: true,
  },
  broadcast: { setUp: (simulation) => stockSystem(simulation, {}), isFlatOnly: true },
  nengi: { setUp: nengiSystem, isFlatOnly: true },
};
