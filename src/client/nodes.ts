/** The client's copy of the state's structure. Frames name places in it, and the stock decoder holds the instances. */

import type { ScalarValue } from "../protocol/scalar.js";
import { Kind, type Shape } from "../protocol/shapes.js";
import type { Primitive } from "../protocol/stock.js";
import type { Figure } from "./drawing/figure.js";
import { LaneReader } from "./lanes.js";
import type { Binding, Lane, Layout } from "./layouts.js";
import type { ClientClass, SdkObject } from "./sdk/classes.js";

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
    const list: Item[] = [];
    this.items?.forEach((item) => {
      list.push(item);
    });
    return list;
  }
}

/** Its codes are those that came on the reliable channel. What each update touches comes first, to share a cache line. */
export class Entity extends LaneReader {
  /** The lanes that its instances have yet to get. */
  unwritten = 0;
  /** The lanes that show a value from a datagram, or an exact one, in place of their code's. */
  overridden = 0;
  /** The last reliable frame that set its lanes. Packets sent before that frame are out of date. */
  anchorFrame = 0;
  /** The last frame whose updates included it. */
  updatedIn = 0;
  /** The part that last got a lane, and the path to it. */
  part: Node | undefined = undefined;
  partPath: Lane["above"] | undefined = undefined;
  figure: Figure | undefined = undefined;
  isKnown = true;
  isInView = true;
  /** In a full state: whether the server says that the client had it before. */
  isSurvivor = false;
  /** The number of its entry. A later full state names it by this if it has been deleted. */
  entry = -1;
  /** Its place in a map. */
  item: Item | undefined = undefined;
  /** What datagrams call it. */
  handle = -1;
  /** The codes that recent datagrams carried, oldest first. */
  baselines: { tick: number; codes: LaneReader }[] | undefined = undefined;
  private overrides: (ScalarValue | undefined)[] | undefined = undefined;

  constructor(
    readonly node: Node,
    readonly layout: Layout,
    readonly container: Node,
  ) {
    super(layout.lanes);
    node.entity = this;
    node.binding = layout.binding;
  }

  /** What the state should show. */
  shown(lane: number): ScalarValue | undefined {
    return (this.overridden >> lane) & 1 ? this.overrides?.[lane] : this.value(lane);
  }

  override(lane: number, value: ScalarValue | undefined): void {
    this.overrides ??= [];
    this.overrides[lane] = value;
    this.overridden |= 1 << lane;
  }
}

export function valueIn(stored: Value | Item): Value {
  return typeof stored === "object" && !(stored instanceof Node) ? stored.value : stored;
}

export function expect<T>(value: T | undefined | false, what: string): T {
  if (value === undefined || value === false) throw new Error(`it names an unknown ${what}`);
  return value;
}
