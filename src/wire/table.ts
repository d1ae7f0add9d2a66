/** The type table, which travels as JSON in every full state. Both ends derive their shapes from it. */
import type { Precision, Quantized } from "./scalar.js";

export interface FieldInfo {
  name: string;
  /** A primitive or custom type, "quantized", "ref", or a kind of collection. */
  type: string;
  /** For references and collections: a class id, or the name of a primitive type. */
  child?: number | string;
  quantized?: Quantized;
  tag?: number;
  delivery?: "patchOnly" | "fullStateOnly";
  stream?: boolean;
  deprecated?: boolean;
}

export interface ClassInfo {
  name: string;
  base?: number;
  fields: FieldInfo[];
}

export interface CollectionInfo {
  /** Empty when the position comes from a function. */
  position: readonly string[];
  precision: Record<string, Precision | undefined>;
}

export interface Table {
  /** By class id. The root class is 0. */
  classes: ClassInfo[];
  collections: CollectionInfo[];
  /** A longer move between two updates is a teleport. Null when nothing is. */
  jump: number | null;
  /** The room's rate when the full state was made. */
  patchMs: number;
  /** Patches between updates in the slowest tier. */
  slowest: number;
  datagrams: boolean;
}

export const COLLECTION_TYPES: readonly string[] = ["map", "array", "set", "collection", "stream"];

export function inheritsFrom(classes: readonly ClassInfo[], id: number, base: number): boolean {
  let current: number | undefined = id;
  while (current !== undefined && current !== base) current = classes[current]?.base;
  return current === base;
}
