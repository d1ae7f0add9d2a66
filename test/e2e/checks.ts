import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { sdk } from "../support/schemas.js";
import { RADIUS } from "./arena.js";

/** Only a failing test waits this long. It counts real time, also where a test replaces the other clocks. */
const PATIENCE_SECONDS = 20;

export async function until(condition) {
  const deadline = process.uptime() + PATIENCE_SECONDS;
  while (!condition()) {
    assert.ok(process.uptime() < deadline, `gave up waiting for ${condition}`);
    await pause(1);
  }
}

export function keysOf(map) {
  return [...map.keys()].sort();
}

function publicPart(state, includes) {
  const entities = (map) =>
    Object.fromEntries(
      [...map.entries()]
        .filter(([, entity]) => includes(entity))
        .map(([key, { x, y, hp, speech }]) => [key, { x, y, hp, speech }]),
    );
  return { round: state.round, players: entities(state.players), monsters: entities(state.monsters) };
}

/** Compares a client's state with the server's, filtered by brute force. */
export function assertHolds(room, state, radius = RADIUS) {
  const own = state.players.get(room.sessionId);
  assert.deepEqual(
    publicPart(room.state, () => true),
    publicPart(state, ({ x, y }) => Math.hypot(x - own.x, y - own.y) <= radius),
  );
}

function monsterLog(subscribe) {
  const entries = [];
  subscribe((entry) => entries.push(entry));
  return { take: () => entries.splice(0).sort() };
}

/** Each starts a log of the monsters' callbacks. `take` returns the entries since its last call, sorted. */
export const watchers = {
  getStateCallbacks: (room) =>
    monsterLog((log) => {
      const $ = sdk.getStateCallbacks(room);
      $(room.state).monsters.onAdd((monster, key) => {
        log(`add ${key}`);
        $(monster).listen("hp", (hp, previous) => log(`hp ${key} ${previous} to ${hp}`));
      });
      $(room.state).monsters.onRemove((_, key) => log(`remove ${key}`));
    }),
  ...(sdk.Callbacks && {
    "Callbacks.get": (room) =>
      monsterLog((log) => {
        const callbacks = sdk.Callbacks.get(room);
        callbacks.onAdd("monsters", (monster, key) => {
          log(`add ${key}`);
          callbacks.listen(monster, "hp", (hp, previous) => log(`hp ${key} ${previous} to ${hp}`));
        });
        callbacks.onRemove("monsters", (_, key) => log(`remove ${key}`));
      }),
  }),
};
