import { Journals } from "../../model/journals.js";
import {
  type Branch,
  branchOf,
  childOf,
  type Edge,
  type Entity,
  Journal,
  type Key,
  NONE,
  type Node,
  PreviousValues,
  type Stored,
} from "../../model/nodes.js";

/** How often the kept journals are checked for users, and cleared of the keys that came and went. */
const REVIEW_PATCHES = 16;
const PRUNE_PATCHES = 64;

/** Opens journals, notes previous values in them, and drops them. */
export class JournalWriter extends Journals {
  declare capture: number;
  declare released: number;
  declare changed: Branch[];
  /** While set, changes reach only the clients that get the node from now on. */
  isSilent = false;
  private readonly kept = new Set<Branch>();
  private releases = 0;

  /** Moves the logged changes of the branches that have journals into those. */
  takeOverTexts(): void {
    const { texts } = this;
    if (texts.slots.length === 0) return;
    for (const branch of this.changed) {
      const entry = texts.entryIn(branch);
      if (entry < 0) continue;
      texts.withdraw(entry);
      this.notePrevious(branch.root, texts.indexes.items[entry], texts.previous[entry]);
    }
  }

  /** Call before a change to a field, a keyed item or one index of an array. */
  notePrevious(node: Node, key: Key, previous: Stored): void {
    const journals = this.open(node);
    for (let i = 0; i < journals.length; i++) {
      const old = previousValuesIn(journals[i], node);
      if (old && !old.list && !old.previous.has(key)) old.previous.add(key, previous);
    }
  }

  /** Makes every client get the field again, by giving it a previous value that no other equals. */
  noteUnknown(node: Node, index: number, unknown: Stored): void {
    for (const journal of this.open(node)) previousValuesIn(journal, node)?.previous.set(index, unknown);
  }

  /** Call before an array gets a new list. The old one must not be edited afterwards. */
  noteList(node: Node): void {
    for (const journal of this.open(node)) {
      const old = previousValuesIn(journal, node);
      if (old) old.list ??= node.values;
    }
  }

  notePersonal(node: Node): void {
    for (const journal of this.open(node)) {
      if (journal.opensAt <= this.released) continue;
      journal.personal ??= new Set();
      journal.personal.add(node);
    }
  }

  noteReference(holder: Node): void {
    for (const journal of this.open(holder)) journal.hasChangedReferences = true;
  }

  /** Call before a deleted entity's branch becomes another's, whose changes those who remember the first must get too. */
  noteMove({ layout, branch }: Entity): void {
    if (layout.settings.mayFreeze) this.open(branch.root);
  }

  /** The journals of the node's branch, the last of which opens with this capture. None for a branch that is new. */
  open(node: Node): readonly Journal[] {
    const branch = branchOf(node);
    branch.revision++;
    if (this.isSilent) return NONE;
    const { journals } = branch;
    const isOpen = journals.length > 0 && journals[journals.length - 1].opensAt === this.capture;
    if (!isOpen && branch.root.bornAt < this.capture) this.add(new Journal(branch, this.capture));
    return branch.journals;
  }

  /** Hands over to new branches what `journal` has of their nodes. Call it once their roots have been promoted. */
  split(journal: Journal, edges: readonly Edge[]): void {
    const offshoots = new Map<Branch, Journal>();
    for (const edge of edges) {
      const branch = childOf(edge)?.branch;
      if (!branch || offshoots.has(branch)) continue;
      const offshoot = this.add(new Journal(branch, journal.opensAt));
      offshoot.users++;
      offshoots.set(branch, offshoot);
      journal.offshoots ??= [];
      journal.offshoots.push(offshoot);
    }
    journal.byNode.retain((node, old) => {
      const offshoot = offshoots.get(branchOf(node));
      offshoot?.byNode.set(node, old);
      return !offshoot;
    });
    journal.sharings = journal.sharings?.filter((sharing) => {
      const offshoot = offshoots.get(branchOf(sharing.holder));
      if (offshoot) offshoot.sharings = [...(offshoot.sharings ?? []), sharing];
      return !offshoot;
    });
    for (const node of journal.personal ?? []) {
      const offshoot = offshoots.get(branchOf(node));
      if (!offshoot) continue;
      journal.personal?.delete(node);
      offshoot.personal = (offshoot.personal ?? new Set<Node>()).add(node);
    }
  }

  /** Keeps the journals that a delayed client needs, and drops the others. */
  release(): void {
    const { changed, kept } = this;
    this.released = this.capture;
    this.texts.clear();
    for (let i = 0; i < changed.length; i++) if (dropUnused(changed[i])) kept.add(changed[i]);
    if (changed.length > 0) changed.length = 0;
    if (kept.size === 0 || ++this.releases % REVIEW_PATCHES !== 0) return;
    for (const branch of kept) {
      if (!dropUnused(branch)) kept.delete(branch);
      else if (this.releases % PRUNE_PATCHES === 0) branch.journals.forEach(prune);
    }
  }

  private add(journal: Journal): Journal {
    const { branch } = journal;
    const slot = branch.entity?.slot ?? -1;
    if (slot >= 0 && 2 * slot < this.waiting.length) {
      journal.users += this.waiting[2 * slot];
      this.waiting[2 * slot] = 0;
      this.waiting[2 * slot + 1] = journal.opensAt;
    }
    branch.journals = branch.journals.length === 0 ? [journal] : [...branch.journals, journal];
    if (branch.changedIn !== this.released) this.changed.push(branch);
    branch.changedIn = this.released;
    return journal;
  }
}

/** Returns whether any journal is left. */
function dropUnused(branch: Branch): boolean {
  const { journals } = branch;
  let used = 0;
  for (let i = 0; i < journals.length; i++) {
    const { users, offshoots } = journals[i];
    if (users > 0) used++;
    else if (offshoots) for (const offshoot of offshoots) offshoot.users--;
  }
  if (used < journals.length) branch.journals = used === 0 ? NONE : journals.filter(({ users }) => users > 0);
  return used > 0;
}

/** A node that is newer than the journal has none: its clients get it whole. */
function previousValuesIn(journal: Journal, node: Node): PreviousValues | undefined {
  if (node.bornAt >= journal.opensAt) return undefined;
  let old = journal.byNode.get(node);
  if (!old) {
    old = new PreviousValues();
    journal.byNode.add(node, old);
  }
  return old;
}

/** What remains is no larger than the branch, then and now. */
function prune({ byNode }: Journal): void {
  for (let i = 0; i < byNode.size; i++) {
    const items = byNode.keyAt(i).contents?.items;
    if (items) byNode.valueAt(i).previous.retain((key, stored) => stored !== undefined || items.has(key));
  }
}
