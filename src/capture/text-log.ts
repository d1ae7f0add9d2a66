import { grown, IntList } from "../tables/arrays.js";

/**
 * This patch's changes to entities' own strings, at most one for each entity. A journal takes several objects, and
 * only a client that is out of step reads it, so `Journals` makes one from an entry here when it is asked for it.
 */
export class TextLog {
  /** By entry. Its time is that of the game's first write to the entity. */
  readonly slots = new IntList();
  readonly indexes = new IntList();
  readonly times = new IntList();
  readonly previous: string[] = [];
  readonly next: string[] = [];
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

  withdraw(slot: number): void {
    this.entries[slot] = 0;
  }

  clear(): void {
    const { entries } = this;
    const { items, length } = this.slots;
    if (length === 0) return;
    for (let i = 0; i < length; i++) entries[items[i]] = 0;
    this.previous.fill("", 0, length);
    this.next.fill("", 0, length);
    this.slots.length = this.indexes.length = this.times.length = 0;
  }
}
