export const RADIUS = 50;
export const FORGET_RADIUS = 55;
export const STEP = 0.01;
export const ANGLE_BITS = 8;
export const PATCH_MS = 50;
export const TIERS = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];
export const BUDGET = 1200;

export interface Scenario {
  entities: number;
  /** The first ones move. Client n follows entity n. */
  movers: number;
  clients: number;
  /** The side of the square that entities start in. */
  side: number;
  /** Further entities that stand far from everyone. */
  dormant?: number;
  usesTrace?: boolean;
  teleports?: boolean;
  /** Clients see everything, so that the bytes are those of movement alone. */
  seesAll?: boolean;
  /** Scales the number of patches: down where they are long, up where a patch does too little to warm the JIT. */
  length?: number;
  systems: string[];
}

function sideFor(entities: number, seen: number): number {
  return Math.sqrt((entities * Math.PI * RADIUS ** 2) / seen);
}

const PEERS = ["stateview", "stateview-quantized", "broadcast", "nengi"];
const openWorld = { entities: 10_000, movers: 5000, clients: 500, side: sideFor(10_000, 100) };
/** Its diagonal is shorter than the radius. */
const crowd = { side: 34 };

export const SCENARIOS: Record<string, Scenario> = {
  "open-world": { ...openWorld, systems: ["interest", "interest-schema", ...PEERS] },
  traces: { ...openWorld, usesTrace: true, systems: ["interest", "interest-lossless", "interest-tiers", ...PEERS] },
  crowd: { ...crowd, entities: 400, movers: 400, clients: 400, systems: ["interest", ...PEERS] },
  small: {
    entities: 1000,
    movers: 500,
    clients: 50,
    side: sideFor(1000, 62),
    length: 10,
    systems: ["interest", ...PEERS],
  },
  dormant: { ...openWorld, dormant: 90_000, systems: ["interest", "stateview"] },
  large: {
    entities: 100_000,
    movers: 50_000,
    clients: 5000,
    side: sideFor(100_000, 100),
    length: 0.5,
    // StateView's time grows with clients times movers, which here makes a run take over ten minutes.
    systems: ["interest"],
  },
  teleports: { ...openWorld, teleports: true, systems: ["interest", "interest-no-expansion", "stateview", "stream"] },
  budget: {
    ...crowd,
    entities: 1000,
    movers: 1000,
    clients: 100,
    systems: ["interest-budget", "interest-tight-budget", "interest"],
  },
  coder: { entities: 1000, movers: 1000, clients: 4, side: 500, usesTrace: true, seesAll: true, systems: ["interest"] },
};
