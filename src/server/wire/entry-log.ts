import { ENTRY_MASK } from "../../protocol/constants.js";
import type { ClientView } from "../sight/client-view.js";
import { grown, IntList } from "../tables/arrays.js";

/** A full state repeats at most this many of the deletions that earlier frames told of. */
const MAX_DELETIONS = 1024;
const SLACK = 32;

/** Scratch space, by slot. */
let numbers: Int32Array = new Int32Array(0);

/**
 * Both ends count a session's entries. By those numbers a full state names deleted entities, whichever frames were
 * lost. A frame only appends to the log, which spares each entry a lookup.
 */
export class EntryLog {
  /** Pairs of a slot and its entry's number. After them, each later entry's slot, and the complement of each deletion's. */
  private readonly log = new IntList();
  private pairsEnd = 0;
  /** The number of the first of those entries. */
  private first: number;

  constructor(
    public next = 0,
    /** The numbers of the latest deleted entities, as of the last `fold`. */
    readonly deleted: number[] = [],
  ) {
    this.first = next;
  }

  noteEntry(slot: number): void {
    this.log.push(slot);
    this.next = (this.next + 1) & ENTRY_MASK;
  }

  noteDeletion(slot: number): void {
    this.log.push(~slot);
  }

  /** Call between frames. */
  trim(view: ClientView): void {
    if (this.log.length > 3 * (view.known.length + (view.shelf?.count ?? 0)) + SLACK) this.fold(view.slots());
  }

  /** Leaves one pair for each known entity. Returns their numbers by slot, which hold until the next call. */
  fold(slots: readonly number[]): Int32Array {
    const { log, deleted } = this;
    const { items, length } = log;
    for (let at = 0; at < length; at++) {
      const slot = items[at];
      if (slot >= numbers.length) numbers = grown(numbers, slot + 1);
      if (at < this.pairsEnd) numbers[slot] = items[++at];
      else if (slot < 0) deleted.push(numbers[~slot]);
      else numbers[slot] = this.first++ & ENTRY_MASK;
    }
    this.first = this.next;
    if (deleted.length > MAX_DELETIONS) deleted.splice(0, deleted.length - MAX_DELETIONS);
    log.length = 0;
    this.pairsEnd = 2 * slots.length;
    for (const slot of slots) {
      log.push(slot);
      log.push(numbers[slot]);
    }
    return numbers;
  }
}
