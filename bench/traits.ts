/** A scenario's name is a list of traits, such as `mmo+tiers+small`. Each is one change to open-world. */

import { RADIUS, type Scenario } from "./scenarios.js";
import { Simulation } from "./simulation.js";
import { VARIANTS } from "./systems/variants.js";
import { readTrace } from "./trace.js";

type Trait = Partial<Scenario> | ((scenario: Scenario) => Partial<Scenario>);

/** Half of the entities move. Near the border a client sees fewer. */
function world(entities: number, clients: number, seen: number): Scenario {
  return { entities, movers: entities / 2, clients, side: Math.sqrt((entities * Math.PI * RADIUS ** 2) / seen) };
}

/** The diagonal of its square is shorter than the radius. */
function crowd(count: number, clients = count): Scenario {
  return { entities: count, movers: count, clients, side: 34 };
}

const OPEN_WORLD = world(10_000, 500, 100);
const rts = { ...world(2000, 8, 30), army: { units: 200, side: 300 } };

/** They apply in this order. */
const TRAITS: Record<string, Trait> = {
  small: world(300, 20, 44),
  tiny: world(50, 8, 20),
  large: world(100_000, 5000, 100),
  crowd: crowd(400),
  "crowd-200": crowd(200),
  "crowd-1000": crowd(1000, 100),
  "crowd-2000": crowd(2000),
  instances: { ...world(20_000, 50, 200), layers: 400, hasInfiniteRadius: true },
  rts,
  teams: { ...rts, teams: 2 },
  duel: { ...rts, clients: 2, teams: 2 },
  coder: { entities: 1000, movers: 1000, clients: 4, side: 500, usesTrace: true, seesAll: true },

  fast: { speed: 6 },
  traces: { usesTrace: true },
  anim: { content: "anim" },
  mmo: { content: "mmo" },
  bullets: ({ entities }) => ({ bullets: { perPatch: Math.ceil(entities / 20), speed: 2, life: 20 } }),
  teleports: { teleports: 0.05 },
  array: { isArray: true, turnover: 0.002 },
  shared: { content: "shared", turnover: 0.02 },
  roster: { content: "roster" },
  log: { content: "log" },
  tiles: { content: "tiles" },
  dormant: ({ entities }) => ({ dormant: 9 * entities }),
  joins: { stepsWithJoin: 3 },

  visible: { hides: true },
  walls: { hasWalls: true },
  rays: { hasRays: true },
  cone: { hasCone: true },
  ignores: { hasCone: true, lootIgnoresCone: true },
  limit: { limit: 30 },
  "limit-100": { limit: 100 },
  mirror: { hasMirrors: true },
  party: { party: 3 },
  groups: { squad: 4 },
  everywhere: { hasScoreboard: true },
  "when-hidden": { hides: true, hasScoreboard: true, listsHidden: true },
  sizes: { hasSizes: true },
  // The layers lie on top of each other, in a square so small that a client sees as many as without them.
  layers: ({ side }) => ({ layers: 20, side: side / 5 }),
  // A 16:9 screen with the circle's area.
  box: { box: { width: 118, height: 66.5 } },
  timed: { isTimed: true },
};

export const TRAIT_NAMES = [...Object.keys(TRAITS), ...Object.keys(VARIANTS)];
/** These change nothing. They name the first row, column and size of the matrix. */
export const BLANK_TRAITS = ["open-world", "flat", "plain", "usual"];

export function traitsOf(name: string): string[] {
  return name.split("+");
}

export function isScenario(name: string): boolean {
  return traitsOf(name).every((trait) => TRAIT_NAMES.includes(trait) || BLANK_TRAITS.includes(trait));
}

/** The one name of a scenario with these traits. */
export function nameOf(traits: readonly string[]): string {
  return TRAIT_NAMES.filter((trait) => traits.includes(trait)).join("+") || BLANK_TRAITS[0];
}

/** The same work for a system that lacks the plugin's options. */
export function withoutVariants(name: string): string {
  return nameOf(traitsOf(name).filter((trait) => trait in TRAITS));
}

export function scenarioOf(name: string): Scenario {
  const traits = traitsOf(name);
  let scenario: Scenario = { ...OPEN_WORLD, variants: traits.filter((trait) => trait in VARIANTS) };
  for (const [own, trait] of Object.entries(TRAITS)) {
    if (traits.includes(own)) scenario = { ...scenario, ...(typeof trait === "function" ? trait(scenario) : trait) };
  }
  return scenario;
}

/** Returns a function that starts the same simulation as often as it is called. */
export function simulationsOf(name: string, trace: string | undefined, clients?: number): () => Simulation {
  const scenario = { ...scenarioOf(name), ...(clients && { clients }) };
  const tracks = scenario.usesTrace ? readTrace(trace as string) : [];
  return () => new Simulation(scenario, tracks);
}

export const EVERYTHING = "visible+walls+cone+sizes+timed+tiers+budget-1200+datagrams";
const PEERS = ["stateview-quantized", "broadcast", "nengi"];

/** What runs when nothing is asked for, each with its systems besides the plugin. The matrix has the rest. */
export const SURVEY: Record<string, string[]> = {
  "open-world": ["stateview", ...PEERS],
  small: ["stateview", ...PEERS],
  traces: ["stateview", ...PEERS],
  crowd: ["stateview", ...PEERS],
  teleports: ["stateview", "stream"],
  ...Object.fromEntries(
    ["mmo", "crowd-200+mmo", "instances", "rts", "roster", "log", "tiles", EVERYTHING].map((name) => [
      name,
      ["stateview"],
    ]),
  ),
  ...Object.fromEntries(
    [
      ...["large", "dormant", "sizes", "layers", "joins", "box", "teams", "coder", "position", "own-radius", "hooks"],
      ...["budget-loose", "traces+lossless", "traces+tiers", "teleports+no-expansion", "crowd+budget-250"],
      ...["crowd-1000", "crowd-1000+budget-1200", "crowd-1000+budget-600"],
    ].map((name) => [name, []]),
  ),
};
