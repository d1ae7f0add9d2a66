/** Every kind of state with every option, at two sizes. A user meets the worst cell. */
import { atLeast, atMost, type Bound, lessTime, type Row, timeAgainst } from "./rows.js";
import { nameOf, traitsOf } from "./traits.js";

const STATES = ["flat", "fast", "traces", "anim", "mmo", "bullets", "teleports", "array", "shared"];
const OPTIONS = [
  "plain",
  "tiers",
  "budget",
  "visible",
  "walls",
  "walls+rays",
  "ignores",
  "limit",
  "mirror",
  "party+pin-rate",
  "box",
  "groups",
  "everywhere",
  "when-hidden",
  "remember",
  "remember+forget",
  "stock",
  "datagrams",
];
const SIZES = ["usual", "small"];
/** They keep more for each client and entity, and have lower floors. */
const COSTLY_OPTIONS = ["budget", "datagrams"];
const HIGHER_FLOORS: Record<string, Bound> = { traces: atLeast(8.9, 20), mmo: atLeast(17, 40) };
/** A cell this close to its floor is within the noise of a shared machine. */
const NOISE = 0.15;

export interface Cell {
  traits: string[];
  row: Row;
  /** For a cell with tiers: its time against the same work without them. */
  tiersRow: Row | undefined;
}

function boundFor(option: string, size: string): Bound {
  const isCostly = COSTLY_OPTIONS.includes(option);
  if (size === "usual") return isCostly ? atLeast(4, 8) : atLeast(5, 10);
  return isCostly ? atLeast(undefined, 1) : atLeast(1, 3);
}

function cellOf(state: string, option: string, size: string): Cell {
  const traits = [state, ...traitsOf(option), size];
  const name = nameOf(traits);
  const bound = HIGHER_FLOORS[name] ?? boundFor(option, size);
  const tiersRow: Row = [`${name}-cost`, timeAgainst(name, nameOf([state, size])), { ...atMost(1.6, 1), noise: NOISE }];
  return {
    traits,
    row: [name, lessTime(name), { ...bound, noise: NOISE }],
    tiersRow: option === "tiers" ? tiersRow : undefined,
  };
}

export const CELLS: Cell[] = SIZES.flatMap((size) =>
  STATES.flatMap((state) => OPTIONS.map((option) => cellOf(state, option, size))),
);

export function rowsOf(cells: readonly Cell[]): Row[] {
  return cells.flatMap(({ row, tiersRow }) => (tiersRow ? [row, tiersRow] : [row]));
}

/** The geometric mean of the gains at each size. */
export function meansOf(
  gains: ReadonlyMap<string, number | undefined>,
): { size: string; cells: number; mean: number }[] {
  return SIZES.flatMap((size) => {
    const values = CELLS.flatMap(({ traits, row: [name] }) => (traits.includes(size) && gains.get(name)) || []);
    const mean = Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
    return values.length > 0 ? { size, cells: values.length, mean } : [];
  });
}
