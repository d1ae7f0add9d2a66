import { lowestBit, PlainWriter } from "../protocol/bits.js";
import { Op } from "../protocol/constants.js";
import { Kind } from "../protocol/shapes.js";
import { StockOp, StockWriter } from "../protocol/stock.js";
import type { ClassMatch, SdkObject } from "./classes.js";
import type { Lane } from "./layouts.js";
import { type Entity, type Item, NO_STORAGE, Node, type Value } from "./nodes.js";

/** Where schema 5 keeps an instance's values. */
const VALUES = Symbol.for("$values");
/** Such bytes are their own text. */
const ASCII = /^[ -~]*$/;

/** Turns a frame's operations into the stock bytes that apply them. */
export class Output extends StockWriter<Node> {
  classes!: ClassMatch;
  countsSetItems = false;
  /** By lane: what `writeLanes` has just written, or NaN if that is no number. */
  readonly written = new Float64Array(32);
  /** A node, an index and a value for each primitive field that the frame sets ahead of its first stock byte. */
  private leading: SdkObject[] = [];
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
    if (this.unfilled.length > 0) this.unfilled = [];
    this.leading = [];
    this.firstNewId = this.nextId;
  }

  /** Whether the stock decoder has the node's contents. It never gets those under a field that its class lacks. */
  has(node: Node): boolean {
    return node.isFilled && (node.id >= this.firstNewId || this.refs.has(node.id));
  }

  instanceOf(node: Node): SdkObject {
    if (node.instance === undefined) {
      node.instance = this.refs.get(node.id);
      node.storage = node.instance?.[VALUES] ?? NO_STORAGE;
    }
    return node.instance;
  }

  /** A lane's value, or any other field's. */
  fieldOf(node: Node, index: number): Value {
    const lane = node.binding?.[index];
    return (typeof lane === "number" ? node.top.entity?.shown(lane) : node.values[index]) as Value;
  }

  writeField(node: Node, index: number, previous: Value): void {
    const ownIndex = node.own?.indexes[index];
    if (ownIndex === undefined) return;
    const value = this.fieldOf(node, index);
    const type = node.shape.typeAt(index);
    const isPlain = type.scalar || (type.kind === Kind.Text && ASCII.test(value as string));
    if (isPlain && this.out.length === 0 && value !== undefined) {
      this.leading.push(node, index, value);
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
          if (this.fieldOf(node, index) !== undefined) this.writeField(node, index, undefined);
        }
      }
    }
  }

  /** Call before the stock decoder reads its bytes. Returns the changes. */
  writeLeading(): SdkObject[] {
    const { leading } = this;
    const changes: SdkObject[] = [];
    for (let i = 0; i < leading.length; i += 3) {
      const node: Node = leading[i];
      this.assign(node, leading[i + 1], node.shape.typeAt(leading[i + 1]).info.name, leading[i + 2], changes);
    }
    return changes;
  }

  /** Sets the lanes that no record has placed. Returns the mask of those that have an instance. */
  writeLanes(entity: Entity, changes: SdkObject[]): number {
    let written = 0;
    for (let left = entity.unwritten; left !== 0; left &= left - 1) {
      const lane = lowestBit(left);
      const { above, index, name } = entity.lanes[lane];
      const holder = above.length === 0 ? entity.node : partOf(entity, above);
      const value = entity.shown(lane);
      this.written[lane] = typeof value === "number" ? value : Number.NaN;
      if (holder?.binding && this.assign(holder, index, name, value, changes)) written |= 1 << lane;
    }
    entity.unwritten = 0;
    return written;
  }

  /** Does what the stock decoder would, at a fraction of the cost of its bytes. False if it lacks the field. */
  private assign(node: Node, index: number, name: string, value: Value, changes: SdkObject[]): boolean {
    const ownIndex = node.own?.indexes[index];
    const ref = this.instanceOf(node);
    if (!ref || ownIndex === undefined) return false;
    const { storage } = node;
    let previousValue = storage === NO_STORAGE ? undefined : storage[ownIndex];
    // Only a field with an accessor has a value there, and calling that costs more than all the rest.
    if (previousValue === undefined) previousValue = exchange(ref, name, value);
    else storage[ownIndex] = value;
    // The two zeros are no change, and nor is a second NaN.
    if (previousValue === value || (Number.isNaN(value) && Number.isNaN(previousValue))) return true;
    const op = value === undefined ? StockOp.Delete : StockOp.Add;
    changes.push({ ref, refId: node.id, op, field: name, value, previousValue });
    return true;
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

/** The node on this path, if it is in the entity's branch. */
function partOf(entity: Entity, path: Lane["above"]): Node | undefined {
  if (entity.partPath !== path) {
    let node: Node | undefined = entity.node;
    for (let i = 0; i < path.length; i++) node = node?.values[path[i]] as Node | undefined;
    entity.part = node?.top === entity.node ? node : undefined;
    entity.partPath = path;
  }
  return entity.part;
}

/** Returns what the field held. The usual coordinates are spelt out, since access by a variable name takes a lookup. */
function exchange(ref: SdkObject, name: string, value: Value): unknown {
  const previous = name === "x" ? ref.x : name === "y" ? ref.y : ref[name];
  if (name === "x") ref.x = value;
  else if (name === "y") ref.y = value;
  else ref[name] = value;
  return previous;
}
