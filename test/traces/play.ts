import assert from "node:assert/strict";
import { seeded } from "../../bench/random.js";
import { comparable } from "./differences.js";
import { Moves } from "./moves.js";
import { COLLECTIONS, newState } from "./state.js";
import { Twins, take } from "./twins.js";

/** Once stock has gone wrong, as `callbacks.test.ts` shows that it does, our state alone is checked. */
export function play(seeds, wire, maxUnits, counts) {
  const twins = new Twins(newState, { wire, collections: COLLECTIONS });
  const moves = { ours: new Moves(twins.ours.state, maxUnits), stock: new Moves(twins.stock.state, maxUnits) };
  const { script, updated } = moves.ours;
  const compare = () => {
    for (const pair of twins.pairs) {
      const { ours, stock } = take(pair);
      counts.all += ours.length;
      if (twins.stockFault) continue;
      counts.compared += ours.length;
      assert.deepEqual(comparable(ours, updated.size), comparable(stock, updated.size));
    }
  };
  const patch = () => {
    script.push("patch");
    twins.patch();
    compare();
    updated.clear();
  };
  const join = () => {
    script.push("join");
    twins.join();
    compare();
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
    error.message = `${script.join("; ")}\n${error.message}`;
    throw error;
  }
}
