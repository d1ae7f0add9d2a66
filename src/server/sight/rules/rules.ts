/**
 * This folder owns the rules of visibility and their order. It takes the settings, a viewpoint and an entity. It gives
 * a `Verdict`, to a scan and to `explain` alike.
 */

import { type Instance, treeOf } from "../../colyseus/schema/instances.js";
import { isItemGranted, isPathGranted } from "../../colyseus/views/privacy.js";
import { Place } from "../../model/entity-table.js";
import type { Tree } from "../../model/handles.js";
import type { CollectionSettings, Ignorable } from "../../model/layout/routes.js";
import type { Location } from "../../model/location.js";
import type { Node } from "../../model/nodes.js";
import type { World } from "../../model/world.js";
import { CellRecord, CellStore } from "../../spatial/cells.js";
import type { Viewpoint } from "../../viewers/focus.js";
import { Reach } from "../../viewers/reach.js";
import type { InterestSettings } from "../../viewers/settings.js";
import type { ClientView } from "../client-view.js";
import { Candidate, Candidates } from "./candidates.js";
import { type Filter, listFilters } from "./filters.js";
import { atOnce } from "./rays.js";
import { Verdict } from "./verdicts.js";

/** How far a viewpoint is taken to see: as it does now, as it will once expanded, or as far as it keeps what it knows. */
export enum Extent {
  Current,
  Full,
  Forget,
}

/** A lower one has got further down the documented order, which has the walls after the cone. */
function rankOf(verdict: Verdict): number {
  return verdict === Verdict.NoLineOfSight ? 2 * Verdict.OutsideFieldOfView - 1 : 2 * verdict;
}

/** The rules of visibility, in their documented order. */
export class Rules {
  private readonly reach: Reach;
  /** Taken while in use, because the game's function in a filter may ask about another entity. */
  private spare: Candidates | undefined = undefined;
  private listed: Record<"all" | "shared" | "personal", readonly Filter[]> = { all: [], shared: [], personal: [] };
  /** The settings' revision that they are for. */
  private listedAt = -1;

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
  ) {
    this.reach = new Reach(settings);
  }

  get filters(): Rules["listed"] {
    if (this.listedAt !== this.settings.revision) this.relist();
    return this.listed;
  }

  private relist(): void {
    const all = listFilters(this.world, this.settings, this);
    const personal = all.filter(({ isPersonal }) => isPersonal);
    this.listed = { all, personal, shared: all.filter(({ isPersonal }) => !isPersonal) };
    this.listedAt = this.settings.revision;
  }

  /** For a room whose paths are guarded: whether `@view` grants the entity's collection, and it in there. */
  isGranted(view: ClientView, container: Node, instance: Instance): boolean {
    const { world } = this;
    return (
      isItemGranted(world, view.grants, container, treeOf(instance) as Tree) &&
      isPathGranted(world, view.grants, container)
    );
  }

  /** The verdict of the rules that come before any distance, or undefined. They never wait for a scan. */
  forbid(view: ClientView, slot: number): Verdict | undefined {
    const { table, isGuarded } = this.world;
    if (Number.isNaN(table.places[slot * Place.Stride]) && !table.entities[slot]?.isAlive) return Verdict.NotAnEntity;
    const isForbidden = isGuarded && !this.isGranted(view, table.containers[slot], table.instances[slot]);
    return isForbidden ? Verdict.NotGranted : undefined;
  }

  /** All rules for one entity but `requires`, outside a scan. */
  judge(view: ClientView, slot: number, extent: Extent, foci = view.foci): Verdict {
    const { table } = this.world;
    const entity = table.entity(slot);
    const forbidden = this.forbid(view, slot);
    if (forbidden !== undefined) return forbidden;
    if (foci.some(({ followed }) => followed.includes(entity))) return Verdict.Followed;
    if (Number.isNaN(table.places[slot * Place.Stride])) return Verdict.NoPosition;
    if (foci.some(({ pinned }) => pinned.includes(entity))) return Verdict.Pinned;
    if (view.source.seeAll) return Verdict.SeeAll;
    const [x, y, z, size] = table.places.subarray(slot * Place.Stride);
    const location = { x, y, z, size, layer: table.layers[slot] };
    return this.judgeAt(view, entity.instance, location, entity.layout.settings, extent, foci, slot);
  }

  /** Whether the client sees the place at which it last saw this entity. */
  seesPlace(view: ClientView, slot: number, place: Location): boolean {
    const { settings } = this.world.table.layouts[slot];
    return this.judgeAt(view, undefined, place, settings, Extent.Current, view.foci, slot) === Verdict.InRange;
  }

  /** The viewpoint that gets furthest down the rules gives the verdict. Without an instance, it is on that place. */
  judgeAt(
    view: ClientView,
    instance: Instance,
    location: Location,
    { radius, ignores }: CollectionSettings,
    extent: Extent,
    foci = view.foci,
    slot = -1,
  ): Verdict {
    const { x, y, z, size, layer } = location;
    const lone = this.spare ?? new Candidates(new CellStore(CellRecord.Stride));
    this.spare = undefined;
    lone.reserve(1);
    const { coordinates, sizes } = lone.store;
    coordinates[CellRecord.X] = x;
    coordinates[CellRecord.Y] = y;
    coordinates[CellRecord.Z] = z;
    sizes[CellRecord.Size] = size;
    lone.instance = instance;
    lone.subject = slot;
    const filters = this.filters.all;
    let best = Verdict.NoFocus;
    for (let j = 0; j < foci.length; j++)
      for (let i = 0; i < foci[j].viewpoints.length && best !== Verdict.InRange; i++) {
        const viewpoint = foci[j].viewpoints[i];
        const { learn, forget } = this.reach.set(viewpoint, radius, extent === Extent.Full);
        const area = extent === Extent.Forget ? forget : learn;
        const isInRange = area.contains(x - viewpoint.x, y - viewpoint.y, z - viewpoint.z, size);
        let verdict = !viewpoint.seesLayer(layer)
          ? Verdict.OtherLayer
          : isInRange
            ? Verdict.InRange
            : Verdict.OutOfRange;
        for (let n = 0; n < filters.length; n++) {
          const filter = filters[n];
          if (rankOf(verdict) >= rankOf(filter.verdict)) continue;
          if (filter.exempt && ignores.includes(filter.option as Ignorable)) continue;
          lone.end = 0;
          lone.add(-1, 0, verdict, Verdict.NotAnEntity);
          lone.askAll(filter.verdict);
          filter.judge(lone, viewpoint, view);
          verdict = lone.rows[Candidate.Verdict];
        }
        if (rankOf(verdict) < rankOf(best)) best = verdict;
      }
    lone.instance = undefined;
    this.spare = lone;
    return best;
  }

  /** From the nearest viewpoint to the entity's edge. Infinite if there is no viewpoint or no position. */
  distance({ foci }: ClientView, slot: number): number {
    const { places, layers } = this.world.table;
    const at = slot * Place.Stride;
    let nearest = Infinity;
    for (let j = 0; j < foci.length; j++) {
      const { viewpoints } = foci[j];
      for (let i = 0; i < viewpoints.length; i++) {
        const squared = viewpoints[i].distanceSquared(places[at], places[at + Place.Y], places[at + Place.Z]);
        if (squared < nearest && viewpoints[i].seesLayer(layers[slot])) nearest = squared;
      }
    }
    return nearest === Infinity ? nearest : Math.max(0, Math.sqrt(nearest) - places[at + Place.Size]);
  }

  isVisible({ source }: ClientView, instance: Instance, viewpoint: Viewpoint | undefined): boolean {
    try {
      return atOnce(this.settings.visible?.(source, instance, viewpoint?.target));
    } catch (cause) {
      this.world.reporter.once("the visible function threw, so the entity is hidden from that viewer.", cause);
      return false;
    }
  }
}
