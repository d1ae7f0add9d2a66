import { type Life, lifeOf } from "../colyseus/entities/lives.js";
import { type HostObject, treeOf } from "../colyseus/schema/instances.js";
import { failure, show } from "../model/report.js";

export const MAX_PATCH_INTERVAL = 10_000;

/** A place in the world, with coordinates in the order of the `position` option. */
export interface Point {
  x: number;
  y: number;
  z?: number;
  /** In a room with layers, `near` and `emit` need this or `everyLayer`. `follow` defaults to the first entity's. */
  layer?: unknown;
  /** For `near` and `emit`: all layers, whatever `layer` says. */
  everyLayer?: boolean;
  /** How far it sees when followed, in place of the viewer's radius. */
  radius?: number;
}

export interface PinOptions {
  /** Patches between the entity's updates, in place of its tier's. */
  every?: number;
}

export function isPoint(value: HostObject): value is Point {
  return Number.isFinite(value?.x) && Number.isFinite(value.y) && Number.isFinite(value.z ?? 0);
}

/** The layer of a point given to `near` or `emit`, or undefined for all. */
export function layerOf(point: Point, hasLayers: boolean, method: string): unknown {
  if (point.everyLayer === true) return undefined;
  if (point.layer !== undefined || !hasLayers) return point.layer;
  throw failure(
    `${method}() got a point without a layer, in a room with layers. Give the point its layer, or everyLayer: true.`,
  );
}

export function isRadius(value: unknown): value is number {
  return typeof value === "number" && value >= 0;
}

/** What a viewer or a group has been told to follow and to pin. */
export class Watchlist {
  /** The first followed entity. */
  entity: HostObject = undefined;
  /** Undefined for a viewer that follows the entity under its session id. */
  targets: object[] | undefined = undefined;
  readonly pins = new Map<object, Life>();
  /** For the pins that have a rate of their own: the patches between their updates. */
  readonly rates = new WeakMap<object, number>();
  /** The life that each target was followed for. */
  private lives = new Map<object, Life>();
  /** Counts changes to the targets and the pins. */
  revision = 0;

  constructor(readonly owner: "viewer" | "group") {}

  /** Call after each look-up of the targets. True once, if the game seems to have left it without any by mistake. */
  staysBlind(): boolean {
    return false;
  }

  /** Lets go of the targets and pins whose entities have been deleted. */
  dropDeleted(): void {
    const { lives, pins } = this;
    const { size } = lives;
    for (const [target, life] of lives) if (life.isOver) lives.delete(target);
    if (lives.size < size) this.targets = this.targets?.filter((target) => !treeOf(target) || lives.has(target));
    for (const [entity, life] of pins) if (life.isOver) pins.delete(entity);
  }

  follow(...targets: object[]): this {
    for (const target of targets) {
      if (treeOf(target)) continue;
      if (!isPoint(target)) {
        throw failure(`${this.owner}.follow() got ${show(target)}. Pass entities, or points such as { x: 0, y: 0 }.`);
      }
      if (target.everyLayer) {
        throw failure(`${this.owner}.follow() got a point with everyLayer. Follow one point for each layer.`);
      }
      if (!isRadius(target.radius ?? 0)) {
        throw failure(
          `${this.owner}.follow() got a point whose radius is ${show(target.radius)}. Use a number from 0 up.`,
        );
      }
    }
    this.lives = new Map(targets.filter(treeOf).map((target) => [target, lifeOf(target)]));
    this.targets = targets;
    this.revision++;
    return this;
  }

  pin(entity: object, options: PinOptions = {}): this {
    if (!treeOf(entity)) {
      throw failure(`${this.owner}.pin() got ${show(entity)}. Pass an entity of a filtered collection.`);
    }
    const { every, ...others } = options ?? {};
    const isRate = every === undefined || (Number.isInteger(every) && every >= 1 && every <= MAX_PATCH_INTERVAL);
    if (typeof options !== "object" || !isRate || Object.keys(others).length > 0) {
      throw failure(
        `${this.owner}.pin() got the options ${show(options)}. Pass { every }, a whole number from 1 to ${MAX_PATCH_INTERVAL}.`,
      );
    }
    if (every === undefined) this.rates.delete(entity);
    else this.rates.set(entity, every);
    this.pins.set(entity, lifeOf(entity));
    this.revision++;
    return this;
  }

  unpin(entity: object): this {
    this.pins.delete(entity);
    this.revision++;
    return this;
  }
}
