/**
 * While everything moves slowly, only the entities near the edge of a view can cross it. A scan lists them, and the
 * next few patches look at nothing else. The result is the same as a scan's.
 */
import { type EntityTable, Place } from "../capture/entity-table.js";
import { grown, IntList } from "../tables/arrays.js";
import { Filed, type Grid } from "./cells.js";
import type { Viewpoint } from "./focus.js";
import type { KnownList } from "./known-list.js";
import { Area, type Reach } from "./reach.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/** As a share of the radius. Clients get different ones up to twice this, so that they do not all scan at once. */
const MIN_MARGIN = 0.07;
/** Listing costs a second search, so it pauses for this many patches after a list that was of little use. */
export const PAUSE_PATCHES = 16;
export const MIN_USES = 2;
/** Keeps rounding from deciding. */
export const SAFETY = 0.999;

/** The head of `Fringe.data`. For each grid there follow its collection's radius or 0, a count, and that many slots: those of known entities as their complements. */
enum Head {
  X,
  Y,
  Z,
  Margin,
  Travel,
  Length,
}

/** One client's list, in one array, since each object costs a cache miss in every patch. */
export class Fringe {
  data: Float64Array = NO_DATA;
  end = 0;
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
  private readonly wider = new Area();
  private readonly known = new IntList();
  private readonly unknown = new IntList();

  constructor(
    private readonly table: EntityTable,
    private readonly index: SpatialIndex,
    private readonly sighting: Sighting,
    private readonly reach: Reach,
  ) {}

  /** Call after a scan that has let everything in range enter, and nothing out of range stay. */
  list(fringe: Fringe, viewpoint: Viewpoint, phase: number): void {
    const { index } = this;
    if (fringe.pause > 0) {
      fringe.pause--;
      return;
    }
    const margin = viewpoint.radius * MIN_MARGIN * (1 + (phase % 8) / 8);
    if (!(margin > 0 && margin < Infinity)) return;
    fringe.data = grown(fringe.data, Head.Length + 24);
    fringe.data.set([viewpoint.x, viewpoint.y, viewpoint.z, margin, index.travel]);
    fringe.end = Head.Length;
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
    const isCalm = (grid: Grid): boolean => {
      const { forget } = this.reach.set(viewpoint, grid.radius);
      const radius =
        (forget.isBox ? Math.max(forget.halfWidth, forget.halfHeight) : forget.radius) + 2 * data[Head.Margin];
      return index.isCalm(grid, data[Head.X], data[Head.Y], data[Head.Z], radius, madeAfter, forget.isBox);
    };
    return index.unlayered.every(isCalm) && index.gridsOf(viewpoint.layer).every(isCalm);
  }

  /** In place of a scan. The known rows must all be in range to begin with. */
  check(fringe: Fringe, known: KnownList): void {
    const { places } = this.table;
    const { data, end } = fringe;
    const viewpoint = fringe.viewpoint as Viewpoint;
    const { x, y, z } = viewpoint;
    fringe.uses++;
    for (let i = Head.Length; i < end; ) {
      const { learn, forget } = this.reach.set(viewpoint, data[i] || undefined);
      const last = i + 2 + (data[i + 1] | 0);
      for (i += 2; i < last; i++) {
        const entry = data[i] | 0;
        const at = (entry ^ (entry >> 31)) << 2;
        const dx = places[at] - x;
        const dy = places[at | Place.Y] - y;
        const dz = places[at | Place.Z] - z;
        const size = places[at | Place.Size];
        if ((entry < 0 ? forget : learn).contains(dx, dy, dz, size) === entry < 0) continue;
        data[i] = ~entry;
        if (entry < 0) this.leave(known.indexOf(~entry));
        else this.enter(entry, Math.sqrt(dx * dx + dy * dy + dz * dz) - size);
      }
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
    const { index, known, unknown } = this;
    const viewpoint = fringe.viewpoint as Viewpoint;
    const { x, y, z } = viewpoint;
    const margin = fringe.data[Head.Margin];
    const { learn, forget } = this.reach.set(viewpoint, grid.radius);
    const count = index.searchAround(grid, viewpoint, this.wider.cover(learn, forget, margin));
    const { found } = index;
    const { coordinates, sizes, slots } = index.store;
    const { marks, base, verdicts } = this.sighting;
    known.length = 0;
    unknown.length = 0;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const dx = coordinates[at] - x;
      const dy = coordinates[at + Filed.Y] - y;
      const dz = coordinates[at + Filed.Z] - z;
      const size = sizes[2 * at + Filed.Size];
      const slot = slots[2 * at + Filed.Slot];
      if (marks[slot] >= base && verdicts[marks[slot] - base] <= Verdict.Waiting) {
        if (!forget.holdsFast(dx, dy, dz, size, margin)) known.push(~slot);
      } else if (learn.contains(dx, dy, dz, size + margin)) {
        unknown.push(slot);
      }
    }
    fringe.data = grown(fringe.data, fringe.end + 2 + known.length + unknown.length);
    const { data } = fringe;
    data[fringe.end++] = grid.radius ?? 0;
    data[fringe.end++] = known.length + unknown.length;
    for (let i = 0; i < known.length; i++) data[fringe.end++] = known.items[i];
    for (let i = 0; i < unknown.length; i++) data[fringe.end++] = unknown.items[i];
  }
}
