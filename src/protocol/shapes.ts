/** The table's classes and field types, in the form that readers and writers loop over. */
import { Scalar, storageOf } from "./scalar.js";
import { type ClassInfo, COLLECTION_TYPES, type FieldInfo } from "./table.js";

export enum Kind {
  Scalar,
  Text,
  Custom,
  BigInt,
  /** Those from here on are nodes, and those before are primitive values. */
  Schema,
  Map,
  Array,
  Set,
}

/** What a field or a collection holds. */
export class ValueType {
  readonly kind: Kind = Kind.Custom;
  readonly name: string;
  readonly scalar: Scalar | undefined = undefined;
  /** The declared class of a `Schema`. */
  readonly classId: number = -1;
  /** The shape of a collection. */
  readonly shape: Shape | undefined = undefined;

  /** `index` is a field's, or -1 for the items of a collection. */
  constructor(
    readonly info: FieldInfo,
    readonly index: number,
    /** "Class.field". */
    readonly label: string,
  ) {
    const { type, child } = info;
    this.name = type;
    if (type === "ref") {
      this.kind = Kind.Schema;
      this.classId = child as number;
    } else if (COLLECTION_TYPES.includes(type)) {
      this.kind = type === "map" ? Kind.Map : type === "array" ? Kind.Array : Kind.Set;
      const item = typeof child === "string" ? { name: "", type: child } : { name: "", type: "ref", child };
      this.shape = new Shape(this.kind, -1, [], new ValueType(item, -1, label));
    } else if (storageOf(type) !== undefined) {
      this.kind = Kind.Scalar;
      this.scalar = new Scalar(type, info.quantized);
    } else if (type === "string") {
      this.kind = Kind.Text;
    } else if (/^bigu?int64$/.test(type)) {
      this.kind = Kind.BigInt;
    }
  }
}

/** A class, or a kind of collection. */
export class Shape {
  constructor(
    readonly kind: Kind,
    readonly classId: number,
    /** By field index, with gaps for deprecated fields. */
    readonly fields: readonly (ValueType | undefined)[],
    readonly item: ValueType | undefined,
  ) {}

  /** The type of the field with this index, or of any item. */
  typeAt(index: number): ValueType {
    return this.item ?? (this.fields[index] as ValueType);
  }
}

/** By class id. */
export function shapesOf(classes: readonly ClassInfo[]): Shape[] {
  return classes.map(({ name, fields }, classId) => {
    const types = fields.map((info, index) =>
      info.deprecated ? undefined : new ValueType(info, index, `${name}.${info.name}`),
    );
    return new Shape(Kind.Schema, classId, types, undefined);
  });
}
