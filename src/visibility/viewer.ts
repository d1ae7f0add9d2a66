import { type HostObject, treeOf } from "../host/instances.js";
import { failure, show } from "../host/report.js";
import type { InterestClient } from "../host/room.js";

/** A place in the world, with coordinates in the order of the `position` option. */
export interface Point {
  x: number;
  y: number;
  z?: number;
  /** The layer to look at. By default, that of the first followed entity. */
  layer?: unknown;
}

export type Reason =
  | "followed"
  | "pinned"
  | "seeAll"
  | "inRange"
  | "lingering"
  | "waiting"
  | "notConnected"
  | "notAnEntity"
  | "notInView"
  | "noPosition"
  | "noFocus"
  | "otherLayer"
  | "outOfRange"
  | "expanding"
  | "notVisible"
  | "outsideFieldOfView"
  | "noLineOfSight";

export interface Explanation {
  known: boolean;
  /** The first rule that decides, as of the last patch. */
  reason: Reason;
  /** To the nearest followed target, less the entity's size. */
  distance: number | undefined;
  /** Index into the `tiers` option, for a known entity. */
  tier: number | undefined;
  /** Patches since the entity was last sent to this client; 0 means in the last patch. */
  lastSent: number | undefined;
}

/** One client's interest. It survives a reconnection. */
export interface Viewer {
  readonly sessionId: string;
  readonly client: InterestClient;
  /** The first followed entity, as of the last patch. */
  readonly entity: HostObject;
  /** Applies at the next patch. The forget radius scales with it. */
  radius: number;
  /** Makes every entity known: for spectators and game masters. */
  seeAll: boolean;
  /** Looks from these entities or points, instead of from the entity stored under the client's `sessionId`. */
  follow(...targets: (object | Point)[]): this;
  /** Keeps an entity known at any distance. */
  pin(entity: object): this;
  unpin(entity: object): this;
  /** Starts the teleport expansion by hand. */
  expand(): this;
  /** Whether the client knows the entity, as of the last patch. */
  sees(entity: object): boolean;
  explain(entity: object): Explanation;
}

const UNKNOWN: Explanation = {
  known: false,
  reason: "notConnected",
  distance: undefined,
  tier: undefined,
  lastSent: undefined,
};

export function isPoint(value: HostObject): value is Point {
  return Number.isFinite(value?.x) && Number.isFinite(value.y) && Number.isFinite(value.z ?? 0);
}

export class ViewerState implements Viewer {
  readonly sessionId: string;
  entity: HostObject = undefined;
  seeAll = false;
  /** Undefined until `follow` is called. */
  targets: object[] | undefined = undefined;
  readonly pins = new Set<object>();
  /** The host's id of each target and pin when it was first found. A pool gives an instance's next life another. */
  readonly lives = new WeakMap<object, number>();
  /** Counts changes to the targets and the pins. */
  revision = 0;
  wantsExpansion = false;
  /** Answers for the current connection. */
  connection: Pick<Viewer, "sees" | "explain"> | undefined = undefined;

  constructor(
    public client: InterestClient,
    private ownRadius: number,
  ) {
    this.sessionId = client.sessionId;
  }

  get radius(): number {
    return this.ownRadius;
  }

  set radius(value: number) {
    if (typeof value !== "number" || !(value >= 0)) {
      throw failure(`viewer.radius is ${show(value)}. Set it to a number from 0 up.`);
    }
    this.ownRadius = value;
  }

  follow(...targets: object[]): this {
    for (const target of targets) {
      if (treeOf(target) || isPoint(target)) continue;
      throw failure(`viewer.follow() got ${show(target)}. Pass entities, or points such as { x: 0, y: 0 }.`);
    }
    for (const target of targets) this.lives.delete(target);
    this.targets = targets;
    this.revision++;
    return this;
  }

  pin(entity: object): this {
    if (!treeOf(entity)) throw failure(`viewer.pin() got ${show(entity)}. Pass an entity of a filtered collection.`);
    this.lives.delete(entity);
    this.pins.add(entity);
    this.revision++;
    return this;
  }

  unpin(entity: object): this {
    this.pins.delete(entity);
    this.revision++;
    return this;
  }

  expand(): this {
    this.wantsExpansion = true;
    return this;
  }

  sees(entity: object): boolean {
    return this.connection?.sees(entity) ?? false;
  }

  explain(entity: object): Explanation {
    return this.connection?.explain(entity) ?? { ...UNKNOWN };
  }
}
