/** Global state, which every client gets whole. */
import { type Host, make } from "../classes.js";
import type { Content, Setting } from "./content.js";

const ROW = { name: "string", score: "uint16" };
const SCORES = 2 ** 16;
const TILES = 65_536;

export function roster({ kit, random }: Setting): Content {
  const Row = kit.define(() => ROW);
  const rows: Host[] = Array.from({ length: 200 }, (_, i) => make(Row, { name: `player ${i}`, score: i }));
  return {
    rootFields: { roster: { map: Row } },
    fillRoot(state) {
      state.roster = kit.map();
      for (const [i, row] of rows.entries()) state.roster.set(`p${i}`, row);
    },
    plan(_state, _entities, later) {
      const scores = rows.map(({ score }) => (score + 1 + random.int(10)) % SCORES);
      later(() => {
        for (let i = 0; i < rows.length; i++) rows[i].score = scores[i];
      });
    },
  };
}

export function log({ kit, random }: Setting): Content {
  const Row = kit.define(() => ROW);
  const nextValues = (): object => ({ name: `player ${random.int(200)}`, score: random.int(SCORES) });
  return {
    rootFields: { log: [Row] },
    fillRoot(state) {
      state.log = kit.array();
      for (let i = 0; i < 1000; i++) state.log.push(make(Row, nextValues()));
    },
    plan(state, _, later) {
      const values = nextValues();
      later(() => {
        state.log.shift();
        state.log.push(make(Row, values));
      });
    },
  };
}

export function tiles({ kit, random }: Setting): Content {
  return {
    rootFields: { tiles: ["uint8"] },
    fillRoot(state) {
      state.tiles = kit.array();
      for (let i = 0; i < TILES; i++) state.tiles.push(random.int(256));
    },
    plan(state, _, later) {
      const index = random.int(TILES);
      const value = (state.tiles[index] + 1 + random.int(255)) % 256;
      later(() => {
        state.tiles[index] = value;
      });
    },
  };
}
