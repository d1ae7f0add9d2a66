import { grown, type IntList } from "../world/arrays.js";
import { Detail, ENTRY, Entry } from "./entry.js";

let spare: Int32Array = new Int32Array(0);

/** The entities that a client knows. The client keeps the same list in the same order, so deltas need no ids. */
export class KnownList {
  entries: Int32Array = new Int32Array(16 * ENTRY);
  details: Int32Array = new Int32Array(16 * ENTRY);
  length = 0;

  slot(index: number): number {
    return this.entries[index * ENTRY + Entry.Slot];
  }

  handle(index: number): number {
    return this.details[index * ENTRY + Detail.Handle];
  }

  indexOf(slot: number): number {
    const { entries, length } = this;
    for (let index = 0; index < length; index++) if (entries[index * ENTRY + Entry.Slot] === slot) return index;
    return -1;
  }

  push(slot: number, version: number, handle: number, tick: number): void {
    const at = this.length++ * ENTRY;
    if (at + ENTRY > this.entries.length) {
      this.entries = grown(this.entries, at + ENTRY);
      this.details = grown(this.details, at + ENTRY);
    }
    const { entries, details } = this;
    entries[at + Entry.Slot] = slot;
    entries[at + Entry.Version] = version;
    entries[at + Entry.Trail] = 0;
    entries[at + Entry.SentAt] = tick;
    details[at + Detail.Handle] = handle;
    details[at + Detail.Tier] = -1;
    details[at + Detail.Overdue] = 0;
    details[at + Detail.HiddenFor] = 0;
  }

  /** `indexes` ascend. The others keep their order. */
  remove(indexes: IntList): void {
    for (let i = 0; i < indexes.length; i++) {
      const start = (indexes.items[i] + 1) * ENTRY;
      const end = (i + 1 < indexes.length ? indexes.items[i + 1] : this.length) * ENTRY;
      const target = start - (i + 1) * ENTRY;
      this.entries.copyWithin(target, start, end);
      this.details.copyWithin(target, start, end);
    }
    this.length -= indexes.length;
  }

  /** `runs` holds ascending pairs of a start and an end. Both groups keep their order. */
  moveToFront(runs: IntList): void {
    spare = grown(spare, this.length * ENTRY);
    this.partition(this.entries, runs);
    this.partition(this.details, runs);
  }

  private partition(array: Int32Array, { items, length }: IntList): void {
    const skipped = spare;
    let front = 0;
    let back = 0;
    let at = 0;
    for (let run = 0; run < length; run += 2) {
      for (const start = items[run] * ENTRY; at < start; at++) skipped[back++] = array[at];
      if (back === 0) front = at = items[run + 1] * ENTRY;
      for (const end = items[run + 1] * ENTRY; at < end; at++) array[front++] = array[at];
    }
    for (let i = 0; i < back; i++) array[front + i] = skipped[i];
  }
}
