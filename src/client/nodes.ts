import { lowestBit } from "../wire/bits.js";
import { type Key, Node } from "../wire/graph.js";
import type { ScalarValue } from "../wire/scalar.js";
import type { Shape } from "../wire/shapes.js";
import type { SdkObject } from "./classes.js";
import { LaneReader } from "./lanes.js";
import type { Glide } from "./motion.js";

/** A node as the frames describe it. The stock decoder sees it only once a whole frame has been read. */
export class Received extends Node {
  /** For an entity or a part. */
  entity: Entity | undefined = undefined;
  /** For a map or a set. */
  readonly keysBySlot: Map<number, Key> | undefined = this.items && new Map();
  nextSlot = 0;
  /** It came in a field that the client's class lacks. */
  isSkipped = false;
  /** After a reconnection: the ordinal that this node had on the previous connection, or 0. */
  formerOrdinal = 0;

  /** `ordinal` counts the nodes that this connection introduced before it. */
  constructor(
    shape: Shape,
    readonly ordinal: number,
  ) {
    super(shape);
  }
}

/** The Schema instance of a node, once the stock decoder has made one. */
export function instanceOf(decoder: SdkObject, { copies }: Received): object | undefined {
  return copies.length > 0 ? decoder.root.refs.get(copies[0].id) : undefined;
}

export class Entity {
  /** The codes that came on the reliable channel. */
  readonly lanes: LaneReader;
  /** What the state should show, which may come from a datagram or be exact. */
  readonly values: (ScalarValue | undefined)[] = [];
  /** The mask of the lanes that the stock decoder has yet to get. */
  unwritten = 0;
  isKnown = true;
  /** The last reliable frame that set its lanes. Packets sent before that frame are out of date. */
  anchorFrame = 0;
  /** The last frame whose update runs included it. */
  updatedIn = 0;
  /** The codes that recent datagrams carried, oldest first. */
  baselines: { tick: number; lanes: LaneReader }[] | undefined = undefined;
  glide: Glide | undefined = undefined;

  constructor(
    readonly node: Received,
    readonly handle: number,
    readonly container: Received,
    readonly key: Key,
  ) {
    this.lanes = new LaneReader(node.shape.lanes);
    node.entity = this;
  }

  get allLanes(): number {
    return ~(-1 << this.node.shape.lanes.length);
  }

  show(lanes: LaneReader, mask: number): void {
    for (let left = mask; left !== 0; left &= left - 1) this.values[lowestBit(left)] = lanes.value(lowestBit(left));
  }
}
