import { byKey, type Key } from "../wire/graph.js";
import { grown, type IntList } from "../world/arrays.js";
import type { Entities } from "../world/entities.js";
import { ENTRY, Entry, IN_STEP } from "./entry.js";

let spare: Int32Array = new Int32Array(0);

/**
 * The entities that a client knows. The client keeps the same list in the same order, so deltas need no ids.
 *
 * Most entities are in step: the client has the version from the end of the last patch, and the three before it.
 * Such an entity's version and trail are implied, so updating it reads one number here and writes none.
 */
export class KnownList {
  /** Twice the slot, plus 1 unless the entity is in step. */
  words: Int32Array = new Int32Array(16);
  handles: Int32Array = new Int32Array(16);
  /** By handle. */
  entries: Int32Array = new Int32Array(16 * ENTRY);
  length = 0;
  /** Whether the client may lack versions from before this patch, which only a pass over `entries` can find. */
  mayLag = false;
  /** Equal for lists of the same entities. */
  digest = 0;
  /** Frames with updates since an entity last entered or left. */
  stableFrames = 0;

  constructor(private readonly entities: Entities) {}

  slot(index: number): number {
    return this.words[index] >> 1;
  }

  handle(index: number): number {
    return this.handles[index];
  }

  /** Where the entity's numbers start in `entries`. */
  entry(index: number): number {
    return this.handles[index] * ENTRY;
  }

  indexOf(slot: number): number {
    const { words, length } = this;
    for (let index = 0; index < length; index++) if (words[index] >> 1 === slot) return index;
    return -1;
  }

  sentAt(index: number): number {
    const implied = this.words[index] & 1 ? 0 : this.entities.changedAt[this.slot(index)];
    return Math.max(implied, this.entries[this.entry(index) + Entry.SentAt]);
  }

  push(slot: number, version: number, handle: number, tick: number): void {
    const at = handle * ENTRY;
    this.words = grown(this.words, this.length + 1);
    this.handles = grown(this.handles, this.length + 1);
    this.entries = grown(this.entries, at + ENTRY);
    this.words[this.length] = slot * 2 + 1;
    this.handles[this.length++] = handle;
    this.toggle(slot);
    const { entries } = this;
    entries[at + Entry.Version] = version;
    entries[at + Entry.Trail] = 0;
    entries[at + Entry.SentAt] = tick;
    entries[at + Entry.Tier] = -1;
    entries[at + Entry.Overdue] = 0;
    entries[at + Entry.HiddenFor] = 0;
  }

  /** Writes out what being in step implies, and returns the entry. Call it before this patch's updates. */
  spellOut(index: number): number {
    const at = this.entry(index);
    if (this.words[index] & 1) return at;
    this.entries[at + Entry.SentAt] = this.sentAt(index);
    this.entries[at + Entry.Version] = this.entities.patchVersions[this.slot(index)];
    this.entries[at + Entry.Trail] = IN_STEP;
    this.words[index] |= 1;
    return at;
  }

  /** Call in a patch whose updates the client does not get. */
  fallBehind(): void {
    for (let index = 0; index < this.length; index++) this.spellOut(index);
    this.mayLag = true;
  }

  /** Lists the indexes of the entities that have a newer version than the client. */
  findChanged(changed: IntList): void {
    const { words, handles, entries, length } = this;
    const { versions } = this.entities;
    changed.reserve(length);
    const { items } = changed;
    let count = 0;
    for (let index = 0; index < length; index++) {
      const word = words[index];
      const at = word & 1 ? handles[index] * ENTRY : this.spellOut(index);
      if (versions[word >> 1] !== entries[at + Entry.Version]) items[count++] = index;
    }
    changed.length = count;
  }

  /** `indexes` ascend. The others keep their order. */
  remove(indexes: IntList): void {
    const { words, handles } = this;
    for (let i = 0; i < indexes.length; i++) {
      const start = indexes.items[i] + 1;
      const end = i + 1 < indexes.length ? indexes.items[i + 1] : this.length;
      this.toggle(words[start - 1] >> 1);
      words.copyWithin(start - i - 1, start, end);
      handles.copyWithin(start - i - 1, start, end);
    }
    this.length -= indexes.length;
  }

  /** Sorts by map key, as the client then does. Entities without one keep their order, ahead of the others. */
  sortByKey(): void {
    const keyAt = (index: number): Key => this.entities.node(this.slot(index)).key;
    const rows = Array.from({ length: this.length }, (_, index) => ({
      key: keyAt(index),
      word: this.words[index],
      handle: this.handles[index],
    }));
    rows.sort(byKey).forEach(({ word, handle }, index) => {
      this.words[index] = word;
      this.handles[index] = handle;
    });
  }

  private toggle(slot: number): void {
    this.digest ^= Math.imul(slot + 1, 0x9e3779b1) >> 2;
    this.stableFrames = 0;
  }

  /** `runs` holds ascending pairs of a start and an end. Both groups keep their order. */
  moveToFront(runs: IntList): void {
    spare = grown(spare, this.length);
    partition(this.words, runs);
    partition(this.handles, runs);
  }
}

function partition(array: Int32Array, { items, length }: IntList): void {
  const skipped = spare;
  let front = 0;
  let back = 0;
  let at = 0;
  for (let run = 0; run < length; run += 2) {
    for (const start = items[run]; at < start; at++) skipped[back++] = array[at];
    if (back === 0) front = at = items[run + 1];
    for (const end = items[run + 1]; at < end; at++) array[front++] = array[at];
  }
  for (let i = 0; i < back; i++) array[front + i] = skipped[i];
}
