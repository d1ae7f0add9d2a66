/** The client's copy of the state's structure. Frames name places in it, and the stock decoder holds the instances. */

import { lowestBit } from "../protocol/bits.js";
import type { ScalarValue } from "../protocol/scalar.js";
import { Kind, type Shape } from "../protocol/shapes.js";
import type { Primitive } from "../protocol/stock.js";
import type { ClientClass, SdkObject } from "./classes.js";
import { LaneReader } from "./lanes.js";
import type { Binding, Layout } from "./layouts.js";
import type { Glide } from "./motion.js";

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

export const NO_STORAGE: unknown[] = [];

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
  /** The array behind the instance's accessors, on the line that has one. */
  storage = NO_STORAGE;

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

export class Entity {
  /** The codes that came on the reliable channel. */
  readonly codes: LaneReader;
  /** What the state should show, which may come from a datagram or be exact. */
  readonly values: (ScalarValue | undefined)[] = [];
  /** The mask of the lanes that its instances have yet to get. */
  unwritten = 0;
  isKnown = true;
  isInView = true;
  /** In a full state: whether the server says that the client had it before. */
  isSurvivor = false;
  /** Its place in a map. */
  item: Item | undefined = undefined;
  /** What datagrams call it. */
  handle = -1;
  /** The last reliable frame that set its lanes. Packets sent before that frame are out of date. */
  anchorFrame = 0;
  /** The last frame whose updates included it. */
  updatedIn = 0;
  /** The codes that recent datagrams carried, oldest first. */
  baselines: { tick: number; codes: LaneReader }[] | undefined = undefined;
  glide: Glide | undefined = undefined;

  constructor(
    readonly node: Node,
    readonly layout: Layout,
    readonly container: Node,
  ) {
    this.codes = new LaneReader(layout.lanes);
    node.entity = this;
    node.binding = layout.binding;
  }

  get allLanes(): number {
    return ~(-1 << this.layout.lanes.length);
  }

  show(mask: number): void {
    const { values, codes } = this;
    for (let left = mask; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      values[lane] = codes.value(lane);
    }
  }
}

export function valueIn(stored: Value | Item): Value {
  return typeof stored === "object" && !(stored instanceof Node) ? stored.value : stored;
}

export function expect<T>(value: T | undefined | false, what: string): T {
  if (value === undefined || value === false) throw new Error(`it names an unknown ${what}`);
  return value;
}
