import type { MapSchema, Schema } from "@colyseus/schema";
import { type InterestOptions, InterestSerializer } from "colyseus-interest";
import type { Monster, Player, WorldState } from "./state.js";

type Options = InterestOptions<WorldState>;

export const accepted: Options["collections"][] = [
  { players: {}, "world.items": {}, "boards.*.pieces": { position: ["x", "y", "z"] } },
  { players: { precision: { x: 0.01, heading: { angleBits: 8 } }, layer: "team", size: (player) => player.heading } },
  { monsters: { position: ["position.x", "position.z"], precision: { "position.x": 0.1 }, layer: "floor" } },
  { monsters: { position: ({ position }) => [position.x, position.z], priority: (monster) => monster.floor } },
];

export const rejected: Options["collections"][] = [
  // @ts-expect-error: no such collection
  { playres: {} },
  // @ts-expect-error: no such nested collection
  { "world.itmes": {} },
  // @ts-expect-error: the wildcard is missing
  { "boards.pieces": {} },
  // @ts-expect-error: it holds numbers
  { scores: {} },
  // @ts-expect-error: it is one instance
  { leader: {} },
  // @ts-expect-error: no such field
  { players: { position: ["x", "z"] } },
  // @ts-expect-error: not a number
  { players: { position: ["x", "team"] } },
  // @ts-expect-error: too few coordinates
  { players: { position: ["x"] } },
  // @ts-expect-error: no such nested field
  { monsters: { position: ["position.x", "position.w"] } },
  // @ts-expect-error: a field of another collection
  { monsters: { precision: { heading: 0.1 } } },
  // @ts-expect-error: not a number
  { players: { precision: { team: 1 } } },
  // @ts-expect-error: a property of the collection, not a field
  { players: { precision: { "scores.length": 1 } } },
  // @ts-expect-error: no such field
  { players: { layer: "floor" } },
  // @ts-expect-error: the function gets a Monster
  { monsters: { size: (monster) => monster.heading } },
];

export const cones: Options["fieldOfView"][] = [
  { angle: 2, heading: "heading" },
  // @ts-expect-error: no entity has this field
  { angle: 2, heading: "yaw" },
];

// @ts-expect-error: the radius is required
new InterestSerializer<WorldState>({ collections: { players: {} } });
// @ts-expect-error: no such wire
new InterestSerializer<WorldState>({ radius: 1, collections: { players: {} }, wire: "json" });

// Without a state type, any path goes.
new InterestSerializer({ radius: 1, collections: { "any.path": { position: ["a", "b"] } } });

// A union offers the fields of each subclass.
new InterestSerializer<Schema & { things: MapSchema<Player | Monster> }>({
  radius: 1,
  collections: { things: { precision: { x: 1, "position.x": 1 } } },
});
