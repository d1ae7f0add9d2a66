/** The type table, which travels as JSON in every full state. It holds all that a decoder needs to read a frame. */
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

export interface LaneInfo {
  /** Field indexes, from the entity down to the number. */
  path: number[];
  /** The same, as dotted names. */
  name: string;
  type: string;
  quantized?: Quantized;
  precision?: Precision;
}

export interface TierInfo {
  /** The last tier has none. */
  within?: number | null;
  every: number;
}

/** How the entities of one class travel in one filtered collection. */
export interface LayoutInfo {
  class: number;
  /** Empty when the position comes from a function. */
  position: readonly string[];
  lanes: LaneInfo[];
  /** Patches between updates by distance, unless that is always 1. */
  tiers?: readonly TierInfo[];
  /** The same for out of view, in a collection with `everywhere`. */
  everywhere?: number;
}

export interface Table {
  /** By class id. The root class is 0. */
  classes: ClassInfo[];
  layouts: LayoutInfo[];
  /** Whether this line's stock decoder numbers the items of a set by itself. */
  countsSetItems: boolean;
  /** A longer move between two updates is a teleport. Null when nothing is. */
  jump: number | null;
  /** The room's rate when the full state was made. */
  patchMs: number;
  datagrams: boolean;
}

export const COLLECTION_TYPES: readonly string[] = ["map", "array", "set", "collection", "stream"];

export function inheritsFrom(classes: readonly ClassInfo[], id: number, base: number): boolean {
  let current: number | undefined = id;
  while (current !== undefined && current !== base) current = classes[current]?.base;
  return current === base;
}
