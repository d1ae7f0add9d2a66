import { Kind } from "../../protocol/shapes.js";
import { treeOf } from "../colyseus/schema/instances.js";
import { Place } from "../model/entity-table.js";
import type { CollectionSettings } from "../model/layout/routes.js";
import type { Entity } from "../model/nodes.js";
import { show } from "../model/report.js";
import type { World } from "../model/world.js";
import { DOUBLE } from "../tables/arrays.js";
import type { Box } from "./box.js";
import type { InterestSettings } from "./settings.js";
import { isRadius, type Point, type Watchlist } from "./watchlist.js";

/** A place that a client looks from. */
export class Viewpoint {
  x = Number.NaN;
  y = Number.NaN;
  z = Number.NaN;
  layer: unknown = undefined;
  /** Where it was in the last patch. */
  formerX = Number.NaN;
  formerY = Number.NaN;
  formerZ = Number.NaN;
  formerLayer: unknown = undefined;
  /** Patches since it last jumped. Its radius grows with them. */
  age = 0;
  formerAge = 0;
  /** How far it sees, and how far while it expands. For a box, that is to the corners. */
  radius = DOUBLE;
  learnRadius = DOUBLE;
  box: Box | undefined = undefined;

  constructor(
    /** The followed entity or point. */
    readonly target: object,
    /** -1 for a point. */
    readonly slot: number,
    /** For a point, its radius as last read. */
    public sight: CollectionSettings["sight"],
  ) {}

  distanceSquared(x: number, y: number, z: number): number {
    const dx = x - this.x;
    const dy = y - this.y;
    const dz = z - this.z;
    return dx * dx + dy * dy + dz * dz;
  }

  seesLayer(layer: unknown): boolean {
    return layer === undefined || layer === this.layer;
  }

  remember(): void {
    this.formerX = this.x;
    this.formerY = this.y;
    this.formerZ = this.z;
    this.formerLayer = this.layer;
    this.formerAge = this.age;
  }

  /** So that a new target in the same place does not count as a change of reach. */
  succeed({ radius, learnRadius, box }: Viewpoint): void {
    this.radius = radius;
    this.learnRadius = learnRadius;
    this.box = box;
  }

  /** Squared, from where the other was in the last patch. NaN if that was nowhere, or on another layer. */
  stepFrom(other: Viewpoint): number {
    if (this.layer !== other.formerLayer) return Number.NaN;
    return this.distanceSquared(other.formerX, other.formerY, other.formerZ);
  }
}

/** What a viewer's or a group's targets and pins amount to in the current patch. */
export class Focus {
  viewpoints: Viewpoint[] = [];
  followed: Entity[] = [];
  /** Set if it has one viewpoint, and follows nothing else. */
  loneViewpoint: Viewpoint | undefined = undefined;
  pinned: readonly Entity[] = NOTHING;
  /** Whether the last update has looked them up. */
  hasNewPins = false;
  /** By slot, if any of those has a rate of its own: the patches between its updates. */
  rates: Map<number, number> | undefined = undefined;
  /** Whether a viewpoint jumped in the last update. Its age is then 0. */
  hasJumped = false;
  /** The longest way that a viewpoint went in it. NaN if one is new, or changed its layer. */
  step = DOUBLE;
  /** The sum of those steps. It says nothing across a change of `epoch`, which counts NaN steps and new full reaches. */
  travel = DOUBLE;
  epoch = 0;
  /** These three are set by `spread`. */
  smallestRadius = DOUBLE;
  isAtFullRadius = true;
  hasNewReach = false;
  /** The watchlist's revision, while every target stands for a viewpoint, and every pin for an entity. Otherwise they are looked up in each patch. */
  private resolvedAt = -1;

  constructor(
    private readonly world: World,
    private watchlist: Watchlist,
    /** Undefined for a group. */
    private sessionId: string | undefined,
  ) {}

  /** For a viewer that starts or stops mirroring another. */
  switchTo(watchlist: Watchlist, sessionId: string): void {
    this.watchlist = watchlist;
    this.sessionId = sessionId;
    this.invalidate();
  }

  /** Makes the next update look its targets up again. */
  invalidate(): void {
    this.resolvedAt = -1;
  }

  /** `ageing` is 0 for a patch that sends the client nothing, and otherwise 1. */
  update(teleport: InterestSettings["teleport"], ageing: number): void {
    const former = this.viewpoints;
    const { places, layers } = this.world.table;
    let isStale = this.resolvedAt !== this.watchlist.revision;
    for (let i = 0; i < former.length; i++) {
      former[i].remember();
      if (former[i].slot >= 0 && Number.isNaN(places[former[i].slot * Place.Stride])) isStale = true;
    }
    const { pinned } = this;
    for (let i = 0; i < pinned.length; i++) if (!pinned[i].isAlive) isStale = true;
    const { newKeys } = this.world;
    if (isStale || (newKeys.size > 0 && this.sessionId !== undefined && newKeys.has(this.sessionId)))
      this.resolve(ageing > 0);
    this.hasNewPins = this.pinned !== pinned;

    const { viewpoints } = this;
    const limit = teleport ? teleport.distance * teleport.distance : Infinity;
    let longest = 0;
    this.hasJumped = false;
    for (let i = 0; i < viewpoints.length; i++) {
      const viewpoint = viewpoints[i];
      const { slot } = viewpoint;
      if (slot < 0) {
        if (!this.readPoint(viewpoint)) {
          this.viewpoints = this.viewpoints.filter((other) => other !== viewpoint);
          this.loneViewpoint = undefined;
          this.invalidate();
          continue;
        }
      } else {
        viewpoint.x = places[slot * Place.Stride];
        viewpoint.y = places[slot * Place.Stride + Place.Y];
        viewpoint.z = places[slot * Place.Stride + Place.Z];
        viewpoint.layer = layers[slot];
      }
      const step = viewpoint.stepFrom(viewpoint);
      longest = Math.max(longest, step);
      const origin = step <= limit ? viewpoint : originOf(viewpoint, former, limit);
      viewpoint.age = origin ? Math.min(origin.formerAge + ageing, MAX_AGE) : 0;
      if (!origin) this.hasJumped = true;
      else if (origin !== viewpoint) viewpoint.succeed(origin);
    }
    this.step = Math.sqrt(longest);
    if (this.step < Infinity) this.travel += this.step;
    else this.epoch++;
  }

  /** Gives each viewpoint its reach. With `teleport`, one that has jumped starts small, so near entities come first. */
  spread(radius: number, box: Box | undefined, teleport: InterestSettings["teleport"]): void {
    const { viewpoints } = this;
    const lastAge = (teleport?.ticks ?? 1) - 1;
    const usual = box ? Math.sqrt(box.width * box.width + box.height * box.height) / 2 : radius;
    let smallest = viewpoints.length > 0 ? Infinity : usual;
    this.isAtFullRadius = true;
    this.hasNewReach = false;
    for (let i = 0; i < viewpoints.length; i++) {
      const viewpoint = viewpoints[i];
      const isUsual = box !== undefined || (viewpoint.slot >= 0 && viewpoint.sight === undefined);
      const full = isUsual ? usual : (this.sightOf(viewpoint) ?? usual);
      const isNew = full !== viewpoint.radius || box !== viewpoint.box;
      if (isNew) this.epoch++;
      if (isNew || full !== viewpoint.learnRadius) this.hasNewReach = true;
      viewpoint.radius = full;
      viewpoint.learnRadius = full;
      viewpoint.box = box;
      if (!teleport) viewpoint.age = MAX_AGE;
      if (viewpoint.age < lastAge) {
        const least = Math.min(full, teleport?.minRadius ?? full / (lastAge + 1));
        viewpoint.learnRadius =
          viewpoint.age === 0 || least === full ? least : least + ((full - least) * viewpoint.age) / lastAge;
        this.isAtFullRadius = false;
      }
      smallest = Math.min(smallest, viewpoint.learnRadius);
    }
    this.smallestRadius = smallest;
  }

  private sightOf({ target, slot, sight }: Viewpoint): number | undefined {
    try {
      const value = slot >= 0 && typeof sight === "function" ? sight(target) : sight;
      if (isRadius(value)) return value;
      if (value !== undefined && value !== null) throw new TypeError(`It is ${show(value)}. Use a number from 0 up.`);
    } catch (cause) {
      const what = slot < 0 ? "a point's radius" : `a sight in "${this.world.table.layouts[slot].settings.path}"`;
      this.world.reporter.once(`${what} could not be read, so that target sees as far as one without.`, cause);
    }
    return undefined;
  }

  /** Returns false for a point that is nowhere in this patch. */
  private readPoint(viewpoint: Viewpoint): boolean {
    const { table, placement, reporter } = this.world;
    try {
      const { x, y, z, layer, radius } = viewpoint.target as Point;
      if (!Number.isFinite(x) || !Number.isFinite(y) || !Number.isFinite(z ?? 0)) {
        throw new TypeError(`It is at ${show([x, y, z ?? 0])}. Use finite numbers.`);
      }
      placement.checkDepth(z);
      viewpoint.x = x;
      viewpoint.y = y;
      viewpoint.z = z ?? 0;
      viewpoint.layer = layer ?? (this.followed.length > 0 ? table.layers[this.followed[0].slot] : null);
      viewpoint.sight = radius;
      return true;
    } catch (cause) {
      reporter.once("a followed point could not be read, so nothing is seen from there.", cause);
      return false;
    }
  }

  private resolve(isServed: boolean): void {
    const { watchlist } = this;
    const { places, layouts } = this.world.table;
    watchlist.dropDeleted();
    const { targets } = watchlist;
    const found = targets ? targets.map((target) => this.world.entitiesOf(target).at(0)) : [this.findOwn()];
    const points = targets?.filter((target, i) => !found[i] && this.isPlainPoint(target)) ?? [];
    const reusable = new Map(this.viewpoints.map((viewpoint) => [viewpoint.target, viewpoint]));
    const viewpointOf = (target: object, slot: number): Viewpoint => {
      const viewpoint = reusable.get(target);
      reusable.delete(target);
      return viewpoint?.slot === slot ? viewpoint : new Viewpoint(target, slot, layouts[slot]?.settings.sight);
    };
    this.followed = found.filter((entity) => entity !== undefined);
    this.viewpoints = [
      ...this.followed
        .filter(({ slot }) => !Number.isNaN(places[slot * Place.Stride]))
        .map(({ instance, slot }) => viewpointOf(instance, slot)),
      ...points.map((point) => viewpointOf(point, -1)),
    ];
    const [first] = this.viewpoints;
    this.loneViewpoint =
      this.viewpoints.length === 1 && this.followed.length === +(first.slot >= 0) ? first : undefined;
    watchlist.entity = this.followed[0]?.instance;
    if (isServed && this.world.table.count > 0 && watchlist.staysBlind()) {
      this.world.reporter.once(
        "a client follows nothing, so it sees no entities: no filtered map has its sessionId as a key. " +
          "Store its entity under client.sessionId, or call interest.viewer(client).follow(entity). " +
          "If it is meant to see nothing yet, call follow() with no target, and followOwn() later.",
      );
    }
    this.rates = undefined;
    this.pinned = watchlist.pins.size === 0 ? NOTHING : this.resolvePins();
    const isComplete = this.viewpoints.length === found.length && this.pinned.length === watchlist.pins.size;
    this.resolvedAt = isComplete && !points.some(treeOf) ? watchlist.revision : -1;
  }

  private resolvePins(): Entity[] {
    const { pins, rates } = this.watchlist;
    const pinned: Entity[] = [];
    for (const instance of pins.keys()) {
      const [entity] = this.world.entitiesOf(instance);
      const every = rates.get(instance);
      if (entity && every) this.rates = (this.rates ?? new Map()).set(entity.slot, every);
      // A pin ends with its entity, but may come before it, and counts for the events of that last patch.
      if (entity) pinned.push(entity);
      else if (this.world.wasEntity(instance) && !this.world.recentContainerOf(instance)) pins.delete(instance);
    }
    return pinned;
  }

  private isPlainPoint(target: object): boolean {
    const { world } = this;
    const tree = treeOf(target);
    const isEntityClass = tree && (world.entitiesOf(target).length > 0 || world.collectionFor(target) >= 0);
    if (!tree || (!isEntityClass && "x" in target && "y" in target)) return true;
    if (!world.wasEntity(target)) {
      world.reporter.once(
        `a ${this.watchlist.owner} follows a ${world.classes.nameOf(target)} that is in no filtered collection, so it sees nothing from there. ` +
          "Store the instance in one, add its collection to the option collections, or follow a point { x, y }.",
      );
    }
    return false;
  }

  private findOwn(): Entity | undefined {
    for (const { contents, shape } of this.world.containers) {
      const own = shape.kind === Kind.Map ? contents?.members?.get(this.sessionId as string) : undefined;
      if (own) return own;
    }
    return undefined;
  }
}

const MAX_AGE = 1 << 20;
const NOTHING: readonly Entity[] = [];

/** A target that lands where another looked from has nothing to expand into. */
function originOf(viewpoint: Viewpoint, former: readonly Viewpoint[], limit: number): Viewpoint | undefined {
  let origin: Viewpoint | undefined;
  for (const other of former) {
    if (viewpoint.stepFrom(other) <= limit && other.formerAge >= (origin?.formerAge ?? 0)) origin = other;
  }
  return origin;
}
