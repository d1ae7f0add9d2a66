/** Writes Colyseus' own format, using only operations that schema 3, 4 and 5 all decode alike. */
import type { PlainWriter } from "./bits.js";
import type { Copy, Key, Node, Value } from "./graph.js";
import type { Sink } from "./replica.js";
import { type Scalar, type ScalarValue, Storage } from "./scalar.js";
import { type Field, Kind, type ValueType } from "./shapes.js";

export enum Op {
  Replace = 0,
  Clear = 10,
  Delete = 64,
  Add = 128,
  /** An add that overwrites. A plain add at an occupied array index inserts on some lines and overwrites on others. */
  MoveAndAdd = 160,
  DeleteAndAdd = 192,
  TypeId = 213,
  Select = 255,
}

/** Schema's variable-length number, without its rounding. */
export function writeNumber(out: PlainWriter, value: number): void {
  if (value !== (value | 0)) {
    const isShort = Math.fround(value) === value;
    out.write(isShort ? 0xca : 0xcb, 8);
    if (isShort) out.float32(value);
    else out.float64(value);
  } else if (value >= -0x20 && value < 0x80) {
    out.write(value & 0xff, 8);
  } else {
    const limit = value < 0 ? ~value * 2 : value;
    const size = limit < 0x100 ? 0 : limit < 0x10000 ? 1 : 2;
    out.write((value < 0 ? 0xd0 : 0xcc) + size, 8);
    out.write(value & (-1 >>> (32 - (8 << size))), 8 << size);
  }
}

export function writeSelect(out: PlainWriter, refId: number): void {
  if (refId >= 0x100 && refId < 0x10000) {
    out.write(Op.Select | (0xcd << 8) | (refId << 16), 32);
  } else {
    out.write(Op.Select, 8);
    writeNumber(out, refId);
  }
}

function writeScalar(out: PlainWriter, scalar: Scalar, value: number): void {
  const { storage, bits } = scalar;
  if (storage === Storage.Float32) out.float32(value);
  else if (storage === Storage.Number) writeNumber(out, value);
  else if (storage === Storage.Float64) out.float64(value);
  else if (storage === Storage.Boolean) out.write(value ? 1 : 0, 8);
  else if (bits < 64)
    out.write((storage === Storage.Integer ? value : scalar.level(value)) & (-1 >>> (32 - bits)), bits);
  else {
    out.write(value | 0, 32);
    out.write(Math.floor(value / 2 ** 32) | 0, 32);
  }
}

export function writeScalarField(
  out: PlainWriter,
  index: number,
  scalar: Scalar,
  value: ScalarValue | undefined,
): void {
  out.write((value === undefined ? Op.Delete : Op.Add) | index, 8);
  if (value !== undefined) writeScalar(out, scalar, value as number);
}

function writeText(out: PlainWriter, bytes: string): void {
  const { length } = bytes;
  if (length < 0x20) {
    out.write(0xa0 | length, 8);
  } else {
    const size = length < 0x100 ? 0 : length < 0x10000 ? 1 : 2;
    out.write(0xd9 + size, 8);
    out.write(length, 8 << size);
  }
  out.characters(bytes, 8);
}

export abstract class StockSink implements Sink {
  /** The reference that the decoder's next operation applies to. A frame starts at the root. */
  selected = 0;

  constructor(readonly out: PlainWriter) {}

  /** Lanes are not tree fields, so a new entity or part gets them from here. */
  protected abstract laneValue(copy: Copy, field: Field): ScalarValue | undefined;

  protected refIdOf(holder: Copy, node: Node): number {
    return holder.replica.copyOf(node).id;
  }

  protected typeId(classId: number): number {
    return classId;
  }

  protected fieldIndex(_copy: Copy, field: Field): number {
    return field.index;
  }

  select(refId: number): void {
    if (refId !== this.selected) writeSelect(this.out, refId);
    this.selected = refId;
  }

  open(copy: Copy): void {
    if (copy.filled) return;
    for (const field of copy.node.shape.laneFields) {
      const value = this.laneValue(copy, field);
      if (value === undefined) continue;
      this.select(copy.id);
      writeScalarField(this.out, this.fieldIndex(copy, field), field.scalar as Scalar, value);
    }
  }

  close(_copy: Copy): void {}

  field(copy: Copy, field: Field, value: Value, previous: Value): void {
    // Emptying a collection first fires its onRemove callbacks, and keeps schema 3 from releasing its items twice.
    if (previous !== undefined && field.shape) {
      const { id, items, values } = copy.replica.copyOf(previous as Node);
      const slots = items ? Array.from(items.values(), ({ slot }) => slot) : values.map((_, slot) => slot);
      this.empty(id, field.kind, slots);
    }
    if (value === undefined) this.operation(copy, Op.Delete | this.fieldIndex(copy, field));
    else this.setField(copy, field, value, previous !== undefined && field.kind >= Kind.Schema);
  }

  add(copy: Copy, key: Key, slot: number, value: Value): void {
    this.putItem(copy, Op.Add, slot, value, key);
  }

  replace(copy: Copy, key: Key, slot: number, value: Value): void {
    this.putItem(copy, typeof value === "object" ? Op.DeleteAndAdd : Op.Replace, slot, value, key);
  }

  remove(copy: Copy, slot: number): void {
    this.operation(copy, Op.Delete);
    writeNumber(this.out, slot);
  }

  /** Survivors are only ever moved, so they keep their identity and fire neither onAdd nor onRemove. */
  list(copy: Copy, before: readonly Value[], after: readonly Value[], sources: Int32Array): void {
    const kept = new Uint8Array(before.length);
    for (const source of sources) if (source >= 0) kept[source] = 1;
    const isNew = Array.from(sources, (source) => source < 0);
    const replaced = before.slice();
    for (let i = 0, j = 0; j < after.length; j++) {
      if (!isNew[j]) {
        i = sources[j] + 1;
      } else if (i < before.length && !kept[i]) {
        this.replace(copy, i, i, after[j]);
        replaced[i] = after[j];
        isNew[j] = false;
        kept[i++] = 1;
      }
    }
    for (let i = before.length - 1; i >= 0; i--) if (!kept[i]) this.remove(copy, i);
    // Selecting again makes the decoder close the gaps.
    if (before.length > 0) this.selected = -1;

    this.arrange(
      copy,
      replaced.filter((_, i) => kept[i]),
      after,
      isNew,
    );
  }

  /** Sorts the survivors, then inserts from the front, so that each onAdd gives an index to splice at. */
  private arrange(copy: Copy, current: Value[], after: readonly Value[], isNew: boolean[]): void {
    let sorted = after.filter((_, j) => !isNew[j]);
    // The decoder takes no notice of an item that overwrites its equal, so then append instead of inserting.
    if (after.some((value, j) => isNew[j] && sorted[j] === value)) {
      for (const value of after.filter((_, j) => isNew[j])) this.putItem(copy, Op.Add, current.push(value) - 1, value);
      sorted = after.slice();
      isNew.fill(false);
    }
    sorted.forEach((value, j) => {
      if (!Object.is(current[j], value)) this.putItem(copy, Op.Replace, j, value);
    });
    // Schema 3 and 4 look up previous items as of the last selection.
    if (current.length > 0) this.selected = -1;
    after.forEach((value, j) => {
      if (isNew[j]) this.putItem(copy, j < sorted.length ? Op.MoveAndAdd : Op.Add, j, value);
      else if (!Object.is(sorted[j], value)) this.putItem(copy, Op.Replace, j, value);
    });
  }

  protected operation(copy: Copy, op: number): void {
    // This byte would read as the type marker of a reference written just before it.
    if (op === Op.TypeId) this.selected = -1;
    this.select(copy.id);
    this.out.write(op, 8);
  }

  protected setField(copy: Copy, field: Field, value: Value, releasesPrevious: boolean): void {
    const index = this.fieldIndex(copy, field);
    let op = (releasesPrevious ? Op.DeleteAndAdd : Op.Add) | index;
    if (op === Op.Select) {
      this.operation(copy, Op.Delete | index);
      op = Op.Add | index;
    }
    this.operation(copy, op);
    this.value(copy, field, value, true);
  }

  /** A map loses its items one by one: Defold's keeps its keys through a clear, and then crashes on them. */
  protected empty(refId: number, kind: Kind, slots: readonly number[]): void {
    if (slots.length === 0) return;
    this.select(refId);
    if (kind !== Kind.Map) {
      this.out.write(Op.Clear, 8);
      return;
    }
    for (const slot of slots) {
      this.out.write(Op.Delete, 8);
      writeNumber(this.out, slot);
    }
  }

  private putItem(copy: Copy, op: Op, slot: number, value: Value, key?: Key): void {
    const { shape } = copy.node;
    this.operation(copy, op);
    writeNumber(this.out, slot);
    if (shape.kind === Kind.Map && op !== Op.Replace) writeText(this.out, key as string);
    this.value(copy, shape.item as ValueType, value, op !== Op.Replace);
  }

  private value(holder: Copy, type: ValueType, value: Value, withType: boolean): void {
    const { out } = this;
    if (type.scalar) writeScalar(out, type.scalar, value as number);
    else if (type.kind === Kind.Text) writeText(out, value as string);
    else if (type.kind === Kind.Custom) out.characters(value as string, 8);
    else if (type.kind === Kind.BigInt) out.bigint(value as bigint);
    else {
      const { classId } = (value as Node).shape;
      writeNumber(out, this.refIdOf(holder, value as Node));
      if (!withType || classId === type.classId) return;
      out.write(Op.TypeId, 8);
      writeNumber(out, this.typeId(classId));
    }
  }
}
