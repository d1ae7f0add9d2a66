import { PlainWriter } from "../protocol/bits.js";
import { Op } from "../protocol/constants.js";
import { Kind } from "../protocol/shapes.js";
import { StockWriter } from "../protocol/stock.js";
import { Assignments } from "./assignments.js";
import { type Item, Node, type Value } from "./nodes.js";
import type { ClientClass, SdkObject } from "./sdk/classes.js";

/** The id of a stand-in instance. Selecting it has the stock decoder call us, at the right place among its changes. */
const DETOUR = -2;
/** Such bytes are their own text. */
const ASCII = /^[ -~]*$/;

/** Turns a frame's operations into the stock bytes and the assignments that apply them. */
export class Output extends StockWriter<Node> {
  findClass!: (classId: number) => ClientClass;
  countsSetItems = false;
  readonly assignments = new Assignments();
  /** Nodes that have been put in a place, and whose contents have yet to follow. */
  private unfilled: Node[] = [];
  /** Ids are never reused: the stock decoder and its callbacks would take a new instance for the old one. */
  private nextId = 1;
  private firstNewId = 1;

  constructor() {
    super(new PlainWriter());
  }

  begin(decoder: SdkObject): void {
    this.assignments.begin(decoder.root.refs);
    this.out.length = 0;
    this.selected = 0;
    if (this.unfilled.length > 0) this.unfilled = [];
    this.firstNewId = this.nextId;
  }

  /** Whether the stock decoder has the node's contents. It never gets those under a field that its class lacks. */
  has(node: Node): boolean {
    return node.isFilled && (node.id >= this.firstNewId || this.assignments.instances.has(node.id));
  }

  /** A lane's value, or any other field's. */
  fieldOf(node: Node, index: number): Value {
    const lane = node.binding?.[index];
    return (typeof lane === "number" ? node.top.entity?.shown(lane) : node.values[index]) as Value;
  }

  writeField(node: Node, index: number, previous: Value, value = this.fieldOf(node, index)): void {
    const ownIndex = node.own?.indexes[index];
    if (ownIndex === undefined) return;
    const type = node.shape.typeAt(index);
    const isPlain = type.scalar || (type.kind === Kind.Text && ASCII.test(value as string));
    if (isPlain && value !== undefined) {
      this.detour();
      this.assignments.add(node, index, value);
      return;
    }
    if (previous instanceof Node && previous.items && value !== undefined && this.has(previous)) {
      const slots =
        previous.shape.kind === Kind.Map
          ? previous.itemList().map((item) => item.stockSlot)
          : previous.contents().map(() => 0);
      this.empty(previous.id, previous.shape.kind, slots);
    }
    this.setField(node.id, ownIndex, type, value, previous instanceof Node);
  }

  /** For a map or a set. `previous` is the item that it takes the place of. */
  writeItem(node: Node, op: Op, item: Item, previous?: Item): void {
    if (op === Op.Add) {
      // Where the decoder takes the server's numbers, its callbacks show them.
      const wanted = this.countsSetItems || typeof item.slot === "string" ? 0 : item.slot;
      item.stockSlot = Math.max(node.nextStockSlot, wanted);
      node.nextStockSlot = item.stockSlot + 1;
    } else if (previous) {
      item.stockSlot = previous.stockSlot;
    }
    this.editItem(node.id, node.shape, op, item.stockSlot, item.value, item.key);
  }

  /** Writes the contents of the new nodes, depth first as the stock encoder would. */
  fill(): void {
    if (this.unfilled.length === 0) return;
    const stack: Node[] = [];
    for (;;) {
      while (this.unfilled.length > 0) stack.push(this.unfilled.pop() as Node);
      const node = stack.pop();
      if (!node) return;
      const { shape } = node;
      node.isFilled = true;
      if (shape.kind === Kind.Array)
        node.contents().forEach((value, at) => {
          this.editItem(node.id, shape, Op.Add, at, value);
        });
      else if (node.items) for (const item of node.itemList()) this.writeItem(node, Op.Add, item);
      else {
        for (let index = 0; index < shape.fields.length; index++) {
          const value = this.fieldOf(node, index);
          if (value !== undefined) this.writeField(node, index, undefined, value);
        }
      }
    }
  }

  /** Has the stock decoder apply the frame, and returns its result. `finish` may add changes before callbacks fire. */
  decode(decoder: SdkObject, finish: (changes: SdkObject[]) => void): unknown {
    const { assignments } = this;
    this.detour();
    const readRun = (_decoder: unknown, _bytes: unknown, it: SdkObject, _ref: unknown, listed: SdkObject): void => {
      it.offset++;
      // Schema 5 lists changes only for a listener.
      const changes = listed ?? [];
      if (assignments.writeRun(changes)) return;
      assignments.instances.delete(DETOUR);
      finish(changes);
    };
    assignments.instances.set(DETOUR, { constructor: { "~decoder": readRun } });
    return decoder.decode(this.out.bytes());
  }

  /** Starts a run of assignments, unless one is open. */
  private detour(): void {
    if (this.selected === DETOUR) return;
    this.assignments.startRun();
    this.operation(DETOUR, 0);
  }

  classOf({ shape }: Node): Node["own"] {
    return shape.item ? undefined : this.findClass(shape.classId);
  }

  protected mention(node: Node): number {
    if (node.id >= this.firstNewId || this.has(node)) return node.id;
    node.own = this.classOf(node);
    node.id = this.nextId++;
    node.isFilled = false;
    node.instance = undefined;
    node.nextStockSlot = 0;
    this.unfilled.push(node);
    return node.id;
  }

  protected typeIdOf(classId: number): number {
    return this.findClass(classId).typeId;
  }
}
