/** The random part of a run: a schema, options, and a list of operations. */
import fc from "fast-check";
import { LINE } from "../../support/schemas.js";

const PRIMITIVES = [
  ..."string number boolean int8 uint8 int16 uint16 int32 uint32".split(" "),
  ..."int64 uint64 float32 float64 bigint64 biguint64".split(" "),
];

const field = fc.record({
  kind: fc.constantFrom("primitive", "primitive", "primitive", "ref", "map", "array", "array", "set", "collection"),
  /** For collections: instances or primitives. */
  holdsInstances: fc.boolean(),
  primitive: fc.constantFrom(...PRIMITIVES),
  view: fc.constantFrom(undefined, undefined, undefined, undefined, true, 1, 2),
});
const fields = fc.array(field, { maxLength: 5 });

const schemaPlan = fc.record({
  root: fields,
  entity: fields,
  subclass: fields,
  item: fields,
  containers: fc.array(fc.constantFrom("map", "map", "array", "set", ...(LINE === "0.18" ? ["stream"] : [])), {
    minLength: 1,
    maxLength: 2,
  }),
  positionType: fc.constantFrom("float32", "number", "float64"),
  position: fc.constantFrom("flat", "flat", "nested", "function"),
  hasDepth: fc.boolean(),
  hasPrecision: fc.boolean(),
  /** Whether the first filtered collection has `@view()`. */
  isGuarded: fc.constantFrom(false, false, true),
});

const maybe = (value) => fc.constantFrom(undefined, value);

const sightRules = fc.record({
  size: maybe(true),
  layer: maybe(true),
  visible: maybe(true),
  fieldOfView: maybe(true),
  lineOfSight: maybe(true),
});

const delays = fc.record({
  teleport: maybe({ ticks: 4 }),
  tiers: maybe([{ within: 8, every: 1 }, { within: 14, every: 2 }, { every: 5 }]),
  bytesPerTick: fc.constantFrom(undefined, undefined, 40, 150),
  scanEvery: maybe({ learn: 2, forget: 3 }),
});

const lossyLink = fc.record({
  loss: fc.constantFrom(0, 0.1, 0.3, 0.5),
  maxDelay: fc.constantFrom(0, 2, 6),
  packetBytes: fc.constantFrom(64, 1024),
});

export const MEAN_OPERATIONS = 125;
/** Without a bias, which would make most games too short to get anywhere. */
const operations = fc.noBias(fc.array(fc.noShrink(fc.integer()), { maxLength: 2 * MEAN_OPERATIONS, size: "max" }));

const none = fc.constant(undefined);

/** Each operation is the seed from which the game draws what to do. */
export function plans({ wire = "compact", rules = false, delayed = false, datagrams = false }) {
  return fc.record({
    wire: fc.constant(wire),
    schema: schemaPlan,
    timed: LINE === "0.18" ? fc.boolean() : fc.constant(false),
    rules: rules ? sightRules : none,
    delays: delayed ? delays : none,
    link: datagrams ? lossyLink : none,
    operations,
  });
}
