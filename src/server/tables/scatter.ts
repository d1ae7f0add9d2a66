/**
 * Numbers the places that the first column of `table` names, from `first` on. Its rows have four columns.
 * It goes four at a time: cloud hosts often turn off speculative store bypass, and a load then waits for the addresses
 * of all earlier stores. With a plain loop, a patch in which everyone sees everything takes 1.16 times as long.
 */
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
