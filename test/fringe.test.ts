import assert from "node:assert/strict";
import { TestRoom } from "colyseus-interest/testing";
import { seeded } from "../bench/random.js";
import { define, make, schema, sdk } from "./support/schemas.js";

const Walker = define("Walker", { x: "float64", y: "float64", size: "float32", floor: "uint8" });
const Park = define("Park", { walkers: { map: Walker }, towers: { map: Walker } });
const SIDE = 260;

describe("slow movement, for which only the edge of a view is looked at", () => {
  for (const box of [undefined, { width: 120, height: 60 }]) {
    it(`gives what brute force gives, with ${box ? "a box" : "a circle"}, sizes, layers and an own radius`, () => {
      const random = seeded(5);
      const state = make(Park, { walkers: new schema.MapSchema(), towers: new schema.MapSchema() });
      const place = () => ({ x: random.between(0, SIDE), y: random.between(0, SIDE), floor: random.int(2) });
      const spawn = (collection, key) => collection.set(key, make(Walker, { ...place(), size: random.int(3) }));
      for (let i = 0; i < 300; i++) spawn(i % 10 === 9 ? state.towers : state.walkers, `e${i}`);
      const shared = { size: (entity) => entity.size, layer: "floor" };
      const collections = { walkers: shared, towers: { ...shared, radius: 100 } };
      const room = new TestRoom({ sdk, state, radius: 50, teleport: false, collections });
      const onJoin = ({ client }) => Object.assign(room.interest.viewer(client), { box });
      const clients = ["e0", "e1", "e2", "e3", "e4", "e5"].map((id) => room.join(id, { onJoin }));
      const headings = new Map();

      const reaches = (own, entity, scale) => {
        const [dx, dy] = [Math.abs(entity.x - own.x), Math.abs(entity.y - own.y)];
        const outside = box
          ? Math.hypot(Math.max(0, dx - (box.width / 2) * scale), Math.max(0, dy - (box.height / 2) * scale))
          : Math.hypot(dx, dy) - 50 * scale;
        return entity.floor === own.floor && outside <= entity.size;
      };
      const expectedOf = ({ sessionId, state: seen }, name, scale) =>
        [...state[name]]
          .filter(([key, entity]) => {
            const isKnown = seen[name].has(key) && !replaced.has(key);
            return reaches(state.walkers.get(sessionId), entity, isKnown ? 1.1 * scale : scale);
          })
          .map(([key]) => key)
          .sort();
      const replaced = new Set();

      for (let patch = 0; patch < 400; patch++) {
        for (const [key, entity] of [...state.walkers, ...state.towers]) {
          if (random.chance(0.03) || !headings.has(key)) headings.set(key, random.between(0, 7));
          entity.x += 0.4 * Math.cos(headings.get(key));
          entity.y += 0.4 * Math.sin(headings.get(key));
        }
        replaced.clear();
        const key = `e${10 * random.int(29) + 10}`;
        const events = [
          () => Object.assign(state.walkers.get(key), place()),
          () => Object.assign(state.walkers.get(key), { floor: random.int(2) }),
          () => Object.assign(state.walkers.get(key), { size: random.int(20) }),
          () => replaced.add(key) && spawn(state.walkers, key),
        ];
        if (random.chance(0.15)) random.pick(events)();
        const expected = clients.map((client) => [expectedOf(client, "walkers", 1), expectedOf(client, "towers", 2)]);
        room.patch();
        const actual = clients.map(({ state: seen }) =>
          [seen.walkers, seen.towers].map((map) => [...map.keys()].sort()),
        );
        assert.deepEqual(actual, expected, `in patch ${patch}`);
      }
    });
  }
});
