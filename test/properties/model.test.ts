import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import fc from "fast-check";
import { seeded } from "../../bench/random.js";
import { LINE, schema, sdk } from "../support/schemas.js";
import { runs, SEED } from "../support/seeds.js";
import { Game } from "./model/game.js";
import { MEAN_OPERATIONS, plans } from "./model/plan.js";
import { Run } from "./model/run.js";
import { hitClasses, restoreClasses } from "./model/sabotage.js";

/** `npm run test:long` sets how many operations the properties play between them. */
const { MODEL_OPERATIONS, MODEL_PATH, MODEL_FAST } = process.env;
let properties = 0;
let operations = 0;

function holds(name, settings, check = (plan) => new Run(plan).play()) {
  // Each property plays games of its own.
  const seed = SEED + properties++;
  it(name, function () {
    this.timeout(0);
    const property = fc.property(plans(settings), (plan) => {
      check(plan);
      operations += plan.operations.length;
    });
    const usual = MODEL_OPERATIONS ? Math.ceil(MODEL_OPERATIONS / properties / MEAN_OPERATIONS) : runs(30);
    fc.assert(property, {
      numRuns: MODEL_PATH ? 1 : usual,
      seed,
      path: MODEL_PATH,
      includeErrorInReport: true,
      endOnFailure: !!MODEL_FAST,
    });
  });
}

describe("random games", () => {
  after(() => MODEL_OPERATIONS && console.log(`\n  ${operations} operations with seed ${SEED}`));

  // With "auto", each client draws its wire, and again when it reconnects by hand.
  for (const wire of ["compact", "auto"]) {
    holds(`${wire}: clients equal the filtered state after every patch`, { wire });
    holds(`${wire}: the same with sight rules`, { wire, rules: true });
    holds(`${wire}: clients converge with tiers, budgets, scan intervals and slow sockets`, {
      wire,
      rules: true,
      delayed: true,
    });
  }
  if (LINE === "0.18") {
    holds("datagrams: clients converge under loss, reordering and duplicates", { datagrams: true });
    holds("datagrams: the same with every other option", { wire: "auto", datagrams: true, rules: true, delayed: true });
  }

  describe("in which the plugin throws at random points", () => {
    const survives = (plan) => new Run(plan, { sabotages: true }).play();
    after(restoreClasses);
    holds("compact: the next patch puts every client right", { rules: true }, survives);
    holds("schema: the next patch puts every client right", { wire: "schema", rules: true }, survives);
    holds(
      "clients converge with every option",
      { wire: "auto", rules: true, delayed: true, datagrams: LINE === "0.18" },
      survives,
    );
    it("has thrown all over the server", () => assert.ok(hitClasses.size > 30, [...hitClasses].join()));
  });

  const leaksNothing = (plan) => {
    const quiet = new Run(plan, { isWatched: true }).play();
    const noisy = new Run(plan, { isWatched: true, noise: seeded(7) }).play();
    for (const [index, bytes] of quiet.transcript.entries()) assert.equal(noisy.transcript[index], bytes);
  };
  holds("hidden entities and ungranted fields leave every byte as it was", {}, leaksNothing);
  holds(
    "the same with every option",
    { wire: "auto", rules: true, delayed: true, datagrams: LINE === "0.18" },
    leaksNothing,
  );

  holds("with an endless radius, clients get what the stock serializer delivers", {}, (plan) => {
    const containers = plan.schema.containers.map(() => "map");
    const [ours, theirs] = [0, 1].map(() => new Game({ ...plan.schema, containers }, true));
    const collections = Object.fromEntries(ours.containers.map(({ name }) => [name, { position: ours.paths }]));
    const room = new TestRoom({ sdk, state: ours.state, radius: Infinity, teleport: false, collections });
    const client = room.join("a", { onJoin: (test) => room.interest.viewer(test.client).follow({ x: 0, y: 0 }) });
    schema.Encoder.BUFFER_SIZE = 1 << 18;
    const encoder = new schema.Encoder(theirs.state);
    const decoder = schema.Reflection.decode(schema.Reflection.encode(encoder));
    for (const seed of plan.operations) {
      for (const game of [ours, theirs]) game.change(seeded(seed));
      room.patch();
      decoder.decode(encoder.encode());
      encoder.discardChanges();
      assert.deepEqual(client.state.toJSON(), decoder.state.toJSON());
    }
  });
});
