/**
 * This folder owns what `everywhere`, `remember` and `linger` keep out of view. It takes the sighting of a finished
 * scan. It gives its verdicts `Far` and `Remembered`, and rows for the entities that come off the client's shelf.
 */

import { WALL_GRACE } from "../../baselines/known-list.js";
import { Memory } from "../../baselines/memories.js";
import { Roster, type RosterEntry } from "../../baselines/roster.js";
import type { Shelf } from "../../baselines/shelf.js";
import { fromBytes } from "../../colyseus/schema/instances.js";
import type { CollectionSettings } from "../../model/layout/routes.js";
import { Location } from "../../model/location.js";
import { type Entity, NONE } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { IntList } from "../../tables/arrays.js";
import { Sorter } from "../../tables/sort.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import { Extent, type Rules } from "../rules/rules.js";
import { Verdict } from "../rules/verdicts.js";
import type { Sighting } from "../sighting.js";
import { LastPlaces } from "./last-places.js";
import { MemoryWatch } from "./memory-watch.js";
import type { RetentionState } from "./state.js";
import { WallWatch } from "./wall-watch.js";

/** For each client. Past it, the entity that left its view first is forgotten. */
const MAX_REMEMBERED = 4096;

/** Marks the collections whose entities can linger behind walls. Returns whether the room keeps anything out of view. */
export function prepareRetention(
  collections: readonly CollectionSettings[],
  { walls, linger }: InterestSettings,
): boolean {
  for (const own of walls && linger > WALL_GRACE ? collections : [])
    own.mayFreeze ||= !own.everywhere && !own.ignores.includes("lineOfSight");
  return collections.some(({ everywhere, mayFreeze }) => everywhere || mayFreeze);
}

function asksVisible({ everywhere, ignores }: CollectionSettings): boolean {
  return !!everywhere && !everywhere.whenHidden && !ignores.includes("visible");
}

/** Runs after a scan, which knows nothing of the shelf: to it, an entity that returns is one that enters. */
export class Retainer {
  readonly roster: Roster;
  private readonly memoryWatch: MemoryWatch;
  private readonly wallWatch: WallWatch;
  /** How many of this frame's recalls that knows of. */
  private watchedAt = 0;
  /** Only in a room with `remember` or walls. */
  lastPlaces: LastPlaces | undefined = undefined;
  /** Whether `visible` can take an entity of `everywhere` from a client. */
  private readonly hidesFar: boolean;
  /** The slots on the shelf that leave unless they return, and those whose remembered places are in view. */
  private readonly lost = new IntList();
  private readonly seen = new IntList();
  private readonly recalling = new IntList();
  private readonly sorter = new Sorter();
  private readonly place = new Location();

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {
    this.roster = new Roster(world);
    this.memoryWatch = new MemoryWatch(world, settings, rules);
    this.wallWatch = new WallWatch(world, settings, rules, sighting);
    this.hidesFar = world.collections.some(asksVisible);
    sighting.departing = new IntList();
  }

  /** Call when the settings have changed. */
  adapt(): void {
    if (this.world.collections.some(({ mayFreeze }) => mayFreeze)) this.lastPlaces ??= new LastPlaces(this.world);
  }

  /** Call after the scan. */
  begin(view: ClientView): void {
    const { sighting, rules, seen, lost } = this;
    const { memories } = view.shelf as Shelf;
    seen.length = lost.length = 0;
    // A survivor is judged with hysteresis, which one that was out of view must do without.
    for (const { slot } of view.survivorsOutOfView ?? NONE) {
      const row = sighting.rowOf(slot);
      if (sighting.verdicts[row] === Verdict.InRange && rules.judge(view, slot, Extent.Current) > Verdict.InRange)
        sighting.verdicts[row] = Verdict.OutOfRange;
    }
    this.recallReturning(view);
    this.wallWatch.look(view, view.retention as RetentionState, memories, seen);
    this.watchedAt = sighting.recalled.length + seen.length;
    if (memories.count === 0) return;
    this.memoryWatch.look(view, view.retention as RetentionState, memories, seen, lost);
    const { count } = sighting;
    for (let i = 0; i < seen.length; i++) {
      // With `scanEvery`, this may be no patch in which a scan finds it there.
      const isThere =
        this.settings.learnEvery > 1 &&
        this.world.table.layouts[seen.items[i]].settings.limit === Infinity &&
        rules.judge(view, seen.items[i], Extent.Current) <= Verdict.InRange;
      if (!isThere) lost.push(seen.items[i]);
      else if (sighting.rowOf(seen.items[i]) < 0) sighting.add(seen.items[i], Verdict.InRange);
    }
    if (sighting.count > count) this.recallReturning(view);
  }

  /** Makes known rows of those that would enter, and are on the shelf. Returns whether there were any. */
  recallReturning(view: ClientView): boolean {
    const { slots, verdicts, knownCount, count } = this.sighting;
    const shelf = view.shelf as Shelf;
    for (let row = knownCount; row < count && shelf.count > 0; row++) {
      if (this.listForRecall(shelf, slots[row]) && verdicts[row] === Verdict.Accompanying)
        verdicts[row] = Verdict.Required;
    }
    return this.recall(view) > 0;
  }

  /** Call once it is decided what is in view. */
  retain(view: ClientView): void {
    const { sighting, lost } = this;
    const { leaving, retained, recalled } = sighting;
    const shelf = view.shelf as Shelf;
    if (this.roster.entries.length > 0) this.reviewRoster(view, view.retention as RetentionState);
    const remembered = this.keepLeaving(view);
    for (let row = sighting.knownCount - recalled.length; row < sighting.knownCount; row++) retained.push(row);
    if (this.world.table.predecessors.size > 0) this.listSucceeded();
    for (let i = 0; i < lost.length; i++) this.listLost(shelf, lost.items[i]);
    const first = sighting.knownCount;
    this.recallLeaving(view);
    for (let row = first; row < sighting.knownCount && this.world.table.hasDeleted; row++) this.hideFate(view, row);
    const surplus = shelf.memories.count + remembered - MAX_REMEMBERED;
    if (surplus > 0) this.evict(view, surplus);
    if (recalled.length > this.watchedAt) this.wallWatch.dropRecalled(view.retention as RetentionState);
    if (this.world.hasMoves)
      for (let i = 0; i < leaving.length; i++) this.delayMove(view, view.known.slot(leaving.items[i]));
  }

  /** For a row that has become one of the client's memories. */
  watch({ known, retention }: ClientView, row: number, memory: number, place: Location): void {
    const { memoryWatch, world, settings } = this;
    const slot = known.slot(row);
    const state = retention as RetentionState;
    const seenIn = world.tick - known.lingeredFor(row) - settings.forgetEvery;
    if (world.table.layouts[slot].settings.remember) memoryWatch.watch(state, memory, slot, place);
    else this.wallWatch.watch(state, slot, place, seenIn);
  }

  /** A client that drops an entity, and has not seen that `remember` was wrong about it, must not learn of its deletion. */
  private hideFate(view: ClientView, row: number): void {
    const { isAlive, layout } = this.world.table.entity(view.known.slot(row));
    if (!isAlive && layout.settings.mayFreeze && (view.isForgetting || !layout.settings.remember))
      this.sighting.evicted.add(row);
  }

  /** Gives the rows that leave view their verdicts, if they stay. Returns how many the client remembers. */
  private keepLeaving(view: ClientView): number {
    const { leaving, departing, retained, verdicts } = this.sighting;
    const { layouts } = this.world.table;
    const { forgetEvery, linger } = this.settings;
    const { items, length } = leaving;
    let remembered = 0;
    leaving.length = 0;
    for (let i = 0; i < length; i++) {
      const row = items[i];
      const slot = view.known.slot(row);
      const { everywhere, remember } = layouts[slot].settings;
      const isWalled = verdicts[row] === Verdict.NoLineOfSight;
      const freezes = remember || (isWalled && view.known.lingeredFor(row) + forgetEvery <= linger);
      const stays = everywhere ? this.isShown(view, slot) : freezes && this.remembers(view, slot, isWalled);
      departing.push(row);
      (stays ? retained : leaving).push(row);
      if (stays) verdicts[row] = everywhere ? Verdict.Far : Verdict.Remembered;
      if (stays && !everywhere) remembered++;
    }
    return remembered;
  }

  /** Offers the far entities that the client lacks, and lists as lost those that it may not keep. */
  private reviewRoster(view: ClientView, state: RetentionState): void {
    const { entries, log, logStart } = this.roster;
    const { waiting } = view;
    const { rosterAt } = state;
    state.rosterAt = logStart + log.length;
    if (this.world.isGuarded || (this.hidesFar && this.settings.visible) || view.hasNewRadius || rosterAt < logStart) {
      for (let i = 0; i < entries.length; i++) this.review(view, entries[i]);
    } else {
      for (let i = rosterAt - logStart; i < log.length; i++) this.review(view, log[i]);
      for (let i = 0; waiting && i < waiting.length; i += 2) {
        const entry = this.roster.entryOf(waiting.items[i]);
        if (entry) this.review(view, entry);
      }
    }
  }

  private review(view: ClientView, entry: RosterEntry): void {
    const { sighting } = this;
    const { slot } = entry;
    if (this.roster.entryOf(slot) !== entry) return;
    if ((view.shelf as Shelf).handleAt(entry) >= 0) {
      if (!this.isShown(view, slot)) this.lost.push(slot);
      return;
    }
    const row = sighting.rowOf(slot);
    // It is not among those that wait, and what requires it may never enter.
    if (row >= 0 && sighting.verdicts[row] === Verdict.Accompanying) (view.retention as RetentionState).rosterAt = -1;
    if ((row >= 0 && (row < sighting.knownCount || sighting.mayEnter(row))) || !this.isShown(view, slot)) return;
    if (row < 0) sighting.add(slot, Verdict.Far);
    else sighting.verdicts[row] = Verdict.Far;
  }

  private isShown(view: ClientView, slot: number): boolean {
    const { rules } = this;
    if (rules.forbid(view, slot) !== undefined) return false;
    if (!this.settings.visible || !asksVisible(this.world.table.layouts[slot].settings)) return true;
    const instance = this.world.table.instances[slot];
    let isBlind = true;
    for (let j = 0; j < view.foci.length; j++) {
      const { viewpoints } = view.foci[j];
      for (let i = 0; i < viewpoints.length; i++) if (rules.isVisible(view, instance, viewpoints[i])) return true;
      isBlind &&= viewpoints.length === 0;
    }
    return isBlind && rules.isVisible(view, instance, undefined);
  }

  /** For an entity that leaves view. From then on, nothing that happens to it may decide whether it stays. */
  private remembers(view: ClientView, slot: number, isWalled: boolean): boolean {
    const { rules, world, place } = this;
    const state = view.retention as RetentionState;
    const verdict = rules.forbid(view, slot);
    if (
      view.source.seeAll ||
      view.isForgetting ||
      verdict === Verdict.NotGranted ||
      !this.lastPlaces?.read(state, slot, place)
    )
      return false;
    const { settings } = world.table.layouts[slot];
    if (verdict === Verdict.NotAnEntity) {
      const entity = world.table.entity(slot);
      if (!world.containers.has(entity.container) || this.isSucceeded(entity)) return false;
      const isWitnessed = (): boolean =>
        state.held.view().includes(slot) ||
        rules.judgeAt(view, undefined, place, settings, Extent.Forget, view.foci, slot) < Verdict.OutOfRange;
      if (!isWalled && isWitnessed()) return false;
    }
    return !this.memoryWatch.isSeen(view, slot, place);
  }

  /** Whether an entity is about to enter that has the instance of this deleted one, or its key. */
  private isSucceeded({ branch, container, key }: Entity): boolean {
    const heir = key === undefined ? undefined : container.contents?.members?.get(fromBytes(key));
    return [branch.entity, heir].some(
      (other) => other?.isAlive && this.sighting.mayEnter(this.sighting.rowOf(other.slot)),
    );
  }

  /** The same for the shelf, asked from the side of those that enter. */
  private listSucceeded(): void {
    const { sighting } = this;
    const { predecessors, entities } = this.world.table;
    for (let row = sighting.knownCount; row < sighting.count; row++) {
      for (const entity of (sighting.mayEnter(row) && predecessors.get(sighting.slots[row])) || NONE)
        if (entities[entity.slot] === entity) this.lost.push(entity.slot);
    }
  }

  private evict(view: ClientView, count: number): void {
    const { evicted, retained, leaving, verdicts, knownCount } = this.sighting;
    const shelf = view.shelf as Shelf;
    const { memories } = shelf;
    for (let row = memories.oldest; row >= 0 && this.recalling.length < count; row = memories.get(row, Memory.Newer))
      this.listLost(shelf, memories.get(row, Memory.Slot));
    this.recallLeaving(view);
    for (let row = knownCount; row < this.sighting.knownCount; row++) evicted.add(row);
    let left = count - (this.sighting.knownCount - knownCount);
    if (left === 0) return;
    const { items, length } = retained;
    retained.length = 0;
    for (let i = 0; i < length; i++) {
      const row = items[i];
      const goes = verdicts[row] === Verdict.Remembered && left-- > 0;
      (goes ? leaving : retained).push(row);
      if (goes) verdicts[row] = Verdict.OutOfRange;
      if (goes) evicted.add(row);
    }
    leaving.view().sort();
  }

  /** An instance that moves to another key stays the same only if it is in view there. Else it enters a patch later. */
  private delayMove(view: ClientView, slot: number): void {
    const { sighting } = this;
    const { entity } = this.world.table.entity(slot).branch;
    const row = entity?.isAlive ? sighting.rowOf(entity.slot) : -1;
    if (row < sighting.knownCount || sighting.verdicts[row] !== Verdict.Far) return;
    sighting.verdicts[row] = Verdict.OutOfRange;
    (view.retention as RetentionState).rosterAt = -1;
  }

  /** It may be listed twice, or have returned. */
  private listLost(shelf: Shelf, slot: number): void {
    const { sighting } = this;
    if (sighting.marks[slot] < sighting.base && this.listForRecall(shelf, slot)) sighting.add(slot, Verdict.OutOfRange);
  }

  private listForRecall(shelf: Shelf, slot: number): boolean {
    const handle = shelf.handleOf(slot);
    if (handle < 0) return false;
    this.sorter.setKey(this.recalling.length, handle);
    this.recalling.push(slot);
    return true;
  }

  private recallLeaving(view: ClientView): void {
    const { sighting } = this;
    const count = this.recall(view);
    for (let row = sighting.knownCount - count; row < sighting.knownCount; row++) {
      sighting.leaving.push(row);
      sighting.departing.push(row);
    }
  }

  /** By handle, because hidden entities have a say in the order in which they were listed. Returns their number. */
  private recall({ shelf, known, retention, viewer }: ClientView): number {
    const { sighting, recalling } = this;
    const { items, length } = recalling;
    if (length > 1) this.sorter.sort(recalling);
    for (let i = 0; i < length; i++) {
      sighting.recalled.push((shelf as Shelf).handleOf(items[i]));
      // A budget may put off the update that shows it elsewhere.
      const isTracked = viewer.bytesPerTick < Infinity && this.world.table.layouts[items[i]].settings.remember;
      const memory = isTracked ? (shelf as Shelf).memories.rowOf(items[i]) : -1;
      if (memory >= 0) retention?.shownPlaces.set(items[i], (shelf as Shelf).memories.placeOf(memory, new Location()));
      const journal = shelf?.recall(items[i], known);
      if (journal) sighting.backlogs.push(journal);
      sighting.promote(sighting.marks[items[i]] - sighting.base);
    }
    recalling.length = 0;
    return length;
  }
}
