import type { Branch, Node, ReplicaItem } from "../model/nodes.js";
import { grown } from "../tables/arrays.js";

/** The columns of `ListIndex.cells`. */
enum Cell {
  BranchId,
  /** Its edge's. They ascend, so an item whose edge is cut may have a neighbour's. */
  Key,
  Stride,
}

const BUCKETS = 512;
/** A hash table of the roots that are looked for, by their branches' ids. Each entry is an index among them plus 1, or 0. */
const firsts = new Int32Array(BUCKETS);
let nexts: Int32Array = new Int32Array(0);
let spare: Float64Array = new Float64Array(0);

/** Finds things in a client's copy of a filtered array. Visiting the items instead takes two cache misses for each. */
export class ListIndex {
  private cells: Float64Array;
  private length: number;

  constructor(
    list: readonly ReplicaItem[],
    /** The array's `ArrayOrder.numbering`, with which the keys hold. */
    readonly numbering: number,
  ) {
    this.length = list.length;
    this.cells = new Float64Array((list.length + 8) * Cell.Stride);
    let key = -Infinity;
    list.forEach(({ edge, value }, at) => {
      if (!edge.isCut) key = edge.key as number;
      this.put(at, value as Node, key);
    });
  }

  /** For each item that is one of these entities, in order: its position, and the entity's index. */
  find(roots: readonly Node[]): number[] {
    const { cells, length } = this;
    const found: number[] = [];
    nexts = grown(nexts, roots.length);
    for (let i = 0; i < roots.length; i++) {
      nexts[i] = firsts[idOf(roots[i]) & (BUCKETS - 1)];
      firsts[idOf(roots[i]) & (BUCKETS - 1)] = i + 1;
    }
    for (let at = 0; at < length; at++) {
      const id = cells[at * Cell.Stride];
      for (let i = firsts[id & (BUCKETS - 1)] - 1; i >= 0; i = nexts[i] - 1)
        if (idOf(roots[i]) === id) found.push(at, i);
    }
    for (let i = 0; i < roots.length; i++) firsts[idOf(roots[i]) & (BUCKETS - 1)] = 0;
    return found;
  }

  /** The first position with a higher key. */
  after(key: number): number {
    let low = 0;
    for (let high = this.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.cells[middle * Cell.Stride + Cell.Key] <= key) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** `added` are positions in `list`, and `removed` in the former one. Both ascend. */
  update(list: readonly ReplicaItem[], added: readonly number[], removed: readonly number[]): void {
    const first = Math.min(added.length > 0 ? added[0] : Infinity, removed.length > 0 ? removed[0] : Infinity);
    this.cells = grown(this.cells, list.length * Cell.Stride);
    spare = grown(spare, this.length * Cell.Stride);
    const { cells } = this;
    for (let i = first * Cell.Stride; i < this.length * Cell.Stride; i++) spare[i] = cells[i];
    for (let at = first, from = first, count = 0, gone = 0; at < list.length; at++) {
      if (count < added.length && added[count] === at) {
        this.put(at, list[at].value as Node, list[at].edge.key as number);
        count++;
        continue;
      }
      for (; gone < removed.length && removed[gone] === from; gone++) from++;
      for (let i = 0; i < Cell.Stride; i++) cells[at * Cell.Stride + i] = spare[from * Cell.Stride + i];
      from++;
    }
    this.length = list.length;
  }

  private put(at: number, root: Node, key: number): void {
    const { cells } = this;
    cells[at * Cell.Stride] = idOf(root);
    cells[at * Cell.Stride + Cell.Key] = key;
    for (let i = (at - 1) * Cell.Stride + Cell.Key; i > 0 && cells[i] > key; i -= Cell.Stride) cells[i] = key;
  }
}

function idOf({ branch }: Node): number {
  return (branch as Branch).id;
}
