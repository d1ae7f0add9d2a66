import { type SchemaType, schema, t } from "@colyseus/schema";
import type { InterestOptions } from "colyseus-interest";

const Vector = schema({ x: t.float32(), z: t.float32() }, "Vector");
const Ship = schema(
  { position: t.ref(Vector), heading: t.angle(), fuel: t.number().optional(), name: t.string() },
  "Ship",
);
const Sector = schema({ rocks: t.array(Vector) }, "Sector");
const Space = schema(
  { ships: t.map(Ship), dust: t.stream(Vector), sectors: t.map(Sector), log: t.array("string") },
  "Space",
);

type Collections = InterestOptions<SchemaType<typeof Space>>["collections"];

export const accepted: Collections[] = [
  { ships: { position: ["position.x", "position.z"], precision: { fuel: 1 }, layer: "name" } },
  { ships: { position: ({ position }) => [position.x, position.z] } },
  { dust: { position: ["x", "z"] }, "sectors.*.rocks": { position: ["x", "z"] } },
];

export const rejected: Collections[] = [
  // @ts-expect-error: no such collection
  { shps: {} },
  // @ts-expect-error: it holds strings
  { log: {} },
  // @ts-expect-error: no such nested collection
  { "sectors.*.ships": {} },
  // @ts-expect-error: no such nested field
  { ships: { position: ["position.x", "position.y"] } },
  // @ts-expect-error: not a number
  { ships: { precision: { name: 1 } } },
  // @ts-expect-error: no such field
  { dust: { position: ["x", "y"] } },
];
