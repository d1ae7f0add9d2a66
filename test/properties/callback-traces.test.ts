import assert from "node:assert/strict";
import fc from "fast-check";
import { runs, SEED } from "../support/seeds.js";
import { play } from "../traces/play.js";

const RUNS = 5 * runs(30);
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
