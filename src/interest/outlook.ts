import type { View } from "../host/views.js";
import type { Mirrored } from "../world/node.js";
import type { Expansion } from "./expansion.js";
import type { Focus } from "./focus.js";
import type { KnownList } from "./known.js";
import type { Nearby } from "./nearby.js";
import type { ViewerState } from "./viewer.js";

/** What the interest code keeps for one connection. */
export interface Outlook {
  readonly viewer: ViewerState;
  readonly focus: Focus;
  readonly expansion: Expansion;
  readonly known: KnownList;
  readonly nearby: Nearby;
  /** Spreads the scans of different clients over patches. */
  readonly phase: number;
  readonly view: View | undefined;
  learnRadius: number;
  forgetRadius: number;
  /** What the client knew before it reconnected or the state was replaced, until its full state is written. */
  survivors: readonly Mirrored[] | undefined;
  /** The patch since which each entity has waited for the budget to let it enter. */
  waitingSince: Map<Mirrored, number> | undefined;
  /** The slot of a followed entity that is known, or -1. It saves looking that entity up in each patch. */
  knownOwn: number;
  /** The last patch that sent anything of the entity at this index of the known list. */
  sentAt(index: number): number;
  holds(node: Mirrored): boolean;
}
