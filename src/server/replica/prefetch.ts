import type { Entity } from "../model/nodes.js";
import type { World } from "../model/world.js";
import type { Sighted } from "../sight/sighting.js";
import { consume, wanted } from "../tables/prefetch.js";

/** More would not stay in the cache until they are read. */
const MAX_ENTITIES = 128;

/**
 * Loads what the replicator reads of the entities that leave, and of those that may enter unless most will have to
 * wait. Each loop goes one pointer further. With `Target.Shared`, it gains 1.2x on `fast+shared`.
 */
export function prefetchTurnover({ table, tracker }: World, sighting: Sighted, withEntries: boolean): void {
  const { leaving, slots, known } = sighting;
  const entities = table.entities as readonly Entity[];
  let count = 0;
  for (let i = 0; i < leaving.length && count < MAX_ENTITIES; i++) wanted[count++] = known.slot(leaving.items[i]);
  for (let row = sighting.knownCount; withEntries && row < sighting.count && count < MAX_ENTITIES; row++)
    wanted[count++] = slots[row];
  if (count < 2) return;
  let sum = 0;
  for (let i = 0; i < count; i++) sum ^= entities[wanted[i]].slot;
  for (let i = 0; i < count; i++) sum ^= entities[wanted[i]].branch.revision;
  for (let i = 0; i < count; i++) {
    const { root, link, firstReference } = entities[wanted[i]].branch;
    sum ^= root.traits ^ (link?.homeCount ?? 0) ^ (firstReference?.slot ?? 0);
  }
  for (let i = 0; i < count; i++) {
    const { root, link, firstReference } = entities[wanted[i]].branch;
    if (link !== undefined) sum ^= (link.home?.tick ?? 0) ^ +(link.entities[0] === undefined);
    if (firstReference === undefined) continue;
    sum ^= firstReference.held.size ^ (firstReference.item?.slot ?? 0) ^ tracker.writes.timeOf(root.tree);
  }
  consume(sum);
}
