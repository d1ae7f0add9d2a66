import { lowestBit, Mask } from "../protocol/bits.js";
import { type CellStore, Filed } from "./cells.js";
import type { Viewpoint } from "./focus.js";
import type { Cone } from "./settings.js";
import type { Sighting } from "./sighting.js";

/** The cone of one viewpoint at a time. */
export class FieldOfView {
  /** False for a viewpoint that sees all around. */
  isNarrow = false;
  private headingX = 0.5;
  private headingY = 0.5;
  /** Of half the angle. */
  private cosine = 0.5;
  private sine = 0.5;
  private angle = Number.NaN;
  private exceptWithin = 0.5;

  aim({ angle, exceptWithin }: Cone, heading: number): void {
    this.headingX = Math.cos(heading);
    this.headingY = Math.sin(heading);
    this.exceptWithin = exceptWithin;
    if (angle === this.angle) return;
    this.angle = angle;
    this.cosine = angle < 2 * Math.PI ? Math.cos(angle / 2) : -1;
    this.sine = angle < 2 * Math.PI ? Math.sin(angle / 2) : 0;
  }

  /** 1 if the cone reaches the edge of an entity that lies this far from the viewpoint. It has no branch to mispredict. */
  reaches(dx: number, dy: number, dz: number, size: number): number {
    const { headingX, headingY, cosine, sine } = this;
    const along = dx * headingX + dy * headingY;
    const across = Math.abs(dy * headingX - dx * headingY);
    const flat = dx * dx + dy * dy;
    const near = this.exceptWithin + size;
    const touchesSide = +(across * cosine - along * sine <= size);
    // The lines along the sides of a narrow cone go on behind its tip.
    const isAhead = +(along * cosine + across * sine >= 0) | +(cosine <= 0);
    return (touchesSide & isAhead) | +(flat + dz * dz <= near * near) | +(flat <= size * size);
  }

  /** Drops from `found` the records outside the cone that have no row, which are most. Returns how many are left. */
  sift(found: Int32Array, count: number, store: CellStore, { x, y, z }: Viewpoint, { marks, base }: Sighting): number {
    const { coordinates, sizes, slots } = store;
    let kept = 0;
    for (let first = 0; first < count; first += Mask.Bits) {
      let hits = 0;
      for (let i = Math.min(count, first + Mask.Bits) - 1; i >= first; i--) {
        const at = found[i];
        const dx = coordinates[at] - x;
        const dy = coordinates[at | Filed.Y] - y;
        const dz = coordinates[at | Filed.Z] - z;
        const hasRow = +(marks[slots[(at << 1) | Filed.Slot]] >= base);
        hits = (hits << 1) | hasRow | this.reaches(dx, dy, dz, sizes[(at << 1) | Filed.Size]);
      }
      for (; hits !== 0; hits &= (hits - 1) | 0) found[kept++] = found[first + lowestBit(hits)];
    }
    return kept;
  }
}
