import { type BitReader, unzigzag } from "../protocol/bits.js";
import { readBytes } from "../protocol/codes.js";
import { Op, SLOT_ORDER, SMALL_ORDER } from "../protocol/constants.js";
import { Kind } from "../protocol/shapes.js";
import type { Primitive } from "../protocol/stock.js";
import { expect, type Item, type Node, type Value, valueIn } from "./nodes.js";
import type { Output } from "./output.js";
import type { Undo } from "./undo.js";
import type { ValueReader } from "./values.js";

type Items = Map<number | string, Item>;

/** Applies records to their nodes, and passes each operation on to the stock decoder's bytes. */
export class RecordReader {
  /** Undefined while the stock decoder lacks the record's node. It then gets the result with the node's contents. */
  private target?: Output;

  constructor(
    private readonly values: ValueReader,
    private readonly output: Output,
    private readonly undo: Undo,
  ) {}

  read(input: BitReader): void {
    const { values, output } = this;
    const node = values.readAddress(input);
    this.target = output.has(node) ? output : undefined;
    // What came before this record must fire before it.
    this.target?.fill();
    if (node.shape.kind === Kind.Array) this.readList(input, node);
    else {
      for (let op = input.golomb(1); op !== Op.End; op = input.golomb(1)) {
        if (node.items) this.readItem(input, node, op);
        else this.readField(input, node, op);
      }
    }
    if (values.released.size > 0) values.released.clear();
    values.readSnapshots(input);
  }

  private readField(input: BitReader, node: Node, op: Op): void {
    const index = this.values.readStep(input, node);
    const previous = node.values[index] as Value;
    expect(node.shape.fields[index], "field");
    const { entity } = node.top;
    if (op === Op.Lane) {
      const lane = node.binding?.[index];
      if (typeof lane !== "number" || !entity) return;
      entity.unwritten &= ~(1 << lane);
    } else {
      expect(op === Op.Add || op === Op.Remove, "operation");
      if (entity && typeof node.binding?.[index] === "object") entity.partPath = undefined;
      this.undo.note(node.values, index, previous);
      node.values[index] = op === Op.Add ? this.values.readValue(input, node, index) : undefined;
    }
    this.target?.writeField(node, index, previous);
  }

  private readItem(input: BitReader, node: Node, op: Op): void {
    const { target } = this;
    const items = node.items as Items;
    if (op === Op.Clear) {
      for (const item of node.itemList()) this.release(node, item);
      target?.editItem(node.id, node.shape, op, 0);
      return;
    }
    const slot = this.values.readStep(input, node);
    const previous = items.get(slot);
    expect(op <= Op.Swap && (op === Op.Add) === !previous, "item");
    if (op === Op.Remove) {
      this.release(node, previous);
      target?.writeItem(node, op, previous as Item);
      return;
    }
    const key = op === Op.Add && node.shape.kind === Kind.Map ? readBytes(input) : previous?.key;
    const item: Item = { slot, key, value: this.values.readValue(input, node, slot), stockSlot: 0 };
    this.undo.put(items, slot, item);
    target?.writeItem(node, op, item, previous);
  }

  /** Removed items leave holes until the record ends, as in the stock decoder. */
  private readList(input: BitReader, node: Node): void {
    const { undo, target } = this;
    let isCopy = false;
    const { values } = node;
    const { length } = values;
    undo.add(() => {
      node.values = values;
      values.length = length;
    });
    for (let op = input.golomb(1); op !== Op.End; op = input.golomb(1)) {
      if (op === Op.Rewrite) {
        this.readRewrite(input, node);
        continue;
      }
      const hasPlace = op !== Op.Clear && op !== Op.Reverse;
      const at = hasPlace ? this.values.readStep(input, node) : 0;
      expect(op < Op.Rewrite && op !== Op.Lane && at <= node.values.length + input.remaining, "operation");
      if (!isCopy && (op === Op.Remove || op > Op.Swap || at > node.values.length)) {
        node.values = node.values.slice();
        isCopy = true;
      }
      const list = node.values;
      const next = hasPlace && op !== Op.Remove ? this.readElement(input, node) : undefined;
      if (op === Op.Clear) for (const stored of list.splice(0)) this.release(node, stored);
      else if (op === Op.Reverse) list.reverse();
      else if (op === Op.Insert) list.splice(at, 0, next);
      else {
        if (op !== Op.Replace) this.release(node, list[at]);
        undo.note(list, at, list[at]);
        list[at] = next;
      }
      target?.editItem(node.id, node.shape, op, at, valueIn(next));
    }
    if (isCopy) node.values = node.values.filter((stored) => stored !== undefined);
    // Selecting again makes the decoder close its holes.
    if (target) target.selected = -1;
  }

  private readRewrite(input: BitReader, node: Node): void {
    const before = node.values;
    const after: (Value | Item)[] = [];
    const sources: number[] = [];
    const isKept = new Uint8Array(before.length);
    let expected = 0;
    while (input.flag()) {
      if (!input.flag()) {
        after.push(this.readElement(input, node));
        sources.push(-1);
        continue;
      }
      const first = expected + unzigzag(input.golomb());
      expected = first + input.golomb(SMALL_ORDER) + 1;
      for (let i = first; i < expected; i++) {
        // No old item is kept twice, so a short frame cannot make a huge array.
        expect(isKept[i]++ === 0, "item");
        after.push(before[i]);
        sources.push(i);
      }
    }
    for (let i = 0; i < before.length; i++) if (!isKept[i]) this.release(node, before[i]);
    node.values = after;
    this.target?.rewrite(
      node.id,
      node.shape,
      before.map(valueIn) as Primitive[],
      node.contents() as Primitive[],
      sources,
    );
  }

  private readElement(input: BitReader, node: Node): Value | Item {
    if (node.shape.item?.kind !== Kind.Schema) return this.values.readValue(input, node, 0);
    const slot = input.golomb(SLOT_ORDER);
    const item: Item = { slot, key: undefined, value: this.values.readValue(input, node, slot), stockSlot: 0 };
    this.undo.put(node.items as Items, slot, item);
    return item;
  }

  /** An instance may have its new place in the array before it loses the old one. */
  private release(node: Node, stored: Value | Item): void {
    const item = stored as Item;
    if (typeof stored !== "object" || node.items?.get(item.slot) !== item) return;
    this.undo.put(node.items, item.slot, undefined);
    this.values.released.set(item.slot, item);
  }
}
