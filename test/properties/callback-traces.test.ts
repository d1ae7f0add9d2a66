import assert from "node:assert/strict";
import fc from "fast-check";
import { build } from "../support/arena.js";
import { LINE } from "../support/schemas.js";
import { runs, SEED } from "../support/seeds.js";
import { play } from "./traces/play.js";
import { textsOf } from "./traces/recorder.js";
import { COLLECTIONS, newState, newUnit, Stats } from "./traces/state.js";
import { Twins, take } from "./traces/twins.js";

/** With fewer games, the share that can be compared in order varies too much. */
const RUNS = 5 * Math.max(30, runs(30));
/** Before 0.18, stock goes wrong in many games, which ends their comparison. */
const MIN_IN_ORDER = LINE === "0.18" ? 0.8 : 0.55;
const games = fc.array(fc.noShrink(fc.noBias(fc.integer())), { maxLength: 120, size: "max" });

describe("the callbacks of random games", () => {
  for (const wire of ["compact", "schema"]) {
    for (const maxUnits of [4, 12]) {
      it(`${wire}: are stock's, in stock's order, with up to ${maxUnits} entities`, function () {
        this.timeout(0);
        const counts = {};
        fc.assert(
          fc.property(games, (seeds) => play(seeds, wire, maxUnits, counts)),
          { numRuns: RUNS, seed: SEED, includeErrorInReport: true },
        );
        // First values have an order within their instance or collection, and `ordered` ones within the whole frame.
        const { all, first, ordered } = counts;
        const message = `Too few were compared in order: ${JSON.stringify(counts)}`;
        assert.ok(first + ordered > MIN_IN_ORDER * all && ordered > (MIN_IN_ORDER / 3) * all, message);
      });
    }

    it(`${wire}: a restored key keeps its old place for a later client too`, () => {
      const twins = new Twins(newState, { wire, collections: COLLECTIONS });
      twins.join();
      twins.edit(({ scores }) => scores.set("p", 1).set("q", 1));
      twins.patch();
      twins.edit(({ scores }) => scores.delete("p") && scores.set("p", 2));
      twins.patch();
      twins.join();
      for (const { ours } of twins.pairs) assert.deepEqual([...ours.state.scores.keys()], ["p", "q"]);
    });

    it(`${wire}: an entity that moves as its part is replaced shows no number of the old part in the new one`, () => {
      const twins = new Twins(newState, { wire, collections: COLLECTIONS });
      twins.edit(({ units }) =>
        units.set("a", Object.assign(newUnit("unitA"), { stats: build(Stats, { tag: "old", mana: 2 }) })),
      );
      twins.patch();
      const pair = twins.join();
      take(pair);
      twins.edit(({ units, props }) => {
        const unit = units.get("a");
        unit.stats = build(Stats, { tag: "new", mana: 0 });
        unit.buffs.set("r", "b");
        props.set("b", unit);
        units.delete("a");
      });
      twins.patch();
      assert.deepEqual(textsOf(take(pair).ours.filter(({ field }) => field === "mana")), ["new.mana: undefined to 0"]);
    });
  }
});
