/**
 * This folder owns the lists of entities near the edge of a view, which spare most patches a search. It takes the last
 * search, and how far things have moved since. It gives the verdicts that a search would give.
 */

import type { SpatialIndex } from "../../spatial/spatial-index.js";
import { DOUBLE, IntList } from "../../tables/arrays.js";
import type { Focus } from "../../viewers/focus.js";

/** As a share of the radius. Clients get different ones up to twice this, so that they do not all list at once. */
const MIN_WIDTH = 0.12;
/** Listing costs a search, so it pauses for this many patches after a list that was of little use. */
const PAUSE_PATCHES = 16;
const MIN_USES = 2;
/** Keeps rounding from deciding. */
export const SAFETY = 0.999;

/** The band along the edge of a view whose entities a client has listed. The others cannot cross until it is used up. */
class Margin {
  /** The viewpoint or the viewpoints that it is around. Undefined while there is no list. */
  around: object | undefined = undefined;
  width = DOUBLE;
  /** How much closer or further any entity can have got since the list was made, and since the last look. */
  used = DOUBLE;
  step = DOUBLE;
  /** The index's `travel` and `updates` at the last look. */
  private travel = DOUBLE;
  private lookedAfter = 0;
  /** The searches that this list has saved, and the patches to go until the next list. */
  uses = 0;
  private pause = 0;

  drop(): void {
    if (this.around && this.uses < MIN_USES) this.pause = PAUSE_PATCHES;
    this.around = undefined;
  }

  /** Returns whether a new list is to be made. */
  renew(around: object, focus: Focus, phase: number, index: SpatialIndex): boolean {
    this.drop();
    this.width = focus.viewpoints[0].radius * index.stretch * MIN_WIDTH * (1 + (phase % 8) / 8);
    if (this.pause > 0) this.pause--;
    else if (this.width > 0 && this.width < Infinity) this.around = around;
    this.uses = 0;
    this.used = 0;
    this.travel = index.travel;
    this.lookedAfter = index.updates;
    return this.around !== undefined;
  }

  /** Call in each patch. Returns whether only the listed entities, and the index's disturbances, can have crossed. */
  advance(around: object, focus: Focus, index: SpatialIndex): boolean {
    if (this.around !== around || index.continuousSince > this.lookedAfter) return false;
    this.step = (focus.step + index.travel - this.travel) / SAFETY;
    this.used += this.step;
    this.travel = index.travel;
    this.lookedAfter = index.updates;
    return this.used < this.width;
  }
}

/** The list of a view with one viewpoint: see fringe.ts. */
export class Fringe extends Margin {
  entries: Int32Array = new Int32Array(0);
  end = 0;
  /** Where the followed entity was last found in the known list. */
  ownRow = 0;
}

/** The list of a view with several: see frontier.ts. */
export class Frontier extends Margin {
  /** Each a slot, and the index of a viewpoint that is close to it. */
  readonly pairs = new IntList();
}
