import assert from "node:assert/strict";
import { seeded } from "../../bench/random.js";
import { LINE } from "../support/schemas.js";
import { comparable } from "./differences.js";
import { Moves } from "./moves.js";
import { COLLECTIONS, newState } from "./state.js";
import { Twins, take } from "./twins.js";

/** Once stock has gone wrong, as `callbacks.test.ts` shows that it does, our state alone is checked. */
export function play(seeds, wire, maxUnits, counts) {
  const twins = new Twins(newState, { wire, collections: COLLECTIONS });
  const moves = { ours: new Moves(twins.ours.state, maxUnits), stock: new Moves(twins.stock.state, maxUnits) };
  const { script } = moves.ours;
  const newcomers = [];
  const compare = () => {
    for (const pair of twins.pairs) {
      const { ours, stock } = take(pair);
      counts.all += ours.length;
      const patch = { ...moves.ours, isFirstPatch: newcomers.includes(pair) };
      if (LINE !== "0.18" && patch.undone.has("state.names")) twins.stockFault ??= "it has miscounted a set";
      if (pair.miscountsSet) patch.undone = new Set([...patch.undone, "state.names"]);
      if (twins.stockFault || patch.hasReplaced) continue;
      const expected = comparable(stock, patch);
      assert.deepEqual(comparable(ours, patch), expected);
      counts.compared += ours.length;
    }
  };
  const patch = () => {
    script.push("patch");
    twins.patch();
    compare();
    newcomers.length = 0;
    for (const side of Object.values(moves)) side.endPatch();
  };
  const join = () => {
    script.push("join");
    newcomers.push(twins.join());
    // These decoders number a set's items from 0, whatever it has lost before they joined.
    newcomers.at(-1).miscountsSet = LINE !== "0.18" && script.some((line) => /names\.(delete|clear)/.test(line));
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
