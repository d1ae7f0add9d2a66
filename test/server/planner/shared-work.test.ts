/** Counts calls of the encoders: what clients get alike must be encoded once, whatever their number and the options. */
import assert from "node:assert/strict";
import { interestOf } from "colyseus-interest/client";
import { TestRoom } from "colyseus-interest/testing";
import { seeded } from "../../../bench/random.js";
import { define, LINE, make, schema, sdk } from "../../support/schemas.js";

const Gear = define("Gear", { name: "string", wear: "uint8" });
const Unit = define("Unit", {
  x: "float32",
  y: "float32",
  floor: "uint8",
  anim: "string",
  gear: Gear,
  buffs: { array: "uint8" },
});
const State = define("State", { units: { map: Unit }, clock: "uint32", chat: { array: "string" } });

const TIERS = [{ within: 15, every: 1 }, { within: 30, every: 2 }, { every: 4 }];
const SETUPS = {
  "no options": {},
  tiers: { tiers: TIERS },
  "a budget": { bytesPerTick: 200 },
  sizes: { units: { size: (unit) => 3 * unit.floor } },
  layers: { units: { layer: "floor" } },
  "all of those": { tiers: TIERS, bytesPerTick: 200, teleport: {}, units: { size: 2, layer: "floor" } },
  ...(LINE === "0.18" && { datagrams: { datagrams: {} } }),
};

/** Notes what each call of an encoder was for. Nothing public shows this, so it reaches into the serializer. */
function watchEncoders({ wires: [{ encoder, records }] }, wire) {
  const calls = { deltas: [], entries: [], records: [] };
  const ids = new Map();
  const idOf = (object) => ids.get(object) ?? ids.set(object, ids.size).get(object);
  const watch = (owner, method, list, describe) => {
    const original = owner[method];
    owner[method] = function (...args) {
      list.push(`${method} ${describe(...args)}`);
      return original.apply(this, args);
    };
  };
  watch(encoder.deltaWriter, "encode", calls.deltas, (slot, baseline) => `${slot} ${baseline}`);
  // A record for clients that lag is one of its own: it is merged, and leaves the entity's own strings to other records.
  let form = "";
  const { encodeMissed } = records;
  records.encodeMissed = (journal) => {
    form = "missed";
    const run = encodeMissed.call(records, journal);
    form = "";
    return run;
  };
  // A record that also places the entity's numbers among its callbacks is another record.
  watch(
    encoder,
    "writeRecord",
    calls.records,
    (_out, { holder, journal, changes }) => `${idOf(holder)} ${idOf(journal)} ${changes.length} ${form}`,
  );
  if (wire === "compact") watch(encoder.records, "writeEntry", calls.entries, (_out, entity) => idOf(entity));
  // What has no ids yet is priced from a draft.
  else watch(encoder.records, "writeSnapshot", calls.entries, (node) => `${idOf(node)} ${!!encoder.ids.drafted}`);
  if (wire === "compact") watch(encoder, "writeAbsolutes", calls.entries, (_out, slot) => slot);
  return calls;
}

/** Plays one game with `copies` clients at each of six places, and returns the calls of each patch. */
function play(copies, wire, { units: collection, ...options }) {
  const random = seeded(1);
  const state = make(State, { units: new schema.MapSchema(), chat: new schema.ArraySchema() });
  const spawn = (key) => {
    const values = { x: random.int(100), y: random.int(100), floor: random.int(2), anim: "idle" };
    const gear = make(Gear, { name: "axe", wear: 0 });
    state.units.set(key, make(Unit, { ...values, gear, buffs: new schema.ArraySchema(1) }));
  };
  for (let i = 0; i < 40; i++) spawn(`u${i}`);
  const collections = { units: { precision: { x: 0.1, y: 0.1 }, ...collection } };
  const room = new TestRoom({ sdk, state, wire, radius: 45, teleport: false, collections, ...options });
  for (let i = 0; i < 6 * copies; i++) {
    const onJoin = ({ client }) => room.interest.viewer(client).follow(state.units.get(`u${i % 6}`));
    const client = room.join(`c${i}`, { onJoin });
    if (options.datagrams) interestOf(client.room);
  }
  const calls = watchEncoders(room.interest.current.pipeline, wire);
  return Array.from({ length: 24 }, (_, patch) => {
    for (const unit of state.units.values()) {
      if (random.chance(0.7)) Object.assign(unit, { x: unit.x + random.int(7) - 3, y: unit.y + 1 });
      if (random.chance(0.1)) unit.anim = `run${patch}`;
      if (random.chance(0.1)) unit.gear.wear++;
      if (random.chance(0.05)) unit.buffs.push(patch);
    }
    spawn(`u${6 + random.int(40)}`);
    state.clock = patch;
    state.chat.push(`line ${patch}`);
    room.patch();
    return Object.fromEntries(Object.entries(calls).map(([kind, list]) => [kind, list.splice(0)]));
  });
}

describe("encoding is shared", () => {
  for (const wire of ["compact", "schema"]) {
    for (const [name, setup] of Object.entries(SETUPS)) {
      if (setup.datagrams && wire === "schema") continue;
      it(`${wire}, ${name}: each delta, entry and record is encoded once per patch and baseline`, () => {
        const [few, many] = [play(1, wire, setup), play(5, wire, setup)];
        for (const kind of ["deltas", "entries", "records"]) {
          const counts = (patches) => patches.map((patch) => patch[kind].length);
          assert.ok(counts(few).filter(Boolean).length > 12, `Too few ${kind} were counted.`);
          assert.deepEqual(counts(many), counts(few), `Five times the clients took more ${kind}.`);
          for (const patch of many) assert.deepEqual(patch[kind], [...new Set(patch[kind])]);
        }
      });
    }
  }
});
