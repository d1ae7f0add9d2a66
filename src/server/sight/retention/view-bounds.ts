import type { CollectionSettings } from "../../model/layout/routes.js";
import { DOUBLE } from "../../tables/arrays.js";
import { Reach } from "../../viewers/reach.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";

/** A rectangle around all that one client sees of the `everywhere` and `remember` collections. */
export class ViewBounds {
  private readonly reach: Reach;
  private readonly collections: readonly CollectionSettings[];
  private left = DOUBLE;
  private right = DOUBLE;
  private top = DOUBLE;
  private bottom = DOUBLE;

  constructor(settings: InterestSettings, collections: readonly CollectionSettings[]) {
    this.reach = new Reach(settings);
    this.collections = collections.filter(({ everywhere, remember }) => everywhere || remember);
  }

  set({ foci, viewer }: ClientView): void {
    this.left = this.top = viewer.seeAll ? -Infinity : Infinity;
    this.right = this.bottom = -this.left;
    for (const { viewpoints } of foci) {
      for (const viewpoint of viewpoints) {
        for (const { radius } of this.collections) {
          const { forget } = this.reach.set(viewpoint, radius);
          const across = forget.isBox ? forget.halfWidth : forget.radius;
          const down = forget.isBox ? forget.halfHeight : forget.radius;
          // A target without a position fails each test, and so adds nothing.
          if (viewpoint.x - across < this.left) this.left = viewpoint.x - across;
          if (viewpoint.x + across > this.right) this.right = viewpoint.x + across;
          if (viewpoint.y - down < this.top) this.top = viewpoint.y - down;
          if (viewpoint.y + down > this.bottom) this.bottom = viewpoint.y + down;
        }
      }
    }
  }

  reaches(x: number, y: number, size: number): boolean {
    return x + size >= this.left && x - size <= this.right && y + size >= this.top && y - size <= this.bottom;
  }
}
