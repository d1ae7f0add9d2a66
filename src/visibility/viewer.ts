import type { HostObject } from "../host/instances.js";
import { failure, show } from "../host/report.js";
import type { InterestClient } from "../host/room.js";
import { type Box, checkBox } from "./box.js";
import { checkGroup, type Group, type GroupState } from "./group.js";
import { type Point, Watchlist } from "./watchlist.js";

export const MIN_BUDGET = 16;

export type Reason =
  | "followed"
  | "pinned"
  | "seeAll"
  | "inRange"
  | "group"
  | "hysteresis"
  | "required"
  | "lingering"
  | "waiting"
  | "everywhere"
  | "remembered"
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
  /** Index into its collection's `tiers` or the room's, for a known entity. */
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
  /** A rectangle around each of its own targets, in place of the circle. */
  box: Box | undefined;
  /** This client's budget for a patch. Set `undefined` to go back to the room's. */
  get bytesPerTick(): number;
  set bytesPerTick(value: number | undefined);
  /** For the game's own use, such as a team. It starts as an empty object. */
  data: HostObject;
  /** Makes every entity known: for spectators and game masters. */
  seeAll: boolean;
  /** Looks from these entities or points, instead of from the entity stored under the client's `sessionId`. */
  follow(...targets: (object | Point)[]): this;
  /** Looks from the entity stored under the client's `sessionId` again, also from a later one. */
  followOwn(): this;
  /** Keeps an entity known at any distance. */
  pin(entity: object): this;
  unpin(entity: object): this;
  /** Adds what the group sees to this view. */
  join(group: Group): this;
  leave(group: Group): this;
  /** Starts the teleport expansion by hand. */
  expand(): this;
  /** Whether the client knows the entity, as of the last patch. */
  sees(entity: object): boolean;
  /** The entities in view, as of the last patch. */
  known(): HostObject[];
  explain(entity: object): Explanation;
}

export const NO_GROUPS: readonly GroupState[] = [];

const UNKNOWN: Explanation = {
  known: false,
  reason: "notConnected",
  distance: undefined,
  tier: undefined,
  lastSent: undefined,
};

export class ViewerState extends Watchlist implements Viewer {
  readonly sessionId: string;
  private seesAll = false;
  data: HostObject = {};
  /** Replaced by each change. */
  groups: readonly GroupState[] = NO_GROUPS;
  private ownBox: Box | undefined = undefined;
  wantsExpansion = false;
  /** Answers for the current connection. */
  connection: Pick<Viewer, "sees" | "known" | "explain"> | undefined = undefined;
  private ownRadius: number | undefined = undefined;
  private ownBudget: number | undefined = undefined;

  constructor(
    public client: InterestClient,
    /** The room's settings, which `configure` changes in place. */
    private readonly defaults: { readonly radius: number; readonly bytesPerTick: number; hasViewerBudgets?: boolean },
  ) {
    super("viewer");
    this.sessionId = client.sessionId;
  }

  get seeAll(): boolean {
    return this.seesAll;
  }

  set seeAll(value: boolean) {
    this.seesAll = value;
    this.edits++;
  }

  get radius(): number {
    return this.ownRadius ?? this.defaults.radius;
  }

  set radius(value: number) {
    if (typeof value !== "number" || !(value >= 0)) {
      throw failure(`viewer.radius is ${show(value)}. Set it to a number from 0 up.`);
    }
    this.ownRadius = value;
    this.edits++;
  }

  get bytesPerTick(): number {
    return this.ownBudget ?? this.defaults.bytesPerTick;
  }

  set bytesPerTick(value: number | undefined) {
    if (value !== undefined && (typeof value !== "number" || !(value >= MIN_BUDGET))) {
      throw failure(
        `viewer.bytesPerTick is ${show(value)}. Set it to a number from ${MIN_BUDGET} up, or to undefined.`,
      );
    }
    this.ownBudget = value && Math.floor(value);
    this.edits++;
    this.defaults.hasViewerBudgets ||= this.bytesPerTick < Infinity;
  }

  followOwn(): this {
    this.targets = undefined;
    this.revise();
    return this;
  }

  get box(): Box | undefined {
    return this.ownBox;
  }

  set box(value: Box | undefined) {
    this.ownBox = value === undefined ? undefined : checkBox(value);
    this.edits++;
  }

  join(group: Group): this {
    const joined = checkGroup("join", group);
    if (!this.groups.includes(joined)) this.groups = [...this.groups, joined];
    this.edits++;
    return this;
  }

  leave(group: Group): this {
    const left = checkGroup("leave", group);
    if (this.groups.includes(left)) this.groups = this.groups.filter((other) => other !== left);
    this.edits++;
    return this;
  }

  expand(): this {
    this.wantsExpansion = true;
    this.edits++;
    return this;
  }

  sees(entity: object): boolean {
    return this.connection?.sees(entity) ?? false;
  }

  known(): HostObject[] {
    return this.connection?.known() ?? [];
  }

  explain(entity: object): Explanation {
    return this.connection?.explain(entity) ?? { ...UNKNOWN };
  }
}
