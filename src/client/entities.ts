import { lowestBit } from "../protocol/bits.js";
import type { ScalarValue } from "../protocol/scalar.js";
import { LaneReader } from "./lanes.js";
import type { Layout } from "./layouts.js";
import type { Glide } from "./motion.js";
import type { Item, Node } from "./nodes.js";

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
    for (let left = mask; left !== 0; left &= left - 1)
      this.values[lowestBit(left)] = this.codes.value(lowestBit(left));
  }
}
