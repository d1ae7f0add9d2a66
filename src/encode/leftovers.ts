/**
 * What a stock decoder may still hold when a full state reaches it. Native decoders take a needless deletion for a
 * change, so a full state removes no more than this.
 */
import type { Value } from "../wire/graph.js";
import { type Field, Kind } from "../wire/shapes.js";
import { Mirrored } from "../world/node.js";
import type { Held, Holdings } from "./holdings.js";

/** What a client that stayed connected holds of one node of a replaced state. */
export interface Leftover {
  id: number;
  kind: Kind;
  /** By field index: the child, `true` for any other value, or nothing. */
  fields: (Leftover | true | undefined)[];
  /** The places of a collection's items. */
  slots: number[];
  nextSlot: number;
}

/** Lists, by id, the nodes along the root's own fields. No others keep their ids in the next state. */
export function leftoversOf(holdings: Holdings, root: Mirrored): Map<number, Leftover> {
  const leftovers = new Map<number, Leftover>();
  const visit = ({ id, node, values, items, nextSlot }: Held): Leftover => {
    const known = leftovers.get(id);
    if (known) return known;
    const { kind, treeFields } = node.shape;
    const slots = kind === Kind.Array ? [...values.keys()] : Array.from(items?.values() ?? [], ({ slot }) => slot);
    const leftover: Leftover = { id, kind, fields: [], slots, nextSlot };
    leftovers.set(id, leftover);
    for (const { index, rank } of treeFields) {
      const value = values[rank];
      if (value === undefined) continue;
      leftover.fields[index] = value instanceof Mirrored && !value.container ? visit(holdings.copyOf(value)) : true;
    }
    return leftover;
  };
  const held = holdings.find(root);
  if (held) visit(held);
  for (const entity of holdings.entities) {
    const container = entity && holdings.copyOf(entity.node.container as Mirrored);
    if (entity && container?.items) leftovers.get(container.id)?.slots.push(entity.itemSlot);
  }
  return leftovers;
}

export function noteSentToAll(node: Mirrored, index: number): void {
  node.sentTo ??= [];
  node.sentTo[index] = true;
}

/** A private field or a reference to an entity is noted for each viewer, or its deletion would tell others of it. */
export function noteSent(node: Mirrored, { index, info }: Field, value: Value, viewer: object): void {
  const isPersonal = info.tag !== undefined || (value instanceof Mirrored && value.container !== undefined);
  node.sentTo ??= [];
  node.sentTo[index] = isPersonal ? (node.sentTo[index] ?? new WeakSet()) : true;
  const viewers = node.sentTo[index];
  if (viewers !== true) viewers.add(viewer);
}

/** A dropped connection loses an unknown number of frames, so the client may hold whatever it was once sent. */
export function wasSent(node: Mirrored, index: number, viewer: object): boolean {
  const viewers = node.sentTo?.[index];
  return viewers === true || (viewers?.has(viewer) ?? false);
}
