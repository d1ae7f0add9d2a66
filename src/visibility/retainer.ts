import { Hot, Place, Row } from "../capture/entity-table.js";
import { Lens } from "../capture/lens.js";
import type { Entity } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { fromBytes } from "../host/instances.js";
import type { IntList } from "../tables/arrays.js";
import type { ClientView } from "./client-view.js";
import { Horizon } from "./horizon.js";
import { Pair, State } from "./known-list.js";
import { PRUNE_PATCHES, Retained, Retainee, Shelved } from "./retained.js";
import { Extent, type Rules } from "./rules.js";
import type { InterestSettings } from "./settings.js";
import type { Sighting } from "./sighting.js";
import { Verdict } from "./verdicts.js";

/** For each client. Past it, the entity that left its view first is forgotten. */
const MAX_REMEMBERED = 4096;

/** Runs after a scan, and keeps on the client what `everywhere` and `remember` keep. */
export class Retainer {
  /** By layout. */
  private readonly lenses: (Lens | undefined)[];
  private readonly horizon: Horizon;
  private everywhere: Entity[] = [];
  private listedAt = -1;

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {
    this.horizon = new Horizon(settings, world.collections);
    this.lenses = world.layouts.list.map((layout) => {
      const { everywhere } = layout.settings;
      return everywhere && new Lens(layout, everywhere.fields);
    });
  }

  /** The scan gives all that the client knows hysteresis and lingering, which one that returns must do without. */
  judgeReturns(view: ClientView): void {
    const { marks, base, verdicts } = this.sighting;
    const { places } = this.world.table;
    view.retained ??= new Retained();
    const { columns, retainees } = view.retained.shelf;
    const { horizon } = this;
    horizon.set(view);
    for (let at = 0; at < retainees.length * Shelved.Stride; at += Shelved.Stride) {
      const slot = columns[at] | 0;
      const row = marks[slot] - base;
      if (verdicts[row] < Verdict.InRange || verdicts[row] > Verdict.Lingering) continue;
      const place = slot * Place.Stride;
      const isNear = horizon.reaches(places[place], places[place + Place.Y], places[place + Place.Size]);
      const returns = isNear && this.rules.judge(view, slot, Extent.Current) <= Verdict.InRange;
      verdicts[row] = returns ? Verdict.InRange : Verdict.OutOfRange;
    }
    for (const { slot } of view.survivorsOutOfView ?? []) {
      const row = marks[slot] - base;
      if (verdicts[row] !== Verdict.InRange || this.rules.judge(view, slot, Extent.Current) <= Verdict.InRange)
        continue;
      verdicts[row] = Verdict.OutOfRange;
      this.sighting.urgent.remove(row);
    }
  }

  /** Call once it is decided what is in view. Those that stay all the same get the verdict `Lingering`. */
  retain(view: ClientView): void {
    const { sighting } = this;
    const retained = view.retained as Retained;
    const { verdicts, leaving, knownCount } = sighting;
    if (retained.dropped.size > 0) retained.dropped.clear();
    this.wake(view, retained);
    this.offerEverywhere(view, retained);
    for (const retainee of retained.awake) {
      if (!retainee.isKnown) continue;
      const row = sighting.rowOf(retainee.entity.slot);
      retainee.isOut = verdicts[row] > Verdict.Lingering;
      if (!retainee.isOut) {
        if (retainee.wasOut) retained.remembered.delete(retainee);
      } else if (retainee.lens ? this.isShown(view, retainee.entity) : this.isRemembered(view, retainee)) {
        verdicts[row] = Verdict.Lingering;
        if (!retainee.lens && !retainee.wasOut) retained.remembered.add(retainee);
      } else {
        this.drop(retained, retainee, false);
      }
    }
    for (const oldest of retained.remembered) {
      if (retained.remembered.size <= MAX_REMEMBERED) break;
      this.drop(retained, oldest, true);
    }
    leaving.length = 0;
    for (let row = 0; row < knownCount; row++) if (verdicts[row] > Verdict.Lingering) leaving.push(row);
    for (let i = 0; i < leaving.length; i++) this.delayMove(retained, view.known.slot(leaving.items[i]));
  }

  /** Call once the frame is written, and before the known list changes. */
  commit(view: ClientView, entering: IntList): void {
    const { sighting } = this;
    const { table } = this.world;
    const retained = view.retained as Retained;
    const { bySlot, awake, inView, shelf } = retained;
    for (let i = 0; i < entering.length; i++) {
      const slot = sighting.slots[entering.items[i]];
      const { settings } = table.layouts[slot];
      if (settings.remember || settings.everywhere)
        (bySlot.get(slot) ?? this.add(retained, table.entity(slot))).isKnown = true;
    }
    for (const retainee of awake) {
      const { entity, isOut, isKnown, lens } = retainee;
      retainee.wasOut = isOut;
      if (!isKnown) {
        bySlot.delete(entity.slot);
      } else if (isOut) {
        this.shelve(retained, retainee);
      } else {
        shelf.take(retainee);
        inView.add(retainee);
        if (!lens) this.notePlace(view, retainee);
      }
    }
  }

  /** The loop over all that is out of view. */
  private wake(view: ClientView, retained: Retained): void {
    const { table, tick, isGuarded } = this.world;
    const { hot, places } = table;
    const { marks, base, verdicts } = this.sighting;
    const { columns, retainees } = retained.shelf;
    const { pairs } = view.known;
    const { idleRows } = retained;
    const { horizon } = this;
    const hasRule = !!this.settings.visible;
    const awake = [...retained.inView];
    const prunes = tick % PRUNE_PATCHES === 0;
    idleRows.length = 0;
    for (let i = 0, at = 0; i < retainees.length; i++, at += Shelved.Stride) {
      const slot = columns[at] | 0;
      const row = marks[slot] - base;
      const every = columns[at + Shelved.Every] | 0;
      const hasNews = hot[slot * Hot.Stride + Hot.News] !== 0;
      const lags = (pairs[row * Pair.Stride + Pair.State] & State.Lags) !== 0;
      const hasWork =
        every === 0
          ? (lags ? prunes : hasNews) ||
            horizon.reaches(columns[at + Shelved.X], columns[at + Shelved.Y], columns[at + Shelved.Size])
          : hasRule ||
            hasNews ||
            lags ||
            (hot[slot * Hot.Stride] !== columns[at + Shelved.Version] && tick % every === 0);
      if (hasWork || isGuarded || verdicts[row] <= Verdict.Lingering || Number.isNaN(places[slot * Place.Stride])) {
        awake.push(retainees[i]);
      } else {
        verdicts[row] = Verdict.Lingering;
        idleRows.push(row);
      }
    }
    retained.awake = awake;
  }

  private add({ bySlot, awake }: Retained, entity: Entity): Retainee {
    const retainee = new Retainee(entity, this.lenses[entity.layout.id]);
    bySlot.set(entity.slot, retainee);
    awake.push(retainee);
    return retainee;
  }

  private shelve({ shelf, inView }: Retained, retainee: Retainee): void {
    const { entity, waitsSince } = retainee;
    const { table, tick } = this.world;
    const every = waitsSince < Infinity ? 1 : (entity.layout.settings.everywhere?.every ?? 0);
    const isCompared =
      waitsSince === Infinity && tick % every === 0 && !table.rows[entity.slot * Row.Stride + Row.Open];
    if (retainee.shelvedAt < 0) inView.delete(retainee);
    shelf.put(retainee, isCompared ? table.hot[entity.slot * Hot.Stride] : Number.NaN, every);
  }

  private offerEverywhere(view: ClientView, retained: Retained): void {
    const { sighting } = this;
    for (const entity of this.listEverywhere()) {
      let row = sighting.rowOf(entity.slot);
      if (row >= 0 && (row < sighting.knownCount || sighting.verdicts[row] <= Verdict.Waiting)) continue;
      if (!this.isShown(view, entity)) continue;
      this.add(retained, entity).isOut = true;
      const isSurvivor = row >= 0 && row < sighting.survivorsEnd;
      if (row < 0) row = sighting.add(entity.slot, Verdict.Waiting, Infinity);
      // The order of entries must not tell how far away they are.
      sighting.distances[row] = Number.MAX_SAFE_INTEGER;
      sighting.verdicts[row] = Verdict.Waiting;
      (isSurvivor ? sighting.urgent : sighting.candidates).push(row);
    }
  }

  private listEverywhere(): readonly Entity[] {
    const { journals, containers, collections } = this.world;
    if (this.listedAt === journals.capture) return this.everywhere;
    this.listedAt = journals.capture;
    this.everywhere = [...containers].flatMap(({ route, contents }) =>
      route && collections[route.collection].everywhere ? [...(contents?.members?.values() ?? [])] : [],
    );
    return this.everywhere;
  }

  private isShown(view: ClientView, { slot, instance }: Entity): boolean {
    const { rules } = this;
    if (rules.forbid(view, slot) !== undefined) return false;
    if (!this.settings.visible) return true;
    if (view.foci.every(({ viewpoints }) => viewpoints.length === 0)) return rules.isVisible(view, instance, undefined);
    return view.foci.some(({ viewpoints }) => viewpoints.some((from) => rules.isVisible(view, instance, from)));
  }

  /** Once it is out of view, nothing that happens to the entity may decide this. */
  private isRemembered(view: ClientView, { entity, place, wasOut, wasHeld }: Retainee): boolean {
    const { rules, world } = this;
    if (view.viewer.seeAll || Number.isNaN(place.x) || !world.containers.has(entity.container)) return false;
    if (entity.isAlive ? rules.forbid(view, entity.slot) !== undefined : this.isSucceeded(entity)) return false;
    const { settings } = entity.layout;
    if (!wasOut && !entity.isAlive)
      return !wasHeld && rules.judgeAt(view, undefined, place, settings, Extent.Forget) >= Verdict.OutOfRange;
    if (!this.horizon.reaches(place.x, place.y, place.size)) return true;
    return rules.judgeAt(view, undefined, place, settings, Extent.Current) !== Verdict.InRange;
  }

  /** Whether an entity is about to enter that has the instance of this deleted one, or its key. */
  private isSucceeded({ branch, container, key }: Entity): boolean {
    const heir = key === undefined ? undefined : container.contents?.members?.get(fromBytes(key));
    return this.mayEnter(branch.entity) || this.mayEnter(heir);
  }

  private mayEnter(entity: Entity | undefined): entity is Entity {
    const { sighting } = this;
    const row = entity?.isAlive ? sighting.rowOf(entity.slot) : -1;
    return row >= sighting.knownCount && sighting.verdicts[row] <= Verdict.Waiting;
  }

  private drop(retained: Retained, retainee: Retainee, isEvicted: boolean): void {
    const { slot } = retainee.entity;
    this.sighting.verdicts[this.sighting.rowOf(slot)] = Verdict.OutOfRange;
    const heir = retainee.entity.branch.entity;
    retainee.returnsElsewhere = retainee.wasOut && this.mayEnter(heir) && !retained.isOutOfView(heir.slot);
    retainee.isKnown = false;
    retained.bySlot.delete(slot);
    retained.inView.delete(retainee);
    retained.shelf.take(retainee);
    if (isEvicted) retained.idleRows.remove(this.sighting.rowOf(slot));
    retained.remembered.delete(retainee);
    if (retainee.wasOut || isEvicted) retained.dropped.set(slot, isEvicted);
  }

  /** An instance that moves to another key stays the same only if it is in view there. Else it enters a patch later. */
  private delayMove(retained: Retained, slot: number): void {
    const { sighting } = this;
    const { entity } = this.world.table.entity(slot).branch;
    if (!this.mayEnter(entity) || !retained.isOutOfView(entity.slot)) return;
    const row = sighting.rowOf(entity.slot);
    (sighting.verdicts[row] === Verdict.Waiting ? sighting.candidates : sighting.urgent).remove(row);
    sighting.verdicts[row] = Verdict.OutOfRange;
  }

  /** A client whose update is delayed still shows the entity where it was. */
  private notePlace({ known }: ClientView, retainee: Retainee): void {
    const { places, layers, hot } = this.world.table;
    const { slot } = retainee.entity;
    const row = this.sighting.rowOf(slot);
    retainee.wasHeld = this.sighting.isHeld(row);
    const at = slot * Place.Stride;
    const isDelayed = row < known.length && known.get(row, Pair.Version) !== hot[slot * Hot.Stride];
    if (isDelayed || Number.isNaN(places[at])) return;
    const { place } = retainee;
    place.x = places[at];
    place.y = places[at + Place.Y];
    place.z = places[at + Place.Z];
    place.size = places[at + Place.Size];
    place.layer = layers[slot];
  }
}
