/**
 * The fringe of a view with several viewpoints. While everything moves slowly, an entity deep inside any one area
 * stays in view, and the others can only meet the areas that they are close to. The result is the same as a search's.
 * It gains 5.8x on rts.
 */
import { type EntityTable, Place } from "../../model/entity-table.js";
import { Bucket, CellRecord, type Grid } from "../../spatial/cells.js";
import type { SpatialIndex } from "../../spatial/spatial-index.js";
import { grown } from "../../tables/arrays.js";
import type { Viewpoint } from "../../viewers/focus.js";
import { Area, type Reach } from "../../viewers/reach.js";
import type { ClientView } from "../client-view.js";
import { Verdict } from "../rules/verdicts.js";
import type { Sighting } from "../sighting.js";
import { Frontier } from "./margin.js";

export class FrontierKeeper {
  private readonly wider = new Area();
  /** By the first record of a bucket: 1 once the listing has found all of its entities deep inside. */
  private isDeep: Uint8Array = new Uint8Array(0);

  constructor(
    private readonly table: EntityTable,
    private readonly index: SpatialIndex,
    private readonly sighting: Sighting,
    private readonly reach: Reach,
  ) {}

  /**
   * In place of looking from each viewpoint, with all known rows marked and out of range. Unless `mayLast`, the list
   * has no margin and serves this patch only. It still measures an entity in view once, and not from each viewpoint.
   */
  look(view: ClientView, mayLast: boolean): void {
    const { viewpoints } = view.focus;
    const { marks, base, verdicts, knownCount } = this.sighting;
    view.frontier ??= new Frontier();
    const { frontier } = view;
    const { pairs } = frontier;
    if (!mayLast) frontier.drop();
    if (frontier.advance(viewpoints, view.focus, this.index) && this.isCalm(view, frontier)) {
      frontier.uses++;
      verdicts.fill(Verdict.InRange, 0, knownCount);
      for (let i = 0; i < pairs.length; i += 2) {
        if (marks[pairs.items[i]] >= base) verdicts[marks[pairs.items[i]] - base] = Verdict.OutOfRange;
      }
    } else {
      if (!mayLast || !frontier.renew(viewpoints, view.focus, view.phase, this.index)) frontier.width = 0;
      this.list(view, frontier);
    }
    const { places } = this.table;
    for (let i = 0; i < pairs.length; i += 2) {
      const slot = pairs.items[i];
      const row = marks[slot] - base;
      if (row >= 0 && verdicts[row] === Verdict.InRange) continue;
      const viewpoint = viewpoints[pairs.items[i + 1]];
      const { learn, forget } = this.reach.set(viewpoint, this.index.gridOf(slot)?.radius);
      const at = slot * Place.Stride;
      const dx = places[at] - viewpoint.x;
      const dy = places[at + Place.Y] - viewpoint.y;
      const dz = places[at + Place.Z] - viewpoint.z;
      const size = places[at + Place.Size];
      if (!(row < 0 ? learn : forget).contains(dx, dy, dz, size)) continue;
      if (row < 0) this.sighting.add(slot, Verdict.InRange);
      else verdicts[row] = Verdict.InRange;
    }
  }

  /** Leaves the known entities that are deep inside in range, and lists the others. */
  private list({ focus: { viewpoints } }: ClientView, frontier: Frontier): void {
    const { index } = this;
    const { marks, base, verdicts } = this.sighting;
    const { pairs } = frontier;
    pairs.length = 0;
    this.isDeep = grown(this.isDeep, index.store.end >> 2).fill(0);
    for (let eye = 0; eye < viewpoints.length; eye++) {
      for (const grid of index.gridsSeenFrom(viewpoints[eye].layer)) this.listIn(frontier, grid, viewpoints[eye], eye);
    }
    const { items, length } = pairs;
    pairs.length = 0;
    for (let i = 0; i < length; i += 2) {
      if (marks[items[i]] >= base && verdicts[marks[items[i]] - base] === Verdict.InRange) continue;
      pairs.push(items[i]);
      pairs.push(items[i + 1]);
    }
  }

  private listIn({ pairs, width }: Frontier, grid: Grid, viewpoint: Viewpoint, eye: number): void {
    const { index, isDeep } = this;
    const { marks, base, verdicts } = this.sighting;
    const { coordinates, sizes, slots } = index.store;
    const { forget } = this.reach.set(viewpoint, grid.radius);
    const wider = this.wider.cover(forget, forget, width);
    const count = index.touch(grid, viewpoint, wider);
    for (let i = 0; i < count; i++) {
      const start = grid.buckets[index.touched[i]];
      const end = grid.buckets[index.touched[i] + Bucket.End];
      if (start === end || isDeep[start >> 2] === 1) continue;
      let others = 0;
      for (let at = start; at < end; at += CellRecord.Stride) {
        const slot = slots[2 * at + CellRecord.Slot];
        const row = marks[slot] - base;
        if (row >= 0 && verdicts[row] === Verdict.InRange) continue;
        others++;
        const dx = coordinates[at] - viewpoint.x;
        const dy = coordinates[at + CellRecord.Y] - viewpoint.y;
        const dz = coordinates[at + CellRecord.Z] - viewpoint.z;
        const size = sizes[2 * at + CellRecord.Size];
        if (!wider.contains(dx, dy, dz, size)) continue;
        if (row >= 0 && forget.distanceTo(dx, dy, dz, size) <= -width) {
          verdicts[row] = Verdict.InRange;
        } else {
          pairs.push(slot);
          pairs.push(eye);
        }
      }
      if (others === 0) isDeep[start >> 2] = 1;
    }
  }

  /** Whether nothing has come, gone or jumped where a listed entity can be. */
  private isCalm({ focus: { viewpoints } }: ClientView, { width }: Frontier): boolean {
    const { index } = this;
    for (let i = 0; index.disturbances.count > 0 && i < viewpoints.length; i++) {
      for (const grid of index.gridsSeenFrom(viewpoints[i].layer)) {
        const { forget } = this.reach.set(viewpoints[i], grid.radius);
        if (index.searchDisturbances(grid, viewpoints[i], this.wider.cover(forget, forget, 2 * width)) > 0)
          return false;
      }
    }
    return true;
  }
}
