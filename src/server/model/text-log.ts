import { grown, IntList } from "../tables/arrays.js";
import { type Branch, Journal, PreviousValues } from "./nodes.js";

/**
 * This patch's changes to entities' own strings, at most one for each entity. A journal takes several objects, and
 * only a client that is out of step reads it, so a branch with no other change gets none. That gains 1.3x on `anim`.
 */
export class TextLog {
  /** By entry. Its time is that of the game's first write to the entity. */
  readonly slots = new IntList();
  readonly indexes = new IntList();
  readonly times = new IntList();
  readonly previous: string[] = [];
  readonly next: string[] = [];
  /** By entry: what `asJournal` has made. */
  readonly journals = new Map<number, Journal>();
  /** By slot: its entry plus 1, until a journal has taken that over. */
  private entries: Int32Array = new Int32Array(0);

  add(slot: number, index: number, time: number, previous: string, next: string): void {
    const entry = this.slots.length;
    if (slot >= this.entries.length) this.entries = grown(this.entries, slot + 1);
    this.entries[slot] = entry + 1;
    this.slots.push(slot);
    this.indexes.push(index);
    this.times.push(time);
    this.previous[entry] = previous;
    this.next[entry] = next;
  }

  /** -1 if it has none. */
  entryOf(slot: number): number {
    return slot < this.entries.length ? this.entries[slot] - 1 : -1;
  }

  entryIn({ entity }: Branch): number {
    return entity?.isAlive ? this.entryOf(entity.slot) : -1;
  }

  /** The entry in a journal's form, the same for all readers. The branch gets it only if it must outlast the patch. */
  asJournal(entry: number, branch: Branch, capture: number): Journal {
    let journal = this.journals.get(entry);
    if (!journal) {
      const old = new PreviousValues();
      old.previous.add(this.indexes.items[entry], this.previous[entry]);
      journal = new Journal(branch, capture);
      journal.byNode.add(branch.root, old);
      this.journals.set(entry, journal);
    }
    return journal;
  }

  withdraw(entry: number): void {
    this.entries[this.slots.items[entry]] = 0;
  }

  clear(): void {
    const { entries } = this;
    const { items, length } = this.slots;
    if (length === 0) return;
    for (let i = 0; i < length; i++) entries[items[i]] = 0;
    this.journals.clear();
    this.previous.fill("", 0, length);
    this.next.fill("", 0, length);
    this.slots.length = this.indexes.length = this.times.length = 0;
  }
}
