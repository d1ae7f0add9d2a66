/**
 * A shape says how a node travels. An entity's public numbers are its lanes, which take the predicted path.
 * Everything else is a tree field. A part is a nested object that a position or precision path runs through:
 * its numbers are lanes of its entity.
 */
import { type Precision, Scalar, storageOf } from "./scalar.js";
import { COLLECTION_TYPES, type CollectionInfo, type FieldInfo, type Table } from "./table.js";

/** Lane masks must stay small integers. Further numbers travel as tree fields. */
export const MAX_LANES = 30;

export enum Kind {
  Scalar,
  Text,
  Custom,
  BigInt,
  Schema,
  Map,
  Array,
  Set,
}

export interface ValueType {
  kind: Kind;
  name: string;
  scalar: Scalar | undefined;
  /** The declared class of a `Schema`. */
  classId: number;
  /** The shape of a collection. */
  shape: Shape | undefined;
}

export interface Field extends ValueType {
  index: number;
  info: FieldInfo;
  /** The path from the entity, or the field's name outside entities. */
  path: string;
  /** Index among the shape's tree fields, or -1. */
  rank: number;
  lane: number;
  /** Which coordinate of the entity's position this is, or -1. */
  axis: number;
  isPart: boolean;
}

export interface Lane {
  path: string;
  scalar: Scalar;
  /** Indexes of the part fields that lead from the entity to the lane's holder. */
  parts: number[];
  index: number;
  name: string;
}

export class Shape {
  /** By field index, with gaps for deprecated fields. */
  readonly fields: (Field | undefined)[] = [];
  readonly treeFields: Field[] = [];
  readonly laneFields: Field[] = [];
  /** All lanes of an entity, its parts' included. */
  lanes: Lane[] = [];
  /** For an entity or a part: the entity's shape. */
  entity: Shape | undefined = undefined;
  /** For an entity: the index of its collection's options. */
  collection = -1;
  item: ValueType | undefined = undefined;
  /** The indexes of the lane fields as bits, or 0 if the class has too many fields for that. */
  laneMask = 0;
  isStream = false;
  hasTags = false;
  hasDelivery = false;

  constructor(
    readonly kind: Kind,
    readonly classId: number,
    readonly name: string,
  ) {}
}

export class Shapes {
  private readonly plainShapes: Shape[] = [];
  private readonly entityShapes: Shape[][];
  private readonly partShapes = new Map<Field, Shape[]>();

  constructor(readonly table: Table) {
    this.entityShapes = table.collections.map(() => []);
  }

  plain(classId: number): Shape {
    this.plainShapes[classId] ??= this.addFields(this.blank(classId), "");
    return this.plainShapes[classId];
  }

  entity(collection: number, classId: number): Shape {
    const shapes = this.entityShapes[collection];
    if (shapes[classId]) return shapes[classId];
    const shape = this.blank(classId);
    const options = this.table.collections[collection];
    const isNamed = (lane: Lane): number => Number(namedPaths(options).includes(lane.path));
    shape.entity = shape;
    shape.collection = collection;
    shape.lanes = this.findLanes(options, classId, "", []);
    if (shape.lanes.length > MAX_LANES) shape.lanes.sort((a, b) => isNamed(b) - isNamed(a)).length = MAX_LANES;
    shapes[classId] = shape;
    return this.addFields(shape, "");
  }

  part(holder: Shape, field: Field, classId: number): Shape {
    const shapes = this.partShapes.get(field) ?? [];
    this.partShapes.set(field, shapes);
    if (shapes[classId]) return shapes[classId];
    const shape = this.blank(classId);
    shape.entity = holder.entity;
    shapes[classId] = shape;
    return this.addFields(shape, `${field.path}.`);
  }

  private blank(classId: number): Shape {
    return new Shape(Kind.Schema, classId, this.table.classes[classId].name);
  }

  private findLanes(options: CollectionInfo, classId: number, prefix: string, parts: number[]): Lane[] {
    return this.table.classes[classId].fields.flatMap((info, index) => {
      const path = prefix + info.name;
      if (info.tag !== undefined || info.delivery || info.deprecated) return [];
      if (isPart(options, info, path)) {
        return this.findLanes(options, info.child as number, `${path}.`, parts.concat(index));
      }
      const { scalar } = valueType(info, path, precisionAt(options, path));
      return scalar ? [{ path, scalar, parts, index, name: info.name }] : [];
    });
  }

  private addFields(shape: Shape, prefix: string): Shape {
    const options = shape.entity && this.table.collections[shape.entity.collection];
    const infos = this.table.classes[shape.classId].fields;
    infos.forEach((info, index) => {
      if (info.deprecated) return;
      const path = prefix + info.name;
      const lane = shape.entity?.lanes.findIndex((candidate) => candidate.path === path) ?? -1;
      const type = valueType(info, `${shape.name}.${info.name}`, options && precisionAt(options, path));
      // Spelled out: a spread would give fields several hidden classes and slow every loop over them.
      const field: Field = {
        kind: type.kind,
        name: type.name,
        scalar: type.scalar,
        classId: type.classId,
        shape: type.shape,
        index,
        info,
        path,
        rank: lane < 0 ? shape.treeFields.length : -1,
        lane,
        axis: options?.position.indexOf(path) ?? -1,
        isPart: options !== undefined && isPart(options, info, path),
      };
      shape.fields[index] = field;
      (lane < 0 ? shape.treeFields : shape.laneFields).push(field);
      if (lane >= 0 && infos.length < 31) shape.laneMask |= 1 << index;
      shape.hasTags ||= info.tag !== undefined;
      shape.hasDelivery ||= info.delivery !== undefined;
    });
    return shape;
  }
}

function namedPaths(options: CollectionInfo): string[] {
  return options.position.concat(Object.keys(options.precision));
}

function precisionAt(options: CollectionInfo, path: string): Precision | undefined {
  return Object.keys(options.precision).includes(path) ? options.precision[path] : undefined;
}

function isPart(options: CollectionInfo, info: FieldInfo, path: string): boolean {
  return info.type === "ref" && namedPaths(options).some((named) => named.startsWith(`${path}.`));
}

function valueType(info: Omit<FieldInfo, "name">, label: string, precision?: Precision): ValueType {
  const { type: name, child, quantized } = info;
  const type: ValueType = { kind: Kind.Custom, name, scalar: undefined, classId: -1, shape: undefined };
  if (name === "ref") {
    type.kind = Kind.Schema;
    type.classId = child as number;
  } else if (COLLECTION_TYPES.includes(name)) {
    type.kind = name === "map" ? Kind.Map : name === "array" ? Kind.Array : Kind.Set;
    type.shape = new Shape(type.kind, -1, label);
    type.shape.isStream = name === "stream";
    type.shape.item = valueType(typeof child === "string" ? { type: child } : { type: "ref", child }, label);
  } else if (storageOf(name) !== undefined) {
    type.kind = Kind.Scalar;
    type.scalar = new Scalar(name, quantized, precision);
  } else if (name === "string") {
    type.kind = Kind.Text;
  } else if (/^bigu?int64$/.test(name)) {
    type.kind = Kind.BigInt;
  }
  return type;
}
