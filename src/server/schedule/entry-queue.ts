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

  constructor(
    private readonly world: World,
    private readonly sighting: Sighted,
    private readonly plan: Plan,
    private readonly priorities: Priorities,
  ) {}

  /** Returns the best candidates in order, `room` of them at least. Ties go by age, never by slot. */
  rank(view: ClientView, room: number): number[] {
    const { sighting } = this;
    const { table, tick } = this.world;
    const { slots, distances } = sighting;
    const { candidates } = this.plan;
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

    const { serials } = table;
    const { radius } = view.viewer;
    const isOrdered = keepsOrder(view);
    const compare = (a: number, b: number): number =>
      ranks[b] - ranks[a] || distances[a] - distances[b] || serials[slots[a]] - serials[slots[b]];
    const best: number[] = [];
    let worst = -1;
    for (let i = 0; i < candidates.length; i++) {
      const row = candidates.items[i];
      ranks[row] = isOrdered
        ? 0
        : this.priorities.urgency(slots[row], distances[row], radius) * (tick - since[row] + 1);
      if (worst >= 0 && compare(row, worst) > 0) continue;
      if (best.push(row) < 2 * room) continue;
      best.sort(compare).length = room;
      worst = best[room - 1];
    }
    return best.sort(compare);
  }

  /** For a row that `rank` gave: what it sets against the updates. */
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
