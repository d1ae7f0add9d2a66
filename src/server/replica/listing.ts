/** Works out a client's next copy of a personal array, and the operations that lead there. */

import { Op } from "../../protocol/constants.js";
import { INSERTS_ANYWHERE } from "../colyseus/schema/logs.js";
import type { Change, Edit } from "../model/edits.js";
import { matchInstances } from "../model/match.js";
import type { Node } from "../model/nodes.js";
import { type Edge, NONE, type PreviousValues, type ReplicaItem, storedIn } from "../model/nodes.js";
import type { DirtyPlaces, ReplicaNode } from "./client-replica.js";
import type { Selection } from "./selection.js";
import { canHide, type Difference } from "./selection.js";

export interface Listing {
  /** Those that the client has are the same objects. */
  items: (ReplicaItem | Difference)[];
  /** Ascending: the positions of the new items, and those in the former list of the items that go. */
  added: number[];
  removed: number[];
  /** Whether the others change their order. */
  isReordered: boolean;
}

/** Each costs a pass over the list, though a very quick one. */
const MAX_MENDED_ENTITIES = 64;

/** It leaves the replica as it is. */
export function listingOf(
  selection: Selection,
  holder: Node,
  replicaNode: ReplicaNode | undefined,
  { places }: DirtyPlaces,
): Listing {
  if (replicaNode && places && places.size <= MAX_MENDED_ENTITIES && holder.contents?.members)
    return mend(selection, holder, replicaNode, places as Set<Node>);
  const before = replicaNode?.list ?? NONE;
  const items = listAll(selection, holder, before);
  const sources = matchInstances(before, items);
  const isKept = new Uint8Array(before.length);
  const listing: Listing = { items, added: [], removed: [], isReordered: false };
  for (let at = 0, last = -1; at < items.length; at++) {
    if (sources[at] < 0) {
      listing.added.push(at);
      continue;
    }
    listing.isReordered ||= sources[at] < last;
    last = sources[at];
    isKept[last] = 1;
  }
  for (let at = 0; at < before.length; at++) if (isKept[at] === 0) listing.removed.push(at);
  return listing;
}

function listAll(selection: Selection, holder: Node, before: readonly ReplicaItem[]): Listing["items"] {
  const held = new Map<Edge, ReplicaItem>();
  for (const item of before) held.set(item.edge, item);
  const edges = holder.contents?.members
    ? selection.memberEdges(holder).sort(byKey)
    : (holder.values as (Edge | undefined)[]);
  const items: Listing["items"] = [];
  for (const edge of edges) {
    const value = edge && !edge.isCut ? selection.valueAt(edge) : undefined;
    const item = held.get(edge as Edge);
    if (value !== undefined) items.push(item?.value === value ? item : { held: undefined, edge, value });
  }
  return selection.hasMemories ? withRemembered(selection, holder, before, items) : items;
}

/** Puts each remembered entity that has lost its place back behind the item that it followed. */
function withRemembered(
  selection: Selection,
  holder: Node,
  before: readonly ReplicaItem[],
  items: Listing["items"],
): Listing["items"] {
  const present = new Set<unknown>(items.flatMap((item) => [item, item.value]));
  const followers = new Map<unknown, ReplicaItem[]>();
  let last: ReplicaItem | undefined;
  for (const item of before) {
    if (present.has(item)) last = item;
    else if (!present.has(item.value) && selection.staysRemembered(holder, item) && !followers.get(last)?.push(item))
      followers.set(last, [item]);
  }
  return [...(followers.get(undefined) ?? []), ...items.flatMap((item) => [item, ...(followers.get(item) ?? [])])];
}

/**
 * The same as listing a filtered array whole, if only the places of these entities differ. It visits no other item,
 * which gains 8x on `array`.
 */
function mend(selection: Selection, holder: Node, replicaNode: ReplicaNode, entities: Set<Node>): Listing {
  const before = replicaNode.list;
  replicaNode.roots ??= before.map(({ value }) => value);
  const { roots } = replicaNode;

  const removed: number[] = [];
  const fresh: Difference[] = [];
  for (const root of entities) {
    const edges: Edge[] = [];
    for (const edge of root.branch?.link?.edges ?? NONE)
      if (edge.holder === holder && selection.valueAt(edge) === root) edges.push(edge);
    const hasPlace = edges.length > 0;
    for (let at = roots.indexOf(root); at >= 0; at = roots.indexOf(root, at + 1)) {
      const kept = edges.indexOf(before[at].edge);
      if (kept >= 0) edges.splice(kept, 1);
      else if (hasPlace || !selection.staysRemembered(holder, before[at])) removed.push(at);
    }
    for (const edge of edges) fresh.push({ held: undefined, edge, value: root });
  }
  if (removed.length > 1) removed.sort((a, b) => a - b);
  if (fresh.length > 1) fresh.sort((a, b) => byKey(a.edge as Edge, b.edge as Edge));
  const items: Listing["items"] = before.slice();
  for (let i = removed.length - 1; i >= 0; i--) items.splice(removed[i], 1);
  const added = fresh.map((item) => {
    const at = positionFor(items, item.edge as Edge);
    items.splice(at, 0, item);
    return at;
  });
  return { items, added, removed, isReordered: false };
}

/** Call once its new items are adopted. */
export function takeListing(replicaNode: ReplicaNode, { items, added, removed, isReordered }: Listing): void {
  const roots = isReordered || added.length + removed.length > MAX_MENDED_ENTITIES ? undefined : replicaNode.roots;
  for (let i = removed.length - 1; i >= 0; i--) roots?.splice(removed[i], 1);
  for (const at of added) roots?.splice(at, 0, items[at].value);
  replicaNode.formerList = replicaNode.list;
  replicaNode.list = items as ReplicaItem[];
  replicaNode.roots = roots;
}

/** Ahead of the first item that follows it in the game's array. A remembered one may be there no longer. */
function positionFor(items: Listing["items"], edge: Edge): number {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    let probe = middle;
    while (probe >= low && items[probe].edge?.isCut) probe--;
    if (probe < low || byKey(items[probe].edge as Edge, edge) < 0) low = middle + 1;
    else high = probe;
  }
  return low;
}

function byKey(a: Edge, b: Edge): number {
  return (a.key as number) - (b.key as number);
}

/**
 * The operations from a client's list to its next, whose items it has adopted. They are the game's own if nothing in
 * the array can be hidden. Otherwise they come from the two lists alone: the game's would tell of what is hidden.
 */
export function listEdit(
  holder: Node,
  before: readonly ReplicaItem[],
  listing: Listing,
  image: PreviousValues | undefined,
): Edit {
  const after = listing.items as ReplicaItem[];
  const former = !canHide(holder) && image?.ops ? storedIn(holder, image) : undefined;
  if (former?.length === before.length && before.every(({ edge }, i) => edge === former[i])) {
    const changes = (image?.ops ?? []).map(({ op, at, position }) => changeOf(op, at, after[position]));
    return { holder, changes };
  }
  const changes = listing.isReordered ? undefined : orderedChanges(before, listing);
  if (changes) return { holder, changes };
  const sources = listing.isReordered ? matchInstances(before, after) : orderedSources(listing);
  return { holder, changes: [], rewrite: { before, after, sources } };
}

/** What the host would log for removals, then insertions and pushes. Undefined if that cannot express the change. */
function orderedChanges(before: readonly ReplicaItem[], { items, added, removed }: Listing): Change[] | undefined {
  const changes = removed.map((at) => changeOf(Op.Remove, at, undefined));
  for (let count = 0, gone = 0; count < added.length; count++) {
    const item = items[added[count]] as ReplicaItem;
    while (gone < removed.length && removed[gone] <= added[count] - count + gone) gone++;
    const follower = added[count] - count + gone;
    if (follower === before.length) {
      changes.push(changeOf(Op.Add, follower + count, item));
      continue;
    }
    const isSafe = INSERTS_ANYWHERE || (follower === 0 && changes.length === 0);
    if (!isSafe || before[follower].value === item.value) return undefined;
    changes.push(changeOf(Op.Insert, follower + count, item));
  }
  return changes;
}

function orderedSources({ items, added, removed }: Listing): Int32Array {
  const sources = new Int32Array(items.length);
  for (let at = 0, source = 0, count = 0, gone = 0; at < items.length; at++) {
    for (; gone < removed.length && removed[gone] === source; gone++) source++;
    const isNew = count < added.length && added[count] === at;
    sources[at] = isNew ? -1 : source++;
    count += +isNew;
  }
  return sources;
}

function changeOf(op: Op, at: number, next: ReplicaItem | undefined): Change {
  return { op, at, next, previous: undefined };
}
