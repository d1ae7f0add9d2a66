import { grown } from "../tables/arrays.js";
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
  /** For each slot: how many clients wait for its next journal, and `openedFor`. */
  protected waiting: Int32Array = new Int32Array(0);

  /** The journal of a client that got the branch's changes up to this capture, if there have been any since. */
  since(branch: Branch, capture: number): Journal | undefined {
    const journal = lastingSince(branch, capture);
    const entry = journal || capture >= this.capture ? -1 : this.texts.entryIn(branch);
    return entry < 0 ? journal : this.texts.asJournal(entry, branch, this.capture);
  }

  /** A client that remembers the entity becomes a user of its next journal, without having to look for one. */
  awaitJournal(slot: number, change: 1 | -1): void {
    if (2 * slot >= this.waiting.length) this.waiting = grown(this.waiting, 2 * slot + 2);
    this.waiting[2 * slot] += change;
  }

  /** For a slot that has been waited for: the last capture that opened a journal for those who did. */
  openedFor(slot: number): number {
    return this.waiting[2 * slot + 1];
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

/** The same as `Journals.since`, of the journals that can outlast their patch. They may lack an entity's own strings. */
export function lastingSince({ journals }: Branch, capture: number): Journal | undefined {
  for (let i = 0; i < journals.length; i++) if (journals[i].opensAt > capture) return journals[i];
  return undefined;
}
