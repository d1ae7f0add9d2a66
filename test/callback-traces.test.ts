import assert from "node:assert/strict";
import fc from "fast-check";
import { play } from "./traces/play.js";

/** `npm run test:long` raises the number of runs and draws a new seed. */
const RUNS = 5 * Number(process.env.MODEL_RUNS ?? 30);
const SEED = Number(process.env.MODEL_SEED ?? 1);
const games = fc.array(fc.noShrink(fc.noBias(fc.integer())), { maxLength: 120, size: "max" });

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
        assert.ok(counts.compared > counts.all / 3, `only ${counts.compared} of ${counts.all} were compared`);
      });
    }
  }
});
