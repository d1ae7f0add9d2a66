import { type BitReader, unzigzag } from "../protocol/bits.js";
import { readBytes } from "../protocol/codes.js";
import { INDEX_ORDER, SLOT_ORDER, SMALL_ORDER, SOURCE_COUNT, Source } from "../protocol/constants.js";
import { Storage } from "../protocol/scalar.js";
import { Kind, type Shape, shapesOf, type ValueType } from "../protocol/shapes.js";
import { inheritsFrom, type Table } from "../protocol/table.js";
import { readScalar } from "./lanes.js";
import { type Entity, expect, type Item, Node, type Value, valueIn } from "./nodes.js";

/** Reads values, snapshots and addresses, and keeps the lists that their numbers refer to. */
export class ValueReader {
  readonly shapes: Shape[];
  readonly root: Node;
  /** In the server's order. */
  known: Entity[] = [];
  /** Those that are out of view. They are in no list, and go by handles. */
  readonly shelved = new Set<Entity>();
  /** By handle. */
  readonly branches: Node[];
  /** The items that the current record has taken out of their collection, by slot. It may put them back. */
  readonly released = new Map<number | string, Item>();
  /** Nodes whose snapshots follow the current record. */
  private unfilled: Node[] = [];

  constructor(readonly table: Table) {
    this.shapes = shapesOf(table.classes);
    this.root = new Node(this.shapes[0]);
    this.branches = [this.root];
  }

  readShelved(input: BitReader): Entity {
    const entity = this.branches[input.golomb(INDEX_ORDER)]?.entity;
    return expect(entity && this.shelved.has(entity) && entity, "entity");
  }

  readEntity(input: BitReader): Entity {
    return expect(this.known[input.golomb(INDEX_ORDER)], "entity");
  }

  readBranch(input: BitReader): Node {
    return input.flag() ? this.readEntity(input).node : expect(this.branches[input.golomb()], "branch");
  }

  readAddress(input: BitReader): Node {
    let node = this.readBranch(input);
    while (input.flag()) node = this.readChild(input, node);
    return node;
  }

  readStep(input: BitReader, holder: Node): number {
    return input.golomb(holder.items ? SLOT_ORDER : SMALL_ORDER);
  }

  readChild(input: BitReader, holder: Node): Node {
    const at = this.readStep(input, holder);
    const child = valueIn(holder.items ? holder.items.get(at) : holder.values[at]);
    return expect(child instanceof Node && child, "node");
  }

  /** `at` is the field's index, or the item's slot. */
  readValue(input: BitReader, holder: Node, at: number): Value {
    const type = expect(holder.shape.typeAt(at), "field");
    if (type.scalar?.storage === Storage.Boolean) return input.flag();
    if (type.scalar) return expect(readScalar(input, type.scalar), "value");
    if (type.kind === Kind.BigInt) return input.bigint();
    if (type.kind < Kind.Schema) return readBytes(input);

    const source = input.zeros(SOURCE_COUNT);
    if (source === Source.Child || source === Source.NewBranch) return this.readNew(input, holder, at, type, source);
    let node: Value;
    if (source === Source.Entity) node = this.readEntity(input).node;
    else if (source === Source.ReplicaBranch) node = this.branches[input.golomb()];
    else if (source === Source.Kept) node = (this.released.get(at) ?? holder.items?.get(at))?.value;
    const fits =
      node instanceof Node && (type.shape ? node.shape.kind === type.kind : this.isA(node.shape.classId, type.classId));
    return expect(fits && node, "instance");
  }

  isA(classId: number, declared: number): boolean {
    return inheritsFrom(this.table.classes, classId, declared);
  }

  /** Reads the snapshot of each node that has been introduced, or of `top`. */
  readSnapshots(input: BitReader, top?: Node): void {
    if (!top && this.unfilled.length === 0) return;
    for (const first of top ? [top] : this.unfilled) {
      const nodes = [first];
      this.unfilled = nodes;
      for (let i = 0; i < nodes.length; i++) this.fill(input, nodes[i]);
    }
    this.unfilled = [];
  }

  private readNew(input: BitReader, holder: Node, at: number, type: ValueType, source: Source): Node {
    const handle = source === Source.NewBranch ? input.golomb() : -1;
    const classId = !type.shape && input.flag() ? input.golomb(SMALL_ORDER) : type.classId;
    const node = new Node(type.shape ?? expect(this.isA(classId, type.classId) && this.shapes[classId], "class"));
    if (handle >= 0) this.branches[handle] = node;
    else {
      const binding = holder.binding?.[at];
      node.top = holder.top;
      node.binding = typeof binding === "object" ? binding : undefined;
    }
    this.unfilled.push(node);
    return node;
  }

  private fill(input: BitReader, node: Node): void {
    const { shape, items, values } = node;
    if (!items) {
      for (let index = -1, gap = input.golomb(); gap > 0; gap = input.golomb()) {
        index += gap;
        values[index] = this.readValue(input, node, index);
      }
      return;
    }
    const isArray = shape.kind === Kind.Array;
    for (let count = input.golomb(SMALL_ORDER), slot = -1; count > 0; count--) {
      if (isArray && shape.item?.kind !== Kind.Schema) {
        values.push(this.readValue(input, node, 0));
        continue;
      }
      slot += unzigzag(input.golomb()) + 1;
      const key = shape.kind === Kind.Map ? readBytes(input) : undefined;
      const item: Item = { slot, key, value: this.readValue(input, node, slot), stockSlot: 0 };
      items.set(slot, item);
      if (isArray) values.push(item);
    }
  }
}
