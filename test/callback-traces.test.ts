import assert from "node:assert/strict";
import fc from "fast-check";
import { seeded } from "../bench/random.js";
import { comparable } from "./traces/differences.js";
import { Moves } from "./traces/moves.js";
import { COLLECTIONS, newState } from "./traces/state.js";
import { Twins, take } from "./traces/twins.js";

/** `npm run test:long` raises the number of runs and draws a new seed. */
const RUNS = 5 * Number(process.env.MODEL_RUNS ?? 30);
const SEED = Number(process.env.MODEL_SEED ?? 1);
const games = fc.array(fc.noShrink(fc.noBias(fc.integer())), { maxLength: 120, size: "max" });

/** Once stock has gone wrong, as `callbacks.test.ts` shows that it does, our state alone is checked. */
function play(seeds, wire, maxUnits, counts) {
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

describe("the callbacks of random games", () => {
  for (const wire of ["compact", "schema"]) {
    for (const maxUnits of [4, 12]) {
      it(`${wire}: are stock's, in stock's order, with up to ${maxUnits} entities`, function () {
        this.timeout(0);
        const counts = { all: 0, compared: 0 };
        fc.assert(
          fc.property(games, (seeds) => play(seeds, wire, maxUnits, counts)),
          { numRuns: RUNS, seed: SEED, includeErrorInReport: true },
        );
        assert.ok(counts.compared > counts.all / 2, `only ${counts.compared} of ${counts.all} were compared`);
      });
    }
  }
});
