/**
 * While everything moves slowly, only the entities near the edge of a view can cross it. A scan lists them, and the
 * next few patches look at nothing else. The result is the same as a scan's.
 */
import { type EntityTable, Place } from "../capture/entity-table.js";
import { grown, IntList } from "../tables/arrays.js";
import { Filed, type Grid } from "./cells.js";
import type { Viewpoint } from "./focus.js";
import type { KnownList } from "./known-list.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/** As a share of the radius. Clients get different ones up to twice this, so that they do not all scan at once. */
const MIN_MARGIN = 0.07;
/** Listing costs a second search, so it pauses for this many patches after a list that was of little use. */
const PAUSE_PATCHES = 16;
const MIN_USES = 2;
/** Keeps rounding from deciding. */
const SAFETY = 0.999;

/** The head of `Fringe.data`. The slots follow it, those of known entities as their complements. */
enum Head {
  X,
  Y,
  Z,
  Learn,
  Forget,
  Margin,
  Travel,
  Length,
}

/** One client's list, in one array, since each object costs a cache miss in every patch. */
export class Fringe {
  data: Float64Array = NO_DATA;
  count = 0;
  /** Undefined while there is no list. */
  viewpoint: Viewpoint | undefined = undefined;
  layer: unknown = undefined;
  /** The update of the index that it was made after. */
  madeAfter = 0;
  uses = 0;
  pause = 0;
  /** Where the followed entity was last found in the known list. */
  ownRow = 0;

  drop(): void {
    if (this.viewpoint && this.uses < MIN_USES) this.pause = PAUSE_PATCHES;
    this.viewpoint = undefined;
  }
}

const NO_DATA = new Float64Array(0);

export class FringeKeeper {
  private readonly known = new IntList();
  private readonly unknown = new IntList();

  constructor(
    private readonly table: EntityTable,
    private readonly index: SpatialIndex,
    private readonly sighting: Sighting,
  ) {}

  /** Call after a scan that has let everything within `learn` enter, and nothing beyond `forget` stay. */
  list(fringe: Fringe, viewpoint: Viewpoint, learn: number, forget: number, phase: number): void {
    const { index } = this;
    if (fringe.pause > 0) {
      fringe.pause--;
      return;
    }
    const margin = learn * MIN_MARGIN * (1 + (phase % 8) / 8);
    if (!(margin > 0 && forget < Infinity)) return;
    fringe.data = grown(fringe.data, Head.Length + 24);
    fringe.data.set([viewpoint.x, viewpoint.y, viewpoint.z, learn, forget, margin, index.travel]);
    fringe.count = 0;
    fringe.uses = 0;
    fringe.viewpoint = viewpoint;
    fringe.layer = viewpoint.layer;
    fringe.madeAfter = index.updates;
    for (const grid of index.unlayered) this.listIn(fringe, grid);
    for (const grid of index.gridsOf(viewpoint.layer)) this.listIn(fringe, grid);
  }

  /** Whether nothing but the listed entities can have crossed the edge. */
  holds(fringe: Fringe, viewpoint: Viewpoint): boolean {
    const { index } = this;
    const { data, madeAfter } = fringe;
    if (fringe.viewpoint !== viewpoint || fringe.layer !== viewpoint.layer) return false;
    const moved = Math.sqrt(viewpoint.distanceSquared(data[Head.X], data[Head.Y], data[Head.Z]));
    if (!(moved + index.travel - data[Head.Travel] < data[Head.Margin] * SAFETY)) return false;
    if (index.disturbedAt <= madeAfter) return true;
    if (index.rebuiltAt > madeAfter) return false;
    // As far as a listed entity can have got.
    const reach = Math.max(data[Head.Forget], data[Head.Learn] + data[Head.Margin]) + data[Head.Margin];
    const isCalm = (grid: Grid): boolean =>
      index.isCalm(grid, data[Head.X], data[Head.Y], data[Head.Z], reach, madeAfter);
    return index.unlayered.every(isCalm) && index.gridsOf(viewpoint.layer).every(isCalm);
  }

  /** In place of a scan. The known rows must all be in range to begin with. */
  check(fringe: Fringe, known: KnownList): void {
    const { places } = this.table;
    const { data } = fringe;
    const { x, y, z } = fringe.viewpoint as Viewpoint;
    const learn = data[Head.Learn];
    const forget = data[Head.Forget];
    fringe.uses++;
    for (let i = Head.Length, end = Head.Length + fringe.count; i < end; i++) {
      const entry = data[i] | 0;
      const at = (entry ^ (entry >> 31)) << 2;
      const dx = places[at] - x;
      const dy = places[at | Place.Y] - y;
      const dz = places[at | Place.Z] - z;
      const squared = dx * dx + dy * dy + dz * dz;
      const reach = (entry < 0 ? forget : learn) + places[at | Place.Size];
      if (squared <= reach * reach === entry < 0) continue;
      data[i] = ~entry;
      if (entry < 0) this.leave(known.indexOf(~entry));
      else this.enter(entry, Math.sqrt(squared) - places[at | Place.Size]);
    }
  }

  /** A search may find an entity twice, so the list may have it twice. */
  private enter(slot: number, distance: number): void {
    const { sighting } = this;
    if (sighting.marks[slot] < sighting.base) sighting.add(slot, Verdict.InRange, distance);
  }

  private leave(row: number): void {
    const { leaving, verdicts } = this.sighting;
    if (verdicts[row] === Verdict.OutOfRange) return;
    verdicts[row] = Verdict.OutOfRange;
    leaving.push(row);
    const { items } = leaving;
    for (let at = leaving.length - 1; at > 0 && items[at - 1] > row; at--) {
      items[at] = items[at - 1];
      items[at - 1] = row;
    }
  }

  /** Known ones come first, which keeps the check's branches predictable. */
  private listIn(fringe: Fringe, grid: Grid): void {
    const { index, sighting } = this;
    const { x, y, z } = fringe.viewpoint as Viewpoint;
    const learn = fringe.data[Head.Learn];
    const forget = fringe.data[Head.Forget];
    const margin = fringe.data[Head.Margin];
    const count = index.search(grid, x, y, z, Math.max(forget, learn + margin));
    const { found } = index;
    const { coordinates, sizes, slots } = index.store;
    const { marks, base } = sighting;
    const { known, unknown } = this;
    known.length = 0;
    unknown.length = 0;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const dx = coordinates[at] - x;
      const dy = coordinates[at + Filed.Y] - y;
      const dz = coordinates[at + Filed.Z] - z;
      const distance = Math.sqrt(dx * dx + dy * dy + dz * dz) - sizes[2 * at + Filed.Size];
      if (distance <= Math.min(learn, forget - margin) * SAFETY) continue;
      const slot = slots[2 * at + Filed.Slot];
      const isKnown = marks[slot] >= base && sighting.verdicts[marks[slot] - base] <= Verdict.Waiting;
      if (isKnown ? distance > forget - margin : distance <= learn + margin)
        (isKnown ? known : unknown).push(isKnown ? ~slot : slot);
    }
    fringe.data = grown(fringe.data, Head.Length + fringe.count + known.length + unknown.length);
    for (let i = 0; i < known.length; i++) fringe.data[Head.Length + fringe.count++] = known.items[i];
    for (let i = 0; i < unknown.length; i++) fringe.data[Head.Length + fringe.count++] = unknown.items[i];
  }
}
