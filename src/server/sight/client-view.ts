import type { KnownList } from "../baselines/known-list.js";
import type { Shelf } from "../baselines/shelf.js";
import type { View } from "../model/handles.js";
import type { Entity } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { DOUBLE, type IntList } from "../tables/arrays.js";
import { Focus } from "../viewers/focus.js";
import type { InterestSettings } from "../viewers/settings.js";
import { NO_GROUPS, type ViewerState } from "../viewers/viewer.js";
import type { Watchlist } from "../viewers/watchlist.js";
import { Fringe, type Frontier } from "./edge/margin.js";
import type { GroupSight, GroupSights } from "./group-sight.js";
import type { RetentionState } from "./retention/state.js";

/** What one connection sees, and from where. */
export class ClientView {
  readonly fringe = new Fringe();
  private revision = 0;
  /** The entries that the budget has turned away: each a slot, and the patch since which it has waited. */
  waiting: IntList | undefined = undefined;
  /** Only for a viewer with several targets. */
  frontier: Frontier | undefined = undefined;
  /** The viewer that says what it sees: its own, or the one that that mirrors. */
  source: ViewerState;
  hasNewSource = false;
  readonly focus: Focus;
  /** While it mirrors another, its own pins still hold. */
  private ownPins: Focus | undefined = undefined;
  /** Whether a pin has a rate of its own. */
  hasRates = false;
  /** While a collection is at its `limit`, by collection: no entity further away than this can be among the nearest. */
  horizons: Float64Array | undefined = undefined;
  groups: readonly GroupSight[] = NO_SIGHTS;
  /** Its own focus, those of its groups, and `ownPins`. */
  foci: readonly Focus[];
  /** The client's StateView. */
  grants: View | undefined = undefined;
  /** The smallest of the viewpoints' current radii. */
  learnRadius = DOUBLE;
  /** From a join or a jump until everything within the full radius has been sent. */
  isExpanding = false;
  /** The same as of the last frame. */
  wasExpanding = false;
  isAtFullRadius = true;
  /** Patches since the expansion started. */
  expansionAge = 0;
  /** Whether the radii, the groups or the options differ from the last patch's, which cannot wait for a scan. */
  hasNewRadius = false;
  /** Whether this frame drops all that the client remembers. */
  isForgetting = false;
  /** What the client knew before it reconnected or the state was replaced, until its full state is written. */
  survivors: readonly Entity[] | undefined = undefined;
  /** Those of them that only `everywhere` or `remember` kept. */
  survivorsOutOfView: readonly Entity[] | undefined = undefined;

  /** While it gets no frames: the slots of its entities that have been deleted out of its sight. */
  unseenEnds: number[] | undefined = undefined;

  private joined = NO_GROUPS;
  /** These two are only in a room with `everywhere`, `remember` or walls. */
  shelf: Shelf | undefined = undefined;
  retention: RetentionState | undefined = undefined;
  private hasStarted = false;
  private wasRequested = false;
  private hasMissedJump = false;

  constructor(
    private readonly world: World,
    readonly known: KnownList,
    readonly viewer: ViewerState,
    /** Spreads the scans of different clients over patches. */
    readonly phase: number,
    /** A resync must not make entities blink, so its first frame has the full radius. */
    private skipsExpansion: boolean,
  ) {
    this.source = viewer;
    this.focus = new Focus(world, viewer, viewer.sessionId);
    this.foci = [this.focus];
  }

  /** Call between frames. The slots of all that the client has, those in view first. */
  slots(): number[] {
    const { known, shelf } = this;
    const slots: number[] = [];
    for (let row = 0; row < known.length; row++) slots.push(known.slot(row));
    return shelf ? slots.concat(shelf.slots()) : slots;
  }

  /** All whose targets and pins count for it. */
  get watchlists(): Watchlist[] {
    return [this.viewer, this.source, ...this.source.groups];
  }

  /** For a pinned entity: the patches between its updates, or 0 if its tier decides. */
  rateOf(slot: number): number {
    let every = Infinity;
    for (let i = 0; i < this.foci.length; i++) every = Math.min(every, this.foci[i].rates?.get(slot) ?? Infinity);
    return every < Infinity ? every : 0;
  }

  /** For a patch without a frame. A jump during it starts its expansion with the next frame. */
  standBy({ teleport }: InterestSettings): void {
    this.focus.update(teleport, 0);
    this.ownPins?.update(teleport, 0);
    this.hasMissedJump ||= this.focus.hasJumped;
    this.fringe.drop();
    this.frontier?.drop();
  }

  /** Finds the viewpoints, and gives each its radius. Each grows by itself after a jump, so near entities come first. */
  update({ teleport, revision }: InterestSettings, isPatchedByHand: boolean, sights: GroupSights): void {
    const { focus, viewer } = this;
    const { source, wantsExpansion } = viewer;
    const { seeAll } = source;
    this.hasNewSource = source !== this.source;
    if (this.hasNewSource) this.switchTo(source);
    const hasNewGroups = this.updateGroups(sights, isPatchedByHand);
    this.ownPins?.update(teleport, 1);
    focus.update(teleport, 1);
    if (source !== viewer) viewer.entity = source.entity;
    this.hasRates = !!focus.rates || (this.foci.length > 1 && this.foci.some(hasRates));
    const hasJumped = focus.hasJumped || this.hasMissedJump;
    if (this.hasMissedJump) for (const viewpoint of focus.viewpoints) if (viewpoint.age === 1) viewpoint.age = 0;
    this.hasMissedJump = false;
    const { viewpoints } = focus;
    // Without a patch timer, the rest of the radius might never come.
    const isAutomatic = !!teleport && !(teleport.isDefault && isPatchedByHand);
    const isFirst = !this.hasStarted && (seeAll || this.foci.some(hasViewpoints));
    this.expansionAge++;
    if (isFirst || wantsExpansion || (isAutomatic && !seeAll && hasJumped)) {
      this.hasStarted = true;
      this.isExpanding = true;
      this.wasRequested = wantsExpansion;
      this.expansionAge = 0;
    }
    const grows = !!teleport && !seeAll && !this.skipsExpansion && (isAutomatic || this.wasRequested);
    if (wantsExpansion) for (const viewpoint of viewpoints) viewpoint.age = 0;
    focus.spread(source.radius, source.box, grows && this.isExpanding ? teleport : undefined);
    viewer.wantsExpansion = false;
    this.skipsExpansion = false;

    const learn = seeAll ? Infinity : focus.smallestRadius;
    this.isAtFullRadius = focus.isAtFullRadius;
    this.hasNewRadius = learn !== this.learnRadius || revision !== this.revision || focus.hasNewReach || hasNewGroups;
    this.isForgetting = viewer.wantsToForget;
    this.hasNewRadius ||= this.isForgetting;
    viewer.wantsToForget = false;
    this.learnRadius = learn;
    this.revision = revision;
    for (let i = 0; i < this.groups.length && !seeAll; i++) {
      const shared = this.groups[i].focus;
      this.isAtFullRadius &&= shared.isAtFullRadius;
      this.hasNewRadius ||= shared.hasNewReach || shared.hasJumped || !shared.isAtFullRadius;
    }
  }

  private switchTo(source: ViewerState): void {
    const { viewer } = this;
    this.source = source;
    this.focus.switchTo(source, source.sessionId);
    this.ownPins = source === viewer ? undefined : new Focus(this.world, viewer, viewer.sessionId);
  }

  /** Returns whether the viewer has joined or left one, or has another source. */
  private updateGroups(sights: GroupSights, isPatchedByHand: boolean): boolean {
    const { groups } = this.source;
    if (groups === this.joined && !this.hasNewSource) {
      for (let i = 0; i < groups.length; i++) sights.sightOf(groups[i], isPatchedByHand);
      return false;
    }
    this.joined = groups;
    this.groups = groups.map((group) => sights.sightOf(group, isPatchedByHand));
    this.foci = [this.focus, ...this.groups.map(({ focus }) => focus), ...(this.ownPins ? [this.ownPins] : [])];
    return true;
  }
}

const NO_SIGHTS: readonly GroupSight[] = [];

function hasRates({ rates }: Focus): boolean {
  return !!rates;
}

function hasViewpoints({ viewpoints }: Focus): boolean {
  return viewpoints.length > 0;
}
