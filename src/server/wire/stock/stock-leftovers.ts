import { Kind } from "../../../protocol/shapes.js";
import { branchOf, childOf, type Edge, type Journal, type Node, storedIn } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import type { Recipient } from "../format.js";
import type { StockIds } from "./stock-ids.js";

/** What a connected client holds of an instance or a collection, when its state is replaced. */
export interface Leftover {
  id: number;
  kind: Kind;
  /** By index: the fields that have a value. */
  fields: (Leftover | true | undefined)[];
  slots: number[];
  nextSlot: number;
}

/** The places of a public collection, for a client that has yet to get this journal. */
export function slotsOf(collection: Node, journal: Journal | undefined): number[] {
  if (collection.contents?.isPersonal) return [];
  const items = storedIn(collection, journal?.byNode.get(collection)).filter((stored) => stored !== undefined);
  return items.map((item, index) => (collection.shape.kind === Kind.Array ? index : (item as Edge).slot));
}

/** By reference id. Only what lies along the root's own fields can live on, so nothing else is listed. */
export function leftoversOf(world: World, { replica, view, setIds }: Recipient, ids: StockIds): Map<number, Leftover> {
  const idOf = (node: Node): number => setIds?.get(node) ?? ids.of(node);
  const leftovers = new Map<number, Leftover>();
  const visit = (node: Node): Leftover => {
    const id = idOf(node);
    const known = leftovers.get(id);
    if (known) return known;
    const journal = replica.journalOf(branchOf(node));
    const replicaNode = replica.replicaNodes.get(node);
    // A client that is held back has yet to hear of these, so its replica lacks what it holds there.
    const shared = (journal?.sharings ?? []).flatMap(({ holder, edges, at }) =>
      holder === node && at > replica.baseline ? edges : [],
    );
    const leftover: Leftover = {
      id,
      kind: node.shape.kind,
      fields: [],
      slots: [],
      nextSlot: replicaNode?.nextSlot ?? 0,
    };
    leftovers.set(id, leftover);
    if (node.contents) {
      leftover.slots = [
        ...slotsOf(node, journal),
        ...[...shared, ...(replicaNode?.all() ?? [])].map(({ slot }) => slot),
      ];
      return leftover;
    }
    storedIn(node, journal?.byNode.get(node)).forEach((stored, index) => {
      const held = node.isPersonalAt(index)
        ? (replicaNode?.items.get(index) ?? shared.find(({ key }) => key === index))
        : stored;
      const child = childOf(held);
      if (held !== undefined) leftover.fields[index] = child && !child.branch?.entity ? visit(child) : true;
    });
    return leftover;
  };
  visit(world.root);
  for (const slot of view.slots()) {
    const entity = world.table.entity(slot);
    if (entity.key !== undefined) leftovers.get(idOf(entity.container))?.slots.push(ids.slotOf(entity));
  }
  return leftovers;
}
