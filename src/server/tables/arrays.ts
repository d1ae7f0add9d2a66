/**
 * This folder owns growing typed arrays, and the sorting and prefetching of them. It takes nothing from the rest of
 * the server. It gives the containers that the patch loop uses instead of objects.
 */

/** A first value for a field that will hold fractions. After an integer, V8 would have to change the class to store one. */
export const DOUBLE = 0.5;

/** Returns `array` if it is long enough, or else a longer copy. That ends with a whole row of 2, 4 or 8 columns. */
export function grown<T extends Int32Array | Float32Array | Float64Array | Uint8Array>(array: T, length: number): T {
  if (length <= array.length) return array;
  const longer = new (array.constructor as new (length: number) => T)(
    8 * Math.ceil(Math.max(length, array.length * 1.5) / 8),
  );
  longer.set(array);
  return longer;
}

/** An `IntList` as all but its one writer see it. */
export interface ReadonlyList {
  readonly items: Readonly<Int32Array>;
  readonly length: number;
}

/** A phase's result as the later phases see it. */
export type Frozen<Result> = {
  readonly [Key in keyof Result]: Result[Key] extends IntList
    ? ReadonlyList
    : Result[Key] extends Int32Array | Uint8Array | Float64Array
      ? Readonly<Result[Key]>
      : Result[Key] extends Map<infer K, infer V>
        ? ReadonlyMap<K, V>
        : Result[Key] extends Set<infer T>
          ? ReadonlySet<T>
          : Result[Key];
};

/** A list of integers that keeps its storage from patch to patch. */
export class IntList {
  items: Int32Array = new Int32Array(16);
  length = 0;

  push(value: number): void {
    if (this.length === this.items.length) this.reserve(this.length + 1);
    this.items[this.length++] = value;
  }

  /** Removes the first occurrence, if there is one. */
  remove(value: number): void {
    const at = this.items.indexOf(value);
    if (at >= 0 && at < this.length) this.items.copyWithin(at, at + 1, this.length--);
  }

  reserve(length: number): void {
    this.items = grown(this.items, length);
  }

  /** The entries so far, sharing their storage. */
  view(): Int32Array {
    return this.items.subarray(0, this.length);
  }
}

/** Little-endian. Bytes past the end count as 0. */
export function int32At(bytes: Uint8Array, at: number): number {
  return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
}
