import {
  type Branch,
  branchOf,
  childOf,
  type Edge,
  Image,
  Journal,
  type Key,
  NONE,
  type Node,
  type Stored,
} from "./nodes.js";
import { TextLog } from "./text-log.js";

/** Keeps what changed nodes held before, for as long as some client still holds that. */
export class Journals {
  /** Counts captures. A join runs one between patches. */
  capture = 0;
  /** The last capture whose changes have all been sent on. */
  sealed = 0;
  /** The branches that changed since then, apart from those whose one change is in `texts`. */
  readonly changed: Branch[] = [];
  readonly texts = new TextLog();
  /** While set, changes reach only the clients that get the node from now on. */
  isSilent = false;
  private kept: Branch[] = [];

  /** The journal of a client that got the branch's changes up to this capture, if there have been any since. */
  since(branch: Branch, capture: number): Journal | undefined {
    if (branch.entity !== undefined) this.takeOverText(branch);
    const { journals } = branch;
    for (let i = 0; i < journals.length; i++) if (journals[i].opensAt > capture) return journals[i];
    return undefined;
  }

  /** Whether the branch has changed in this patch. */
  hasChanged(branch: Branch): boolean {
    this.takeOverText(branch);
    return branch.changedIn === this.sealed;
  }

  /** Moves the logged changes of the branches that have journals into those. */
  takeOverTexts(): void {
    if (this.texts.slots.length === 0) return;
    for (let i = 0; i < this.changed.length; i++) this.takeOverText(this.changed[i]);
    for (let i = 0; i < this.kept.length; i++) this.takeOverText(this.kept[i]);
  }

  /** Call before a change to a field, a keyed item or one index of an array. */
  notePrevious(node: Node, key: Key, previous: Stored): void {
    const journals = this.open(node);
    for (let i = 0; i < journals.length; i++) {
      const image = imageIn(journals[i], node);
      if (image && !image.list && !image.previous.has(key)) image.previous.add(key, previous);
    }
  }

  /** Makes every client get the field again, by giving it a previous value that no other equals. */
  noteUnknown(node: Node, index: number, unknown: Stored): void {
    for (const journal of this.open(node)) imageIn(journal, node)?.previous.set(index, unknown);
  }

  /** Call before an array gets a new list. The old one must not be edited afterwards. */
  noteList(node: Node): void {
    for (const journal of this.open(node)) {
      const image = imageIn(journal, node);
      if (image) image.list ??= node.values;
    }
  }

  notePersonal(node: Node): void {
    for (const journal of this.open(node)) {
      if (journal.opensAt <= this.sealed) continue;
      journal.personal ??= new Set();
      journal.personal.add(node);
    }
  }

  noteReference(holder: Node): void {
    for (const journal of this.open(holder)) journal.hasChangedReferences = true;
  }

  /** The node's image as of the last patch, if it existed then and has changed since. */
  patchImage(node: Node): Image | undefined {
    return node.bornAt > this.sealed ? undefined : this.since(branchOf(node), this.sealed)?.images.get(node);
  }

  /** The journals of the node's branch, the last of which opens with this capture. None for a branch that is new. */
  open(node: Node): readonly Journal[] {
    const branch = branchOf(node);
    branch.revision++;
    if (node !== branch.root) branch.bitsBelow = -1;
    if (this.isSilent) return NONE;
    const { journals } = branch;
    const isOpen = journals.length > 0 && journals[journals.length - 1].opensAt === this.capture;
    if (!isOpen && branch.root.bornAt < this.capture) this.add(branch, this.capture);
    return branch.journals;
  }

  /** Hands over to new branches what `journal` has of their nodes. Call it once their roots have been promoted. */
  split(journal: Journal, edges: readonly Edge[]): void {
    const offshoots = new Map<Branch, Journal>();
    for (const edge of edges) {
      const branch = childOf(edge)?.branch;
      if (!branch || offshoots.has(branch)) continue;
      const offshoot = this.add(branch, journal.opensAt);
      offshoot.users++;
      offshoots.set(branch, offshoot);
      journal.offshoots ??= [];
      journal.offshoots.push(offshoot);
    }
    journal.images.retain((node, image) => {
      const offshoot = offshoots.get(branchOf(node));
      image.encodedIn = 0;
      offshoot?.images.set(node, image);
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

  /** Drops the journals that no delayed client needs. */
  seal(): void {
    const formerSeal = this.sealed;
    this.sealed = this.capture;
    this.texts.clear();
    if (this.changed.length === 0 && this.kept.length === 0) return;
    const branches = this.changed;
    for (const branch of this.kept) if (branch.changedIn !== formerSeal) branches.push(branch);
    const kept: Branch[] = [];
    for (let i = 0; i < branches.length; i++) if (dropUnused(branches[i])) kept.push(branches[i]);
    this.kept = kept;
    this.changed.length = 0;
  }

  private takeOverText({ entity, root }: Branch): void {
    const { texts, isSilent } = this;
    const entry = entity?.isAlive ? texts.entryOf(entity.slot) : -1;
    if (!entity || entry < 0) return;
    texts.withdraw(entity.slot);
    this.isSilent = false;
    this.notePrevious(root, texts.indexes.items[entry], texts.previous[entry]);
    this.isSilent = isSilent;
  }

  private add(branch: Branch, opensAt: number): Journal {
    const journal = new Journal(branch, opensAt);
    branch.journals = branch.journals.length === 0 ? [journal] : [...branch.journals, journal];
    if (branch.changedIn !== this.sealed) this.changed.push(branch);
    branch.changedIn = this.sealed;
    return journal;
  }
}

/** What `split` has handed over from this journal to the branch. */
export function offshootOf({ opensAt }: Journal, branch: Branch): Journal | undefined {
  return branch.journals.find((journal) => journal.opensAt === opensAt);
}

/** Forgets the keys that came and went since it opened. What remains is no larger than the branch, then and now. */
export function pruneJournal(journal: Journal | undefined): void {
  for (const [node, { previous }] of journal?.images.entries() ?? []) {
    const items = node.contents?.items;
    if (items) previous.retain((key, stored) => stored !== undefined || items.has(key));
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
function imageIn(journal: Journal, node: Node): Image | undefined {
  if (node.bornAt >= journal.opensAt) return undefined;
  let image = journal.images.get(node);
  if (!image) {
    image = new Image();
    journal.images.add(node, image);
  }
  image.encodedIn = 0;
  return image;
}
