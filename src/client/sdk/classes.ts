import { NAME } from "../../protocol/constants.js";
import type { ClassInfo, FieldInfo } from "../../protocol/table.js";

/** An object of the SDK's or of its copy of @colyseus/schema. */
// biome-ignore lint/suspicious/noExplicitAny: this is the host boundary
export type SdkObject = any;

/** A failure whose message is complete, unlike those of the bit reader. */
export class DecodeError extends Error {
  /** `mayHeal` says that a new full state could mend it. */
  constructor(
    message: string,
    readonly mayHeal = false,
  ) {
    super(`${NAME}: ${message}`);
    // An ES5 build may have made a plain Error.
    Object.setPrototypeOf(this, DecodeError.prototype);
  }
}

/** The client's class for one of the server's. */
export interface ClientClass {
  readonly schemaClass: SdkObject;
  readonly typeId: number;
  /** The client's index for each of the server's fields. One that it lacks, or has deprecated, has none. */
  readonly indexes: readonly (number | undefined)[];
}

/** Minifiers hand out names up to this length, in an order of their own. */
const MINIFIED_LENGTH = 2;

function signature({ name, type, child, quantized }: FieldInfo): string {
  const detail = quantized ? [quantized.min, quantized.range, quantized.span] : typeof child === "string" ? child : "";
  return `${name}: ${type} ${detail}`.trim();
}

interface OwnField {
  signature: string;
  child: unknown;
  deprecated?: boolean;
}

/** Describes a client class's fields as the table does, with the classes that they refer to. */
function describe(schemaClass: SdkObject): OwnField[] {
  const metadata = schemaClass[(Symbol as SdkObject).metadata] ?? {};
  const fields: OwnField[] = [];
  for (let index = 0; metadata[index]; index++) {
    const { name, type, deprecated } = metadata[index];
    const [kind, child] =
      typeof type === "object" ? Object.entries(type)[0] : typeof type === "string" ? [type] : ["ref", type];
    fields.push({ signature: signature({ name, type: kind, child, quantized: type.quantized }), child, deprecated });
  }
  return fields;
}

function mismatch(detail: string): DecodeError {
  return new DecodeError(`the client's classes differ from the server's: ${detail}. Rebuild or reload the client.`);
}

/**
 * Finds the client's class for each of the server's. With a root class passed to `join`, the client numbers
 * its classes by itself. It may have loaded them in another order, lack subclasses, or lack the last fields of any.
 */
export function matchClasses(classes: readonly ClassInfo[], decoder: SdkObject): (classId: number) => ClientClass {
  const matches: (ClientClass | undefined)[] = [];
  const typeIds: Map<SdkObject, number> = decoder.context.schemas;
  let hasWarned = false;

  bind(0, decoder.state.constructor);
  return classOf;

  /** Throws if the client has no class for it. */
  function classOf(classId: number): ClientClass {
    if (matches[classId]) return matches[classId];
    const { name, base, fields } = classes[classId];
    // Declared classes are bound already, so this is a subclass.
    classOf(base as number);
    const schemaClass = find(classId, base as number);
    if (!schemaClass) {
      throw new DecodeError(
        `the client has no class like the server's ${name} (${fields.map(signature).join()}). ` +
          "Import it, or join without a root class.",
      );
    }
    bind(classId, schemaClass);
    return classOf(classId);
  }

  /** Pairs off all subclasses of a base, by the strongest evidence first, since several may have the same fields. */
  function find(classId: number, base: number): SdkObject {
    const baseClass = matches[base]?.schemaClass;
    const siblings = classes.map((_, id) => id).filter((id) => classes[id]?.base === base);
    const candidates = Array.from(typeIds.keys()).filter((own) => Object.getPrototypeOf(own) === baseClass);
    const fits = (id: number, own: SdkObject): boolean => align(id, own) !== undefined;
    const isSameSize = (id: number, own: SdkObject): boolean =>
      classes[id].fields.length - classes[base].fields.length === describe(own).length - describe(baseClass).length;
    const isSameName = (id: number, own: SdkObject): boolean =>
      own.name === classes[id].name &&
      own.name.length > MINIFIED_LENGTH &&
      classes.every((other, otherId) => otherId === id || other.name !== own.name);
    // Names mean something only if the builds kept them, which the classes that are matched by structure show.
    const hasRealNames = matches.some((match, id) => match && isSameName(id, match.schemaClass));
    const hasSameIds = candidates.every((own) => siblings.some((id) => id === typeIds.get(own) && fits(id, own)));
    const evidence: ((id: number, own: SdkObject) => boolean)[] = [
      (id, own) => matches[id]?.schemaClass === own,
      (id, own) => hasRealNames && isSameName(id, own),
      (id, own) => hasSameIds && id === typeIds.get(own),
      isSameSize,
      () => true,
    ];

    const pairs = new Map<number, SdkObject>();
    let free = candidates;
    for (const agrees of evidence) {
      for (const id of siblings) {
        const own = !pairs.has(id) && free.find((candidate) => agrees(id, candidate) && fits(id, candidate));
        if (!own) continue;
        pairs.set(id, own);
        free = free.filter((candidate) => candidate !== own);
      }
    }
    return pairs.get(classId) ?? candidates.find((own) => isSameSize(classId, own) && fits(classId, own));
  }

  /** Returns the client's index for each field, or nothing if the two disagree on a field that both have. */
  function align(classId: number, schemaClass: SdkObject): (number | undefined)[] | undefined {
    const { base, fields } = classes[classId];
    const own = describe(schemaClass);
    const extend = (inherited: (number | undefined)[], start: number): (number | undefined)[] | undefined => {
      const rest = fields.slice(inherited.length);
      if (rest.some((field, i) => start + i < own.length && own[start + i].signature !== signature(field))) return;
      return inherited.concat(rest.map((_, i) => (start + i < own.length ? start + i : undefined)));
    };
    const flat = extend([], 0);
    if (flat || base === undefined) return flat;
    // A field appended to a base class moves those of its subclasses along.
    const parent = Object.getPrototypeOf(schemaClass);
    const inherited = parent && align(base, parent);
    return inherited && extend(inherited, describe(parent).length);
  }

  function bind(classId: number, schemaClass: SdkObject): void {
    const { name, fields } = classes[classId];
    const typeId = typeIds.get(schemaClass);
    if (typeId === undefined || (matches[classId]?.typeId ?? typeId) !== typeId) {
      throw mismatch(`${name} is not one class on the client`);
    }
    if (matches[classId]) return;
    const own = describe(schemaClass);
    const indexes = align(classId, schemaClass);
    if (!indexes) {
      const at = fields.findIndex((field, index) => own[index].signature !== signature(field));
      throw mismatch(`field ${at} of ${name} is "${signature(fields[at])}" there and "${own[at].signature}" here`);
    }
    // Reading a deprecated field throws.
    const usable = indexes.map((index) => (own[index as number]?.deprecated ? undefined : index));
    matches[classId] = { schemaClass, typeId, indexes: usable };
    fields.forEach((field, at) => {
      const index = indexes[at];
      if (index !== undefined) {
        if (typeof field.child === "number" && usable[at] === index) bind(field.child, own[index].child);
      } else if (!hasWarned) {
        hasWarned = true;
        console.warn(
          `${NAME}: this client lacks the server's ${name}.${field.name}, and skips it. Rebuild the client.`,
        );
      }
    });
  }
}
