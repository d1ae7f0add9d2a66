import { Hot, Place } from "../capture/entity-table.js";
import { Lens } from "../capture/lens.js";
import type { Entity } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import { fromBytes } from "../host/instances.js";
import type { IntList } from "../tables/arrays.js";
import type { ClientView } from "./client-view.js";
import { Pair } from "./known-list.js";
import { Retained, Retainee } from "./retained.js";
import type { Rules } from "./rules.js";
import type { Sighting } from "./sighting.js";
import { Verdict } from "./verdicts.js";

/** For each client. Past it, the entity that left its view first is forgotten. */
export const MAX_REMEMBERED = 4096;

/** Runs after a scan, and keeps on the client what `everywhere` and `remember` keep. */
export class Retainer {
  /** By layout. */
  private readonly lenses: (Lens | undefined)[];
  private readonly seenWhole = new WeakMap<object, WeakSet<Entity>>();
  private everywhere: Entity[] = [];
  private listedAt = -1;

  constructor(
    private readonly world: World,
    private readonly rules: Rules,
    private readonly sighting: Sighting,
  ) {
    this.lenses = world.layouts.list.map((layout) => {
      const { everywhere } = layout.settings;
      return everywhere && new Lens(layout, everywhere.fields);
    });
  }

  /** Those that stay out of view get the verdict `Lingering`. */
  retain(view: ClientView): void {
    const { sighting } = this;
    const { verdicts, leaving, knownCount } = sighting;
    const retained = this.retainedOf(view);
    if (retained.dropped.size > 0) retained.dropped.clear();
    this.offerEverywhere(view, retained);
    for (const retainee of retained.bySlot.values()) {
      if (!retainee.isKnown) continue;
      const row = sighting.rowOf(retainee.entity.slot);
      retainee.wasOut = retainee.isOut;
      retainee.isOut = !this.isInView(view, retainee, row);
      if (!retainee.isOut) {
        verdicts[row] = retainee.wasOut ? Math.min(verdicts[row], Verdict.InRange) : verdicts[row];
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
    const { bySlot, seenWhole } = view.retained as Retained;
    for (let i = 0; i < entering.length; i++) {
      const slot = sighting.slots[entering.items[i]];
      const { id, settings } = table.layouts[slot];
      if (!settings.remember && !settings.everywhere) continue;
      const retainee = bySlot.get(slot) ?? new Retainee(table.entity(slot), this.lenses[id]);
      retainee.isKnown = true;
      bySlot.set(slot, retainee);
    }
    for (const retainee of bySlot.values()) {
      const { entity, isOut, isKnown, lens } = retainee;
      if (!isKnown) bySlot.delete(entity.slot);
      else if (!isOut && lens) seenWhole.add(entity);
      else if (!isOut) this.notePlace(view, retainee);
    }
  }

  private retainedOf(view: ClientView): Retained {
    if (view.retained) return view.retained;
    const seenWhole = this.seenWhole.get(view.viewer) ?? new WeakSet();
    this.seenWhole.set(view.viewer, seenWhole);
    view.retained = new Retained(seenWhole);
    return view.retained;
  }

  private offerEverywhere(view: ClientView, retained: Retained): void {
    const { sighting } = this;
    for (const entity of this.listEverywhere()) {
      let row = sighting.rowOf(entity.slot);
      if (row >= 0 && (row < sighting.knownCount || sighting.verdicts[row] <= Verdict.Waiting)) continue;
      if (!this.isShown(view, entity)) continue;
      const retainee = new Retainee(entity, this.lenses[entity.layout.id]);
      retainee.isOut = true;
      retained.bySlot.set(entity.slot, retainee);
      const isSurvivor = row >= 0 && row < sighting.survivorsEnd;
      if (row < 0) row = sighting.add(entity.slot, Verdict.Waiting, Infinity);
      // The order of entries must not tell how far away they are.
      sighting.distances[row] = Number.MAX_SAFE_INTEGER;
      sighting.verdicts[row] = Verdict.Waiting;
      (isSurvivor ? sighting.urgent : sighting.candidates).push(row);
    }
  }

  private listEverywhere(): readonly Entity[] {
    const { journals, members, collections } = this.world;
    if (this.listedAt === journals.capture) return this.everywhere;
    this.listedAt = journals.capture;
    this.everywhere = [...members.containers].flatMap(({ route, contents }) =>
      route && collections[route.collection].everywhere ? [...(contents?.members?.values() ?? [])] : [],
    );
    return this.everywhere;
  }

  /** The scan gives all that the client knows hysteresis and lingering, which one that returns must do without. */
  private isInView(view: ClientView, { entity, wasOut }: Retainee, row: number): boolean {
    const verdict = this.sighting.verdicts[row];
    if (!wasOut) return verdict <= Verdict.Lingering;
    if (verdict < Verdict.InRange) return true;
    return verdict <= Verdict.Lingering && this.rules.judge(view, entity.slot, undefined) <= Verdict.InRange;
  }

  private isShown(view: ClientView, { slot, instance }: Entity): boolean {
    return this.rules.forbid(view, slot) === undefined && this.rules.isVisible(view, instance);
  }

  /** Once it is out of view, nothing that happens to the entity may decide this. */
  private isRemembered(view: ClientView, { entity, place, wasOut, wasHeld }: Retainee): boolean {
    const { rules, world } = this;
    if (view.viewer.seeAll || Number.isNaN(place.x) || !world.members.containers.has(entity.container)) return false;
    if (entity.isAlive ? rules.forbid(view, entity.slot) !== undefined : this.isSucceeded(entity)) return false;
    if (wasOut || entity.isAlive) return rules.judgeAt(view, undefined, place) !== Verdict.InRange;
    return !wasHeld && rules.judgeAt(view, undefined, place, view.forgetRadius) >= Verdict.OutOfRange;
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
    retained.bySlot.delete(slot);
    retained.remembered.delete(retainee);
    if (retainee.wasOut || isEvicted) retained.dropped.set(slot, isEvicted);
  }

  /** An instance that moves to another key stays the same only if it is in view at both. Else it enters a patch later. */
  private delayMove(retained: Retained, slot: number): void {
    const { sighting } = this;
    const { entity } = this.world.table.entity(slot).branch;
    if (!this.mayEnter(entity) || !(retained.dropped.has(slot) || retained.isOutOfView(entity.slot))) return;
    const row = sighting.rowOf(entity.slot);
    (sighting.verdicts[row] === Verdict.Waiting ? sighting.candidates : sighting.urgent).remove(row);
    sighting.verdicts[row] = Verdict.OutOfRange;
  }

  /** A client whose update is delayed still shows the entity where it was. */
  private notePlace({ known }: ClientView, retainee: Retainee): void {
    const { places, layers, hot } = this.world.table;
    const { slot } = retainee.entity;
    const row = this.sighting.rowOf(slot);
    retainee.wasHeld = this.sighting.verdicts[row] < Verdict.InRange;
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
