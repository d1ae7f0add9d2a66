/** Writes Colyseus' own format: on the server for stock clients, and on the client for the SDK's decoder. */
import type { PlainWriter } from "./bits.js";
import { Op } from "./constants.js";
import { type Scalar, Storage } from "./scalar.js";
import { Kind, type Shape, type ValueType } from "./shapes.js";

export enum StockOp {
  Replace = 0,
  Clear = 10,
  Reverse = 15,
  Delete = 64,
  Add = 128,
  /** An add that overwrites. A plain add at an occupied array index inserts on some lines and overwrites on others. */
  MoveAndAdd = 160,
  DeleteAndAdd = 192,
  TypeId = 213,
  Select = 255,
}

/** Strings and custom values are held as bytes, one in each character, so they are encoded once. */
export type Primitive = number | boolean | string | bigint;

/** Schema's variable-length number, without its rounding. */
function writeNumber(out: PlainWriter, value: number): void {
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

export abstract class StockWriter<Ref extends { readonly shape: Shape }> {
  /** The reference that the decoder's next operation applies to, or -1 to make the next one select again. */
  selected = -1;

  constructor(public out: PlainWriter) {}

  /** The id of an instance or collection that is being put in a place. */
  protected abstract mention(ref: Ref): number;

  /** The decoder's id for a subclass of the declared class. */
  protected abstract typeIdOf(classId: number): number;

  select(refId: number): void {
    if (refId === this.selected) return;
    this.selected = refId;
    this.out.write(StockOp.Select, 8);
    writeNumber(this.out, refId);
  }

  /** `releases` says that the field may hold a child, which the decoder must let go of. */
  setField(refId: number, index: number, type: ValueType, value: Primitive | Ref | undefined, releases = false): void {
    let op = (value === undefined ? StockOp.Delete : releases ? StockOp.DeleteAndAdd : StockOp.Add) | index;
    if (op === StockOp.Select) {
      this.operation(refId, StockOp.Delete | index);
      op = StockOp.Add | index;
    }
    this.operation(refId, op);
    if (value !== undefined) this.value(type, value, true);
  }

  /** `at` is a slot or an array's index. */
  editItem(refId: number, shape: Shape, op: Op, at: number, value?: Primitive | Ref, key?: string): void {
    if (op === Op.Clear || op === Op.Reverse) this.operation(refId, op === Op.Clear ? StockOp.Clear : StockOp.Reverse);
    else if (op === Op.Remove) this.remove(refId, at);
    else {
      const stockOp = op === Op.Replace ? StockOp.Replace : op === Op.Swap ? StockOp.DeleteAndAdd : StockOp.Add;
      this.put(refId, shape, stockOp, at, value as Primitive | Ref, key);
    }
  }

  /**
   * Empties a collection that is about to be replaced. That fires its onRemove callbacks, and keeps schema 3 from
   * releasing its items twice. A map loses them one by one: Defold's keeps its keys through a clear, and then crashes.
   */
  empty(refId: number, kind: Kind, slots: readonly number[]): void {
    if (kind === Kind.Map) for (const slot of slots) this.remove(refId, slot);
    else if (slots.length > 0) this.operation(refId, StockOp.Clear);
  }

  /**
   * Turns one array into another, with operations that all lines decode alike. `sources` gives each item's index in
   * `before`, or -1. Survivors are only ever moved, so they keep their identity and fire neither onAdd nor onRemove.
   */
  rewrite(
    refId: number,
    shape: Shape,
    before: readonly (Primitive | Ref)[],
    after: readonly (Primitive | Ref)[],
    sources: ArrayLike<number>,
  ): void {
    const kept = new Uint8Array(before.length);
    const isNew = after.map((_, j) => sources[j] < 0);
    for (let j = 0; j < after.length; j++) if (!isNew[j]) kept[sources[j]] = 1;
    const replaced = before.slice();
    this.selected = -1;
    for (let i = 0, j = 0; j < after.length; j++) {
      if (!isNew[j]) {
        i = sources[j] + 1;
      } else if (i < before.length && !kept[i] && before[i] !== after[j]) {
        this.put(refId, shape, typeof after[j] === "object" ? StockOp.DeleteAndAdd : StockOp.Replace, i, after[j]);
        replaced[i] = after[j];
        isNew[j] = false;
        kept[i++] = 1;
      }
    }
    for (let i = before.length - 1; i >= 0; i--) if (!kept[i]) this.remove(refId, i);
    // Selecting again makes the decoder close the gaps.
    this.selected = -1;
    const survivors = replaced.filter((_, i) => kept[i]);
    this.arrange(refId, shape, survivors, after, isNew);
  }

  /** Sorts the survivors, then inserts from the front, so that each onAdd gives an index to splice at. */
  private arrange(
    refId: number,
    shape: Shape,
    current: (Primitive | Ref)[],
    after: readonly (Primitive | Ref)[],
    isNew: boolean[],
  ): void {
    let sorted = after.filter((_, j) => !isNew[j]);
    // The decoder takes no notice of an item that overwrites its equal, so then append instead of inserting.
    if (after.some((value, j) => isNew[j] && sorted[j] === value)) {
      for (const value of after.filter((_, j) => isNew[j])) {
        this.put(refId, shape, StockOp.Add, current.push(value) - 1, value);
      }
      sorted = after.slice();
      isNew.fill(false);
    }
    sorted.forEach((value, j) => {
      if (!Object.is(current[j], value)) this.put(refId, shape, StockOp.Replace, j, value);
    });
    // Schema 3 and 4 look up previous items as of the last selection.
    this.selected = -1;
    after.forEach((value, j) => {
      if (isNew[j]) this.put(refId, shape, j < sorted.length ? StockOp.MoveAndAdd : StockOp.Add, j, value);
      else if (!Object.is(sorted[j], value)) this.put(refId, shape, StockOp.Replace, j, value);
    });
  }

  protected operation(refId: number, op: number): void {
    // This byte would read as the type marker of a reference written just before it.
    if (op === StockOp.TypeId) this.selected = -1;
    this.select(refId);
    this.out.write(op, 8);
  }

  private remove(refId: number, at: number): void {
    this.operation(refId, StockOp.Delete);
    writeNumber(this.out, at);
  }

  private put(refId: number, shape: Shape, op: StockOp, at: number, value: Primitive | Ref, key?: string): void {
    this.operation(refId, op);
    writeNumber(this.out, at);
    if (shape.kind === Kind.Map && op !== StockOp.Replace) writeText(this.out, key as string);
    this.value(shape.item as ValueType, value, op !== StockOp.Replace);
  }

  private value(type: ValueType, value: Primitive | Ref, withType: boolean): void {
    const { out } = this;
    if (type.scalar) writeScalar(out, type.scalar, value as number);
    else if (type.kind === Kind.Text) writeText(out, value as string);
    else if (type.kind === Kind.Custom) out.characters(value as string, 8);
    else if (type.kind === Kind.BigInt) out.bigint(value as bigint);
    else {
      writeNumber(out, this.mention(value as Ref));
      const { classId } = (value as Ref).shape;
      if (!withType || type.shape || classId === type.classId) return;
      out.write(StockOp.TypeId, 8);
      writeNumber(out, this.typeIdOf(classId));
    }
  }
}
