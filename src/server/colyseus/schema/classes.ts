import { storageOf } from "../../../protocol/scalar.js";
import { type ClassInfo, COLLECTION_TYPES, type FieldInfo } from "../../../protocol/table.js";
import { failure, type Reporter } from "../../model/report.js";
import { copyOf } from "./copies.js";
import { customEncoders, type HostObject } from "./instances.js";

// Schema supplies this symbol on runtimes that lack it.
export const METADATA: symbol = (Symbol as HostObject).metadata;

export function fieldsOf(schemaClass: HostObject): HostObject[] {
  const metadata = schemaClass[METADATA];
  const last: number = metadata?.["~__numFields"] ?? -1;
  return Array.from({ length: last + 1 }, (_, index) => metadata[index]);
}

/** Whether the compiler has put plain properties over all of the accessors that track an instance's changes. */
export function hasShadowedFields(instance: HostObject): boolean {
  const fields = fieldsOf(instance.constructor);
  return fields.length > 0 && fields.every(({ name }) => Object.getOwnPropertyDescriptor(instance, name)?.writable);
}

/** `schema()` calls a class "klass" unless it is given a name. */
function isNamed({ name }: HostObject): boolean {
  return name !== "" && name !== "klass";
}

/** By id. A class with no name of its own gets its shortest path as well, as in "Schema(players.*.pet)". */
function namesOf(ids: ReadonlyMap<HostObject, number>): string[] {
  const classes = [...ids.keys()];
  const paths = new Map<HostObject, string>(classes.filter((own) => ids.get(own) === 0).map((root) => [root, "state"]));
  const prefixes = new Map<HostObject, string>([...paths.keys()].map((root) => [root, ""]));
  const reach = (schemaClass: HostObject, path: string, prefix: string): void => {
    if (!ids.has(schemaClass) || paths.has(schemaClass)) return;
    paths.set(schemaClass, path);
    prefixes.set(schemaClass, prefix);
  };
  for (const [schemaClass, prefix] of prefixes) {
    const fields = fieldsOf(schemaClass);
    for (const { name, type } of fields) {
      if (typeof type === "object") reach(Object.values(type)[0], prefix + name, `${prefix}${name}.*.`);
      else reach(type, prefix + name, `${prefix}${name}.`);
    }
    for (const subclass of classes.filter((other) => Object.getPrototypeOf(other) === schemaClass))
      reach(subclass, `${paths.get(schemaClass)} +${fieldsOf(subclass)[fields.length]?.name ?? ""}`, prefix);
  }
  const names: string[] = [];
  for (const [own, id] of ids) {
    const isUnique = isNamed(own) && classes.every((other) => other === own || other.name !== own.name);
    const nameAt = (place = `#${id}`): string => `${isNamed(own) ? own.name : "Schema"}(${place})`;
    names[id] = isUnique ? own.name : names.includes(nameAt(paths.get(own))) ? nameAt() : nameAt(paths.get(own));
  }
  return names;
}

/** The user's schema classes, by the ids that Colyseus gave them. */
export class Classes {
  readonly list: ClassInfo[] = [];
  private readonly byId: HostObject[] = [];
  private readonly ids: Map<unknown, number>;

  constructor(
    context: HostObject,
    private readonly reporter: Reporter,
  ) {
    this.ids = new Map(context.schemas);
    const names = namesOf(this.ids);
    for (const [schemaClass, id] of this.ids as Map<HostObject, number>) {
      const name = names[id];
      const fields = fieldsOf(schemaClass).map((field) => this.describe(name, field, copyOf(schemaClass).encode));
      this.byId[id] = schemaClass;
      this.list[id] = { name, base: this.ids.get(Object.getPrototypeOf(schemaClass)), fields };
    }
  }

  isA(instance: object, classId: number): boolean {
    return instance instanceof this.byId[classId];
  }

  nameOf({ constructor: own }: object): string {
    return this.list[this.ids.get(own) ?? -1]?.name ?? (isNamed(own) ? own.name : "Schema");
  }

  /** An unregistered subclass travels as its nearest registered ancestor, which is all that a client can build. */
  idOf(instance: HostObject, declared: number): number {
    const own = instance.constructor;
    let id = this.ids.get(own);
    if (id !== undefined) return id;
    for (let ancestor = own; ancestor && id === undefined; ancestor = Object.getPrototypeOf(ancestor)) {
      id = this.ids.get(ancestor);
    }
    id ??= declared;
    if (fieldsOf(own).length > this.list[id].fields.length) {
      this.reporter.once(
        `${isNamed(own) ? own.name : "a class"} was defined after the first room was created, so clients get it as ${this.list[id].name}. ` +
          "Import the class before the server starts.",
      );
    }
    return id;
  }

  private describe(className: string, field: HostObject, encoders: HostObject): FieldInfo {
    const info: FieldInfo = { name: field.name, type: field.type, tag: field.tag };
    const refuse = (what: string): Error =>
      failure(
        `${className}.${field.name} has ${what}, which cannot be sent. Use a primitive, a type registered with ` +
          "encode and decode functions, a Schema class, or a map, array, set, collection or stream of those.",
      );
    const leaf = (type: HostObject): number | string => {
      if (typeof type === "string" && (storageOf(type) !== undefined || encoders[type])) {
        customEncoders.set(type, encoders[type]);
        return type;
      }
      if (this.ids.has(type)) return this.ids.get(type) as number;
      throw refuse(typeof type === "string" ? `the unknown type "${type}"` : `the nested type ${JSON.stringify(type)}`);
    };

    if (field.deprecated) info.deprecated = true;
    if (field.patchOnly) info.delivery = "patchOnly";
    if (field.fullStateOnly) info.delivery = "fullStateOnly";
    if (typeof field.type === "string") {
      leaf(field.type);
    } else if (typeof field.type === "function") {
      info.type = "ref";
      info.child = leaf(field.type);
    } else if (field.type.quantized) {
      const { min, range, span, bits, wrap } = field.type.quantized;
      info.type = "quantized";
      info.quantized = { min, range, span, bits, wrap };
    } else {
      [info.type] = Object.keys(field.type);
      if (!COLLECTION_TYPES.includes(info.type)) throw refuse(`the custom collection type "${info.type}"`);
      info.child = leaf(field.type[info.type]);
      if (field.stream || info.type === "stream") info.stream = true;
    }
    return info;
  }
}
