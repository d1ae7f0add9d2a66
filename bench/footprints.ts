/** What a small room and a scoreboard keep in memory. */
import { SCHEMA_KIT as kit, make } from "./classes.js";
import { Connection } from "./connection.js";
import { Server } from "./server.js";
import { Simulation } from "./simulation.js";
import { keyOf } from "./state.js";
import { median, medianRatio, retainedBytes } from "./statistics.js";
import { interestSystem } from "./systems/interest.js";
import { scenarioOf } from "./traits.js";

const ROOMS = 200;
const PATCHES = 60;
const PLAYERS = 1000;

/** Beyond the game's own state, and what all rooms of a process share. */
export function tinyRooms(): Record<"kilobytes", number> {
  const scenario = scenarioOf("tiny");
  const setups = Array.from({ length: 2 * ROOMS }, () => interestSystem(new Simulation(scenario)));
  const run = ({ game, start }: (typeof setups)[number]): object => {
    const system = start();
    const clients = Array.from({ length: scenario.clients }, (_, index) => new Connection(`c${index}`, index));
    for (const client of clients) system.join(client, client.index, true);
    for (let i = 0; i < PATCHES; i++) {
      game.plan();
      game.write();
      system.patch(clients);
    }
    return [system, clients];
  };
  const rooms = setups.slice(0, ROOMS).map(run);
  const before = retainedBytes();
  rooms.push(...setups.slice(ROOMS).map(run));
  return { kilobytes: (retainedBytes() - before) / (rooms.length - ROOMS) / 1e3 };
}

/** All players walk, and each sees about 30. Ten scores change in each patch. */
function scoreboardRoom(usesEverywhere: boolean): { bytes: number; patch(turn: number): number } {
  const row = { name: "string", score: "uint16" };
  const Row = kit.define(() => row);
  const Player = kit.define(() => ({ x: "float32", y: "float32", heading: "float32", ...row }));
  const State = kit.define(() => ({ entities: { map: Player }, roster: { map: Row } }));
  const state = make(State, { entities: kit.map(), roster: kit.map() });
  for (let i = 0; i < PLAYERS; i++) {
    const values = { name: `player ${i}`, score: 0 };
    const place = { x: (i % 32) * 16, y: (i >> 5) * 16, heading: 0 };
    state.entities.set(keyOf(i), make(Player, { ...place, ...(usesEverywhere && values) }));
    if (!usesEverywhere) state.roster.set(keyOf(i), make(Row, values));
  }
  const before = retainedBytes();
  const everywhere = usesEverywhere ? { fields: Object.keys(row) } : undefined;
  const server = new Server(state, { collections: { entities: { precision: { x: 0.01, y: 0.01 }, everywhere } } });
  for (let i = 0; i < PLAYERS; i++) server.join();
  const patch = (turn: number): number => {
    for (let i = 0; i < PLAYERS; i++) state.entities.get(keyOf(i)).x += Math.sin(i + turn / 20) / 4;
    for (let i = turn % 100; i < PLAYERS; i += 100)
      (usesEverywhere ? state.entities : state.roster).get(keyOf(i)).score++;
    return server.patch();
  };
  for (let turn = 0; turn < PATCHES; turn++) patch(turn);
  return { bytes: retainedBytes() - before, patch };
}

export function everywhereAgainstRoster(): Record<string, number> {
  const rooms = [scoreboardRoom(true), scoreboardRoom(false)];
  const turns = Array.from({ length: 8 * PATCHES }, (_, turn) => rooms.map(({ patch }) => patch(PATCHES + turn)));
  const [ours, roster] = rooms.map((_, i) => turns.slice(turns.length >> 1).map((times) => times[i]));
  const [everywhereMb, rosterMb] = rooms.map(({ bytes }) => bytes / 1e6);
  return {
    ...{ everywhereMs: median(ours), rosterMs: median(roster), time: medianRatio(ours, roster) },
    ...{ everywhereMb, rosterMb, memory: everywhereMb / rosterMb },
  };
}
