import { Hot } from "../model/entity-table.js";
import { lastingSince } from "../model/journals.js";
import type { Location } from "../model/location.js";
import type { Journal } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { grown, type IntList } from "../tables/arrays.js";
import type { Handles } from "./handles.js";
import { type KnownList, LONG_AGO, Pair, Presence, State } from "./known-list.js";
import { Memories, Memory } from "./memories.js";
import type { LaneCopy, Roster, RosterEntry } from "./roster.js";
import type { Watchers } from "./watchers.js";

/** The columns of `Shelf.far`. */
enum Far {
  /** Plus 1, or 0 if the entity is not on the shelf. */
  Handle,
  /** The last patch that sent anything of it, apart from the roster's steps. */
  SentAt,
  Stride,
}

/** A far entity of which the client has other values than the roster's copy, or may lack records. */
export interface Straggler {
  readonly entry: RosterEntry;
  copy: LaneCopy;
  /** The patch since which the budget has put off its update. */
  waitsSince: number;
}

/**
 * The entities that a client has out of view. They have no rows, so no loop of a frame passes them. A frame names one
 * by its handle, or recalls it to the known list first if it is to return or to leave.
 */
export class Shelf {
  count = 0;
  readonly memories = new Memories();
  /** By slot. */
  readonly stragglers = new Map<number, Straggler>();
  /** By the index of its entry in the roster. */
  private far: Int32Array = new Int32Array(0);

  constructor(
    readonly roster: Roster,
    readonly handles: Handles,
    private readonly world: Pick<World, "table" | "journals">,
    private readonly watchers: Watchers,
  ) {}

  /** -1 unless the entity is on the shelf. */
  handleOf(slot: number): number {
    const entry = this.roster.entryOf(slot);
    if (entry) return this.handleAt(entry);
    const row = this.memories.rowOf(slot);
    return row < 0 ? -1 : this.memories.get(row, Memory.Handle);
  }

  handleAt({ index }: RosterEntry): number {
    return index * Far.Stride < this.far.length ? this.far[index * Far.Stride] - 1 : -1;
  }

  /** For pairs of a roster index and a value: lists those of the entities on the shelf, with handles for indexes. */
  translate(pairs: Int32Array, from: number, to: number, list: IntList): void {
    list.reserve(list.length + to - from);
    const { far } = this;
    const { items } = list;
    let { length } = list;
    for (let i = from; i < to; i += 2) {
      const at = pairs[i] * Far.Stride;
      if (at >= far.length || far[at] === 0) continue;
      items[length] = far[at] - 1;
      items[length + 1] = pairs[i + 1];
      length += 2;
    }
    list.length = length;
  }

  /** For an entity on the shelf: the last patch that sent anything of it. */
  lastSentAt(slot: number): number {
    const entry = this.roster.entryOf(slot);
    if (!entry) return this.memories.get(this.memories.rowOf(slot), Memory.SentAt);
    return Math.max(this.far[entry.index * Far.Stride + Far.SentAt], this.stragglers.has(slot) ? -1 : entry.steppedIn);
  }

  /** A copy, in an order that nothing hidden has a say in. */
  slots(): number[] {
    const { memories } = this;
    const slots = this.farSlots();
    for (let row = memories.oldest; row >= 0; row = memories.get(row, Memory.Newer))
      slots.push(memories.get(row, Memory.Slot));
    return slots;
  }

  farSlots(): number[] {
    return this.roster.entries.filter((entry) => this.handleAt(entry) >= 0).map(({ slot }) => slot);
  }

  addFar(entry: RosterEntry, handle: number, sentAt: number): void {
    this.far = grown(this.far, (entry.index + 1) * Far.Stride);
    this.far[entry.index * Far.Stride] = handle + 1;
    this.noteSent(entry, sentAt);
    this.noteAdded(entry.slot);
  }

  noteSent({ index }: RosterEntry, tick: number): void {
    this.far[index * Far.Stride + Far.SentAt] = tick;
  }

  /** The client has the listed lanes as they are now, and lacks no record. */
  noteCurrent(entry: RosterEntry): void {
    const { slot } = entry;
    if (this.roster.changedSince(entry, entry.copy) === 0) this.stragglers.delete(slot);
    else this.stragglers.set(slot, { entry, copy: this.roster.currentOf(entry), waitsSince: Infinity });
  }

  /** For one that this patch does not bring into step. */
  stragglerAt(entry: RosterEntry): Straggler {
    const { slot } = entry;
    const straggler = this.stragglers.get(slot) ?? { entry, copy: this.roster.copyBefore(entry), waitsSince: Infinity };
    this.stragglers.set(slot, straggler);
    return straggler;
  }

  /** For the entity in this row. Unless it has a backlog, it waits for its next journal. Returns its row in `memories`. */
  remember(known: KnownList, row: number, handle: number, hasBacklog: boolean, place: Location): number {
    const slot = known.slot(row);
    if (!hasBacklog) this.world.journals.awaitJournal(slot, 1);
    this.noteAdded(slot);
    const baseline = hasBacklog ? -1 : this.world.journals.capture;
    return this.memories.add(slot, handle, known.get(row, Pair.Version), known.get(row, Pair.SentAt), baseline, place);
  }

  /**
   * Gives the entity a row at the end of the known list. It keeps its handle, and stays a straggler if it is one.
   * Returns the journal that it has waited for, whose user the client is.
   */
  recall(slot: number, known: KnownList): Journal | undefined {
    const { memories } = this;
    const { journals } = this.world;
    const entry = this.roster.entryOf(slot);
    this.count--;
    this.watchers.count(slot, -1, true);
    if (entry) {
      known.add(slot, 0, Presence.Far << State.PresenceShift, this.lastSentAt(slot));
      this.far[entry.index * Far.Stride] = 0;
      return undefined;
    }
    const row = memories.rowOf(slot);
    const baseline = memories.get(row, Memory.Baseline);
    const sentAt = memories.get(row, Memory.SentAt);
    const journal =
      baseline < 0 || baseline >= journals.openedFor(slot)
        ? undefined
        : lastingSince(this.world.table.entity(slot).branch, baseline);
    if (baseline >= 0 && !journal) journals.awaitJournal(slot, -1);
    // It lags whether or not it has a journal, which a private write is enough to open.
    const state = (Presence.Remembered << State.PresenceShift) | State.Lags;
    known.add(slot, memories.get(row, Memory.Version), state, sentAt);
    memories.remove(row);
    return journal;
  }

  /** The same as the known list's. */
  forgetBefore(maxGap: number): void {
    const { memories } = this;
    for (let row = memories.oldest; row >= 0; row = memories.get(row, Memory.Newer)) {
      const version = memories.get(row, Memory.Version);
      if (((this.world.table.hot[memories.get(row, Memory.Slot) * Hot.Stride] - version) | 0) > maxGap)
        memories.setVersion(row, version - LONG_AGO);
    }
  }

  private noteAdded(slot: number): void {
    this.count++;
    this.watchers.count(slot, 1, true);
  }
}
