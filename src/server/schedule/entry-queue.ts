import { Row } from "../model/entity-table.js";
import type { World } from "../model/world.js";
import type { ClientView } from "../sight/client-view.js";
import type { Sighted } from "../sight/sighting.js";
import { grown, IntList } from "../tables/arrays.js";
import type { Plan } from "./plan.js";
import type { Priorities } from "./priorities.js";

/** An expansion that has not settled by now stops insisting on nearest first, which could starve far entities. */
const MAX_ORDERED_PATCHES = 200;

/** Puts in order the entries that compete for a budget, and keeps how long they have waited. */
export class EntryQueue {
  /** By row: the patch since which an entry has waited, and its rank. Higher goes first. */
  private since: Int32Array = new Int32Array(0);
  private ranks: Float64Array = new Float64Array(0);
  /** The rows as a heap. Under a budget that binds, a frame mostly takes one or two of many. */
  private readonly heap = new IntList();
  /** Those that `reorder` has taken off the heap, the best last. */
  private ahead: number[] = [];

  constructor(
    private readonly world: World,
    private readonly sighting: Sighted,
    private readonly plan: Plan,
    private readonly priorities: Priorities,
  ) {}

  /** The best row that is left, or -1. */
  get first(): number {
    return this.ahead.length > 0 ? this.ahead[this.ahead.length - 1] : this.heap.length > 0 ? this.heap.items[0] : -1;
  }

  /** Takes the plan's candidates. */
  fill(view: ClientView): void {
    const { sighting, heap } = this;
    const { table, tick } = this.world;
    const { slots, distances } = sighting;
    const { candidates } = this.plan;
    this.clear();
    if (candidates.length === 0) return;
    this.since = grown(this.since, sighting.count);
    this.ranks = grown(this.ranks, sighting.count);
    const { since, ranks } = this;
    for (let i = 0; i < candidates.length; i++) since[candidates.items[i]] = tick;
    for (let i = 0; view.waiting && i < view.waiting.length; i += 2) {
      const { items } = view.waiting;
      const row = sighting.rowOf(items[i]);
      // The slot may have gone to another entity since.
      if (row >= 0 && table.rows[items[i] * Row.Stride + Row.AddedIn] <= items[i + 1]) since[row] = items[i + 1];
    }

    const { radius } = view.viewer;
    const isOrdered = keepsOrder(view);
    for (let i = 0; i < candidates.length; i++) {
      const row = candidates.items[i];
      ranks[row] = isOrdered
        ? 0
        : this.priorities.urgency(slots[row], distances[row], radius) * (tick - since[row] + 1);
      heap.push(row);
    }
    for (let at = (heap.length >> 1) - 1; at >= 0; at--) this.sink(at);
  }

  clear(): void {
    this.heap.length = 0;
    if (this.ahead.length > 0) this.ahead = [];
  }

  /** Returns `first`, and goes on to the next. */
  take(): number {
    if (this.ahead.length > 0) return this.ahead.pop() as number;
    const { heap, first } = this;
    heap.items[0] = heap.items[--heap.length];
    this.sink(0);
    return first;
  }

  /** Gives `order` the last word on the best `count`, and drops the others. */
  reorder(count: number, order: (rows: number[]) => number[]): void {
    const rows = Array.from({ length: Math.min(count, this.heap.length) }, () => this.take());
    this.heap.length = 0;
    this.ahead = order(rows).reverse();
  }

  private sink(from: number): void {
    const { items, length } = this.heap;
    const row = items[from];
    let at = from;
    for (let child = 2 * at + 1; child < length; at = child, child = 2 * at + 1) {
      if (child + 1 < length && this.precedes(items[child + 1], items[child])) child++;
      if (!this.precedes(items[child], row)) break;
      items[at] = items[child];
    }
    items[at] = row;
  }

  /** Ties go by age, never by slot. */
  private precedes(a: number, b: number): boolean {
    const { ranks } = this;
    const { slots, distances } = this.sighting;
    const { serials } = this.world.table;
    return (ranks[b] - ranks[a] || distances[a] - distances[b] || serials[slots[a]] - serials[slots[b]]) < 0;
  }

  /** For one of its rows: what it sets against the updates. */
  scoreOf(view: ClientView, row: number): number {
    if (!keepsOrder(view)) return this.ranks[row];
    const { slots, distances } = this.sighting;
    return this.priorities.urgency(slots[row], distances[row], view.source.radius) * (view.expansionAge + 1);
  }

  /** Call once the admitted ones are known. Returns how many go on waiting. */
  noteWaiting(view: ClientView): number {
    const { slots } = this.sighting;
    const { candidates } = this.plan;
    let waiting: IntList | undefined;
    if (view.waiting) view.waiting.length = 0;
    for (let i = 0; i < candidates.length; i++) {
      const row = candidates.items[i];
      if (this.plan.isEntering(row)) continue;
      waiting ??= view.waiting ?? new IntList();
      waiting.push(slots[row]);
      waiting.push(this.since[row]);
    }
    view.waiting = waiting;
    return waiting ? waiting.length >> 1 : 0;
  }
}

function keepsOrder({ isExpanding, expansionAge }: ClientView): boolean {
  return isExpanding && expansionAge < MAX_ORDERED_PATCHES;
}
