import { maxPerTickOf } from "../colyseus/views/streams.js";
import type { View } from "../model/handles.js";
import type { Edge, Node } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { inStreamOrder } from "../schedule/stream-order.js";

/** After this many frames in which the budget had no room for any addition, one goes regardless. */
const MAX_BLOCKED_FRAMES = 4;

interface Addition {
  edge: Edge | undefined;
  value: unknown;
}

/** What the valve keeps for one session. */
interface Backlog {
  /** The streams of which the last frame left something out. */
  streams: Set<Node>;
  blockedFor: number;
  /** The items that it has been sent. They are no additions when it reconnects. */
  readonly sent: WeakSet<object>;
}

const backlogs = new WeakMap<object, Backlog>();

/** Lets the additions to streams that are not filtered through to a client, as `maxPerTick` and its budget allow. */
export class StreamValve {
  /** What further additions may take of this frame. */
  spareBits = Infinity;
  /** How many it has left out, by stream. */
  private readonly withheld = new Map<Node, number>();
  private readonly admitted = new Map<Node, Set<Edge>>();
  private backlog!: Backlog;
  private isResumed = false;
  private hasAdmitted = false;
  private price!: (stream: Node, addition: Addition, earlier: number) => number;

  constructor(private readonly world: World) {}

  /** Returns the streams that the client's last frame left unfinished. */
  begin(viewer: object, isResumed: boolean, price: StreamValve["price"]): ReadonlySet<Node> {
    this.isResumed = isResumed;
    this.price = price;
    this.spareBits = Infinity;
    this.hasAdmitted = false;
    this.withheld.clear();
    this.admitted.clear();
    this.backlog = backlogs.get(viewer) ?? { streams: new Set(), blockedFor: 0, sent: new WeakSet() };
    backlogs.set(viewer, this.backlog);
    return this.backlog.streams;
  }

  controls(holder: Node): boolean {
    return !!holder.contents && !holder.contents.members && this.world.streams.has(holder);
  }

  /** Those that go into this frame, in order. Asked again, it keeps to what it has admitted. */
  pass<T extends Addition>(stream: Node, additions: readonly T[], grants: View | undefined): T[] {
    const { backlog } = this;
    const identityOf = ({ edge }: T): object => (edge?.tree ?? edge) as object;
    const admitted = this.admitted.get(stream) ?? new Set();
    this.admitted.set(stream, admitted);
    const max = maxPerTickOf(stream.instance);
    const passed: T[] = [];
    let isFull = false;
    for (const addition of inStreamOrder(stream, grants, additions, treeIn, this.world.reporter)) {
      const edge = addition.edge as Edge;
      if (!admitted.has(edge) && !(this.isResumed && backlog.sent.has(identityOf(addition)))) {
        isFull ||= admitted.size >= max || !this.affords(stream, addition, admitted.size);
        if (isFull) continue;
        admitted.add(edge);
        backlog.sent.add(identityOf(addition));
      }
      passed.push(addition);
    }
    this.withheld.set(stream, additions.length - passed.length);
    return passed;
  }

  /** Returns how many additions go on waiting, in the streams that the client has. */
  end(has: (stream: Node) => boolean): number {
    const { backlog } = this;
    let waiting = 0;
    backlog.streams.clear();
    for (const [stream, count] of this.withheld) {
      if (count === 0 || !has(stream)) continue;
      backlog.streams.add(stream);
      waiting += count;
    }
    backlog.blockedFor = waiting > 0 && !this.hasAdmitted ? backlog.blockedFor + 1 : 0;
    return waiting;
  }

  private affords(stream: Node, addition: Addition, earlier: number): boolean {
    const { spareBits } = this;
    if (spareBits === CLOSED) return false;
    if (spareBits < Infinity) {
      // Pricing an item looks into its own streams.
      this.spareBits = CLOSED;
      const bits = this.price(stream, addition, earlier);
      const isOverdue = !this.hasAdmitted && this.backlog.blockedFor >= MAX_BLOCKED_FRAMES;
      this.spareBits = spareBits;
      if (bits > spareBits && !isOverdue) return false;
      this.spareBits -= bits;
    }
    this.hasAdmitted = true;
    return true;
  }
}

/** As `spareBits`: nothing is admitted, so that the rest of a frame can be priced. */
export const CLOSED = -Infinity;

function treeIn({ edge }: Addition): Edge["tree"] {
  return edge?.tree;
}
