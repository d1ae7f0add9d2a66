/** The state as a graph of nodes, and the copies that record what one decoder holds of each. */
import type { Replica } from "./replica.js";
import { type Field, Kind, type Lane, type Shape } from "./shapes.js";

/** Strings and custom values are held as bytes, one in each character, so they are encoded once. */
export type Value = number | boolean | string | bigint | Node | undefined;
export type Key = string | number;

export interface Item {
  readonly slot: number;
  readonly value: Value;
}

function isKeyed(shape: Shape): boolean {
  return shape.kind === Kind.Map || shape.kind === Kind.Set;
}

/** A schema instance or a collection. */
export class Node {
  /** Tree fields by rank, or an array's items. An array's list is replaced, never edited, so copies can share it. */
  values: Value[];
  items: Map<Key, Value> | undefined;
  /** The keys that the latest revision touched, which spares up-to-date copies a full comparison. */
  changedKeys: Key[] | undefined = undefined;
  revision = 0;
  readonly copies: Copy[] = [];

  constructor(readonly shape: Shape) {
    this.values = new Array(shape.treeFields.length).fill(undefined);
    this.items = isKeyed(shape) ? new Map() : undefined;
  }

  /** Queues the node for every decoder that holds it. */
  changed(keys?: Key[]): void {
    this.revision++;
    this.changedKeys = keys;
    for (const copy of this.copies) copy.replica.markDirty(copy);
  }
}

export class Copy {
  values: Value[];
  items: Map<Key, Item> | undefined;
  nextSlot = 0;
  /** The node's revision at the last comparison, or -2 to force a full one. */
  revision = -2;
  /** One entry for each place that holds this copy. */
  parents: Copy[] = [];
  /** The root and, on the server, entities stay without a parent. */
  anchored = false;
  /** The entity whose schedule this copy's changes follow. Without one they are sent at once. */
  owner: Copy | undefined = undefined;
  depth = 0;
  dirty = false;
  announced = false;
  filled = false;
  gone = false;
  /** The number that names this copy on the wire. */
  id = 0;
  /** Index in `node.copies`. */
  position = 0;

  constructor(
    public node: Node,
    readonly replica: Replica,
  ) {
    this.values = new Array(node.shape.treeFields.length);
    this.items = isKeyed(node.shape) ? new Map() : undefined;
  }
}

/** The entity or the part that holds a lane, if that part exists. */
export function holderOf<T extends Node>(entity: T, { parts }: Lane): T | undefined {
  let holder = entity;
  for (let i = 0; i < parts.length; i++) {
    const part = holder.values[(holder.shape.fields[parts[i]] as Field).rank];
    // A reference to another entity can stand in a part's place.
    if (!(part instanceof Node) || !part.shape.entity || part.shape.entity === part.shape) return undefined;
    holder = part as T;
  }
  return holder;
}

/** Orders entities by map key. Those in arrays and sets, whose keys differ between the two ends, come first. */
export function byKey(a: { key: Key }, b: { key: Key }): number {
  const first = typeof a.key === "string" ? a.key : "";
  const second = typeof b.key === "string" ? b.key : "";
  return first < second ? -1 : +(first > second);
}
