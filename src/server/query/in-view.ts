/** The one answer to what a client has in view, for the hooks, `known` and `viewersOf`. */

import { Pair } from "../baselines/known-list.js";
import type { EntityTable } from "../model/entity-table.js";
import type { ClientView } from "../sight/client-view.js";
import { IntList } from "../tables/arrays.js";

/**
 * Fills `slots` with what the client had in view after its last frame. `isBehind` says that entities may have been
 * deleted since, which do not count.
 */
export function listInView(table: EntityTable, view: ClientView, isBehind: boolean, slots: IntList): void {
  const { pairs, length } = view.known;
  slots.reserve(length);
  const { items } = slots;
  let count = 0;
  for (let row = 0; row < length; row++) {
    const slot = pairs[row * Pair.Stride];

    if (!isBehind || table.entity(slot).isAlive) items[count++] = slot;
  }
  slots.length = count;
}

const scratch = new IntList();

/** An instance that is several entities is listed once. */
export function instancesInView(table: EntityTable, view: ClientView): object[] {
  listInView(table, view, true, scratch);
  return [...new Set(Array.from(scratch.view(), (slot) => table.instances[slot] as object))];
}
