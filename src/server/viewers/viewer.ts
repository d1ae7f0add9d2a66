/**
 * This folder owns what the game has said about who looks from where: viewers, groups, targets and pins. It takes the
 * calls of the public API. It gives a `Focus`: the viewpoints and pins of the current patch.
 */

import type { InterestClient } from "../colyseus/room/room.js";
import type { HostObject } from "../colyseus/schema/instances.js";
import { failure, show } from "../model/report.js";
import { type Box, checkBox } from "./box.js";
import { checkGroup, type Group, type GroupState } from "./group.js";
import { isRadius, type PinOptions, type Point, Watchlist } from "./watchlist.js";

export const MIN_BUDGET = 16;
/** Five seconds at Colyseus' default rate. */
const MAX_BLIND_PATCHES = 100;
/** A longer chain of mirrors is taken for a circle. */
const MAX_MIRRORS = 256;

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
  | "noLineOfSight"
  | "overLimit";

export interface Explanation {
  known: boolean;
  /** The first rule that decides, as of the last patch. */
  reason: Reason;
  /** Only for an entity that the client keeps, though a rule hides it: that rule. */
  hiddenBy?: Reason;
  /** To the nearest followed target, less the entity's size. */
  distance: number | undefined;
  /** Index into its collection's `tiers` or the room's, for a known entity. */
  tier: number | undefined;
  /** Patches since the entity was last sent to this client; 0 means in the last patch. */
  lastSent: number | undefined;
}

/** One client's interest. It survives a reconnection. */
export interface Viewer<Data = HostObject> {
  readonly sessionId: string;
  readonly client: InterestClient;
  /** The first followed entity, as of the last patch. */
  readonly entity: HostObject;
  /** Applies at the next patch. The forget radius scales with it. Set `undefined` to go back to the room's. */
  get radius(): number;
  set radius(value: number | undefined);
  /** A rectangle around each of its own targets, in place of the circle. Set `undefined` to go back to the room's. */
  box: Box | undefined;
  /** This client's budget for a patch. Set `undefined` to go back to the room's. */
  get bytesPerTick(): number;
  set bytesPerTick(value: number | undefined);
  /** For the game's own use, such as a team. It starts as an empty object. */
  data: Data;
  /** Makes every entity known: for spectators and game masters. */
  seeAll: boolean;
  /** Looks from these entities or points, instead of from the entity stored under the client's `sessionId`. */
  follow(...targets: (object | Point)[]): this;
  /** Looks from the entity stored under the client's `sessionId` again, also from a later one. */
  followOwn(): this;
  /** Sees what that viewer sees and hears its events, without its `@view` grants, until `follow` or `followOwn`. */
  mirror(other: Viewer<Data>): this;
  /** Keeps an entity known at any distance. With `every`, it is updated once in that many patches, whatever its tier. */
  pin(entity: object, options?: PinOptions): this;
  unpin(entity: object): this;
  /** Adds what the group sees to this view. */
  join(group: Group): this;
  leave(group: Group): this;
  /** Starts the teleport expansion by hand. */
  expand(): this;
  /** Drops what it remembers, at the next patch. What leaves view in that patch is not remembered either. */
  forget(): this;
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

function isDeleted(group: GroupState): boolean {
  return group.isDeleted;
}

export class ViewerState extends Watchlist implements Viewer {
  readonly sessionId: string;
  seeAll = false;
  data: HostObject = {};
  private joined: readonly GroupState[] = NO_GROUPS;
  /** Patches for which it has had nothing to look from. Once it has had something, they are not counted. */
  private blindPatches = 0;
  private ownBox: Box | undefined = undefined;
  wantsExpansion = false;
  wantsToForget = false;
  /** For good, so that those who mirror it see nothing. */
  hasLeft = false;
  private mirrored: ViewerState | undefined = undefined;
  /** Answers for the current connection. */
  connection: Pick<Viewer, "sees" | "known" | "explain"> | undefined = undefined;
  private ownRadius: number | undefined = undefined;
  private ownBudget: number | undefined = undefined;

  constructor(
    public client: InterestClient,
    /** The room's settings, which `configure` changes in place. */
    private readonly defaults: {
      readonly radius: number;
      readonly box: Box | undefined;
      readonly bytesPerTick: number;
      hasViewerBudgets?: boolean;
    },
  ) {
    super("viewer");
    this.sessionId = client.sessionId;
  }

  /** Replaced by each change. A group does not list its members, which would keep those who have left the room. */
  get groups(): readonly GroupState[] {
    if (this.joined.length > 0 && this.joined.some(isDeleted))
      this.joined = this.joined.filter((group) => !group.isDeleted);
    return this.joined;
  }

  override staysBlind(): boolean {
    if (this.entity || this.targets || this.seeAll || this.joined.length > 0) this.blindPatches = -Infinity;
    return ++this.blindPatches === MAX_BLIND_PATCHES;
  }

  get radius(): number {
    return this.ownRadius ?? this.defaults.radius;
  }

  set radius(value: number | undefined) {
    if (value !== undefined && !isRadius(value)) {
      throw failure(`viewer.radius is ${show(value)}. Set it to a number from 0 up, or to undefined.`);
    }
    this.ownRadius = value;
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
    this.defaults.hasViewerBudgets ||= this.bytesPerTick < Infinity;
  }

  /** The viewer that says what this one sees: the last in a chain of mirrors. Those in a circle follow nothing. */
  get source(): ViewerState {
    let source: ViewerState = this;
    for (let depth = 0; source.mirrored; depth++) {
      source = source.mirrored;
      if (source.hasLeft || depth === MAX_MIRRORS) return this;
    }
    return source;
  }

  mirror(other: Viewer): this {
    if (!(other instanceof ViewerState) || other.defaults !== this.defaults || other === this) {
      const what =
        other === this ? "the viewer itself" : other instanceof ViewerState ? "another room's viewer" : show(other);
      throw failure(`viewer.mirror() got ${what}. Pass what interest.viewer(client) returns for another client.`);
    }
    this.follow().mirrored = other;
    return this;
  }

  override follow(...targets: object[]): this {
    super.follow(...targets).mirrored = undefined;
    return this;
  }

  followOwn(): this {
    this.follow().targets = undefined;
    return this;
  }

  get box(): Box | undefined {
    return this.ownBox ?? this.defaults.box;
  }

  set box(value: Box | undefined) {
    this.ownBox = value === undefined ? undefined : checkBox("viewer.box", value);
  }

  join(group: Group): this {
    const joined = checkGroup("join", group);
    joined.checkExists("viewer.join");
    if (!this.groups.includes(joined)) this.joined = [...this.groups, joined];
    return this;
  }

  leave(group: Group): this {
    const left = checkGroup("leave", group);
    if (this.groups.includes(left)) this.joined = this.groups.filter((other) => other !== left);
    return this;
  }

  expand(): this {
    this.wantsExpansion = true;
    return this;
  }

  forget(): this {
    this.wantsToForget = true;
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
