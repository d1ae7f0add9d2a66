import { treeOf } from "../host/instances.js";
import { PLACE, SIZE } from "../world/layout.js";
import type { Mirrored } from "../world/node.js";
import type { Place } from "../world/placement.js";
import type { World } from "../world/world.js";
import type { Eye } from "./focus.js";
import type { Outlook } from "./outlook.js";
import { isItemGranted, isPathGranted } from "./privacy.js";
import type { InterestSettings } from "./settings.js";
import type { Reason } from "./viewer.js";
import { isLineClear } from "./walls.js";

/** A known entity stays known for this many patches behind a wall or outside the cone, so that it cannot flicker. */
export const LINGER_PATCHES = 20;

export enum Verdict {
  Followed,
  Pinned,
  SeeAll,
  InRange,
  NoLineOfSight,
  OutsideCone,
  NotVisible,
  OutOfRange,
  OtherLayer,
  NoFocus,
  NoPosition,
  NotInView,
  Deleted,
}

export const REASONS: readonly Reason[] = [
  "followed",
  "pinned",
  "seeAll",
  "inRange",
  "noLineOfSight",
  "outsideFieldOfView",
  "notVisible",
  "outOfRange",
  "otherLayer",
  "noFocus",
  "noPosition",
  "notInView",
  "notAnEntity",
];

export function isSeen(verdict: Verdict): boolean {
  return verdict <= Verdict.InRange;
}

export function mayLinger(verdict: Verdict): boolean {
  return verdict === Verdict.OutsideCone || verdict === Verdict.NoLineOfSight;
}

/** The rules of visibility, in their documented order. */
export class Sight {
  /** When false, distance from one eye decides everything that is neither followed nor pinned. */
  readonly hasRules: boolean;

  constructor(
    readonly world: World,
    private readonly settings: InterestSettings,
  ) {
    const { visible, cone, walls } = settings;
    this.hasRules =
      world.isGuarded ||
      !!(visible || cone || walls) ||
      world.collections.some(({ layer, size }) => layer || size !== 0);
  }

  /** The checks that never wait for a scan. */
  isForbidden(outlook: Outlook, slot: number): boolean {
    const entity = this.world.entities.node(slot);
    return !entity.alive || (this.world.isGuarded && !isPathGranted(this.world, outlook.view, entity));
  }

  /** `mayBeHeld` is false if the caller knows that the entity is neither followed nor pinned. */
  judge(outlook: Outlook, slot: number, radius: number, mayBeHeld: boolean): Verdict {
    const { places, layers, nodes } = this.world.entities;
    const { followed, pinned } = outlook.focus;
    const at = slot * PLACE;
    const hasPosition = !Number.isNaN(places[at]);
    if (!hasPosition && !nodes[slot]?.alive) return Verdict.Deleted;
    if (this.world.isGuarded && this.isForbidden(outlook, slot)) return Verdict.NotInView;
    if (mayBeHeld && followed.includes(this.world.entities.node(slot))) return Verdict.Followed;
    if (!hasPosition) return Verdict.NoPosition;
    if (mayBeHeld && pinned.includes(this.world.entities.node(slot))) return Verdict.Pinned;
    if (outlook.viewer.seeAll) return Verdict.SeeAll;
    return this.judgePlace(outlook, this.world.entities.node(slot).instance, places, at, layers[slot], radius);
  }

  /** Whether an instance that is no entity any more would have become known at this place. */
  wouldSee(outlook: Outlook, instance: object, container: Mirrored, { x, y, z, size, layer }: Place): boolean {
    const { world } = this;
    const { view, viewer, learnRadius } = outlook;
    if (!isItemGranted(world, view, container, treeOf(instance)) || !isPathGranted(world, view, container))
      return false;
    if (viewer.seeAll || viewer.pins.has(instance) || viewer.targets?.includes(instance)) return true;
    const places = Float64Array.of(x, y, z, size);
    return isSeen(this.judgePlace(outlook, instance, places, 0, layer, learnRadius));
  }

  private judgePlace(
    outlook: Outlook,
    instance: object,
    places: Float64Array,
    at: number,
    layer: unknown,
    radius: number,
  ): Verdict {
    const { eyes } = outlook.focus;
    // The eye that gets furthest down the rules gives the verdict.
    const reach = radius + places[at + SIZE];
    let best = Verdict.NoFocus;
    for (let i = 0; i < eyes.length && best !== Verdict.InRange; i++) {
      const eye = eyes[i];
      let verdict: Verdict;
      if (!eye.seesLayer(layer)) verdict = Verdict.OtherLayer;
      else if (eye.distanceSquared(places[at], places[at + 1], places[at + 2]) > reach * reach)
        verdict = Verdict.OutOfRange;
      else if (best > Verdict.NotVisible && !this.isVisible(outlook, instance)) return Verdict.NotVisible;
      else if (!this.isInCone(eye, places, at)) verdict = Verdict.OutsideCone;
      else verdict = this.isUnblocked(eye, places, at) ? Verdict.InRange : Verdict.NoLineOfSight;
      if (verdict < best) best = verdict;
    }
    return best;
  }

  /** From the nearest eye to the entity's edge. Infinite if there is no eye or no position. */
  distance(outlook: Outlook, slot: number): number {
    const { places, layers } = this.world.entities;
    const { eyes } = outlook.focus;
    const at = slot * PLACE;
    let nearest = Infinity;
    for (let i = 0; i < eyes.length; i++) {
      const squared = eyes[i].distanceSquared(places[at], places[at + 1], places[at + 2]);
      if (squared < nearest && eyes[i].seesLayer(layers[slot])) nearest = squared;
    }
    return nearest === Infinity ? nearest : Math.max(0, Math.sqrt(nearest) - places[at + SIZE]);
  }

  private isVisible(outlook: Outlook, instance: object): boolean {
    const { visible } = this.settings;
    if (!visible) return true;
    try {
      const answer: unknown = visible(outlook.viewer, instance);
      // A promise is truthy, and would reveal everything.
      if (answer instanceof Promise)
        throw new TypeError("It returned a promise. It must answer at once, without async.");
      return !!answer;
    } catch (cause) {
      this.world.reporter.once("the visible function threw, so the entity is hidden from that viewer.", cause);
      return false;
    }
  }

  private isInCone(eye: Eye, places: Float64Array, at: number): boolean {
    const { cone } = this.settings;
    if (!cone || !eye.entity) return true;
    const size = places[at + SIZE];
    const near = cone.exceptWithin + size;
    if (eye.distanceSquared(places[at], places[at + 1], places[at + 2]) <= near * near) return true;
    const dx = places[at] - eye.x;
    const dy = places[at + 1] - eye.y;
    const distance = Math.sqrt(dx * dx + dy * dy);
    if (distance <= size) return true;
    const halfAngle = cone.angle / 2 + (size > 0 ? Math.asin(size / distance) : 0);
    if (halfAngle >= Math.PI) return true;
    const heading = cone.heading(eye.entity.instance) as number;
    if (!Number.isFinite(heading)) {
      this.world.reporter.once("a followed entity's heading is not finite, so its field of view is empty.");
    }
    return dx * Math.cos(heading) + dy * Math.sin(heading) >= distance * Math.cos(halfAngle);
  }

  private isUnblocked(eye: Eye, places: Float64Array, at: number): boolean {
    const { walls } = this.settings;
    try {
      return !walls || isLineClear(walls, eye.x, eye.y, places[at], places[at + 1]);
    } catch (cause) {
      this.world.reporter.once("the lineOfSight.blocked function threw, so that tile counts as a wall.", cause);
      return false;
    }
  }
}
