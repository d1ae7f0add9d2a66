export const RADIUS = 50;
export const FORGET_RADIUS = 55;
export const STEP = 0.01;
export const ANGLE_BITS = 8;
export const PATCH_MS = 50;
export const TIERS = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];
export const BUDGET = 1200;

export const MAX_SIZE = 2;
/** Against a limit, a known entity counts as this many times nearer. */
export const HYSTERESIS = 1.25;

export interface Scenario {
  entities: number;
  /** The first ones move. */
  movers: number;
  /** Client n follows entity n. */
  clients: number;
  /** The side of the square that entities stay in. */
  side: number;
  /** How far a wanderer goes in a patch. */
  speed?: number;
  /** Further entities that stand far from everyone. */
  dormant?: number;
  usesTrace?: boolean;
  /** Game steps in a patch, between the first two of which one client is replaced. */
  stepsWithJoin?: number;
  /** The share of patches on which each client jumps. */
  teleports?: number;
  bullets?: { perPatch: number; speed: number; life: number };
  /** The share of entities that each patch replaces with new ones. */
  turnover?: number;
  /** The entities lie in an array, and not in a map. */
  isArray?: boolean;
  /** Entities are dealt out to this many layers. */
  layers?: number;
  hasInfiniteRadius?: boolean;
  /** Entities have a radius of their own, up to MAX_SIZE. */
  hasSizes?: boolean;
  /** The rules of sight.ts. */
  hides?: boolean;
  hasCone?: boolean;
  hasWalls?: boolean;
  /** Only the game's own function of two entities knows of the walls, as with a physics engine. */
  hasRays?: boolean;
  /** The players are a collection of their own, and the cone hides only them. */
  lootIgnoresCone?: boolean;
  /** A client has at most this many entities besides its own: the nearest. */
  limit?: number;
  /** Every second client is a spectator, who sees what the one before it sees. */
  hasMirrors?: boolean;
  /** Each client also has the entities of this many others, at any distance. */
  party?: number;
  /** Frames carry input timing, which needs Colyseus 0.18. */
  isTimed?: boolean;
  /** Each client follows this many entities, which stay in a square of their own. */
  army?: { units: number; side: number };
  /** The clients are dealt out to this many groups, each of which follows one army. */
  teams?: number;
  /** This many clients in a row see what each other's entities see. */
  squad?: number;
  /** Every client has the name and the health of all players, who are a collection of their own. */
  hasScoreboard?: boolean;
  /** The scoreboard lists those who hide, too. */
  listsHidden?: boolean;
  /** Each viewer's, in place of the circle. */
  box?: { width: number; height: number };
  /** State beyond the flat entity, from content/index.ts. */
  content?: "anim" | "roster" | "log" | "tiles" | "mmo" | "shared";
  /** Clients see everything, so that the bytes are those of movement alone. */
  seesAll?: boolean;
  /** The plugin's options, from systems/variants.ts. The other systems lack them. */
  variants?: string[];
}

export function separatesPlayers({ hasScoreboard, lootIgnoresCone }: Scenario): boolean {
  return !!(hasScoreboard || lootIgnoresCone);
}

export function radiiOf(scenario: Scenario): { radius: number; forgetRadius: number } {
  if (scenario.hasInfiniteRadius) return { radius: Infinity, forgetRadius: Infinity };
  return { radius: RADIUS, forgetRadius: FORGET_RADIUS };
}
