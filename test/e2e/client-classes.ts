import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { fieldsOf, LINE } from "../support/schemas.js";
import { Monster, Player, World } from "./arena.js";

/**
 * The game's classes as a client has them. colyseus.js is installed with a copy of @colyseus/schema of its own,
 * and on schema 3 `listen` never fires for another copy's classes, with any serializer.
 */
export async function clientClasses() {
  if (LINE !== "0.16") return { Monster, Player, World };
  const commonJsBuild = createRequire(import.meta.resolve("@colyseus/sdk")).resolve("@colyseus/schema");
  const { Schema, type } = await import(new URL("../esm/index.mjs", pathToFileURL(commonJsBuild)).href);
  const copies = {};
  for (const Original of [Monster, Player, World]) {
    class Copy extends Schema {}
    for (const field of fieldsOf(new Original())) {
      type(field.type.map ? { map: copies[field.type.map.name] } : field.type)(Copy.prototype, field.name);
    }
    copies[Original.name] = Copy;
  }
  return copies;
}
