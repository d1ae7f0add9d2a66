/**
 * Only the entities near the edge of a view can cross it by small steps. A client lists those, and for the next few
 * patches looks at nothing but them and what has come, gone or jumped nearby. The result is the same as a scan's.
 */
import { type EntityTable, Place } from "../capture/entity-table.js";
import { grown, IntList } from "../tables/arrays.js";
import { Filed, type Grid } from "./cells.js";
import { Disturbance } from "./disturbances.js";
import type { Viewpoint } from "./focus.js";
import type { KnownList } from "./known-list.js";
import { Area, isInBox, isInCircle, type Reach } from "./reach.js";
import type { Sighting } from "./sighting.js";
import type { SpatialIndex } from "./spatial-index.js";
import { Verdict } from "./verdicts.js";

/** As a share of the radius. Clients get different ones up to twice this, so that they do not all list at once. */
const MIN_MARGIN = 0.08;
/** Listing costs a search, so it pauses for this many patches after a list that was of little use. */
export const PAUSE_PATCHES = 16;
export const MIN_USES = 2;
/** Keeps rounding from deciding. */
export const SAFETY = 0.999;
/** A list is made anew when what is left of its margin is less than this many patches have used on average. */
const RESERVE_PATCHES = 1.25;
/** Each costs a pass over the known list. */
const MAX_DISTURBANCES = 12;

/** The head of `Fringe.data`: where the list was made, and the index's travel by then. Sections follow. */
enum Head {
  X,
  Y,
  Z,
  Margin,
  Travel,
  Length,
}

/** The head of a section, which has entities of one grid: their slots, or for known ones the complements. */
enum Section {
  End,
  /** An index into `Fringe.grids`. */
  Grid,
  /** A radius, or half of a box's width and height. */
  Learn,
  LearnHeight,
  Forget,
  ForgetHeight,
  Length,
}

/** One client's list, in one array, since each object costs a cache miss in every patch. */
export class Fringe {
  data: Float64Array = NO_DATA;
  end = 0;
  /** Undefined while there is no list. */
  viewpoint: Viewpoint | undefined = undefined;
  layer: unknown = undefined;
  isBox = false;
  /** The update of the index that the client last looked after. */
  lookedAfter = 0;
  uses = 0;
  pause = 0;
  /** Where the followed entity was last found in the known list. */
  ownRow = 0;
  lastSection = 0;
  grids: readonly Grid[] = [];

  drop(): void {
    if (this.viewpoint && this.uses < MIN_USES) this.pause = PAUSE_PATCHES;
    this.viewpoint = undefined;
  }
}

const NO_DATA = new Float64Array(0);

export class FringeKeeper {
  private readonly wider = new Area();
  private readonly unknown = new IntList();

  constructor(
    private readonly table: EntityTable,
    private readonly index: SpatialIndex,
    private readonly sighting: Sighting,
    private readonly reach: Reach,
  ) {}

  /** Call once everything in range may enter, and nothing out of range stays. */
  list(fringe: Fringe, viewpoint: Viewpoint, phase: number): void {
    const { index } = this;
    fringe.drop();
    if (fringe.pause > 0) {
      fringe.pause--;
      return;
    }
    const margin = viewpoint.radius * MIN_MARGIN * (1 + (phase % 8) / 8);
    if (!(margin > 0 && margin < Infinity)) return;
    fringe.data = grown(fringe.data, Head.Length + 64);
    const { data } = fringe;
    data[Head.X] = viewpoint.x;
    data[Head.Y] = viewpoint.y;
    data[Head.Z] = viewpoint.z;
    data[Head.Margin] = margin;
    data[Head.Travel] = index.travel;
    fringe.end = Head.Length;
    fringe.lastSection = 0;
    fringe.uses = 0;
    fringe.viewpoint = viewpoint;
    fringe.layer = viewpoint.layer;
    fringe.isBox = viewpoint.box !== undefined;
    fringe.lookedAfter = index.updates;
    const layered = index.gridsOf(viewpoint.layer);
    fringe.grids = layered.length === 0 ? index.unlayered : index.unlayered.concat(layered);
    this.sighting.markKnown();
    for (let grid = 0; grid < fringe.grids.length; grid++) this.listIn(fringe, grid);
  }

  /** Returns whether nothing but the listed entities can have crossed the edge. It lists the disturbed ones. */
  holds(fringe: Fringe, viewpoint: Viewpoint, known: KnownList): boolean {
    const { index } = this;
    if (fringe.viewpoint !== viewpoint || fringe.layer !== viewpoint.layer) return false;
    if (index.continuousSince > fringe.lookedAfter || !(this.usedShare(fringe, viewpoint) < SAFETY)) return false;
    for (let grid = 0; index.disturbances.count > 0 && grid < fringe.grids.length; grid++) {
      if (!this.listDisturbed(fringe, grid, known)) return false;
    }
    return true;
  }

  /** In place of a scan. The known rows must all be in range to begin with. */
  check(fringe: Fringe, known: KnownList, phase: number): void {
    const { data, end } = fringe;
    const viewpoint = fringe.viewpoint as Viewpoint;
    for (let section = Head.Length; section < end; section = data[section] | 0) {
      for (let i = section + Section.Length; ; i++) {
        i = findCrossing(data, section, i, this.table.places, viewpoint, fringe.isBox);
        if (i < 0) break;
        this.cross(fringe, section, i, known);
      }
    }
    fringe.lookedAfter = this.index.updates;
    const uses = ++fringe.uses;
    if (this.usedShare(fringe, viewpoint) * (uses + RESERVE_PATCHES) > uses) this.list(fringe, viewpoint, phase);
  }

  private usedShare({ data }: Fringe, viewpoint: Viewpoint): number {
    const moved = Math.sqrt(viewpoint.distanceSquared(data[Head.X], data[Head.Y], data[Head.Z]));
    return (moved + this.index.travel - data[Head.Travel]) / data[Head.Margin];
  }

  /** A list may have an entity twice, and a slot that has gone to another since. */
  private cross({ data, grids, viewpoint }: Fringe, section: number, i: number, known: KnownList): void {
    const { sighting } = this;
    const entry = data[i] | 0;
    if (entry >= 0 && this.index.gridOf(entry) !== grids[data[section + Section.Grid]]) return;
    data[i] = ~entry;
    if (entry < 0) {
      this.leave(known.indexOf(~entry));
    } else if (sighting.marks[entry] < sighting.base) {
      const { places } = this.table;
      const at = entry * Place.Stride;
      const squared = (viewpoint as Viewpoint).distanceSquared(places[at], places[at + Place.Y], places[at + Place.Z]);
      sighting.add(entry, Verdict.InRange, Math.sqrt(squared) - places[at + Place.Size]);
    }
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
  private listIn(fringe: Fringe, gridNumber: number): void {
    const { index, unknown } = this;
    const grid = fringe.grids[gridNumber];
    const viewpoint = fringe.viewpoint as Viewpoint;
    const { x, y, z } = viewpoint;
    const margin = fringe.data[Head.Margin];
    const { learn, forget } = this.reach.set(viewpoint, grid.radius);
    const hollow = Math.min(learn.radius, forget.radius - margin) * SAFETY;
    const count = index.searchAround(grid, viewpoint, this.wider.cover(learn, forget, margin), hollow);
    const { found } = index;
    const { coordinates, sizes, slots } = index.store;
    const { marks, base, verdicts } = this.sighting;
    const data = this.extend(fringe, gridNumber, count);
    let { end } = fringe;
    unknown.length = 0;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const dx = coordinates[at] - x;
      const dy = coordinates[at + Filed.Y] - y;
      const dz = coordinates[at + Filed.Z] - z;
      const size = sizes[2 * at + Filed.Size];
      const slot = slots[2 * at + Filed.Slot];
      if (marks[slot] >= base && verdicts[marks[slot] - base] <= Verdict.Waiting) {
        if (!forget.holdsFast(dx, dy, dz, size, margin)) data[end++] = ~slot;
      } else if (learn.contains(dx, dy, dz, size + margin)) {
        unknown.push(slot);
      }
    }
    for (let i = 0; i < unknown.length; i++) data[end++] = unknown.items[i];
    data[fringe.lastSection] = fringe.end = end;
  }

  /** Returns false if a scan is needed, or quicker. */
  private listDisturbed(fringe: Fringe, gridNumber: number, known: KnownList): boolean {
    const { index } = this;
    const grid = fringe.grids[gridNumber];
    const head = fringe.data;
    const { forget } = this.reach.set(fringe.viewpoint as Viewpoint, grid.radius);
    // As far as a known entity can have got.
    const area = this.wider.cover(forget, forget, 2 * head[Head.Margin]);
    const count = index.searchDisturbances(grid, head[Head.X], head[Head.Y], head[Head.Z], area);
    if (count === 0 || count > MAX_DISTURBANCES) return count === 0;
    const data = this.extend(fringe, gridNumber, count);
    for (let i = 0, former = -1; i < count; i++) {
      const slot = index.disturbances.records[index.found[i] + Disturbance.Slot] | 0;
      if (slot === former) continue;
      former = slot;
      if ((index.gridOf(slot) ?? grid) !== grid) return false;
      data[fringe.end++] = known.indexOf(slot) < 0 ? slot : ~slot;
    }
    data[fringe.lastSection] = fringe.end;
    // A viewer at rest in a still world would keep its list for ever.
    return fringe.end < 256 + 4 * known.length;
  }

  /** Makes the last section one of this grid, with room for `count` more. Call `reach.set` for the grid first. */
  private extend(fringe: Fringe, gridNumber: number, count: number): Float64Array {
    const { learn, forget } = this.reach;
    const section = fringe.end;
    fringe.data = grown(fringe.data, section + Section.Length + count);
    const { data, lastSection, isBox } = fringe;
    if (lastSection > 0 && data[lastSection + Section.Grid] === gridNumber) return data;
    data[section + Section.Grid] = gridNumber;
    data[section + Section.Learn] = isBox ? learn.halfWidth : learn.radius;
    data[section + Section.LearnHeight] = learn.halfHeight;
    data[section + Section.Forget] = isBox ? forget.halfWidth : forget.radius;
    data[section + Section.ForgetHeight] = forget.halfHeight;
    fringe.lastSection = section;
    fringe.end += Section.Length;
    return data;
  }
}

/** Returns the section's first entry from `from` on that is on the wrong side of the edge, or -1. */
function findCrossing(
  data: Float64Array,
  section: number,
  from: number,
  places: Float64Array,
  { x, y, z }: Viewpoint,
  isBox: boolean,
): number {
  const end = data[section] | 0;
  for (let i = from | 0; i < end; i = (i + 1) | 0) {
    const entry = data[i] | 0;
    const isKnown = entry >> 31;
    const at = (entry ^ isKnown) << 2;
    const edge = (section + Section.Learn + (isKnown & (Section.Forget - Section.Learn))) | 0;
    const dx = places[at] - x;
    const dy = places[at | Place.Y] - y;
    const size = places[at | Place.Size];
    const isInside = isBox
      ? isInBox(dx, dy, size, data[edge], data[(edge + 1) | 0])
      : isInCircle(dx, dy, places[at | Place.Z] - z, size, data[edge]);
    if (+isInside + isKnown !== 0) return i;
  }
  return -1;
}
