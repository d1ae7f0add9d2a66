/**
 * A record holds the changes to one node's tree fields or items, on the compact wire:
 *
 *   schema   (rank gap, [present], value)*, 0
 *   map/set  (ItemOp, key or slot, value)*, End
 *   array    (1, kept: 1 start count | new: 0 value)*, 0
 *
 * A value that introduces a node is followed, after the current record, by that node's first record.
 */

import { BitWriter, zigzag } from "../wire/bits.js";
import { writeAbsolute, writeBytes } from "../wire/codes.js";
import type { Key, Node, Value } from "../wire/graph.js";
import { Command, ID_ORDER, ItemOp } from "../wire/protocol.js";
import { codeOf } from "../wire/quantize.js";
import { ODD, type Scalar, type ScalarValue, Storage, UNSET } from "../wire/scalar.js";
import { type Field, Kind, type ValueType } from "../wire/shapes.js";
import type { Held, WireSink } from "./holdings.js";
import type { Metered } from "./meter.js";

export function writeCommand(out: BitWriter, command: Command): void {
  out.write(1 << command, command + 1);
}

/** Writes exactly this value, in the scalar's short form if it has one. */
export function writeScalar(out: BitWriter, scalar: Scalar, value: ScalarValue | undefined): void {
  const code = value === undefined ? UNSET : codeOf(scalar, value as number);
  const isExact = code === UNSET || (code !== ODD && Object.is(scalar.value(code), value));
  writeAbsolute(out, isExact ? code : ODD, value as number);
}

export class RecordWriter implements WireSink {
  private isOpen = false;
  private lastRank = -1;
  /** Clients share the match of an array of primitives, and so its bits. */
  private readonly encodedLists = new WeakMap<Int32Array, BitWriter>();

  constructor(
    readonly out: BitWriter,
    private readonly metered: Metered,
  ) {}

  idOf(held: Held): number {
    return held.handle;
  }

  open(held: Held): void {
    const { shape } = held.node;
    this.isOpen = !held.filled && (shape.kind !== Kind.Schema || shape.treeFields.length > 0);
    this.lastRank = -1;
  }

  close(held: Held): void {
    if (!this.isOpen) return;
    const { kind } = held.node.shape;
    if (kind === Kind.Schema) this.out.golomb(0);
    else this.out.write(0, kind === Kind.Array ? 1 : 2);
  }

  field(held: Held, field: Field, value: Value): void {
    const start = this.start(held);
    this.out.golomb(field.rank - this.lastRank);
    this.lastRank = field.rank;
    if (!held.filled || this.out.flag(value !== undefined)) this.value(this.out, held, field, value);
    this.metered.meter?.add(`${held.node.shape.name}.${field.info.name}`, this.out.length - start);
  }

  add(held: Held, key: Key, _slot: number, value: Value): void {
    const start = this.start(held);
    this.out.write(ItemOp.Add, 2);
    if (held.node.shape.kind === Kind.Map) writeBytes(this.out, key as string);
    this.item(held, value, start);
  }

  replace(held: Held, _key: Key, slot: number, value: Value): void {
    this.item(held, value, this.startItem(held, ItemOp.Replace, slot));
  }

  remove(held: Held, slot: number): void {
    this.item(held, undefined, this.startItem(held, ItemOp.Remove, slot));
  }

  list(held: Held, _before: readonly Value[], after: readonly Value[], sources: Int32Array): void {
    const start = this.start(held);
    if (held.node.shape.item?.kind === Kind.Schema) {
      this.writeList(this.out, held, after, sources);
    } else {
      let bits = this.encodedLists.get(sources);
      if (!bits) {
        bits = new BitWriter();
        this.writeList(bits, held, after, sources);
        this.encodedLists.set(sources, bits);
      }
      this.out.append(bits.words, 0, bits.length);
    }
    this.item(held, undefined, start);
  }

  /** A new node's class and, after a reconnection, which of the client's old nodes it is. */
  announce(held: Held, declaredClass: number): void {
    const { out } = this;
    const { node, replica } = held;
    held.announced = true;
    held.ordinal = replica.announced++;
    if (declaredClass >= 0 && out.flag(node.shape.classId !== declaredClass)) out.golomb(node.shape.classId, 2);
    if (replica.formerOrdinals) out.golomb(replica.formerOrdinals.get(node.serial) ?? 0, ID_ORDER);
  }

  private start(held: Held): number {
    const start = this.out.length;
    if (!this.isOpen) {
      writeCommand(this.out, Command.Record);
      this.select(held);
      this.isOpen = true;
    }
    return start;
  }

  private startItem(held: Held, op: ItemOp, slot: number): number {
    const start = this.start(held);
    this.out.write(op, 2);
    this.out.golomb(held.nextSlot - 1 - slot, 3);
    return start;
  }

  private select(held: Held): void {
    this.out.flag(held.node.container !== undefined);
    this.out.golomb(held.handle, ID_ORDER);
  }

  private item(held: Held, value: Value, start: number): void {
    const { shape } = held.node;
    if (value !== undefined) this.value(this.out, held, shape.item as ValueType, value);
    this.metered.meter?.add(shape.name, this.out.length - start);
  }

  private writeList(out: BitWriter, held: Held, after: readonly Value[], sources: Int32Array): void {
    let expected = 0;
    for (let i = 0; i < after.length; ) {
      out.flag(true);
      const first = sources[i];
      if (!out.flag(first >= 0)) {
        this.value(out, held, held.node.shape.item as ValueType, after[i++]);
        continue;
      }
      let count = 1;
      while (i + count < after.length && sources[i + count] === first + count) count++;
      out.golomb(zigzag(first - expected));
      out.golomb(count - 1, 2);
      expected = first + count;
      i += count;
    }
  }

  private value(out: BitWriter, holder: Held, type: ValueType, value: Value): void {
    if (type.scalar?.storage === Storage.Boolean) out.flag(value as boolean);
    else if (type.scalar) writeScalar(out, type.scalar, value as number);
    else if (type.kind === Kind.BigInt) out.bigint(value as bigint);
    else if (type.kind < Kind.Schema) writeBytes(out, value as string);
    else {
      const child = holder.replica.copyOf(value as Node);
      if (type.kind === Kind.Schema && out.flag(child.announced)) {
        this.select(child);
      } else {
        out.golomb(child.handle, ID_ORDER);
        this.announce(child, type.classId);
      }
    }
  }
}
