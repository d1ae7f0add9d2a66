import { type Branch, branchOf, type Journal, type Node, type PreviousValues } from "./nodes.js";
import { TextLog } from "./text-log.js";

/** What changed nodes held before, for as long as some client still holds that. Only `JournalWriter` changes it. */
export class Journals {
  /** Counts captures. A join runs one between patches. */
  readonly capture: number = 0;
  /** The last capture whose changes have all been sent on. */
  readonly released: number = 0;
  /** The branches that changed since then, apart from those whose one change is in `texts`. */
  readonly changed: readonly Branch[] = [];
  readonly texts = new TextLog();

  /** The journal of a client that got the branch's changes up to this capture, if there have been any since. */
  since(branch: Branch, capture: number): Journal | undefined {
    const { journals } = branch;
    for (let i = 0; i < journals.length; i++) if (journals[i].opensAt > capture) return journals[i];
    const entry = capture < this.capture ? this.texts.entryIn(branch) : -1;
    return entry < 0 ? undefined : this.texts.asJournal(entry, branch, this.capture);
  }

  /** Whether the branch has changed in this patch. */
  hasChanged(branch: Branch): boolean {
    return branch.changedIn === this.released || this.texts.entryIn(branch) >= 0;
  }

  /** What the node held after the last patch, if it existed then and has changed since. */
  previousValuesOf(node: Node): PreviousValues | undefined {
    return node.bornAt > this.released ? undefined : this.since(branchOf(node), this.released)?.byNode.get(node);
  }
}

/** What `split` has handed over from this journal to the branch. */
export function offshootOf({ opensAt }: Journal, branch: Branch): Journal | undefined {
  return branch.journals.find((journal) => journal.opensAt === opensAt);
}

/** Forgets the keys that came and went since it opened. What remains is no larger than the branch, then and now. */
export function pruneJournal(journal: Journal | undefined): void {
  for (const [node, { previous }] of journal?.byNode.entries() ?? []) {
    const items = node.contents?.items;
    if (items) previous.retain((key, stored) => stored !== undefined || items.has(key));
  }
}
