import { NAME } from "../wire/protocol.js";
import type { ClassInfo, FieldInfo } from "../wire/table.js";

/** An object of the SDK's or of its copy of @colyseus/schema. */
// biome-ignore lint/suspicious/noExplicitAny: this is the host boundary
export type SdkObject = any;

/** A failure whose message is complete, unlike those of the bit reader. */
export class DecodeError extends Error {
  constructor(message: string) {
    super(`${NAME}: ${message}`);
  }
}

function signature({ name, type, child, quantized }: FieldInfo): string {
  const detail = quantized ? [quantized.min, quantized.range, quantized.span] : typeof child === "string" ? child : "";
  return `${name}: ${type} ${detail}`.trim();
}

/** Describes a client class's fields as the table does, with the classes that they refer to. */
function describe(schemaClass: SdkObject): { signature: string; child: unknown }[] {
  const metadata = schemaClass[(Symbol as SdkObject).metadata] ?? {};
  const fields = [];
  for (let index = 0; metadata[index]; index++) {
    const { name, type } = metadata[index];
    const [kind, child] =
      typeof type === "object" ? Object.entries(type)[0] : typeof type === "string" ? [type] : ["ref", type];
    fields.push({ signature: signature({ name, type: kind, child, quantized: type.quantized }), child });
  }
  return fields;
}

/**
 * Finds the client's class for each of the server's. With a root class passed to `join`, the client numbers
 * its classes by itself, and may have loaded them in another order or lack some subclasses.
 */
export class ClassMatch {
  readonly typeIds: number[] = [];
  private readonly own: [schemaClass: SdkObject, id: number][];

  constructor(
    private readonly classes: readonly ClassInfo[],
    decoder: SdkObject,
  ) {
    this.own = [...decoder.context.schemas];
    this.bind(0, decoder.state.constructor);
  }

  require(classId: number): void {
    if (this.typeIds[classId] !== undefined) return;
    const { name, base, fields } = this.classes[classId];
    // Declared classes are bound already, so this is a subclass.
    this.require(base as number);
    const baseClass = this.own.find(([, id]) => id === this.typeIds[base as number])?.[0];
    const expected = fields.map(signature).join();
    const fits = this.own.filter(
      ([candidate]) =>
        Object.getPrototypeOf(candidate) === baseClass &&
        describe(candidate)
          .map((field) => field.signature)
          .join() === expected,
    );
    const match =
      fits.find(([candidate]) => candidate.name === name) ?? fits.find(([, id]) => id === classId) ?? fits[0];
    if (!match) {
      throw new DecodeError(
        `the client has no class like the server's ${name} (${expected}). Import it, or join without a root class.`,
      );
    }
    this.bind(classId, match[0]);
  }

  private bind(classId: number, schemaClass: SdkObject): void {
    const { name, fields } = this.classes[classId];
    const id = this.own.find(([candidate]) => candidate === schemaClass)?.[1];
    const mismatch = (detail: string): Error =>
      new DecodeError(`the client's classes differ from the server's: ${detail}. Rebuild or reload the client.`);
    if (id === undefined || (this.typeIds[classId] ?? id) !== id)
      throw mismatch(`${name} is not one class on the client`);
    if (this.typeIds[classId] === id) return;
    this.typeIds[classId] = id;
    const own = describe(schemaClass);
    fields.forEach((field, index) => {
      if (own[index]?.signature !== signature(field)) {
        throw mismatch(
          `field ${index} of ${name} is "${signature(field)}" there and "${own[index]?.signature ?? "missing"}" here`,
        );
      }
      if (typeof field.child === "number") this.bind(field.child, own[index].child);
    });
  }
}
