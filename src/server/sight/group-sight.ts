import type { Entity } from "../model/nodes.js";
import type { World } from "../model/world.js";
import { IntList } from "../tables/arrays.js";
import { Focus } from "../viewers/focus.js";
import type { GroupState } from "../viewers/group.js";
import type { InterestSettings } from "../viewers/settings.js";

/** What one group sees, before the rules that depend on the viewer. */
export class GroupSight {
  /** Filled by `GroupObserver`. */
  readonly rows = new IntList();
  /** The entities that it followed before this patch. */
  formerly: readonly Entity[] = [];
  /** The captures that `focus` and `rows` are from, and the patch that last aged the viewpoints. */
  focusedAt = -1;
  surveyedAt = -1;
  agedIn = -1;

  constructor(readonly focus: Focus) {}
}

export class GroupSights {
  private readonly sights = new WeakMap<GroupState, GroupSight>();

  constructor(
    private readonly world: World,
    private readonly settings: InterestSettings,
  ) {}

  /** Brings the group's viewpoints up to date. */
  sightOf(group: GroupState, isPatchedByHand: boolean): GroupSight {
    const { world } = this;
    const { teleport, radius } = this.settings;
    let sight = this.sights.get(group);
    if (!sight) {
      sight = new GroupSight(new Focus(world, group, undefined));
      this.sights.set(group, sight);
    }
    if (sight.focusedAt === world.journals.capture) return sight;
    const { focus } = sight;
    const isNewPatch = sight.agedIn !== world.tick;
    if (isNewPatch) sight.formerly = focus.followed;
    // A group without members is not updated, and a deleted target's slot may have gone to another entity since.
    if (focus.followed.some(({ isAlive }) => !isAlive)) focus.invalidate();
    focus.update(teleport, isNewPatch ? 1 : 0);
    focus.spread(radius, undefined, teleport?.isDefault && isPatchedByHand ? undefined : teleport);
    // A first member's full state is a step of the expansion, as it is for a viewer.
    if (sight.focusedAt >= 0) sight.agedIn = world.tick;
    sight.focusedAt = world.journals.capture;
    return sight;
  }
}
