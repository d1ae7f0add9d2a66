import type { Change, Edit } from "../capture/edits.js";
import { type Branch, childOf, type Edge, type HeldItem, type Node, type Reference } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { Op } from "../protocol/constants.js";
import { IntList } from "../tables/arrays.js";
import { Sorter } from "../tables/sort.js";
import type { ClientReplica } from "./client-replica.js";
import type { Selection } from "./selection.js";

/** The frame that is being decided. */
interface Decisions {
  readonly cuts: Edit[];
  readonly edits: Edit[];
  holds(branch: Branch): boolean;
  doubtWhole(holder: Node): void;
}

/**
 * Keeps a client's `Reference`s in step. They need no grant, bring no branch and have an address that lasts, so a
 * client's whole record of one is an entry in a map, and all clients share the item that it points to.
 */
export class ReferenceReplicator {
  /** The slots of the entities whose references may differ from what the client has. */
  private readonly doubts = new IntList();
  private readonly sorter = new Sorter();

  constructor(
    private readonly world: World,
    private readonly selection: Selection,
    private readonly frame: Decisions,
  ) {}

  begin(): void {
    this.doubts.length = 0;
  }

  /** `slot` is the one that the client knows the branch by, or is about to. */
  doubt(replica: ClientReplica, { references, root }: Branch, slot: number): void {
    if (!references) return;
    this.doubts.push(slot);
    if (root.personalFields) for (let i = 0; i < references.length; i++) this.handOver(replica, references[i]);
  }

  /** What the doubts would change if they were settled now. */
  pending(replica: ClientReplica): Edit[] {
    const edits: Edit[] = [];
    const { items, length } = this.sortDoubts();
    for (let i = 0; i < length; i++) {
      const edit = items[i] !== items[i - 1] && this.editOf(replica, this.world.table.entity(items[i]).branch, false);
      if (edit) edits.push(edit);
    }
    return edits;
  }

  settle(replica: ClientReplica): void {
    const { frame } = this;
    const { items, length } = this.sortDoubts();
    for (let i = 0; i < length; i++) {
      const { branch } = this.world.table.entity(items[i]);
      const edit = this.editOf(replica, branch, true);
      if (edit) (frame.holds(branch) ? frame.edits : frame.cuts).push(edit);
    }
  }

  /** Undefined if the client may not have it. */
  itemOf(reference: Reference): HeldItem | undefined {
    const edge = reference.holder.values[reference.index] as Edge | undefined;
    const value = edge?.link && this.selection.targetOf(edge);
    if (!value) return undefined;
    const { item } = reference;
    if (item?.edge === edge && item.value === value) return item;
    reference.item = { edge, key: reference.index, slot: reference.index, value };
    return reference.item;
  }

  /** Oldest entity first. Hidden entities have a say in the order in which doubts come up. */
  private sortDoubts(): IntList {
    const { doubts, sorter } = this;
    const { items, length } = doubts;
    if (length < 2) return doubts;
    const { serials } = this.world.table;
    let oldest = Infinity;
    for (let i = 0; i < length; i++) oldest = Math.min(oldest, serials[items[i]]);
    for (let i = 0; i < length; i++) sorter.setKey(i, Math.min(serials[items[i]] - oldest, 0x7fffffff));
    sorter.sort(doubts);
    return doubts;
  }

  private editOf(replica: ClientReplica, branch: Branch, commits: boolean): Edit | undefined {
    const { frame } = this;
    const { root: holder } = branch;
    const references = branch.references as Reference[];
    const stays = frame.holds(branch);
    let changes: Change[] | undefined;
    for (let i = 0; i < references.length; i++) {
      const reference = references[i];
      if (reference.isRetired) continue;
      const previous = reference.held.get(replica);
      const next = stays ? this.itemOf(reference) : undefined;
      if (next?.value === previous?.value) continue;
      if (stays && !next && this.selection.staysRemembered(holder, previous as HeldItem)) continue;
      if (commits && next) reference.held.set(replica, next);
      else if (commits) reference.held.delete(replica);
      // The stock decoder counts references, so it would never free two entities that leave holding each other.
      if (!stays && frame.holds(childOf(previous)?.branch as Branch)) continue;
      const change = { op: next ? Op.Add : Op.Remove, at: reference.index, next, previous };
      if (!changes?.push(change)) changes = [change];
    }
    return changes && { holder, changes };
  }

  /** A field that has been given ordinary data is a personal place like any other from then on. */
  private handOver(replica: ClientReplica, reference: Reference): void {
    const item = reference.isRetired && reference.held.get(replica);
    if (!item) return;
    reference.held.delete(replica);
    replica.holdingOf(reference.holder).items.set(reference.index, item);
    this.frame.doubtWhole(reference.holder);
  }
}
