import { treeOf } from "../host/instances.js";
import { Kind } from "../wire/shapes.js";
import { PLACE } from "../world/layout.js";
import { type Mirrored, wasEverMirrored } from "../world/node.js";
import type { World } from "../world/world.js";
import { isPoint, type Point, type ViewerState } from "./viewer.js";

/** A place that a client looks from. */
export class Eye {
  x = 0.5;
  y = 0.5;
  z = 0.5;
  layer: unknown = undefined;
  /** Undefined for a point. */
  entity: Mirrored | undefined = undefined;

  distanceSquared(x: number, y: number, z: number): number {
    const dx = x - this.x;
    const dy = y - this.y;
    const dz = z - this.z;
    return dx * dx + dy * dy + dz * dz;
  }

  seesLayer(layer: unknown): boolean {
    return layer === undefined || layer === this.layer;
  }

  moveTo(other: Eye): this {
    this.x = other.x;
    this.y = other.y;
    this.z = other.z;
    this.layer = other.layer;
    return this;
  }
}

/** Makes `copies` stand where `eyes` do, reusing its objects. */
export function copyEyes(eyes: readonly Eye[], copies: Eye[]): void {
  for (let i = 0; i < eyes.length; i++) copies[i] = (copies[i] ?? new Eye()).moveTo(eyes[i]);
  if (copies.length !== eyes.length) copies.length = eyes.length;
}

/** What a viewer's targets and pins amount to in the current patch. */
export class Focus {
  readonly eyes: Eye[] = [];
  readonly followed: Mirrored[] = [];
  readonly pinned: Mirrored[] = [];
  /** The slot of the one entity that is followed, if that is all there is to this focus, or else -1. */
  soleSlot = -1;
  /** Set by a teleport, and cleared by whoever reacts to it. */
  hasJumped = false;
  /** These two repeat what `eyes` holds, without its cache misses. */
  readonly firstEye = new Eye();
  eyeCount = 0;
  private readonly formerEyes: Eye[] = [];
  private revision = -1;
  private own: Mirrored | undefined = undefined;
  private followedCount = 0;

  constructor(
    private readonly world: World,
    private readonly viewer: ViewerState,
    private readonly jumpDistance: number,
  ) {}

  update(): void {
    const { newKeys } = this.world;
    if (newKeys.size > 0 && newKeys.has(this.viewer.sessionId)) {
      this.own = undefined;
      this.soleSlot = -1;
    }
    const { firstEye: eye, soleSlot } = this;
    const { places } = this.world.entities;
    if (soleSlot < 0 || this.revision !== this.viewer.revision || Number.isNaN(places[soleSlot * PLACE])) {
      this.resolve();
      return;
    }
    const x = places[soleSlot * PLACE];
    const y = places[soleSlot * PLACE + 1];
    const z = places[soleSlot * PLACE + 2];
    if (eye.distanceSquared(x, y, z) > this.jumpDistance * this.jumpDistance) this.hasJumped = true;
    eye.x = x;
    eye.y = y;
    eye.z = z;
  }

  private resolve(): void {
    const { viewer, eyes, followed, pinned, formerEyes, jumpDistance } = this;
    copyEyes(eyes, formerEyes);
    this.eyeCount = 0;
    this.followedCount = 0;
    if (viewer.targets) {
      for (const target of viewer.targets) this.addEntity(this.entityOf(target));
      for (const target of viewer.targets) {
        if (isPoint(target) && !this.isEntityClass(target)) this.addPoint(target);
        else if (!viewer.lives.has(target)) this.warnOfStranger(target);
      }
    } else {
      if (!this.own?.alive) this.own = this.findOwn();
      this.addEntity(this.own);
    }
    if (eyes.length !== this.eyeCount) eyes.length = this.eyeCount;
    if (followed.length !== this.followedCount) followed.length = this.followedCount;
    viewer.entity = followed.length > 0 ? followed[0].instance : undefined;

    for (const { x, y, z, layer } of eyes) {
      let isNear = false;
      for (const former of formerEyes) {
        isNear ||= former.layer === layer && former.distanceSquared(x, y, z) <= jumpDistance * jumpDistance;
      }
      if (!isNear) this.hasJumped = true;
    }
    const isSole = (viewer.targets?.length ?? 1) === 1 && followed.length === 1 && eyes.length === 1;
    this.soleSlot = isSole && viewer.pins.size === 0 && eyes[0].layer === undefined ? followed[0].slot : -1;
    this.revision = viewer.revision;

    if (pinned.length > 0) pinned.length = 0;
    if (viewer.pins.size === 0) return;
    for (const instance of viewer.pins) {
      const entity = this.entityOf(instance);
      // A pin ends with its entity, but may come before it.
      if (entity) pinned.push(entity);
      else if (wasEverMirrored(treeOf(instance))) viewer.pins.delete(instance);
    }
  }

  follows(slot: number): boolean {
    if (this.soleSlot >= 0) return slot === this.soleSlot;
    const { followed } = this;
    for (let i = 0; i < followed.length; i++) if (followed[i].slot === slot) return true;
    return false;
  }

  private entityOf(instance: object): Mirrored | undefined {
    const { lives } = this.viewer;
    const entity = this.world.entityOf(instance);
    if (entity && !lives.has(instance)) lives.set(instance, entity.hostId);
    return entity && lives.get(instance) === entity.hostId ? entity : undefined;
  }

  private isEntityClass(target: object): boolean {
    return !!treeOf(target) && (!!this.world.entityOf(target) || this.world.collectionFor(target) >= 0);
  }

  private warnOfStranger(target: object): void {
    const tree = treeOf(target);
    const isDeleted = tree && wasEverMirrored(tree) && (!tree.root || this.world.links.to(tree));
    if (!tree || isDeleted) return;
    this.world.reporter.once(
      `a viewer follows a ${target.constructor.name} that is in no filtered collection, so it sees nothing from there. ` +
        "Store the instance in one, add its collection to the option collections, or follow a point { x, y }.",
    );
  }

  private findOwn(): Mirrored | undefined {
    for (const { members, shape } of this.world.containers) {
      const own = shape.kind === Kind.Map ? members?.get(this.viewer.sessionId) : undefined;
      if (own) return own;
    }
    return undefined;
  }

  private addEntity(entity: Mirrored | undefined): void {
    if (!entity) return;
    const { places, layers } = this.world.entities;
    const at = entity.slot * PLACE;
    this.followed[this.followedCount++] = entity;
    if (!Number.isNaN(places[at])) this.addEye(places[at], places[at + 1], places[at + 2], layers[entity.slot], entity);
  }

  private addPoint({ x, y, z, layer }: Point): void {
    const inherited = this.followedCount > 0 ? this.world.entities.layers[this.followed[0].slot] : null;
    this.world.placement.checkDepth(z);
    this.addEye(x, y, z ?? 0, layer ?? inherited, undefined);
  }

  private addEye(x: number, y: number, z: number, layer: unknown, entity: Mirrored | undefined): void {
    if (this.eyeCount === this.eyes.length) this.eyes.push(this.eyeCount === 0 ? this.firstEye : new Eye());
    const eye = this.eyes[this.eyeCount++];
    eye.x = x;
    eye.y = y;
    eye.z = z;
    eye.layer = layer;
    eye.entity = entity;
  }
}
