import { lowestBit, PlainWriter } from "../protocol/bits.js";
import { Op } from "../protocol/constants.js";
import { Kind } from "../protocol/shapes.js";
import { StockOp, StockWriter } from "../protocol/stock.js";
import type { ClassMatch, SdkObject } from "./classes.js";
import { type Entity, type Item, Node, type Value } from "./nodes.js";

/** Turns a frame's operations into the stock bytes that apply them. */
export class Output extends StockWriter<Node> {
  classes!: ClassMatch;
  countsSetItems = false;
  /** The stock decoder's instances, by id. */
  private refs!: Map<number, SdkObject>;
  /** Nodes that have been put in a place, and whose contents have yet to follow. */
  private unfilled: Node[] = [];
  /** Ids are never reused: the stock decoder and its callbacks would take a new instance for the old one. */
  private nextId = 1;
  private firstNewId = 1;

  constructor() {
    super(new PlainWriter());
  }

  begin(decoder: SdkObject): void {
    this.refs = decoder.root.refs;
    this.out.length = 0;
    this.selected = 0;
    this.unfilled.length = 0;
    this.firstNewId = this.nextId;
  }

  /** Whether the stock decoder has the node's contents. It never gets those under a field that its class lacks. */
  has(node: Node): boolean {
    return node.isFilled && (node.id >= this.firstNewId || this.refs.has(node.id));
  }

  instanceOf(node: Node): SdkObject {
    node.instance ??= this.refs.get(node.id);
    return node.instance;
  }

  /** A lane's value, or any other field's. */
  fieldOf(node: Node, index: number): Value {
    const lane = node.binding?.[index];
    return (typeof lane === "number" ? node.top.entity?.values[lane] : node.values[index]) as Value;
  }

  writeField(node: Node, index: number, previous: Value): void {
    const ownIndex = node.own?.indexes[index];
    if (ownIndex === undefined) return;
    const value = this.fieldOf(node, index);
    if (previous instanceof Node && previous.items && value !== undefined && this.has(previous)) {
      const slots =
        previous.shape.kind === Kind.Map
          ? previous.itemList().map((item) => item.stockSlot)
          : previous.contents().map(() => 0);
      this.empty(previous.id, previous.shape.kind, slots);
    }
    this.setField(node.id, ownIndex, node.shape.typeAt(index), value, previous instanceof Node);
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
          if (this.fieldOf(node, index) !== undefined) this.writeField(node, index, undefined);
        }
      }
    }
  }

  /** Sets the lanes that no record has placed, as the stock decoder would, and adds them to its `changes`. */
  writeLanes(entity: Entity, changes: SdkObject[]): void {
    const { lanes } = entity.layout;
    for (let left = entity.unwritten; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const { above, index, name } = lanes[lane];
      let holder: Node | undefined = entity.node;
      for (let i = 0; i < above.length; i++) holder = holder?.values[above[i]] as Node | undefined;
      if (!holder?.binding || holder.top !== entity.node || holder.own?.indexes[index] === undefined) continue;
      const ref = this.instanceOf(holder);
      const value = entity.values[lane];
      const previousValue = ref?.[name];
      if (!ref || Object.is(previousValue, value)) continue;
      ref[name] = value;
      const op = value === undefined ? StockOp.Delete : StockOp.Add;
      if (previousValue !== value) changes.push({ ref, refId: holder.id, op, field: name, value, previousValue });
    }
    entity.unwritten = 0;
  }

  classOf({ shape }: Node): Node["own"] {
    if (shape.item) return undefined;
    this.classes.require(shape.classId);
    return this.classes.of(shape.classId);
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

  protected override typeIdOf(classId: number, declared: number): number {
    return classId === declared ? -1 : (this.classes.of(classId)?.typeId as number);
  }
}
