import type { Entity } from "../capture/nodes.js";
import type { World } from "../capture/world.js";
import type { View } from "../host/views.js";
import type { IntList } from "../tables/arrays.js";
import { Focus, MAX_AGE } from "./focus.js";
import { KnownList } from "./known-list.js";
import type { InterestSettings } from "./settings.js";
import type { ViewerState } from "./viewer.js";

/** What one connection sees, and from where. */
export class ClientView {
  readonly known = new KnownList();
  readonly focus: Focus;
  /** The client's StateView. */
  grants: View | undefined = undefined;
  /** The smallest of the viewpoints' current radii. */
  learnRadius = 0.5;
  forgetRadius = 0.5;
  /** From a join or a jump until everything within the full radius has been sent. */
  isExpanding = false;
  isAtFullRadius = true;
  /** Patches since the expansion started. */
  expansionAge = 0;
  /** Whether the radii differ from the last patch's, which cannot wait for a scan. */
  hasNewRadius = false;
  /** What the client knew before it reconnected or the state was replaced, until its full state is written. */
  survivors: readonly Entity[] | undefined = undefined;
  /** The entries that the budget has turned away: each a slot, and the patch since which it has waited. */
  waiting: IntList | undefined = undefined;
  private hasStarted = false;
  private wasRequested = false;
  private hasMissedJump = false;

  constructor(
    world: World,
    readonly viewer: ViewerState,
    /** Spreads the scans of different clients over patches. */
    readonly phase: number,
    /** A resync must not make entities blink, so its first frame has the full radius. */
    private skipsExpansion: boolean,
  ) {
    this.focus = new Focus(world, viewer);
  }

  /** For a patch without a frame. A jump during it starts its expansion with the next frame. */
  standBy({ teleport }: InterestSettings): void {
    this.focus.update(teleport?.distance ?? Infinity, 0);
    this.hasMissedJump ||= this.focus.hasJumped;
  }

  /** Finds the viewpoints, and gives each its radius. Each grows by itself after a jump, so near entities come first. */
  update({ teleport, radius, forgetRadius, forgetFactor }: InterestSettings, isPatchedByHand: boolean): void {
    const { focus, viewer } = this;
    const { seeAll, wantsExpansion, radius: full } = viewer;
    focus.update(teleport?.distance ?? Infinity, 1);
    const hasJumped = focus.hasJumped || this.hasMissedJump;
    if (this.hasMissedJump) for (const viewpoint of focus.viewpoints) if (viewpoint.age === 1) viewpoint.age = 0;
    this.hasMissedJump = false;
    const { viewpoints } = focus;
    // Without a patch timer, the rest of the radius might never come.
    const isAutomatic = !!teleport && !(teleport.isDefault && isPatchedByHand);
    const isFirst = !this.hasStarted && (seeAll || viewpoints.length > 0);
    this.expansionAge++;
    if (isFirst || wantsExpansion || (isAutomatic && !seeAll && hasJumped)) {
      this.hasStarted = true;
      this.isExpanding = true;
      this.wasRequested = wantsExpansion;
      this.expansionAge = 0;
    }
    const grows = !!teleport && !seeAll && !this.skipsExpansion && (isAutomatic || this.wasRequested);
    const lastAge = (teleport?.ticks ?? 1) - 1;
    let smallest = full;
    this.isAtFullRadius = true;
    for (let i = 0; i < viewpoints.length; i++) {
      const viewpoint = viewpoints[i];
      if (wantsExpansion) viewpoint.age = 0;
      if (!grows || !this.isExpanding) viewpoint.age = MAX_AGE;
      viewpoint.learnRadius = full;
      if (viewpoint.age >= lastAge) continue;
      const least = Math.min(full, teleport?.minRadius ?? full / (lastAge + 1));
      viewpoint.learnRadius =
        viewpoint.age === 0 || least === full ? least : least + ((full - least) * viewpoint.age) / lastAge;
      smallest = Math.min(smallest, viewpoint.learnRadius);
      this.isAtFullRadius = false;
    }
    viewer.wantsExpansion = false;
    this.skipsExpansion = false;

    const learn = seeAll ? Infinity : smallest;
    const forget = full === radius ? forgetRadius : full * forgetFactor;
    this.hasNewRadius = learn !== this.learnRadius || forget !== this.forgetRadius;
    this.learnRadius = learn;
    this.forgetRadius = forget;
  }
}
