import { seeded } from "../../../bench/random.js";
import { LINE } from "../../support/schemas.js";
import { compare } from "./differences.js";
import { Moves } from "./moves.js";
import { COLLECTIONS, newState } from "./state.js";
import { Twins, take } from "./twins.js";

/** Once stock has gone wrong, as `callbacks.test.ts` shows that it does, our state alone is checked. */
export function play(seeds, wire, maxUnits, counts) {
  const twins = new Twins(newState, { wire, collections: COLLECTIONS });
  const movesOn = (side) => new Moves(twins[side].state, twins.views[side], maxUnits);
  const moves = { ours: movesOn("ours"), stock: movesOn("stock") };
  const { script } = moves.ours;
  const newcomers = [];
  const check = (pair) => {
    const { ours, stock } = take(pair);
    const wrongOnStock = [...moves.ours.misreported, ...twins.wrongOnStock.map((field) => `state.${field}`)];
    const patch = {
      ...moves.ours,
      wrongOnStock,
      restoredAtJoin: pair.restoredAtJoin,
      isFirstPatch: newcomers.includes(pair),
    };
    const compared = compare(ours, twins.stockFault ? undefined : stock, patch);
    for (const [part, count] of Object.entries({ all: ours.length, ...compared }))
      counts[part] = (counts[part] ?? 0) + count;
  };
  /** Before 0.18, stock's decoder numbers a set's items by itself, and so misses those that it never got. */
  const miscountSetIf = (hasMissed) => {
    if (LINE !== "0.18" && hasMissed) twins.wrongOnStock = ["names"];
  };
  const patch = () => {
    script.push("patch");
    miscountSetIf(moves.ours.undone.has("state.names"));
    twins.patch();
    for (const pair of twins.pairs) check(pair);
    newcomers.length = 0;
    for (const side of Object.values(moves)) side.endPatch();
  };
  const join = () => {
    script.push("join");
    miscountSetIf(script.some((line) => /names\.(delete|clear)/.test(line)));
    newcomers.push(Object.assign(twins.join(), { restoredAtJoin: new Set(moves.ours.restoredKeys) }));
    for (const pair of twins.pairs) check(pair);
  };
  try {
    join();
    for (const seed of seeds) {
      const roll = seeded(~seed).int(100);
      if (roll < 30) patch();
      else twins.edit((_, side) => moves[side].play(seeded(seed)));
      if (roll === 0) join();
    }
    patch();
  } catch (error) {
    throw new Error(`${script.join("; ")}\n${error.stack}`);
  }
}
