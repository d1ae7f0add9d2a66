import * as schemaModule from "@colyseus/schema";
import * as sdkModule from "@colyseus/sdk";

export const schema = schemaModule;
export const sdk = sdkModule;
export const LINE = process.env.COLYSEUS_LINE ?? "0.18";

const loadedLine = schema.$values ? "0.18" : schema.$refId ? "0.17" : "0.16";
if (loadedLine !== LINE) throw new Error(`The tests were to run on Colyseus ${LINE}, but ${loadedLine} was loaded.`);

/** A field is a type, or `{ type, view: tag }`. */
export function addFields(Class, fields) {
  for (const [name, field] of Object.entries(fields)) {
    schema.type(field.type ?? field)(Class.prototype, name);
    if (field.view !== undefined) schema.view(field.view === true ? undefined : field.view)(Class.prototype, name);
  }
  return Class;
}

/** Declares a class the way decorators do, which works on every line. */
export function define(name, fields, Base = schema.Schema) {
  const Class = { [name]: class extends Base {} }[name];
  return addFields(Class, fields);
}

export function make(Class, values = {}) {
  return Object.assign(new Class(), values);
}

export function fieldsOf(instance) {
  const metadata = instance.constructor[Symbol.metadata];
  const fields = [];
  for (let index = 0; metadata[index]; index++) if (!metadata[index].deprecated) fields.push(metadata[index]);
  return fields;
}

export function kindOf(type) {
  if (typeof type === "string" || type.quantized) return "primitive";
  return typeof type === "function" ? "ref" : Object.keys(type)[0];
}

export function newCollection(kind) {
  const classes = {
    map: schema.MapSchema,
    array: schema.ArraySchema,
    set: schema.SetSchema,
    collection: schema.CollectionSchema,
    stream: schema.StreamSchema,
  };
  return new classes[kind]();
}

const scratch = Buffer.alloc(4096);

/** What the stock codec makes of a primitive. */
export function stockValue(type, value) {
  if (value === undefined || value === null) return undefined;
  if (type.quantized) return value;
  const bytes = value.length > 1000 ? Buffer.alloc(32 + 4 * value.length) : scratch;
  schema.encode[type](bytes, value, { offset: 0 });
  return schema.decode[type](bytes, { offset: 0 });
}
