import { Place } from "../capture/entity-table.js";
import type { Node } from "../capture/nodes.js";
import { Location } from "../capture/placement.js";
import type { World } from "../capture/world.js";
import { type Instance, treeOf } from "../host/instances.js";
import type { ClientView } from "./client-view.js";
import type { Viewpoint } from "./focus.js";
import { isItemGranted, isPathGranted } from "./privacy.js";
import type { Cone, InterestSettings } from "./settings.js";
import { Verdict } from "./verdicts.js";
import { isLineClear } from "./walls.js";

/** The rules of visibility, in their documented order. */
export class Rules {
  /** Where the entity is that `pass` judges. */
  readonly subject = new Location();
  /** The direction of the viewpoint that `aim` was last called with. */
  private headingX = 0.5;
  private headingY = 0.5;
  private cosine = 0.5;

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
  ) {}

  /** Whether anything but layers and distances decides. */
  get exist(): boolean {
    const { visible, cone, walls } = this.settings;
    return this.world.isGuarded || !!(visible || cone || walls);
  }

  /** For a room whose paths are guarded: whether `@view` grants the entity's collection, and it in there. */
  isGranted(view: ClientView, container: Node, instance: Instance): boolean {
    const { world } = this;
    return (
      isItemGranted(world, view.grants, container, treeOf(instance)) && isPathGranted(world, view.grants, container)
    );
  }

  /** The verdict of the rules that come before any distance, or undefined. They never wait for a scan. */
  forbid(view: ClientView, slot: number): Verdict | undefined {
    const { table, isGuarded } = this.world;
    if (Number.isNaN(table.places[slot * Place.Stride]) && !table.entities[slot]?.isAlive) return Verdict.NotAnEntity;
    const isForbidden = isGuarded && !this.isGranted(view, table.containers[slot], table.instances[slot]);
    return isForbidden ? Verdict.NotInView : undefined;
  }

  /** Call before `pass`, for each viewpoint. */
  aim({ slot, target }: Viewpoint): void {
    const { cone } = this.settings;
    if (!cone || slot < 0) return;
    const heading = cone.heading(target) as number;
    if (!Number.isFinite(heading)) {
      this.world.reporter.once("a followed entity's heading is not finite, so its field of view is empty.");
    }
    this.headingX = Math.cos(heading);
    this.headingY = Math.sin(heading);
    this.cosine = Math.cos(cone.angle / 2);
  }

  /** The rules that come after the distance, for an instance at `subject`. */
  pass(view: ClientView, viewpoint: Viewpoint, instance: Instance): Verdict {
    const { visible, cone, walls } = this.settings;
    if (visible && !this.isVisible(view, instance)) return Verdict.NotVisible;
    if (cone && viewpoint.slot >= 0 && !this.isInCone(cone, viewpoint)) return Verdict.OutsideFieldOfView;
    return walls && !this.isUnblocked(viewpoint) ? Verdict.NoLineOfSight : Verdict.InRange;
  }

  /** All rules for one entity, outside a scan. */
  judge(view: ClientView, slot: number, radius: number | undefined): Verdict {
    const { table } = this.world;
    const entity = table.entity(slot);
    const forbidden = this.forbid(view, slot);
    if (forbidden !== undefined) return forbidden;
    if (view.focus.followed.includes(entity)) return Verdict.Followed;
    if (Number.isNaN(table.places[slot * Place.Stride])) return Verdict.NoPosition;
    if (view.focus.pinned.includes(entity)) return Verdict.Pinned;
    if (view.viewer.seeAll) return Verdict.SeeAll;
    const [x, y, z, size] = table.places.subarray(slot * Place.Stride);
    return this.judgeAt(view, entity.instance, { x, y, z, size, layer: table.layers[slot] }, radius);
  }

  /** The viewpoint that gets furthest down the rules gives the verdict. Without a radius, each takes its current one. */
  judgeAt(view: ClientView, instance: Instance, location: Location, radius?: number): Verdict {
    const { x, y, z, size, layer } = Object.assign(this.subject, location);
    let best = Verdict.NoFocus;
    for (const viewpoint of view.focus.viewpoints) {
      const reach = (radius ?? viewpoint.learnRadius) + size;
      if (!viewpoint.seesLayer(layer)) best = Math.min(best, Verdict.OtherLayer);
      else if (!(viewpoint.distanceSquared(x, y, z) <= reach * reach)) best = Math.min(best, Verdict.OutOfRange);
      else {
        this.aim(viewpoint);
        best = Math.min(best, this.pass(view, viewpoint, instance));
      }
    }
    return best;
  }

  /** From the nearest viewpoint to the entity's edge. Infinite if there is no viewpoint or no position. */
  distance({ focus: { viewpoints } }: ClientView, slot: number): number {
    const { places, layers } = this.world.table;
    const at = slot * Place.Stride;
    let nearest = Infinity;
    for (let i = 0; i < viewpoints.length; i++) {
      const squared = viewpoints[i].distanceSquared(places[at], places[at + Place.Y], places[at + Place.Z]);
      if (squared < nearest && viewpoints[i].seesLayer(layers[slot])) nearest = squared;
    }
    return nearest === Infinity ? nearest : Math.max(0, Math.sqrt(nearest) - places[at + Place.Size]);
  }

  private isVisible({ viewer }: ClientView, instance: Instance): boolean {
    try {
      const answer: unknown = this.settings.visible?.(viewer, instance);
      // A promise is truthy, and would reveal everything.
      if (typeof answer === "object" && answer instanceof Promise) {
        throw new TypeError("It returned a promise. It must answer at once, without async.");
      }
      return !!answer;
    } catch (cause) {
      this.world.reporter.once("the visible function threw, so the entity is hidden from that viewer.", cause);
      return false;
    }
  }

  private isInCone({ angle, exceptWithin }: Cone, viewpoint: Viewpoint): boolean {
    const { x, y, z, size } = this.subject;
    const near = exceptWithin + size;
    if (viewpoint.distanceSquared(x, y, z) <= near * near) return true;
    const dx = x - viewpoint.x;
    const dy = y - viewpoint.y;
    const distance = Math.sqrt(dx * dx + dy * dy);
    if (distance <= size) return true;
    const along = dx * this.headingX + dy * this.headingY;
    if (along >= distance * this.cosine) return true;
    if (size === 0) return angle >= 2 * Math.PI;
    const halfAngle = angle / 2 + Math.asin(size / distance);
    return halfAngle >= Math.PI || along >= distance * Math.cos(halfAngle);
  }

  private isUnblocked(viewpoint: Viewpoint): boolean {
    const { walls } = this.settings;
    try {
      return !walls || isLineClear(walls, viewpoint.x, viewpoint.y, this.subject.x, this.subject.y);
    } catch (cause) {
      this.world.reporter.once("the lineOfSight.blocked function threw, so that tile counts as a wall.", cause);
      return false;
    }
  }
}
