/** Makes the plugin's own code throw at a random call. It knows no phase by name, so it reaches any that is added. */
import { readFileSync } from "node:fs";

const bundle = readFileSync(new URL(import.meta.resolve("colyseus-interest")), "utf8");
export const SABOTAGE = "sabotage";
/** The fuse cannot be inside what catches its error. */
const CATCHERS = ["InterestSerializer", "Supervisor", "Retries", "Reporter"];

const isOurs = new WeakMap();
const originals = new Map();
let callsLeft = Infinity;
let calls = 0;
let hasThrown = false;
/** The classes in which it has thrown. */
export const hitClasses = new Set();

function wrap(prototype) {
  if (originals.has(prototype) || CATCHERS.includes(prototype.constructor.name)) return;
  const methods = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(
    ([name, { value }]) => name !== "constructor" && typeof value === "function",
  );
  originals.set(prototype, methods);
  const count = () => {
    calls++;
    if (callsLeft-- !== 0) return;
    hasThrown = true;
    hitClasses.add(prototype.constructor.name);
    throw new Error(SABOTAGE);
  };
  for (const [name, { value }] of methods) {
    prototype[name] = function (...args) {
      count();
      const result = value.apply(this, args);
      count();
      return result;
    };
  }
}

/** Finds the plugin's classes from the objects that a serializer holds. */
export function wrapClassesOf(serializer) {
  const objects = new Set([serializer]);
  for (const object of objects) {
    const isPlain = Array.isArray(object) || object instanceof Set || object instanceof Map;
    const { constructor: Class } = object;
    if (Class && !isOurs.has(Class)) isOurs.set(Class, bundle.includes(String(Class)) && /^class/.test(Class));
    if (!isPlain && !isOurs.get(Class)) continue;
    for (let own = Class; isOurs.get(own); own = Object.getPrototypeOf(own)) wrap(own.prototype);
    for (const value of isPlain ? object.values() : Object.values(object)) {
      if (typeof value === "object" && value) objects.add(value);
    }
  }
}

export function restoreClasses() {
  for (const [prototype, methods] of originals) Object.defineProperties(prototype, Object.fromEntries(methods));
  originals.clear();
}

/** Runs `action`, in which the call with this number throws. Returns whether it did, and how many there were. */
export function throwAt(call, action) {
  [callsLeft, calls, hasThrown] = [call, 0, false];
  try {
    action();
  } finally {
    callsLeft = Infinity;
  }
  return { hasThrown, calls };
}
