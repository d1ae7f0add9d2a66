import { type HostObject, treeOf } from "../host/instances.js";
import { failure, show } from "../host/report.js";

/** A place in the world, with coordinates in the order of the `position` option. */
export interface Point {
  x: number;
  y: number;
  z?: number;
  /** The layer to look at. By default, that of the first followed entity. */
  layer?: unknown;
  /** How far it sees when followed, in place of the viewer's radius. */
  radius?: number;
}

export function isPoint(value: HostObject): value is Point {
  return Number.isFinite(value?.x) && Number.isFinite(value.y) && Number.isFinite(value.z ?? 0);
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
  readonly pins = new Set<object>();
  /** The host's id of each target and pin when it was first found. A pool gives an instance's next life another. */
  readonly lives = new WeakMap<object, number>();
  /** Counts changes to the targets and the pins. */
  revision = 0;
  /** Counts changes of any kind. */
  edits = 0;

  constructor(readonly owner: "viewer" | "group") {}

  protected revise(): void {
    this.revision++;
    this.edits++;
  }

  follow(...targets: object[]): this {
    for (const target of targets) {
      if (treeOf(target)) continue;
      if (!isPoint(target)) {
        throw failure(`${this.owner}.follow() got ${show(target)}. Pass entities, or points such as { x: 0, y: 0 }.`);
      }
      if (!isRadius(target.radius ?? 0)) {
        throw failure(
          `${this.owner}.follow() got a point whose radius is ${show(target.radius)}. Use a number from 0 up.`,
        );
      }
    }
    for (const target of targets) this.lives.delete(target);
    this.targets = targets;
    this.revise();
    return this;
  }

  pin(entity: object): this {
    if (!treeOf(entity)) {
      throw failure(`${this.owner}.pin() got ${show(entity)}. Pass an entity of a filtered collection.`);
    }
    this.lives.delete(entity);
    this.pins.add(entity);
    this.revise();
    return this;
  }

  unpin(entity: object): this {
    this.pins.delete(entity);
    this.revise();
    return this;
  }
}
