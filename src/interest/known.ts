import { grown, type IntList } from "../world/arrays.js";

/** Offsets within an entry of `KnownList.entries`. Every patch reads these. */
export enum Entry {
  Slot,
  /** The version of the entity's lanes that the client has. */
  Version,
  /** The encoder's note on which earlier versions it has. */
  Trail,
  SentAt,
}

/** Offsets within an entry of `KnownList.details`. Few patches read these. */
export enum Detail {
  Handle,
  /** -1 until the entity first changes. */
  Tier,
  /** Patches for which a due update has waited for the budget. */
  Overdue,
  /** Patches for which a cone or a wall has hidden the entity. */
  HiddenFor,
}
export const ENTRY = 4;

/** Subtracted from a version to say that the client's values are of no use as a baseline. */
export const LONG_AGO = 1 << 20;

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

  /** `indexes` ascend. Both groups keep their order. */
  moveToFront(indexes: IntList): void {
    spare = grown(spare, this.length * ENTRY);
    this.partition(this.entries, indexes);
    this.partition(this.details, indexes);
  }

  private partition(array: Int32Array, indexes: IntList): void {
    let front = 0;
    let back = 0;
    for (let index = 0; index < this.length; index++) {
      const toFront = front < indexes.length && indexes.items[front] === index;
      const target = toFront ? array : spare;
      const at = (toFront ? front++ : back++) * ENTRY;
      for (let i = 0; i < ENTRY; i++) target[at + i] = array[index * ENTRY + i];
    }
    for (let i = 0; i < back * ENTRY; i++) array[front * ENTRY + i] = spare[i];
  }
}
