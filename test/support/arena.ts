import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { TestRoom } from "colyseus-interest/testing";
import { silently } from "./console.js";
import { define, fieldsOf, kindOf, make, newCollection, schema, sdk } from "./schemas.js";

/** With the radius of `open`, which is 10, an entity at this x is out of range of the origin. */
export const FAR = 1000;
export const XY = { x: "number", y: "number" };

/** colyseus.js may come with a copy of @colyseus/schema of its own. */
const nestedCopy = new URL(
  "../../node_modules/@colyseus/schema/build/esm/index.mjs",
  import.meta.resolve("@colyseus/sdk"),
);
export const clientSchema = existsSync(nestedCopy) ? await import(nestedCopy.href) : schema;

/** A test that fails if anything is logged, since that is how the stock decoder reports damage. */
export function quietly(title, body) {
  it(title, () => silently(body));
}

/** Runs a suite on each wire. It gets `open(state, options)`, which filters `units` within 10, with no expansion. */
export function onBothWires(title, suite) {
  for (const wire of ["compact", "schema"]) {
    const open = (state, options) =>
      new TestRoom({ sdk, state, wire, radius: 10, teleport: false, collections: { units: {} }, ...options });
    describe(`${title} (${wire} wire)`, () => suite(open, wire));
  }
}

/** Like `make`, with an empty collection in each collection field that has no value. */
export function build(Class, values = {}) {
  const instance = make(Class, values);
  for (const { name, type } of fieldsOf(instance)) {
    if (!["primitive", "ref"].includes(kindOf(type))) instance[name] ??= newCollection(kindOf(type));
  }
  return instance;
}

export function stateWith(fields) {
  return build(define("State", fields));
}

/** Stores a new entity in a map, and returns it. */
export function put(map, key, Class, values = {}) {
  map.set(key, build(Class, { x: 0, y: 0, ...values }));
  return map.get(key);
}

/** Joins a client that has no entity and looks from a point. */
export function joinAt(room, sessionId, x = 0, options = {}) {
  const onJoin = ({ client }) => {
    room.interest.viewer(client).follow({ x, y: 0 });
    options.onJoin?.(client);
  };
  return room.join(sessionId, { ...options, onJoin });
}

export function viewerOf(room, { client }) {
  return room.interest.viewer(client);
}

export function keysOf(map) {
  return [...(map?.keys() ?? [])].sort();
}

export function namesOf(collection) {
  return [...(collection?.values() ?? [])].map((item) => item.name);
}

export function bytesOf({ frames }) {
  return frames.reduce((sum, frame) => sum + frame.length, 0);
}

/** Looks for ASCII text with a space in it, at any bit offset: the compact wire packs it into 7 bits a character. */
export function holdsText({ frames }, text) {
  const bitsOf = (bytes, width) =>
    Array.from(bytes, (byte) => byte.toString(2).padStart(width, "0"))
      .reverse()
      .join("");
  return frames.some((frame) => [7, 8].some((width) => bitsOf(frame, 8).includes(bitsOf(Buffer.from(text), width))));
}

/** Returns a function that takes the callbacks fired since its last call, as "+name" and "-name". */
export function watch({ room, state }, field = "units", immediate = false) {
  const events = [];
  const callbacks = sdk.getStateCallbacks(room)(state)[field];
  callbacks.onAdd((item, key) => events.push(`+${item.name ?? key}`), immediate);
  callbacks.onRemove((item, key) => events.push(`-${item.name ?? key}`));
  return () => events.splice(0);
}

export function assertClose(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}

/** The setters of schema 3 and 4 print a line for each NaN. */
export function withoutChatter(action) {
  const { log } = console;
  console.log = () => {};
  try {
    action();
  } finally {
    console.log = log;
  }
}
