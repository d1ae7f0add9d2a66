import assert from "node:assert/strict";
import { seeded } from "../../bench/random.js";
import { silently } from "../support/console.js";
import { runs, seeds } from "../support/seeds.js";
import { Bystanders } from "./combined/bystanders.js";
import { Game } from "./combined/game.js";
import { Referee } from "./combined/referee.js";

const STEPS = 50;

function holds(name, play) {
  it(name, function () {
    this.timeout(0);
    for (const seed of seeds(runs(10))) {
      try {
        silently(() => play(seed));
      } catch (error) {
        throw new Error(`with MODEL_SEED=${seed} MODEL_RUNS=1: ${error.message}`, { cause: error });
      }
    }
  });
}

function transcriptOf(seed, noise) {
  const game = new Game(seeded(seed), { wire: "auto", maySeeAll: false });
  const bystanders = new Bystanders(game);
  const players = ["a", "b"].map((name) => game.join(name));
  return Array.from({ length: STEPS }, () => {
    game.step();
    if (noise) bystanders.step(noise);
    game.room.patch();
    return players.map(({ connection }) => Buffer.concat(connection.frames).toString("hex"));
  });
}

describe("random games with all that shapes a view", () => {
  for (const wire of ["compact", "auto"]) {
    holds(`${wire}: clients, queries and hooks agree with brute force`, (seed) => {
      new Referee(seeded(seed), wire).play(STEPS);
    });
  }

  holds("hidden entities, what they require, and other groups leave every byte as it was", (seed) => {
    assert.deepEqual(transcriptOf(seed, seeded(~seed)), transcriptOf(seed, undefined));
  });
});
