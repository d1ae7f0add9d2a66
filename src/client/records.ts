import { type BitReader, unzigzag } from "../wire/bits.js";
import { readBytes } from "../wire/codes.js";
import type { Key, Value } from "../wire/graph.js";
import { ID_ORDER, ItemOp } from "../wire/protocol.js";
import { Storage } from "../wire/scalar.js";
import { type Field, Kind, type Shape, type Shapes, type ValueType } from "../wire/shapes.js";
import { inheritsFrom } from "../wire/table.js";
import type { ClassMatch } from "./classes.js";
import { readScalar } from "./lanes.js";
import { type Entity, Received } from "./nodes.js";

export function expect<T>(value: T | undefined | false, what: string): T {
  if (value === undefined || value === false) throw new Error(`it names an unknown ${what}`);
  return value;
}

/** Reads records into nodes, and keeps the tables that their handles refer to. */
export class RecordReader {
  readonly root: Received;
  readonly nodes = new Map<number, Received>();
  /** By handle. One that left stays until its handle is reused, for packets that are still on their way. */
  readonly entities: Entity[] = [];
  /** The nodes that the current frame changed, each with its changed keys. */
  readonly changed = new Map<Received, Key[]>();
  /** While a full state says which old node each new one is: the nodes so far. */
  resumed: Received[] | undefined = undefined;
  private readonly unfilled: Received[] = [];
  private announced = 1;

  constructor(
    readonly shapes: Shapes,
    private readonly classes: ClassMatch,
  ) {
    this.root = new Received(shapes.plain(0), 0);
    this.nodes.set(0, this.root);
  }

  select(input: BitReader): Received {
    const isEntity = input.flag();
    const handle = input.golomb(ID_ORDER);
    return expect(
      isEntity ? this.entities[handle]?.isKnown && this.entities[handle].node : this.nodes.get(handle),
      "node",
    );
  }

  readClass(input: BitReader, declared: number, isSkipped: boolean): number {
    const classId = input.flag() ? input.golomb(2) : declared;
    expect(inheritsFrom(this.shapes.table.classes, classId, declared), "class");
    if (!isSkipped) this.classes.require(classId);
    return classId;
  }

  create(input: BitReader, shape: Shape): Received {
    const node = new Received(shape, this.announced++);
    if (this.resumed) {
      node.formerOrdinal = input.golomb(ID_ORDER);
      this.resumed.push(node);
    }
    return node;
  }

  keysChangedIn(node: Received): Key[] {
    const keys = this.changed.get(node) ?? [];
    this.changed.set(node, keys);
    return keys;
  }

  /** Reads one record, then the first record of each node that it introduced. */
  read(input: BitReader, node: Received, isFirst: boolean): void {
    this.readBody(input, node, isFirst ? undefined : this.keysChangedIn(node));
    if (this.unfilled.length === 0) return;
    for (const child of this.unfilled) this.readBody(input, child, undefined);
    this.unfilled.length = 0;
  }

  private readBody(input: BitReader, node: Received, changedKeys: Key[] | undefined): void {
    if (node.shape.kind === Kind.Schema) this.readFields(input, node, !changedKeys);
    else if (node.shape.kind === Kind.Array) this.readList(input, node);
    else this.readItems(input, node, changedKeys);
  }

  private readFields(input: BitReader, node: Received, isFirst: boolean): void {
    const { treeFields } = node.shape;
    if (treeFields.length === 0) return;
    for (let rank = -1, gap = input.golomb(); gap > 0; gap = input.golomb()) {
      rank += gap;
      const field = expect(treeFields[rank], "field");
      node.values[rank] = isFirst || input.flag() ? this.readValue(input, node, field, field) : undefined;
    }
  }

  private readItems(input: BitReader, node: Received, changedKeys: Key[] | undefined): void {
    const items = node.items as Map<Key, Value>;
    const keysBySlot = node.keysBySlot as Map<number, Key>;
    for (let op = input.read(2); op !== ItemOp.End; op = input.read(2)) {
      const slot = op === ItemOp.Add ? node.nextSlot++ : node.nextSlot - 1 - input.golomb(3);
      if (op === ItemOp.Add) keysBySlot.set(slot, node.shape.kind === Kind.Map ? readBytes(input) : slot);
      const key = expect(keysBySlot.get(slot), "item");
      changedKeys?.push(key);
      if (op === ItemOp.Remove) {
        items.delete(key);
        keysBySlot.delete(slot);
      } else {
        items.set(key, this.readValue(input, node, node.shape.item as ValueType));
      }
    }
  }

  private readList(input: BitReader, node: Received): void {
    const before = node.values;
    const after: Value[] = [];
    let expected = 0;
    // No old item is kept twice, so a short frame cannot make a huge array.
    let spare = before.length;
    while (input.flag()) {
      if (!input.flag()) {
        after.push(this.readValue(input, node, node.shape.item as ValueType));
        continue;
      }
      const first = expected + unzigzag(input.golomb());
      expected = first + input.golomb(2) + 1;
      spare -= expected - first;
      expect(first >= 0 && expected <= before.length && spare >= 0, "item");
      for (let i = first; i < expected; i++) after.push(before[i]);
    }
    node.values = after;
  }

  private readValue(input: BitReader, holder: Received, type: ValueType, field?: Field): Value {
    if (type.scalar?.storage === Storage.Boolean) return input.flag();
    if (type.scalar) return readScalar(input, type.scalar) ?? expect(undefined, "value");
    if (type.kind === Kind.BigInt) return input.bigint();
    if (type.kind < Kind.Schema) return readBytes(input);
    if (!type.shape && input.flag()) {
      const node = this.select(input);
      const isPart = node.entity && node.entity.node !== node;
      expect(!isPart && inheritsFrom(this.shapes.table.classes, node.shape.classId, type.classId), "instance");
      return node;
    }

    const handle = input.golomb(ID_ORDER);
    const isSkipped =
      holder.isSkipped || (!!field && this.classes.of(holder.shape.classId)?.indexes[field.index] === undefined);
    const classId = type.shape ? -1 : this.readClass(input, type.classId, isSkipped);
    const shape =
      type.shape ?? (field?.isPart ? this.shapes.part(holder.shape, field, classId) : this.shapes.plain(classId));
    const node = this.create(input, shape);
    node.isSkipped = isSkipped;
    if (field?.isPart) node.entity = holder.entity;
    this.nodes.set(handle, node);
    this.unfilled.push(node);
    return node;
  }
}
