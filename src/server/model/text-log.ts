import { lowestBit } from "../../protocol/bits.js";
import { grown, IntList } from "../tables/arrays.js";
import { type Branch, Journal, PreviousValues } from "./nodes.js";

const NO_STAMPS = new Int32Array(0);

/**
 * The changes to entities' own strings. A journal takes several objects, so a branch with no other change gets none.
 * This patch's are listed, at most one for each entity, and a client that lags goes by when each string last changed.
 * That gains 1.3x on `anim`, and 2x with tiers.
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
  /** By field index and then by slot: the last patch that changed it, plus 1. It counts those that journals have, too. */
  private readonly stamps: Int32Array[] = [];
  /** In the same form: what it was changed to. */
  private readonly latest: (string | undefined)[][] = [];
  /** The indexes that have any. */
  private stamped = 0;

  stamp(slot: number, index: number, tick: number, text: string | undefined): void {
    while (this.stamps.length <= index) {
      this.stamps.push(NO_STAMPS);
      this.latest.push([]);
    }
    const latest = this.latest[index];
    while (latest.length < slot) latest.push(undefined);
    latest[slot] = text;
    if (slot >= this.stamps[index].length) this.stamps[index] = grown(this.stamps[index], slot + 1);
    this.stamps[index][slot] = tick + 1;
    this.stamped |= 1 << index;
  }

  /** For a string that has a stamp. */
  textAt(slot: number, index: number): string | undefined {
    return this.latest[index][slot];
  }

  /** Call when the slot's entity is deleted. */
  forget(slot: number): void {
    for (const latest of this.latest) if (slot < latest.length) latest[slot] = undefined;
  }

  /** The indexes, as bits, of the entity's own strings that have changed after this patch. */
  changedAfter(slot: number, tick: number): number {
    let fields = 0;
    for (let left = this.stamped; left !== 0; left &= left - 1) {
      const column = this.stamps[lowestBit(left)];
      if (slot < column.length && column[slot] > tick + 1) fields |= left & -left;
    }
    return fields;
  }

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

  /** The entry in a journal's form, the same for all readers. It lasts for this patch only. */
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
