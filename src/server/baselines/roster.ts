import { lowestBit } from "../../protocol/bits.js";
import { LAST_SPECIAL, UNSET } from "../../protocol/scalar.js";
import { Hot } from "../model/entity-table.js";
import { type Lens, lensOf } from "../model/lens.js";
import { collectionOf, type Entity, type Journal, NONE } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { Handles } from "./handles.js";

/** The listed lanes of an entity at one time. Clients share it. */
export type LaneCopy = readonly (number | string)[];

/** One entity of an `everywhere` collection. */
export class RosterEntry {
  readonly slot: number;
  /** Whether its lanes may have changed since `copy` was last compared with them. */
  isUnsettled = false;

  /** What it was before the patch `steppedIn` changed `copy`, and the lanes in which the two differ. */
  formerCopy: LaneCopy;
  steppedIn = -1;
  steppedLanes = 0;
  /** Its lanes as of the capture `currentAt`. */
  current: LaneCopy;
  currentAt = -1;

  constructor(
    readonly index: number,
    readonly entity: Entity,
    readonly lens: Lens,
    /** What every client has that is in step and has the entity out of view. */
    public copy: LaneCopy,
  ) {
    this.slot = entity.slot;
    this.formerCopy = this.current = copy;
  }
}

/** Arrivals and departures are kept for at least this many. A client that has missed more looks at all entries. */
const MIN_LOG = 256;

/** The entities that `everywhere` sends, with all that is the same for their clients. It is worked out once for all. */
export class Roster {
  /** Oldest first, with the deleted ones that a client still has. */
  entries: RosterEntry[] = [];
  /** The entries that were made or whose entities were deleted, and how many such changes came before those. */
  log: RosterEntry[] = [];
  logStart = 0;
  /** In this patch, oldest first: those whose `copy` has changed, and those with a record that may be listed. */
  stepped: RosterEntry[] = [];
  noted: RosterEntry[] = [];
  private readonly bySlot: (RosterEntry | undefined)[] = [];
  private unsettled: RosterEntry[] = [];
  private readonly mourned = new Set<RosterEntry>();
  private readonly freeIndexes = new Handles();

  constructor(private readonly world: World) {}

  entryOf(slot: number): RosterEntry | undefined {
    return slot < this.bySlot.length ? this.bySlot[slot] : undefined;
  }

  /** Call after each capture. */
  refresh(): void {
    const { containers, collections, table } = this.world;
    let hasFreed = false;
    for (const entry of this.mourned) if (table.entities[entry.slot] !== entry.entity) hasFreed = this.free(entry);
    if (hasFreed) this.entries = this.entries.filter((entry) => this.bySlot[entry.slot] === entry);
    const dead: RosterEntry[] = [];
    for (const { slot } of table.deleted) {
      const entry = this.entryOf(slot);
      if (entry && !this.mourned.has(entry)) dead.push(entry);
    }
    for (const entry of this.oldestFirst(dead)) {
      this.mourned.add(entry);
      this.log.push(entry);
    }
    const living = this.entries.length - this.mourned.size;
    const members = [...containers].flatMap(
      (it) => (collections[collectionOf(it)].everywhere && it.contents?.members) || [],
    );
    if (members.reduce((sum, { size }) => sum + size, 0) > living)
      this.enrol(members.flatMap((map) => [...map.values()]));
    // A first join seals a patch that has no step.
    for (let i = 0; this.entries.length > 0 && i < table.changed.length; i++) {
      const entry = this.entryOf(table.changed.items[i]);
      if (entry) this.unsettle(entry);
    }
    const surplus = this.log.length - Math.max(MIN_LOG, this.entries.length);
    if (surplus > MIN_LOG) this.logStart += this.log.splice(0, surplus).length;
    this.stepped = this.noted = NONE;
  }

  /** Call once a patch is sealed. */
  step(): void {
    const { table, tick, announced } = this.world;
    const { unsettled } = this;
    const noted = new Set<RosterEntry>();
    for (let i = 0; this.entries.length > 0 && i < announced.length; i++) {
      const entry = this.entryOf(announced.items[i]);
      const hasNews = entry?.entity.isAlive && table.hot[entry.slot * Hot.Stride + Hot.News] !== 0;
      if (hasNews && this.mayHaveListedRecords(entry)) noted.add(entry);
    }
    this.noted = this.oldestFirst([...noted]);

    this.stepped = [];
    this.unsettled = [];
    for (const entry of unsettled) {
      const { isAlive, layout } = entry.entity;
      if (!isAlive) continue;
      entry.isUnsettled = tick % (layout.settings.everywhere?.every as number) !== 0;
      if (entry.isUnsettled) {
        this.unsettled.push(entry);
        continue;
      }
      const lanes = this.changedSince(entry, entry.copy);
      if (lanes === 0) continue;
      entry.formerCopy = entry.copy;
      entry.copy = this.currentOf(entry);
      entry.steppedIn = tick;
      entry.steppedLanes = lanes;
      this.stepped.push(entry);
    }
    this.oldestFirst(this.stepped);
  }

  /** What a client in step had before this patch. */
  copyBefore(entry: RosterEntry): LaneCopy {
    return entry.steppedIn === this.world.tick ? entry.formerCopy : entry.copy;
  }

  currentOf(entry: RosterEntry): LaneCopy {
    const { capture } = this.world.journals;
    if (entry.currentAt !== capture) entry.current = this.copyOf(entry.slot, entry.lens);
    entry.currentAt = capture;
    return entry.current;
  }

  /** The mask of the listed lanes that differ. Versions will not do, since they also count changes to other lanes. */
  changedSince({ slot, lens }: RosterEntry, copy: LaneCopy): number {
    let changed = 0;
    for (let left = lens.lanes, at = 0; left !== 0; left &= left - 1)
      if (this.valueAt(slot, lowestBit(left)) !== copy[at++]) changed |= left & -left;
    return changed;
  }

  private unsettle(entry: RosterEntry): void {
    if (!entry.isUnsettled) this.unsettled.push(entry);
    entry.isUnsettled = true;
  }

  private oldestFirst(entries: RosterEntry[]): RosterEntry[] {
    const { serials } = this.world.table;
    return entries.sort((a, b) => serials[a.slot] - serials[b.slot]);
  }

  private copyOf(slot: number, { lanes }: Lens): LaneCopy {
    const copy: (number | string)[] = [];
    for (let left = lanes; left !== 0; left &= left - 1) copy.push(this.valueAt(slot, lowestBit(left)));
    return copy;
  }

  private valueAt(slot: number, lane: number): number | string {
    const { table } = this.world;
    const code = table.code(slot, lane);
    return code > LAST_SPECIAL || code === UNSET ? code : String(table.uncodedValue(slot, lane));
  }

  private mayHaveListedRecords({ entity, lens }: RosterEntry): boolean {
    const { journals } = this.world;
    const { byNode, personal = NONE, sharings } = journals.since(entity.branch, journals.released) as Journal;
    for (let i = 0; i < byNode.size; i++) {
      const node = byNode.keyAt(i);
      const { previous } = byNode.valueAt(i);
      if (node.contents && lens.scopeOf(node)) return true;
      for (let n = 0; !node.contents && n < previous.size; n++) if (!lens.hides(node, previous.keyAt(n))) return true;
    }
    return !!sharings || [...personal].some((node) => !byNode.has(node) && lens.scopeOf(node));
  }

  private enrol(members: Entity[]): void {
    const { serials } = this.world.table;
    const fresh = members.filter(({ slot }) => !this.entryOf(slot)).sort((a, b) => serials[a.slot] - serials[b.slot]);
    for (const entity of fresh) {
      const lens = lensOf(entity.layout) as Lens;
      const entry = new RosterEntry(this.freeIndexes.take(), entity, lens, this.copyOf(entity.slot, lens));
      while (this.bySlot.length < entity.slot) this.bySlot.push(undefined);
      this.bySlot[entity.slot] = entry;
      this.entries.push(entry);
      this.unsettle(entry);

      this.log.push(entry);
    }
  }

  private free(entry: RosterEntry): true {
    this.bySlot[entry.slot] = undefined;
    this.mourned.delete(entry);
    this.freeIndexes.give(entry.index);
    return true;
  }
}
