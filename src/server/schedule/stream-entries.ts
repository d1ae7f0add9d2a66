import { treeOf } from "../colyseus/schema/instances.js";
import { maxPerTickOf, priorityOf } from "../colyseus/views/streams.js";
import type { Node } from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { ClientView } from "../sight/client-view.js";
import { IntList } from "../tables/arrays.js";
import type { Plan } from "./plan.js";
import { inStreamOrder } from "./stream-order.js";

/** Keeps the entries of filtered streams to `maxPerTick`. Only what the client may see takes a turn. */
export class StreamEntries {
  /** The rows that are over the limit. */
  private readonly surplus = new Set<number>();
  /** For each stream with a priority: the rows within the limit, best first. */
  private readonly ranked = new Map<Node, number[]>();

  constructor(
    private readonly world: World,
    private readonly plan: Plan,
  ) {}

  /** Takes the surplus out of the candidates. */
  limit({ grants }: ClientView): void {
    const { surplus, ranked } = this;
    const { table, streams, reporter } = this.world;
    const { candidates } = this.plan;
    const { slots } = this.plan.sighting;
    if (surplus.size > 0) surplus.clear();
    if (ranked.size > 0) ranked.clear();
    if (candidates.length === 0) return;
    const byStream = new Map<Node, number[]>();
    for (const row of candidates.view()) {
      const container = table.containers[slots[row]];
      if (streams.has(container) && !byStream.get(container)?.push(row)) byStream.set(container, [row]);
    }
    for (const [stream, rows] of byStream) {
      rows.sort((a, b) => table.serials[slots[a]] - table.serials[slots[b]]);
      const best = inStreamOrder(stream, grants, rows, (row) => treeOf(table.instances[slots[row]]), reporter);
      for (const row of best.splice(Math.max(0, maxPerTickOf(stream.instance)))) surplus.add(row);
      if (priorityOf(stream.instance, grants)) ranked.set(stream, best);
    }
    if (surplus.size === 0) return;
    const kept = candidates.view().filter((row) => !surplus.has(row));
    candidates.items.set(kept);
    candidates.length = kept.length;
  }

  /** The budget decides when it is a stream's turn, and the stream's priority which of its entities takes that. */
  byPriority(rows: number[]): number[] {
    if (this.ranked.size === 0) return rows;
    const { containers } = this.world.table;
    return rows.map((row) => this.ranked.get(containers[this.plan.sighting.slots[row]])?.shift() ?? row);
  }

  /** Call once the admitted ones are known, so that the next scan finds the surplus again. Returns how many wait. */
  noteWaiting(view: ClientView): number {
    const { slots } = this.plan.sighting;
    let count = 0;
    for (const row of this.surplus) {
      if (this.plan.isEntering(row)) continue;
      view.waiting ??= new IntList();
      view.waiting.push(slots[row]);
      view.waiting.push(this.world.tick);
      count++;
    }
    return count;
  }
}
