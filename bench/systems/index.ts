import { BUDGET, FORGET_RADIUS, RADIUS, TIERS } from "../scenarios.js";
import type { Simulation } from "../simulation.js";
import { interestSystem, type Variant } from "./interest.js";
import { nengiSystem } from "./nengi.js";
import { stockSystem } from "./stock.js";
import type { Setup } from "./system.js";

export interface SystemKind {
  setUp(simulation: Simulation): Setup;
  needsNewestLine?: boolean;
  /** It runs only the scenarios that list it, because it knows nothing but flat entities. */
  isFlatOnly?: boolean;
}

function interest(variant: Variant): SystemKind {
  return { setUp: (simulation) => interestSystem(simulation, variant), needsNewestLine: !!variant.options?.datagrams };
}

function shortBudget(bytesPerTick: number): SystemKind {
  return interest({ options: { bytesPerTick }, accuracy: { fillPatches: 150, lagPatches: 60, entryPatches: 60 } });
}

/** All four hooks, each with as little work as a game could give it. */
function withHooks(): SystemKind {
  const counts = { inView: 0, awake: 0 };
  return interest({
    options: {
      onEnter: () => counts.inView++,
      onLeave: () => counts.inView--,
      onWake: () => counts.awake++,
      onSleep: () => counts.awake--,
    },
  });
}

export const SYSTEMS: Record<string, SystemKind> = {
  interest: interest({}),
  "interest-schema": interest({ options: { wire: "schema" } }),
  "interest-lossless": interest({ collection: () => ({ precision: {} }), accuracy: { position: 0, heading: 0 } }),
  "interest-tiers": interest({ options: { tiers: TIERS }, accuracy: { lagPatches: 3 } }),
  "interest-no-expansion": interest({ options: { teleport: false }, accuracy: { fillPatches: 0 } }),
  "interest-position": interest({
    collection: (world) => ({
      position: (entity) => {
        const { x, y } = world.placeOf(entity);
        return [x, y];
      },
    }),
  }),
  "interest-own-radius": interest({
    options: { radius: RADIUS / 5, forgetRadius: FORGET_RADIUS / 5 },
    collection: () => ({ radius: RADIUS }),
  }),
  "interest-datagrams": interest({ options: { datagrams: {} } }),
  "interest-hooks": withHooks(),
  "interest-loose-budget": interest({ options: { bytesPerTick: 65_536 } }),
  "interest-budget-1200": shortBudget(BUDGET),
  "interest-budget-600": shortBudget(600),
  "interest-budget-250": shortBudget(250),
  "interest-everything": interest({
    options: { tiers: TIERS, bytesPerTick: BUDGET, datagrams: {} },
    accuracy: { fillPatches: 10, lagPatches: 5, entryPatches: 1 },
  }),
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
