/**
 * Only the entities near the edge of a view can cross it by small steps. A client lists those, each with how far it has
 * to go. For the next patches it looks only at those that may have gone that far, and at what has come, gone or jumped
 * nearby. The result is the same as a search's. It gains 1.4x on open-world, and 2.0x on crowd.
 */

import { lowestBit } from "../../../protocol/bits.js";
import type { KnownList } from "../../baselines/known-list.js";
import { type EntityTable, Place } from "../../model/entity-table.js";
import { CellRecord, type Grid } from "../../spatial/cells.js";
import { Disturbance } from "../../spatial/disturbances.js";
import type { SpatialIndex } from "../../spatial/spatial-index.js";
import { DOUBLE, grown, type ReadonlyList } from "../../tables/arrays.js";
import { consume } from "../../tables/prefetch.js";
import type { Viewpoint } from "../../viewers/focus.js";
import { Area, type Reach } from "../../viewers/reach.js";
import type { ClientView } from "../client-view.js";
import { Verdict } from "../rules/verdicts.js";
import type { Sighting } from "../sighting.js";
import { type Fringe, SAFETY } from "./margin.js";

/** A list is made anew when what is left of its margin is less than this many of its last steps. */
const RESERVE_STEPS = 1.25;
/** With more, a search is as quick. */
const MAX_DISTURBANCES = 12;
const SIEVE_MASK = 0x3ff;

/** A viewer at rest in a still world would keep its list for ever, and what comes and goes would pile up in it. */
const MAX_SPARE_ENTRIES = 256;

/** An entry is a slot, whether the client knows it, and how much of the margin, in `Never` marks, it takes to cross. */
enum Entry {
  SlotMask = 0x3fffff,
  Known = 0x400000,
  DueShift = 23,
  Never = 0xff,
}

export class FringeKeeper {
  private readonly wider = new Area();
  /** By a slot's low bits: whether it may be among the disturbed ones at hand. */
  private readonly disturbed = new Uint8Array(SIEVE_MASK + 1);

  constructor(
    private readonly table: EntityTable,
    private readonly index: SpatialIndex,
    private readonly sighting: Sighting,
    private readonly reach: Reach,
  ) {}

  /** Call once everything in range may enter, and nothing out of range stays. */
  list(view: ClientView, viewpoint: Viewpoint): void {
    const { fringe } = view;
    if (!fringe.renew(viewpoint, view.focus, view.phase, this.index)) return;
    fringe.end = 0;
    this.sighting.markKnown();
    for (const grid of this.index.gridsSeenFrom(viewpoint.layer)) this.listIn(fringe, viewpoint, grid);
  }

  /** In place of a search: gives the sighting its verdicts and what leaves. Returns false if it cannot. */
  look(view: ClientView, viewpoint: Viewpoint): boolean {
    const { index, sighting } = this;
    const { fringe, known } = view;
    if (!fringe.advance(viewpoint, view.focus, index) || fringe.end > MAX_SPARE_ENTRIES + 4 * known.length)
      return false;
    if (index.disturbances.count > 0) {
      for (const grid of index.gridsSeenFrom(viewpoint.layer)) {
        if (!this.listDisturbed(fringe, viewpoint, grid, known)) return false;
      }
    }
    sighting.begin(known, Verdict.InRange);
    sighting.survivorsEnd = sighting.count;
    // A pinned entity that crosses into range has a row already.
    if (view.focus.pinned.length > 0) sighting.markKnown();
    if (view.waiting) this.offerAgain(fringe, viewpoint, view.waiting);
    const { entries, end } = fringe;
    const firstLater =
      ((Math.min(fringe.used * (Entry.Never / fringe.width), Entry.Never - 1) | 0) + 1) << Entry.DueShift;
    this.reach.set(viewpoint, undefined);
    for (let first = 0; first < end; first += 32) {
      const due = findBelow(entries, first, Math.min(32, end - first), firstLater);
      if (due === 0) continue;
      if (this.table.outgrowsCache) prefetchPlaces(this.table.places, entries, first, due);
      this.measure(fringe, viewpoint, first, due, known);
    }
    fringe.uses++;
    if (fringe.used + RESERVE_STEPS * fringe.step > fringe.width * SAFETY) this.list(view, viewpoint);
    const { slot } = viewpoint;
    if (slot < 0) return true;
    if (fringe.ownRow >= known.length || known.slot(fringe.ownRow) !== slot) fringe.ownRow = known.indexOf(slot);
    sighting.verdicts[fringe.ownRow] = Verdict.Followed;
    return true;
  }

  /** The list takes an entity for known once it may enter. One that was turned away must still be in range. */
  private offerAgain(fringe: Fringe, viewpoint: Viewpoint, { items, length }: ReadonlyList): void {
    const { places, layers } = this.table;
    const { x, y, z } = viewpoint;
    for (let i = 0; i < length; i += 2) {
      const slot = items[i];
      const at = slot * Place.Stride;
      const { learn } = this.reach.set(viewpoint, this.index.gridOf(slot)?.radius);
      const isInRange = learn.contains(
        places[at] - x,
        places[at + Place.Y] - y,
        places[at + Place.Z] - z,
        places[at + Place.Size],
      );
      if (isInRange && viewpoint.seesLayer(layers[slot])) {
        this.enter(slot);
        continue;
      }
      retire(fringe.entries, fringe.end, slot);
      extend(fringe, 1)[fringe.end++] = slot;
    }
  }

  /** For the entries that `due` has the bits of, counted from `first`. */
  private measure(fringe: Fringe, viewpoint: Viewpoint, first: number, due: number, known: KnownList): void {
    const { places } = this.table;
    const { learn, forget } = this.reach;
    const { entries } = fringe;
    const { x, y, z } = viewpoint;
    const { index } = this;
    const { hasOwnRadii } = index;
    let radius: number | undefined = -1;
    const marksPerUnit = Entry.Never / fringe.width;
    const used = fringe.used * marksPerUnit;
    for (let left = due; left !== 0; left &= (left - 1) | 0) {
      const i = (first + lowestBit(left)) | 0;
      const entry = entries[i] & (Entry.Known | Entry.SlotMask);
      const at = (entry & Entry.SlotMask) << 2;
      if (hasOwnRadii && index.gridOf(at >> 2)?.radius !== radius) {
        radius = index.gridOf(at >> 2)?.radius;
        this.reach.set(viewpoint, radius);
      }
      const dx = places[at] - x;
      const dy = places[at | Place.Y] - y;
      const dz = places[at | Place.Z] - z;
      const size = places[at | Place.Size];
      const isKnown = entry >= Entry.Known;
      const area = isKnown ? forget : learn;
      const slack = area.distanceTo(dx, dy, dz, size) * (isKnown ? -marksPerUnit : marksPerUnit);
      if (slack >= 1 || area.contains(dx, dy, dz, size) === isKnown) {
        entries[i] = dueAt(entry, used + slack);
      } else if (isKnown) {
        this.leave(known.indexOf(entry & Entry.SlotMask));
        entries[i] = entry ^ Entry.Known;
      } else if (viewpoint.seesLayer(this.table.layers[entry])) {
        this.enter(entry);
        entries[i] = entry ^ Entry.Known;
      }
    }
  }

  /** A list may have an entity twice. */
  private enter(slot: number): void {
    const { sighting } = this;
    if (sighting.marks[slot] < sighting.base) sighting.add(slot, Verdict.InRange);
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

  private listIn(fringe: Fringe, viewpoint: Viewpoint, grid: Grid): void {
    const { index } = this;
    const margin = fringe.width;
    const { x, y, z } = viewpoint;
    const { learn, forget } = this.reach.set(viewpoint, grid.radius);
    const hollow = -Math.max(learn.distanceTo(0, 0, 0, 0), forget.distanceTo(0, 0, 0, 0) + margin) * SAFETY;
    const count = index.searchRoughly(grid, viewpoint, this.wider.cover(learn, forget, margin), hollow);
    const { found } = index;
    const { coordinates, sizes, slots } = index.store;
    const { marks, base, verdicts } = this.sighting;
    const entries = extend(fringe, count);
    const marksPerUnit = Entry.Never / margin;
    let { end } = fringe;
    for (let i = 0; i < count; i++) {
      const at = found[i];
      const slot = slots[(at << 1) | CellRecord.Slot];
      const isKnown = marks[slot] >= base && verdicts[marks[slot] - base] <= Verdict.InRange;
      const distance = (isKnown ? forget : learn).distanceTo(
        coordinates[at] - x,
        coordinates[at | CellRecord.Y] - y,
        coordinates[at | CellRecord.Z] - z,
        sizes[(at << 1) | CellRecord.Size],
      );
      const slack = Math.abs(distance) * marksPerUnit;
      if (slack < Entry.Never) entries[end++] = dueAt(isKnown ? slot | Entry.Known : slot, slack);
    }
    fringe.end = end;
  }

  /** Returns false if a scan is needed, or quicker. */
  private listDisturbed(fringe: Fringe, viewpoint: Viewpoint, grid: Grid, known: KnownList): boolean {
    const { index } = this;
    const { forget } = this.reach.set(viewpoint, grid.radius);
    const reach = Math.max(fringe.step, fringe.width - fringe.used) / SAFETY;
    const count = index.searchDisturbances(grid, viewpoint, this.wider.cover(forget, forget, reach));
    if (count === 0 || count > MAX_DISTURBANCES) return count === 0;
    const entries = extend(fringe, count);
    const first = fringe.end;
    for (let i = 0, former = -1; i < count; i++) {
      const slot = index.disturbances.records[index.found[i] + Disturbance.Slot] | 0;
      if (slot === former) continue;
      former = slot;
      if ((index.gridOf(slot) ?? grid) !== grid) return false;
      retire(entries, fringe.end, slot, first);
      entries[fringe.end++] = slot;
      this.disturbed[slot & SIEVE_MASK] = 1;
    }
    this.sieve(entries, first, fringe.end, known);
    return true;
  }

  /** Retires the older entries of those from `first` on, and notes which the client knows. A pass for each costs more. */
  private sieve(entries: Int32Array, first: number, end: number, { pairs, length }: KnownList): void {
    const { disturbed } = this;
    for (let i = 0; i < first; i++) {
      if (disturbed[entries[i] & SIEVE_MASK] === 0) continue;
      const slot = entries[i] & Entry.SlotMask;
      for (let at = first; at < end; at++) if (entries[at] === slot) entries[i] |= Entry.Never << Entry.DueShift;
    }
    for (let row = 0; row < length; row++) {
      if (disturbed[pairs[row << 2] & SIEVE_MASK] === 0) continue;
      for (let at = first; at < end; at++) if (entries[at] === pairs[row << 2]) entries[at] |= Entry.Known;
    }
    for (let at = first; at < end; at++) disturbed[entries[at] & SIEVE_MASK] = 0;
  }
}

/** An entity that has lost its place never comes due. */
function dueAt(entry: number, marks: number): number {
  return entry | ((marks < Entry.Never ? marks | 0 : Entry.Never) << Entry.DueShift);
}

/** Makes room for `count` more, and for `findBelow` to read past them. */
function extend(fringe: Fringe, count: number): Int32Array {
  fringe.entries = grown(fringe.entries, fringe.end + count + 3);
  return fringe.entries;
}

/** What an entity's entries say of it does not hold after a disturbance. */
function retire(entries: Int32Array, end: number, slot: number, from = 0): void {
  for (let i = from; i < end; i = (i + 1) | 0) {
    if ((entries[i] & Entry.SlotMask) === slot) entries[i] |= Entry.Never << Entry.DueShift;
  }
}

/** Returns a bit for each of up to 32 entries that is below the limit. */
function findBelow(entries: Int32Array, first: number, count: number, limit: number): number {
  let mask = 0;
  for (let i = (first + ((count - 1) & ~3)) | 0; i >= first; i = (i - 4) | 0) {
    const low = ((entries[i] - limit) >>> 31) | (((entries[(i + 1) | 0] - limit) >>> 31) << 1);
    const high = ((entries[(i + 2) | 0] - limit) >>> 31) | (((entries[(i + 3) | 0] - limit) >>> 31) << 1);
    mask = (mask << 4) | (high << 2) | low;
  }
  return mask & (-1 >>> (32 - count));
}

function prefetchPlaces(places: Float64Array, entries: Int32Array, first: number, due: number): void {
  let sum = DOUBLE;
  for (let left = due; left !== 0; left &= (left - 1) | 0) {
    sum += places[(entries[(first + lowestBit(left)) | 0] & Entry.SlotMask) << 2];
  }
  consume(+(sum < 0));
}
