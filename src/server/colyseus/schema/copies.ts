/** State classes from a CommonJS package bring their own copy of @colyseus/schema to an ESM server. */
import { createRequire } from "node:module";
import { type HostObject, schema } from "./instances.js";

/** The `Schema` that a class descends from. */
export function baseOf(schemaClass: HostObject): HostObject {
  let base = schemaClass;
  while (Object.getPrototypeOf(base).prototype?.setDirty) base = Object.getPrototypeOf(base);
  return base;
}

const copies = new WeakMap<object, HostObject>([[schema.Schema, schema]]);

/** The exports of the copy that a class belongs to. Node lists only what was required, so ours stands in for any other. */
export function copyOf(schemaClass: HostObject): HostObject {
  const base = baseOf(schemaClass);
  if (!copies.has(base)) {
    const required = Object.entries(createRequire(process.execPath).cache);
    const found = required.find(
      ([path, module]) =>
        path.includes("schema") && module?.loaded && module.exports?.StateView && module.exports.Schema === base,
    );
    copies.set(base, found?.[1]?.exports ?? schema);
  }
  return copies.get(base);
}
