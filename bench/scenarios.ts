export const RADIUS = 50;
export const FORGET_RADIUS = 55;
export const STEP = 0.01;
export const ANGLE_BITS = 8;
export const PATCH_MS = 50;
export const TIERS = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];
export const BUDGET = 1200;

export const MAX_SIZE = 2;

export interface Scenario {
  entities: number;
  /** The first ones move. */
  movers: number;
  /** Client n follows entity n. */
  clients: number;
  /** The side of the square that entities stay in. */
  side: number;
  /** Further entities that stand far from everyone. */
  dormant?: number;
  usesTrace?: boolean;
  /** Game steps in a patch, between the first two of which one client is replaced. */
  stepsWithJoin?: number;
  /** The share of patches on which each client jumps. */
  teleports?: number;
  bullets?: { perPatch: number; speed: number; life: number };
  /** Entities are dealt out to this many layers. */
  layers?: number;
  hasInfiniteRadius?: boolean;
  /** Entities have a radius of their own, up to MAX_SIZE. */
  hasSizes?: boolean;
  /** The `visible` rule, the cone and the walls of sight.ts. */
  hasSightRules?: boolean;
  /** Frames carry input timing, which needs Colyseus 0.18. */
  isTimed?: boolean;
  /** Each client follows this many entities, which stay in a square of their own. */
  army?: { units: number; side: number };
  /** The clients are dealt out to this many groups, each of which follows one army. */
  teams?: number;
  /** Each viewer's, in place of the circle. */
  box?: { width: number; height: number };
  /** State beyond the flat entity, from content/index.ts. */
  content?: "anim" | "roster" | "log" | "tiles" | "mmo";
  /** Clients see everything, so that the bytes are those of movement alone. */
  seesAll?: boolean;
  /** Those that run when none is asked for. */
  systems: string[];
}

export function radiiOf(scenario: Scenario): { radius: number; forgetRadius: number } {
  if (scenario.hasInfiniteRadius) return { radius: Infinity, forgetRadius: Infinity };
  return { radius: RADIUS, forgetRadius: FORGET_RADIUS };
}

function sideFor(entities: number, seen: number): number {
  return Math.sqrt((entities * Math.PI * RADIUS ** 2) / seen);
}

const PAIR = ["interest", "stateview"];
const PEERS = ["stateview-quantized", "broadcast", "nengi"];
const openWorld = { entities: 10_000, movers: 5000, clients: 500, side: sideFor(10_000, 100), systems: PAIR };

const rts = { entities: 2000, movers: 1000, side: sideFor(2000, 30), army: { units: 200, side: 300 } };

/** The diagonal of its square is shorter than the radius. */
function crowdOf(count: number): Scenario {
  return { entities: count, movers: count, clients: count, side: 34, systems: PAIR };
}

export const SCENARIOS: Record<string, Scenario> = {
  "open-world": {
    ...openWorld,
    systems: [
      ...PAIR,
      "interest-schema",
      "interest-loose-budget",
      "interest-position",
      "interest-datagrams",
      "interest-own-radius",
      ...PEERS,
    ],
  },
  traces: { ...openWorld, usesTrace: true, systems: [...PAIR, "interest-lossless", "interest-tiers", ...PEERS] },
  crowd: { ...crowdOf(400), systems: [...PAIR, "interest-budget-250", ...PEERS] },
  small: { entities: 1000, movers: 500, clients: 50, side: sideFor(1000, 62), systems: [...PAIR, ...PEERS] },
  dormant: { ...openWorld, dormant: 90_000 },
  // StateView's time grows with clients times movers, which here means several seconds a patch.
  large: { entities: 100_000, movers: 50_000, clients: 5000, side: sideFor(100_000, 100), systems: ["interest"] },

  sizes: { ...openWorld, hasSizes: true },
  // The layers lie on top of each other, in a square so small that a client sees as many as in open-world.
  layers: { ...openWorld, layers: 20, side: 178 },
  joins: { ...openWorld, stepsWithJoin: 3 },
  teleports: { ...openWorld, teleports: 0.05, systems: [...PAIR, "interest-no-expansion", "stream"] },
  bullets: { ...openWorld, bullets: { perPatch: 500, speed: 2, life: 20 } },
  everything: {
    ...openWorld,
    hasSizes: true,
    hasSightRules: true,
    isTimed: true,
    systems: ["interest-everything", "stateview"],
  },
  instances: { ...openWorld, entities: 20_000, movers: 10_000, clients: 50, layers: 400, hasInfiniteRadius: true },
  rts: { ...rts, clients: 8, systems: PAIR },
  teams: { ...rts, clients: 8, teams: 2, systems: ["interest"] },
  duel: { ...rts, clients: 2, teams: 2, systems: ["interest"] },
  // A 16:9 screen with the circle's area.
  box: { ...openWorld, box: { width: 118, height: 66.5 }, systems: ["interest"] },

  anim: { ...openWorld, content: "anim" },
  roster: { ...openWorld, content: "roster" },
  log: { ...openWorld, content: "log" },
  tiles: { ...openWorld, content: "tiles" },
  mmo: { ...openWorld, content: "mmo" },
  "mmo-crowd": { ...crowdOf(200), content: "mmo" },

  budget: { ...crowdOf(1000), clients: 100, systems: ["interest-budget-1200", "interest-budget-600", "interest"] },
  coder: { entities: 1000, movers: 1000, clients: 4, side: 500, usesTrace: true, seesAll: true, systems: ["interest"] },
};
