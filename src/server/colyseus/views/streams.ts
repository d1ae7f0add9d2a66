/** Reads the settings and the queues of schema 5's streams. */

import { type HostObject, type HostTree, hostTreeOf, type Instance } from "../schema/instances.js";
import { grantQueuedItem } from "./grants.js";
import type { HostView } from "./marks.js";

/** For each view, the order in which the game gave it streams' items. */
const turns = new WeakMap<HostView, WeakMap<HostTree, number>>();
let lastTurn = 0;

/** Grants the view all that is queued for it. Each client's own frames keep to the stream's pace. */
export function grantQueuedItems(view: HostView, root: HostObject): boolean {
  const before = lastTurn;
  for (const stream of root.streamTrees) {
    const pending: Set<number> | undefined = stream._stream.pendingByView.get(view.id);
    for (const index of pending ?? []) {
      const item = hostTreeOf(stream.$items.get(stream.getIndex(index)));
      if (!item) continue;
      grantQueuedItem(view, hostTreeOf(stream), item);
      turns.set(view, (turns.get(view) ?? new WeakMap()).set(item, ++lastTurn));
    }
    pending?.clear();
  }
  return lastTurn !== before;
}

/** 0 if the item was never queued for the view. */
export function turnOf(view: HostView | undefined, item: HostTree | undefined): number {
  return turns.get(view)?.get(item) ?? 0;
}

export function maxPerTickOf(stream: Instance): number {
  return stream.maxPerTick;
}

/** A subscription's own function comes before the stream's. As in stock Colyseus, neither applies without a view. */
export function priorityOf(
  { _stream: state }: Instance,
  view: HostView | undefined,
): ((item: Instance) => number) | undefined {
  if (!view || !state) return undefined;
  const { priority, priorityByView } = state;
  return priorityByView?.get(view.id) ?? (priority && ((item: Instance): number => priority(view, item)));
}
