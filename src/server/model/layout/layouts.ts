/**
 * This folder owns which fields of an entity class are lanes: its public numbers, and those of its parts, the child
 * objects that it holds in plain fields at any depth. It takes the classes and the collections' settings. It gives a
 * layout for each class and collection, and the codes that values round to.
 */

import { type Precision, Scalar } from "../../../protocol/scalar.js";
import { Kind, type Shape, type ValueType } from "../../../protocol/shapes.js";
import { type ClassInfo, inheritsFrom, type LaneInfo, type LayoutInfo } from "../../../protocol/table.js";
import type { CollectionSettings } from "./routes.js";

/** Lane masks must stay small integers. Further numbers travel in records. */
export const MAX_LANES = 30;
const MAX_PART_DEPTH = 4;

export interface Lane {
  readonly type: ValueType;
  /** The type's, with the collection's precision. */
  readonly scalar: Scalar;
  /** Its holder's number: 0 for the entity itself. */
  readonly part: number;
  readonly index: number;
  /** Which coordinate of the entity's position this is, or -1. */
  readonly axis: number;
  readonly name: string;
  /** For statistics: "Class.path", and its collection on a second line. */
  readonly label: string;
  readonly path: string;
}

/** How the fields of one class fit into a layout, at one path. */
export class Binding {
  /** By field index: its lane as a bit, or 0. */
  readonly laneBits: Int32Array;
  /** The same, with -1 for each public string of the entity itself on which its place does not depend. */
  readonly writeBits: Int32Array;
  readonly scalars: (Scalar | undefined)[] = [];
  /** By field index: whether the entity's position or layer depends on it. */
  readonly places: boolean[] = [];
  readonly lanes: number = 0;

  constructor(
    readonly layout: Layout,
    readonly prefix: string,
    readonly part: number,
    shape: Shape,
  ) {
    this.laneBits = new Int32Array(shape.fields.length);
    for (const type of shape.fields) {
      if (!type) continue;
      const path = prefix + type.info.name;
      const lane = layout.lanes.findIndex((candidate) => candidate.path === path);
      if (lane >= 0) this.laneBits[type.index] = 1 << lane;
      this.lanes |= this.laneBits[type.index];
      this.scalars[type.index] = type.scalar && scalarAt(layout.settings, path, type);
      this.places[type.index] = layout.placePaths.some((named) => `${named}.`.startsWith(`${path}.`));
    }
    this.writeBits = this.laneBits.map((bit, index) => {
      const type = shape.fields[index];
      const isText = type?.kind === Kind.Text && type.info.tag === undefined && !type.info.delivery;
      return isText && prefix === "" && index < MAX_LANES && !this.places[index] ? -1 : bit;
    });
  }
}

/** How the entities of one class travel in one filtered collection. */
export class Layout {
  readonly lanes: Lane[];
  readonly info: LayoutInfo;
  readonly placePaths: string[];
  /** The lanes whose change calls for more than copying a coordinate. */
  readonly placingLanes: number;
  /** The lanes that are coordinates, and those whose codes wrap round. */
  readonly axisLanes: number;
  readonly wrappingLanes: number;
  /** The prefixes of the entity and its parts, such as "" and "stats.". */
  private readonly prefixes: string[] = [""];
  private readonly bindings = new Map<string, Binding[]>();

  constructor(
    readonly id: number,
    readonly collection: number,
    readonly settings: CollectionSettings,
    readonly shape: Shape,
    className: string,
    numbers: readonly Found[],
    private readonly namedPaths: readonly string[],
  ) {
    const { position, layerPath } = settings;
    this.placePaths = layerPath ? [...position, layerPath] : [...position];
    this.lanes = numbers.map(({ type, path }): Lane => {
      const prefix = path.slice(0, path.lastIndexOf(".") + 1);
      if (!this.prefixes.includes(prefix)) this.prefixes.push(prefix);
      const part = this.prefixes.indexOf(prefix);
      return {
        type,
        scalar: scalarAt(settings, path, type),
        part,
        index: type.index,
        axis: position.indexOf(path),
        name: type.info.name,
        label: `${className}.${path}\n${settings.path}`,
        path,
      };
    });
    this.axisLanes = this.lanes.reduce((mask, { axis }, lane) => (axis >= 0 ? mask | (1 << lane) : mask), 0);
    this.wrappingLanes = this.lanes.reduce((mask, { scalar }, lane) => (scalar.shift ? mask | (1 << lane) : mask), 0);
    const layerLane = this.lanes.findIndex(({ path }) => path === layerPath);
    this.placingLanes = layerLane < 0 ? 0 : 1 << layerLane;
    const lanes = numbers.map(({ type: { info }, path, indexes }): LaneInfo => {
      const { type, quantized } = info;
      return { path: indexes, name: path, type, quantized, precision: precisionAt(settings, path) };
    });
    this.info = { class: shape.classId, position, lanes };
  }

  /** Whether an option names a path through this field. Its child is then never shared: each holder has a copy. */
  isNamed(path: string): boolean {
    return this.namedPaths.some((named) => named.startsWith(`${path}.`));
  }

  /** Undefined for a child that holds no lanes and that no option names. */
  binding(prefix: string, shape: Shape): Binding | undefined {
    let byClass = this.bindings.get(prefix);
    if (!byClass) {
      const isPart = this.prefixes.some((known) => known.startsWith(prefix)) || this.isNamed(prefix.slice(0, -1));
      if (!isPart) return undefined;
      byClass = [];
      this.bindings.set(prefix, byClass);
    }
    byClass[shape.classId] ??= new Binding(this, prefix, this.prefixes.indexOf(prefix), shape);
    return byClass[shape.classId];
  }
}

interface Found {
  type: ValueType;
  path: string;
  indexes: number[];
}

export class Layouts {
  readonly list: Layout[] = [];
  private readonly byCollection: Layout[][];
  private readonly namedPaths: string[];

  /** `declared` has, for each collection, the classes that its fields name. */
  constructor(
    private readonly classes: readonly ClassInfo[],
    private readonly shapes: readonly Shape[],
    collections: readonly CollectionSettings[],
    private readonly declared: readonly (readonly number[])[],
  ) {
    // A class has the same lanes in every collection, so that an entity can move from one to another.
    this.namedPaths = collections.flatMap(({ position, precision, layerPath, everywhere }) => [
      ...position,
      ...(everywhere?.fields ?? []),
      ...Object.keys(precision),
      layerPath ?? "",
    ]);
    this.byCollection = collections.map((settings, collection) => {
      const layouts: Layout[] = [];
      for (const shape of shapes) {
        if (!declared[collection].some((base) => inheritsFrom(classes, shape.classId, base))) continue;
        const numbers = this.chooseLanes(shape);
        layouts[shape.classId] = new Layout(
          this.list.length,
          collection,
          settings,
          shape,
          classes[shape.classId].name,
          numbers,
          this.namedPaths,
        );
        this.list.push(layouts[shape.classId]);
      }
      return layouts;
    });
  }

  of(collection: number, classId: number): Layout {
    return this.byCollection[collection][classId];
  }

  /** Past the limit, the named numbers come first, and then the shallow ones. */
  private chooseLanes(shape: Shape): Found[] {
    const numbers = this.findNumbers(shape, "", []);
    const rank = ({ path, indexes }: Found): number => (this.namedPaths.includes(path) ? 0 : indexes.length);
    const chosen = new Set([...numbers].sort((a, b) => rank(a) - rank(b)).slice(0, MAX_LANES));
    return numbers.filter((found) => chosen.has(found));
  }

  private findNumbers(shape: Shape, prefix: string, above: number[]): Found[] {
    return shape.fields.flatMap((type): Found[] => {
      if (!type || type.info.tag !== undefined || type.info.delivery) return [];
      const path = prefix + type.info.name;
      const indexes = [...above, type.index];
      if (type.scalar) return [{ type, path, indexes }];
      if (type.classId < 0) return [];
      const isNamed = this.namedPaths.some((named) => named.startsWith(`${path}.`));
      const isOwned = type.classId !== shape.classId && above.length < MAX_PART_DEPTH && !this.isEntity(type.classId);
      return isNamed || isOwned ? this.findNumbers(this.shapes[type.classId], `${path}.`, indexes) : [];
    });
  }

  private isEntity(classId: number): boolean {
    const { classes } = this;
    return this.declared.flat().some((id) => inheritsFrom(classes, id, classId) || inheritsFrom(classes, classId, id));
  }
}

function precisionAt({ precision }: CollectionSettings, path: string): Precision | undefined {
  return Object.hasOwn(precision, path) ? precision[path] : undefined;
}

function scalarAt(settings: CollectionSettings, path: string, { name, info }: ValueType): Scalar {
  return new Scalar(name, info.quantized, precisionAt(settings, path));
}
