/** The client's copy of the state's structure. Frames name places in it, and the stock decoder holds the instances. */
import { Kind, type Shape } from "../protocol/shapes.js";
import type { Primitive } from "../protocol/stock.js";
import type { ClientClass, SdkObject } from "./classes.js";
import type { Entity } from "./entities.js";
import type { Binding } from "./layouts.js";

export type Value = Primitive | Node | undefined;

/** One item of a map or a set, or one instance in an array. */
export interface Item {
  /** The server's number for it. An entity of a map goes by its key. */
  readonly slot: number | string;
  readonly key: string | undefined;
  readonly value: Value;
  /** The stock decoder's number for it. */
  stockSlot: number;
}

export class Node {
  /** Fields by index, apart from lanes. For an array, its primitives or its items. */
  values: (Value | Item)[] = [];
  readonly items: Map<number | string, Item> | undefined;
  /** The root of its branch. */
  top: Node = this;
  /** For the root of an entity's branch. */
  entity: Entity | undefined = undefined;
  /** For an entity or a part: which of its fields are lanes. */
  binding: Binding | undefined = undefined;

  /** The rest describe the stock decoder's copy. The id is -1 while it has none. */
  id = -1;
  isFilled = false;
  nextStockSlot = 0;
  own: ClientClass | undefined = undefined;
  instance: SdkObject = undefined;

  constructor(readonly shape: Shape) {
    this.items = shape.item && new Map();
  }

  /** A collection's values, in order. */
  contents(): Value[] {
    return this.shape.kind === Kind.Array ? this.values.map(valueIn) : this.itemList().map(valueIn);
  }

  itemList(): Item[] {
    return Array.from((this.items as Map<unknown, Item>).values());
  }
}

export function valueIn(stored: Value | Item): Value {
  return typeof stored === "object" && !(stored instanceof Node) ? stored.value : stored;
}

export function expect<T>(value: T | undefined | false, what: string): T {
  if (value === undefined || value === false) throw new Error(`it names an unknown ${what}`);
  return value;
}
