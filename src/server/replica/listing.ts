/** Works out a client's next copy of a personal array, and the operations that lead there. */

import { Op } from "../../protocol/constants.js";
import { INSERTS_ANYWHERE } from "../colyseus/schema/logs.js";
import type { Change, Edit } from "../model/edits.js";
import { matchInstances } from "../model/match.js";
import type { Node } from "../model/nodes.js";
import { type Edge, type Link, NONE, type PreviousValues, type ReplicaItem, storedIn } from "../model/nodes.js";
import type { DirtyPlaces, ReplicaNode } from "./client-replica.js";
import { ListIndex } from "./list-index.js";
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
  /** The former list's, if it was mended. */
  index: ListIndex | undefined;
}

/** It leaves what the client holds as it is. */
export function listingOf(
  selection: Selection,
  holder: Node,
  replicaNode: ReplicaNode | undefined,
  { places, members }: DirtyPlaces,
): Listing {
  const order = holder.contents?.order;
  if (replicaNode && places && order) {
    if (replicaNode.index?.numbering !== order.numbering)
      replicaNode.index = new ListIndex(replicaNode.list, order.numbering);
    return mend(selection, holder, replicaNode.list, replicaNode.index, members);
  }
  const before = replicaNode?.list ?? NONE;
  const items = listAll(selection, holder, before);
  const sources = matchInstances(before, items);
  const isKept = new Uint8Array(before.length);
  const listing: Listing = { items, added: [], removed: [], isReordered: false, index: undefined };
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
function mend(
  selection: Selection,
  holder: Node,
  before: readonly ReplicaItem[],
  index: ListIndex,
  entities: readonly Node[],
): Listing {
  const { hasMemories } = selection;
  const places = entities.map((root) => placesOf(selection, holder, root));
  const found = index.find(entities);
  const removed: number[] = [];
  const kept: Edge[] = [];
  for (let i = 0; i < found.length; i += 2) {
    const item = before[found[i]];
    const edges = places[found[i + 1]];
    if (edges.length > 0 && edges.includes(item.edge)) kept.push(item.edge);
    else if (edges.length > 0 || !hasMemories || !selection.staysRemembered(holder, item)) removed.push(found[i]);
  }
  const fresh: Difference[] = [];
  for (let i = 0; i < entities.length; i++)
    for (const edge of places[i]) if (!kept.includes(edge)) fresh.push({ held: undefined, edge, value: entities[i] });
  if (fresh.length > 1) fresh.sort((a, b) => byKey(a.edge as Edge, b.edge as Edge));

  const items: Listing["items"] = new Array(before.length - removed.length + fresh.length);
  const added: number[] = [];
  for (let count = 0, from = 0, to = 0, gone = 0; to < items.length; count++) {
    const end = count < fresh.length ? index.after(fresh[count].edge?.key as number) : before.length;
    for (; from < before.length; from++) {
      if (gone < removed.length && removed[gone] === from) gone++;
      // A remembered entity that has lost its place stays behind the item that it followed.
      else if (from < end || (hasMemories && before[from].edge.isCut)) items[to++] = before[from];
      else break;
    }
    if (count === fresh.length) break;
    added.push(to);
    items[to++] = fresh[count];
  }
  return { items, added, removed, isReordered: false, index };
}

/** The places in the array at which the client is to have this entity. */
function placesOf(selection: Selection, holder: Node, root: Node): Edge[] {
  const link = root.branch?.link;
  const isThere = (edge: Edge): boolean => edge.holder === holder && selection.valueAt(edge) === root;
  if (link?.home) return isThere(link.home) ? [link.home] : NONE;
  return link ? [...link.edges].filter(isThere) : NONE;
}

/** Call once its new items are adopted. */
export function takeListing(replicaNode: ReplicaNode, { items, added, removed, index }: Listing): void {
  replicaNode.formerList = replicaNode.list;
  replicaNode.list = items as ReplicaItem[];
  replicaNode.index = index;
  index?.update(replicaNode.list, added, removed);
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
    if (!isSafe || (mayRepeat(item.edge) && before[follower].value === item.value)) return undefined;
    changes.push(changeOf(Op.Insert, follower + count, item));
  }
  return changes;
}

function mayRepeat({ holder, link }: Edge): boolean {
  return !holder.contents?.members || (link as Link).homeCount > 1;
}

/** Whether a client that gets this item of an array may have to be sent the array's new contents. */
export function mayRewrite(edge: Edge): boolean {
  return !INSERTS_ANYWHERE || mayRepeat(edge);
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
