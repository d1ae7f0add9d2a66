import assert from "node:assert/strict";
import { mock } from "node:test";
import { interestOf } from "colyseus-interest/client";
import { LINE, sdk } from "../support/schemas.js";
import { spawn } from "./arena.js";
import { until } from "./checks.js";
import { describeWires } from "./host.js";
import { inputArena, sendMoves, TICK_MS, walk } from "./inputs.js";

const STEP = 0.25;
const DELAY_MS = 75;
const precision = { x: STEP, y: STEP };
const collections = { players: { precision }, monsters: { precision } };

function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

function inputRooms(host, wire) {
  const InputArena = inputArena({ wire, collections });
  afterEach(() => mock.restoreAll());

  /** Both ends read one clock, which only `tick` moves. */
  async function openOnManualClock(Arena = InputArena) {
    let now = Math.ceil(performance.now());
    mock.method(performance, "now", () => now);
    const game = await host.open(Arena);
    game.room.patchRate = TICK_MS;
    mock.method(game.room, "broadcastPatch", () => false);
    Object.assign(game.room.clock, { now: () => now, currentTime: now, elapsedTime: 0 });
    const tick = async (limit) => {
      await game.collect();
      now += TICK_MS;
      game.room.step(limit);
      InputArena.prototype.broadcastPatch.call(game.room);
      await game.flush();
    };
    return { game, tick };
  }

  it("sends its clock in every patch, also when nothing changes", async () => {
    const { game, tick } = await openOnManualClock();
    const room = await game.join();
    room.input();
    let frames = 0;
    room.onStateChange(() => frames++);
    for (let i = 1; i <= 5; i++) {
      await tick();
      assert.equal(frames, i);
      assert.equal(room.clock.lastServerTime(), i * TICK_MS);
    }
    assertNear(room.clock.serverNow(), 5 * TICK_MS, 1);
  });

  it("acknowledges each client's inputs together with their effect", async () => {
    const { game, tick } = await openOnManualClock();
    const [ann, bob] = [await game.join(), await game.join()];
    const seen = [];
    ann.onStateChange(({ players }) => seen.push([ann.input().lastProcessed, players.get(ann.sessionId).x]));
    sendMoves(ann.input(), 3, 7);
    sendMoves(bob.input(), 1, 0);
    await tick(2);
    await tick(2);
    assert.deepEqual(seen, [
      [2, 2],
      [3, 3],
    ]);
    assert.equal(bob.input().lastProcessed, 1);
  });

  it("sends a client's own entity exactly, and the others' within half a step", async () => {
    const { game, tick } = await openOnManualClock();
    const [own, other] = [await game.join({ x: 0.01 }), await game.join()];
    const player = game.playerOf(own);
    for (let i = 0; i < 10; i++) {
      assert.equal(own.state.players.get(own.sessionId).x, player.x);
      assertNear(other.state.players.get(own.sessionId).x, player.x, STEP / 2);
      sendMoves(own.input(), 1);
      await tick();
    }
    assertNear(player.x, 0.01 + 10 / 7, 1e-9);
  });

  if (wire === "compact") {
    it("rewinds to what sample draws, near and on a slow tier, unless the game names a delay", async () => {
      const Tiered = inputArena({
        wire,
        collections: { players: {}, monsters: {} },
        tiers: [{ within: 15, every: 1 }, { every: 4 }],
      });
      const { game, tick } = await openOnManualClock(Tiered);
      const monsters = [5, 30].map((x) => spawn(game.state, `at${x}`, x));
      const rewind = game.room.allowRewindState().attachAll(game.state.monsters, { fields: ["y"] });
      const [room, other] = [await game.join(), await game.join()];
      const inputs = [room.input(), other.input({ renderDelay: 0 })];
      const draw = (client) => [5, 30].map((x) => interestOf(client).sample(client.state.monsters.get(`at${x}`), "y"));
      const seenBy = ({ sessionId }) => monsters.map((monster) => rewind.lastSeenBy(sessionId).value(monster, "y"));
      for (let i = 0; i < 60; i++) {
        const drawn = [room, other].map(draw);
        for (const input of inputs) sendMoves(input, 1, 0);
        for (const monster of monsters) monster.y += 0.1;
        await tick();
        if (i < 50) continue;
        for (const at of [0, 1]) assertNear(seenBy(room)[at], drawn[0][at], 0.005);
        assert.ok(seenBy(other)[0] > drawn[1][0] + 0.2);
      }
    });
  }

  it("lets the reconciler run ahead with no corrections, until the server disagrees", async () => {
    const { game, tick } = await openOnManualClock();
    const room = await game.join();
    const input = room.input();
    const predict = sdk.Predict.get(room);
    const step = (_, player, move) => walk(player, move);
    // The SDK measures corrections only when it has a threshold to warn at.
    const me = predict.reconciler(room.state.players.get(room.sessionId), {
      input,
      step,
      fields: ["x", "y"],
      warnOnDivergence: 100,
    });
    const frame = async () => {
      sendMoves(input, 1);
      await tick(1);
      predict.tick(performance.now());
    };
    sendMoves(input, 3);
    for (let i = 0; i < 20; i++) {
      await frame();
      assert.equal(me.pendingCount, 3);
      assert.equal(me.lastCorrectionMag, 0);
      assertNear(me.state.x, game.playerOf(room).x + 3 / 7, 1e-9);
    }

    game.playerOf(room).x += 5;
    await frame();
    assertNear(me.lastCorrectionMag, 5, 1e-9);
    assertNear(me.state.x, game.playerOf(room).x + 3 / 7, 1e-9);
  });

  it("lets Predict interpolate, also an entity that left and came back", async () => {
    const { game, tick } = await openOnManualClock();
    const room = await game.join();
    const predict = sdk.Predict.get(room, { mode: "lerp", delay: DELAY_MS });
    predict.attachAll("monsters", { x: "lerp" });
    const monster = game.state.monsters.get("near");
    for (const start of [10, -30]) {
      monster.x = start;
      for (let i = 0; i < 8; i++) {
        monster.x += 2;
        await tick();
        predict.tick(performance.now());
        const shown = predict.value(room.state.monsters.get("near"), "x");
        if (i >= 3) assertNear(shown, monster.x - (2 * DELAY_MS) / TICK_MS, 0.1);
      }
      monster.x = 300;
      await tick();
      assert.ok(!room.state.monsters.has("near"));
    }
  });

  it("rewinds to what the shooter saw", async () => {
    const { game, tick } = await openOnManualClock();
    const rewind = game.room.allowRewindState({ maxRewindMs: 500 });
    rewind.attachAll(game.state.monsters, { fields: ["x"] });
    const room = await game.join();
    const input = room.input({ renderDelay: DELAY_MS });
    const predict = sdk.Predict.get(room, { mode: "lerp", delay: DELAY_MS });
    predict.attachAll("monsters", { x: "lerp" });
    const monster = game.state.monsters.get("near");
    for (let i = 0; i < 10; i++) {
      monster.x += 2.1;
      await tick();
      predict.tick(performance.now());
    }

    const aimedAt = predict.value(room.state.monsters.get("near"), "x");
    sendMoves(input, 1);
    await game.collect();
    game.room.step();
    assertNear(rewind.lastSeenBy(room.sessionId).value(monster, "x"), aimedAt, STEP / 2);
    assert.ok(monster.x - aimedAt > 2);
  });

  it("keeps acknowledging, exactly, after an automatic reconnection", async () => {
    const { game, tick } = await openOnManualClock();
    const room = await game.join();
    const input = room.input();
    for (let i = 0; i < 2; i++) {
      await (await game.drop(room, "automatic"))();
      sendMoves(input, 3);
      await tick();
      assert.equal(input.pendingCount, 0);
      assert.equal(room.state.players.get(room.sessionId).x, game.playerOf(room).x);
    }
    assertNear(game.playerOf(room).x, 6 / 7, 1e-9);
  });

  it("runs on the room's own timers", async () => {
    const game = await host.open(InputArena);
    game.room.setFixedTimestep(() => game.room.step(1), 100);
    game.room.patchRate = 10;
    const room = await game.join();
    sendMoves(room.input(), 10);
    await until(() => room.input().lastProcessed === 10);
    assert.equal(room.state.players.get(room.sessionId).x, game.playerOf(room).x);
    assert.ok(room.clock.lastServerTime() > 1);
  });
}

if (LINE === "0.18") describeWires("a defineInput() room", inputRooms);
