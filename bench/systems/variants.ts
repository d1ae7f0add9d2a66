/** The traits that are options of the plugin alone. */
import type { CollectionOptions, InterestOptions } from "colyseus-interest";
import { BUDGET, FORGET_RADIUS, RADIUS, TIERS } from "../scenarios.js";
import type { World } from "../state.js";
import type { Accuracy } from "./system.js";

/** What it changes in the options that the scenario calls for, and what that costs in accuracy. */
export interface Variant {
  options?: Partial<InterestOptions>;
  collection?: (world: World) => CollectionOptions;
  accuracy?: Partial<Accuracy>;
  /** Once the views have filled, the budget becomes this share of the mean frame. */
  budgetShare?: number;
  /** The patches between the updates of a party's members. */
  pinEvery?: number;
  /** The patches of a round, after which every viewer forgets. */
  forgetEvery?: number;
  /** Half of the clients lack the decoder. */
  isMixed?: boolean;
}

/** Such a budget may never catch up while the game runs, so only the last check asks for every entity. */
const BEHIND: Partial<Accuracy> = { lagPatches: 150, entryPatches: Infinity };

function budget(bytesPerTick: number): Variant {
  return { options: { bytesPerTick }, accuracy: { ...BEHIND, fillPatches: 150 } };
}

const counts = { inView: 0, awake: 0 };

export const VARIANTS: Record<string, Variant> = {
  tiers: { options: { tiers: TIERS }, accuracy: { lagPatches: 3 } },
  budget: { budgetShare: 0.6, accuracy: { ...BEHIND, fillPatches: 30 } },
  "budget-1200": budget(BUDGET),
  "budget-600": budget(600),
  "budget-250": budget(250),
  "budget-loose": { options: { bytesPerTick: 65_536 } },
  remember: { collection: () => ({ remember: true }), accuracy: { remembers: true } },
  forget: { forgetEvery: 100 },
  "pin-rate": { pinEvery: 2, accuracy: { lagPatches: 1 } },
  stock: { options: { wire: "schema" } },
  compact: { options: { wire: "compact" } },
  mixed: { isMixed: true },
  datagrams: { options: { datagrams: {} } },
  lossless: { collection: () => ({ precision: {} }), accuracy: { position: 0, heading: 0 } },
  "no-expansion": { options: { teleport: false }, accuracy: { fillPatches: 0 } },
  position: {
    collection: (world) => ({
      position: (entity) => {
        const { x, y } = world.placeOf(entity);
        return [x, y];
      },
    }),
  },
  "own-radius": {
    options: { radius: RADIUS / 5, forgetRadius: FORGET_RADIUS / 5 },
    collection: () => ({ radius: RADIUS }),
  },
  // All four, each with as little work as a game could give it.
  hooks: {
    options: {
      onEnter: () => counts.inView++,
      onLeave: () => counts.inView--,
      onWake: () => counts.awake++,
      onSleep: () => counts.awake--,
    },
  },
};

/** Where two set the same thing, the later one in the table holds. */
export function mergeVariants(names: readonly string[] = []): Variant {
  const variants = Object.keys(VARIANTS).flatMap((name) => (names.includes(name) ? VARIANTS[name] : []));
  return {
    ...Object.assign({}, ...variants),
    options: Object.assign({}, ...variants.map(({ options }) => options)),
    accuracy: Object.assign({}, ...variants.map(({ accuracy }) => accuracy)),
    collection: (world) => Object.assign({}, ...variants.map(({ collection }) => collection?.(world))),
  };
}
