/** The game's own data on its way to another zone. It is a structured clone, in which entities keep their identity. */
import { treeOf } from "../../server/colyseus/schema/instances.js";
import type { Residents } from "../residents.js";

const UID = "$interestEntity";

/** Copies the containers of a value. `replace` returns what stands for an object, or the object itself. */
function rebuild(root: unknown, replace: (value: object) => unknown): unknown {
  const copies = new Map<object, unknown>();
  const visit = (given: unknown): unknown => {
    if (typeof given !== "object" || given === null) return given;
    if (copies.has(given)) return copies.get(given);
    const value = replace(given);
    if (value !== given) return value;
    if (given instanceof Map) {
      const map = new Map();
      copies.set(given, map);
      for (const [key, item] of given) map.set(visit(key), visit(item));
    } else if (given instanceof Set) {
      const set = new Set();
      copies.set(given, set);
      for (const item of given) set.add(visit(item));
    } else if (Array.isArray(given) || Object.prototype.toString.call(given) === "[object Object]") {
      const copy = Array.isArray(given) ? [] : {};
      copies.set(given, copy);
      // A plain assignment would take a client's key "__proto__" for the prototype.
      for (const [key, item] of Object.entries(given))
        Object.defineProperty(copy, key, { value: visit(item), enumerable: true, writable: true, configurable: true });
    }
    return copies.get(given) ?? given;
  };
  return visit(root);
}

export function freeze(payload: unknown, residents: Residents): unknown {
  return rebuild(payload, (value) => {
    if (!treeOf(value)) return value;
    const uid = residents.of(value)?.uid;
    return uid ? { [UID]: uid } : (value as { toJSON(): unknown }).toJSON();
  });
}

/** An entity that this zone does not have is `undefined`. */
export function thaw(payload: unknown, residents: Residents): unknown {
  return rebuild(payload, (value) => (UID in value ? residents.find(value[UID] as string)?.instance : value));
}
