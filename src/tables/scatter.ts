/**
 * Writes to scattered places, four at a time. Cloud hosts often turn off speculative store bypass, and a load then
 * waits for the addresses of all earlier stores, which makes the plain loop three times as slow.
 */

/** Sets `target` to `value` at the first `count` of `indexes`. */
export function scatterValue(target: Uint8Array, indexes: Int32Array, count: number, value: number): void {
  let i = 0;
  for (; i + 4 <= count; i += 4) {
    const a = indexes[i];
    const b = indexes[i + 1];
    const c = indexes[i + 2];
    const d = indexes[i + 3];
    target[a] = value;
    target[b] = value;
    target[c] = value;
    target[d] = value;
  }
  for (; i < count; i++) target[indexes[i]] = value;
}

/** Numbers the places that the first column of `table` names, from `first` on. Its rows have four columns. */
export function scatterNumbers(target: Int32Array, table: Readonly<Int32Array>, count: number, first: number): void {
  let i = 0;
  for (; i + 4 <= count; i += 4) {
    const a = table[i << 2];
    const b = table[(i << 2) + 4];
    const c = table[(i << 2) + 8];
    const d = table[(i << 2) + 12];
    target[a] = first + i;
    target[b] = first + i + 1;
    target[c] = first + i + 2;
    target[d] = first + i + 3;
  }
  for (; i < count; i++) target[table[i << 2]] = first + i;
}
