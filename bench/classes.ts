/** Makes state classes at run time, in a way that all Colyseus lines accept. */
import * as schemaModule from "@colyseus/schema";

/** Colyseus' types differ between the lines that the benchmark runs on. */
// biome-ignore lint/suspicious/noExplicitAny: this is the host boundary
export type Host = any;

export const schema: Host = schemaModule;

/** The `@view` tag of fields that only an entity's owner gets. */
export const OWNER = 1;

/** What `@type()` takes, by field name. */
export type Fields = Record<string, Host>;

export interface Kit {
  /** `fields` gets the new class, so that a field can refer to it. `views` has the tag, if any, of `@view` fields. */
  define(fields: (self: Host) => Fields, views?: Record<string, number | undefined>): Host;
  map(): Host;
  array(): Host;
}

export const SCHEMA_KIT: Kit = {
  define(fields, views = {}) {
    class Defined extends schemaModule.Schema {}
    for (const [name, type] of Object.entries(fields(Defined))) {
      schema.type(type)(Defined.prototype, name);
      if (name in views) schema.view(views[name])(Defined.prototype, name);
    }
    return Defined;
  },
  map: () => new schema.MapSchema(),
  array: () => new schema.ArraySchema(),
};

/** The same state without Colyseus, as the truth that clients are checked against. */
export const PLAIN_KIT: Kit = { define: () => class {}, map: () => new Map(), array: () => [] };

export function make(Class: Host, values: object): Host {
  return Object.assign(new Class(), values);
}
